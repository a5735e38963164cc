"""The wet, breathing surface behind the tools.

It is painted and lit once, on a fixed grid over the left eye's view, and warped for each frame.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from .anatomy import Anatomy, draw_anatomy
from .arrays import Field, Pixels
from .camera import HALF_VIEW, MM_PER_METRE, Eye, StereoCamera
from .lighting import Lighting
from .noise import fractal_noise, smooth_noise
from .vessels import grow_vessels

TEXTURE = (720, 576)
LAYOUT = (360, 288)  # organs and their shading need half the detail
MESH = (160, 128)  # where the warp is worked out
MARGIN = 1.16  # the texture's extent over the view's: room for breathing and for the right eye
BLOOD_ABSORBS = (0.72, 0.85, 0.27)  # BGR


class Tissue:
    """A surface that is nowhere closer than `nearest` millimetres."""

    def __init__(
        self, rng: np.random.Generator, camera: StereoCamera, lighting: Lighting, nearest: float
    ) -> None:
        self._camera = camera
        anatomy = draw_anatomy(rng, LAYOUT)
        depth = nearest + (anatomy.height.max() - anatomy.height)
        self._inverse_depth = cv2.GaussianBlur(1 / depth, (0, 0), 2)

        matte = _paint(rng, anatomy, lighting, depth)
        self._textures = [
            self._to_camera_scale(cv2.add(matte, cv2.merge([glints] * 3)))
            for glints in _glints(rng, anatomy)
        ]
        self._period = rng.uniform(3.5, 5.5)
        self._phase = rng.uniform(0, 2 * math.pi)
        self._sway = [0.003 * smooth_noise(rng, MESH, 3) + rng.uniform(-0.004, 0.004) for _ in "xy"]

    def render(self, seconds: float, eye: Eye) -> Pixels:
        """One eye's (H, W, 3) BGR picture."""
        breath = math.sin(2 * math.pi * seconds / self._period + self._phase)
        inhaled = 0.5 + 0.5 * breath
        texture = cv2.addWeighted(self._textures[0], 1 - inhaled, self._textures[1], inhaled, 0)
        u, v = self._warp(breath, eye)
        size = (self._camera.width, self._camera.height)
        columns = cv2.resize(u * texture.shape[1] - 0.5, size)
        rows = cv2.resize(v * texture.shape[0] - 0.5, size)
        image = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(image, np.uint8)

    def _warp(self, breath: float, eye: Eye) -> tuple[Field, Field]:
        """The texture coordinates, 0 to 1, that an eye sees at each node of the mesh."""
        x, y = np.meshgrid(*((np.arange(n, dtype=np.float32) + 0.5) / n for n in MESH))
        parallax = self._camera.offset(eye) * MM_PER_METRE / (2 * HALF_VIEW[0])

        def seen_by_left_eye(left_x: Field) -> tuple[Field, Field]:
            sway_x, sway_y = (breath * _sample(sway, left_x, y) for sway in self._sway)
            return (left_x - 0.5) / MARGIN + 0.5 + sway_x, (y - 0.5) / MARGIN + 0.5 + sway_y

        u, v = seen_by_left_eye(x)
        for _ in range(3 if parallax else 0):  # the disparity depends on the point that it leads to
            u, v = seen_by_left_eye(x + parallax * _sample(self._inverse_depth, u, v))
        return u, v

    def _to_camera_scale(self, texture: Field) -> Field:
        """Shrink a texture that a small image would alias."""
        if 1.5 * self._camera.width * MARGIN > TEXTURE[0]:
            return texture
        shrink = max(2, round(TEXTURE[0] / (self._camera.width * MARGIN)))
        size = (max(1, TEXTURE[0] // shrink), max(1, TEXTURE[1] // shrink))
        return cv2.resize(texture, size, interpolation=cv2.INTER_AREA)


def _sample(field: Field, u: Field, v: Field) -> Field:
    columns, rows = u * field.shape[1] - 0.5, v * field.shape[0] - 0.5
    return cv2.remap(field, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _slopes(height: Field) -> tuple[Field, Field]:
    per_mm = height.shape[1] / 120 / 8  # the texture spans about 120 mm; Sobel's gain is 8
    return cv2.Sobel(height, -1, 1, 0, scale=per_mm), cv2.Sobel(height, -1, 0, 1, scale=per_mm)


def _paint(rng: np.random.Generator, anatomy: Anatomy, lighting: Lighting, depth: Field) -> Field:
    """The lit tissue without its highlights, as uint8 BGR."""
    x = np.linspace(-1, 1, LAYOUT[0], dtype=np.float32) * HALF_VIEW[0] * MARGIN
    y = np.linspace(-1, 1, LAYOUT[1], dtype=np.float32)[:, None] * HALF_VIEW[1] * MARGIN
    slope_x, slope_y = _slopes(anatomy.height)
    facing = (1 + slope_x**2 + slope_y**2) ** -0.25
    hollow = np.maximum(cv2.blur(anatomy.height, (21, 21)) - anatomy.height, 0)
    light: Field = lighting.beam(x, y) * (float(depth.mean()) / depth) ** 1.7
    light *= (0.45 + 0.55 * facing) * (1 + 0.1 * np.tanh(slope_y)) / (1 + 0.09 * hollow)
    light *= 0.95 / float(np.percentile(light[::4, ::4], 93))  # automatic exposure

    mottle = fractal_noise(rng, LAYOUT, 6, 5, 0.7)
    stains = np.clip(2 * (fractal_noise(rng, LAYOUT, 7, 4) - rng.uniform(1.5, 3.2)), 0, 1.4)
    blood: Field = cv2.resize(0.075 * mottle + 0.09 * hollow + stains, TEXTURE)
    patchy = np.clip(0.65 + 0.35 * smooth_noise(rng, LAYOUT, 9), 0.05, 1.1)
    vessels = grow_vessels(rng, TEXTURE, trees=int(rng.integers(12, 30)))
    blood += vessels * cv2.resize(anatomy.vessels * patchy, TEXTURE)
    blood += 0.035 * smooth_noise(rng, TEXTURE, 260)

    channels: list[Field] = []
    for channel, absorbs in enumerate(BLOOD_ABSORBS):
        lit = anatomy.colour[..., channel] * light * lighting.tint[channel]
        lit = cv2.resize(lit, TEXTURE) * np.exp(-absorbs * blood)
        channels.append(cv2.convertScaleAbs(lit, alpha=245, beta=10))
    return cv2.merge(channels)


def _glints(rng: np.random.Generator, anatomy: Anatomy) -> list[Field]:
    """The lamp's uint8 reflection in the film of fluid, breathing out and breathing in."""
    ripples = rng.uniform(0.03, 0.09) * smooth_noise(rng, LAYOUT, 110)
    slope_x, slope_y = (
        cv2.resize(slope, TEXTURE, interpolation=cv2.INTER_CUBIC)
        for slope in _slopes(anatomy.height + ripples)
    )
    # A surface mirrors the lamp where it is square to the ray.
    slope_x = slope_x - np.linspace(-0.6, 0.6, TEXTURE[0], dtype=np.float32)
    slope_y = slope_y - np.linspace(-0.5, 0.5, TEXTURE[1], dtype=np.float32)[:, None]
    wetness = cv2.resize(np.clip(0.7 + 0.6 * smooth_noise(rng, LAYOUT, 7), 0.05, 1.4), TEXTURE)
    sharpness = rng.uniform(130, 330)
    glints = []
    for tilt in (-0.035, 0.035):
        miss = slope_x**2 + (slope_y + tilt) ** 2
        glare = wetness / (1 + (sharpness * miss) ** 2) + 0.07 / (1 + 9 * miss)
        glints.append(cv2.convertScaleAbs(glare, alpha=190))
    return glints
