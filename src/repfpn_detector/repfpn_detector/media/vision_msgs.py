"""Detections as vision_msgs/Detection2DArray, for rclpy's classes and a bag's alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from repfpn_detector.errors import InputError
from repfpn_detector.inference.detections import Detections

DETECTIONS_TYPE = "vision_msgs/msg/Detection2DArray"
PLAUSIBLE = 0.05
"""A class is listed after the likeliest one if it has this share of that one's score."""

Make = Callable[..., Any]
"""Builds a message from its type's name and some of its fields."""


def box_message(make: Make, box: Sequence[float]) -> Any:
    """A BoundingBox2D from x1, y1, x2, y2."""
    x1, y1, x2, y2 = box
    position = make("vision_msgs/msg/Point2D", x=(x1 + x2) / 2, y=(y1 + y2) / 2)
    centre = make("vision_msgs/msg/Pose2D", position=position)
    return make("vision_msgs/msg/BoundingBox2D", center=centre, size_x=x2 - x1, size_y=y2 - y1)


def to_message(make: Make, tools: Detections, header: Any, ids: Sequence[int] = ()) -> Any:
    """One Detection2D a tool, each with the image's header and with its id, unless that is 0."""
    detections = []
    rows = tools.boxes.tolist(), tools.class_scores.tolist(), ids or [0] * len(tools)
    for box, scores, identity in zip(*rows, strict=True):
        ranked = sorted(enumerate(scores), key=lambda entry: -entry[1])
        results = [
            make(
                "vision_msgs/msg/ObjectHypothesisWithPose",
                hypothesis=make("vision_msgs/msg/ObjectHypothesis", class_id=str(c), score=score),
            )
            for c, score in ranked
            if score >= PLAUSIBLE * ranked[0][1]
        ]
        bbox = box_message(make, box)
        detections.append(
            make(
                "vision_msgs/msg/Detection2D",
                header=header,
                results=results,
                bbox=bbox,
                id=str(identity or ""),
            )
        )
    return make(DETECTIONS_TYPE, header=header, detections=detections)


def from_message(message: Any, class_count: int) -> Detections:
    """Classes that a detection does not list score 0."""
    boxes, scores = [], np.zeros((len(message.detections), class_count))
    for row, detection in enumerate(message.detections):
        centre, size = detection.bbox.center.position, detection.bbox
        across, down = size.size_x / 2, size.size_y / 2
        boxes.append((centre.x - across, centre.y - down, centre.x + across, centre.y + down))
        for result in detection.results:
            class_id = result.hypothesis.class_id
            if not (class_id.isdecimal() and int(class_id) < class_count):
                raise InputError(f"class_id '{class_id}' is not a number below {class_count}")
            scores[row, int(class_id)] = result.hypothesis.score
    return Detections.without_tips(boxes, scores)
