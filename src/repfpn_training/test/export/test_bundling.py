import pytest

from repfpn_detector import Detections
from repfpn_detector.scoring import score
from repfpn_training.export.bundling import LARGEST_LOSS, one_box


def frames(count, slipped):
    """Each has a tool of either class; the surest box of all may have an IoU just below 0.95."""
    truth = Detections.certain([[0, 0, 100, 100], [200, 0, 300, 100]], [0, 1], 2)
    for index in range(count):
        boxes = truth.boxes.copy()
        boxes[0, 2] -= 5.1 * (slipped and index == 0)
        yield truth, Detections.without_tips(boxes, truth.class_scores * (1 - index / 1000))


@pytest.mark.parametrize("count", [2, 5, 12])
def test_one_box_that_slips_by_a_hair_does_not_refuse_an_export(count):
    exact, rounded = (list(frames(count, slipped)) for slipped in (False, True))
    loss = score(exact).every_class.map50_95 - score(rounded).every_class.map50_95
    assert LARGEST_LOSS["fp16"] < loss <= one_box(exact) < 1.5 * loss


def test_with_many_tools_the_stated_limits_hold():
    assert one_box(list(frames(25, slipped=False))) < LARGEST_LOSS["fp16"]
