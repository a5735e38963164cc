"""What the decoupled head is trained to minimise. Every cell on a tool answers for that tool."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    max_pool2d,
    softplus,
)

from repfpn_training.config import LossConfig
from repfpn_training.data.targets import Batch
from repfpn_training.model.decoupled_head import Cells
from repfpn_training.training.box_losses import BOX_LOSSES, iou

SHAFT_NAMING = 0.1
"""Shafts are all alike, so naming one teaches the network to recognise the video instead."""
WHOLE_END = 4.0
"""A working end that covers fewer cells than this counts for less in naming and pointing."""
SMOOTHING = 0.05
SHARPNESS = 4
"""A cell's target score falls with this power of its IoU, relative to the tool's best cell."""
HARDEST_CELLS = 4
USUAL_CELLS = 60
"""Of one tool. The cells of a smaller tool weigh more, so that it is not overlooked."""


def decoupled_loss(cells: Cells, batch: Batch, config: LossConfig) -> dict[str, Tensor]:
    """The weighted terms of the loss, by name."""
    owners, cover = batch.owners.flatten(1), batch.cover.flatten(1, 2)
    on_tool = (owners >= 0).nonzero(as_tuple=True)
    tools, count = owners[on_tool], max(len(batch.boxes), 1)

    def by_tool(values: Tensor, reduction: str = "sum") -> Tensor:
        """For each cell, the reduction over all the cells of its tool."""
        return values.new_zeros(count).scatter_reduce(0, tools, values, reduction)[tools]

    sizes = by_tool(torch.ones_like(tools).float())
    share = 1 / (sizes * count)
    points, truth = cells.points().mT[on_tool], batch.boxes[tools]
    boxes = _forgiving_borders(points[:, :4], truth, batch.images.shape[1:3])
    log_errors = cells.log_errors.mT[on_tool]

    overlap = iou(boxes.detach(), truth)
    best = by_tool(overlap, "amax").clamp(min=1e-6)
    wanted, weights = torch.zeros_like(owners).float(), torch.ones_like(owners).float()
    wanted[on_tool] = best * (overlap / best) ** SHARPNESS
    weights[on_tool] = (USUAL_CELLS / sizes).sqrt().clamp(1, 4)

    end = cover[on_tool][:, 1]
    at_end = end / (by_tool(end).clamp(min=WHOLE_END) * count)
    named, right = cells.classes.mT[on_tool], batch.class_ids[tools]
    misnamed = cross_entropy(named, right, reduction="none", label_smoothing=SMOOTHING)

    tip, axis = batch.pointing[tools].unbind(1)
    has_tip, has_axis = tip[:, 0].isfinite(), axis[:, 0].isfinite()
    tip_error = (points[:, 4:] - tip.nan_to_num()).abs().mean(1)
    visibility = binary_cross_entropy_with_logits(
        cells.visibility[:, 0][on_tool], has_tip.float(), reduction="none"
    )
    axis_error = (cells.axis.mT[on_tool] - axis.nan_to_num()).abs().mean(1)
    pointing = has_tip * _laplace(tip_error, log_errors[:, 4]) + has_axis * axis_error
    parts = binary_cross_entropy_with_logits(cells.parts.mT, cover, reduction="none")
    return {
        "box": config.box_weight * share @ BOX_LOSSES[config.box](boxes, truth),
        "edges": share @ _laplace((boxes - truth).abs(), log_errors[:, :4]).mean(1),
        "object": 10 * binary_cross_entropy_with_logits(cells.quality[:, 0], wanted, weights),
        "false": 0.6 * _hardest_background(cells.quality[:, 0], batch.owners),
        "class": 2 * (at_end + SHAFT_NAMING * share) @ misnamed,
        "tip": (at_end + 0.3 * share) @ pointing
        + 0.5 * (share * batch.masked[on_tool[0]]) @ visibility,
        "mask": 5 * config.mask_weight * (parts.mean((1, 2)) * batch.masked).mean(),
    }


def _hardest_background(logits: Tensor, owners: Tensor) -> Tensor:
    """A frame is wrong if any one cell is, which the mean over a thousand cells hardly shows."""
    near_tool = max_pool2d((owners >= 0).float(), 3, 1, 1).flatten(1) > 0
    return (softplus(logits) * ~near_tool).topk(HARDEST_CELLS).values.mean()


def _laplace(errors: Tensor, log_errors: Tensor) -> Tensor:
    """Least when `log_errors` foretell the errors. Half a pixel is the labels' own."""
    return (errors + 0.5) * (-log_errors).exp() + log_errors


def _forgiving_borders(boxes: Tensor, truth: Tensor, shape: torch.Size) -> Tensor:
    """Where a tool leaves the picture, an edge beyond it is right: the detector cuts it off."""
    limits = truth.new_tensor([0, 0, shape[1], shape[0]])
    beyond = torch.cat([boxes[:, :2] < 0, boxes[:, 2:] > limits[2:]], 1) & (truth == limits)
    # A slight pull remains, or such edges would drift away and spoil the overlap between cells.
    return torch.where(beyond, truth + 0.2 * (boxes - truth), boxes)
