"""Things that are neither the usual tissue nor a tool: shadows, gaps, gauze and other organs.

Without them a network learns that whatever is dark, grey or sharply outlined is a tool.
"""

from __future__ import annotations

import cv2
import numpy as np

from repfpn_detector.arrays import Pixels
from repfpn_detector.simulation.noise import fractal_noise
from repfpn_training.data import appearance

GLINTING_SHARE = 0.35


def clutter(image: Pixels, tissue: Pixels, rng: np.random.Generator) -> Pixels:
    """Add a few ragged shapes, made from `tissue`, which must show no tool."""
    result, tissue = image.copy(), cv2.resize(tissue, image.shape[1::-1])
    height, width = image.shape[:2]
    for _ in range(rng.integers(1, 5)):
        side = min(round(np.exp(rng.uniform(-2, -0.2)) * width), height, width)
        x, y = rng.integers(-side // 2, (width - side // 2, height - side // 2))
        window = result[max(y, 0) : y + side, max(x, 0) : x + side]
        cut = np.s_[max(-y, 0) : height - y, max(-x, 0) : width - x]
        left, top = rng.integers((width - side + 1, height - side + 1))
        surface = _surface(tissue[top : top + side, left : left + side], rng)[cut]
        opacity = _shape(side, rng)[cut]
        window[:] = cv2.blendLinear(surface, window, opacity, 1 - opacity)
    return result


def _shape(side: int, rng: np.random.Generator) -> cv2.typing.MatLike:
    """The opacity of a crumpled ellipse, which is zero along the square's edges."""
    places = np.linspace(-1, 1, side, dtype=np.float32)
    x, y, angle = places, places[:, None], rng.uniform(0, np.pi)
    across = x * float(np.cos(angle)) + y * float(np.sin(angle))
    room = 1 - x * x - y * y
    ragged = fractal_noise(rng, (side, side), int(rng.integers(3, 7)), 3, rng.uniform(0.2, 0.6))
    inside = room - 0.3 - rng.uniform(0, 4) * across**2 + rng.uniform(0.15, 0.4) * ragged
    return (np.minimum(inside, room) * rng.uniform(0.05, 0.4) * side).clip(0, 1)


def _surface(tissue: Pixels, rng: np.random.Generator) -> Pixels:
    """A piece of tissue in any shade from black to white, and often with little colour left."""
    surface = appearance.glare(appearance.tint(tissue, rng), rng)
    saturation = rng.choice((rng.uniform(0, 0.4), rng.uniform(0.4, 1.3)))
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    level = rng.choice((rng.uniform(5, 60), rng.uniform(60, 230)))
    surface = cv2.transform(surface, mixing * level / (np.mean(cv2.mean(surface)[:3]) + 5))
    return appearance.glints(surface, rng) if rng.random() < GLINTING_SHARE else surface
