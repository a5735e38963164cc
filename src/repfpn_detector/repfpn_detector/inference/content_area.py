"""Where the endoscope's picture lies inside a frame with dark bars or a circular mask.

Darkness alone proves nothing, since a scene can be dark too. A border is flat, ends in a sharp
edge that is straight or circular, and is about as wide as the border opposite. Whatever fails
one of these tests is kept as picture.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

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
    bar: int | None
    """The depth of a straight edge, if that is what ends the border."""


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
    left, right = _scan(image, ys, level, SCAN_LINES)
    x_margins = _margins(left, right, width)
    # Only a circle needs every line. Columns that lie in a bar would be followed all the way down.
    needed = SCAN_LINES if x_margins == (0, 0) else 1
    top, bottom = _scan(image.swapaxes(0, 1), xs, level, needed)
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


def _scan(frame: Pixels, positions: Indices, level: Indices, needed: int) -> tuple[_Side, _Side]:
    """Walk these rows of the frame inwards from both ends, until this many meet the picture."""
    length = frame.shape[1]
    reach = max(2, round(EDGE_WIDTH * length))
    index = np.arange(2 * SCAN_LINES)
    for depth in (length // 16, length // 4, length):
        lines = cv2.vconcat([frame[positions, :depth], cv2.flip(frame[positions, -depth:], 1)])
        border = cv2.inRange(lines, level - float(BORDER_NOISE), level + float(BORDER_NOISE))
        depths = border.argmin(axis=1)
        lit = border[index, depths] == 0
        if (lit & (depths + 2 * reach < depth)).reshape(2, -1).sum(axis=1).min() >= needed:
            break
    places = np.minimum(np.maximum(depths + np.array([[-reach], [reach], [0], [2]]), 0), depth - 1)
    before, after, first, later = lines[index, places].astype(np.int64)
    steps = np.abs([after - before, first - level, later - level]).max(axis=2)
    sharp = lit & (depths > 0) & (steps[0] >= EDGE_STEP)
    # Ringing can trip the threshold a pixel early; the edge is where half the step is made.
    edges = depths + (2 * steps[1] < steps[2])
    clears = np.where(lit, depths, length).reshape(2, -1).min(axis=1).tolist()

    def side(sharp: NDArray[np.bool_], edges: Indices, clear: int) -> _Side:
        straight = sorted(edge for edge in edges[sharp].tolist() if edge <= clear + reach)
        bar = straight[len(straight) // 2] if len(straight) >= SCAN_LINES // 4 else None
        return _Side(positions[sharp], edges[sharp], clear, reach, bar)

    near, far = map(side, sharp.reshape(2, -1), edges.reshape(2, -1), clears)
    return near, far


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
