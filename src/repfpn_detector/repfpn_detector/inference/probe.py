"""The self-check: a runtime must give the stored answer for the bundle's probe frame."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends.protocol import Backend, infer

CANDIDATES = 12
SCORE_TOLERANCE = 0.15
BOX_TOLERANCE = 0.04
"""A share of the input's longer side. Both tolerances leave room for another chip's rounding."""
AXIS_TOLERANCE = 0.3
"""Of the axis's components, and of the chance that the jaws are in view."""
VOTE_TOLERANCE = 0.5
"""Of the logarithm of a vote, on average."""


class ProbeResult(BaseModel):
    """The graph's strongest candidates, before suppression, so that no threshold is involved."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    rows: list[NonNegativeInt] = Field(min_length=1)
    boxes: list[tuple[float, float, float, float]]
    class_scores: list[list[float]]
    votes: list[list[PositiveFloat]] | None = None
    tips: list[tuple[float, float, float, float, float]] | None = None


def record(backend: Backend, image: Pixels) -> ProbeResult:
    backend.input[:] = image
    boxes, scores, votes, tips = infer(backend)
    rows = np.argsort(-scores.max(axis=1))[:CANDIDATES]
    return ProbeResult(
        rows=rows.tolist(),
        boxes=boxes[rows].astype(float).round(2).tolist(),
        class_scores=scores[rows].astype(float).round(4).tolist(),
        votes=None if votes is None else votes[rows].astype(float).round(6).tolist(),
        tips=None if tips is None else tips[rows].astype(float).round(2).tolist(),
    )


def check(backend: Backend, image: Pixels, expected: ProbeResult) -> None:
    """Raise `BackendError`, naming the difference, unless the backend reproduces `expected`."""

    def failure(cause: str) -> BackendError:
        return BackendError(f"{backend.description} fails the self-check: {cause}")

    if backend.input.shape != image.shape:
        raise failure(f"it takes images of shape {backend.input.shape}, not {image.shape}")
    backend.input[:] = image
    found = infer(backend)

    def pair(name: str, stored: ArrayLike) -> tuple[Floats, Floats]:
        """An output's rows, and what they should be."""
        output, wanted = getattr(found, name), np.array(stored, np.float32)
        if output is None:
            raise failure(f"it gives no {name}")
        if len(output) <= max(expected.rows) or output[expected.rows].shape != wanted.shape:
            raise failure(f"its {name} have the wrong shape, {output.shape}")
        return output[expected.rows], wanted

    def limit(name: str, errors: ArrayLike, tolerance: float) -> None:
        if (error := np.abs(errors).max()) > tolerance:
            raise failure(f"its {name} on the probe frame are off by {error:.2f}")

    pixels = BOX_TOLERANCE * max(image.shape)
    scores, wanted = pair("scores", expected.class_scores)
    limit("scores", np.append(scores - wanted, found.scores.max() - wanted.max()), SCORE_TOLERANCE)
    limit("boxes", np.subtract(*pair("boxes", expected.boxes)), pixels)
    if expected.tips:
        errors = np.subtract(*pair("tips", expected.tips))
        limit("tips", errors[:, :2], pixels)
        limit("axes", errors[:, 2:], AXIS_TOLERANCE)
    if expected.votes:
        ratios = np.divide(*pair("votes", expected.votes)).clip(min=1e-9)
        limit("votes", np.abs(np.log(ratios)).mean(axis=0), VOTE_TOLERANCE)
