"""Aligning two views of a tool's jaws, to a fraction of a pixel.

With a 5 mm baseline, one pixel of disparity is millimetres of depth, and the network's tips are
several pixels off. Jaws are thin, and the tissue around and between them lies at another depth,
so pixels count by how little they look like tissue: instruments are grey, and tissue is red.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from repfpn_detector.arrays import Floats
from repfpn_detector.media.encodings import Picture
from repfpn_detector.tracking.rig import Array, Lens

JAW_RADIUS = 0.007
"""Metres around the tip that are matched."""
RADIUS = 22
"""The same in a patch's own pixels."""
SEARCH = 12
LEAST_LIKENESS = 0.6
"""The weighted correlation below which nothing was found."""
GREY, RED = 0.12, 0.3
"""(red - green) / red of a pixel that is surely instrument, and of one that is surely tissue."""
BLUR = 0.9
TEXTURE = 11
"""Pixels. What is coarser on tissue is shading, which differs between the eyes."""
SLANT = 0.12
"""The usual change of disparity from one pixel to the next, on a tool that points into depth."""
SAMPLES = 20
"""Neighbouring pixels err alike, so a window counts as only this many measurements."""
ROUNDS = 3

_SIDE = 2 * RADIUS + 1
_MIDDLE = np.s_[SEARCH:-SEARCH, SEARCH:-SEARCH]
_OFFSETS = np.arange(-SEARCH, SEARCH + 1)
_TAPER = 1 - np.linspace(-1, 1, _SIDE, dtype=np.float32) ** 2
_TAPER /= _TAPER.sum()
_TAPERS = np.array([np.pad(_TAPER, (SEARCH + n, SEARCH - n)) for n in _OFFSETS])
"""The taper at each offset along a patch's side."""
_WEIGHTS = np.outer(_TAPER, _TAPER).ravel()
# These three are flat, with a value for each channel: numpy is slow to repeat along a short axis.
_WINDOW = _WEIGHTS.repeat(2)
_Y, _X = (np.indices((_SIDE, _SIDE, 2), np.float32)[:2] - RADIUS).reshape(2, -1)


class Patch(NamedTuple):
    """A square of an image, rectified."""

    pixels: Floats
    """(side, side, 2): how much each pixel is instrument, and that times its brightness."""
    ray: Array
    """Of its centre, as `Lens.rectify` gives it."""

    @classmethod
    def around(cls, picture: Picture, lens: Lens, centre: Array, step: float) -> Patch:
        """`centre` is in the picture's pixels, and `step` is the slope that a pixel will span."""
        instrument, green, _, ray = _square(picture, lens, centre, step)
        features = cv2.merge([instrument, instrument * green * (1 / 128)])
        return cls(cv2.GaussianBlur(features, (0, 0), BLUR), ray)

    @classmethod
    def of_tissue(cls, picture: Picture, lens: Lens, centre: Array, step: float) -> Patch:
        """The same square with the tissue's texture, in green and red, and nothing of any tool."""
        instrument, green, red, ray = _square(picture, lens, centre, step)
        clear = cv2.erode((instrument < 0.5).astype(np.float32), None, iterations=2)[..., None]
        colours = cv2.merge([green, red])
        sums = cv2.blur(np.dstack([colours * clear, clear]), (TEXTURE, TEXTURE))
        texture = (colours - sums[..., :2] / (sums[..., 2:] + 1e-3)) * clear
        return cls(cv2.GaussianBlur(texture * (1 / 128), (0, 0), BLUR), ray)

    def shifted(self, offset: Array) -> Floats:
        """The pixels around a point this far from the centre."""
        return _sample(self.pixels, np.column_stack([np.eye(2), offset]), len(self.pixels))


def align(
    wanted: Patch, scene: Patch, expected: Array, spread: Array, *, slanted: bool
) -> tuple[Array, Array] | None:
    """Where the centre of `wanted` lies in `scene`, from its centre, and that offset's covariance.

    A straight jaw fixes no position along itself, so there the offset stays near `expected`, whose
    standard deviations are `spread`. All are in a patch's pixels.
    """
    pattern = _centred(wanted.pixels[_MIDDLE])
    weighted = pattern * _WINDOW
    energy = float(weighted @ pattern) + 1e-9
    likeness = _likeness(scene.pixels, (weighted / energy**0.5).reshape(_SIDE, _SIDE, 2))
    columns, rows = ((_OFFSETS - expected[:, None]) / spread[:, None]) ** 2
    unlikely = columns + rows[:, None]
    costs = SAMPLES * np.log(1.02 - likeness.clip(max=1)) + np.minimum(unlikely, SAMPLES)
    row, column = np.unravel_index(costs.argmin(), costs.shape)
    if likeness[row, column] < LEAST_LIKENESS or {row, column} & {0, 2 * SEARCH}:
        return None

    # Gauss-Newton on the offset and on the change of its x along x and along y.
    across, down = (
        cv2.Sobel(pattern.reshape(_SIDE, _SIDE, 2), -1, *order, ksize=1, scale=0.5).ravel()
        for order in ((1, 0), (0, 1))
    )
    slopes = np.array([across, down, across * _X, across * _Y])
    leverage = slopes * _WINDOW
    curvature = leverage @ slopes.T
    prior, stiffness = np.array([*expected, 0, 0]), np.array([*spread, SLANT, SLANT]) ** -2.0
    stiffness[2:] *= 1 if slanted else 1e6
    state = np.array([column - SEARCH, row - SEARCH, 0.0, 0.0])
    if unlikely[row, column] > SAMPLES:  # The images overrule what was expected.
        prior = state.copy()
    for _ in range(ROUNDS):
        x, y, stretch, shear = state.tolist()
        left, top = x + SEARCH - RADIUS * (stretch + shear), y + SEARCH
        matrix = np.array([[1 + stretch, shear, left], [0, 1, top]])
        seen = _centred(_sample(scene.pixels, matrix, _SIDE))
        residuals = pattern - (energy / (float(seen**2 @ _WINDOW) + 1e-9)) ** 0.5 * seen
        trust = SAMPLES / (float(residuals**2 @ _WINDOW) + 0.005 * energy)
        covariance = cv2.invert(trust * curvature + np.diag(stiffness))[1]
        state += covariance @ (trust * (leverage @ residuals) + stiffness * (prior - state))
    return state[:2], covariance[:2, :2]


def _square(
    picture: Picture, lens: Lens, centre: Array, step: float
) -> tuple[Floats, Floats, Floats, Array]:
    """How much each of a patch's pixels is instrument, their green and red, and its ray."""
    ray, *beside = lens.rectify(centre + np.eye(3, 2, -1))
    side = 2 * (RADIUS + SEARCH) + 1
    linear = cv2.invert(np.transpose(beside - ray))[1] * (step / 2)
    shift = centre - 0.5 - linear.sum(axis=1) * (side - 0.5)
    doubled = _sample(picture.pixels, np.column_stack([linear, shift]), 2 * side)
    colours = cv2.split(cv2.resize(doubled, (side, side), interpolation=cv2.INTER_AREA))
    green, red = (colours[n].astype(np.float32) for n in (1, 0 if picture.rgb else 2))
    instrument = ((RED - (red - green) / (red + 10)) / (RED - GREY)).clip(0, 1)
    return instrument, green, red, ray


def _sample(pixels: NDArray[Any], matrix: Array, side: int) -> NDArray[Any]:
    """A square, each of whose pixels comes from where the 2x3 matrix takes it."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (side, side), None, flags, cv2.BORDER_REPLICATE)


def _centred(pixels: Floats) -> Floats:
    """Flat, and each channel less its weighted mean."""
    means = _WEIGHTS @ pixels.reshape(-1, 2)
    return cv2.subtract(pixels, (*means.tolist(), 0, 0)).ravel()


def _likeness(scene: Floats, kernel: Floats) -> Floats:
    """The weighted correlation at every whole offset."""
    channels = np.array(cv2.split(scene))
    means, squares = (_TAPERS @ values @ _TAPERS.T for values in (channels, channels * channels))
    spread = np.sqrt(np.maximum((squares - means * means).sum(axis=0), 1e-6))
    return cv2.matchTemplate(scene, kernel, cv2.TM_CCORR) / spread
