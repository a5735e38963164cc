"""Writing bags that both Humble and Jazzy play: metadata version 8, in sqlite3."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Writer

from repfpn_detector.errors import RepFPNError
from repfpn_detector.files import new_folder
from repfpn_detector.inference.detections import Detections
from repfpn_detector.media.bag_types import (
    CAMERA_INFO_TYPE,
    IMAGE_TYPE,
    make,
    make_header,
    typestore,
)
from repfpn_detector.media.frames import Frame, Source
from repfpn_detector.media.vision_msgs import to_message
from repfpn_detector.simulation import Eye, StereoCamera

IMAGE_TOPIC = "/image_raw"
CAMERA_INFO_TOPIC = "/camera_info"
TRUTH_TOPIC = "/ground_truth"
DETECTIONS_TOPIC = "/detections"


class BagWriter:
    """Messages about frames, each recorded when its frame was, or else at its stamp."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write_detections(
        self, topic: str, frame: Frame, tools: Detections, ids: Sequence[int] = ()
    ) -> None:
        self._write(
            topic, frame, to_message(make, tools, make_header(frame.stamp, frame.frame_id), ids)
        )

    def write_image(
        self, frame: Frame, camera: StereoCamera | None, eye: Eye | None = None
    ) -> None:
        """Without a camera, the camera info's matrices are zero, which means uncalibrated."""
        pixels, rgb = frame.picture.pixels, frame.picture.rgb
        height, width = pixels.shape[:2]
        header = make_header(frame.stamp, frame.frame_id)
        shared = {"header": header, "height": height, "width": width}
        lens = calibration(camera, eye or "left") if camera else {}
        prefix = f"/{eye}" if eye else ""
        self._write(prefix + CAMERA_INFO_TOPIC, frame, make(CAMERA_INFO_TYPE, **shared, **lens))
        encoding = "rgb8" if rgb else "bgr8"
        image = make(IMAGE_TYPE, **shared, encoding=encoding, step=3 * width, data=pixels.ravel())
        self._write(prefix + IMAGE_TOPIC, frame, image)

    def _write(self, topic: str, frame: Frame, message: Any) -> None:
        store, kind = typestore(), message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=store)
        when = frame.stamp if frame.recorded is None else frame.recorded
        self._writer.write(self._connections[topic], when, store.serialize_cdr(message, kind))


def calibration(camera: StereoCamera, eye: Eye) -> dict[str, Any]:
    """The fields of a CameraInfo, other than its size."""
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    return {
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "k": matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.column_stack([matrix, (-camera.fx * camera.offset(eye), 0, 0)]).ravel(),
    }


@contextmanager
def new_bag(path: Path) -> Iterator[BagWriter]:
    """The bag appears at `path` only once it is whole."""
    try:
        with new_folder(path) as draft, Writer(draft, version=8) as writer:
            yield BagWriter(writer)
    except sqlite3.Error as error:
        raise RepFPNError(f"cannot write the bag {path}: {error}") from None


def record(source: Source, path: Path) -> int:
    """Write a source's images, camera info and any ground truth; gives the number of frames."""
    count = 0
    with new_bag(path) as bag:
        for frame in source.frames:
            if frame.truth is not None:
                bag.write_detections(TRUTH_TOPIC, frame, frame.truth)
            bag.write_image(frame, source.camera, "left" if frame.right else None)
            if frame.right:
                bag.write_image(frame.right, source.camera, "right")
            count += 1
    return count
