"""A training picture with its tools."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.inference.content_area import find_content_area
from repfpn_detector.inference.letterbox import Letterbox, resample
from repfpn_detector.labels import Tool
from repfpn_detector.simulation import Scene
from repfpn_training.config import NetworkConfig

SMALLEST_TOOL = 0.0004
"""The share of the picture below which what is left of a tool is no longer a target."""
MOST_LABELLED = 250
"""Tools in one frame, whose numbers must fit in a byte."""


@dataclass(frozen=True)
class Sample:
    image: Pixels
    """(H, W, 3) BGR."""
    labels: Pixels
    """(H, W, 2): k + 1 on tool k, and the `Part` there. Both are 0 where there is no mask."""
    class_ids: tuple[int, ...]
    boxes: Floats | None = None
    """(tools, 4) xyxy, for a picture that is labelled with boxes instead of masks."""

    @classmethod
    def empty(cls, image: Pixels) -> Sample:
        return cls(image, np.zeros((*image.shape[:2], 2), np.uint8), ())

    @classmethod
    def of_labels(cls, image: Pixels, tools: list[Tool], network: NetworkConfig) -> Sample:
        """The picture as `Detector` crops and shrinks it for this network."""
        if len(tools) > MOST_LABELLED:
            raise InputError(f"a frame has {len(tools)} tools; the limit is {MOST_LABELLED}")
        letterbox = Letterbox.fit(find_content_area(image), network.input_size, network.stretch)
        fitted = letterbox.target.width, letterbox.target.height
        sample = cls.empty(resample(letterbox.pick(image), fitted))
        sample = replace(sample, class_ids=tuple(tool.class_id for tool in tools))
        for number, tool in enumerate(tools, 1):
            if tool.parts is None:
                corner, scale = letterbox.placing
                corners = (np.reshape([t.box for t in tools], (-1, 2)) - corner) / scale
                corners = corners.clip(0, fitted)
                return replace(sample, boxes=corners.astype(np.float32).reshape(-1, 4))
            parts = letterbox.pick(tool.parts)
            parts = cv2.resize(parts, fitted, interpolation=cv2.INTER_NEAREST_EXACT)
            on_tool = parts > 0
            sample.labels[..., 0][on_tool], sample.labels[..., 1][on_tool] = number, parts[on_tool]
        return sample

    @classmethod
    def of_scene(cls, scene: Scene, seconds: float) -> Sample:
        view = scene.render(seconds)
        numbers = np.zeros(256, np.uint8)
        numbers[[tool.identity for tool in view.tools]] = range(1, len(view.tools) + 1)
        labels = np.dstack([numbers[view.instances], view.parts])
        return cls(view.image, labels, tuple(tool.class_id for tool in view.tools))

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def tools(self) -> list[Tool]:
        """Those with enough left in view; their boxes are measured on the masks as they are now."""
        least = SMALLEST_TOOL * self.size[0] * self.size[1]
        if self.boxes is not None:
            return [
                Tool(class_id, (x1, y1, x2, y2))
                for class_id, (x1, y1, x2, y2) in zip(self.class_ids, self.boxes, strict=True)
                if (x2 - x1) * (y2 - y1) >= least
            ]
        instances, parts = cv2.split(self.labels)
        masks = (parts * (instances == number + 1) for number in range(len(self.class_ids)))
        return [
            Tool.of_mask(class_id, mask)
            for class_id, mask in zip(self.class_ids, masks, strict=True)
            if cv2.countNonZero(mask) >= least
        ]
