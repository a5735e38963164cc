"""Spatial pyramid pooling with a cross-stage bypass (Figure 4a)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from repfpn_training.model.convolution import CBS, ConvNorm


class SPPCSP(nn.Module):
    def __init__(self, inputs: int, outputs: int, layer: type[ConvNorm] = CBS) -> None:
        super().__init__()
        self.before = nn.Sequential(
            layer(inputs, outputs), layer(outputs, outputs, 3), layer(outputs, outputs)
        )
        self.pool = nn.MaxPool2d(5, stride=1, padding=2)
        self.after = nn.Sequential(layer(4 * outputs, outputs), layer(outputs, outputs, 3))
        self.bypass = layer(inputs, outputs)
        self.mix = layer(2 * outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        # Pooling by 5 once, twice and three times equals pooling by 5, 9 and 13.
        pyramid = [self.before(x)]
        for _ in range(3):
            pyramid.append(self.pool(pyramid[-1]))
        return self.mix(torch.cat([self.after(torch.cat(pyramid, 1)), self.bypass(x)], 1))
