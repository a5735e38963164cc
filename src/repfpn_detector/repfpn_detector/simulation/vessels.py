"""Branching blood vessels."""

from __future__ import annotations

import cv2
import numpy as np

from .arrays import Field

STEPS = 12  # points along one branch
SUBPIXEL_BITS = 3


def grow_vessels(rng: np.random.Generator, size: tuple[int, int], trees: int) -> Field:
    """How much blood lies over each pixel, from 0 to 1, for this many trees of vessels."""
    starts = rng.uniform((0, 0), size, (trees, 2))
    headings = rng.uniform(0, 2 * np.pi, trees)
    generations = []
    for stride, thickness, shade in ((20, 3, 230), (10, 2, 160), (6, 1, 170), (3.5, 1, 100)):
        angles = headings[:, None] + rng.normal(0, 0.2, (len(starts), STEPS)).cumsum(axis=1)
        angles += rng.normal(0, 0.25, angles.shape)
        steps = stride * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        steps[:, 0] = 0
        paths = starts[:, None] + steps.cumsum(axis=1)  # (branches, STEPS, 2)
        generations.append((paths, thickness, shade))

        parents = np.repeat(np.arange(len(paths)), 3)
        forks = rng.integers(2, STEPS, len(parents))
        forks[::3] = STEPS - 1  # every branch also carries on, thinner
        starts = paths[parents, forks]
        headings = angles[parents, forks] + rng.normal(0, 0.7, len(parents))

    canvas = np.zeros(size[::-1], np.uint8)
    for paths, thickness, shade in reversed(generations):
        lines = list((paths * 2**SUBPIXEL_BITS).astype(np.int32))
        cv2.polylines(canvas, lines, False, (shade,), thickness, cv2.LINE_AA, SUBPIXEL_BITS)
    return cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), 0.8)
