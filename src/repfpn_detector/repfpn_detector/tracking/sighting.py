"""One detection as the tracker sees it, with the direction of the port that it comes through."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple

from repfpn_detector.inference.content_area import Area
from repfpn_detector.inference.detections import Detections

Point = tuple[float, float]
Box = tuple[float, float, float, float]

PORT_DISTANCE = 0.7
"""How far beyond the picture's edge a port is taken to lie, as a share of its width."""
TOUCHING = 0.03
"""A box this near an edge, as a share of the width, touches it."""
SIDEWAYS = math.radians(55)
"""Most ports lie to the left or right, often low, so those two sides reach past the corners."""


class Side(Enum):
    """Where a tool enters the picture."""

    LEFT = 1
    RIGHT = 2
    TOP = 3
    BOTTOM = 4

    @classmethod
    def at(cls, bearing: float) -> Side:
        if abs(math.cos(bearing)) >= math.cos(SIDEWAYS):
            return cls.RIGHT if math.cos(bearing) > 0 else cls.LEFT
        return cls.BOTTOM if math.sin(bearing) > 0 else cls.TOP


class Sighting(NamedTuple):
    """Plain floats, which for a handful of tools are several times quicker than arrays."""

    box: Box
    tip: Point | None
    axis: Point | None
    score: float
    shares: list[float]
    """Of each class; they add up to 1."""
    bearing: float
    """Radians from the picture's middle to the port, turning from x towards y."""
    width: int
    """Of the picture."""


def sightings(tools: Detections, area: Area) -> list[Sighting]:
    found = []
    columns = (tools.boxes, tools.tips, tools.axes, tools.class_scores)
    for corners, (x, y), (dx, dy), scores in zip(*(c.tolist() for c in columns), strict=True):
        box = tuple(corners)
        tip = None if math.isnan(x + y) else (x, y)
        axis = (dx, dy) if tip and math.hypot(dx, dy) > 0.5 else None
        total = sum(scores) or 1.0
        shares = [score / total for score in scores]
        bearing = _bearing(box, tip, axis, area)
        found.append(Sighting(box, tip, axis, max(scores), shares, bearing, area.width))
    return found


def turn(bearing: float, other: float) -> float:
    """The signed angle from `other` to `bearing`."""
    return math.remainder(bearing - other, math.tau)


def _bearing(box: Box, tip: Point | None, axis: Point | None, area: Area) -> float:
    """Follow the shaft back out of its box, which ends where the picture does, and onwards."""
    x1, y1, x2, y2 = box
    if tip and axis:
        (x, y), dx, dy = tip, -axis[0], -axis[1]
    else:
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        gaps = x1 - area.left, area.right - x2, y1 - area.top, area.bottom - y2
        left, right, top, bottom = (gap <= min(gaps) + TOUCHING * area.width for gap in gaps)
        dx, dy = (right - left) * (x2 - x1), (bottom - top) * (y2 - y1)
    across = ((x2 if dx > 0 else x1) - x) / dx if dx else math.inf
    down = ((y2 if dy > 0 else y1) - y) / dy if dy else math.inf
    reach = min(across, down) + PORT_DISTANCE * area.width / math.hypot(dx, dy) if dx or dy else 0
    middle = (area.left + area.right) / 2, (area.top + area.bottom) / 2
    return math.atan2(y + reach * dy - middle[1], x + reach * dx - middle[0])
