"""A constant-velocity Kalman filter for a tip. Its constants are shares of the picture's width."""

from __future__ import annotations

from repfpn_detector.tracking.sighting import Point

JITTER = 0.004
"""Of a measured tip from one frame to the next."""
BIAS = 0.012
"""The part of its error that lasts, and that no filter removes."""
AGILITY = 0.6
"""The change of velocity in one second, a second."""
USUAL_SPEED = 0.4
MOMENTUM = 0.15
"""Seconds for which a hand keeps its velocity; a tip is carried no further than that."""
JUMP = 6.0
"""Standard deviations beyond which a measurement starts the filter anew."""


class TipFilter:
    """x and y are independent and alike, so they share one 2x2 covariance."""

    def __init__(self, tip: Point, width: float) -> None:
        self._width = width
        self._start(tip)

    def _start(self, tip: Point) -> None:
        self.position, self.velocity = tip, (0.0, 0.0)
        self._covariance = (JITTER * self._width) ** 2, 0.0, (USUAL_SPEED * self._width) ** 2

    def ahead(self, seconds: float) -> Point:
        (x, y), (vx, vy), carried = self.position, self.velocity, min(seconds, MOMENTUM)
        return x + vx * carried, y + vy * carried

    def variances(self, seconds: float) -> tuple[float, float]:
        """Of each coordinate of the position, and of the velocity, this long after the update."""
        position, _, velocity = self._spread(seconds)
        return position + (BIAS * self._width) ** 2, velocity

    def update(self, tip: Point, width: float, seconds: float) -> None:
        self._width = width
        position, mixed, velocity = self._spread(seconds)
        total = position + (JITTER * self._width) ** 2
        (vx, vy), gain, lead = self.velocity, position / total, mixed / total
        x, y = self.position[0] + vx * seconds, self.position[1] + vy * seconds
        dx, dy = tip[0] - x, tip[1] - y
        if dx * dx + dy * dy > JUMP**2 * total:
            self._start(tip)
            return
        self.position, self.velocity = (
            (x + gain * dx, y + gain * dy),
            (vx + lead * dx, vy + lead * dy),
        )
        self._covariance = position * (1 - gain), mixed * (1 - gain), velocity - lead * mixed

    def _spread(self, t: float) -> tuple[float, float, float]:
        (position, mixed, velocity), q = self._covariance, (AGILITY * self._width) ** 2
        return (
            position + 2 * t * mixed + t * t * velocity + q * t**3 / 3,
            mixed + t * velocity + q * t * t / 2,
            velocity + q * t,
        )
