"""The two eyes' latest `camera_info`, for as long as it can be of the camera that sends."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo

from repfpn_detector.tracking.rig import NoDepthError

TOPICS = "left/camera_info", "right/camera_info"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STRAGGLING = 0.25
"""Seconds by which a camera's last `camera_info` may come after its last image."""


class Calibrations:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._latest: dict[str, tuple[Any, float]] = {}
        self._plain = [self._subscribe(topic, qos_profile_sensor_data) for topic in TOPICS]
        self._latched: dict[str, Any] = {}

    def follow(self) -> None:
        """Ask a latched publisher for what it sent earlier. Any other would warn of that QoS."""
        for topic in TOPICS:
            if topic not in self._latched and self._is_latched(topic):
                self._latched[topic] = self._subscribe(topic, LATCHED)

    def close(self) -> None:
        for subscription in (*self._plain, *self._latched.values()):
            self._node.destroy_subscription(subscription)

    def since(self, replaced_at: float) -> list[Any]:
        """Left and right, if another camera's last image came then. Raises `NoDepthError`."""
        for topic in TOPICS:
            known = topic in self._latest
            old = known and self._latest[topic][1] <= replaced_at + STRAGGLING
            if not known or (old and not self._is_latched(topic)):
                when = " since the camera changed" if known else ""
                name = self._node.resolve_topic_name(topic)
                raise NoDepthError(f"nothing has come on {name}{when}")
        return [self._latest[topic][0] for topic in TOPICS]

    def _subscribe(self, topic: str, qos: QoSProfile) -> Any:
        return self._node.create_subscription(CameraInfo, topic, partial(self._take, topic), qos)

    def _take(self, topic: str, info: Any) -> None:
        self._latest[topic] = info, time.monotonic()

    def _is_latched(self, topic: str) -> bool:
        """Such a publisher stands by its last message for as long as it runs."""
        offers = (end.qos_profile for end in self._node.get_publishers_info_by_topic(topic))
        return any(offer.durability == LATCHED.durability for offer in offers)
