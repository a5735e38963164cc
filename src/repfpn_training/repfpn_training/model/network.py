"""YOLOv7-RepFPN (Figure 2)."""

from __future__ import annotations

import copy

from torch import Tensor, nn

from repfpn_training.config import NetworkConfig
from repfpn_training.model.backbone import Backbone
from repfpn_training.model.convolution import ConvNorm
from repfpn_training.model.head import AnchorHead, Candidates
from repfpn_training.model.neck import RepFPN
from repfpn_training.model.repblock import RepVGGBlock


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, class_count: int) -> None:
        super().__init__()
        unit = round(32 * config.width)
        self.input_size = config.input_size
        self.backbone = Backbone(unit)
        self.neck = RepFPN(unit)
        self.head = AnchorHead(self.neck.widths, class_count)

    def features(self, images: Tensor) -> tuple[Tensor, ...]:
        """(batch, height, width, 3) uint8 BGR -> P3, P4, P5."""
        scaled = images.to(next(self.parameters()).dtype).permute(0, 3, 1, 2) * (1 / 255)
        return tuple(self.neck(*self.backbone(scaled)))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The boxes and the class scores of every candidate."""
        candidates: Candidates = self.head(self.features(images))
        return candidates.boxes(), candidates.scores()

    def fused(self) -> Network:
        """A copy for inference, with every batch norm and branch folded into a convolution."""
        network = copy.deepcopy(self).eval()
        for module in list(network.modules()):
            if isinstance(module, RepVGGBlock | ConvNorm):
                module.fuse()
        return network
