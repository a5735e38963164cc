"""3D tips from two eyes that are not synchronised."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from repfpn_detector.media.encodings import Picture
from repfpn_detector.tracking.matching import Template
from repfpn_detector.tracking.rig import Array, NoDepthError, Rig
from repfpn_detector.tracking.track import Tracked

DEPTHS = (0.015, 0.3)
"""Metres at which an endoscope can see a tool."""
OFF_LINE = 0.04
"""How far apart the eyes' tips may lie across the epipolar line, as a slope like y / z."""
OFF_LINE_REFINED = 0.006
"""The same after matching. More means a wrong match, or a calibration that no longer holds."""
JAW_RADIUS = 0.005
"""Metres around the tip that are matched."""
RECENT = 0.11
"""Seconds within which the previous right image shows the jaws' velocity."""
ACCELERATION = 0.2
"""Of a hand-guided tool, in metres a second squared."""
MATCH_ERROR = 0.0004
"""Of a match, as a slope."""
JAW_DEPTH = 0.001
"""Metres: the surface that is matched is not the middle of the jaws."""


class Glimpse(NamedTuple):
    """What one eye saw."""

    picture: Picture
    seconds: float
    tools: Sequence[Tracked]


class Tip3D(NamedTuple):
    """In metres in the left optical frame, at the left image's stamp."""

    position: Array
    covariance: Array


class Stereo:
    """Give it each pair in turn. It keeps the last right image, which must not be overwritten."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._rights: list[Glimpse] = []

    def locate(self, left: Glimpse, right: Glimpse) -> dict[int, Tip3D]:
        """By index in `left.tools`, for each tool whose jaws both eyes see now."""
        for name, lens, eye in ("left", self.rig.left, left), ("right", self.rig.right, right):
            if (size := eye.picture.pixels.shape[1::-1]) != lens.size:
                raise NoDepthError(f"the {name} image is {size}, but was calibrated at {lens.size}")
        self._rights = [*(r for r in self._rights if r.seconds < right.seconds), right][-2:]
        located = {}
        for index, other, disparity in self._pairs(left, right):
            if tip := self._refine(left, left.tools[index], other, disparity):
                located[index] = tip
        return located

    def _pairs(self, left: Glimpse, right: Glimpse) -> list[tuple[int, Tracked, float]]:
        """The same tool lies on the same rectified row, and points the same way."""
        own = {i: tool for i, tool in enumerate(left.tools) if tool.measured and tool.tip}
        others = [tool for tool in right.tools if tool.measured and tool.tip]
        if not (own and others):
            return []
        skew = left.seconds - right.seconds
        rays = self.rig.left.rectify([tool.tip or () for tool in own.values()])
        moved = self.rig.right.rectify([np.array(t.velocity) * skew + t.tip for t in others])
        disparities, across = (rays[:, None] - moved).transpose(2, 0, 1)
        axes = [np.array([t.axis or (0, 0) for t in tools]) for tools in (own.values(), others)]
        askew = 1 - axes[0] @ axes[1].T
        unlike = np.array([[a.class_id != b.class_id for b in others] for a in own.values()])
        nearest, farthest = (self.rig.baseline / depth for depth in DEPTHS)
        possible = (abs(across) < OFF_LINE) & (disparities < nearest) & (disparities > 0)
        possible &= askew <= 1
        costs = np.where(possible, (across / OFF_LINE) ** 2 + 2 * askew + 0.5 * unlike, 1e3)
        return [
            (list(own)[row], others[column], max(disparities[row, column], farthest))
            for row, column in zip(*linear_sum_assignment(costs), strict=True)
            if possible[row, column]
        ]

    def _refine(self, left: Glimpse, own: Tracked, other: Tracked, rough: float) -> Tip3D | None:
        assert own.tip
        assert other.tip
        rig, right, focal = self.rig, self._rights[-1], self.rig.focal_length
        scale = focal * rough / rig.baseline  # Pixels a metre.
        template = Template(left.picture, own.tip, JAW_RADIUS * scale)
        if not (match := template.find(right.picture, other.tip)):
            return None
        position, likeness = match
        noise = (MATCH_ERROR * focal) ** 2 * (1 + 30 * (1 - likeness))

        # Bring the right eye's measurement to the left's stamp; what that leaves is added noise.
        skew, period = left.seconds - right.seconds, right.seconds - self._rights[0].seconds
        velocity, variance = np.array(other.velocity), noise + other.velocity_variance * skew**2
        if abs(skew) > 1e-4 and 0 < period < RECENT:
            x, y = position - velocity * period
            if earlier := template.find(self._rights[0].picture, (x, y)):
                velocity, share = (position - earlier[0]) / period, skew / period
                bend = ACCELERATION * scale * skew * (skew + period) / 2
                variance = noise * (1 + max(0, share * (1 + share))) + bend**2

        ray = rig.left.rectify(own.tip)[0]
        disparity, across = ray - rig.right.rectify(position + velocity * skew)[0]
        variance /= focal**2
        in_range = rig.baseline / DEPTHS[1] < disparity < rig.baseline / DEPTHS[0]
        if not in_range or abs(across) > OFF_LINE_REFINED + 2 * variance**0.5:
            return None
        variance += (JAW_DEPTH * disparity**2 / rig.baseline) ** 2
        lateral = own.tip_variance / focal**2
        return Tip3D(*rig.triangulate(ray, disparity, (lateral, lateral, variance)))
