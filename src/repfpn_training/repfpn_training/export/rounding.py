"""Rounding a kernel so that its errors cancel on real inputs (GPTQ, arXiv 2210.17323).

A fused RepVGG kernel holds its identity branch as one large weight in each channel. That sets the
channel's scale, and leaves the other weights only a few levels.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn.functional import unfold

from repfpn_detector.arrays import Floats, Pixels
from repfpn_training.export.activations import activations

PEAKED = 10
"""The ratio of a channel's largest weight to its typical one."""
DAMPING = 0.01


def is_peaked(kernel: Floats) -> bool:
    """Whether this is a 3x3 kernel that is worth the time of careful rounding."""
    channels = kernel.reshape(len(kernel), -1)
    ratios = np.abs(channels).max(axis=1) / (channels.std(axis=1) + 1e-12)
    return kernel.shape[2:] == (3, 3) and bool(np.median(ratios) > PEAKED)


def patch_moments(
    model: onnx.ModelProto, names: Collection[str], images: Sequence[Pixels]
) -> dict[str, Tensor]:
    """For each named tensor, the second moments of its 3x3 patches."""
    moments = dict.fromkeys(names, torch.zeros(()))
    for tensors in activations(model, names, images):
        for name, total in moments.items():
            patches = unfold(torch.from_numpy(tensors[name]), 3, padding=1)[0]
            moments[name] = torch.addmm(total, patches, patches.T)
    return moments


def round_compensated(levels: Floats, moments: Tensor, limit: int) -> Floats:
    """Round one input's weights at a time, and let those still unrounded make up for the error."""
    weights = torch.tensor(levels).flatten(1).T.contiguous()
    damping = DAMPING * moments.diagonal().mean() + 1e-12
    damped = (moments + damping * torch.eye(len(moments))).double()
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(damped))
    factor = torch.linalg.cholesky(inverse, upper=True).float()
    for index, row in enumerate(weights):
        rounded = row.round().clamp(-limit, limit)
        weights[index + 1 :].addr_(factor[index, index + 1 :] / factor[index, index], rounded - row)
        row.copy_(rounded)
    return weights.T.reshape(levels.shape).numpy()
