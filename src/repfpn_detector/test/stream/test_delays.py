import pytest

from repfpn_detector.media.frames import SECOND
from repfpn_detector.stream.delays import WINDOW, Delays

START, PERIOD, TRANSIT = 10**9 * SECOND, SECOND // 30, SECOND // 200


def delay_of(delays, frame, behind=0, held=0, queued=0, publisher=b"camera"):
    """`behind` is the publisher's clock; all are seconds."""
    sent = START + frame * PERIOD
    received = sent + TRANSIT + held * SECOND
    return delays.seconds(publisher, sent - behind * SECOND, received, received + queued * SECOND)


@pytest.mark.parametrize("behind", [0, 3600, -3600])
def test_a_hold_up_on_the_way_and_in_the_queue_shows_whatever_the_publishers_clock(behind):
    delays = Delays()
    assert [delay_of(delays, frame, behind) for frame in range(3)] == [0, 0, 0]
    assert {delay_of(delays, frame, behind, held=60, queued=1) for frame in range(3, 90)} == {61}
    assert delay_of(delays, 2000, behind) == 0


def test_a_clock_that_is_set_makes_frames_late_for_a_while_only():
    delays = Delays()
    delay_of(delays, 0)
    late = [delay_of(delays, frame, behind=3600) > 0 for frame in range(1, 2 * WINDOW)]
    assert late == [True] * (WINDOW - 1) + [False] * WINDOW


def test_one_publishers_clock_is_not_held_against_another():
    delays = Delays()
    for frame in range(0, 10, 2):
        assert delay_of(delays, frame) == 0
        assert delay_of(delays, frame + 1, behind=3600, publisher=b"other") == 0


def test_a_middleware_that_gives_no_times_has_no_delay():
    delays = Delays()
    assert [delays.seconds(b"", 0, 0, START + n * SECOND) for n in range(3)] == [0, 0, 0]
