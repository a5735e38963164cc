"""What the stereo node adds to the left eye's pipeline: the right eye, and the 3D outputs."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from repfpn_detector.errors import InputError
from repfpn_detector.inference.detector import Detector
from repfpn_detector.media.encodings import Picture, picture_of
from repfpn_detector.media.frames import SECOND, nanoseconds
from repfpn_detector.ros.calibrations import Calibrations
from repfpn_detector.ros.camera import CameraInput
from repfpn_detector.ros.parameters import StereoSettings
from repfpn_detector.stream.health import DOUBT_LASTS, Health, Status
from repfpn_detector.tracking.glimpses import Glimpse
from repfpn_detector.tracking.rig import NoDepthError, Rig
from repfpn_detector.tracking.stereo import Stereo, Tip3D
from repfpn_detector.tracking.track import Tracked
from repfpn_detector.tracking.tracker import Tracker

KEPT_IMAGES = 6
TRANSIT = 0.015
"""Seconds by which a right image may take longer to arrive than the left one did."""


class Depth:
    """Other threads hand over right images and calibrations; the left eye's worker uses them."""

    def __init__(
        self, node: Any, detector: Detector, settings: StereoSettings, left_topic: str
    ) -> None:
        self._detector, self.settings = detector, settings
        self._arrivals = threading.Condition()
        self._images: deque[tuple[Any, float]] = deque(maxlen=KEPT_IMAGES)
        self._repeated = -math.inf
        """When two different right images last had one stamp."""
        self._calibration: tuple[object, Stereo] | None = None
        self._health = Health(settings.stale_after)
        self._seen: tuple[Any, Glimpse] | None = None
        self._tracker = Tracker()
        self._camera = CameraInput(node, "right/image_raw", self._take, self._on_mixing)
        self._topics = left_topic, self._camera.base
        self._infos = Calibrations(node)

    def follow(self) -> None:
        """Keep up with the publishers. Call this several times a second."""
        self._camera.follow()
        self._infos.follow()

    def close(self) -> None:
        self._camera.close()
        self._infos.close()

    def locate(
        self, header: Any, picture: Picture, tools: Sequence[Tracked], arrived: float
    ) -> dict[int, Tip3D]:
        """The 3D tips of a left image's tools, or `NoDepthError`."""
        if not self._detector.finds_tips:
            raise NoDepthError("this model finds no tips")
        self._stereo(*self._infos.since(-math.inf))  # A fault in these is named first.
        if not (stamp := nanoseconds(header)):
            raise NoDepthError("the images have no stamps, so the eyes cannot be paired")
        image, received = self._partner(stamp, arrived)
        if time.monotonic() < self._repeated + DOUBT_LASTS:
            raise NoDepthError("the stamps repeat, so the eyes cannot be paired")
        right = self._look(image, received)
        infos = self._infos.since(self._camera.replaced_at)
        left_frame, right_frame = (info.header.frame_id for info in infos)
        if header.frame_id == right_frame != left_frame == image.header.frame_id:
            raise NoDepthError("by their frame_ids, the images or the calibrations are swapped")
        return self._stereo(*infos).locate(Glimpse(picture, stamp / SECOND, tools), right)

    def _take(self, image: Any, _delay: float) -> None:
        with self._arrivals:
            if self._images:
                last, stamp = self._images[-1][0], nanoseconds(image.header)
                if stamp < nanoseconds(last.header):
                    self._images.clear()
                elif 0 < stamp == nanoseconds(last.header) and bytes(image.data) != bytes(
                    last.data
                ):
                    self._repeated = time.monotonic()
            self._images.append((image, time.monotonic()))
            self._arrivals.notify()

    def _on_mixing(self, cause: str) -> None:
        self._health.doubt(cause, time.monotonic())

    def _stereo(self, left: Any, right: Any) -> Stereo:
        named = {"image_rect" in topic for topic in self._topics}
        if self.settings.images == "auto" and len(named) > 1:
            raise NoDepthError("one eye's topic is rectified and the other's is raw")
        if self.settings.images == "raw" and True in named:
            raise NoDepthError("images is raw, but the topics are named as rectified")
        rectified = named.pop() if self.settings.images == "auto" else self.settings.images != "raw"
        key = rectified, [_lens_of(info) for info in (left, right)]
        if not self._calibration or self._calibration[0] != key:
            self._calibration = key, Stereo(Rig.of_infos(left, right, rectified=rectified))
        return self._calibration[1]

    def _partner(self, stamp: int, arrived: float) -> tuple[Any, float]:
        """The right image nearest in time, which may still be on its way."""
        limit = self.settings.max_skew

        def skew(item: tuple[Any, float]) -> float:
            return abs(nanoseconds(item[0].header) - stamp) / SECOND

        with self._arrivals:
            if self._images and arrived - self._images[-1][1] > self.settings.stale_after:
                self._images.clear()
            if self._images or not self._seen:
                patience = arrived + limit + TRANSIT - time.monotonic()
                self._arrivals.wait_for(
                    lambda: any(skew(i) <= limit for i in self._images), patience
                )
            if not self._images:
                raise NoDepthError(f"no image comes on {self._camera.base}")
            nearest = min(self._images, key=skew)
        if skew(nearest) > limit:
            raise NoDepthError(f"the eyes' stamps are more than max_skew, {limit:g} s, apart")
        return nearest

    def _look(self, image: Any, arrived: float) -> Glimpse:
        if self._seen and self._seen[0] is image:
            return self._seen[1]
        try:
            picture = picture_of(image)
        except InputError as error:
            raise NoDepthError(f"the right image is unreadable: {error}") from None
        tools = self._detector(picture.pixels, rgb=picture.rgb)
        self._health.stale_after = self.settings.stale_after
        status, detail = self._health.answered(
            self._detector.backend.input, arrived, time.monotonic(), has_tools=len(tools) > 0
        )
        if status is not Status.OK:
            raise NoDepthError(f"in the right eye, {detail}")
        seconds = nanoseconds(image.header) / SECOND
        self._seen = image, Glimpse(picture, seconds, self._tracker.update(tools, seconds).tools)
        return self._seen[1]


def _lens_of(info: Any) -> tuple[object, ...]:
    """All of a CameraInfo but its header."""
    part = info.width, info.height, info.binning_x, info.binning_y, info.roi
    return *part, info.distortion_model, *info.k, *info.d, *info.r, *info.p
