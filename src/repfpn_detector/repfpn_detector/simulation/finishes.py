"""The surfaces of instruments, as small textures.

A finish is (WIDTH, LENGTH, 4): matte BGR, then how much of a mirror it is. Columns run along a rod
from its start; rows run across it, and are the same on its front and back.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Field
from .noise import smooth_noise

LENGTH, WIDTH = 128, 32
Paint = tuple[float, float, float, float]

STEEL: Paint = (0.12, 0.12, 0.12, 1.0)
SATIN: Paint = (0.5, 0.49, 0.48, 0.5)
GUNMETAL: Paint = (0.08, 0.08, 0.08, 0.5)
GAP: Paint = (0.04, 0.04, 0.05, 0.08)
RUBBER: Paint = (0.08, 0.075, 0.08, 0.13)
AMBER: Paint = (0.09, 0.3, 0.41, 0.28)
SILICONE: Paint = (0.56, 0.5, 0.5, 0.16)
IVORY: Paint = (0.62, 0.62, 0.62, 0.22)
BRONZE: Paint = (0.08, 0.18, 0.3, 0.4)


@dataclass(frozen=True)
class Mark:
    """A rectangle of paint, in fractions of a rod's length and width."""

    paint: Paint
    along: tuple[float, float]
    across: tuple[float, float] = (0.0, 1.0)


def finish(rng: np.random.Generator, base: Paint, *marks: Mark, grain: float = 0.07) -> Field:
    """Paint with marks on it, streaked along its length and unevenly polished."""
    texture = np.full((WIDTH, LENGTH, 4), base, np.float32)
    for mark in marks:
        left, right = (round(edge * LENGTH) for edge in mark.along)
        top, bottom = (round(edge * WIDTH) for edge in mark.across)
        texture[top:bottom, left:right] = mark.paint
    streaks = cv2.resize(rng.standard_normal((WIDTH, 14), dtype=np.float32), (LENGTH, WIDTH))
    texture[..., 3] *= 1 + 2 * grain * smooth_noise(rng, (LENGTH, WIDTH), 9)
    return cv2.GaussianBlur(texture * (1 + grain * streaks[..., None]), (3, 3), 0.7)


def rings(*positions: float, paint: Paint = GAP, width: float = 0.02) -> list[Mark]:
    """Seams or teeth around a rod."""
    return [Mark(paint, (position, position + width)) for position in positions]


def cable_slot(start: float, end: float) -> list[Mark]:
    """An opening with two drive cables in it."""
    cables = [Mark(SATIN, (start, end), (edge, edge + 0.06)) for edge in (0.38, 0.56)]
    return [Mark(GAP, (start, end), (0.28, 0.72)), *cables]


def carbon(rng: np.random.Generator) -> Field:
    """A shaft: anything from black to a worn olive grey."""
    shade = 0.09 + 0.27 * rng.random() ** 1.5
    return finish(rng, (0.9 * shade, 0.97 * shade, shade, 0.12), grain=0.11)
