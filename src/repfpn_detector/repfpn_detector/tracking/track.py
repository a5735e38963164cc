"""One tool's history, and how well a sighting fits it."""

from __future__ import annotations

import math
from operator import mul
from typing import NamedTuple

from repfpn_detector.tracking.sighting import Box, Point, Side, Sighting, turn
from repfpn_detector.tracking.tip_filter import TipFilter

COAST = 0.6
"""Seconds for which a tool that is not seen is still reported."""
AWAY = 2.0
"""Seconds out of view after which another instrument may have been put into the port."""
CLASS_MEMORY = 3.0
PORT_MEMORY = 2.0
"""Seconds, like the last: the time constants of the vote and of the port's direction."""
PORT_SPREAD = 0.45
OTHER_PORT = 1.0
"""Radians, like the last."""
SIDE_MARGIN = 0.2
"""Radians by which a port must pass into another side before its side changes."""
NEAR, SPEED, FAR = 0.04, 0.2, 0.3
"""How far a tool is expected to move: at once, each second and at most, in picture widths."""
STRAY = 0.01
"""How far a tip strays from its way in one frame, in picture widths."""
LEAP = 7.0
"""No tool moves this many times as far as expected."""
RETURN, FADING = 4.0, 0.7
"""The cost of waking a lost track: at once, and for each e-fold of the time since then."""
YOUTH = 7.0
"""The cost of a track that was seen once, as a false detection's is. Sightings lower it."""
NAMING = 3.0
"""The weight of the class."""
UNFIT = 18.0
"""The cost at which a sighting is taken for a new tool."""


class Tracked(NamedTuple):
    """A tool at one frame, in the source image's pixels."""

    id: int
    """From 1, and never given to another tool; 0 without tracking."""
    class_id: int
    """Voted over the track's life, as is `score`."""
    score: float
    measured: bool
    """False while coasting: the box is then the last one seen, and the tip is predicted."""
    side: Side
    box: Box
    tip: Point | None = None
    axis: Point | None = None
    velocity: Point = (0.0, 0.0)
    """Of the tip, in pixels a second."""
    tip_variance: float = 0.0
    velocity_variance: float = 0.0
    """Like the last, of each coordinate."""


class Track:
    def __init__(self, identity: int, seen: Sighting, now: float) -> None:
        self.id = identity
        self.seen_at, self._last, self._bearing = now, seen, seen.bearing
        self._side, self._count = Side.at(seen.bearing), 1
        self._shares, self._score = seen.shares, seen.score
        self._votes = 1
        """Sightings since the vote began. At 0, `_shares` serves only to recognise the tool."""
        self._filter = TipFilter(seen.tip, seen.width) if seen.tip else None

    def cost(self, seen: Sighting, now: float) -> float:
        """Roughly twice the negative logarithm of the chance that this is the same tool."""
        gone = now - self.seen_at
        spread = min(NEAR + SPEED * gone, FAR)
        moved = math.dist(seen.box, self._last.box) / 2
        if seen.tip and self._filter:
            moved = (moved + math.dist(seen.tip, self._filter.ahead(gone))) / 2
        moved /= seen.width
        angle = min(abs(turn(seen.bearing, b)) for b in (self._bearing, self._last.bearing))
        agreement = sum(map(mul, seen.shares, self._shares))
        if moved > LEAP * spread or (gone > COAST and angle > OTHER_PORT):
            return UNFIT
        if gone > AWAY and agreement < 0.1 and min(max(seen.shares), max(self._shares)) > 0.75:
            return UNFIT
        # Each term levels off, so that no single wrong cue outweighs the others.
        return (
            3 * math.log1p((moved / spread) ** 2)
            + 3 * math.log1p((angle / PORT_SPREAD) ** 2)
            - NAMING * math.log(0.1 + 0.9 * agreement)
            + math.log(spread / NEAR)
            + (RETURN + FADING * math.log(gone / COAST) if gone > COAST else 0)
            + YOUTH / math.sqrt(self._count)
        )

    def update(self, seen: Sighting, now: float, *, timed: bool) -> None:
        """Unless `timed`, the time is a guess, from which no velocity is derived."""
        gone = now - self.seen_at
        self._count, self._votes = self._count + 1, self._votes + 1
        self._bearing += _weight(self._count, gone, PORT_MEMORY) * turn(seen.bearing, self._bearing)
        sides = {Side.at(self._bearing + margin) for margin in (-SIDE_MARGIN, SIDE_MARGIN)}
        if self._side not in sides:
            self._side = Side.at(self._bearing)
        weight = _weight(self._votes, gone, CLASS_MEMORY)
        self._score += weight * (seen.score - self._score)
        votes = zip(self._shares, seen.shares, strict=True)
        self._shares = [old + weight * (new - old) for old, new in votes]
        self._filter = self._follow(seen.tip, seen.width, gone, timed=timed) if seen.tip else None
        self.seen_at, self._last = now, seen

    def forget_class(self) -> None:
        self._votes = 0

    def state(self, now: float) -> Tracked | None:
        """None once it has coasted for long enough."""
        gone, last, shares = now - self.seen_at, self._last, self._shares
        if gone > COAST or not self._votes:
            return None
        known = self.id, shares.index(max(shares)), self._score, gone == 0, self._side, last.box
        if not (tip := self._filter):
            return Tracked(*known)
        return Tracked(*known, tip.ahead(gone), last.axis, tip.velocity, *tip.variances(gone))

    def _follow(self, tip: Point, width: int, gone: float, *, timed: bool) -> TipFilter:
        """The filter with this tip in it: a new one, if the old one says nothing about the tip."""
        if not (self._filter and timed and gone <= COAST):
            return TipFilter(tip, width)
        # The width changes with the scale. It does so too when a border is lost, but the tip
        # then keeps its way.
        resized = abs(width / self._last.width - 1) > 0.1
        if resized and math.dist(tip, self._filter.ahead(gone)) > STRAY * width:
            return TipFilter(tip, width)
        self._filter.update(tip, width, gone)
        return self._filter


def _weight(count: int, gone: float, memory: float) -> float:
    """Of the newest of so many sightings: a plain mean at first, and later at most a half."""
    return max(1 / count, min(0.5, -math.expm1(-gone / memory)))
