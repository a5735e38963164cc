"""What every source of images gives."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from repfpn_detector.inference.detections import Detections
from repfpn_detector.media.encodings import Picture
from repfpn_detector.simulation import StereoCamera

SECOND = 1_000_000_000
FIRST_STAMP = SECOND
"""For sources without a clock. Controllers read a stamp of zero as invalid data."""
CAMERA_FRAME = "endoscope_left_optical"


@dataclass(frozen=True)
class Frame:
    """One image of a source."""

    name: str
    """A file's name, or else the frame's number from 0."""
    picture: Picture
    stamp: int
    """Nanoseconds."""
    truth: Detections | None = None
    frame_id: str = CAMERA_FRAME
    right: Frame | None = None
    """The other eye's, from a stereo source."""
    recorded: int | None = None
    """When its bag got it, in nanoseconds. Unlike a camera's stamps, these always keep order."""


@dataclass(frozen=True)
class Source:
    """Frames, to be read once, and what is known of them beforehand."""

    frames: Iterable[Frame]
    rate: float
    """Frames a second."""
    count: int | None = None
    camera: StereoCamera | None = None
    simulated: bool = False

    def at_rate(self, rate: float) -> Source:
        """The same frames, stamped anew."""

        def stamped(frame: Frame, stamp: int) -> Frame:
            right = frame.right
            if right:
                skew = round((right.stamp - frame.stamp) * self.rate / rate)
                right = replace(right, stamp=stamp + skew)
            return replace(frame, stamp=stamp, right=right, recorded=None)

        frames = (stamped(frame, stamp_of(index, rate)) for index, frame in enumerate(self.frames))
        return replace(self, frames=frames, rate=rate)


def stamp_of(index: int, rate: float) -> int:
    """The stamp of a frame that has none of its own."""
    return FIRST_STAMP + round(index * SECOND / rate)


def nanoseconds(header: Any) -> int:
    """The stamp of a std_msgs Header."""
    return int(header.stamp.sec) * SECOND + int(header.stamp.nanosec)
