"""Where a frame's border ends, seen from one side."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from repfpn_detector.arrays import Indices, Pixels
from repfpn_detector.inference.compiling import compiled, inner

BORDER_NOISE = 14
"""Grey levels by which compression may move a border pixel."""
EDGE_STEP = 20
"""The least change of level that makes an edge sharp."""
EDGE_WIDTH = 0.006
"""The share of a scan line over which that change must happen."""
STRAIGHT = 6
"""Lines that must meet an edge at one depth."""
RULED = 9
"""Lines that must meet it to the pixel, if nothing else speaks for a bar."""
DRAWN_NOISE = 3
"""Grey levels within which most of such a bar must lie. Nothing that a camera sees is so even."""
SOLID = 5
"""Samples, half an edge's width apart, that a solid thing fills each way."""
HALO = 35
"""Grey levels by which compression lifts the ground beside a letter."""
RIM = 5
"""Pixels at a frame's edge that may be black even where a tool enters."""

Colour = tuple[np.int64, np.int64, np.int64]
"""Signed, so that differences do not wrap round."""


class Side(NamedTuple):
    """What the scan lines met on their way in from one side of the frame."""

    frame: Pixels
    """Turned so that this side is its left."""
    level: Indices
    edges: list[tuple[int, int]]
    """For each line that met a sharp edge, its position and how far in that was."""
    clear: int
    """How far in every line still saw only border, or what is written on it."""
    reach: int
    """The width of an edge, in pixels."""
    bar: int | None
    """The depth of a straight edge, if that is what ends the border."""

    def beyond(self, margin: int) -> list[tuple[int, int]]:
        """The edges that are not those of a bar this wide, which would spoil a circle's fit."""
        return [edge for edge in self.edges if not margin or edge[1] > margin + self.reach]

    def has_marks_before(self, depth: int) -> bool:
        """Whether lines met something on the way to this depth, but only text or a logo."""
        rim = max(RIM, self.reach)
        strip = self.frame[rim:-rim, rim : max(0, depth - self.reach)]
        return (
            depth > self.clear + self.reach and strip.size > 0 and _is_enclosed(strip, self.level)
        )

    def has_solid_before(self, depth: int) -> bool:
        """Whether anything thicker than writing lies there, such as jaws on an unseen shaft."""
        step = self.reach // 2
        samples = self.frame[::step, : max(1, depth - self.reach) : step]
        # In brightness alone, since compression smears colour over the gaps between letters.
        level = np.array([[self.level]], np.uint8)
        grey, ground = (cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) for pixels in (samples, level))
        empty = cv2.inRange(grey, ground.item() - HALO, ground.item() + HALO)
        return not cv2.dilate(empty, np.ones((SOLID, SOLID), np.uint8)).all()

    def drawn_bar(self) -> int:
        """The depth of a bar so even and so straight that electronics drew it, or else 0."""
        if (bar := self.bar) is None or bar <= self.reach:
            return 0
        slack = max(1, self.reach // 4)
        rows = [position for position, depth in self.edges if abs(depth - bar) <= slack]
        if len(rows) < RULED:
            return 0
        samples = self.frame[rows, : bar - self.reach : self.reach]
        even = np.abs(samples - self.level).max(axis=2) <= DRAWN_NOISE
        return bar if even.mean() >= 0.75 and not self.has_solid_before(bar) else 0


def scan(frame: Pixels, level: Indices, lines: int) -> Side:
    """Walk this many rows from the left, at most to the middle, through a border of this colour."""
    reach = max(2, round(EDGE_WIDTH * frame.shape[1]))
    edges, clear = _walk(frame, level, lines, reach)
    found = list(zip(*edges.tolist(), strict=True))
    depths = sorted(depth for _, depth in found)
    side = Side(frame, level, found, clear, reach, _straight(depths, clear, reach))
    if side.bar is None:
        runs = zip(depths, depths[STRAIGHT - 1 :], strict=False)
        edge = next((first for first, last in runs if last - first <= reach // 2), 0)
        if side.has_marks_before(edge):
            return side._replace(clear=edge, bar=_straight(depths, edge, reach))
    return side


def _straight(depths: list[int], clear: int, reach: int) -> int | None:
    """The depth of the edge that lies just beyond `clear`, if enough of these sorted ones do."""
    near = [depth for depth in depths if clear <= depth <= clear + reach]
    return near[len(near) // 2] if len(near) >= STRAIGHT else None


def _is_enclosed(bar: Pixels, level: Indices) -> bool:
    """Whether its outline is border, specks aside. A tool over a dark cloth would cross it."""
    outline = np.concatenate([bar[0, ::4], bar[::4, -1], bar[-1, ::4], bar[::4, 0]])
    lit = (np.abs(outline - level) > BORDER_NOISE).any(axis=1)
    return not (lit[1:] & lit[:-1]).any()


@inner
def _pixel(frame: Pixels, y: int, x: int) -> Colour:
    return np.int64(frame[y, x, 0]), np.int64(frame[y, x, 1]), np.int64(frame[y, x, 2])


@inner
def _difference(one: Colour, other: Colour) -> np.int64:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))


@inner
def _is_speck(frame: Pixels, y: int, x: int, reach: int, border: Colour) -> np.bool_:
    """Noise, or a letter's stroke, has more border just behind it."""
    last = frame.shape[1] // 2 - 1
    near, far = _pixel(frame, y, min(x + 2, last)), _pixel(frame, y, min(x + reach, last))
    return max(_difference(near, border), _difference(far, border)) <= BORDER_NOISE


@compiled("uint8[:, :, :]", "int64[:]", "int64", "int64")
def _walk(frame: Pixels, level: Indices, lines: int, reach: int) -> tuple[Indices, int]:
    """The positions and depths of the sharp edges, as (2, N), and the least depth of any line.

    The lines advance together, so that each row of memory is fetched once.
    """
    rows, length = frame.shape[:2]
    edges, count, clear = np.empty((2, lines), np.int64), 0, length
    walking, left = np.empty(lines, np.int64), lines
    for line in range(lines):
        walking[line] = (2 * line + 1) * rows // (2 * lines)
    border, last = (level[0], level[1], level[2]), length // 2 - 1
    for depth in range(last + 1):
        if not left:
            break
        walked, left = left, 0
        for line in range(walked):
            position = walking[line]
            first = _difference(_pixel(frame, position, depth), border)
            if first <= BORDER_NOISE or (
                depth and _is_speck(frame, position, depth, reach, border)
            ):
                walking[left], left = position, left + 1
                continue
            clear = min(clear, depth)
            before = _pixel(frame, position, max(depth - reach, 0))
            after = _pixel(frame, position, min(depth + reach, last))
            if depth and _difference(before, after) >= EDGE_STEP:
                # Ringing can trip the threshold early; the edge is where half the step is made.
                later = _difference(_pixel(frame, position, min(depth + 2, last)), border)
                edges[0, count], edges[1, count] = position, depth + (2 * first < later)
                count += 1
    return edges[:, :count], clear
