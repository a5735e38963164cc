"""Augmentations that move pixels. Masks move with them, so boxes stay tight after a rotation.

A picture with boxes alone is not turned, since that would loosen them.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from repfpn_detector.inference.letterbox import PADDING, resample
from repfpn_training.config import AugmentationConfig
from repfpn_training.data.sample import Sample

UPRIGHT_SHARE = 0.4
UPSIDE_DOWN_SHARE = 0.15
BARRED_SHARE = 0.55


def warp(
    sample: Sample, size: tuple[int, int], config: AugmentationConfig, rng: np.random.Generator
) -> Sample:
    """Mirror, turn, zoom and shift the picture onto a canvas of (width, height)."""
    source, canvas = np.array(sample.size), np.array(size)
    zoom = np.exp(rng.uniform(*np.log(config.zoom)))
    scale = (canvas / source).min() * zoom * np.exp(config.aspect * rng.uniform(-1, 1, 2))
    # Shrinking first, with every pixel counted, keeps the warp from aliasing.
    width, height = np.maximum(1, np.rint(source * np.minimum(scale, 1))).astype(int).tolist()
    image = resample(sample.image, (width, height))

    upright = rng.random() < UPRIGHT_SHARE or sample.boxes is not None
    angle = 0.0 if upright else rng.uniform(-1, 1) * config.rotation
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    mirror = np.where(rng.random(2) < (0.5, UPSIDE_DOWN_SHARE), -1, 1)
    linear = np.array([[cosine, -sine], [sine, cosine]]) * scale * mirror
    slack = np.abs(source * scale - canvas) / 2 + 0.03 * canvas
    centre = (canvas - 1) / 2 + rng.uniform(-1, 1, 2) * slack

    def matrix(shape: tuple[int, ...]) -> NDArray[np.float64]:
        own = np.array(shape[1::-1])
        stretched = linear * source / own
        return np.column_stack([stretched, centre - stretched @ ((own - 1) / 2)])

    boxes = None
    if sample.boxes is not None:
        corners = (sample.boxes.reshape(-1, 2, 2) - source / 2) @ linear.T + centre + 0.5
        boxes = np.sort(corners, axis=1).clip(0, canvas).reshape(-1, 4).astype(np.float32)
    return Sample(
        cv2.warpAffine(image, matrix(image.shape), size, borderValue=(PADDING,) * 3),
        cv2.warpAffine(sample.labels, matrix(sample.labels.shape), size, flags=cv2.INTER_NEAREST),
        sample.class_ids,
        boxes,
    )


def narrowed_view(sample: Sample, rng: np.random.Generator) -> Sample:
    """Black out the corners, as many endoscopes do, or two bars, as the letterbox does.

    Boxes alone could not follow that.
    """
    if sample.boxes is not None:
        return sample
    width, height = sample.size
    inside = np.zeros((height, width), np.uint8)
    if rng.random() < BARRED_SHARE:
        x, y = (rng.permutation((0, rng.uniform(0.02, 0.2))) * sample.size).astype(int)
        inside[y : height - y, x : width - x] = 1
    else:
        radius = rng.uniform(0.5 * width, 0.47 * np.hypot(width, height) + 0.02 * width)
        cv2.circle(inside, (width // 2, height // 2), round(radius), (1,), cv2.FILLED)
    return Sample(
        cv2.copyTo(sample.image, inside), cv2.copyTo(sample.labels, inside), sample.class_ids
    )
