"""Whether the two pictures are the left eye's and the right's.

A da Vinci's eyes converge, so swapped cables, or one picture on both, still give depths that an
endoscope could see. But a tool hides the tissue around it, and so cannot lie behind it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from repfpn_detector.tracking.glimpses import Glimpse
from repfpn_detector.tracking.matching import JAW_RADIUS, RADIUS, Patch, align
from repfpn_detector.tracking.rig import NoDepthError, Rig
from repfpn_detector.tracking.track import Tracked

CELL = 32
"""Pixels of a row that are averaged, and rows that are skipped, to compare whole pictures."""
SAME = 6
"""Grey levels by which such cells of one picture differ through noise."""
CLIPPED = 248
"""Above this level a brighter copy of a picture may no longer follow it."""
WIDER = 3
"""The tissue is matched this many times as far around the tip as the jaws are."""
ACROSS = 0.003
"""The spread of its match across the epipolar line, as a slope."""
CLEARLY = 1.06
"""One disparity must be this many times the other to count as a vote."""
SURE = 4
"""The greatest lead in votes, so that the verdict can turn when the cables are changed."""
INTERVALS = 0.1, 2.0
"""Seconds until the next vote: usually, and after one that confirmed that lead."""
BREAK = 1.0
"""Seconds without a pair in which cables may have been changed, so that a lead counts no more."""


def check_pictures(left: Glimpse, right: Glimpse) -> None:
    """Raises `NoDepthError` unless they are two pictures in colour."""
    rows = [eye.picture.pixels[CELL // 2 :: CELL] for eye in (left, right)]
    own, other = (
        cv2.cvtColor(_cells(pixels), cv2.COLOR_RGB2BGR) if eye.picture.rgb else _cells(pixels)
        for pixels, eye in zip(rows, (left, right), strict=True)
    )
    if any((cells[..., 0] == cells[..., 2]).all() for cells in (own, other)):
        raise NoDepthError("the pictures are grey, and only colour tells jaws from tissue")
    if own.shape == other.shape and _difference(own, other, _unclipped(*rows)) <= SAME:
        raise NoDepthError("both eyes show the same picture")


def _difference(own: np.ndarray, other: np.ndarray, mask: np.ndarray | None) -> float:
    """The largest, apart from the gain and black level in which two capture cards differ."""
    (mean, spread), (other_mean, other_spread) = (
        cv2.meanStdDev(cells, mask=mask) for cells in (own, other)
    )
    gains = spread / np.maximum(other_spread, 1e-3)
    matched = cv2.transform(other, np.hstack([np.diagflat(gains), mean - gains * other_mean]))
    return cv2.norm(own, matched, cv2.NORM_INF, mask)


def _unclipped(own: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    """A mask of the cells that neither eye's rows overexpose, unless that leaves too few."""
    shares = _cells(cv2.inRange(cv2.max(own, other), (0,) * 3, (CLIPPED,) * 3))
    mask = (shares >= 240).view(np.uint8)
    return mask if cv2.countNonZero(mask) > mask.size / 4 else None


def _cells(rows: np.ndarray) -> np.ndarray:
    size = max(1, rows.shape[1] // CELL), len(rows)
    return cv2.resize(rows, size, interpolation=cv2.INTER_AREA)


class EyeOrder:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._lead = rig, 0
        self._due = self._seen = -math.inf

    def check(
        self, left: Glimpse, right: Glimpse, found: Sequence[tuple[Tracked, Tracked, float]]
    ) -> None:
        """`found` has each tool in both eyes, with its disparity. Raises `NoDepthError`."""
        if not 0 <= left.seconds - self._seen <= BREAK:
            self._lead, self._due = min(self._lead, 0), -math.inf
        self._seen = left.seconds
        if found and left.seconds >= self._due:
            votes = 0
            for own, other, jaws in found:
                if (tissue := self._tissue((left, right), (own, other), jaws)) is not None:
                    vote = (jaws > CLEARLY * tissue) - (tissue > CLEARLY * jaws)
                    self._lead = max(-SURE, min(SURE, self._lead + vote))
                    votes += vote
            confirmed = abs(self._lead) == SURE and votes * self._lead > 0
            self._due = left.seconds + INTERVALS[confirmed]
        if self._lead < 0:
            raise NoDepthError("the tools seem to lie behind the tissue: are the eyes swapped?")

    def _tissue(
        self, eyes: tuple[Glimpse, Glimpse], pair: tuple[Tracked, Tracked], jaws: float
    ) -> float | None:
        """The disparity of the tissue around a tip."""
        rig = self._rig
        step = max(WIDER * JAW_RADIUS * jaws / rig.baseline / RADIUS, 1 / rig.focal_length)
        wanted, scene = (
            Patch.of_tissue(eye.picture, lens, np.array(tool.tip), step)
            for eye, lens, tool in zip(eyes, (rig.left, rig.right), pair, strict=True)
        )
        rough, across = wanted.ray - scene.ray
        expected, spread = np.array([(rough - jaws, across), (jaws, ACROSS)]) / step
        match = align(wanted, scene, expected, spread, slanted=True)
        return match and float(rough - match[0][0] * step)
