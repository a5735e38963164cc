import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from repfpn_training.training.box_losses import BOX_LOSSES, ciou, eiou, focal_eiou

# Shared area 3, union 8 + 12 - 3; centres (2, 1) and (2.5, 3); hull 4 by 5.
BOX, TRUTH = torch.tensor([0.0, 0, 4, 2]), torch.tensor([1.0, 1, 4, 5])
IOU = 3 / 17
CENTRE = (0.5**2 + 2**2) / (4**2 + 5**2)
EIOU = 1 - IOU + CENTRE + (4 - 3) ** 2 / 4**2 + (2 - 4) ** 2 / 5**2


def test_ciou_is_equations_1_to_3():
    v = 4 / math.pi**2 * (math.atan(3 / 4) - math.atan(4 / 2)) ** 2
    assert ciou(BOX, TRUTH).item() == pytest.approx(1 - IOU + CENTRE + v / (1 - IOU + v) * v)


def test_eiou_is_equation_5():
    assert eiou(BOX, TRUTH).item() == pytest.approx(EIOU)


def test_focal_eiou_is_equation_6_with_no_gradient_through_the_weight():
    box = BOX.clone().requires_grad_()
    [focal], [plain] = (torch.autograd.grad(loss(box, TRUTH), box) for loss in (focal_eiou, eiou))
    assert focal_eiou(BOX, TRUTH).item() == pytest.approx(IOU**0.5 * EIOU)
    torch.testing.assert_close(focal, IOU**0.5 * plain)


boxes = st.tuples(*[st.integers(0, 50)] * 2, *[st.integers(1, 50)] * 2).map(
    lambda b: torch.tensor([b[0], b[1], b[0] + b[2], b[1] + b[3]], dtype=torch.float32)
)


@given(st.sampled_from(sorted(BOX_LOSSES)), boxes, boxes)
def test_a_loss_is_zero_at_the_truth_and_ignores_scale_and_position(name, box, truth):
    loss = BOX_LOSSES[name]
    assert loss(truth, truth).item() == pytest.approx(0, abs=1e-5)
    assert loss(3 * box + 7, 3 * truth + 7).item() == pytest.approx(
        loss(box, truth).item(), abs=1e-4
    )
    assert torch.autograd.grad(loss(box.requires_grad_(), truth), box)[0].isfinite().all()
