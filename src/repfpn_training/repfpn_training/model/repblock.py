"""RepBlock and its RepVGG blocks (Figures 4c to 4e)."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from repfpn_training.model.convolution import ConvNorm


class RepVGGBlock(nn.Module):
    """Trains as 3x3, 1x1 and identity branches; runs as the one 3x3 that equals their sum."""

    def __init__(
        self, inputs: int, outputs: int, activation: Callable[[Tensor], Tensor] = torch.relu_
    ) -> None:
        super().__init__()
        self.activation = activation
        self.dense = ConvNorm(inputs, outputs, 3)
        self.pointwise: ConvNorm | None = ConvNorm(inputs, outputs, 1)
        self.identity = nn.BatchNorm2d(outputs) if inputs == outputs else None

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.dense(x)
        for branch in (self.pointwise, self.identity):
            if branch is not None:
                total = total + branch(x)
        return self.activation(total)

    @torch.no_grad()
    def fuse(self) -> None:
        """Add the other two branches to the centre of the 3x3 kernel."""
        if self.pointwise is None:
            return
        self.dense.fuse()
        self.pointwise.fuse()
        dense, branches = self.dense.conv, [self.pointwise.conv]
        if self.identity is not None:
            channels = dense.out_channels
            copy = nn.Conv2d(channels, channels, 1, bias=False).to(dense.weight).eval()
            nn.init.dirac_(copy.weight)
            branches.append(fuse_conv_bn_eval(copy, self.identity))
        for branch in branches:
            assert dense.bias is not None
            assert branch.bias is not None
            dense.weight[:, :, 1:2, 1:2] += branch.weight
            dense.bias += branch.bias
        self.pointwise = self.identity = None


class QARepVGGBlock(nn.Module):
    """RepVGG with one batch norm after the sum (Chu et al., arXiv 2212.01593).

    A norm on every branch gives the fused kernel and its output outliers, which INT8 cannot hold.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.dense = ConvNorm(inputs, outputs, 3)
        self.pointwise: nn.Conv2d | None = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)
        self.identity = inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.dense(x)
        if self.pointwise is not None:
            total = total + self.pointwise(x)
            total = self.norm(total + x if self.identity else total)
        return total.relu_()

    @torch.no_grad()
    def fuse(self) -> None:
        if self.pointwise is None:
            return
        self.dense.fuse()
        centre = self.dense.conv.weight[:, :, 1, 1]
        centre += self.pointwise.weight[:, :, 0, 0]
        if self.identity:
            centre.diagonal().add_(1)
        self.dense.norm, self.norm, self.pointwise = self.norm, nn.Identity(), None
        self.dense.fuse()


class RepBlock(nn.Sequential):
    def __init__(
        self, inputs: int, outputs: int, depth: int = 4, block: type[nn.Module] = RepVGGBlock
    ) -> None:
        super().__init__(*(block(width, outputs) for width in (inputs, *[outputs] * (depth - 1))))
