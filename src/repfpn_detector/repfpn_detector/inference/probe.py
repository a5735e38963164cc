"""The self-check: a runtime must give the stored answer for the bundle's probe frame."""

from __future__ import annotations

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends.protocol import Backend, infer

CANDIDATES = 12
SCORE_TOLERANCE = 0.15
BOX_TOLERANCE = 0.04
"""A share of the input's longer side. Both tolerances leave room for another chip's rounding."""


class ProbeResult(BaseModel):
    """The graph's strongest candidates, before suppression, so that no threshold is involved."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    rows: list[NonNegativeInt] = Field(min_length=1)
    boxes: list[tuple[float, float, float, float]]
    class_scores: list[list[float]]


def record(backend: Backend, image: Pixels) -> ProbeResult:
    backend.input[:] = image
    boxes, scores, *_ = infer(backend)
    rows = np.argsort(-scores.max(axis=1))[:CANDIDATES]
    return ProbeResult(
        rows=rows.tolist(),
        boxes=boxes[rows].astype(float).round(2).tolist(),
        class_scores=scores[rows].astype(float).round(4).tolist(),
    )


def check(backend: Backend, image: Pixels, expected: ProbeResult) -> None:
    """Raise `BackendError`, naming the difference, unless the backend reproduces `expected`."""

    def failure(cause: str) -> BackendError:
        return BackendError(f"{backend.description} fails the self-check: {cause}")

    if backend.input.shape != image.shape:
        raise failure(f"it takes images of shape {backend.input.shape}, not {image.shape}")
    backend.input[:] = image
    boxes, scores, *_ = infer(backend)
    wanted = np.array(expected.class_scores)
    if len(scores) <= max(expected.rows) or scores[expected.rows].shape != wanted.shape:
        raise failure(f"its output has the wrong shape, {scores.shape}")
    score_error = max(np.abs(scores[expected.rows] - wanted).max(), scores.max() - wanted.max())
    if score_error > SCORE_TOLERANCE:
        raise failure(f"its scores on the probe frame are off by {score_error:.2f}")
    box_error = np.abs(boxes[expected.rows] - np.array(expected.boxes)).max()
    if box_error > BOX_TOLERANCE * max(image.shape):
        raise failure(f"its boxes on the probe frame are off by {box_error:.0f} pixels")
