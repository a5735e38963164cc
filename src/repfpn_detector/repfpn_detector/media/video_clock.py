"""Stamps for a video's frames, from times that cannot always be trusted."""

from __future__ import annotations

import math
import statistics
from collections import deque

from repfpn_detector.media.frames import FIRST_STAMP, SECOND

SETTLED = 20
"""Times that must rise in a row to be trusted again, and for their pace to replace the rate."""
GAP = 2.5
"""A step this many times as long as usual is no part of that pace."""
HURRY = 0.9
"""The share of a period to which paying back may shorten a step."""


class VideoClock:
    """The file's own times, or an even pace for a while after one falls back.

    They are zero for some frames, start again where files were joined, and are out of order in
    a stream that was copied from an AVI.
    """

    def __init__(self, rate: float) -> None:
        self._period, self._count, self._elapsed = SECOND / rate, 0, 0.0
        self._last, self._trusted = -math.inf, True
        self._rises = deque[tuple[float, int]](maxlen=SETTLED)
        """Each with the number of frames that it spans."""
        self._repeats, self._lent = 0, 0.0
        """Frames that repeat a time are lent a period each, which the next steps pay back."""

    @property
    def seconds(self) -> float:
        """To the end of the last frame."""
        return (self._elapsed + self._period) / SECOND

    def stamp(self, milliseconds: float) -> int:
        step, self._last = (milliseconds - self._last) * SECOND / 1000, milliseconds
        if step < 0:
            self._trusted, self._repeats, self._lent = False, 0, 0.0
            self._rises.clear()
        elif step == 0:
            step, self._repeats = self._period, self._repeats + 1
            self._lent += self._period
        elif self._count:
            step = self._rise(step)
        if self._count:
            self._elapsed += step if self._trusted else self._period
        if len(self._rises) == SETTLED:
            self._trusted, self._period = True, self._pace()
        self._count += 1
        return FIRST_STAMP + round(self._elapsed)

    def _rise(self, step: float) -> float:
        """What is left of a step once it has paid back what it can."""
        if self._repeats * self._period > 2 * step:  # They had stuck: coarse times catch up.
            self._lent = 0.0
        else:
            self._rises.append((step, self._repeats + 1))
        repaid = min(self._lent, max(0.0, step - HURRY * self._period))
        self._repeats, self._lent = 0, self._lent - repaid
        return step - repaid

    def _pace(self) -> float:
        """The mean period, gaps aside."""
        longest = GAP * statistics.median(step for step, _ in self._rises)
        steps, frames = zip(*(rise for rise in self._rises if rise[0] <= longest), strict=True)
        return sum(steps) / sum(frames)
