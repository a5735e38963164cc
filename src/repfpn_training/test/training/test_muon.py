import pytest
import torch

from repfpn_training.training.muon import orthogonalise


@pytest.mark.parametrize("shape", [(16, 144), (64, 27)])
def test_the_update_keeps_the_directions_and_evens_out_their_sizes(shape):
    torch.manual_seed(0)
    left, values, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    lopsided = left * torch.logspace(0, -2, len(values)) @ right
    evened = left.T @ orthogonalise(lopsided) @ right.T
    torch.testing.assert_close(evened, torch.eye(len(values)), atol=0.35, rtol=0)
