"""Reading and writing video files."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType

import cv2

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError, RepFPNError
from repfpn_detector.inference.detector import check_size
from repfpn_detector.media.encodings import Picture
from repfpn_detector.media.frames import Frame, Source
from repfpn_detector.media.video_clock import VideoClock

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
COUNTED = (".mp4", ".mov", ".avi")
"""Containers that state their pictures' length; for others it is a guess, or the sound's."""
LEAST_SHOWN = 0.9
SLACK = 0.5
"""Seconds by which a whole video may fall short of its stated length."""
RETRIES = 100
"""A damaged packet fails as the end does, but frames come after it."""
MARK = b"\0\0\0\x18freemade by RepFPN.\n"
"""Ends our own videos, to tell them from recordings. It is an empty box, which players skip."""

log = logging.getLogger(__name__)


def open_video(path: Path) -> Source:
    """Frames keep the intervals at which they were recorded."""
    capture = _capture(path)
    if not capture.isOpened():
        raise InputError(f"{path} is damaged, or is not a video, an image or a bag")
    check_size(
        *(int(capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
    )
    rate = capture.get(cv2.CAP_PROP_FPS) or 25.0
    count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
    counted = path.suffix.lower() in COUNTED

    def frames() -> Iterator[Frame]:
        index, clock = 0, VideoClock(rate)
        while (read := capture.read())[0]:
            stamp = clock.stamp(capture.get(cv2.CAP_PROP_POS_MSEC))
            yield Frame(str(index), Picture(read[1]), stamp)
            index += 1
        shown, stated = clock.seconds, count / rate
        # A clip that was cut without encoding it again holds frames that it does not show.
        short = index < count and shown < stated - 1e-3 and _packets(path) < count
        cut = short and counted and shown < LEAST_SHOWN * stated
        if cut or not index or any(capture.grab() for _ in range(RETRIES)):
            raise InputError(f"{path} is truncated or damaged: reading stops after {index} frames")
        if short and shown < stated - SLACK:
            log.warning("%s may be truncated: it shows %.1f s of %.1f", path, shown, stated)

    return Source(frames(), rate, count if counted and count else None)


def is_recording(path: Path) -> bool:
    """Whether the file holds anything but a video that `VideoWriter` made."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(MARK)))
        return file.read() not in (MARK, b"")


def _name(path: Path) -> str:
    """OpenCV crashes on one that is not UTF-8."""
    try:
        return bytes(path.absolute()).decode()
    except UnicodeDecodeError:
        raise InputError(f"the path {path.absolute()} is not UTF-8: rename it") from None


def _capture(path: Path) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(_name(path), cv2.CAP_FFMPEG)
    if capture.get(cv2.CAP_PROP_FOURCC) == int.from_bytes(b"ansi", "little"):  # FFmpeg plays text.
        capture.release()
    return capture


def _packets(path: Path) -> int:
    """How many frames the file holds, without decoding them."""
    capture = _capture(path)
    capture.set(cv2.CAP_PROP_FORMAT, -1)
    return sum(iter(capture.grab, False))


class VideoWriter:
    """A video of the first image's size; later images of another size are stretched to it."""

    def __init__(self, path: Path, rate: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise InputError(f"the video's name, {path}, must end in one of {', '.join(CODECS)}")
        self._path, self._name, self._rate = path, _name(path), rate
        self._writer = cv2.VideoWriter()
        self._size, self._count = (0, 0), 0

    def write(self, image: Pixels) -> None:
        height, width = image.shape[:2]
        if not self._writer.isOpened():
            self._size = width + width % 2, height + height % 2
            codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
            rate = round(self._rate, 2) or 1.0  # MPEG-4 cannot store every fraction.
            if not self._writer.open(self._name, codec, rate, self._size):
                raise InputError(f"cannot write a video of {width}x{height} to {self._path}")
        fitted = image if (width, height) == self._size else cv2.resize(image, self._size)
        if self._writer.write(fitted) is False:  # OpenCV 4 does not say.
            raise self._unwritten()
        self._count += 1

    def __enter__(self) -> VideoWriter:
        self._path.touch()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._writer.release()
        if not self._count:
            self._path.unlink()
            return
        try:
            with self._path.open("ab") as file:
                file.write(MARK)
        except OSError:
            self._path.unlink()  # Unmarked, it would be taken for a recording.
            raise self._unwritten() from None
        if not error and _packets(self._path) < self._count:
            raise self._unwritten()

    def _unwritten(self) -> RepFPNError:
        return RepFPNError(f"{self._path.name} could not be written whole: is the disk full?")
