"""A camera and a listener for a node, which runs in a process of its own."""

from __future__ import annotations

import array
import os
import subprocess
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from repfpn_msgs.msg import ToolTrackArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from repfpn_detector.allocator import keep_large_blocks
from repfpn_detector.media.bag_writer import calibration
from repfpn_detector.media.frames import nanoseconds
from repfpn_detector.ros.session import ros_session
from repfpn_detector.simulation import Eye, Scene, StereoCamera


def message_of(pixels: Any, encoding: str = "bgr8") -> Any:
    """`encoding` is bgr8, yuyv or jpeg."""
    if encoding == "jpeg":
        data = array.array("B", cv2.imencode(".jpg", pixels)[1].tobytes())
        return CompressedImage(format="bgr8; jpeg compressed bgr8", data=data)
    if encoding == "yuyv":
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_YUY2)
    height, width, channels = pixels.shape
    shape = {"width": width, "height": height, "step": channels * width}
    return Image(**shape, encoding=encoding, data=array.array("B", pixels.tobytes()))


def frames(size: tuple[int, int], count: int = 8) -> list[Any]:
    """Image messages of a moving scene."""
    scene = Scene(11, size, classes=(0, 2))
    return [message_of(scene.render(n / 4).image) for n in range(count)]


def camera_info(camera: StereoCamera, eye: Eye) -> Any:
    fields = calibration(camera, eye) | {"d": [0.0] * 5}
    return CameraInfo(width=camera.width, height=camera.height, **fields)


def _age(message: Any) -> float:
    return (time.time_ns() - nanoseconds(message.header)) / 1e6


class Rig:
    def __init__(self, process: subprocess.Popen[bytes], *, stereo: bool, statuses: bool) -> None:
        self.process = process
        self.ages: list[float] = []
        """Milliseconds from each image's stamp to the arrival of its detections."""
        self.tool_ages: deque[float] = deque(maxlen=1000)
        """The same, to its `tools`."""
        self.statuses = Counter[int]()
        self.tools: deque[Any] = deque(maxlen=1000)
        self.diagnostics: dict[str, str] = {}
        self.node = node = rclpy.create_node("rig")
        node.create_subscription(Detection2DArray, "detections", self._on_detections, 100)
        if statuses:
            node.create_subscription(ToolTrackArray, "tools", self._on_tools, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.eyes = ("left", "right") if stereo else ()
        self.infos = {
            e: node.create_publisher(CameraInfo, f"{e}/camera_info", 1) for e in self.eyes
        }
        self.cameras: dict[str, Any] = {}

    def restart_camera(self, *, reliable: bool = True, kind: Any = Image) -> None:
        for camera in self.cameras.values():
            self.node.destroy_publisher(camera)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=10, reliability=policy)
        name = "image_raw" if kind is Image else "image_raw/compressed"
        topics = {eye: f"{eye}/{name}" for eye in self.eyes} or {"left": name}
        self.cameras = {e: self.node.create_publisher(kind, t, qos) for e, t in topics.items()}
        self.wait(60, lambda: all(c.get_subscription_count() for c in self.cameras.values()))
        self.wait(1)

    def send(self, image: Any, eye: str = "left") -> None:
        image.header.stamp = self.node.get_clock().now().to_msg()
        self.cameras[eye].publish(image)

    def wait(self, seconds: float, condition: Callable[[], object] = bool) -> None:
        """Listen for this long, or until the condition holds."""
        deadline = time.monotonic() + seconds
        while not condition() and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(min(left, 0.1))
        if self.process.poll() is not None:
            sys.exit("the node has died")

    def stream(
        self, images: list[Any], rate: float, count: int, rights: Sequence[Any] = ()
    ) -> None:
        start = time.monotonic()
        for index in range(count):
            self.send(images[index % len(images)])
            if rights:
                self.send(rights[index % len(rights)], "right")
            self.wait(start + (index + 1) / rate - time.monotonic())

    def measure(
        self, images: list[Any], rate: int, seconds: int, rights: Sequence[Any] = ()
    ) -> list[float]:
        """The ages of the answers to a stream, after a second of warming up."""
        for count in (rate, seconds * rate):
            self.ages.clear()
            self.tools.clear()
            self.tool_ages.clear()
            self.stream(images, rate, count, rights)
            self.wait(0.3)
        return list(self.ages)

    @contextmanager
    def watching_overlay(self) -> Iterator[None]:
        with subprocess.Popen([sys.executable, "-c", VIEWER]) as viewer:
            self.wait(30, lambda: self.node.count_subscribers("overlay"))
            yield
            viewer.terminate()

    def close(self) -> None:
        self._executor.shutdown()

    def _on_detections(self, message: Any) -> None:
        self.ages.append(_age(message))

    def _on_tools(self, message: Any) -> None:
        self.statuses[message.status] += 1
        self.tools.append(message)
        self.tool_ages.append(_age(message))

    def _on_diagnostics(self, message: Any) -> None:
        self.diagnostics = {entry.key: entry.value for entry in message.status[0].values}


VIEWER = """
import rclpy
from sensor_msgs.msg import Image
from repfpn_detector.ros.session import ros_session
with ros_session([]) as stop:
    node = rclpy.create_node("viewer")
    node.create_subscription(Image, "overlay", lambda _: None, 1, raw=True)
    while not stop.is_set():
        rclpy.spin_once(node, timeout_sec=0.1)
"""


@contextmanager
def running_node(
    prelude: str = "",
    *,
    stereo: bool = False,
    code: str = "",
    statuses: bool = True,
    place: int = 0,
) -> Iterator[Rig]:
    """`prelude` is Python to run in our node's process before it starts; `code` is another node.

    Nodes that run at the same time each need their own `place`.
    """
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(16 + place))
    keep_large_blocks()
    module = "stereo_node" if stereo else "node"
    code = code or f"{prelude}\nfrom repfpn_detector.ros.{module} import main\nmain()"
    command = [sys.executable, "-c", code, "--ros-args", "--log-level", "fatal"]
    with ros_session([]), subprocess.Popen(command) as process:
        try:
            rig = Rig(process, stereo=stereo, statuses=statuses)
            rig.restart_camera()
            yield rig
            rig.close()
        finally:
            process.terminate()
