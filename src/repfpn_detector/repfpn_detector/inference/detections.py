"""The result for one frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from repfpn_detector.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Detections:
    """One row a tool, best first, in the source image's pixels.

    Pixel edges lie at integers: a box around the whole image is (0, 0, width, height).
    """

    boxes: Floats
    """(N, 4) as x1, y1, x2, y2."""
    class_scores: Floats
    """(N, classes), each from 0 to 1."""
    tips: Floats
    """(N, 2); NaN where there is no tip, as always with a model that does not find tips."""

    @classmethod
    def without_tips(cls, boxes: ArrayLike, class_scores: ArrayLike) -> Detections:
        corners = np.asarray(boxes, np.float32).reshape(-1, 4)
        tips = np.full((len(corners), 2), np.nan, np.float32)
        return cls(corners, np.asarray(class_scores, np.float32), tips)

    @classmethod
    def certain(cls, boxes: ArrayLike, class_ids: ArrayLike, class_count: int) -> Detections:
        """Ground truth: each box scores 1 for its class and 0 for the others."""
        return cls.without_tips(boxes, np.eye(class_count)[np.asarray(class_ids, np.int64)])

    @property
    def class_ids(self) -> Indices:
        """(N,) each tool's likeliest class."""
        return self.class_scores.argmax(axis=1)

    @property
    def scores(self) -> Floats:
        """(N,) the score of that class."""
        return self.class_scores.max(axis=1)

    def __len__(self) -> int:
        return len(self.boxes)
