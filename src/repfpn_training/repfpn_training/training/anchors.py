"""Anchors from the data, since tools are far larger than the objects of COCO."""

from __future__ import annotations

import numpy as np

from repfpn_detector.arrays import Floats
from repfpn_training.model.anchor_head import ANCHORS_PER_LEVEL, STRIDES


def fit_anchors(boxes: Floats) -> Floats:
    """(level, anchor, width and height) for (N, 4) xyxy boxes.

    The boxes are divided by area among the levels, and then by proportions among the anchors.
    """
    logs = np.log(boxes[:, 2:] - boxes[:, :2]).repeat(len(STRIDES) * ANCHORS_PER_LEVEL, axis=0)
    anchors = [
        [
            np.exp(group.mean(axis=0))
            for group in np.array_split(level[np.argsort(level @ (1, -1))], ANCHORS_PER_LEVEL)
        ]
        for level in np.array_split(logs[np.argsort(logs.sum(axis=1))], len(STRIDES))
    ]
    return np.array(anchors, np.float32)
