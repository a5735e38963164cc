"""The lifecycle node `repfpn_stereo`: the detector on the left eye, with 3D tips."""

from __future__ import annotations

import time
from typing import Any

from repfpn_detector.inference.detector import Detector
from repfpn_detector.media.encodings import Picture
from repfpn_detector.ros import node
from repfpn_detector.ros.depth import Depth
from repfpn_detector.ros.messages import add_depth, tools_message
from repfpn_detector.ros.outputs import Outputs
from repfpn_detector.ros.parameters import Settings, StereoSettings
from repfpn_detector.ros.pipeline import Pipeline
from repfpn_detector.ros.tips import TipOutputs
from repfpn_detector.stream.health import Status
from repfpn_detector.tracking.rig import NoDepthError
from repfpn_detector.tracking.tracker import Followed, Tracker

LEFT_TOPIC = "left/image_raw"


class StereoOutputs(Outputs):
    def __init__(self, owner: Any, detector: Detector) -> None:
        slots = [name.strip() for name in owner.settings.slots if name.strip()]
        self.tips = TipOutputs(owner, slots, detector.classes)
        super().__init__(owner, detector)

    def close(self) -> None:
        self.tips.close()
        super().close()


class StereoPipeline(Pipeline):
    """`detections` leave at once, as with one camera; only `tools` waits for the right eye."""

    def __init__(self, owner: Any, detector: Detector, outputs: Any, tracker: Tracker) -> None:
        super().__init__(owner, detector, outputs, tracker)
        self._tips = outputs.tips
        self._least_size = None  # Matching the eyes takes every pixel.
        self._depth = Depth(owner, detector, owner.settings, owner.resolve_topic_name(LEFT_TOPIC))

    def apply(self, settings: Settings) -> None:
        super().apply(settings)
        assert isinstance(settings, StereoSettings)
        self._depth.settings = settings

    def beat(self) -> None:
        self._depth.follow()
        super().beat()

    def stop(self) -> bool:
        self._depth.close()
        return super().stop()

    def _publish_tools(self, header: Any, picture: Picture, seen: Followed, arrived: float) -> None:
        try:
            tips, cause = self._depth.locate(header, picture, seen.tools, arrived), ""
        except NoDepthError as error:
            tips, cause = {}, str(error)
        with self.lock:
            if self._stopped:
                return
            verdict = self.health.verdict(time.monotonic())
            if verdict.status is not Status.OK:
                tips, cause = {}, verdict.detail
            if cause:
                self.caution = f"no 3D: {cause}", time.monotonic()
            self._tips.publish(header, seen.tools, tips)
            message = tools_message(header, verdict, self._detector, seen.tools)
            self._outputs.publish_tools(add_depth(message, tips, cause))


class StereoNode(node.DetectorNode):
    NAME, TOPIC = "repfpn_stereo", LEFT_TOPIC
    SETTINGS, OUTPUTS, PIPELINE = StereoSettings, StereoOutputs, StereoPipeline


def main() -> None:
    """The `stereo` executable."""
    node.main(StereoNode)


if __name__ == "__main__":
    main()
