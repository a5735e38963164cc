import numpy as np
import pytest

from repfpn_detector.simulation.camera import HALF_VIEW
from repfpn_detector.simulation.instruments import INSTRUMENTS
from repfpn_detector.simulation.kinematics import pose
from repfpn_detector.simulation.motion import draw_motions


@pytest.fixture(scope="module")
def motions():
    rng = np.random.default_rng(0)
    depths = (62, 80, 100)
    return [
        m for count in (1, 2, 3, 4) for depth in depths for m in draw_motions(rng, count, depth)
    ]


def test_tips_stay_in_view_in_range_and_under_the_top_speed(motions):
    step = 0.05
    for motion in motions:
        path = np.array([motion.tip.at(seconds) for seconds in np.arange(0, 20, step)])
        assert 50 <= path[:, 2].min() < path[:, 2].max() <= 120
        assert (np.abs(path[:, :2] / path[:, 2:]) < HALF_VIEW).all()
        assert 15 < np.linalg.norm(np.diff(path, axis=0), axis=1).max() / step <= 50


def test_ports_are_out_of_view(motions):
    for motion in motions:
        assert (np.abs(motion.port[:2] / motion.port[2]) > 1.5 * np.array(HALF_VIEW)).any()


@pytest.mark.parametrize("build", INSTRUMENTS)
def test_a_straight_shaft_runs_through_the_port(motions, build):
    instrument = build(np.random.default_rng(0))
    for seconds, motion in enumerate(motions):
        shaft, collar, *_ = pose(instrument, motion, seconds)
        assert shaft.start == pytest.approx(motion.port)
        assert shaft.end == pytest.approx(collar.start)
        assert np.cross(shaft.end - shaft.start, collar.end - collar.start) == pytest.approx(
            0, abs=1e-6
        )
