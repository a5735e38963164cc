"""Whether another active node, or a bag, publishes on this node's `tools`.

Each would number the tools in its own way, so a controller that follows one id would jump between
two tools. The graph cannot tell: it also lists inactive nodes, and for 20 s a killed one.
"""

from __future__ import annotations

import math
import os
import socket
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

from rclpy.qos import QoSProfile, ReliabilityPolicy
from repfpn_msgs.msg import ToolTrackArray
from std_msgs.msg import String

CLAIMS = "/_claims"
"""Follows the name of `tools`."""
DEPTH = 10
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
CLAIM_EXPLAINS = 1.0
"""Seconds after a claim in which a stranger's message is taken to be that node's."""


class Rivals:
    """`on_rival` is called each time that one is heard.

    It listens from the node's start, so that a newcomer knows before its first frame.
    """

    def __init__(self, node: Any, on_rival: Callable[[], None]) -> None:
        self._node, self._on_rival = node, on_rival
        self._topic = node.resolve_topic_name("tools")
        self._listening: Any = None
        self._claimed = -math.inf
        self.last = "", -math.inf
        """Which was last heard, and when."""
        who = f"{node.get_fully_qualified_name()} (process {os.getpid()} on {socket.gethostname()})"
        self._claim = String(data=f"{uuid4()} {who}")  # Two containers can agree in all the rest.
        self._publisher = node.create_publisher(String, self._topic + CLAIMS, DEPTH)
        node.create_subscription(String, self._topic + CLAIMS, self._on_claim, DEPTH)

    def claim(self, is_own: Callable[[Any], bool]) -> None:
        """Call this several times a second while active. A node that is alone does nothing.

        A bag's player makes no claims, so `is_own` is asked of what comes on `tools`.
        """
        if self._publisher.get_subscription_count() > 1:
            self._publisher.publish(self._claim)
        if self._node.count_publishers(self._topic) < 2:
            self.withdraw()
        elif not self._listening:
            self._listening = self._node.create_subscription(
                ToolTrackArray, self._topic, partial(self._on_tools, is_own), NEWEST
            )

    def withdraw(self) -> None:
        """Call this when no longer active."""
        if self._listening:
            self._node.destroy_subscription(self._listening)
            self._listening = None

    def _on_claim(self, claim: Any) -> None:
        if claim != self._claim:
            self._claimed = time.monotonic()
            self._heard(claim.data.partition(" ")[2])

    def _on_tools(self, is_own: Callable[[Any], bool], tools: Any) -> None:
        if not is_own(tools) and time.monotonic() > self._claimed + CLAIM_EXPLAINS:
            self._heard("another publisher, such as a bag's player")

    def _heard(self, who: str) -> None:
        self.last = f"{self._topic} also comes from {who}", time.monotonic()
        self._on_rival()
