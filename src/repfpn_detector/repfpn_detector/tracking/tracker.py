"""Identities for the tools of one camera."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from scipy.optimize import linear_sum_assignment

from repfpn_detector.errors import InputError
from repfpn_detector.inference.detections import Detections
from repfpn_detector.tracking.sighting import sightings
from repfpn_detector.tracking.track import UNFIT, Track, Tracked

MEMORY = 120.0
"""Seconds for which a tool that has left can get its id back."""
MOST_TRACKS = 64
ASSUMED_PERIOD = 1 / 30
"""Seconds between frames whose stamps are the same, as when a camera leaves them at zero."""


class Followed(NamedTuple):
    ids: list[int]
    """Of each of the frame's detections, in their order."""
    tools: list[Tracked]
    """Those detections, in the same order, and then the tools that coast."""


class Tracker:
    """Tools look alike, jump, cross and leave, but each keeps to its port. Not thread-safe."""

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        """New tools take their ids from `ids`, or else count from 1."""
        self._tracks: list[Track] = []
        self._ids = ids or itertools.count(1)
        self._stamp: float | None = None
        self._now, self._repeated = 0.0, False

    def reset(self) -> None:
        """Forget every tool. Ids go on rising, so that an old one never names a new tool."""
        self._tracks, self._stamp = [], None

    def forget_classes(self) -> None:
        """Start every vote again, as when the names that tools may have are changed."""
        for track in self._tracks:
            track.forget_class()

    def update(self, tools: Detections, seconds: float) -> Followed:
        """Give it every frame, also an empty one, with the time at which it was taken."""
        area = tools.area
        if area is None or not math.isfinite(seconds):
            raise InputError("the tracker needs a finite time, and detections with their `area`")
        if self._stamp is not None and seconds < self._stamp:
            self.reset()
        passed = 0.0 if self._stamp is None else seconds - self._stamp
        self._now = now = self._now + max(passed or ASSUMED_PERIOD, 1e-6)
        # After a repeated stamp, the next one's step may span several frames.
        timed = passed > 0 and not self._repeated
        self._stamp, self._repeated = seconds, seconds == self._stamp

        seen = sightings(tools, area)
        tracks = [track for track in self._tracks if now - track.seen_at <= MEMORY]
        owners: dict[int, Track] = {}
        if seen and tracks:
            costs = [[min(track.cost(one, now), UNFIT) for track in tracks] for one in seen]
            for row, column in zip(*linear_sum_assignment(costs), strict=True):
                if costs[row][column] < UNFIT:
                    owners[row] = tracks[column]
                    owners[row].update(seen[row], now, timed=timed)
        current = [
            owners.get(row) or Track(next(self._ids), one, now) for row, one in enumerate(seen)
        ]
        self._tracks = [*current, *(track for track in tracks if track not in current)][
            :MOST_TRACKS
        ]
        states = filter(None, (track.state(now) for track in self._tracks))
        return Followed([track.id for track in current], list(states))


def untracked(tools: Detections) -> Followed:
    """The frame on its own: every id is 0, and nothing coasts."""
    alone = Tracker().update(tools, 0.0).tools
    return Followed([0] * len(alone), [tool._replace(id=0) for tool in alone])
