"""Muon: momentum whose update to each kernel is made orthogonal.

PyTorch's own Muon takes no convolution kernels and iterates in bfloat16, which many CPUs lack.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

QUINTIC = (3.4445, -4.775, 2.0315)
"""Five rounds of this odd polynomial take singular values from about 0.003 to about 1."""
ROUNDS = 5
ADAM_RMS = 0.2
"""Updates are scaled to the size of Adam's, so that one learning rate serves both."""


def orthogonalise(matrices: Sequence[Tensor]) -> list[Tensor]:
    """Each matrix with its singular values brought near 1, by Newton-Schulz iteration.

    The rounds run on the Gram matrix, which for a kernel is far smaller than the kernel, and on all
    those of one size at once, since a GPU takes longer to start such a product than to work it out.
    """
    wide = [matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T for matrix in matrices]
    for size in {len(matrix) for matrix in wide}:
        alike = [index for index, matrix in enumerate(wide) if len(matrix) == size]
        grams = torch.stack([wide[index] @ wide[index].T for index in alike])
        for index, transform in zip(alike, _evening(grams), strict=True):
            wide[index] = transform @ wide[index]
    return [
        new if new.shape == old.shape else new.T for new, old in zip(wide, matrices, strict=True)
    ]


def _evening(grams: Tensor) -> Tensor:
    """For each Gram matrix, what its own matrix has to be multiplied by."""
    a, b, c = QUINTIC
    squared_norms = grams.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-24
    grams, transform = grams / squared_norms, None
    for remaining in reversed(range(ROUNDS)):
        factor = torch.baddbmm(grams, grams, grams, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        transform = factor if transform is None else factor @ transform
        if remaining:
            grams = factor @ grams @ factor
    assert transform is not None
    return transform * squared_norms.rsqrt()


class Muon(torch.optim.Optimizer):
    def __init__(
        self, kernels: ParamsT, lr: float, weight_decay: float, momentum: float = 0.9
    ) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if group["params"]):
            kernels, momentum, rate = group["params"], group["momentum"], group["lr"]
            for kernel in kernels:
                if not self.state[kernel]:
                    self.state[kernel]["velocity"] = torch.zeros_like(kernel)
            gradients = [kernel.grad for kernel in kernels]
            velocities = [self.state[kernel]["velocity"] for kernel in kernels]
            torch._foreach_lerp_(velocities, gradients, 1 - momentum)
            torch._foreach_mul_(kernels, 1 - rate * group["weight_decay"])
            # (out, in, y, x) -> (out, y, x, in), the order in which it lies in memory.
            ahead = torch._foreach_lerp(gradients, velocities, momentum)
            updates = orthogonalise([each.permute(0, 2, 3, 1).flatten(1) for each in ahead])
            for kernel, update in zip(kernels, updates, strict=True):
                laid_out, size = kernel.permute(0, 2, 3, 1), ADAM_RMS * max(update.shape) ** 0.5
                laid_out.add_(update.reshape(laid_out.shape), alpha=-rate * size)
