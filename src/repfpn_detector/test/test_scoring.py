import numpy as np
import pytest

from repfpn_detector import Detections, RepFPNError
from repfpn_detector.scoring import score

BOX = [10, 10, 110, 60]
TRUTH = Detections.certain([BOX], [0], 3)


def test_a_misnamed_tool_earns_credit_except_for_the_top_class():
    scores = score([(TRUTH, Detections.without_tips([BOX], [[0.1, 0.9, 0.0]]))])
    assert (scores.every_class.map50, scores.top_class.map50, scores.any_class.map50) == (1, 0, 1)


def test_the_strict_mean_counts_the_thresholds_that_are_met():
    found = Detections.without_tips([[10, 10, 82, 60]], [[0.9, 0, 0]])  # IoU 0.72
    assert score([(TRUTH, found)]).every_class.map50_95 == pytest.approx(0.5)


def test_a_confident_false_alarm_in_an_empty_frame_halves_the_precision():
    nothing = Detections.certain([], [], 3)
    hit, alarm = (Detections.without_tips([BOX], [[value, 0, 0]]) for value in (0.5, 0.9))
    assert score([(TRUTH, hit), (nothing, alarm)]).top_class.map50 == pytest.approx(0.5)


def test_finding_nothing_scores_zero_and_having_no_truth_is_an_error():
    nothing = Detections.without_tips([], np.zeros((0, 3)))
    assert score([(TRUTH, nothing)]).every_class.map50 == 0
    with pytest.raises(RepFPNError, match="no labelled tool"):
        score([(nothing, TRUTH)])
