"""Where the endoscope's picture lies inside a frame with bars or a circular mask.

Darkness alone proves nothing, since a scene can be dark too. A border is flat and ends in a sharp
edge that is straight or circular. A bar is also either dark and about as wide as the one opposite,
or more even and straight than any scene. Whatever fails one of these tests is kept as picture.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from repfpn_detector.arrays import Indices, Pixels

if TYPE_CHECKING:
    from repfpn_detector.inference.border_scan import Side

SCAN_LINES = 24
"""Rows and columns that are walked. Beyond them, only a doubtful bar is sampled."""
BRIGHTEST_BORDER = 40
SAME_COLOUR = 4
"""Grey levels by which the two corners of one bar may differ."""
BLEED = 4
"""Pixels over which compression spreads a bar's colour."""
OFF_CENTRE = 0.03
"""The share of the frame by which opposite borders may differ."""
SMALLEST_SHARE = 0.25
"""A picture is at least this share of the frame's width and of its height."""

Level = tuple[int, ...]
"""A colour, by channel."""


class Area(NamedTuple):
    """A rectangle of whole pixels; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def crop(self, image: Pixels) -> Pixels:
        return image[self.top : self.bottom, self.left : self.right]

    def part(self, inner: Area) -> Area:
        """An area of this one's crop, in the whole image's pixels."""
        x, y = self.left, self.top
        return Area(x + inner.left, y + inner.top, x + inner.right, y + inner.bottom)


def find_content_area(image: Pixels) -> Area:
    """The rectangle around the picture in a (H, W, 3) frame; the whole frame if in doubt."""
    height, width = image.shape[:2]
    area, corners = Area(0, 0, width, height), _corners(image)
    if not _darkness(corners):
        for colour in _shared(corners):
            area = area.part(_inside(area.crop(image), colour, dark=False))
    if (area.width, area.height) != (width, height):  # The camera's own mask may lie within.
        corners = _corners(area.crop(image)[:, BLEED:-BLEED])
    if colour := _darkness(corners):
        area = area.part(_inside(area.crop(image), colour, dark=True))
    return area


def _inside(image: Pixels, level: Level, *, dark: bool) -> Area:
    """What a border of this colour leaves."""
    height, width = image.shape[:2]
    whole = Area(0, 0, width, height)
    if min(height, width) < 2 * SCAN_LINES:
        return whole

    from repfpn_detector.inference.border_scan import scan

    colour = np.array(level)
    left, right = (scan(rows, colour, SCAN_LINES) for rows in (image, image[:, ::-1]))
    x_margins = _margins(left, right, dark=dark)
    wide = max(x_margins) > OFF_CENTRE * width  # Columns in such a bar would be wasted.
    columns = (image[:, x_margins[0] : width - x_margins[1]] if wide else image).swapaxes(0, 1)
    top, bottom = (scan(rows, colour, SCAN_LINES) for rows in (columns, columns[:, ::-1]))
    y_margins = _margins(top, bottom, dark=dark)
    if dark and x_margins == (0, 0):
        points = np.array(
            [(x, y) for y, x in left.edges]
            + [(width - x, y) for y, x in right.edges]
            + top.beyond(y_margins[0])
            + [(x, height - y) for x, y in bottom.beyond(y_margins[1])]
        )
        if circle := _circle(points):
            x, y, radius = circle
            x_margins = _gap(x - radius, left), _gap(width - x - radius, right)
            if y_margins == (0, 0):
                y_margins = _gap(y - radius, top), _gap(height - y - radius, bottom)

    area = Area(x_margins[0], y_margins[0], width - x_margins[1], height - y_margins[1])
    plausible = area.width >= SMALLEST_SHARE * width and area.height >= SMALLEST_SHARE * height
    return area if plausible else whole


def _corners(image: Pixels) -> list[Level]:
    return [tuple(image[y, x].tolist()) for y, x in ((0, 0), (0, -1), (-1, -1), (-1, 0))]


def _darkness(corners: list[Level]) -> Level:
    """The colour of three dark corners, or else nothing."""
    level = tuple(sorted(channel)[2] for channel in zip(*corners, strict=True))
    return level if max(level) <= BRIGHTEST_BORDER else ()


def _shared(corners: list[Level]) -> list[Level]:
    """The colours that both corners of a side have."""
    sides = zip(corners, corners[1:] + corners[:1], strict=True)
    return sorted({one for one, other in sides if math.dist(one, other) <= SAME_COLOUR})


def _margins(near: Side, far: Side, *, dark: bool) -> tuple[int, int]:
    """Two opposite bars. A dark one that is hidden, or in doubt, mirrors the other."""
    first, second, slack = near.bar, far.bar, OFF_CENTRE * near.frame.shape[1]
    if dark and first is not None and second is not None and abs(first - second) <= slack:
        return first, second
    narrowest = min((bar for bar in (first, second) if bar is not None), default=0)
    if not dark or min(near.clear, far.clear) < narrowest - slack:
        narrowest = 0
    return near.drawn_bar() or _inset(narrowest, near), far.drawn_bar() or _inset(narrowest, far)


def _inset(margin: float, side: Side) -> int:
    """A margin, cut back so that it holds nothing but border."""
    return max(0, min(round(margin), side.clear + (side.reach if side.bar == margin else 0)))


def _gap(margin: float, side: Side) -> int:
    """The margin beside a circle, which may hold text."""
    depth = round(margin)
    written_on = side.has_marks_before(depth) and not side.has_solid_before(depth)
    return depth if written_on else _inset(margin, side)


def _circle(points: Indices) -> tuple[float, float, float] | None:
    """Centre and radius of a circle through most of the (N, 2) edge points."""
    on_circle = np.ones(len(points), bool)
    # Text far from the circle spoils the first fits, so those keep most points however poor.
    for tolerance, least in (0.08, 0.8), (0.03, 0.7), (0.015, 0):
        if on_circle.sum() < max(SCAN_LINES, 0.6 * len(points)):
            return None
        kept = points[on_circle].astype(np.float64)
        terms = np.column_stack([2 * kept, np.ones(len(kept))])
        x, y, offset = np.linalg.lstsq(terms, (kept**2).sum(axis=1), rcond=None)[0]
        radius = np.sqrt(offset + x * x + y * y)
        misses = np.abs(np.hypot(points[:, 0] - x, points[:, 1] - y) - radius)
        on_circle = misses < max(tolerance * radius, np.sort(misses)[int(least * len(points))])
    fits = on_circle.sum() >= max(SCAN_LINES, 0.6 * len(points))
    return (x, y, radius) if fits else None
