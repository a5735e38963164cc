"""Whether another active node publishes on this node's `tools`.

Each would number the tools in its own way, so a controller that follows one id would jump between
two tools. The graph cannot tell: it also lists inactive nodes, and for 20 s a killed one.
"""

from __future__ import annotations

import math
import os
import socket
import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from std_msgs.msg import String

DEPTH = 10


class Rivals:
    """`on_rival` is called each time that one is heard.

    It listens from the node's start, so that a newcomer knows before its first frame.
    """

    def __init__(self, node: Any, on_rival: Callable[[], None]) -> None:
        self._topic, self._on_rival = node.resolve_topic_name("tools"), on_rival
        self.last = "", -math.inf
        """Which was last heard, and when."""
        who = f"{node.get_fully_qualified_name()} (process {os.getpid()} on {socket.gethostname()})"
        self._claim = String(data=f"{uuid4()} {who}")  # Two containers can agree in all the rest.
        self._publisher = node.create_publisher(String, f"{self._topic}/_claims", DEPTH)
        node.create_subscription(String, f"{self._topic}/_claims", self._on_claim, DEPTH)

    def claim(self) -> None:
        """Call this several times a second while active. A node that is alone sends nothing."""
        if self._publisher.get_subscription_count() > 1:
            self._publisher.publish(self._claim)

    def _on_claim(self, claim: Any) -> None:
        if claim != self._claim:
            who = claim.data.partition(" ")[2]
            self.last = f"{self._topic} also comes from {who}", time.monotonic()
            self._on_rival()
