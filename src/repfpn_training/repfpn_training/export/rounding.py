"""Rounding a kernel so that its errors cancel on real inputs (GPTQ, arXiv 2210.17323).

A fused RepVGG kernel holds its identity branch as one large weight in each channel. That sets the
channel's scale, and leaves the other weights only a few levels. A narrow network has few weights
over which plain rounding could average out.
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
FEW_INPUTS = 1024
ENOUGH_ROWS = 48
DAMPING = 0.01


def is_worth_compensating(kernel: Floats) -> bool:
    """Careful rounding takes a time that grows with the cube of a channel's inputs."""
    channels = kernel.reshape(len(kernel), -1)
    ratios = np.abs(channels).max(axis=1) / (channels.std(axis=1) + 1e-12)
    depthwise = kernel.shape[1] == 1
    return not depthwise and (channels.shape[1] <= FEW_INPUTS or bool(np.median(ratios) > PEAKED))


def patch_moments(
    model: onnx.ModelProto, patches: Collection[tuple[str, int]], images: Sequence[Pixels]
) -> dict[tuple[str, int], Tensor]:
    """For each tensor's name and kernel size, the second moments of the tensor's patches."""
    moments = dict.fromkeys(patches, torch.zeros(()))
    for tensors in activations(model, [name for name, _ in patches], images):
        for (name, size), total in moments.items():
            tensor = torch.from_numpy(tensors[name])
            stride = 1 + tensor.shape[2] // ENOUGH_ROWS
            columns = unfold(tensor, size, padding=size // 2, stride=stride)[0]
            moments[name, size] = torch.addmm(total, columns, columns.T)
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
