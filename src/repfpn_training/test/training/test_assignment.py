import torch
from hypothesis import given
from hypothesis import strategies as st

from repfpn_training.model.anchor_head import AnchorHead
from repfpn_training.training.assignment import assign
from repfpn_training.training.box_losses import iou

CANDIDATES = AnchorHead((1, 1, 1), 2)([torch.zeros(1, 1, 32 >> n, 40 >> n) for n in range(3)])


@given(st.integers(0, 200), st.integers(0, 150), st.integers(2, 120), st.integers(2, 100))
def test_any_tool_gets_nearby_candidates_that_overlap_it_from_the_first_step(x, y, width, height):
    """Focal-EIoU is zero without an overlap, so training could not start otherwise."""
    truth = torch.tensor([[x, y, x + width, y + height]], dtype=torch.float32)
    boxes, scores = CANDIDATES.boxes()[0], CANDIDATES.scores()[0]
    rows, tools = assign(CANDIDATES, boxes, scores, truth, torch.tensor([1]))
    offsets = (truth[0, :2] + truth[0, 2:]) / 2 / CANDIDATES.strides[rows] - CANDIDATES.cells[rows]
    assert 1 <= len(rows) <= 10
    assert (iou(boxes[rows], truth[tools]) > 0).all()
    assert ((offsets > -0.5) & (offsets < 1.5)).all()


def test_a_candidate_answers_for_one_tool_only():
    truth = torch.tensor([[100.0, 100, 164, 164], [108, 100, 172, 164]])
    boxes, scores = CANDIDATES.boxes()[0], CANDIDATES.scores()[0]
    rows, tools = assign(CANDIDATES, boxes, scores, truth, torch.tensor([0, 1]))
    assert len(rows.unique()) == len(rows)
    assert set(tools.tolist()) == {0, 1}
