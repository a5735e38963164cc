"""Where the endoscope's picture lies inside a frame with dark bars or a circular mask.

Darkness alone proves nothing, since a scene can be dark too. A border is flat, ends in a sharp
edge that is straight or circular, and is about as wide as the border opposite. Whatever fails
one of these tests is kept as picture.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from repfpn_detector.arrays import Indices, Pixels

SCAN_LINES = 24
"""Rows and columns examined; the rest of the frame is never read."""
BRIGHTEST_BORDER = 40
BORDER_NOISE = 14
"""Grey levels by which compression may move a border pixel."""
EDGE_STEP = 20
"""The least change of level that makes an edge sharp."""
EDGE_WIDTH = 0.006
"""The share of a scan line over which that change must happen."""
OFF_CENTRE = 0.03
"""The share of the frame by which opposite borders may differ."""
SMALLEST_SHARE = 0.4
"""A picture is at least this share of the frame's width and of its height."""

_LINES = np.arange(2 * SCAN_LINES)
"""Those from one side, then those from the opposite one."""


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


class _Side(NamedTuple):
    """What the scan lines met on their way in from one side of the frame."""

    edges: list[tuple[int, int]]
    """For each line that met a sharp edge, its position and how far in that was."""
    clear: int
    """How far in every line still saw only border."""
    reach: int
    """The width of an edge, in pixels."""
    bar: int | None
    """The depth of a straight edge, if that is what ends the border."""

    def beyond(self, margin: int) -> list[tuple[int, int]]:
        """The edges that are not those of a bar this wide, which would spoil a circle's fit."""
        return [edge for edge in self.edges if not margin or edge[1] > margin + self.reach]


def find_content_area(image: Pixels) -> Area:
    """The rectangle around the picture in a (H, W, 3) frame; the whole frame if in doubt."""
    height, width = image.shape[:2]
    whole = Area(0, 0, width, height)
    corners = (image[y, x].tolist() for y in (0, -1) for x in (0, -1))
    level = [sorted(channel)[2] for channel in zip(*corners, strict=True)]
    if max(level) > BRIGHTEST_BORDER or min(height, width) < 2 * SCAN_LINES:
        return whole

    left, right = _scan(image, level, SCAN_LINES)
    x_margins = _margins(left, right, width)
    # Only a circle needs every line. Columns that lie in a bar would be followed all the way down.
    needed = SCAN_LINES if x_margins == (0, 0) else 1
    top, bottom = _scan(image.swapaxes(0, 1), level, needed)
    y_margins = _margins(top, bottom, height)
    if x_margins == (0, 0):
        points = np.array(
            [(x, y) for y, x in left.edges]
            + [(width - x, y) for y, x in right.edges]
            + top.beyond(y_margins[0])
            + [(x, height - y) for x, y in bottom.beyond(y_margins[1])]
        )
        if circle := _circle(points, width, height):
            x, y, radius = circle
            x_margins = _inset(x - radius, left), _inset(width - x - radius, right)
            if y_margins == (0, 0):
                y_margins = _inset(y - radius, top), _inset(height - y - radius, bottom)

    area = Area(x_margins[0], y_margins[0], width - x_margins[1], height - y_margins[1])
    plausible = area.width >= SMALLEST_SHARE * width and area.height >= SMALLEST_SHARE * height
    return area if plausible else whole


def _scan(frame: Pixels, level: list[int], needed: int) -> tuple[_Side, _Side]:
    """Walk rows inwards from both ends, until this many meet the picture or half meet bars.

    So few lines are judged more quickly as lists than as arrays.
    """
    rows, length = frame.shape[:2]
    positions = _LINES[1::2] * rows // (2 * SCAN_LINES)
    reach = max(2, round(EDGE_WIDTH * length))
    darkest, brightest = (tuple(v + d for v in level) for d in (-BORDER_NOISE, BORDER_NOISE))
    for depth in (length // 16, length // 4, length // 2):
        lines = np.concatenate([frame[positions, :depth], cv2.flip(frame[positions, -depth:], 1)])
        border = cv2.inRange(lines, darkest, brightest)
        met = border.argmin(axis=1)
        depths = np.where(border[_LINES, met], length, met).tolist()
        sides = sorted(depths[:SCAN_LINES]), sorted(depths[SCAN_LINES:])
        # Only a bar stops half of the lines alike. Some may lie in a bar across it, and never stop.
        barred = all(0 < side[SCAN_LINES // 2] - reach <= side[0] for side in sides)
        if all(side[0 if barred else needed - 1] + 2 * reach < depth for side in sides):
            break
    places = np.minimum(np.maximum(met + np.array([[-reach], [reach], [0], [2]]), 0), depth - 1)
    samples = lines.reshape(-1, 3).take(places + _LINES * depth, axis=0).astype(np.int16)
    samples[1] -= samples[0]
    samples[2:] -= np.array(level, np.int16)
    steps, firsts, laters = np.abs(samples[1:]).transpose(2, 0, 1).copy().max(axis=0).tolist()

    def side(start: int) -> _Side:
        # Ringing can trip the threshold a pixel early; the edge is where half the step is made.
        edges = [
            (position, depths[n] + (2 * firsts[n] < laters[n]))
            for n, position in enumerate(positions.tolist(), start)
            if steps[n] >= EDGE_STEP and 0 < depths[n] < length
        ]
        clear = min(depths[start : start + SCAN_LINES])
        straight = sorted([edge for _, edge in edges if edge <= clear + reach])
        bar = straight[len(straight) // 2] if len(straight) >= SCAN_LINES // 4 else None
        return _Side(edges, clear, reach, bar)

    return side(0), side(SCAN_LINES)


def _margins(near: _Side, far: _Side, length: int) -> tuple[int, int]:
    """Two opposite bars. One that is hidden in darkness, or too wide, mirrors the other."""
    first, second = near.bar, far.bar
    if first is not None and second is not None and abs(first - second) <= OFF_CENTRE * length:
        return first, second
    narrowest = min((bar for bar in (first, second) if bar is not None), default=0)
    if min(near.clear, far.clear) < narrowest - OFF_CENTRE * length:
        return 0, 0
    return _inset(narrowest, near), _inset(narrowest, far)


def _inset(margin: float, side: _Side) -> int:
    """A margin, cut back so that it holds nothing but border."""
    return max(0, min(round(margin), side.clear + (side.reach if side.bar == margin else 0)))


def _circle(points: Indices, width: int, height: int) -> tuple[float, float, float] | None:
    """Centre and radius of a central circle through most of the (N, 2) edge points."""
    on_circle = np.ones(len(points), bool)
    for tolerance in (0.08, 0.03, 0.015):
        if on_circle.sum() < max(SCAN_LINES, 0.6 * len(points)):
            return None
        kept = points[on_circle].astype(np.float64)
        terms = np.column_stack([2 * kept, np.ones(len(kept))])
        x, y, offset = np.linalg.lstsq(terms, (kept**2).sum(axis=1), rcond=None)[0]
        radius = np.sqrt(offset + x * x + y * y)
        distances = np.hypot(points[:, 0] - x, points[:, 1] - y)
        on_circle = np.abs(distances - radius) < tolerance * radius
    central = abs(x - width / 2) < 0.1 * width and abs(y - height / 2) < 0.1 * height
    fits = on_circle.sum() >= max(SCAN_LINES, 0.6 * len(points))
    return (x, y, radius) if central and fits else None
