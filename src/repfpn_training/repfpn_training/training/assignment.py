"""Which candidates answer for which tool: YOLOv7's choice by shape and cell, refined by SimOTA."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, one_hot

from repfpn_training.model.anchor_head import Candidates
from repfpn_training.training.box_losses import iou

SHAPE_RATIO = 4.0
"""The head can stretch an anchor by this much and no more."""
BEST_OVERLAPS = 10
"""A tool takes as many candidates as the sum of this many of its best IoUs."""
OVERLAP_COST = 3.0


@torch.no_grad()
def assign(
    candidates: Candidates, boxes: Tensor, scores: Tensor, truth: Tensor, class_ids: Tensor
) -> tuple[Tensor, Tensor]:
    """Indices of the chosen candidates of one image, and of the tool that each answers for.

    `boxes` (N, 4) and `scores` (N, classes) are predicted; `truth` is (tools, 4).
    """
    if not len(truth):
        return class_ids, class_ids
    centres, sizes = (truth[:, :2] + truth[:, 2:]) / 2, truth[:, 2:] - truth[:, :2]
    # (tools, N): the cell under the centre and its nearer neighbour along each axis.
    offsets = (centres[:, None] / candidates.strides - candidates.cells - 0.5).abs()
    near = (offsets.amax(-1) < 1) & (offsets.amin(-1) <= 0.5)
    misfit = (sizes[:, None] / candidates.anchors).log().abs().amax(-1).exp()
    # A sliver that fits no anchor still gets the one that it fits best.
    eligible = near & ((misfit < SHAPE_RATIO) | (misfit == misfit.amin(1, keepdim=True)))

    pool = eligible.any(0).nonzero()[:, 0]
    eligible = eligible[:, pool]
    overlaps = iou(boxes[pool], truth[:, None]) * eligible
    predicted, wanted = torch.broadcast_tensors(
        scores[pool].sqrt().nan_to_num(), one_hot(class_ids, scores.shape[1])[:, None].float()
    )
    cost = binary_cross_entropy(predicted, wanted, reduction="none").sum(-1)
    cost = (cost - OVERLAP_COST * (overlaps + 1e-8).log()).masked_fill(~eligible, torch.inf)

    quota = overlaps.topk(min(BEST_OVERLAPS, len(pool))).values.sum(1, keepdim=True)
    chosen = eligible & (cost.argsort(1).argsort(1) < quota.floor().clamp(min=1))
    taken = chosen.any(0)
    return pool[taken], cost.masked_fill(~chosen, torch.inf).argmin(0)[taken]
