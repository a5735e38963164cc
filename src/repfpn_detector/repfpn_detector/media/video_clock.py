"""Stamps for a video's frames, from times that cannot always be trusted."""

from __future__ import annotations

import math
import statistics
from collections import deque

from repfpn_detector.media.frames import FIRST_STAMP, SECOND

SETTLED = 20
"""Times that must rise in a row to be trusted again, and for their pace to replace the rate."""


class VideoClock:
    """The file's own times, or an even pace for a while after one falls back.

    They are zero for some frames, start again where files were joined, and are out of order in
    a stream that was copied from an AVI.
    """

    def __init__(self, rate: float) -> None:
        self._period, self._count, self._elapsed = SECOND / rate, 0, 0.0
        self._last, self._trusted = -math.inf, True
        self._steps = deque[float](maxlen=SETTLED)
        self._lent = 0.0
        """To frames that repeated a time; the next steps pay it back."""

    @property
    def seconds(self) -> float:
        """To the end of the last frame."""
        return (self._elapsed + self._period) / SECOND

    def stamp(self, milliseconds: float) -> int:
        step, self._last = (milliseconds - self._last) * SECOND / 1000, milliseconds
        if step < 0:
            self._trusted, self._lent = False, 0.0
            self._steps.clear()
        elif step == 0:
            step, self._lent = self._period, self._lent + self._period
        elif self._count:
            if self._lent > 2 * step:  # The times had stuck: a coarse clock would catch up.
                self._lent = 0.0
            repaid = min(self._lent, max(0.0, step - self._period / 2))
            step, self._lent = step - repaid, self._lent - repaid
            self._steps.append(step)
        if self._count:
            self._elapsed += step if self._trusted else self._period
        if len(self._steps) == SETTLED:
            self._trusted, self._period = True, statistics.median(self._steps)
        self._count += 1
        return FIRST_STAMP + round(self._elapsed)
