"""YOLOv7's coupled, anchor-based head."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from repfpn_detector.inference.backends.protocol import BOXES, SCORES

STRIDES = (8, 16, 32)
ANCHORS_PER_LEVEL = 3


class Candidates(NamedTuple):
    """Every anchor of every cell, ordered by level, row, column and anchor."""

    logits: Tensor
    """(batch, N, 5 + classes): centre, size, objectness, classes."""
    cells: Tensor
    """(N, 2) column and row."""
    strides: Tensor
    """(N, 1)."""
    anchors: Tensor
    """(N, 2) width and height in input pixels."""

    def boxes(self) -> Tensor:
        """(batch, N, 4) xyxy in input pixels."""
        doubled = 2 * self.logits[..., :4].sigmoid()
        centre = (doubled[..., :2] + (self.cells - 0.5)) * self.strides
        half = doubled[..., 2:] * doubled[..., 2:] * (self.anchors / 2)
        return torch.cat([centre - half, centre + half], dim=-1)

    def scores(self) -> Tensor:
        """(batch, N, classes): objectness times class probability."""
        return self.logits[..., 4:5].sigmoid() * self.logits[..., 5:].sigmoid()

    def outputs(self, _tips: bool) -> dict[str, Tensor]:
        return {BOXES: self.boxes(), SCORES: self.scores()}


class AnchorHead(nn.Module):
    anchors: Tensor

    def __init__(self, widths: Sequence[int], class_count: int) -> None:
        super().__init__()
        self.fields = 5 + class_count
        self.levels = nn.ModuleList(
            nn.Conv2d(width, ANCHORS_PER_LEVEL * self.fields, 1) for width in widths
        )
        # (level, anchor, width and height); `fit` replaces them with sizes from the data.
        self.register_buffer("anchors", torch.full((len(STRIDES), ANCHORS_PER_LEVEL, 2), 64.0))
        with torch.no_grad():
            for name, parameter in self.levels.named_parameters():
                if name.endswith("bias"):
                    bias = parameter.zero_().view(ANCHORS_PER_LEVEL, self.fields)
                    bias[:, 4] = math.log(0.003)
                    bias[:, 5:] = -math.log(class_count)

    def forward(self, features: Sequence[Tensor]) -> Candidates:
        logits, cells, strides, anchors = [], [], [], []
        for level, (feature, conv) in enumerate(zip(features[:3], self.levels, strict=True)):
            rows, columns = (int(side) for side in feature.shape[2:])
            count = rows * columns * ANCHORS_PER_LEVEL
            # (batch, anchors * fields, rows, columns) -> (batch, count, fields)
            logits.append(conv(feature).permute(0, 2, 3, 1).reshape(-1, count, self.fields))
            # In numpy, so that an exported graph holds the grid as a constant.
            row, column, _ = np.indices((rows, columns, ANCHORS_PER_LEVEL)).reshape(3, -1)
            cells.append(self.anchors.new_tensor(np.stack([column, row], 1).astype(np.float32)))
            strides.append(self.anchors.new_full((count, 1), STRIDES[level]))
            anchors.append(self.anchors[level].repeat(rows * columns, 1))
        return Candidates(
            torch.cat(logits, 1).float(), torch.cat(cells), torch.cat(strides), torch.cat(anchors)
        )
