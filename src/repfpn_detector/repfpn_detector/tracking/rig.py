"""The geometry of a calibrated pair of cameras, as sensor_msgs/CameraInfo describes it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from repfpn_detector.errors import RepFPNError

Array = NDArray[np.float64]

BASELINES = (0.0005, 0.2)
"""Metres. Beyond these, a calibration was made in other units."""


class NoDepthError(RepFPNError):
    """This frame can have no 3D tips, for the reason given."""


@dataclass(frozen=True, eq=False)
class Lens:
    """One eye."""

    size: tuple[int, int]
    matrix: Array
    distortion: Array
    rotation: Array
    projection: Array
    model: str
    """Empty for images that are already rectified."""

    @classmethod
    def of_info(cls, info: Any, name: str, *, rectified: bool) -> Lens:
        k, d, r, p = (np.array(values, np.float64) for values in (info.k, info.d, info.r, info.p))
        if not (np.isfinite([*k, *d, *r, *p]).all() and min(k[0], k[4], p[0], p[5]) > 1):
            raise NoDepthError(f"the {name} camera is not calibrated")
        if not np.allclose(r.reshape(3, 3) @ r.reshape(3, 3).T, np.eye(3), atol=1e-3):
            raise NoDepthError(f"the {name} camera's R is not a rotation: calibrate the pair")
        cropped = info.roi.x_offset or info.roi.y_offset
        if cropped or max(info.binning_x, info.binning_y) > 1:
            raise NoDepthError(f"the {name} camera_info has binning or a region of interest")
        model = info.distortion_model if d.any() else "plumb_bob"
        # OpenCV's lists are each the start of the next, whichever of the two names they go by.
        radial = 4, 5, 8, 12, 14
        lengths = {"plumb_bob": radial, "rational_polynomial": radial, "equidistant": (4,)}
        if d.any() and len(d) not in lengths.get(model, ()):
            raise NoDepthError(f"the {name} camera has {len(d)} coefficients of '{model}'")
        matrices = k.reshape(3, 3), d if d.any() else np.zeros(5), r.reshape(3, 3), p.reshape(3, 4)
        return cls((info.width, info.height), *matrices, "" if rectified else model)

    def rectify(self, points: ArrayLike) -> Array:
        """(N, 2) with pixel edges at integers -> x / z and y / z in the rectified frame."""
        centred = np.array(points, np.float64).reshape(-1, 1, 2) - 0.5
        if not self.model:
            return (centred[:, 0] - self.projection[:2, 2]) / self.projection.diagonal()[:2]
        lens = centred, self.matrix, self.distortion
        if self.model == "equidistant":
            return cv2.fisheye.undistortPoints(*lens, R=self.rotation)[:, 0]
        # Five iterations, the default, leave a pixel of error in an endoscope's corners.
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        criteria = (cv2.TERM_CRITERIA_COUNT, 30, 0)
        return undistort(*lens, R=self.rotation, P=np.eye(3), criteria=criteria)[:, 0]


@dataclass(frozen=True, eq=False)
class Rig:
    left: Lens
    right: Lens
    baseline: float
    """Metres."""

    @classmethod
    def of_infos(cls, left: Any, right: Any, *, rectified: bool) -> Rig:
        """`rectified` says whether the images are, and not only could be."""
        eyes = (
            Lens.of_info(left, "left", rectified=rectified),
            Lens.of_info(right, "right", rectified=rectified),
        )
        own, other = (-eye.projection[0, 3] / eye.projection[0, 0] for eye in eyes)
        if other <= own:
            raise NoDepthError(
                "the right camera's P has no baseline to the right of the left's: calibrate the "
                "two as a pair, and check that they are not swapped"
            )
        if not BASELINES[0] <= other - own <= BASELINES[1]:
            raise NoDepthError(f"the baseline is {other - own:g}, which cannot be in metres")
        return cls(*eyes, float(other - own))

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return float(self.left.projection[0, 0])

    def triangulate(
        self, ray: Array, disparity: float, variances: tuple[float, float, float]
    ) -> tuple[Array, Array]:
        """The point and its covariance, in metres in the left camera's own optical frame.

        `ray` and `disparity` are as `rectify` gives them; `variances` are of its x, y and that.
        """
        depth = self.baseline / disparity
        point = np.array([*ray, 1]) * depth
        jacobian = np.column_stack([np.eye(3, 2) * depth, -point / disparity])
        back = self.left.rotation.T
        return back @ point, (back @ jacobian * variances) @ (back @ jacobian).T
