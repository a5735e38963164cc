"""From the cells of a graph with `votes` to one result a tool.

Every cell on a tool describes all of it, and knows how far off it may be. So each edge is taken
from the cells beside it, the tip and the class from those on the jaws, and a cell belongs to a tool
whose box it matches within its own error. Two crossing tools differ in edges that their cells are
sure of, and stay two.
"""

from __future__ import annotations

import numpy as np

from repfpn_detector.arrays import Floats
from repfpn_detector.inference.backends.protocol import Candidates
from repfpn_detector.inference.detections import Detections
from repfpn_detector.inference.suppression import (
    FAINTEST_VOTE,
    MOST_CANDIDATES,
    MOST_TOOLS,
    overlaps,
)

AGREEMENT = 3.5
"""A cell follows a box that is within this many of its expected errors, on average."""
WITNESSES = 3
"""A tool's score is the mean of this many of its best cells, so one stray cell is no tool."""


def count_votes(cells: Candidates, confidence: float, overlap: float) -> Detections:
    """The tools, best first, in the cells' own pixels. They do not depend on `confidence`."""
    assert cells.votes is not None
    strengths = cells.scores @ np.ones(cells.scores.shape[1], np.float32)
    rows = np.flatnonzero(strengths >= confidence * FAINTEST_VOTE)
    rows = rows[np.argsort(-strengths[rows], kind="stable")[:MOST_CANDIDATES]]
    strengths, boxes, votes = strengths[rows], cells.boxes[rows], cells.votes[rows]
    says = np.square(np.square(votes))
    weights, leading = _group(boxes, strengths, votes[:, :4], says[:, :4], confidence, overlap)

    def mean(values: Floats, say: Floats) -> Floats:
        return weights @ (values * say) / (weights @ say)

    found = mean(boxes, says[:, :4])
    classes = np.exp(mean(np.log(cells.scores[rows] + 1e-12), votes[:, 5:]))
    scores = classes * (leading[:, None] / classes.sum(axis=1, keepdims=True))
    tips = axes = np.full((len(found), 2), np.nan, np.float32)
    if cells.tips is not None:
        pointing = mean(cells.tips[rows], says[:, 4:5])
        pointing[pointing[:, 4] < 0.5] = np.nan
        tips = np.minimum(np.maximum(pointing[:, :2], found[:, :2]), found[:, 2:])
        axes = pointing[:, 2:4] / (np.hypot(pointing[:, 2:3], pointing[:, 3:4]) + 1e-9)
    top = scores.max(axis=1)
    order = np.argsort(-top, kind="stable")[: np.count_nonzero(top >= confidence)]
    return Detections(found[order], scores[order], tips[order], axes[order])


def _group(
    boxes: Floats, strengths: Floats, sureness: Floats, says: Floats, least: float, overlap: float
) -> tuple[Floats, Floats]:
    """For cells sorted best first, (tools, cells) the weight of each in each, and the scores."""
    weights = np.zeros((MOST_TOOLS, len(boxes)), np.float32)
    scores: list[float] = []
    ballots, quarters = np.hstack([boxes * says, says]), np.full(4, 0.25, np.float32)
    free = np.ones(len(boxes), bool)
    while free.any() and len(scores) < MOST_TOOLS:
        leader = int(free.argmax())
        if strengths[leader] < least:
            break
        standing = np.maximum(strengths - FAINTEST_VOTE * strengths[leader], 0) * free
        box, near = boxes[leader], overlaps(boxes[leader : leader + 1], boxes)[0] > overlap
        near[leader] = True
        # The leader sees only part of the tool well; its first followers correct it.
        first = near | ((np.abs(boxes - box) * sureness) @ quarters < AGREEMENT)
        sums = (standing * first) @ ballots
        group = near | ((np.abs(boxes - sums[:4] / sums[4:]) * sureness) @ quarters < AGREEMENT)
        weights[len(scores)] = own = standing * group
        scores.append(float(strengths[own > 0][:WITNESSES].sum()) / WITNESSES)
        free &= ~group
    return weights[: len(scores)], np.array(scores, np.float32)
