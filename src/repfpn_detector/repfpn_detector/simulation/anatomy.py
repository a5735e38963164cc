"""A random abdomen: organs and fat heaped over a folded wall, as maps of height and colour."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Field
from .noise import fractal_noise, lobules, smooth_noise


@dataclass(frozen=True)
class Organ:
    """The surface of one kind of organ."""

    colour: tuple[int, int, int]  # BGR
    vessels: float  # how clearly they show
    lobed: float  # heights in millimetres, like the next
    folded: float


WALLS = (
    Organ((84, 86, 178), vessels=0.9, lobed=0.0, folded=1.6),  # muscle
    Organ((124, 116, 198), vessels=1.0, lobed=0.0, folded=2.2),  # peritoneum
    Organ((96, 78, 165), vessels=0.7, lobed=0.6, folded=2.2),  # dissected bed
)
ORGANS = (
    Organ((142, 138, 226), vessels=0.8, lobed=0.2, folded=1.0),  # bowel
    Organ((116, 112, 214), vessels=0.6, lobed=2.0, folded=0.5),  # mesentery
    Organ((160, 132, 192), vessels=0.9, lobed=0.0, folded=0.1),  # kidney
    Organ((70, 60, 128), vessels=0.15, lobed=0.0, folded=0.1),  # liver
    Organ((122, 156, 226), vessels=0.45, lobed=1.6, folded=0.3),  # fat
    Organ((178, 170, 226), vessels=1.0, lobed=0.1, folded=2.0),  # fascia
)


@dataclass(frozen=True)
class Anatomy:
    """Maps over the left eye's view."""

    height: Field  # (H, W) millimetres towards the camera
    colour: Field  # (H, W, 3) BGR, 0 to 1
    vessels: Field  # (H, W) how clearly they show


def draw_anatomy(rng: np.random.Generator, size: tuple[int, int]) -> Anatomy:
    """Lay out organs on a grid of this size."""
    columns, rows = size
    x = np.arange(columns, dtype=np.float32) / columns + 0.028 * fractal_noise(rng, size, 4, 3, 0.4)
    y = np.arange(rows, dtype=np.float32)[:, None] / columns
    y = y + 0.028 * fractal_noise(rng, size, 4, 3, 0.4)

    height = 4 * smooth_noise(rng, size, 4) + rng.uniform(0, 22) * y
    floor = height.copy()
    labels = np.zeros((rows, columns), np.uint8)
    organs = [WALLS[rng.integers(len(WALLS))]]
    for label in range(1, rng.integers(5, 13)):
        organs.append(ORGANS[rng.integers(len(ORGANS))])
        dome = floor + _dome(rng, x, y)
        labels[dome > height] = label
        height = np.maximum(height, dome)

    colours = np.array([organ.colour for organ in organs]) / 255
    colours = 0.65 * colours + 0.35 * colours[0]
    colours *= rng.normal(1, 0.018, colours.shape) * rng.uniform(0.88, 1.05, (len(organs), 1))
    surfaces = np.array([(organ.vessels, organ.lobed, organ.folded) for organ in organs])
    colour, surface = (
        cv2.GaussianBlur(table.astype(np.float32).take(labels, axis=0), (0, 0), blur)
        for table, blur in ((colours, 1.2), (surfaces, 1.5))
    )
    height += 2 * surface[..., 1] * lobules(rng, size, rng.uniform(9, 20))
    height += surface[..., 2] * _folds(rng, x, y)
    return Anatomy(cv2.GaussianBlur(height, (0, 0), 0.9), colour, surface[..., 0].copy())


def _turn(rng: np.random.Generator, x: Field, y: Field) -> tuple[Field, Field]:
    angle = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return cos * x + sin * y, cos * y - sin * x


def _dome(rng: np.random.Generator, x: Field, y: Field) -> Field:
    """An ellipsoid's height over the wall, and far below the wall outside its outline."""
    along, across = _turn(rng, x - rng.uniform(0, 1), y - rng.uniform(0.05, 0.85))
    radius = rng.uniform(0.07, 0.22)
    inside = 1 - (along / (radius * rng.uniform(1, 2.8))) ** 2 - (across / radius) ** 2
    dome: Field = 120 * radius * np.sqrt(np.maximum(inside, 0)) + 100 * np.minimum(inside, 0)
    return dome


def _folds(rng: np.random.Generator, x: Field, y: Field) -> Field:
    """Long rounded ridges with sharp creases between them."""
    along, across = _turn(rng, x, y)
    pattern = fractal_noise(rng, (256, 256), 12, 2)
    ridges = cv2.remap(
        pattern, 60 * along, 330 * across, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    folds: Field = np.sqrt(ridges**2 + 0.02)
    return folds
