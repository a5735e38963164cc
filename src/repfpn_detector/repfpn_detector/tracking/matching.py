"""Aligning two views of a tool's jaws, to a fraction of a pixel.

With a 5 mm baseline, one pixel of disparity is millimetres of depth, and the network's tips are
several pixels off. Jaws are thin, and the tissue around and between them lies at another depth,
so pixels count by how little they look like tissue: instruments are grey, and tissue is red.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from repfpn_detector.arrays import Floats
from repfpn_detector.media.encodings import Picture
from repfpn_detector.tracking.rig import Array, Lens

RADIUS = 22
"""Of what is matched, in a patch's own pixels."""
SEARCH = 12
LEAST_LIKENESS = 0.6
"""The weighted correlation below which nothing was found."""
GREY, RED = 0.12, 0.3
"""(red - green) / red of a pixel that is surely instrument, and of one that is surely tissue."""
BLUR = 0.9
SLANT = 0.12
"""The usual change of disparity from one pixel to the next, on a tool that points into depth."""
SAMPLES = 20
"""Neighbouring pixels err alike, so a window counts as only this many measurements."""
ROUNDS = 3

_Y, _X = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].astype(np.float32)
_TAPER = (1 - (_X[0] / RADIUS) ** 2) / (1 - (_X[0] / RADIUS) ** 2).sum()
_WINDOW = np.outer(_TAPER, _TAPER)
_MIDDLE = np.s_[SEARCH:-SEARCH, SEARCH:-SEARCH]


class Patch(NamedTuple):
    """A square of an image, rectified."""

    pixels: Floats
    """(side, side, 2): how much each pixel is instrument, and that times its brightness."""
    ray: Array
    """Of its centre, as `Lens.rectify` gives it."""

    @classmethod
    def around(cls, picture: Picture, lens: Lens, centre: Array, step: float) -> Patch:
        """`centre` is in the picture's pixels, and `step` is the slope that a pixel will span."""
        ray, *beside = lens.rectify(centre + np.eye(3, 2, -1))
        side = 2 * (RADIUS + SEARCH) + 1
        linear = np.linalg.inv(np.transpose(beside - ray)) * step / 2
        shift = centre - 0.5 - linear.sum(axis=1) * (side - 0.5)
        doubled = cv2.warpAffine(
            picture.pixels,
            np.column_stack([linear, shift]),
            (2 * side, 2 * side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        colours = cv2.resize(doubled, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
        green, red = colours[..., 1], colours[..., 0 if picture.rgb else 2]
        instrument = ((RED - (red - green) / (red + 10)) / (RED - GREY)).clip(0, 1)
        features = cv2.merge([instrument, instrument * green * (1 / 128)])
        return cls(cv2.GaussianBlur(features, (0, 0), BLUR), ray)

    def shifted(self, offset: Array) -> Floats:
        """The pixels around a point this far from the centre."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix, size = np.column_stack([np.eye(2), offset]), self.pixels.shape[:2]
        return cv2.warpAffine(self.pixels, matrix, size, None, flags, cv2.BORDER_REPLICATE)


def align(
    wanted: Patch, scene: Patch, expected: Array, spread: Array, *, slanted: bool
) -> tuple[Array, Array] | None:
    """Where the centre of `wanted` lies in `scene`, from its centre, and that offset's covariance.

    A straight jaw fixes no position along itself, so there the offset stays near `expected`, whose
    standard deviations are `spread`. All are in a patch's pixels.
    """
    pattern = _centred(wanted.pixels[_MIDDLE])
    weighted = pattern * _WINDOW[..., None]
    energy = float(np.vdot(weighted, pattern)) + 1e-9
    likeness = _likeness(scene.pixels, weighted / energy**0.5)
    rows, columns = np.ogrid[-SEARCH : SEARCH + 1, -SEARCH : SEARCH + 1]
    unlikely = ((columns - expected[0]) / spread[0]) ** 2 + ((rows - expected[1]) / spread[1]) ** 2
    costs = SAMPLES * np.log(1.02 - likeness.clip(max=1)) + np.minimum(unlikely, SAMPLES)
    row, column = np.unravel_index(costs.argmin(), costs.shape)
    if likeness[row, column] < LEAST_LIKENESS or {row, column} & {0, 2 * SEARCH}:
        return None

    # Gauss-Newton on the offset and on the change of its x along x and along y.
    across, down = (
        cv2.Sobel(pattern, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))
    )
    slopes = np.stack([across, down, across * _X[..., None], across * _Y[..., None]]).reshape(4, -1)
    leverage = slopes * _WINDOW.repeat(2)
    curvature = leverage @ slopes.T
    prior, stiffness = np.array([*expected, 0, 0]), np.array([*spread, SLANT, SLANT]) ** -2.0
    stiffness[2:] *= 1 if slanted else 1e6
    state = np.array([column - SEARCH, row - SEARCH, 0.0, 0.0])
    if unlikely[row, column] > SAMPLES:  # The images overrule what was expected.
        prior = state.copy()
    for _ in range(ROUNDS):
        x, y, stretch, shear = state.tolist()
        maps = _X * (1 + stretch) + _Y * shear + (x + RADIUS + SEARCH), _Y + (y + RADIUS + SEARCH)
        seen = _centred(
            cv2.remap(scene.pixels, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        )
        gain = (energy / (np.vdot(seen * _WINDOW[..., None], seen) + 1e-9)) ** 0.5
        residuals = (pattern - gain * seen).ravel()
        trust = SAMPLES / (residuals**2 @ _WINDOW.repeat(2) + 0.005 * energy)
        covariance = np.linalg.inv(trust * curvature + np.diag(stiffness))
        state += covariance @ (trust * (leverage @ residuals) + stiffness * (prior - state))
    return state[:2], covariance[:2, :2]


def _centred(pixels: Floats) -> Floats:
    return pixels - _WINDOW.ravel() @ pixels.reshape(-1, 2)


def _likeness(scene: Floats, kernel: Floats) -> Floats:
    """The weighted correlation at every whole offset."""
    means, squares = (
        cv2.sepFilter2D(values, -1, _TAPER, _TAPER)[RADIUS:-RADIUS, RADIUS:-RADIUS]
        for values in (scene, scene * scene)
    )
    spread = np.sqrt(np.maximum((squares - means * means).sum(axis=2), 1e-6))
    return cv2.matchTemplate(scene, kernel, cv2.TM_CCORR) / spread
