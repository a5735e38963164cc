"""Tissue, tools, lamp and camera, put together from a seed."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from repfpn_detector.labels import Part

from .camera import MM_PER_METRE, Eye, StereoCamera
from .canvas import Canvas, Rays
from .instruments import INSTRUMENTS
from .kinematics import pose
from .lighting import Lighting
from .motion import draw_motions
from .tissue import Tissue
from .view import ToolTruth, View

MOST_TOOLS = 4
CLEARANCE = 50.0  # millimetres from the tools' usual depth to the nearest tissue: out of reach
LENS_BLUR = 0.55 / 640  # as a fraction of the image's width


class Scene:
    """An operation that can be seen through either eye at any instant.

    Args:
        seed: chooses the tissue, the lamp, the ports and the motion.
        size: the images' width and height. Every size shows the same picture.
        classes: a class id for each tool, up to four. Several tools enter from the left, the
            right, then above or below. With None, the seed chooses one to three.
    """

    def __init__(
        self,
        seed: int = 0,
        size: tuple[int, int] = (640, 512),
        classes: Sequence[int] | None = None,
    ) -> None:
        setting, casting, tooling = map(
            np.random.default_rng, np.random.SeedSequence(seed).spawn(3)
        )
        if classes is None:
            count = casting.choice((1, 2, 3), p=(0.2, 0.5, 0.3))
            classes = casting.integers(len(INSTRUMENTS), size=count).tolist()
        if len(classes) > MOST_TOOLS:
            raise ValueError(f"a scene holds at most {MOST_TOOLS} tools, not {len(classes)}")
        if any(class_id not in range(len(INSTRUMENTS)) for class_id in classes):
            raise ValueError(f"class ids run from 0 to {len(INSTRUMENTS) - 1}, not {list(classes)}")

        self.camera = StereoCamera.of_size(int(size[0]), int(size[1]))
        self.classes = tuple(int(class_id) for class_id in classes)  # in order of identity
        depth = setting.uniform(62, 100)
        lighting = Lighting.draw(setting)
        self._tissue = Tissue(setting, self.camera, lighting, depth + CLEARANCE)
        self._rays = Rays(self.camera, lighting, depth)
        self._motions = draw_motions(tooling, len(self.classes), depth)
        self._instruments = [INSTRUMENTS[class_id](tooling) for class_id in self.classes]

    def render(self, seconds: float, eye: Eye = "left") -> View:
        """What an eye sees at an instant."""
        if not math.isfinite(seconds):
            raise ValueError(f"the time must be finite, not {seconds}")
        canvas = Canvas(self._rays, eye)
        for index, instrument in enumerate(self._instruments):
            for rod in pose(instrument, self._motions[index], seconds):
                canvas.draw(rod, identity=index + 1)
        image = canvas.over(self._tissue.render(seconds, eye))
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), LENS_BLUR * self.camera.width), np.uint8)
        truths = (self._truth(canvas, index, seconds) for index in range(len(self.classes)))
        tools = tuple(truth for truth in truths if truth is not None)
        return View(image, canvas.instances, canvas.parts, tools)

    def _truth(self, canvas: Canvas, index: int, seconds: float) -> ToolTruth | None:
        identity = index + 1
        mask = canvas.instances == identity
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        if width == 0:
            return None
        box = (float(left), float(top), float(left + width), float(top + height))
        window = np.s_[top : top + height, left : left + width]
        rows, columns = np.nonzero(mask[window] & (canvas.parts[window] == Part.JAWS.value))
        tip = None
        if rows.size:
            tip = (left + float(columns.mean()) + 0.5, top + float(rows.mean()) + 0.5)
        x, y, z = (self._motions[index].tip.at(seconds) / MM_PER_METRE).tolist()
        return ToolTruth(identity, self.classes[index], box, tip, (x, y, z))
