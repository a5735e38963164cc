"""Image published to detections received: our node, one written as yolo_ros's is, and an echo.

Each runs under a camera process of its own, since the camera's transport is part of the result.
They take turns of a second, since a shared host's speed changes from one minute to the next.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import count, repeat
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier
from typing import Any, NamedTuple

import numpy as np
from node_rig import camera_info, frames, message_of, running_node
from sensor_msgs.msg import CompressedImage

from repfpn_detector.simulation import Scene
from repfpn_detector.transport import VARIABLE

SIZE = (1280, 1024)
SECONDS = 10
TURNS = 20
WARM_UP = 5
"""Frames at the start of each turn that do not count."""

NODE = """
import rclpy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose
rclpy.init()
node = rclpy.create_node("other")
out = node.create_publisher(Detection2DArray, "detections", 10)
{}
node.create_subscription(Image, "image_raw", answer, 1)
try:
    rclpy.spin(node)
except Exception:
    pass
"""
ECHO = """
from repfpn_detector.allocator import keep_large_blocks
keep_large_blocks()
def answer(image):
    out.publish(Detection2DArray(header=image.header))
"""
PEER = """
import numpy
from ultralytics import YOLO
model = YOLO({!r}, task="detect")
model.predict(numpy.zeros((64, 64, 3), numpy.uint8), imgsz=(256, 320), verbose=False)
def answer(image):
    # What cv_bridge does for bgr8; the portable one misreads OpenCV 5's type numbers.
    pixels = numpy.ndarray((image.height, image.width, 3), numpy.uint8, image.data)
    boxes = model.predict(pixels, imgsz=(256, 320), verbose=False)[0].cpu().boxes
    message = Detection2DArray(header=image.header)
    for box in boxes:
        one, result = Detection2D(), ObjectHypothesisWithPose()
        centre, size = one.bbox.center.position, one.bbox
        centre.x, centre.y, size.size_x, size.size_y = box.xywh[0].tolist()
        result.hypothesis.class_id, result.hypothesis.score = str(int(box.cls)), float(box.conf)
        one.results.append(result)
        message.detections.append(one)
    out.publish(message)
"""
TIMED_BACKEND = """
import atexit, statistics, time
from repfpn_detector.inference.backends.openvino import OpenVinoBackend
run, seconds = OpenVinoBackend.run, []
def timed(self):
    start = time.perf_counter()
    outputs = run(self)
    seconds.append(time.perf_counter() - start)
    return outputs
OpenVinoBackend.run = timed
atexit.register(lambda: open({!r}, "w").write(str(1000 * statistics.median(seconds))))
"""


class Contender(NamedTuple):
    code: str = ""
    prelude: str = ""
    default_transport: bool = False


def _ages(contender: Contender, place: int, turns: Barrier) -> list[float]:
    if contender.default_transport:
        os.environ["FASTDDS_BUILTIN_TRANSPORTS"] = "DEFAULT"
        os.environ.pop(VARIABLE, None)
    images, ages = frames(SIZE), []
    with running_node(contender.prelude, code=contender.code, statuses=False, place=place) as rig:
        rig.measure(images, 30, 1)
        for turn in range(TURNS * turns.parties):
            turns.wait(timeout=120)
            if turn % turns.parties == place:
                rig.ages.clear()
                rig.stream(images, 30, WARM_UP)
                rig.wait(0.5, lambda: len(rig.ages) == WARM_UP)
                rig.ages.clear()
                rig.stream(images, 30, 30)
                rig.wait(0.1)
                ages += rig.ages
        turns.wait(timeout=120)  # Shutting down would slow the last turn.
    return ages


def _apart(function: Callable[[], Any]) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function).result()


def _line(title: str, ages: list[float], sent: int) -> np.ndarray:
    figures = np.percentile(ages, (50, 99))
    print(f"  {title:52}{figures[0]:6.1f} ms median {figures[1]:6.1f} p99; {len(ages)} of {sent}")
    return figures


def against_peer(export: Path) -> None:
    print(f"Node, {SIZE[0]}x{SIZE[1]} at 30 Hz")
    spawning = get_context("spawn")
    with TemporaryDirectory() as scratch, spawning.Manager() as manager:
        record, peer = Path(scratch, "network"), NODE.format(PEER.format(str(export)))
        runs = {
            "ours": Contender(prelude=TIMED_BACKEND.format(str(record))),
            "peer, default transport": Contender(peer, default_transport=True),
            "peer, our transport": Contender(peer),
            "echo, our transport": Contender(NODE.format(ECHO)),
        }
        turns = manager.Barrier(len(runs))
        with ProcessPoolExecutor(len(runs), spawning) as cameras:
            ages = cameras.map(_ages, runs.values(), count(), repeat(turns))
            ours, theirs, _, echo = map(_line, runs, ages, repeat(30 * TURNS))
        network = float(record.read_text())
    print("  ratio: {:.2f}x in the median, {:.2f}x in p99".format(*theirs / ours))
    print(
        f"  less its network ({network:.1f} ms) and the echo: {ours[0] - network - echo[0]:.2f} ms"
    )


def _one_camera() -> None:
    def images(size: tuple[int, int], encoding: str = "bgr8", classes: Any = (0, 2)) -> list[Any]:
        return [message_of(Scene(11, size, classes).render(n).image, encoding) for n in range(3)]

    def crowded() -> list[Any]:
        halves = [Scene(seed, (1280, 512), (0, 2, 5)) for seed in (11, 12)]
        return [message_of(np.vstack([h.render(n).image for h in halves])) for n in range(3)]

    with running_node(statuses=False) as rig:

        def run(title: str, messages: list[Any], rate: int = 30, seconds: int = 4) -> None:
            _line(title, rig.measure(messages, rate, seconds), rate * seconds)

        run("1920x1080 at 60 Hz", images((1920, 1080)), 60, SECONDS)
        run("640x480", images((640, 480)))
        run("3840x2160", images((3840, 2160)))
        run("1280x1024, no tools", images(SIZE, classes=()))
        run("1280x1024, six tools", crowded())
        run("1280x1024, YUYV", images(SIZE, "yuyv"))
        run("3840x2160, YUYV", images((3840, 2160), "yuyv"))
        with rig.watching_overlay():
            run("1280x1024, overlay watched", images(SIZE))
        rig.restart_camera(kind=CompressedImage)
        run("1280x1024, JPEG", images(SIZE, "jpeg"))
        run("1920x1080, JPEG", images((1920, 1080), "jpeg"))
        run("3840x2160, JPEG", images((3840, 2160), "jpeg"))


def _two_cameras() -> None:
    scene = Scene(11, SIZE, (0, 2))
    times = [n / 30 for n in (0, 1, 2, 3, 2, 1)]
    with running_node(stereo=True) as rig:
        lefts, rights = ([message_of(scene.render(t, e).image) for t in times] for e in rig.eyes)
        for eye, info in rig.infos.items():
            info.publish(camera_info(scene.camera, eye))
        _line("stereo 1280x1024", rig.measure(lefts, 30, SECONDS, rights), 30 * SECONDS)
        _line("the same, to `tools`", list(rig.tool_ages), 30 * SECONDS)
        located = sum(any(tool.has_tip_3d for tool in message.tools) for message in rig.tools)
        print(f"  of those, {located} have a 3D tip")


def inputs() -> None:
    print("Our node by input; bgr8, two tools and 30 Hz unless stated", flush=True)
    _apart(_one_camera)
    _apart(_two_cameras)


def _start_up() -> float:
    images, command = frames((640, 480)), [sys.executable, "-m", "repfpn_detector.ros.node"]
    with running_node(statuses=False) as rig:
        rig.process.terminate()
        rig.process.wait()
        started = time.perf_counter()
        with subprocess.Popen([*command, "--ros-args", "--log-level", "fatal"]) as rig.process:
            while not rig.ages:
                rig.stream(images, 30, 1)
            seconds = time.perf_counter() - started
            rig.process.terminate()
    return seconds


def start_up() -> float:
    """The median of three starts, under a camera that is already running."""
    return float(np.median([_apart(_start_up) for _ in range(3)]))
