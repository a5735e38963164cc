"""YOLOv7's own neck, which the paper's baselines have and RepFPN replaces."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from repfpn_training.model.backbone import DDS
from repfpn_training.model.convolution import CBS
from repfpn_training.model.repblock import RepVGGBlock
from repfpn_training.model.sppcsp import SPPCSP


class ELANH(nn.Module):
    """As ELAN-B, but every one of the four 3x3 convolutions is joined."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.bypass = CBS(inputs, outputs)
        self.entry = CBS(inputs, outputs)
        self.chain = nn.ModuleList(CBS(width, half, 3) for width in (outputs, half, half, half))
        self.mix = CBS(4 * outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        paths = [self.bypass(x), self.entry(x)]
        for layer in self.chain:
            paths.append(layer(paths[-1]))
        return self.mix(torch.cat(paths, 1))


class PAN(nn.Module):
    def __init__(self, inputs: Sequence[int], unit: int) -> None:
        super().__init__()
        c3, c4, c5 = inputs
        narrow, medium, wide = 4 * unit, 8 * unit, 16 * unit
        self.widths = 2 * narrow, 2 * medium, 2 * wide
        self.sppcsp = SPPCSP(c5, wide)
        self.up5 = nn.Sequential(CBS(wide, medium), nn.Upsample(scale_factor=2))
        self.lateral4 = CBS(c4, medium)
        self.top_down4 = ELANH(2 * medium, medium)
        self.up4 = nn.Sequential(CBS(medium, narrow), nn.Upsample(scale_factor=2))
        self.lateral3 = CBS(c3, narrow)
        self.out3 = ELANH(2 * narrow, narrow)
        self.down3 = DDS(narrow, medium)
        self.out4 = ELANH(2 * medium, medium)
        self.down4 = DDS(medium, wide)
        self.out5 = ELANH(2 * wide, wide)
        self.widen = nn.ModuleList(
            RepVGGBlock(width // 2, width, nn.functional.silu) for width in self.widths
        )

    def forward(self, c3: Tensor, c4: Tensor, c5: Tensor) -> tuple[Tensor, ...]:
        """P3, P4 and P5: strides 8, 16 and 32, with `widths` channels."""
        t5 = self.sppcsp(c5)
        t4 = self.top_down4(torch.cat([self.lateral4(c4), self.up5(t5)], 1))
        p3 = self.out3(torch.cat([self.lateral3(c3), self.up4(t4)], 1))
        p4 = self.out4(torch.cat([self.down3(p3), t4], 1))
        p5 = self.out5(torch.cat([self.down4(p4), t5], 1))
        return tuple(widen(level) for widen, level in zip(self.widen, (p3, p4, p5), strict=True))
