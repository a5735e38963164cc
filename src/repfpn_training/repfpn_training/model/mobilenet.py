"""MobileNetV4-Conv-S (Qin et al., arXiv 2404.10518) as a backbone, with its ImageNet weights.

A few videos cannot teach what metal, joints and teeth look like in general. Pretrained features
can, and this network has only convolutions and ReLU, so it runs well in INT8. Its last three
blocks are left out, for speed.
"""

from __future__ import annotations

import os
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from repfpn_detector.errors import RepFPNError
from repfpn_training.model.convolution import CBR, ConvNorm

IMAGENET_MEAN = (0.406, 0.456, 0.485)
IMAGENET_DEVIATION = (0.225, 0.224, 0.229)
"""Both in BGR order."""


class InvertedBottleneck(nn.Module):
    """Widens, then narrows; `before` and `within` size its depthwise kernels, and 0 omits one."""

    def __init__(
        self, inputs: int, hidden: int, outputs: int, before: int, within: int, stride: int = 1
    ) -> None:
        super().__init__()
        self.dw_start = ConvNorm(inputs, inputs, before, groups=inputs) if before else nn.Identity()
        self.pw_exp = CBR(inputs, hidden)
        self.dw_mid = CBR(hidden, hidden, within, stride, hidden) if within else nn.Identity()
        self.pw_proj = ConvNorm(hidden, outputs)
        self.residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + y if self.residual else y


class MobileNet(nn.Module):
    widths = (64, 96, 128)

    def __init__(self, hidden: float = 1.0) -> None:
        """`hidden` is the share that it has of the published network's hidden channels."""
        super().__init__()

        def kept(channels: int) -> int:
            return 8 * round(hidden * channels / 8)

        block = InvertedBottleneck
        self.stem = CBR(3, kept(32), 3, 2)
        self.blocks = nn.ModuleList(
            nn.Sequential(*stage)
            for stage in (
                [CBR(kept(32), 32, 3, 2), CBR(32, 32)],
                [CBR(32, kept(96), 3, 2), CBR(kept(96), 64)],
                [
                    block(64, kept(192), 96, 5, 5, stride=2),
                    *(block(96, kept(192), 96, 0, 3) for _ in range(4)),
                    block(96, kept(384), 96, 3, 0),
                ],
                [
                    block(96, kept(576), 128, 3, 3, stride=2),
                    block(128, kept(512), 128, 5, 5),
                    block(128, kept(512), 128, 0, 5),
                ],
            )
        )
        for layer in self.early_layers():
            layer.eval().fuse()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """C3, C4 and C5: strides 8, 16 and 32, with `widths` channels."""
        c3 = self.blocks[1](self.blocks[0](self.stem(image)))
        c4 = self.blocks[2](c3)
        return c3, c4, self.blocks[3](c4)

    def early_layers(self) -> list[ConvNorm]:
        """Those down to stride 4, which find edges and colours, the same in any picture.

        They are usually frozen once pretrained, so their batch norms are folded in from the start.
        """
        return [self.stem, *(m for m in self.blocks[0].children() if isinstance(m, ConvNorm))]

    def hidden_chains(self) -> list[list[ConvNorm]]:
        """For each set of hidden channels, the layers that make it, and last its only reader."""
        first, second = (list(stage.children()) for stage in self.blocks[:2])
        blocks = [m for m in self.modules() if isinstance(m, InvertedBottleneck)]
        chains = [[self.stem, first[0]], second]
        chains += [[block.pw_exp, block.dw_mid, block.pw_proj] for block in blocks]
        return [[layer for layer in chain if isinstance(layer, ConvNorm)] for chain in chains]

    @torch.no_grad()
    def load_pretrained(self, source: str) -> None:
        """Take timm's weights from a safetensors file, or from the hub's repository of that name.

        They expect normalised RGB, so the first layer is rewritten for BGR from 0 to 1.
        """
        renamed = {
            name.replace("conv_stem", "stem.conv")
            .replace("bn1.", "norm.")
            .replace("bn.", "norm."): t
            for name, t in load_file(
                source if Path(source).is_file() else _download(source)
            ).items()
        }
        renamed |= {f"stem.{name}": t for name, t in renamed.items() if name.startswith("norm.")}
        for layer in self.early_layers():
            layer.conv.bias, layer.norm = None, nn.BatchNorm2d(layer.conv.out_channels)
        self.load_state_dict({name: renamed[name] for name in self.state_dict()})
        kernel, norm = self.stem.conv.weight, self.stem.norm
        kernel.copy_(kernel.flip(1) / torch.tensor(IMAGENET_DEVIATION)[:, None, None])
        norm.get_buffer("running_mean").add_(kernel.sum((2, 3)) @ torch.tensor(IMAGENET_MEAN))
        for layer in self.early_layers():
            layer.eval().fuse()


def _download(repository: str) -> str:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(repository, "model.safetensors")
    except (OSError, ValueError) as error:
        raise RepFPNError(
            f"cannot get the pretrained weights {repository} ({str(error).splitlines()[0]}). "
            "Without a network, give network.pretrained the path of their model.safetensors, "
            "or start from a shipped model with --from endovis17"
        ) from None
