"""The network together with everything that it is trained to minimise."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate

from repfpn_training.config import LossConfig
from repfpn_training.data.targets import Batch
from repfpn_training.model.anchor_head import AnchorHead
from repfpn_training.model.network import Network
from repfpn_training.training.anchor_loss import anchor_loss
from repfpn_training.training.decoupled_loss import decoupled_loss


class Objective(nn.Module):
    def __init__(self, network: Network, config: LossConfig, class_count: int) -> None:
        super().__init__()
        self.network = network
        self.config = config
        # Anchors are supervised in a few cells of an image; its masks supervise them all.
        widths = network.neck.widths if isinstance(network.head, AnchorHead) else ()
        self.class_maps = nn.ModuleList(nn.Conv2d(width, class_count + 1, 1) for width in widths)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted terms of the loss, by name."""
        features = self.network.features(batch.images)
        predicted = self.network.head(features)
        maps = [conv(level).float() for conv, level in zip(self.class_maps, features, strict=False)]
        with torch.autocast(batch.images.device.type, enabled=False):
            if not maps:
                return decoupled_loss(predicted, batch, self.config)
            mask = self.config.mask_weight * _class_map_loss(maps, batch)
            return {**anchor_loss(predicted, batch, self.config), "mask": mask}


def _class_map_loss(maps: list[Tensor], batch: Batch) -> Tensor:
    size = batch.owners.shape[1:]
    predicted = torch.stack([interpolate(level, size, mode="bilinear") for level in maps]).sum(0)
    numbers = torch.cat([batch.class_ids + 1, batch.class_ids.new_zeros(1)])
    wanted = numbers[batch.owners] * (batch.cover[..., 0] >= 0.5)
    return (cross_entropy(predicted, wanted, reduction="none").mean((1, 2)) * batch.masked).mean()
