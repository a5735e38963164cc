"""Reading and writing video files."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from types import TracebackType

import cv2

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.inference.detector import check_size
from repfpn_detector.media.encodings import Picture
from repfpn_detector.media.frames import Frame, Source, stamp_of

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
COUNTED = (".mp4", ".mov", ".avi")
"""Containers that state their number of frames; for others OpenCV only guesses it."""
LEAST_DECODED = 0.9
"""A trimmed file may hold a few more frames than it shows."""


def open_video(path: Path) -> Source:
    """Frames are stamped at the file's nominal rate."""
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    codec = int(capture.get(cv2.CAP_PROP_FOURCC))
    if not capture.isOpened() or codec == int.from_bytes(b"ansi", "little"):  # FFmpeg plays text.
        raise InputError(f"{path} is damaged, or is not a video, an image or a bag")
    check_size(
        *(int(capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
    )
    rate = capture.get(cv2.CAP_PROP_FPS) or 25.0
    count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)) if path.suffix.lower() in COUNTED else 0

    def frames() -> Iterator[Frame]:
        index = 0
        while (read := capture.read())[0]:
            yield Frame(str(index), Picture(read[1]), stamp_of(index, rate))
            index += 1
        if index < max(1, LEAST_DECODED * count):
            raise InputError(f"{path} is truncated or damaged: it ends after {index} frames")

    return Source(frames(), rate, count or None)


class VideoWriter:
    """A video of the first image's size; later images of another size are stretched to it."""

    def __init__(self, path: Path, rate: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise InputError(f"the video's name, {path}, must end in one of {', '.join(CODECS)}")
        self._path, self._rate = path, rate
        self._writer = cv2.VideoWriter()
        self._size = (0, 0)

    def write(self, image: Pixels) -> None:
        height, width = image.shape[:2]
        if not self._writer.isOpened():
            self._size = width + width % 2, height + height % 2
            self._path.parent.mkdir(parents=True, exist_ok=True)
            codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
            rate = round(self._rate, 2) or 1.0  # MPEG-4 cannot store every fraction.
            if not self._writer.open(str(self._path.absolute()), codec, rate, self._size):
                raise InputError(f"cannot write the video {self._path}")
        self._writer.write(
            image if (width, height) == self._size else cv2.resize(image, self._size)
        )

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._writer.release()
