"""3D tips from two eyes that are not synchronised."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from repfpn_detector.tracking.depth_check import DepthCheck
from repfpn_detector.tracking.glimpses import Glimpse, Repeats
from repfpn_detector.tracking.matching import JAW_RADIUS, RADIUS, Patch, align
from repfpn_detector.tracking.rig import Array, NoDepthError, Rig
from repfpn_detector.tracking.track import Tracked
from repfpn_detector.tracking.wiring import EyeOrder, check_pictures

DEPTHS = (0.015, 0.3)
"""Metres at which an endoscope can see a tool."""
OFF_LINE = 0.04
"""How far apart the eyes' tips may lie across the epipolar line, as a slope like y / z."""
OFF_LINE_REFINED = 0.006
"""The same after matching. More means a wrong match, or a calibration that no longer holds."""
RECENT = 0.16
"""Seconds within which the previous right image shows the jaws' velocity."""
ACCELERATION = 0.2
"""Of a hand-guided tool, in metres a second squared."""
TIP_DISAGREEMENT = 0.008
"""Between the network's tips in the two eyes, as a slope."""
CALIBRATION = 0.0005
"""The usual error of the epipolar line, as a slope."""
CROWDED = 2.2
"""Another tool within this many times `JAW_RADIUS` shows in the patch."""
COVERED = 0.5
"""One within this many times that may lie in front of the jaws, and give them its depth."""
CROWDED_DEPTH = 0.005
"""Metres of doubt where another tool is so near that its pixels may be the ones matched."""
JAW_DEPTH = 0.0015
"""Metres: the surface that is matched is not the middle of the jaws."""
PATIENCE = 30
"""Pairs in a row with jaws in both eyes but no tip, after which a cause is suggested."""


class Tip3D(NamedTuple):
    """In metres in the left optical frame, at the left image's stamp."""

    position: Array
    covariance: Array


class Stereo:
    """Give it each pair in turn. It keeps the last right image, which must not be overwritten."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._rights: list[Glimpse] = []
        self._repeats, self._depth_check = Repeats(), DepthCheck(rig)
        self._order = EyeOrder(rig)
        self._unmatched = 0

    def locate(self, left: Glimpse, right: Glimpse) -> dict[int, Tip3D]:
        """By index in `left.tools`, for each tool whose jaws both eyes see now."""
        for name, lens, eye in ("left", self.rig.left, left), ("right", self.rig.right, right):
            if (size := eye.picture.pixels.shape[1::-1]) != lens.size:
                raise NoDepthError(f"the {name} image is {size}, but was calibrated at {lens.size}")
        self._repeats.check(left, right)
        check_pictures(left, right)
        self._rights = [*(r for r in self._rights if r.seconds < right.seconds), right][-2:]
        located, matches = {}, []
        for index, other, rough in self._pairs(left, right):
            if refined := self._refine(left, left.tools[index], other, rough):
                located[index], disparity = refined
                matches.append((left.tools[index], other, disparity))
        self._order.check(left, right, matches)
        in_view = all(any(t.measured and t.tip for t in eye.tools) for eye in (left, right))
        self._unmatched = self._unmatched + 1 if in_view and not located else 0
        if self._unmatched > PATIENCE:
            raise NoDepthError(
                "both eyes see jaws, but none match: they may overlap, the eyes may be swapped, or "
                "the calibration may not be that of these images"
            )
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

    def _refine(
        self, left: Glimpse, own: Tracked, other: Tracked, rough: float
    ) -> tuple[Tip3D, float] | None:
        """Also gives the tip's disparity."""
        rig = self.rig
        step = max(JAW_RADIUS * rough / rig.baseline / RADIUS, 0.5 / rig.focal_length)
        radius = RADIUS * step * rig.focal_length
        others = [tool for tool in left.tools if tool is not own]
        if any(t.measured and t.tip and _passes_near(t, own, COVERED * radius) for t in others):
            return None
        jaws = Patch.around(left.picture, rig.left, np.array(own.tip), step)
        right, drift = self._right_at(left.seconds, other, step, rough / rig.baseline)
        expected = np.array([0, jaws.ray[1] - right.ray[1]]) / step
        spread = np.sqrt([TIP_DISAGREEMENT**2, CALIBRATION**2 + drift]) / step
        if not (match := align(jaws, right, expected, spread, slanted=True)):
            return None
        disparity, across = jaws.ray - right.ray - match[0] * step
        in_range = rig.baseline / DEPTHS[1] < disparity < rig.baseline / DEPTHS[0]
        if not in_range or abs(across) > OFF_LINE_REFINED + 2 * drift**0.5:
            return None
        if not self._depth_check.passes((left, self._rights[-1]), (own, other), step, disparity):
            return None
        crowded = any(_passes_near(tool, own, CROWDED * radius) for tool in others)
        doubt = (CROWDED_DEPTH if crowded else JAW_DEPTH) * disparity**2 / rig.baseline
        variance = match[1][0, 0] * step**2 + drift + doubt**2
        lateral = own.tip_variance / rig.focal_length**2
        tip = Tip3D(*rig.triangulate(jaws.ray, disparity, (lateral, lateral, variance)))
        return tip, float(disparity)

    def _right_at(
        self, seconds: float, tool: Tracked, step: float, per_metre: float
    ) -> tuple[Patch, float]:
        """The right eye's view of the jaws at this time, and the variance of its ray.

        The last two images are aligned and blended, which also follows jaws that open or turn.
        """
        lens, focal = self.rig.right, self.rig.focal_length
        before, now = self._rights[0], self._rights[-1]
        skew, period = seconds - now.seconds, now.seconds - before.seconds
        tip, velocity = np.array(tool.tip), np.array(tool.velocity)
        patch = Patch.around(now.picture, lens, tip, step)
        if abs(skew) > 1e-4 and abs(skew) <= 1.5 * period < RECENT:
            earlier = Patch.around(before.picture, lens, tip - velocity * period, step)
            spread = np.full(2, tool.velocity_variance**0.5 * period / focal / step)
            if flow := align(patch, earlier, np.zeros(2), spread, slanted=False):
                share = skew / period
                pixels = cv2.addWeighted(
                    patch.pixels, 1 + share, earlier.shifted(flow[0]), -share, 0
                )
                ray = patch.ray + share * (patch.ray - earlier.ray - flow[0] * step)
                return Patch(pixels, ray), (
                    ACCELERATION * per_metre * skew * (skew + period) / 2
                ) ** 2
        ray = lens.rectify(tip + velocity * skew)[0]
        return Patch(patch.pixels, ray), tool.velocity_variance * (skew / focal) ** 2


def _passes_near(other: Tracked, tool: Tracked, reach: float) -> bool:
    """Whether `other`, as the line from its tip back along its shaft, is this near the tip."""
    tip = np.array(tool.tip)
    if not (other.tip and other.axis):
        return bool(np.linalg.norm(tip - tip.clip(other.box[:2], other.box[2:])) < reach / 2)
    offset = tip - other.tip
    return bool(np.linalg.norm(offset - min(0, offset @ other.axis) * np.array(other.axis)) < reach)
