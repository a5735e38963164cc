"""The `tip` model's head: one tower names a tool, another places its box, tip and axis.

There are no anchors. Every cell of the stride-8 grid that lies on a tool describes the whole tool,
and says how well it can see each thing: a cell beside an edge knows that edge, and a cell on the
jaws knows the class. `voting.py` in the detector counts these votes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from repfpn_detector.inference.backends.protocol import BOXES, SCORES, TIPS, VOTES
from repfpn_training.model.convolution import CBR

STRIDE = 8
SHAFT_VOTE = 0.02
"""The say in the class of a cell on the shaft, against 1 on the working end."""


class Cells(NamedTuple):
    """Raw predictions, each (batch, n, cells), with cells ordered by row and column.

    The cells come last because a processor is quick only along long rows.
    """

    reach: Tensor
    """6: to the box's left, top, right and bottom and to the tip; r means r(1 + |r|) cells."""
    log_errors: Tensor
    """5: the logarithm of the expected error of each edge and of the tip, in pixels."""
    axis: Tensor
    """2."""
    quality: Tensor
    """1: the logit of this being a tool whose box the cell has right."""
    visibility: Tensor
    """1: the logit of its jaws being in view."""
    parts: Tensor
    """3: logits of the cell's share that is tool, working end, and jaws."""
    classes: Tensor
    centres: Tensor
    """(6, cells): x and y in input pixels, three times over."""

    def points(self) -> Tensor:
        """(batch, 6, cells): x1, y1, x2, y2 and the tip, in input pixels.

        The square resolves a near edge finely and still reaches across the picture.
        """
        signs = self.centres.new_tensor([[-1], [-1], [1], [1], [1], [1]]) * STRIDE
        return self.centres + self.reach * (1 + self.reach.abs()) * signs

    def outputs(self, tips: bool) -> dict[str, Tensor]:
        boxes, tip = self.points().split([4, 2], 1)
        naming = self.parts.split(1, 1)[1].sigmoid().square() + SHAFT_VOTE
        outputs = {
            BOXES: boxes,
            SCORES: self.quality.sigmoid() * self.classes.softmax(1),
            VOTES: torch.cat([(-self.log_errors.clamp(-2, 8)).exp(), naming], 1),
        }
        if tips:
            outputs[TIPS] = torch.cat([tip, self.axis, self.visibility.sigmoid()], 1)
        return {name: output.mT for name, output in outputs.items()}


FIELDS = (6, 5, 2, 1, 1, 3)
"""The widths of the first six fields of `Cells`."""


class DecoupledHead(nn.Module):
    def __init__(self, widths: Sequence[int], c4_width: int, class_count: int) -> None:
        super().__init__()
        narrow, medium, wide = widths
        context, placing = narrow + medium, 4 * narrow // 3
        # The backbone's own features hold more of what a tool looks like than the narrow neck.
        self.context = CBR(c4_width + medium + wide, context)
        self.naming = CBR(context, medium, 3)
        self.reduce = CBR(context, narrow)
        self.placing = nn.Sequential(CBR(2 * narrow, narrow, 3), CBR(narrow, placing, 3))
        self.classes = nn.Conv2d(medium, class_count, 1)
        self.geometry = nn.Conv2d(placing, sum(FIELDS), 1)
        with torch.no_grad():
            # A field that the labels never teach stays constant, so it gives all cells one say.
            self.geometry.weight.zero_()
            self.get_parameter("geometry.bias").copy_(
                torch.tensor(
                    [2.0] * 4 + [0] * 2 + [3] * 5 + [0] * 2 + [math.log(0.05), 1, -2, -3, -3]
                )
            )

    def forward(self, features: Sequence[Tensor]) -> Cells:
        """`features` are P3, P4, P5 and C4."""
        p3, p4, p5, c4 = features
        context = self.context(torch.cat([c4, p4, _doubled(p5)], 1))
        geometry = self.geometry(self.placing(torch.cat([p3, _doubled(self.reduce(context))], 1)))
        classes = _doubled(self.classes(self.naming(context)))
        rows, columns = (int(side) for side in p3.shape[2:])
        # In numpy, so that an exported graph holds the grid as a constant.
        grid = np.tile(np.indices((rows, columns), np.float32).reshape(2, -1)[::-1], (3, 1))
        centres = torch.tensor((grid + 0.5) * STRIDE, device=p3.device)
        fields = geometry.flatten(2).float().split(FIELDS, 1)
        return Cells._make([*fields, classes.flatten(2).float(), centres])


def _doubled(maps: Tensor) -> Tensor:
    return interpolate(maps, scale_factor=2.0)
