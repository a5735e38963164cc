"""From the network's many overlapping candidates to one box a tool."""

from __future__ import annotations

import numpy as np

from repfpn_detector.arrays import Floats

MOST_CANDIDATES = 512
MOST_TOOLS = 32
FAINTEST_VOTE = 0.25
"""A candidate helps to place a box if it has this share of the best candidate's score."""


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union of (N, 4) and (M, 4) xyxy boxes, as (N, M)."""
    first, second = first.T[..., None], np.ascontiguousarray(second.T)[:, None]
    low, high, other_low, other_high = first[:2], first[2:], second[:2], second[2:]
    shared = _area(np.maximum(np.minimum(high, other_high) - np.maximum(low, other_low), 0))
    either = _area(high - low) + _area(other_high - other_low) - shared
    return np.divide(shared, np.maximum(either, 1e-9))


def _area(sides: Floats) -> Floats:
    return np.multiply(sides[0], sides[1])


def suppress(
    boxes: Floats, class_scores: Floats, confidence: float, overlap: float
) -> tuple[Floats, Floats]:
    """Merge (N, 4) candidates with (N, classes) scores into tools, best first.

    Classes play no part in the grouping, so a tool whose class is in doubt is still one tool.
    It takes the scores of its best candidate and the score-weighted mean of its candidates' boxes,
    which is steadier than any one of them and does not depend on `confidence`.
    """
    flat = np.flatnonzero(class_scores.ravel() >= confidence * FAINTEST_VOTE)
    rows = np.unique(flat // class_scores.shape[1])
    scores = class_scores[rows].max(axis=1)
    order = np.argsort(-scores, kind="stable")[:MOST_CANDIDATES]
    rows, scores = rows[order], scores[order]
    boxes = boxes[rows]

    merged: list[Floats] = []
    leaders: list[int] = []
    free = np.ones(len(rows), bool)
    while free.any() and len(leaders) < MOST_TOOLS:
        leader = int(free.argmax())
        if scores[leader] < confidence:
            break
        group = free & (overlaps(boxes[leader : leader + 1], boxes)[0] > overlap)
        group[leader] = True
        votes = np.where(group, np.maximum(scores - FAINTEST_VOTE * scores[leader], 0), 0)
        merged.append(votes @ boxes / votes.sum())
        leaders.append(int(rows[leader]))
        free &= ~group
    return np.array(merged, np.float32).reshape(-1, 4), class_scores[leaders]
