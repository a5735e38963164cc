"""A labelled tool: a box, and where the labels have them, its pixels and their parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.inference.detections import Detections


class Part(IntEnum):
    """The values of a mask, as in EndoVis 2017."""

    SHAFT = 10
    WRIST = 20
    JAWS = 30
    PROBE = 40


@dataclass(frozen=True)
class Tool:
    class_id: int
    box: tuple[float, float, float, float]
    """x1, y1, x2, y2, with pixel edges at integers."""
    parts: Pixels | None = None
    """(H, W): a `Part` on the tool, else 0."""

    @classmethod
    def of_mask(cls, class_id: int, parts: Pixels) -> Tool:
        """One box for the instrument, however many pieces it shows in."""
        x, y, width, height = cv2.boundingRect(parts)
        return cls(class_id, (x, y, x + width, y + height), parts)

    def tip_and_axis(self) -> Floats:
        """(2, 2): the centroid of the jaws, and the unit vector to it from that of the shaft.

        The wrist stands in for a shaft that is out of view. Whatever cannot be measured is NaN.
        """
        result = np.full((2, 2), np.nan, np.float32)
        if self.parts is None:
            return result
        x1, y1, x2, y2 = map(int, self.box)
        window = self.parts[y1:y2, x1:x2]

        def centroid(part: Part) -> Floats | None:
            moments = cv2.moments((window == part.value).view(np.uint8))
            if not moments["m00"]:
                return None
            within = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
            return (within + np.array([x1, y1]) + 0.5).astype(np.float32)

        if (tip := centroid(Part.JAWS)) is not None:
            result[0] = tip
            base = centroid(Part.SHAFT)
            if base is not None or (base := centroid(Part.WRIST)) is not None:
                result[1] = (tip - base) / max(float(np.hypot(*(tip - base))), 1e-6)
        return result


class LabelledFrame(Protocol):
    @property
    def path(self) -> Path:
        """Of the image."""

    def read(self) -> tuple[Pixels, list[Tool]]:
        """The image and the tools in view."""


def truth_of(tools: Sequence[Tool], class_count: int) -> Detections:
    boxes = Detections.certain([t.box for t in tools], [t.class_id for t in tools], class_count)
    pointing = np.array([tool.tip_and_axis() for tool in tools], np.float32).reshape(-1, 2, 2)
    return Detections(boxes.boxes, boxes.class_scores, pointing[:, 0], pointing[:, 1])
