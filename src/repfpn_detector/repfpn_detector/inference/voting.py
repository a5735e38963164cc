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
    overlaps_of,
)

AGREEMENT = 3.5
"""A cell follows a box that is within this many of its expected errors, on average."""
WITNESSES = 3
"""A tool's score is the mean of this many of its best cells, so one stray cell is no tool."""

# What a cell votes on, in the order in which `count_votes` packs it.
_BOX, _TIP, _AXIS, _CLASSES = slice(4), slice(4, 6), slice(6, 8), slice(9, None)
_PLACE = slice(9)
"""All but the classes: the box, the tip, the axis, and whether the jaws are seen."""


def count_votes(cells: Candidates, confidence: float, overlap: float) -> Detections:
    """The tools, best first, in the cells' own pixels. They do not depend on `confidence`.

    The axes are means, not yet of unit length.
    """
    assert cells.votes is not None
    class_count = cells.scores.shape[1]
    strengths = cells.scores.dot(np.ones(class_count, np.float32))
    rows = (strengths >= confidence * FAINTEST_VOTE).nonzero()[0]
    rows = rows[(-strengths[rows]).argsort(kind="stable")[:MOST_CANDIDATES]]
    # From here on a cell is a column, since numpy is quick only along long rows.
    boxes, scores, votes = (each.T.take(rows, 1) for each in (*cells[:2], cells.votes))
    tips = (
        np.zeros((5, len(rows)), np.float32) if cells.tips is None else cells.tips.T.take(rows, 1)
    )
    values = np.concatenate([boxes, tips, np.log(scores + 1e-12)])
    says = votes.repeat((1, 1, 1, 1, 5, class_count), axis=0)
    says[_PLACE] = np.square(np.square(says[_PLACE]))
    ballots = np.concatenate([values * says, says])
    totals, leading = _group(boxes, strengths[rows], votes[_BOX], ballots, confidence, overlap)

    means = totals[:, : len(values)] / totals[:, len(values) :]
    classes = np.exp(means[:, _CLASSES])
    means[:, _CLASSES] = classes * (leading / classes.sum(axis=1))[:, None]
    top = means[:, _CLASSES].max(axis=1).tolist()
    kept = sorted((n for n, score in enumerate(top) if score >= confidence), key=lambda n: -top[n])
    means = means.take(kept, 0)
    for tool, (x1, y1, x2, y2, x, y, *_, seen) in enumerate(means[:, _PLACE].tolist()):
        means[tool, _TIP] = min(max(x, x1), x2), min(max(y, y1), y2)
        if seen < 0.5:
            means[tool, _TIP] = means[tool, _AXIS] = np.nan
    return Detections(means[:, _BOX], means[:, _CLASSES].copy(), means[:, _TIP], means[:, _AXIS])


def _group(
    boxes: Floats,
    strengths: Floats,
    sureness: Floats,
    ballots: Floats,
    least: float,
    overlap: float,
) -> tuple[Floats, Floats]:
    """For cells sorted best first, each tool's sum of its cells' ballots, and its score.

    The upper half of `ballots` holds values times their says, the edges first, and the lower half
    those says.
    """
    totals: list[Floats] = []
    scores: list[float] = []
    half, quarters = len(ballots) // 2, np.full(4, 0.25, np.float32)
    free = strengths.copy()
    while len(free) and len(scores) < MOST_TOOLS:
        leader = int(free.argmax())
        if (strength := float(free[leader])) < least:
            break
        standing = np.maximum(free - FAINTEST_VOTE * strength, 0)
        box = boxes[:, leader, None]
        near = overlaps_of(box, boxes) > overlap
        near[leader] = True
        # The leader sees only part of the tool well; its first followers correct it.
        for _ in range(2):
            group = near | (quarters.dot(np.abs(boxes - box) * sureness) < AGREEMENT)
            sums = ballots.dot(own := standing * group)
            box = (sums[_BOX] / sums[half:][_BOX])[:, None]
        totals.append(sums)
        scores.append(sum(strengths[own > 0][:WITNESSES].tolist()) / WITNESSES)
        free[group] = 0
    return np.array(totals, np.float32).reshape(-1, 2 * half), np.array(scores, np.float32)
