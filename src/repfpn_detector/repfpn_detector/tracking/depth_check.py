"""A second opinion on a tip's depth, from the whole working end around it.

The jaws' match can slide along their teeth, or take the tissue between them, and the tip then lies
centimetres too deep. A wider patch is coarser, but harder to mistake. Only a tip that lies deeper
than that patch counts: a nearer one is usually right.
"""

from __future__ import annotations

import numpy as np

from repfpn_detector.tracking.glimpses import Glimpse
from repfpn_detector.tracking.matching import JAW_RADIUS, RADIUS, Patch, align
from repfpn_detector.tracking.rig import Rig
from repfpn_detector.tracking.track import Tracked

WIDER = 3
USUAL_DEPTH = 0.1
"""Metres. The patch is no smaller than for this depth, in case the jaws' own was too small."""
SPREAD = (0.016, 0.003)
"""Of the match from the network's tips, along and across the epipolar line, as slopes."""
DEEPER = 1.15
"""A tip may lie this many times as deep as its working end."""
LASTS, COVERS = 0.15, 0.04
"""The seconds for which a track's pass holds, and the share by which its depth may change."""


class DepthCheck:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._passed: dict[int, tuple[float, float]] = {}
        """By id: when, and with which disparity."""

    def passes(
        self,
        eyes: tuple[Glimpse, Glimpse],
        pair: tuple[Tracked, Tracked],
        step: float,
        found: float,
    ) -> bool:
        """`found` is the disparity that a patch with this `step` gave for the tool's jaws."""
        now, identity = eyes[0].seconds, pair[0].id
        self._passed = {i: last for i, last in self._passed.items() if 0 <= now - last[0] < LASTS}
        if identity in self._passed and abs(found / self._passed[identity][1] - 1) < COVERS:
            return True
        around = self._disparity(eyes, pair, WIDER * max(step, JAW_RADIUS / USUAL_DEPTH / RADIUS))
        if around is None or around > DEEPER * found:
            return False
        if identity:
            self._passed[identity] = now, found
        return True

    def _disparity(
        self, eyes: tuple[Glimpse, Glimpse], pair: tuple[Tracked, Tracked], step: float
    ) -> float | None:
        rig, (left, right), (own, other) = self._rig, eyes, pair
        wanted = Patch.around(left.picture, rig.left, np.array(own.tip), step)
        scene = Patch.around(right.picture, rig.right, np.array(other.tip), step)
        moved = np.array(other.velocity) * (left.seconds - right.seconds) / rig.focal_length
        rough, across = wanted.ray - scene.ray - moved
        expected, spread = np.array([(0, across), SPREAD]) / step
        match = align(wanted, scene, expected, spread, slanted=True)
        return match and float(rough - match[0][0] * step)
