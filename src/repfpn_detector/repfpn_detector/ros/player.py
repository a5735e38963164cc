"""Replaying a bag."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.interfaces import Connection, QosDurability

from repfpn_detector.errors import InputError
from repfpn_detector.media.bag_reader import IMAGE_TYPES, read_bag
from repfpn_detector.media.frames import SECOND
from repfpn_detector.ros.messages import message_class
from repfpn_detector.ros.rivals import CLAIMS
from repfpn_detector.ros.session import ros_session

DEPTH = 10
DISCOVERY_TIME = 3.0
"""Seconds between Fast DDS's announcements: a running subscriber may be found no sooner."""
SETTLING_TIME = 0.5
"""Seconds for the subscriber's side of the match, and for other subscribers."""
UNNAMED = "_NODE_NAME_UNKNOWN_"
"""What ROS calls every node that it has not yet fully discovered."""

log = logging.getLogger(__name__)


class Player:
    """Publishes the recorded bytes, reliably, on the recorded topics under `prefix`."""

    def __init__(self, node: Any, path: Path, stop: threading.Event, prefix: str = "") -> None:
        self._node, self._path, self._stop = node, path, stop
        self._publishers: dict[str, Any] = {}
        self._images: list[Any] = []
        with read_bag(path) as reader:
            for connection in reader.connections:
                topic = connection.topic
                try:
                    kind = message_class(connection.msgtype)
                except (ImportError, AttributeError):
                    log.warning("Skipping %s: %s is not installed", topic, connection.msgtype)
                    continue
                self._publishers[topic] = node.create_publisher(
                    kind, prefix + topic, _qos(connection)
                )
                if connection.msgtype in IMAGE_TYPES:
                    self._images.append(self._publishers[topic])
            if not (self._publishers and reader.message_count):
                raise InputError(f"{path} has no message that can be played")

    def is_heard(self) -> bool:
        """Whether the images, or else any topic, have a subscriber."""
        return any(p.get_subscription_count() for p in self._images or self._publishers.values())

    def has_audience(self) -> bool:
        """Whether a detector listens, or none runs and something else listens."""
        return self.is_heard_by_detector() if self._detectors() else self.is_heard()

    def is_heard_by_detector(self) -> bool:
        topics = (publisher.topic_name for publisher in self._images)
        ends = (end for t in topics for end in self._node.get_subscriptions_info_by_topic(t))
        listeners = {(end.node_name, end.node_namespace) for end in ends}
        return self.is_heard() and not listeners.isdisjoint(self._detectors())

    def play(self, rate: float, sending: Callable[[str, int], None] = lambda *_: None) -> int:
        """Play once, telling `sending` of each topic and recorded time. Gives the count."""
        self._give_way()
        count = 0
        with read_bag(self._path) as reader:
            start = time.monotonic()
            for connection, recorded, data in reader.messages():
                due = start + (recorded - reader.start_time) / SECOND / rate
                if self._stop.wait(max(0.0, due - time.monotonic())):
                    break
                if publisher := self._publishers.get(connection.topic):
                    sending(connection.topic, recorded)
                    publisher.publish(bytes(data))
                    count += 1
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))
        return count

    def _give_way(self) -> None:
        """A recorded session holds old answers, which must not mix with a detector's new ones."""
        detectors = self._detectors()
        for topic, publisher in list(self._publishers.items()):
            others = self._node.get_publishers_info_by_topic(publisher.topic_name)
            if any((end.node_name, end.node_namespace) in detectors for end in others):
                log.info("Skipping %s: a running detector publishes it", topic)
                self._node.destroy_publisher(self._publishers.pop(topic))

    def _detectors(self) -> set[tuple[str, str]]:
        """The name and namespace of each one that runs."""
        claims = (t for t, _ in self._node.get_topic_names_and_types() if t.endswith(CLAIMS))
        ends = (
            end for topic in claims for end in self._node.get_subscriptions_info_by_topic(topic)
        )
        return {(end.node_name, end.node_namespace) for end in ends if end.node_name != UNNAMED}


def _qos(connection: Connection) -> Any:
    offered = getattr(connection.ext, "offered_qos_profiles", ())
    latched = any(profile.durability == QosDurability.TRANSIENT_LOCAL for profile in offered)
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=DEPTH, durability=durability)


def play_bag(path: Path, rate: float, *, loop: bool, wait: bool) -> None:
    """The `repfpn play` command."""
    with ros_session([]) as stop:
        node = rclpy.create_node("repfpn_player")
        player = Player(node, path, stop)
        deadline = time.monotonic() + DISCOVERY_TIME
        if wait:
            log.info(
                "Waiting until a detector, or if none runs anything, takes the images of %s",
                path,
            )
        while time.monotonic() < deadline or (wait and not player.has_audience()):
            if stop.wait(0.05):
                return
            if wait and player.is_heard_by_detector():
                break
        stop.wait(SETTLING_TIME)
        count = player.play(rate)
        while loop and not stop.wait(0.05):
            count += player.play(rate)
        log.info("Played %d messages of %s", count, path)
        node.destroy_node()
