import random

import pytest

from repfpn_detector.stream.health import DOUBT_LASTS
from repfpn_detector.stream.senders import Senders


def stream(name, start, end, draw):
    """Arrivals at 1.2 to 60 Hz, with jitter."""
    period = 1 / draw.choice([1.2, 2, 5, 25, 30, 60])
    count = int((end - start) / period)
    return [(start + (n + draw.uniform(0, 0.2)) * period, name) for n in range(count)]


@pytest.mark.parametrize("seed", range(20))
def test_every_frame_is_in_doubt_from_the_second_cameras_first_to_its_last(seed):
    draw, senders, doubted = random.Random(seed), Senders(), -DOUBT_LASTS
    second = stream(b"second", draw.uniform(2, 4), 10, draw)
    for now, name in sorted(stream(b"first", 0, 16, draw) + second):
        if senders.interrupts(name, now):
            doubted = now
        if not second[-1][0] < now < 14:
            assert (now - doubted < DOUBT_LASTS) == (second[0][0] <= now <= second[-1][0])


def test_a_publisher_for_each_picture_is_no_stream():
    senders = Senders()
    assert not any(senders.interrupts(bytes([n]), n / 30) for n in range(100))
