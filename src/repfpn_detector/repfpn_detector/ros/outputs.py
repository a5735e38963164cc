"""The node's publishers, which exist from configure to cleanup."""

from __future__ import annotations

from collections import deque
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from repfpn_msgs.msg import ToolTrackArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, LabelInfo, VisionInfo

from repfpn_detector.inference.bundle import MANIFEST, Bundle
from repfpn_detector.inference.detector import Detector
from repfpn_detector.ros.messages import label_message

DEPTH = 10
REMEMBERED = 64
LOG_INTERVAL = 2.0
"""Seconds between log lines about an output that fails in every frame."""


class Outputs:
    """All are reliable, which suits reliable and best-effort subscribers alike."""

    def __init__(self, node: Any, detector: Detector) -> None:
        self._node, self._detector = node, detector
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.detections = node.create_publisher(Detection2DArray, "detections", DEPTH)
        self._tools = node.create_publisher(ToolTrackArray, "tools", DEPTH)
        self.overlay = node.create_publisher(Image, "overlay", 1)
        self._labels = node.create_publisher(LabelInfo, "label_info", latched)
        self._vision = node.create_publisher(VisionInfo, "vision_info", latched)
        self._sent: deque[Any] = deque(maxlen=REMEMBERED)

    def publish_tools(self, message: Any) -> None:
        self._sent.appendleft(message)
        self._tools.publish(message)

    def has_sent(self, tools: Any) -> bool:
        """Lately. It goes by the contents, since rclpy does not say who sent a message."""
        return tools in self._sent.copy()

    def announce(self, bundle: Bundle) -> None:
        """Say which model runs, with which classes and threshold."""
        detector = self._detector
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._labels.publish(label_message(header, detector.classes, detector.confidence))
        self._vision.publish(
            VisionInfo(
                header=header,
                method=f"RepFPN {bundle.manifest.name}, {detector.backend.description}",
                database_location=str((bundle.folder / MANIFEST).resolve()),
                database_version=int(bundle.manifest.graphs["fp16"].sha256[:7], 16),
            )
        )

    def close(self) -> None:
        for publisher in (self.detections, self._tools, self.overlay, self._labels, self._vision):
            self._node.destroy_publisher(publisher)
