"""YOLOv7-RepFPN (Figure 2), and the variants that a config can ask for."""

from __future__ import annotations

import copy

from torch import Tensor, nn

from repfpn_training.config import NetworkConfig
from repfpn_training.model.anchor_head import AnchorHead
from repfpn_training.model.backbone import Backbone
from repfpn_training.model.convolution import ConvNorm
from repfpn_training.model.decoupled_head import DecoupledHead
from repfpn_training.model.mobilenet import MobileNet
from repfpn_training.model.neck import RepFPN
from repfpn_training.model.pan import PAN
from repfpn_training.model.repblock import QARepVGGBlock, RepVGGBlock

OUTPUT_LAYERS = ("head.levels.", "head.classes.", "head.geometry.")
"""The names of their weights start so."""


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, class_count: int, *, tips: bool = False) -> None:
        """`tips` says whether the labels taught them; a head that can predict them then does."""
        super().__init__()
        unit = round(32 * config.width)
        self.input_size, self.stretch = config.input_size, config.stretch
        mobile = config.backbone == "mobilenetv4"
        self.backbone = MobileNet(config.hidden) if mobile else Backbone(unit)
        self.neck: RepFPN | PAN
        if config.neck == "pan":
            self.neck = PAN(self.backbone.widths, unit)
        else:
            self.neck = RepFPN(self.backbone.widths, unit, config.depth, config.int8_friendly)
        self.head: AnchorHead | DecoupledHead
        if config.head == "decoupled":
            self.head = DecoupledHead(self.neck.widths, self.backbone.widths[1], class_count)
        else:
            self.head = AnchorHead(self.neck.widths, class_count)
        self.tips = tips and config.head == "decoupled"

    def scaled(self, images: Tensor) -> Tensor:
        """(batch, height, width, 3) uint8 BGR -> the backbone's input."""
        return images.to(next(self.parameters()).dtype).permute(0, 3, 1, 2) * (1 / 255)

    def features(self, images: Tensor) -> tuple[Tensor, ...]:
        """(batch, height, width, 3) uint8 BGR -> P3, P4, P5 and C4."""
        c3, c4, c5 = self.backbone(self.scaled(images))
        return *self.neck(c3, c4, c5), c4

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """The outputs that the detector's `protocol.py` describes, by name."""
        outputs: dict[str, Tensor] = self.head(self.features(images)).outputs(self.tips)
        return outputs

    def fused(self) -> Network:
        """A copy for inference, with every batch norm and branch folded into a convolution."""
        network = copy.deepcopy(self).eval()
        for module in list(network.modules()):
            if isinstance(module, RepVGGBlock | QARepVGGBlock | ConvNorm):
                module.fuse()
        return network
