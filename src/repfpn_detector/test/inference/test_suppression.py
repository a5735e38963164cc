import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector.inference.suppression import suppress


def test_a_tool_whose_class_is_in_doubt_is_one_tool():
    boxes = np.float32([[0, 0, 100, 50], [2, 0, 102, 50]])
    found, scores = suppress(boxes, np.float32([[0.6, 0.3], [0.2, 0.6]]), 0.25, 0.6)
    assert found == pytest.approx(np.array([[1, 0, 101, 50]]))
    assert scores == pytest.approx(np.array([[0.6, 0.3]]))


def test_two_crossing_tools_are_two():
    boxes = np.float32([[0, 40, 200, 120], [60, 0, 260, 140]])
    found, _ = suppress(boxes, np.float32([[0.8], [0.9]]), 0.25, 0.6)
    assert found == pytest.approx(boxes[::-1])


@given(st.integers(0, 999), st.floats(0.05, 0.9))
def test_a_higher_threshold_only_removes_tools(seed, confidence):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 40, (30, 2))
    boxes = np.hstack([corners, corners + rng.uniform(40, 80, (30, 2))]).astype(np.float32)
    scores = rng.random((30, 3), np.float32) ** 3
    every_box, every_score = suppress(boxes, scores, 0.001, 0.6)
    kept = every_score.max(axis=1) >= confidence
    assert suppress(boxes, scores, confidence, 0.6)[0] == pytest.approx(every_box[kept], abs=1e-3)
