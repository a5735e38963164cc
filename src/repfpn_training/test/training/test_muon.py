import torch

from repfpn_training.training.muon import orthogonalise


def test_each_update_keeps_its_directions_and_evens_out_their_sizes():
    torch.manual_seed(0)
    shapes = [(16, 144), (64, 27), (27, 27), (16, 32), (48, 16)]
    parts = [torch.linalg.svd(torch.randn(shape), full_matrices=False) for shape in shapes]
    lopsided = [
        left * torch.logspace(-n, -n - 2, len(values)) @ right
        for n, (left, values, right) in enumerate(parts)
    ]
    for (left, values, right), update in zip(parts, orthogonalise(lopsided), strict=True):
        evened = left.T @ update @ right.T
        torch.testing.assert_close(evened, torch.eye(len(values)), atol=0.35, rtol=0)
