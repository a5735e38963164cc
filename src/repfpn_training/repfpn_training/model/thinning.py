"""Fitting a trained MobileNet into one with fewer hidden channels.

Hidden channels largely repeat one another. So those that best explain the next layer's output are
kept, and that layer is then refitted by least squares to give what it gave from all of them.
"""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import unfold

from repfpn_training.model.convolution import ConvNorm
from repfpn_training.model.mobilenet import MobileNet

RIDGE = 1e-3
"""Pulls a refitted kernel towards the trained one, where the images say too little."""


@torch.no_grad()
def thin(wide: MobileNet, narrow: MobileNet, images: Tensor) -> None:
    """Set `narrow` to compute nearly what `wide` does on images like these, which are its input."""
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    hooks = [
        chain[-1].conv.register_forward_hook(
            lambda conv, inputs, output: seen.update({conv: (inputs[0], output.clone())})
        )
        for chain in wide.hidden_chains()
    ]
    wide.eval()(images)

    own = narrow.state_dict()
    alike = {name: t for name, t in wide.state_dict().items() if t.shape == own[name].shape}
    narrow.load_state_dict(alike, strict=False)
    for source, target in zip(wide.hidden_chains(), narrow.hidden_chains(), strict=True):
        hidden, output = seen[source[-1].conv]
        kernel, reader = source[-1].conv.weight, target[-1]
        kept = _most_telling(hidden, kernel, output, reader.conv.in_channels)
        for old, new in zip(source[:-1], target[:-1], strict=True):
            new.load_state_dict({n: t[kept] if t.ndim else t for n, t in old.state_dict().items()})
        reader.conv.weight.copy_(kernel[:, kept])
        hooks.append(reader.register_forward_pre_hook(partial(_refit, output)))
    narrow.eval()(images)
    narrow.train()
    for hook in hooks:
        hook.remove()


def _most_telling(hidden: Tensor, kernel: Tensor, output: Tensor, count: int) -> list[int]:
    """Greedily, the channels from which the output is best foretold."""
    unexplained = hidden.transpose(0, 1).flatten(1).cov().double()
    scaled = kernel / (output.std((0, 2, 3))[:, None, None, None] + 1e-6)
    readers = scaled.transpose(0, 1).flatten(1).double()
    kept: list[int] = []
    for _ in range(count):
        left = unexplained.diagonal().clamp(min=0) + 1e-9
        gains = (unexplained @ readers).square().sum(1) / left
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        unexplained = unexplained - torch.outer(unexplained[best], unexplained[best]) / left[best]
    return sorted(kept)


def _refit(wanted: Tensor, layer: ConvNorm, inputs: tuple[Tensor]) -> None:
    """Change the layer so that its convolution gives `wanted` for these inputs."""
    conv = layer.conv
    patches = unfold(inputs[0], conv.kernel_size, 1, conv.kernel_size[0] // 2, conv.stride)
    patches = patches.transpose(1, 2).flatten(0, 1)
    errors = (wanted - conv(inputs[0])).permute(0, 2, 3, 1).flatten(0, 2)
    mean = patches.mean(0)
    patches -= mean
    moments = (patches.T @ patches).double()
    moments.diagonal().add_(RIDGE * moments.diagonal().mean() + 1e-9)
    change = torch.linalg.solve(moments, (patches.T @ errors).double()).T.float()
    conv.weight += change.view_as(conv.weight)
    offset = errors.mean(0) - change @ mean
    if conv.bias is None:
        layer.norm.get_buffer("running_mean").sub_(offset)
    else:
        conv.bias += offset
