"""The network together with everything that it is trained to minimise."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    interpolate,
    one_hot,
)

from repfpn_training.config import LossConfig
from repfpn_training.data.batches import Batch
from repfpn_training.model.head import Candidates
from repfpn_training.model.network import Network
from repfpn_training.training.assignment import assign
from repfpn_training.training.box_losses import BOX_LOSSES, iou


class Objective(nn.Module):
    def __init__(self, network: Network, config: LossConfig, class_count: int) -> None:
        super().__init__()
        self.network = network
        self.config = config
        # Boxes supervise a few cells of an image; its masks supervise them all.
        self.class_maps = nn.ModuleList(
            nn.Conv2d(width, class_count + 1, 1) for width in network.neck.widths
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted terms of the loss, by name."""
        features = self.network.features(batch.images)
        candidates = self.network.head(features)
        maps = [conv(level).float() for conv, level in zip(self.class_maps, features, strict=True)]
        with torch.autocast(batch.images.device.type, enabled=False):
            size = batch.class_maps.shape[1:]
            class_map = torch.stack([interpolate(m, size, mode="bilinear") for m in maps]).sum(0)
            mask = self.config.mask_weight * cross_entropy(class_map, batch.class_maps)
            return {**self._detection_terms(candidates, batch), "mask": mask}

    def _detection_terms(self, candidates: Candidates, batch: Batch) -> dict[str, Tensor]:
        boxes, scores, logits = candidates.boxes(), candidates.scores(), candidates.logits
        matches = []
        for image, (truth, class_ids) in enumerate(zip(batch.boxes, batch.class_ids, strict=True)):
            rows, tools = assign(candidates, boxes[image], scores[image], truth, class_ids)
            matches.append((torch.full_like(rows, image), rows, truth[tools], class_ids[tools]))
        images, rows, truth, class_ids = (torch.cat(part) for part in zip(*matches, strict=True))

        matched = boxes[images, rows]
        objectness = torch.zeros_like(logits[..., 4])
        objectness[images, rows] = iou(matched.detach(), truth)
        classes = one_hot(class_ids, scores.shape[-1]).float()
        sums = {
            "box": self.config.box_weight * BOX_LOSSES[self.config.box](matched, truth).sum(),
            "object": binary_cross_entropy_with_logits(logits[..., 4], objectness, reduction="sum"),
            "class": binary_cross_entropy_with_logits(
                logits[images, rows, 5:], classes, reduction="sum"
            ),
        }
        return {name: total / max(len(rows), len(boxes)) for name, total in sums.items()}
