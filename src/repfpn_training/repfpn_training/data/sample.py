"""A training picture with the pixels of each of its tools."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from repfpn_detector.arrays import Floats, Indices, Pixels
from repfpn_detector.inference.content_area import find_content_area
from repfpn_detector.inference.letterbox import Letterbox, resample
from repfpn_detector.media.endovis import LabelledFrame
from repfpn_detector.simulation import Scene

SMALLEST_TOOL = 0.0004
"""The share of the picture below which what is left of a tool is no longer a target."""


@dataclass(frozen=True)
class Sample:
    image: Pixels
    """(H, W, 3) BGR."""
    instances: Pixels
    """(H, W): 0 on the background, k + 1 on tool k."""
    class_ids: tuple[int, ...]

    @classmethod
    def of_frame(cls, frame: LabelledFrame, size: tuple[int, int]) -> Sample:
        """The picture as `Detector` crops and shrinks it for an input of this size."""
        image, tools = frame.read()
        letterbox = Letterbox.fit(find_content_area(image), size)
        area, fitted = letterbox.source, (letterbox.target.width, letterbox.target.height)
        instances = np.zeros(image.shape[:2], np.uint8)
        for number, tool in enumerate(tools, 1):
            instances[tool.mask > 0] = number
        return cls(
            resample(area.crop(image), fitted),
            cv2.resize(area.crop(instances), fitted, interpolation=cv2.INTER_NEAREST_EXACT),
            tuple(tool.class_id for tool in tools),
        )

    @classmethod
    def of_scene(cls, scene: Scene, seconds: float) -> Sample:
        view = scene.render(seconds)
        numbers = np.zeros(256, np.uint8)
        numbers[[tool.identity for tool in view.tools]] = range(1, len(view.tools) + 1)
        return cls(view.image, numbers[view.instances], tuple(t.class_id for t in view.tools))

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def mask(self, tool: int) -> Pixels:
        return (self.instances == tool + 1).view(np.uint8)

    def targets(self) -> tuple[Floats, Indices]:
        """(tools, 4) xyxy boxes, measured on the masks as they are now, and their classes."""
        boxes, class_ids = [], []
        for tool, class_id in enumerate(self.class_ids):
            mask = self.mask(tool)
            if cv2.countNonZero(mask) >= SMALLEST_TOOL * mask.size:
                x, y, width, height = cv2.boundingRect(mask)
                boxes.append((x, y, x + width, y + height))
                class_ids.append(class_id)
        return np.array(boxes, np.float32).reshape(-1, 4), np.array(class_ids, np.int64)

    def class_map(self) -> Pixels:
        """(H, W): 0 on the background, class + 1 on a tool."""
        return np.array([0, *(class_id + 1 for class_id in self.class_ids)], np.uint8)[
            self.instances
        ]
