import pytest

from repfpn_detector import Detections
from repfpn_training.export.threshold import choose_confidence

BOX = [0, 0, 10, 10]


def found(score):
    return Detections.without_tips([BOX], [[score]])


@pytest.mark.parametrize(
    ("phantoms", "wanted"), [([], 0.25), ([0.9], 0.25), ([0.9, 0.32], 0.35), ([0.9, 0.9], 0.5)]
)
def test_the_threshold_rises_above_phantoms_but_loses_no_tool_for_it(phantoms, wanted):
    frames = [(Detections.certain([BOX], [0], 1), found(0.52))] * 20
    bare = [*map(found, phantoms), *[found(0.1)[:0]] * 100]
    assert choose_confidence(frames, bare) == wanted
