"""The endoscope: two rectified pinhole cameras, side by side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Eye = Literal["left", "right"]

MM_PER_METRE = 1000.0
# Half the field of view as slopes, x / z and y / z: 55 by 45 degrees at every image size.
HALF_VIEW = (0.52, 0.416)


@dataclass(frozen=True)
class StereoCamera:
    """Intrinsics shared by both eyes; the right eye is `baseline` metres along the left's x axis.

    `cx` and `cy` follow OpenCV: the centre of the top left pixel is (0, 0).
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float

    @classmethod
    def of_size(cls, width: int, height: int) -> StereoCamera:
        """The endoscope's view on this many pixels, which are square when the size is 5:4."""
        if width < 1 or height < 1:
            raise ValueError(f"the image size must be positive, not {width}x{height}")
        fx, fy = width / 2 / HALF_VIEW[0], height / 2 / HALF_VIEW[1]
        return cls(width, height, fx, fy, (width - 1) / 2, (height - 1) / 2, baseline=0.005)

    def offset(self, eye: Eye) -> float:
        """An eye's x in the left optical frame, in metres."""
        if eye not in ("left", "right"):
            raise ValueError(f"the eye must be 'left' or 'right', not {eye!r}")
        return self.baseline if eye == "right" else 0.0

    def project(self, point: tuple[float, float, float], eye: Eye = "left") -> tuple[float, float]:
        """Where an eye sees a point of the left optical frame, with pixel centres at integers."""
        x, y, z = point
        return self.fx * (x - self.offset(eye)) / z + self.cx, self.fy * y / z + self.cy
