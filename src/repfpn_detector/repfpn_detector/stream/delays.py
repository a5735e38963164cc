"""How long a frame was held up between its publisher and the node, as by a stall of the node."""

from __future__ import annotations

from collections import deque

from repfpn_detector.media.frames import SECOND

WINDOW = 150
"""Frames: more than the buffers on the way hold, yet few enough to get over a clock being set."""


class Delays:
    """Two hosts' clocks may differ, so the quickest recent frame counts as not held up at all."""

    def __init__(self) -> None:
        self._publisher = b""
        self._transits: deque[int] = deque(maxlen=WINDOW)

    def seconds(self, publisher: bytes, sent: int, received: int, now: int) -> float:
        """Times are nanoseconds, `sent` by the publisher's clock; 0 is a time that is not known."""
        if publisher != self._publisher:
            self._publisher = publisher
            self._transits.clear()
        received = min(received or now, now)
        transit = received - sent if sent else 0
        self._transits.append(transit)
        return (transit - min(self._transits) + now - received) / SECOND
