"""Whether several publishers send on a topic at once, as a bag does beside a live camera."""

from __future__ import annotations

from typing import NamedTuple

from repfpn_detector.stream.health import LONGEST_PERIOD

PATIENCE = 2
"""A publisher has stopped when it has been silent for this many of its own periods."""


class _Sender(NamedTuple):
    heard: float
    period: float


class Senders:
    def __init__(self) -> None:
        self._recent: dict[bytes, _Sender] = {}

    def interrupts(self, publisher: bytes, now: float) -> bool:
        """Note a frame. True if another publisher is in the middle of a stream."""
        self._recent = recent = {
            other: sender
            for other, sender in self._recent.items()
            if now - sender.heard <= PATIENCE * LONGEST_PERIOD
        }
        last = recent.pop(publisher, _Sender(now, 0.0))
        busy = any(now - other.heard < PATIENCE * other.period for other in recent.values())
        recent[publisher] = _Sender(now, now - last.heard)
        return busy
