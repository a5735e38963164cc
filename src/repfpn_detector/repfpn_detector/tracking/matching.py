"""Finding a tool's jaws in another image, to a fraction of a pixel.

With a 5 mm baseline, one pixel of disparity is millimetres of depth, and the network's tips are
several pixels off. Jaws are thin, and the tissue around and between them lies at another depth,
so pixels count by how little they look like tissue: instruments are grey, and tissue is red.
"""

from __future__ import annotations

import cv2
import numpy as np

from repfpn_detector.arrays import Floats
from repfpn_detector.media.encodings import Picture
from repfpn_detector.tracking.rig import Array
from repfpn_detector.tracking.sighting import Point

RADIUS = 20
"""Of the template, in its own pixels, to which the images are scaled."""
SEARCH = 14
LEAST_LIKENESS = 0.7
"""The weighted correlation below which nothing was found."""
GREY, RED = 0.12, 0.3
"""(red - green) / red of a pixel that is surely instrument, and of one that is surely tissue."""

_OFFSETS = np.arange(-RADIUS, RADIUS + 1, dtype=np.float32) / RADIUS
_WINDOW = np.clip(1 - _OFFSETS**2 - _OFFSETS[:, None] ** 2, 0, 1)


class Template:
    def __init__(self, picture: Picture, centre: Point, radius: float) -> None:
        """The jaws within `radius` pixels of `centre`."""
        self._step = max(radius / RADIUS, 0.5)
        self._pattern = self._look(picture, centre, RADIUS)
        self._weights = _WINDOW / _WINDOW.sum()
        centred = self._pattern - np.tensordot(self._weights, self._pattern, 2)
        self._kernel = centred * self._weights[..., None]
        self._energy = float((self._kernel * centred).sum())

    def find(self, picture: Picture, near: Point) -> tuple[Array, float] | None:
        """Where the centre lies in this picture, and the correlation there."""
        scene = self._look(picture, near, RADIUS + SEARCH)
        inner = np.s_[RADIUS:-RADIUS, RADIUS:-RADIUS]
        means = cv2.filter2D(scene, -1, self._weights)[inner]
        squares = cv2.filter2D(cv2.transform(scene * scene, np.ones((1, 2))), -1, self._weights)
        energy = squares[inner] - means[..., 0] ** 2 - means[..., 1] ** 2
        products = cv2.matchTemplate(scene, self._kernel, cv2.TM_CCORR)
        likeness = products / np.sqrt(np.maximum(energy * self._energy, 1e-8))
        _, best, _, (x, y) = cv2.minMaxLoc(likeness)
        if best < LEAST_LIKENESS or not (0 < x < 2 * SEARCH and 0 < y < 2 * SEARCH):
            return None
        around = likeness[y - 1 : y + 2, x - 1 : x + 2].astype(np.float64)
        slope = np.array([around[1, 2] - around[1, 0], around[2, 1] - around[0, 1]]) / 2
        xx, yy = around[1].sum() - 3 * best, around[:, 1].sum() - 3 * best
        xy = (around[0, 0] + around[2, 2] - around[0, 2] - around[2, 0]) / 4
        if xx * yy - xy * xy <= 0:  # A ridge, as along a bare shaft, fixes no position.
            return None
        peak = np.array([x, y]) - np.linalg.solve([[xx, xy], [xy, yy]], slope).clip(-1, 1)
        return near + (peak - SEARCH) * self._step, min(best, 1.0)

    def _look(self, picture: Picture, centre: Point, radius: int) -> Floats:
        """(side, side, 2): how much each pixel is instrument, and that times its brightness."""
        side, fine = 2 * radius + 1, 2 if self._step > 1.3 else 1
        step = self._step / fine
        x, y = (value - 0.5 - (side * fine - 1) / 2 * step for value in centre)
        patch = cv2.warpAffine(
            picture.pixels,
            np.array([[step, 0, x], [0, step, y]]),
            (side * fine, side * fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        patch = cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
        green, red = patch[..., 1], patch[..., 0 if picture.rgb else 2]
        instrument = ((RED - (red - green) / (red + 10)) / (RED - GREY)).clip(0, 1)
        return cv2.GaussianBlur(cv2.merge([instrument, instrument * green / 128]), (3, 3), 0.7)
