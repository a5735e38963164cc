"""Building the node's messages."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from repfpn_msgs.msg import ToolTrack, ToolTrackArray
from vision_msgs.msg import LabelInfo, VisionClass

from repfpn_detector.inference.detections import Detections
from repfpn_detector.media.vision_msgs import box_message
from repfpn_detector.stream.health import Verdict


@cache
def message_class(type_name: str) -> Any:
    """From a name such as sensor_msgs/msg/Image."""
    module, _, name = type_name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


def make(type_name: str, /, **fields: Any) -> Any:
    """A message of the named type."""
    return message_class(type_name)(**fields)


def tools_message(
    header: Any, verdict: Verdict, tools: Detections | None = None, classes: Sequence[str] = ()
) -> Any:
    """A ToolTrackArray."""
    status = getattr(ToolTrackArray, verdict.status.name)
    message = ToolTrackArray(header=header, status=status, detail=verdict.detail)
    if tools is not None:
        rows = zip(
            tools.class_ids.tolist(), tools.scores.tolist(), tools.boxes.tolist(), strict=True
        )
        message.tools = [
            ToolTrack(class_id=c, class_name=classes[c], score=score, box=box_message(make, box))
            for c, score, box in rows
        ]
    return message


def label_message(header: Any, classes: Sequence[str], threshold: float) -> Any:
    """A LabelInfo."""
    class_map = [VisionClass(class_id=c, class_name=name) for c, name in enumerate(classes)]
    return LabelInfo(header=header, class_map=class_map, threshold=threshold)
