"""A subscription to images, with a thread of its own.

An executor goes through all of a node's entities before and after each message, which costs a
frame about half a millisecond. This waits on one subscription, by the calls that rclpy's
`wait_for_message` makes.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation

from repfpn_detector.errors import RepFPNError
from repfpn_detector.ros.taking import Arrival, ImageTaker

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

_FOR_EVER = -1


class _NotForExecutors(ReentrantCallbackGroup):
    def can_execute(self, _: Any) -> bool:
        return False


class Receiver:
    """`on_image` gets each image that arrives; `on_lost`, each count of losses."""

    def __init__(
        self,
        node: Any,
        kind: type,
        topic: str,
        qos: Any,
        *,
        on_image: Callable[[Arrival], None],
        on_lost: Callable[[int], None],
    ) -> None:
        self._node, self._on_image = node, on_image
        # The events are kept from the executor too: Fast DDS gives them and the messages one
        # condition, and two threads that wait on it hold each other up for tens of milliseconds.
        group = _NotForExecutors()
        events = SubscriptionEventCallbacks(
            message_lost=lambda event: on_lost(event.total_count_change),
            use_default_callbacks=False,  # They warn of a mismatch that the caller will mend.
        )
        self._subscription = node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=group, event_callbacks=events
        )
        self._wake = node.create_guard_condition(lambda: None, group)
        self._closing = False
        self._thread = threading.Thread(target=self._receive, name="receive", daemon=True)
        self._thread.start()

    def check(self) -> None:
        """Raise if the thread has failed, so that the node does not go on deaf."""
        if not self._thread.is_alive():
            raise RepFPNError(f"cannot receive on {self._subscription.topic_name} any more")

    def close(self) -> None:
        """Nothing is called afterwards."""
        self._closing = True
        self._wake.trigger()
        self._thread.join()
        self._node.destroy_guard_condition(self._wake)
        self._node.destroy_subscription(self._subscription)

    def _receive(self) -> None:
        subscription, wake = self._subscription, self._wake.handle
        handle, events = subscription.handle, subscription.event_handlers
        with ExitStack() as in_use:
            for entity in (context := self._node.context.handle, handle, wake, *events):
                in_use.enter_context(entity)
            waiting = rclpy_implementation.WaitSet(1, 1, 0, 0, 0, len(events), context)
            taker = ImageTaker(subscription)
            while not self._closing:
                waiting.clear_entities()
                waiting.add_subscription(handle)
                waiting.add_guard_condition(wake)
                for event in events:
                    event.add_to_wait_set(waiting)
                waiting.wait(_FOR_EVER)
                if arrival := taker.take():
                    self._on_image(arrival)
                for event in events:
                    if event.is_ready(waiting) and (news := event.take_data()):
                        event.callback(news)
