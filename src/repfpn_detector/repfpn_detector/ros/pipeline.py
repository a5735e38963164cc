"""From each image to its messages, while the node is active."""

from __future__ import annotations

import math
import threading
import time
from functools import partial
from typing import Any

from std_msgs.msg import Header

from repfpn_detector.errors import InputError, RepFPNError
from repfpn_detector.inference.detections import Detections
from repfpn_detector.inference.detector import Detector
from repfpn_detector.media.encodings import Picture, picture_of
from repfpn_detector.media.frames import SECOND, nanoseconds
from repfpn_detector.media.vision_msgs import to_message
from repfpn_detector.ros.messages import make, tools_message
from repfpn_detector.ros.outputs import LOG_INTERVAL, Outputs
from repfpn_detector.ros.overlay import Answer, publish_overlay
from repfpn_detector.ros.parameters import Settings
from repfpn_detector.stream.health import Health, Status
from repfpn_detector.stream.newest import NewestWorker
from repfpn_detector.stream.origin import Origin
from repfpn_detector.tracking.tracker import Followed, Tracker, untracked

STOP_TIMEOUT = 3.0


class Pipeline:
    """A worker answers the images, so a backend that hangs stops neither counts nor reports."""

    def __init__(self, node: Any, detector: Detector, outputs: Outputs, tracker: Tracker) -> None:
        self._node, self._detector, self._outputs = node, detector, outputs
        self.health = Health(node.settings.stale_after)
        self.lock = threading.Lock()
        """Guards `health` and the tracker, and keeps each status in order with the results."""
        self.stamp_age: float | None = None
        """Seconds from the last answered image's stamp to its answer, by the node's clock."""
        self.caution = "", -math.inf
        """What was last amiss though the status may be OK, and when."""
        self._tracker, self._track = tracker, True
        self._mounted: list[str] = []
        self._frame_id = ""
        self._origin = Origin()
        self._stopped = False
        height, width = detector.backend.input.shape[:2]
        self._least_size: tuple[int, int] | None = 2 * width, 2 * height
        """To read an image at: twice the network's input, as a border may take half of it."""
        self._images = NewestWorker[tuple[Any, float, float]]("detect", self._answer)
        self._overlays = NewestWorker[Answer](
            "overlay", partial(publish_overlay, node, outputs, detector.classes)
        )

    def take(self, image: Any, delay: float) -> None:
        now = time.monotonic()
        with self.lock:
            self.health.received(nanoseconds(image.header), now)
            self.health.counts.dropped += self._images.offer((image, now, delay))
            self._frame_id = image.header.frame_id

    def apply(self, settings: Settings) -> None:
        with self.lock:
            self.health.set_patience(settings.stale_after, time.monotonic())
            if settings.track != self._track:
                self._track = settings.track
                self._tracker.reset()
            if settings.mounted != self._mounted:
                self._mounted = settings.mounted
                self._tracker.forget_classes()

    def reset(self) -> None:
        with self.lock:
            self._tracker.reset()

    def doubt(self, cause: str, when: float) -> None:
        with self.lock:
            self.health.doubt(cause, when)

    def on_mixing(self, cause: str) -> None:
        """No id may pass from one camera's tool to the other's."""
        self.doubt(cause, time.monotonic())
        self.reset()

    def count_lost(self, count: int) -> None:
        with self.lock:
            self.health.counts.lost += count

    def beat(self) -> None:
        """Keep `tools` coming when there is no result to carry the status."""
        with self.lock:
            verdict = self.health.verdict(time.monotonic())
            if verdict.status is Status.STALE:
                header = Header(
                    stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame_id
                )
                self._outputs.publish_tools(tools_message(header, verdict, self._detector))

    def stop(self) -> bool:
        """Nothing is published afterwards. False if the backend hangs."""
        with self.lock:
            self._stopped = True
        return self._images.stop(STOP_TIMEOUT) & self._overlays.stop(STOP_TIMEOUT)

    def _answer(self, item: tuple[Any, float, float]) -> None:
        image, arrived, delay = item
        try:
            picture = picture_of(image, self._least_size)
            tools = self._detector(picture.pixels, rgb=picture.rgb).scaled(picture.reduction)
            self._publish(image.header, picture, tools, arrived, delay)
        except Exception as error:  # noqa: BLE001 - whatever it is, the controller has to hear.
            self._report(image.header, error)

    def _publish(
        self, header: Any, picture: Picture, tools: Detections, arrived: float, delay: float
    ) -> None:
        stamp, outputs = nanoseconds(header), self._outputs
        with self.lock:
            if self._stopped:
                return
            size = tuple(side * picture.reduction for side in picture.pixels.shape[:2])
            if self._origin.has_changed(header.frame_id, size):
                self._tracker.reset()
            seen = self._tracker.update(tools, stamp / SECOND) if self._track else untracked(tools)
            outputs.detections.publish(to_message(make, tools, header, seen.ids))
            canvas, now = self._detector.backend.input, time.monotonic()
            verdict = self.health.answered(canvas, arrived - delay, now, has_tools=len(tools) > 0)
            if outputs.overlay.get_subscription_count():
                self._overlays.offer(Answer(header, picture, tools, seen.ids, verdict))
        self._publish_tools(header, picture, seen, arrived)
        self.stamp_age = (
            (self._node.get_clock().now().nanoseconds - stamp) / SECOND if stamp else None
        )

    def _publish_tools(self, header: Any, picture: Picture, seen: Followed, arrived: float) -> None:
        with self.lock:
            if not self._stopped:
                verdict = self.health.verdict(time.monotonic())
                self._outputs.publish_tools(
                    tools_message(header, verdict, self._detector, seen.tools)
                )

    def _report(self, header: Any, error: Exception) -> None:
        cause = str(error) if isinstance(error, RepFPNError) else f"{type(error).__name__}: {error}"
        with self.lock:
            if self._stopped:
                return
            verdict = self.health.faulted(
                cause, time.monotonic(), bad_image=isinstance(error, InputError)
            )
            self._outputs.publish_tools(tools_message(header, verdict, self._detector))
            self._node.get_logger().error(
                f"No detections for a frame: {cause}", throttle_duration_sec=LOG_INTERVAL
            )
