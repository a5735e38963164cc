"""Augmentations that move pixels. Masks move with them, so boxes stay tight after a rotation."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from repfpn_detector.inference.letterbox import PADDING, resample
from repfpn_training.config import AugmentationConfig
from repfpn_training.data.sample import Sample

UPRIGHT_SHARE = 0.4
UPSIDE_DOWN_SHARE = 0.15
MOST_COVERED = 0.3
"""A pasted tool may hide this share of another."""
LEAST_KEPT = 0.45
"""The share of a pasted tool that must be in view."""
PASTE_ATTEMPTS = 4


def warp(
    sample: Sample, size: tuple[int, int], config: AugmentationConfig, rng: np.random.Generator
) -> Sample:
    """Mirror, turn, zoom and shift the picture onto a canvas of (width, height)."""
    source, canvas = np.array(sample.size), np.array(size)
    zoom = np.exp(rng.uniform(*np.log(config.zoom)))
    scale = (canvas / source).min() * zoom * np.exp(rng.uniform(-0.08, 0.08, 2))
    # Shrinking first, with every pixel counted, keeps the warp from aliasing.
    width, height = np.maximum(1, np.rint(source * np.minimum(scale, 1))).astype(int).tolist()
    image = resample(sample.image, (width, height))

    angle = 0.0 if rng.random() < UPRIGHT_SHARE else rng.uniform(-1, 1) * config.rotation
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    mirror = np.where(rng.random(2) < (0.5, UPSIDE_DOWN_SHARE), -1, 1)
    linear = np.array([[cosine, -sine], [sine, cosine]]) * scale * mirror
    slack = np.abs(source * scale - canvas) / 2 + 0.03 * canvas
    centre = (canvas - 1) / 2 + rng.uniform(-1, 1, 2) * slack

    def matrix(shape: tuple[int, ...]) -> NDArray[np.float64]:
        own = np.array(shape[1::-1])
        stretched = linear * source / own
        return np.column_stack([stretched, centre - stretched @ ((own - 1) / 2)])

    instances = sample.instances
    return Sample(
        cv2.warpAffine(image, matrix(image.shape), size, borderValue=(PADDING,) * 3),
        cv2.warpAffine(instances, matrix(instances.shape), size, flags=cv2.INTER_NEAREST),
        sample.class_ids,
    )


def paste(
    sample: Sample, donor: Sample, tool: int, config: AugmentationConfig, rng: np.random.Generator
) -> Sample:
    """Add a tool from another frame, so that a class cannot be told from its video's tissue.

    A real tool comes in from outside the view, so wherever the donor's frame cut the tool off, the
    cut has to land outside the canvas. If no such place is found, nothing is pasted.
    """
    mask = donor.mask(tool)
    marked = mask * np.uint8(2)
    marked[3:-3, 3:-3] = mask[3:-3, 3:-3]
    alone = Sample(donor.image, marked, ())
    enlarging = config.model_copy(update={"zoom": (1.0, max(1.15, config.zoom[1]))})
    whole = cv2.countNonZero(mask) * sample.instances.size / mask.size
    areas = np.bincount(sample.instances.ravel(), minlength=len(sample.class_ids) + 1)
    for _ in range(PASTE_ATTEMPTS):
        moved = warp(alone, sample.size, enlarging, rng)
        on_tool = moved.instances > 0
        hidden = np.bincount(sample.instances[on_tool], minlength=len(areas))
        if (
            (moved.instances[4:-4, 4:-4] < 2).all()
            and on_tool.sum() >= LEAST_KEPT * whole
            and (hidden[1:] <= MOST_COVERED * areas[1:]).all()
        ):
            opacity = cv2.GaussianBlur(on_tool.astype(np.float32), (3, 3), 0.6)
            return Sample(
                cv2.blendLinear(moved.image, sample.image, opacity, 1 - opacity),
                np.where(on_tool, np.uint8(len(sample.class_ids) + 1), sample.instances),
                (*sample.class_ids, donor.class_ids[tool]),
            )
    return sample


def circular_view(sample: Sample, rng: np.random.Generator) -> Sample:
    """Black out the corners, as the optics of many endoscopes do."""
    width, height = sample.size
    radius = rng.uniform(0.5 * width, 0.47 * np.hypot(width, height) + 0.02 * width)
    inside = np.zeros((height, width), np.uint8)
    cv2.circle(inside, (width // 2, height // 2), round(radius), (1,), cv2.FILLED)
    return Sample(sample.image * inside[..., None], sample.instances * inside, sample.class_ids)
