"""From the cells of a graph with `votes` to one result a tool.

Every cell on a tool describes all of it, and knows how far off it may be. So each edge is taken
from the cells beside it, the tip and the class from those on the jaws, and a cell belongs to a tool
whose box it matches within its own error. Two crossing tools differ in edges that their cells are
sure of, and stay two.
"""

from __future__ import annotations

import math

import numpy as np

from repfpn_detector.arrays import Floats, Indices
from repfpn_detector.inference.backends.protocol import Candidates
from repfpn_detector.inference.compiling import compiled, inner
from repfpn_detector.inference.detections import Detections
from repfpn_detector.inference.suppression import FAINTEST_VOTE, MOST_CANDIDATES, MOST_TOOLS

AGREEMENT = 3.5
"""A cell follows a box that is within this many of its expected errors, on average."""
WITNESSES = 3
"""A tool's score is the mean of this many of its best cells, so one stray cell is no tool."""

# Where each field after the box starts, in a cell's votes and in a tool's row of results.
_ON_TIP, _ON_CLASS = 4, 5
_TIP, _AXIS, _SEEN, _CLASSES = 4, 6, 8, 9
_TABLE = "float32[:, :]"


def count_votes(cells: Candidates, confidence: float, overlap: float) -> Detections:
    """The tools, best first, in the cells' own pixels. They do not depend on `confidence`.

    The axes are means, not yet of unit length.
    """
    boxes, scores, votes, tips = cells
    assert votes is not None
    if tips is None:
        tips = np.zeros((len(boxes), 5), np.float32)
    strengths, rows = _rank(scores, confidence * FAINTEST_VOTE, MOST_CANDIDATES)
    limits = confidence, overlap, FAINTEST_VOTE, MOST_TOOLS
    tools = _elect(boxes, scores, votes, tips, strengths, rows, *limits)
    top = [max(row) for row in tools[:, _CLASSES:].tolist()]
    kept = sorted((n for n, score in enumerate(top) if score >= confidence), key=lambda n: -top[n])
    tools = tools.take(kept, 0)
    return Detections(
        tools[:, :_TIP], tools[:, _CLASSES:].copy(), tools[:, _TIP:_AXIS], tools[:, _AXIS:_SEEN]
    )


@compiled(_TABLE, "float32", "int64")
def _rank(scores: Floats, least: float, most: int) -> tuple[Floats, Indices]:
    """Each cell's sum of scores, and the rows of the best that reach `least`, best first."""
    strengths, rows, count = np.empty(len(scores), np.float32), np.empty(most + 1, np.int64), 0
    for row in range(len(scores)):
        strength = np.float32(0)
        for number in range(scores.shape[1]):
            strength += scores[row, number]
        strengths[row] = strength
        if strength >= least:
            place, count = count, min(count + 1, most)
            while place and strengths[rows[place - 1]] < strength:
                rows[place], place = rows[place - 1], place - 1
            rows[place] = row
    return strengths, rows[:count]


@inner
def _follows(cell: Floats, votes: Floats, leader: Floats, box: Floats, overlap: float) -> bool:
    """Whether a cell's box overlaps the leader's, or agrees with the tool's `box` so far."""
    shared = own = leaders = 1.0
    misfit = 0.0
    for low, high in (0, 2), (1, 3):
        shared *= max(min(cell[high], leader[high]) - max(cell[low], leader[low]), 0)
        own, leaders = own * (cell[high] - cell[low]), leaders * (leader[high] - leader[low])
        misfit += abs(cell[low] - box[low]) * votes[low] + abs(cell[high] - box[high]) * votes[high]
    return shared > overlap * max(own + leaders - shared, 1e-9) or misfit / 4 < AGREEMENT


@inner
def _place(values: Floats, sureness: Floats, group: Indices, standing: Floats) -> float:
    """The mean of one field, nearly all from the cells that are surest of it."""
    total = says = 0.0
    for row in group:
        say = standing[row] * sureness[row] ** 4
        total, says = total + say * values[row], says + say
    return total / says


@inner
def _name(scores: Floats, say: Floats, group: Indices, standing: Floats) -> float:
    """The geometric mean of one class's scores."""
    total = says = 0.0
    for row in group:
        weight = standing[row] * say[row]
        total, says = total + weight * math.log(scores[row] + np.float32(1e-12)), says + weight
    return math.exp(total / says)


@inner
def _point(tips: Floats, sureness: Floats, group: Indices, standing: Floats, tool: Floats) -> None:
    """Give a tool its tip, inside its box, and its axis; both are NaN if the jaws are hidden."""
    for field in range(_TIP, _CLASSES):
        tool[field] = _place(tips[:, field - _TIP], sureness, group, standing)
    for axis in range(2):
        tool[_TIP + axis] = min(max(tool[_TIP + axis], tool[axis]), tool[axis + 2])
        if tool[_SEEN] < 0.5:
            tool[_TIP + axis] = tool[_AXIS + axis] = np.nan


@inner
def _score(
    scores: Floats, say: Floats, strengths: Floats, group: Indices, standing: Floats, own: Floats
) -> None:
    """Share out a tool's score among its `own` classes."""
    score = total = 0.0
    for row in group[:WITNESSES]:
        score += strengths[row] / WITNESSES
    for number in range(len(own)):
        own[number] = _name(scores[:, number], say, group, standing)
        total += own[number]
    for number in range(len(own)):
        own[number] *= score / total


@compiled(*[_TABLE] * 4, "float32[:]", "int64[:]", "float32", "float64", "float32", "int64")
def _elect(
    boxes: Floats,
    scores: Floats,
    votes: Floats,
    tips: Floats,
    strengths: Floats,
    rows: Indices,
    least: float,
    overlap: float,
    faintest: float,
    most: int,
) -> Floats:
    """A row of results for each tool, from these `rows` of cells, which are sorted best first."""
    tools = np.empty((most, _CLASSES + scores.shape[1]), np.float32)
    standing, members = np.empty(len(boxes), np.float32), np.empty(len(rows), np.int64)
    taken, count = np.zeros(len(boxes), np.bool_), 0
    for leader in rows:
        if count == most or strengths[leader] < least:
            break
        if taken[leader]:
            continue
        tool, count = tools[count], count + 1
        for edge in range(4):
            tool[edge] = boxes[leader, edge]
        # The leader sees only part of the tool well; its first followers correct it.
        for last in False, True:
            size = 0
            for row in rows:
                if not taken[row] and (
                    row == leader or _follows(boxes[row], votes[row], boxes[leader], tool, overlap)
                ):
                    taken[row], standing[row] = last, strengths[row] - faintest * strengths[leader]
                    members[size], size = row, size + (standing[row] > 0)
            group = members[:size]
            for edge in range(4):
                tool[edge] = _place(boxes[:, edge], votes[:, edge], group, standing)
        _point(tips, votes[:, _ON_TIP], group, standing, tool)
        _score(scores, votes[:, _ON_CLASS], strengths, group, standing, tool[_CLASSES:])
    return tools[:count]
