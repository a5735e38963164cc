"""Fitting a picture into the network's input, and mapping boxes back out of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.inference.content_area import Area

PADDING = 0
HALVABLE = 1.9
"""A side this many times its final length loses nothing worth keeping when it is halved."""


def resample(image: Pixels, size: tuple[int, int], out: Pixels | None = None) -> Pixels:
    """Resize to (width, height), nearly as area averaging does and in a time that is bounded.

    OpenCV's area averaging is fast only when it halves, so one halving is paired with one bilinear
    step. A bilinear step alone is quicker, but its aliasing makes the tips jitter more.
    """
    if image.shape[:2] == (1, 1):  # OpenCV 4.5 cannot take a single pixel.
        image = image.repeat(2, axis=1)
    width, height = size
    least, most = sorted((image.shape[1] / width, image.shape[0] / height))
    if most > 2 and least >= HALVABLE:
        between = (2 * width, 2 * height) if most > 4 else None
        image = cv2.resize(image, between, fx=0.5, fy=0.5)  # A size overrides the factors.
    return cv2.resize(image, size, dst=out)  # An exact halving is done by area.


@dataclass(frozen=True)
class Letterbox:
    """`source`, in the frame, is drawn at `target`, in the network's input."""

    source: Area
    target: Area

    @classmethod
    @lru_cache(64)  # A camera's frames share one, and with it the cached properties.
    def fit(cls, source: Area, size: tuple[int, int], stretch: float = 1.0) -> Letterbox:
        """As large as (width, height) allows, centred, and out of proportion by up to `stretch`."""
        scale = stretch * min(size[0] / source.width, size[1] / source.height)
        width = min(max(1, round(source.width * scale)), size[0])
        height = min(max(1, round(source.height * scale)), size[1])
        left, top = (size[0] - width) // 2, (size[1] - height) // 2
        return cls(source, Area(left, top, left + width, top + height))

    @cached_property
    def rows(self) -> slice:
        """Those of the frame that are read: of a tall picture, for speed, only some even ones.

        Never the odd ones: in interlaced video they show another instant, and the two eyes of a
        stereo camera have to show the same.
        """
        _, top, _, bottom = self.source
        step = 2 * int((bottom - top - 4) / (2 * HALVABLE * self.target.height))
        if step < 2:
            return slice(top, bottom, 1)
        top += top % 2
        return slice(top, top + (bottom - top + step - 1) // (2 * step) * 2 * step, step)

    @cached_property
    def placing(self) -> Floats:
        """(2, 2): where the target's corner is in the frame, and the size there of its pixels."""
        source, target, rows = self.source, self.target, self.rows
        corner = source.left, rows.start - (rows.step - 1) / 2
        scale = source.width / target.width, (rows.stop - rows.start) / target.height
        return np.array([corner, scale], np.float32)

    @cached_property
    def _limits(self) -> tuple[Floats, ...]:
        """The source's two corners, and the target's first."""
        return tuple(np.array([self.source[:2], self.source[2:], self.target[:2]], np.float32))

    def pick(self, image: Pixels) -> Pixels:
        """The pixels of a frame, or of its mask, that the target is made from."""
        return image[self.rows, self.source.left : self.source.right]

    def draw(self, image: Pixels, canvas: Pixels) -> None:
        """Overwrite all of `canvas`."""
        target = self.target
        canvas[: target.top] = canvas[target.bottom :] = PADDING
        canvas[:, : target.left] = canvas[:, target.right :] = PADDING
        resample(self.pick(image), (target.width, target.height), target.crop(canvas))

    def to_source(self, points: Floats) -> Floats:
        """Rows of x, y pairs in input pixels -> the frame's, cut to the picture."""
        (low, high, origin), (corner, scale) = self._limits, self.placing
        moved = (points.reshape(-1, 2) - origin) * scale + corner
        return np.minimum(np.maximum(moved, low), high).reshape(points.shape)

    def directions_to_source(self, directions: Floats) -> Floats:
        """(N, 2) vectors in the input -> unit vectors in the frame, which a stretch turns."""
        turned = directions * self.placing[1]
        return turned / (np.hypot(turned[:, :1], turned[:, 1:]) + 1e-9)
