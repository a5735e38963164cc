import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector.inference.backends.protocol import Candidates
from repfpn_detector.inference.suppression import MOST_TOOLS
from repfpn_detector.inference.voting import count_votes


def cells(*groups):
    """Each group is three like cells: their box, errors, scores, say in the class, and tip."""
    columns = zip(
        *((b, s, [*(1 / np.array(e)), 1, say], t) for b, e, s, say, t in groups), strict=True
    )
    return Candidates(*(np.float32(column).repeat(3, axis=0) for column in columns))


def test_each_edge_and_the_class_come_from_the_cells_that_see_them():
    shaft = [0, 10, 194, 96], [1, 1, 9, 9], [0.8, 0.1], 0.02, [190, 80, 2, 0, 1]
    jaws = [12, 20, 200, 100], [9, 9, 1, 1], [0.1, 0.7], 1, [190, 80, 2, 0, 1]
    tools = count_votes(cells(shaft, jaws), 0.25, 0.6)
    assert tools.boxes == pytest.approx(np.array([[0, 10, 200, 100]]), abs=0.1)
    assert tools.class_ids.tolist() == [1]
    assert np.hstack([tools.tips, tools.axes]) == pytest.approx(np.array([[190, 80, 2, 0]]))


def test_two_crossing_tools_are_two_and_hidden_jaws_give_no_tip():
    first = [0, 40, 200, 120], [2] * 4, [0.8], 1, [190, 80, 1, 0, 0.9]
    second = [60, 0, 260, 140], [2] * 4, [0.9], 1, [70, 20, -1, 0, 0.2]
    tools = count_votes(cells(first, second), 0.25, 0.6)
    assert tools.boxes == pytest.approx(np.array([second[0], first[0]]))
    assert np.isnan(tools.tips[:, 0]).tolist() == [True, False]


@given(st.integers(0, 999), st.floats(0.05, 0.9))
def test_a_higher_threshold_only_removes_tools(seed, confidence):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 90, (60, 2))
    columns = (
        np.hstack([corners, corners + 60]),
        rng.random((60, 2)) ** 3 / 2,
        rng.uniform(0.1, 1, (60, 6)),
    )
    found = Candidates(*(column.astype(np.float32) for column in columns))
    every = count_votes(found, 0.001, 0.6)
    assert count_votes(found, confidence, 0.6).boxes == pytest.approx(
        every.boxes[every.scores >= confidence], abs=1e-2
    )


def test_of_too_many_tools_the_best_are_kept():
    scores = np.random.default_rng(0).permutation(np.linspace(0.3, 0.9, 400))
    groups = [([20 * n, 0, 20 * n + 9, 9], [1] * 4, [s], 1, [0] * 5) for n, s in enumerate(scores)]
    tools = count_votes(cells(*groups), 0.25, 0.6)
    best = np.argsort(-scores)[:MOST_TOOLS]
    assert tools.scores == pytest.approx(scores[best])
    assert tools.boxes[:, 0] == pytest.approx(20 * best)
