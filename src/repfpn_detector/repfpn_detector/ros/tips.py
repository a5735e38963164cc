"""The stereo node's publishers: a pose for each slot, and markers for RViz."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from repfpn_detector.errors import InputError
from repfpn_detector.media.drawing import PALETTE
from repfpn_detector.media.frames import CAMERA_FRAME
from repfpn_detector.tracking.slots import Slots
from repfpn_detector.tracking.stereo import Tip3D
from repfpn_detector.tracking.track import Tracked

SIGMAS_95 = 2.796
"""The ellipsoid of this many standard deviations holds 95% of a 3D Gaussian."""
MARKER_LIFETIME = 0.6
TEXT_HEIGHT = 0.003


class TipOutputs:
    def __init__(self, node: Any, slots: Sequence[str], classes: Sequence[str]) -> None:
        self._node, self._classes, self._slots = node, classes, Slots(slots, classes)
        try:
            self._poses = {
                name: node.create_publisher(PoseStamped, f"tips/{name}", 10)
                for name in self._slots.names
            }
        except InvalidTopicNameException as error:
            raise InputError(f"a slot must be fit for a topic's name: {error}") from None
        self._markers = node.create_publisher(MarkerArray, "markers", 1)

    def publish(self, header: Any, tools: Sequence[Tracked], tips: Mapping[int, Tip3D]) -> None:
        header = Header(stamp=header.stamp, frame_id=header.frame_id or CAMERA_FRAME)
        for name, index in self._slots.fill(tools).items():
            if index in tips and (axis := tools[index].axis):
                half = math.atan2(axis[1], axis[0]) / 2
                pose = _pose(tips[index], (0.0, 0.0, math.sin(half), math.cos(half)))
                self._poses[name].publish(PoseStamped(header=header, pose=pose))
        if self._markers.get_subscription_count():
            markers = [Marker(header=header, action=Marker.DELETEALL)]
            for index, tip in tips.items():
                markers += self._draw(header, index, tools[index], tip)
            self._markers.publish(MarkerArray(markers=markers))

    def close(self) -> None:
        for publisher in (*self._poses.values(), self._markers):
            self._node.destroy_publisher(publisher)

    def _draw(self, header: Any, index: int, tool: Tracked, tip: Tip3D) -> list[Any]:
        """The 95% ellipsoid, and the tool's name."""
        variances, axes = np.linalg.eigh(tip.covariance)
        x, y, z = (2 * SIGMAS_95 * np.sqrt(variances)).tolist()
        blue, green, red = (level / 255 for level in PALETTE[tool.class_id % len(PALETTE)])
        shared = {
            "header": header,
            "id": index,
            "pose": _pose(tip, Rotation.from_matrix(axes * np.linalg.det(axes)).as_quat().tolist()),
            "color": ColorRGBA(r=red, g=green, b=blue, a=0.7),
            "lifetime": Duration(seconds=MARKER_LIFETIME).to_msg(),
        }
        name, height = f"{tool.id} {self._classes[tool.class_id]}", Vector3(z=TEXT_HEIGHT)
        return [
            Marker(ns="tips", type=Marker.SPHERE, scale=Vector3(x=x, y=y, z=z), **shared),
            Marker(ns="names", type=Marker.TEXT_VIEW_FACING, scale=height, text=name, **shared),
        ]


def _pose(tip: Tip3D, quaternion: Sequence[float]) -> Any:
    return Pose(
        position=Point(**dict(zip("xyz", tip.position.tolist(), strict=True))),
        orientation=Quaternion(**dict(zip("xyzw", quaternion, strict=True))),
    )
