"""Scoring a detector on labelled frames, in the frames' own pixels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from repfpn_detector import Detections, Detector
from repfpn_detector.media.endovis import LabelledFrame, truth_of
from repfpn_detector.scoring import FAINTEST_SCORE, Scores


def predict(
    detector: Detector, frames: Iterable[LabelledFrame]
) -> list[tuple[Detections, Detections]]:
    """The (truth, prediction) of each frame, down to the faintest score that counts."""
    detector.confidence = FAINTEST_SCORE
    labelled = (frame.read() for frame in frames)
    return [(truth_of(tools), detector(image)) for image, tools in labelled]


def report(scores: Scores, classes: Sequence[str]) -> dict[str, Any]:
    """The scores as plain data."""
    ways: dict[str, Any] = {
        way: {"mAP50": precision.map50, "mAP50:95": precision.map50_95}
        for way, precision in vars(scores).items()
    }
    for way in ("every_class", "top_class"):
        ways[way]["classes"] = {
            classes[class_id]: {"AP50": loose, "AP50:95": strict}
            for class_id, (loose, strict) in getattr(scores, way).by_class.items()
        }
    return ways


def report_table(scores: Scores, classes: Sequence[str]) -> str:
    """The means, then each class that occurs."""
    rows = [scores.table(), "", f"{'AP50 / AP50:95':26} {'every class':15} top class"]
    for class_id, every in scores.every_class.by_class.items():
        pairs = (every, scores.top_class.by_class[class_id])
        cells = "   ".join(f"{loose:.3f} / {strict:.3f}" for loose, strict in pairs)
        rows.append(f"{classes[class_id]:26} {cells}")
    return "\n".join(rows)
