"""YOLOv7's backbone (Figure 3)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from repfpn_training.model.convolution import CBS


class DDS(nn.Module):
    """Double downsampling: half the channels by pooling, half by a strided convolution."""

    def __init__(self, channels: int, outputs: int | None = None) -> None:
        super().__init__()
        half = (outputs or channels) // 2
        self.pooled = nn.Sequential(nn.MaxPool2d(2), CBS(channels, half))
        self.strided = nn.Sequential(CBS(channels, half), CBS(half, half, 3, 2))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.pooled(x), self.strided(x)], dim=1)


class ELANB(nn.Module):
    """Paths of zero, zero, two and four 3x3 convolutions, joined."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.bypass = CBS(inputs, hidden)
        self.entry = CBS(inputs, hidden)
        self.first = nn.Sequential(CBS(hidden, hidden, 3), CBS(hidden, hidden, 3))
        self.second = nn.Sequential(CBS(hidden, hidden, 3), CBS(hidden, hidden, 3))
        self.mix = CBS(4 * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        entry = self.entry(x)
        first = self.first(entry)
        return self.mix(torch.cat([self.bypass(x), entry, first, self.second(first)], 1))


class Backbone(nn.Module):
    """`unit` is the stem's first width: 32 in YOLOv7, 16 in YOLOv7-RepFPN."""

    def __init__(self, unit: int) -> None:
        super().__init__()
        self.widths = 16 * unit, 32 * unit, 32 * unit
        self.stem = nn.Sequential(
            CBS(3, unit, 3),
            CBS(unit, 2 * unit, 3, 2),
            CBS(2 * unit, 2 * unit, 3),
            CBS(2 * unit, 4 * unit, 3, 2),
        )
        self.stage2 = ELANB(4 * unit, 2 * unit, 8 * unit)
        self.stage3 = nn.Sequential(DDS(8 * unit), ELANB(8 * unit, 4 * unit, 16 * unit))
        self.stage4 = nn.Sequential(DDS(16 * unit), ELANB(16 * unit, 8 * unit, 32 * unit))
        self.stage5 = nn.Sequential(DDS(32 * unit), ELANB(32 * unit, 8 * unit, 32 * unit))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """C3, C4 and C5: strides 8, 16 and 32, with `widths` channels."""
        c3 = self.stage3(self.stage2(self.stem(image)))
        c4 = self.stage4(c3)
        return c3, c4, self.stage5(c4)
