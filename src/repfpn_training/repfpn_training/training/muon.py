"""Muon: momentum whose update to each kernel is made orthogonal.

PyTorch's own Muon takes no convolution kernels and iterates in bfloat16, which many CPUs lack.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

QUINTIC = (3.4445, -4.775, 2.0315)
"""Five rounds of this odd polynomial take singular values from about 0.003 to about 1."""
ROUNDS = 5
ADAM_RMS = 0.2
"""Updates are scaled to the size of Adam's, so that one learning rate serves both."""


def orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration.

    The rounds run on the Gram matrix, which for a kernel is far smaller than the kernel.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    gram = matrix @ matrix.T
    transform = None
    for remaining in reversed(range(ROUNDS)):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal().add_(a)
        transform = factor if transform is None else factor @ transform
        if remaining:
            gram = factor @ gram @ factor
    assert transform is not None
    return transform @ matrix


class Muon(torch.optim.Optimizer):
    def __init__(
        self, kernels: ParamsT, lr: float, weight_decay: float, momentum: float = 0.9
    ) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                state = self.state[kernel]
                if not state:
                    state["velocity"] = torch.zeros_like(kernel)
                velocity = state["velocity"].lerp_(kernel.grad, 1 - group["momentum"])
                # (out, in, y, x) -> (out, y, x, in), the order in which it lies in memory.
                ahead = kernel.grad.lerp(velocity, group["momentum"]).permute(0, 2, 3, 1)
                matrix = ahead.flatten(1)
                update = orthogonalise(matrix).reshape(ahead.shape).permute(0, 3, 1, 2)
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(update, alpha=-group["lr"] * ADAM_RMS * max(matrix.shape) ** 0.5)
