"""A camera and a listener for the node, which runs in a process of its own."""

from __future__ import annotations

import array
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from repfpn_msgs.msg import ToolTrackArray
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from repfpn_detector.allocator import keep_large_blocks
from repfpn_detector.media.frames import nanoseconds
from repfpn_detector.ros.session import ros_session
from repfpn_detector.simulation import Scene


def frames(size: tuple[int, int], count: int = 8) -> list[Any]:
    """Image messages of a moving scene."""
    scene, (width, height) = Scene(11, size, classes=(0, 2)), size
    pixels = (array.array("B", scene.render(n / 4).image.tobytes()) for n in range(count))
    shape = {"width": width, "height": height, "step": 3 * width, "encoding": "bgr8"}
    return [Image(**shape, data=data) for data in pixels]


class Rig:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.ages: list[float] = []
        """Milliseconds from each image's stamp to the arrival of its detections."""
        self.statuses = Counter[int]()
        self.diagnostics: dict[str, str] = {}
        self.node = node = rclpy.create_node("rig")
        node.create_subscription(Detection2DArray, "detections", self._on_detections, 100)
        node.create_subscription(ToolTrackArray, "tools", self._on_tools, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._camera: Any = None

    def restart_camera(self, *, reliable: bool = True) -> None:
        if self._camera:
            self.node.destroy_publisher(self._camera)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=10, reliability=policy)
        self._camera = self.node.create_publisher(Image, "image_raw", qos)
        self.wait(60, self._camera.get_subscription_count)
        self.wait(1)

    def send(self, image: Any) -> None:
        image.header.stamp = self.node.get_clock().now().to_msg()
        self._camera.publish(image)

    def wait(self, seconds: float, condition: Callable[[], object] = bool) -> None:
        """Listen for this long, or until the condition holds."""
        deadline = time.monotonic() + seconds
        while not condition() and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(min(left, 0.1))
        if self.process.poll() is not None:
            sys.exit("the node has died")

    def stream(self, images: list[Any], rate: float, count: int) -> None:
        start = time.monotonic()
        for index in range(count):
            self.send(images[index % len(images)])
            self.wait(start + (index + 1) / rate - time.monotonic())

    def close(self) -> None:
        self._executor.shutdown()

    def _on_detections(self, message: Any) -> None:
        self.ages.append((time.time_ns() - nanoseconds(message.header)) / 1e6)

    def _on_tools(self, message: Any) -> None:
        self.statuses[message.status] += 1

    def _on_diagnostics(self, message: Any) -> None:
        self.diagnostics = {entry.key: entry.value for entry in message.status[0].values}


@contextmanager
def running_node(prelude: str = "") -> Iterator[Rig]:
    """`prelude` is Python to run in the node's process before it starts."""
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="17")
    keep_large_blocks(128)
    code = f"{prelude}\nfrom repfpn_detector.ros.node import main\nmain()"
    command = [sys.executable, "-c", code, "--ros-args", "--log-level", "fatal"]
    with ros_session([]), subprocess.Popen(command) as process:
        try:
            rig = Rig(process)
            rig.restart_camera()
            yield rig
            rig.close()
        finally:
            process.terminate()
