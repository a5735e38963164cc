"""The subscription to a camera, kept matched to whoever publishes it."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.qos import QoSProfile, ReliabilityPolicy

from repfpn_detector.ros.messages import message_class
from repfpn_detector.ros.receiver import Receiver
from repfpn_detector.ros.taking import Arrival
from repfpn_detector.stream.losses import Losses
from repfpn_detector.stream.origin import Origin
from repfpn_detector.stream.senders import Senders
from repfpn_detector.transport import ADVICE

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
DEPTH = 16
"""Enough to outlast a pause of the process."""


class _Offer(NamedTuple):
    topic: str
    type_name: str
    reliable: bool


class CameraInput:
    """Neither fixed QoS would do.

    A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    nearly every large frame of a reliable camera. `on_image` gets each image with its delay.
    Before that, `on_mixing` gets the cause if the image interrupts another publisher's stream.
    """

    def __init__(
        self,
        node: Any,
        topic: str,
        on_image: Callable[[Any, float], None],
        on_mixing: Callable[[str], None],
    ) -> None:
        self._node, self._on_image, self._on_mixing = node, on_image, on_mixing
        self._senders, self._origin = Senders(), Origin()
        self._heard_at = self.replaced_at = -math.inf
        """When the last image came from an earlier publisher, or with an earlier frame_id."""
        self._topic = topic
        self.base: str = node.resolve_topic_name(topic)
        self._offer = self._find() or _Offer(self.base, IMAGE_TYPES[0], reliable=True)
        self._losses, self._counting = Losses(), threading.Lock()
        self._receiver = self._subscribe()

    @property
    def description(self) -> str:
        return f"{self._offer.topic} ({'reliable' if self._offer.reliable else 'best effort'})"

    def follow(self) -> int:
        """Subscribe anew if the publishers have changed. Call this several times a second.

        Gives the number of frames lost since the last call.
        """
        self._receiver.check()
        with self._counting:
            publishers = self._publishers(self._offer.topic)
            lost = self._losses.settle([publisher.endpoint_gid for publisher in publishers])
        offer = self._find()
        if offer and offer != self._offer:
            self.close()
            self._offer, self._losses = offer, Losses()
            self._receiver = self._subscribe()
        return lost

    def close(self) -> None:
        self._receiver.close()

    def explain_silence(self) -> str:
        """The likeliest reason that no image comes."""
        if self._find():
            advice = f"{self.description} has a publisher; if it is sending, {ADVICE}"
            if self._node.count_publishers(other := f"{self._offer.topic}/compressed"):
                return f"{advice}. If it sends only on {other}, name that as the image topic"
            return advice
        own = self._node.resolve_topic_name("overlay")
        others = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if set(types) & set(IMAGE_TYPES) and topic != own and self._node.count_publishers(topic)
        ]
        return (
            f"nothing publishes images on {self.base}; image topics: {', '.join(others) or 'none'}"
        )

    def _find(self) -> _Offer | None:
        """Raw images if anything publishes them, else compressed ones."""
        for topic in (self.base, f"{self.base}/compressed"):
            publishers = self._publishers(topic)
            for type_name in IMAGE_TYPES:
                offered = [
                    p.qos_profile.reliability for p in publishers if p.topic_type == type_name
                ]
                if offered:
                    return _Offer(topic, type_name, set(offered) == {ReliabilityPolicy.RELIABLE})
        return None

    def _publishers(self, topic: str) -> Any:
        return self._node.get_publishers_info_by_topic(self._unmapped(topic))

    def _unmapped(self, topic: str) -> str:
        """Rclpy would remap `base` once more, and so undo a swap of the eyes."""
        return self._topic if topic == self.base else topic

    def _subscribe(self) -> Receiver:
        topic, type_name, reliable = self._offer
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._node.get_logger().info(f"Listening to {self.description}")
        return Receiver(
            self._node,
            message_class(type_name),
            self._unmapped(topic),
            QoSProfile(depth=DEPTH, reliability=policy),
            on_image=self._on_arrival,
            on_lost=self._losses.report,
        )

    def _on_arrival(self, arrival: Arrival) -> None:
        with self._counting:
            self._losses.arrived(arrival.number)
        topic, now = self._offer.topic, time.monotonic()
        if self._origin.has_changed(arrival.image.header.frame_id, arrival.publisher):
            self.replaced_at = self._heard_at
        self._heard_at = now
        interrupts = self._senders.interrupts(arrival.publisher, now)
        if interrupts and self._node.count_publishers(topic) > 1:
            self._on_mixing(f"several publishers send images on {topic}")
        self._on_image(arrival.image, arrival.delay)
