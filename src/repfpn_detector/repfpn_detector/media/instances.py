"""Telling tools of one class apart in a mask that merges them, as EndoVis 2017's test labels do.

Each tool comes in through its own port, so each place where a shaft crosses the picture's edge
starts one tool, which then grows over the mask.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from repfpn_detector.arrays import Pixels
from repfpn_detector.labels import Part

EDGE = 0.02
"""A tool this near the edge enters there. Like `NEAR`, a share of the picture's width."""
NEAR = 0.25
"""Jaws that enter this close to another entry belong to it."""
STRAIGHT = 0.75
"""The share of its convex hull that one tool's shaft fills, and two crossed shafts do not."""


class _Entry(NamedTuple):
    pixels: NDArray[np.bool_]
    centre: NDArray[np.float64]
    has_shaft: bool
    body: int
    """The piece of shaft and wrist that it lies in, or 0 for jaws alone."""
    piece: int


def separate(parts: Pixels) -> list[Pixels]:
    """The parts of each tool, from those of all. The array spans the picture, without borders."""
    mask = (parts > 0).view(np.uint8)
    pieces = cv2.connectedComponents(mask)[1]
    bodies = cv2.connectedComponents(mask & (parts != Part.JAWS))[1]
    tools: list[list[_Entry]] = []
    for entry in _entries(parts, pieces, bodies):
        own = (tool for tool in tools if any(_same(entry, other, bodies) for other in tool))
        if (tool := next(own, None)) is None:
            tools.append([entry])
        else:
            tool.append(entry)
    if len(tools) < 2:
        return [parts]
    seeds = np.zeros(parts.shape, np.int32)
    for number, tool in enumerate(tools, 1):
        for entry in tool:
            seeds[entry.pixels] = number
    # Flooding fills a part, then crosses to the next, and last reaches pieces that are cut off.
    relief = np.pad(np.where(mask, parts + np.uint8(100), np.uint8(0)), 1)
    grown = cv2.watershed(cv2.merge([relief] * 3), np.pad(seeds, 1))[1:-1, 1:-1]
    owners = np.where(grown > 0, grown, cv2.dilate(grown.clip(0).astype(np.uint8), None))
    return [parts * (owners == number) for number in range(1, len(tools) + 1)]


def _entries(parts: Pixels, pieces: NDArray[np.int32], bodies: NDArray[np.int32]) -> list[_Entry]:
    """Those with a shaft first, then those with a wrist."""
    depth = max(2, round(EDGE * parts.shape[1]))
    rim = (parts > 0).view(np.uint8)
    rim[depth:-depth, depth:-depth] = 0
    count, labels, _, centres = cv2.connectedComponentsWithStats(rim)
    entries = []
    for index in range(1, count):
        pixels = labels == index
        has_shaft = bool((parts[pixels] == Part.SHAFT).any())
        body, piece = int(bodies[pixels].max()), int(pieces[pixels].max())
        entries.append(_Entry(pixels, centres[index] / parts.shape[1], has_shaft, body, piece))
    return sorted(entries, key=lambda entry: (not entry.has_shaft, not entry.body))


def _same(entry: _Entry, earlier: _Entry, bodies: NDArray[np.int32]) -> bool:
    distance = float(np.linalg.norm(entry.centre - earlier.centre))
    if not entry.body:
        return entry.piece == earlier.piece or distance < NEAR
    if entry.body != earlier.body:
        return distance < NEAR / 2 and not entry.has_shaft
    points = cv2.findNonZero((bodies == entry.body).view(np.uint8))
    straight = len(points) > STRAIGHT * cv2.contourArea(cv2.convexHull(points))
    return straight or distance < NEAR or not entry.has_shaft
