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

    positions: Indices
    """Of the lines that met a sharp edge."""
    edges: Indices
    """How far in each of those lines met it."""
    clear: int
    """How far in every line still saw only border."""
    reach: int
    """The width of an edge, in pixels."""

    def bar(self) -> int | None:
        """The depth of a straight edge, if that is what ends the border."""
        straight = np.sort(self.edges[self.edges <= self.clear + self.reach])
        return int(straight[len(straight) // 2]) if len(straight) >= SCAN_LINES // 4 else None


def find_content_area(image: Pixels) -> Area:
    """The rectangle around the picture in a (H, W, 3) frame; the whole frame if in doubt."""
    height, width = image.shape[:2]
    whole = Area(0, 0, width, height)
    corners = image[[0, 0, -1, -1], [0, -1, 0, -1]]
    level = np.sort(corners, axis=0)[2].astype(np.int64)
    if level.max() > BRIGHTEST_BORDER or min(height, width) < 2 * SCAN_LINES:
        return whole

    steps = 2 * np.arange(SCAN_LINES) + 1
    ys, xs = steps * height // (2 * SCAN_LINES), steps * width // (2 * SCAN_LINES)
    left, right = _scan(image[ys], ys, level)
    top, bottom = _scan(cv2.transpose(np.take(image, xs, axis=1)), xs, level)

    x_margins = _margins(left, right, width)
    y_margins = _margins(top, bottom, height)
    if x_margins == (0, 0):
        points = np.concatenate(
            [
                np.stack([left.edges, left.positions], axis=1),
                np.stack([width - right.edges, right.positions], axis=1),
                np.stack([top.positions, top.edges], axis=1),
                np.stack([bottom.positions, height - bottom.edges], axis=1),
            ]
        )
        if circle := _circle(points, width, height):
            x, y, radius = circle
            x_margins = _inset(x - radius, left), _inset(width - x - radius, right)
            if y_margins == (0, 0):
                y_margins = _inset(y - radius, top), _inset(height - y - radius, bottom)

    area = Area(x_margins[0], y_margins[0], width - x_margins[1], height - y_margins[1])
    plausible = area.width >= SMALLEST_SHARE * width and area.height >= SMALLEST_SHARE * height
    return area if plausible else whole


def _scan(lines: Pixels, positions: Indices, level: Indices) -> tuple[_Side, _Side]:
    """Walk each of the (SCAN_LINES, length, 3) lines inwards from both its ends."""
    length = lines.shape[1]
    reach = max(2, round(EDGE_WIDTH * length))
    border = cv2.inRange(lines, level - float(BORDER_NOISE), level + float(BORDER_NOISE))
    index = np.arange(SCAN_LINES)

    def walk(pixels: Pixels, is_border: Pixels) -> _Side:
        depths = is_border.argmin(axis=1)
        lit = is_border[index, depths] == 0
        clear = int(depths[lit].min(initial=length))

        def at(offset: int) -> Indices:
            return pixels[index, (depths + offset).clip(0, length - 1)].astype(np.int64)

        sharp = lit & (depths > 0) & (np.abs(at(reach) - at(-reach)).max(axis=1) >= EDGE_STEP)
        # Ringing can trip the threshold a pixel early; the edge is where half the step is made.
        early = 2 * np.abs(at(0) - level).max(axis=1) < np.abs(at(2) - level).max(axis=1)
        return _Side(positions[sharp], (depths + early)[sharp], clear, reach)

    return walk(lines, border), walk(lines[:, ::-1], border[:, ::-1])


def _margins(near: _Side, far: _Side, length: int) -> tuple[int, int]:
    """Two opposite bars. One that is hidden in darkness, or too wide, mirrors the other."""
    first, second = near.bar(), far.bar()
    if first is not None and second is not None and abs(first - second) <= OFF_CENTRE * length:
        return first, second
    narrowest = min((bar for bar in (first, second) if bar is not None), default=0)
    if min(near.clear, far.clear) < narrowest - OFF_CENTRE * length:
        return 0, 0
    return _inset(narrowest, near), _inset(narrowest, far)


def _inset(margin: float, side: _Side) -> int:
    """A margin, cut back so that it holds nothing but border."""
    return max(0, min(round(margin), side.clear + (side.reach if side.bar() == margin else 0)))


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
