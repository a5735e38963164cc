"""The endoscope's lamp, which sits at the camera, and what polished steel reflects."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Field
from .noise import smooth_noise

REFLECTION_SIZE = 96


@dataclass(frozen=True)
class Lighting:
    """Brightness is in display units, where 1 is white."""

    tint: Field  # (3,) BGR gain: exposure and white balance
    aim: tuple[float, float]  # the middle of the beam, as slopes x / z and y / z
    falloff: float  # how quickly the beam fades away from its middle
    reflection: Field  # (S, S, 3): a steel ball as the camera sees it

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Lighting:
        """A random lamp."""
        tint = rng.uniform(0.85, 1.15) * rng.normal(1, (0.035, 0.015, 0.015))
        aim = rng.uniform(-0.12, 0.12), rng.uniform(-0.05, 0.14)
        return cls(tint.astype(np.float32), aim, rng.uniform(1.2, 4.0), _steel_ball(rng))

    def beam(self, x: Field, y: Field) -> Field:
        """The lamp's strength along the rays with these slopes."""
        spread = self.falloff * (x - self.aim[0]) ** 2 + self.falloff * (y - self.aim[1]) ** 2
        strength: Field = 1 / (1 + spread)
        return strength


def _steel_ball(rng: np.random.Generator) -> Field:
    """The lamp's glare in the middle, light and dark bands around it, red tissue at the rim."""
    size = (REFLECTION_SIZE, REFLECTION_SIZE)
    axis = np.linspace(-1, 1, REFLECTION_SIZE, dtype=np.float32)
    radius = np.hypot(axis, axis[:, None] + 0.12)
    bands = np.tanh(1.8 * smooth_noise(rng, size, 9))
    white = 0.75 * np.exp(-((radius / 0.3) ** 2)) + (0.4 + 0.24 * bands) * np.exp(-1.5 * radius**2)
    rim = 0.22 * np.minimum(radius, 1) ** 4
    ball: Field = cv2.merge([1.03 * white + 0.25 * rim, white + 0.2 * rim, 0.98 * white + rim])
    return ball
