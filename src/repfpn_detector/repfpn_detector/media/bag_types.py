"""Message types for reading and writing bags where ROS is not installed."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from repfpn_detector.media.frames import SECOND

IMAGE_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"

_VISION_MSGS = {
    "Point2D": ("float64 x", "float64 y"),
    "Pose2D": ("Point2D position", "float64 theta"),
    "BoundingBox2D": ("Pose2D center", "float64 size_x", "float64 size_y"),
    "ObjectHypothesis": ("string class_id", "float64 score"),
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis",
        "geometry_msgs/PoseWithCovariance pose",
    ),
    "Detection2D": (
        "std_msgs/Header header",
        "ObjectHypothesisWithPose[] results",
        "BoundingBox2D bbox",
        "string id",
    ),
    "Detection2DArray": ("std_msgs/Header header", "Detection2D[] detections"),
}
"""The fields of vision_msgs 4.1, which are the same on Humble and Jazzy."""


@cache
def typestore() -> Typestore:
    """ROS 2's standard types, and vision_msgs."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in _VISION_MSGS.items():
        store.register(get_types_from_msg("\n".join(fields), f"vision_msgs/msg/{name}"))
    return store


def make(type_name: str, /, **given: Any) -> Any:
    """A message whose other fields are as ROS leaves them."""
    store = typestore()
    if type_name == "geometry_msgs/msg/Quaternion":
        given = {"w": 1.0} | given
    fields = store.fielddefs[type_name][1]
    return store.types[type_name](
        **{name: given[name] if name in given else _default(*kind) for name, kind in fields}
    )


def _default(kind: Nodetype, detail: Any) -> Any:
    if kind == Nodetype.NAME:
        return make(detail)
    if kind == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (_, (element, _)), length = detail
    return np.zeros(length if kind == Nodetype.ARRAY else 0, element)


def make_header(stamp: int, frame_id: str) -> Any:
    """From a stamp in nanoseconds."""
    time = make("builtin_interfaces/msg/Time", sec=stamp // SECOND, nanosec=stamp % SECOND)
    return make("std_msgs/msg/Header", stamp=time, frame_id=frame_id)
