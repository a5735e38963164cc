"""The RepFPN neck (Figure 2).

The paper's text does not fix the wiring. This is a reconstruction: of the wirings with four
RepBlocks, the one nearest to the published size.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from repfpn_training.model.convolution import CBR, CBS
from repfpn_training.model.repblock import QARepVGGBlock, RepBlock, RepVGGBlock
from repfpn_training.model.sppcsp import SPPCSP


class RepFPN(nn.Module):
    def __init__(self, inputs: Sequence[int], unit: int, depth: int, int8_friendly: bool) -> None:
        super().__init__()
        c3, c4, c5 = inputs
        block, layer = (QARepVGGBlock, CBR) if int8_friendly else (RepVGGBlock, CBS)
        rep_block = partial(RepBlock, depth=depth, block=block)
        narrow, medium, wide = self.widths = 4 * unit, 8 * unit, 16 * unit
        self.sppcsp = SPPCSP(c5, wide, layer)
        self.reduce5 = CBR(wide, medium)
        self.up5 = nn.ConvTranspose2d(medium, medium, 2, 2)
        self.top_down4 = rep_block(medium + c4, medium)
        self.reduce4 = CBR(medium, narrow)
        self.up4 = nn.ConvTranspose2d(narrow, narrow, 2, 2)
        self.out3 = rep_block(narrow + c3, narrow)
        self.down3 = CBR(narrow, medium, 3, 2)
        self.out4 = rep_block(medium + narrow, medium)
        self.down4 = CBR(medium, wide, 3, 2)
        self.out5 = rep_block(wide + medium, wide)

    def forward(self, c3: Tensor, c4: Tensor, c5: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """P3, P4 and P5: strides 8, 16 and 32, with `widths` channels."""
        r5 = self.reduce5(self.sppcsp(c5))
        r4 = self.reduce4(self.top_down4(torch.cat([self.up5(r5), c4], 1)))
        p3 = self.out3(torch.cat([self.up4(r4), c3], 1))
        p4 = self.out4(torch.cat([self.down3(p3), r4], 1))
        p5 = self.out5(torch.cat([self.down4(p4), r5], 1))
        return p3, p4, p5
