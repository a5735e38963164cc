import pytest

from repfpn_detector import Detections
from repfpn_detector.scoring import score
from repfpn_training.export.bundling import LARGEST_LOSS, accuracy_lost

LIMIT = LARGEST_LOSS["fp16"]


def frames(count, slipped=0, first_class=0):
    """Each has two tools; in the first `slipped` frames, one has an IoU just below 0.95."""
    truth = Detections.certain([[0, 0, 100, 100], [200, 0, 300, 100]], [first_class, 1], 3)
    pairs = []
    for index in range(count):
        boxes = truth.boxes.copy()
        boxes[0, 2] -= 5.1 * (index < slipped)
        scores = truth.class_scores * (1 - index / 1000)
        pairs.append((truth, Detections.without_tips(boxes, scores)))
    return pairs


def plain_loss(exact, rounded):
    return score(exact).every_class.map50_95 - score(rounded).every_class.map50_95


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_one_box_that_slips_by_a_hair_does_not_refuse_an_export(count):
    exact, rounded = frames(count), frames(count, slipped=1)
    assert plain_loss(exact, rounded) > LIMIT
    assert accuracy_lost(exact, rounded, LIMIT) == pytest.approx(0)


def test_with_many_tools_nothing_is_forgiven():
    exact, rounded = frames(25), frames(25, slipped=3)
    assert accuracy_lost(exact, rounded, LIMIT) == pytest.approx(plain_loss(exact, rounded))


def test_a_rare_class_excuses_no_loss_in_another():
    rare = frames(1, first_class=2)
    exact, rounded = frames(25) + rare, frames(25, slipped=5) + rare
    assert accuracy_lost(exact, rounded, LIMIT) > LIMIT
