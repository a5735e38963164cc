"""CBS and CBR (Figures 3a and 4b): convolution, batch norm, activation."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


class ConvNorm(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.norm: nn.Module = nn.BatchNorm2d(outputs)
        # On a CPU, these gradients take two to nine times as long in bfloat16 as in float32.
        self._slow_in_half = groups > 1 and (kernel, stride) != (3, 1)

    def forward(self, x: Tensor) -> Tensor:
        if self._slow_in_half and torch.is_autocast_enabled("cpu"):
            with torch.autocast("cpu", enabled=False):
                convolved = self.conv(x.float())
            return self.norm(convolved.to(x.dtype))
        return self.norm(self.conv(x))

    def fuse(self) -> None:
        """Fold the batch norm into the convolution."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv = fuse_conv_bn_eval(self.conv, self.norm)
            self.norm = nn.Identity()


class CBS(ConvNorm):
    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.silu(super().forward(x))


class CBR(ConvNorm):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).relu_()
