"""Choosing the range of each activation from real frames."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray

from repfpn_detector.arrays import Floats, Pixels
from repfpn_training.export.activations import activations

BINS = 2048
LEVELS = 127
OUTLIER = 1.6
"""Times the largest value of a usual frame."""


def channel_peaks(
    model: onnx.ModelProto, names: Sequence[str], images: Sequence[Pixels]
) -> dict[str, Floats]:
    """The largest magnitude in each channel of each tensor, short of rare outliers.

    A few cells at the edge of a few frames can be ten times larger than any other. They carry
    nothing, yet would dominate the squared error and leave all other values only a few levels.
    """
    seen: dict[str, list[Floats]] = {name: [] for name in names}
    for tensors in activations(model, names, images):
        for name, rows in seen.items():
            rows.append(abs(tensors[name]).max(axis=(0, 2, 3)))
    return {
        name: np.max(rows, axis=0).clip(1e-6, OUTLIER * np.median(np.max(rows, axis=1)) + 1e-6)
        for name, rows in seen.items()
    }


def calibrate(
    model: onnx.ModelProto, groups: Sequence[Sequence[str]], images: Sequence[Pixels]
) -> list[float]:
    """The INT8 scale with the least squared error for each group of tensors that share one."""
    names = [name for group in groups for name in group]
    by_name = channel_peaks(model, names, images)
    peaks = [float(max(by_name[name].max() for name in group)) for group in groups]
    histograms = np.zeros((len(groups), BINS))
    for tensors in activations(model, names, images):
        for histogram, group, peak in zip(histograms, groups, peaks, strict=True):
            for name in group:
                magnitudes = abs(tensors[name]).reshape(-1, tensors[name].shape[-1])
                histogram[:] += cv2.calcHist(
                    [magnitudes], [0], None, [BINS], [0, peak * 1.0001]
                ).ravel()
    return [peak * best_clip(h) / LEVELS for h, peak in zip(histograms, peaks, strict=True)]


def best_clip(histogram: NDArray[np.float64]) -> float:
    """The share of a histogram's span to keep: less clips outliers, more makes the steps coarse."""
    magnitudes = (np.arange(len(histogram)) + 0.5) / len(histogram)
    clips = np.linspace(0.05, 1, 96)[:, None]
    steps = clips / LEVELS
    errors = magnitudes - np.minimum(np.rint(magnitudes / steps), LEVELS) * steps
    return float(clips[(errors**2 @ histogram).argmin(), 0])
