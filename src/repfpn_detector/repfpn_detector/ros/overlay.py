"""The annotated picture, for people to watch."""

from __future__ import annotations

import os
import threading
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from sensor_msgs.msg import Image

from repfpn_detector.inference.detections import Detections
from repfpn_detector.media.drawing import annotate, preview
from repfpn_detector.media.encodings import Picture
from repfpn_detector.ros.outputs import LOG_INTERVAL, Outputs
from repfpn_detector.stream.health import Status, Verdict

LOWEST_PRIORITY = 19
WIDEST_OVERLAY = 960
"""Sending and showing a full-size frame would take processor time from detection."""


class Answer(NamedTuple):
    header: Any
    picture: Picture
    tools: Detections
    ids: list[int]
    verdict: Verdict


def publish_overlay(node: Any, outputs: Outputs, classes: Sequence[str], result: Answer) -> None:
    # On Linux this lowers the calling thread alone, so drawing yields to detection.
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), LOWEST_PRIORITY)
    try:
        status, detail = result.verdict
        caption = "" if status is Status.OK else f"{status.name}: {detail}"
        small = preview(result.picture, result.tools, WIDEST_OVERLAY)
        drawn = annotate(*small, classes, caption, result.ids)
        height, width = drawn.shape[:2]
        message = Image(header=result.header, height=height, width=width, encoding="bgr8")
        message.step, message.data = 3 * width, array("B", drawn.tobytes())
        outputs.overlay.publish(message)
    except Exception as error:  # noqa: BLE001 - the overlay must not stop the detector.
        node.get_logger().error(f"No overlay: {error}", throttle_duration_sec=LOG_INTERVAL)
