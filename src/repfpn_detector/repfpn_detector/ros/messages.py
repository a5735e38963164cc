"""Building the node's messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from repfpn_msgs.msg import ToolTrack, ToolTrackArray
from vision_msgs.msg import LabelInfo, VisionClass

from repfpn_detector.inference.detector import Detector
from repfpn_detector.media.vision_msgs import box_message
from repfpn_detector.stream.health import Verdict
from repfpn_detector.tracking.stereo import Tip3D
from repfpn_detector.tracking.track import Tracked


@cache
def message_class(type_name: str) -> Any:
    """From a name such as sensor_msgs/msg/Image."""
    module, _, name = type_name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


def make(type_name: str, /, **fields: Any) -> Any:
    """A message of the named type."""
    return message_class(type_name)(**fields)


def tools_message(
    header: Any, verdict: Verdict, detector: Detector, tools: Sequence[Tracked] = ()
) -> Any:
    """A ToolTrackArray."""
    return ToolTrackArray(
        header=header,
        status=getattr(ToolTrackArray, verdict.status.name),
        detail=verdict.detail,
        tools=[_track_message(tool, detector.classes) for tool in tools],
        finds_tips=detector.finds_tips,
    )


def _track_message(tool: Tracked, classes: Sequence[str]) -> Any:
    message = ToolTrack(
        id=tool.id,
        class_id=tool.class_id,
        class_name=classes[tool.class_id],
        score=tool.score,
        measured=tool.measured,
        entry_side=getattr(ToolTrack, tool.side.name),
        box=box_message(make, tool.box),
    )
    if tool.tip:
        message.has_tip = True
        message.tip.x, message.tip.y = tool.tip
        message.axis.x, message.axis.y = tool.axis or (0.0, 0.0)
        message.tip_velocity.x, message.tip_velocity.y = tool.velocity
        message.tip_covariance[::3] = tool.tip_variance
        message.velocity_covariance[::3] = tool.velocity_variance
    return message


def add_depth(message: Any, tips: Mapping[int, Tip3D], cause: str) -> Any:
    """The ToolTrackArray, with the 3D tips of the tools at these indices."""
    message.depth_detail = cause
    for index, tip in tips.items():
        tool = message.tools[index]
        tool.has_tip_3d = True
        tool.tip_3d.x, tool.tip_3d.y, tool.tip_3d.z = tip.position.tolist()
        tool.tip_3d_covariance[:] = tip.covariance.ravel()
    return message


def label_message(header: Any, classes: Sequence[str], threshold: float) -> Any:
    """A LabelInfo."""
    class_map = [VisionClass(class_id=c, class_name=name) for c, name in enumerate(classes)]
    return LabelInfo(header=header, class_map=class_map, threshold=threshold)
