"""Whether a camera shows anything, and whether what it shows is live."""

from __future__ import annotations

import cv2
import numpy as np

from repfpn_detector.arrays import Pixels

CELL = 8
"""Pixels of the network's input that are averaged, each way, to tell detail from noise."""
LEAST_DETAIL = 2.5
"""Grey levels. Real scenes have about 30, and the flattest and smokiest about 8."""
DIMMEST = 16
"""The brightest level must reach this. That of 12-bit samples in 16 bits does not."""
TWO_LEVELS = 0.6
"""The share of a picture that its two commonest grey levels may fill."""
CAPTIONS = 0.15
"""The share of the picture, at the top and at the bottom, where a tower may draw a clock."""


def detail(canvas: Pixels, *, widespread: bool = False) -> float:
    """The contrast in the middle of the network's input, beyond what its noise would give.

    The Laplacian ignores a smooth glow, such as that of a lens pressed against tissue. If
    `widespread`, it has to be in most places, as that of a message or of colour bars is not.
    """
    grey = _middle(canvas).astype(np.float32)
    rows, columns = grey.shape[0] // CELL, grey.shape[1] // CELL
    grey = grey[: rows * CELL, : columns * CELL]
    cells = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
    coarse, fine = (
        cv2.norm(cv2.Laplacian(image, -1)[1:-1, 1:-1], cv2.NORM_L1) / image[1:-1, 1:-1].size
        for image in (cells, grey)
    )
    if widespread:
        # Down the columns only, since the edges of upright bars touch most cells. The factor
        # keeps this median of one direction above the Laplacian's mean in a real scene.
        coarse = min(coarse, 4 * float(np.median(np.abs(np.diff(cells, 2, axis=0)))))
    return coarse - 2 * fine / CELL


def is_blind(canvas: Pixels, *, has_tools: bool = False) -> bool:
    """Black, white, covered, or nothing but noise or text. Tools may lie on a plain table."""
    faint = detail(canvas, widespread=not has_tools) < LEAST_DETAIL
    return faint or int(canvas[::CELL].max()) < DIMMEST or (not has_tools and _is_drawn(canvas))


def _is_drawn(canvas: Pixels) -> bool:
    """Whether two grey levels fill much of it, as a message's box and its ground do."""
    counts = cv2.calcHist([_middle(canvas)], [0], None, [256], [0, 256])
    return bool(np.sort(counts, axis=None)[-2:].sum() > TWO_LEVELS * counts.sum())


def _middle(canvas: Pixels) -> Pixels:
    """In grey. It is clear of padding and of a circular mask."""
    height, width = canvas.shape[:2]
    middle = canvas[height // 5 : -(height // 5), width // 5 : -(width // 5)]
    return cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY)


def without_captions(canvas: Pixels) -> Pixels:
    """A clock goes on over a picture that has frozen."""
    lit = canvas[:, canvas.shape[1] // 2].any(axis=1)
    padding = int(min(lit.argmax(), lit[::-1].argmax()))
    margin = padding + round(CAPTIONS * (len(canvas) - 2 * padding))
    return canvas[margin : len(canvas) - margin]


class Stillness:
    """A sensor's noise makes every live frame differ, however still the scene."""

    def __init__(self) -> None:
        self._pixels = b""
        self._since = 0.0

    def seconds(self, canvas: Pixels, now: float) -> float:
        """For how long the pixels have been exactly these."""
        pixels = canvas.tobytes()
        if pixels != self._pixels:
            self._pixels, self._since = pixels, now
        return now - self._since
