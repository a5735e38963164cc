"""Smooth random fields, the raw material of every texture. Sizes are (width, height)."""

from __future__ import annotations

import cv2
import numpy as np

from .arrays import Field


def smooth_noise(rng: np.random.Generator, size: tuple[int, int], cells: int) -> Field:
    """Noise of about unit variance, with `cells` features across its width."""
    rows = max(2, round(cells * size[1] / size[0]))
    grid = rng.standard_normal((rows, cells), dtype=np.float32)
    return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)


def fractal_noise(
    rng: np.random.Generator, size: tuple[int, int], cells: int, octaves: int, decay: float = 0.55
) -> Field:
    """Octaves of smooth noise, each twice as fine as the last and `decay` times as strong."""
    total = smooth_noise(rng, size, cells)
    for octave in range(1, octaves):
        total += decay**octave * smooth_noise(rng, size, cells * 2**octave + 1)
    return total


def lobules(rng: np.random.Generator, size: tuple[int, int], spacing: float) -> Field:
    """Packed domes of height 1, about `spacing` pixels apart."""
    width, height = size
    count = round(1.3 * width * height / spacing**2)
    gaps = np.ones((height, width), np.uint8)
    gaps[rng.integers(height, size=count), rng.integers(width, size=count)] = 0
    distance = cv2.distanceTransform(gaps, cv2.DIST_L2, cv2.DIST_MASK_5)
    domes: Field = np.exp(-2 * (distance / spacing) ** 2)
    return cv2.GaussianBlur(domes, (0, 0), 0.8)
