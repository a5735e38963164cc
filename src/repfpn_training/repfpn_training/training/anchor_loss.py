"""What the anchor-based head is trained to minimise: the paper's loss."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from repfpn_training.config import LossConfig
from repfpn_training.data.targets import Batch
from repfpn_training.model.anchor_head import Candidates
from repfpn_training.training.assignment import assign
from repfpn_training.training.box_losses import BOX_LOSSES, iou


def anchor_loss(candidates: Candidates, batch: Batch, config: LossConfig) -> dict[str, Tensor]:
    """The weighted terms of the loss, by name."""
    boxes, scores, logits = candidates.boxes(), candidates.scores(), candidates.logits
    matches = []
    counts = batch.counts.tolist()
    labels = zip(batch.boxes.split(counts), batch.class_ids.split(counts), strict=True)
    for image, (truth, class_ids) in enumerate(labels):
        rows, tools = assign(candidates, boxes[image], scores[image], truth, class_ids)
        matches.append((torch.full_like(rows, image), rows, truth[tools], class_ids[tools]))
    images, rows, truth, class_ids = (torch.cat(part) for part in zip(*matches, strict=True))

    matched = boxes[images, rows]
    objectness = torch.zeros_like(logits[..., 4])
    objectness[images, rows] = iou(matched.detach(), truth)
    classes = one_hot(class_ids, scores.shape[-1]).float()
    sums = {
        "box": config.box_weight * BOX_LOSSES[config.box](matched, truth).sum(),
        "object": binary_cross_entropy_with_logits(logits[..., 4], objectness, reduction="sum"),
        "class": binary_cross_entropy_with_logits(
            logits[images, rows, 5:], classes, reduction="sum"
        ),
    }
    return {name: total / max(len(rows), len(boxes)) for name, total in sums.items()}
