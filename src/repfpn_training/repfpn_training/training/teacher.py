"""Distillation from a frozen DINOv2 (Oquab et al., arXiv 2304.07193).

Over a long run on a few videos, a small network trades its general features for those videos' look.
Having to foretell what DINOv2 sees in each patch keeps them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from repfpn_detector.errors import InputError
from repfpn_training.model.convolution import CBR
from repfpn_training.model.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN

PATCH = 14
STRIDE = 16
"""A picture is shrunk so that the teacher's patches are the cells of this stride."""
HEAD_WIDTH = 64
POSITIONS = "embeddings.position_embeddings"
BACKGROUND_WEIGHT = 0.25
"""Of a cell with no tool, against 1.25 on a shaft and 3.25 on a working end."""


class Teacher:
    """The network is written out here, so that training needs no further library."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        if POSITIONS not in weights or "embeddings.register_tokens" in weights:
            raise InputError("loss.teacher must be a DINOv2 without registers")
        self._weights = {name: tensor.to(device).float() for name, tensor in weights.items()}
        self._depth = sum(name.endswith("norm1.weight") for name in weights)
        self._mean, self._deviation = 255 * torch.tensor(
            [IMAGENET_MEAN, IMAGENET_DEVIATION], device=device
        )
        self.width = weights[POSITIONS].shape[-1]

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        """(batch, height, width, 3) uint8 BGR -> (batch, features, height / 16, width / 16)."""
        grid = images.shape[1] // STRIDE, images.shape[2] // STRIDE
        pixels = ((images - self._mean) / self._deviation).flip(3).permute(0, 3, 1, 2)
        pixels = F.interpolate(pixels, [PATCH * side for side in grid], mode="bilinear")
        patches = F.conv2d(pixels, *self._layer("embeddings.patch_embeddings.projection"), PATCH)
        first, places = self._weights[POSITIONS].tensor_split([1], 1)
        square = places.mT.unflatten(2, (round(places.shape[1] ** 0.5), -1))
        patches = patches + F.interpolate(square, grid, mode="bicubic")
        summary = (self._weights["embeddings.cls_token"] + first).expand(len(images), -1, -1)
        tokens = torch.cat([summary, patches.flatten(2).mT], 1)
        for number in range(self._depth):
            tokens = self._block(tokens, f"encoder.layer.{number}")
        return self._norm(tokens[:, 1:], "layernorm").mT.unflatten(2, grid)

    def _block(self, tokens: Tensor, name: str) -> Tensor:
        normed = self._norm(tokens, f"{name}.norm1")
        query, key, value = (
            F.linear(normed, *self._layer(f"{name}.attention.attention.{part}"))
            .unflatten(2, (-1, HEAD_WIDTH))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        attended = F.linear(attended, *self._layer(f"{name}.attention.output.dense"))
        tokens = tokens.addcmul(attended, self._weights[f"{name}.layer_scale1.lambda1"])
        hidden = F.linear(self._norm(tokens, f"{name}.norm2"), *self._layer(f"{name}.mlp.fc1"))
        mixed = F.linear(F.gelu(hidden), *self._layer(f"{name}.mlp.fc2"))
        return tokens.addcmul(mixed, self._weights[f"{name}.layer_scale2.lambda1"])

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return F.layer_norm(tokens, (self.width,), *self._layer(name), eps=1e-6)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


class Pupil(nn.Module):
    """Foretells the teacher's features from the network's. It is trained, but never shipped."""

    def __init__(self, inputs: int, teacher: Teacher) -> None:
        super().__init__()
        self._teacher = teacher
        self.guess = nn.Sequential(CBR(inputs, 256), nn.Conv2d(256, teacher.width, 1))

    def forward(self, features: Sequence[Tensor], images: Tensor, cover: Tensor) -> Tensor:
        """The loss. `features` are P3, P4, P5 and C4, and `cover` is a `Batch`'s."""
        _, p4, p5, c4 = features
        guess = self.guess(torch.cat([c4, p4, F.interpolate(p5, scale_factor=2.0)], 1))
        seen = self._teacher(images)
        # What all patches have in common would be most of the similarity, and teaches nothing.
        errors = 1 - F.cosine_similarity(guess.float(), seen - seen.mean((0, 2, 3), keepdim=True))
        weights = F.avg_pool2d(BACKGROUND_WEIGHT + cover[..., 0] + 2 * cover[..., 1], 2)
        return (errors * weights).sum() / weights.sum()
