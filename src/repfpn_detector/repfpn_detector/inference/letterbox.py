"""Fitting a picture into the network's input, and mapping boxes back out of it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.inference.content_area import Area

PADDING = 0


def resample(image: Pixels, size: tuple[int, int], out: Pixels | None = None) -> Pixels:
    """Resize to (width, height), nearly as area averaging does and in a time that is bounded.

    OpenCV's area averaging is fast only when it halves, so one halving is paired with one bilinear
    step. Up to a ratio of 4 that counts every source pixel, and beyond it 4 to 16 for each new one.
    A bilinear step alone is quicker, but its aliasing doubles the jitter of the tips.
    """
    if image.shape[:2] == (1, 1):  # OpenCV 4.5 cannot take a single pixel.
        image = image.repeat(2, axis=1)
    width, height = size
    ratio = max(image.shape[1] / width, image.shape[0] / height)
    if ratio > 4:
        image = cv2.resize(image, (2 * width, 2 * height))
    elif ratio > 2 and min(image.shape[:2]) > 1:
        image = cv2.resize(image, None, fx=0.5, fy=0.5)
    return cv2.resize(image, size, dst=out)  # An exact halving is done by area.


@dataclass(frozen=True)
class Letterbox:
    """`source`, in the frame, is drawn at `target`, in the network's input."""

    source: Area
    target: Area

    @classmethod
    def fit(cls, source: Area, size: tuple[int, int]) -> Letterbox:
        """As large as (width, height) allows, centred, with its proportions kept."""
        scale = min(size[0] / source.width, size[1] / source.height)
        width = max(1, round(source.width * scale))
        height = max(1, round(source.height * scale))
        left, top = (size[0] - width) // 2, (size[1] - height) // 2
        return cls(source, Area(left, top, left + width, top + height))

    def draw(self, image: Pixels, canvas: Pixels) -> None:
        """Overwrite all of `canvas`."""
        target = self.target
        canvas[: target.top] = canvas[target.bottom :] = PADDING
        canvas[:, : target.left] = canvas[:, target.right :] = PADDING
        resample(self.source.crop(image), (target.width, target.height), target.crop(canvas))

    def to_source(self, points: Floats) -> Floats:
        """(N, 4) boxes or (N, 2) points in input pixels -> the frame's, cut to the picture."""
        source, target = self.source, self.target
        low, high, origin, scale = np.array(
            [
                source[:2],
                source[2:],
                target[:2],
                (source.width / target.width, source.height / target.height),
            ],
            np.float32,
        )
        moved = (points.reshape(-1, 2) - origin) * scale + low
        return np.minimum(np.maximum(moved, low), high).reshape(points.shape)
