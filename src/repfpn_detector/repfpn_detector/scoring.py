"""COCO average precision, in the three ways that a tool detector can be scored."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from repfpn_detector.arrays import Indices
from repfpn_detector.errors import InputError
from repfpn_detector.inference.detections import Detections
from repfpn_detector.inference.suppression import overlaps

FAINTEST_SCORE = 0.001
"""The customary threshold for average precision: low enough to trace the whole curve."""

Predictions = Sequence[tuple[Detections, Detections]]
"""Each frame's truth, and what was found."""
_Entry = tuple[int, int, Sequence[float], float]
"""Frame, class, xyxy box, score."""


@dataclass(frozen=True)
class Precision:
    """Means over the classes that occur in the ground truth."""

    map50: float
    map50_95: float
    by_class: dict[int, tuple[float, float]]
    curves: dict[int, list[float]]
    """For each class, the precision at IoU 0.5 at 101 recalls from 0 to 1."""


@dataclass(frozen=True)
class Scores:
    every_class: Precision
    """A box counts once for every class that it scores: how YOLO evaluators score."""
    top_class: Precision
    """A box counts for its likeliest class only: what a robot acts on."""
    any_class: Precision
    """Classes are ignored: finding a tool, apart from naming it."""

    def table(self) -> str:
        rows = [f"{'':12} mAP50  mAP50:95"]
        for name, precision in vars(self).items():
            way = name.replace("_", " ")
            rows.append(f"{way:12} {precision.map50:.3f}  {precision.map50_95:.3f}")
        return "\n".join(rows)


def score(frames: Predictions) -> Scores:
    truth = _top_class(pair[0] for pair in frames)
    if not truth:
        raise InputError("there is no labelled tool in these frames, so nothing to score against")
    top = _top_class(pair[1] for pair in frames)
    every = [
        (frame, int(class_id), found.boxes[row].tolist(), float(found.class_scores[row, class_id]))
        for frame, (_, found) in enumerate(frames)
        for row, class_id in np.argwhere(found.class_scores >= FAINTEST_SCORE)
    ]
    return Scores(
        _precision(truth, every, len(frames)),
        _precision(truth, top, len(frames)),
        _precision(_classless(truth), _classless(top), len(frames)),
    )


def match(truth: Detections, found: Detections) -> Indices:
    """For each found tool, best first, the true tool that it takes at IoU 0.5, or -1."""
    matched = np.full(len(found), -1)
    table = overlaps(found.boxes, truth.boxes)
    for row in np.argsort(-found.scores, kind="stable"):
        if table[row].max(initial=0) >= 0.5:
            matched[row] = table[row].argmax()
            table[:, matched[row]] = 0
    return matched


def _top_class(frames: Iterable[Detections]) -> list[_Entry]:
    return [
        (frame, int(class_id), box.tolist(), float(value))
        for frame, tools in enumerate(frames)
        for class_id, box, value in zip(tools.class_ids, tools.boxes, tools.scores, strict=True)
    ]


def _classless(entries: list[_Entry]) -> list[_Entry]:
    return [(frame, 0, box, value) for frame, _, box, value in entries]


def _precision(truth: list[_Entry], found: list[_Entry], frame_count: int) -> Precision:
    classes = sorted({entry[1] for entry in truth})

    def coco(entries: list[_Entry]) -> Any:
        return COCO(
            {
                "images": [{"id": frame} for frame in range(frame_count)],
                "categories": [{"id": class_id, "name": str(class_id)} for class_id in classes],
                "annotations": [
                    {
                        "id": number,
                        "image_id": frame,
                        "category_id": class_id,
                        "bbox": [x1, y1, x2 - x1, y2 - y1],
                        "area": (x2 - x1) * (y2 - y1),
                        "iscrowd": 0,
                        "score": value,
                    }
                    for number, (frame, class_id, (x1, y1, x2, y2), value) in enumerate(entries, 1)
                ],
            }
        )

    evaluation = COCOeval_faster(coco(truth), coco(found), "bbox", print_function=lambda *_: None)
    evaluation.evaluate()
    evaluation.accumulate()
    # (IoU threshold, recall, class, object size, detection limit) -> (IoU threshold, class)
    precisions = evaluation.eval["precision"][:, :, :, 0, -1]
    table = precisions.mean(axis=1)
    curves = dict(zip(classes, precisions[0].T.tolist(), strict=True))
    by_class = {
        class_id: (float(column[0]), float(column.mean()))
        for class_id, column in zip(classes, table.T, strict=True)
    }
    return Precision(float(table[0].mean()), float(table.mean()), by_class, curves)
