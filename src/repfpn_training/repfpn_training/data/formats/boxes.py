"""A frame that is labelled with boxes alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.labels import Tool
from repfpn_detector.media.images import read_image

LEAST_INSIDE = 0.5
"""A box is cut to its image if this share of it lies inside; otherwise it is a mistake."""
QUARTER_TURNS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
"""For each EXIF orientation that swaps the axes, whether x and y are then mirrored."""


class Box(NamedTuple):
    class_id: int
    corners: tuple[float, float, float, float]
    place: str
    """The file and line that it came from."""


@dataclass(slots=True)
class BoxedFrame:
    """Faults wait in their frame until it is read, so that all can be listed together."""

    path: Path
    boxes: list[Box] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    normalised: bool = False
    """Whether corners are shares of the image instead of pixels."""
    stated_size: tuple[int, int] | None = None

    def read(self) -> tuple[Pixels, list[Tool]]:
        faults, tools = list(self.faults), []
        try:
            if not self.path.is_file():
                raise InputError("" if faults else f"{self.path} is missing")
            image = read_image(self.path)
            size = np.array(image.shape[1::-1])
            corners = self._in_pixels(size)
        except InputError as error:
            raise InputError("\n".join(filter(None, [*faults, str(error)]))) from None
        for box, (low, high) in zip(self.boxes, corners, strict=True):
            (x1, y1), (x2, y2) = np.clip([low, high], 0, size).tolist()
            if not (high > low).all():
                faults.append(f"{box.place}: the box has no width or no height")
            elif not (x2 - x1) * (y2 - y1) >= LEAST_INSIDE * (high - low).prod():
                faults.append(f"{box.place}: the box lies outside the {size[0]}x{size[1]} image")
            tools.append(Tool(box.class_id, (x1, y1, x2, y2)))
        if faults:
            raise InputError("\n".join(faults))
        return image, tools

    def _in_pixels(self, size: NDArray[Any]) -> NDArray[Any]:
        """(boxes, 2, 2) in the upright image."""
        corners = np.array([box.corners for box in self.boxes], np.float64).reshape(-1, 2, 2)
        if self.normalised:
            return corners * size
        if self.stated_size in (None, tuple(size)):
            return corners
        with Image.open(self.path) as file:
            mirrored = QUARTER_TURNS.get(file.getexif().get(ExifTags.Base.Orientation, 1))
        if mirrored is None or self.stated_size != tuple(size[::-1]):
            stated = "x".join(map(str, self.stated_size or ()))
            raise InputError(f"{self.path} is {size[0]}x{size[1]}, but was labelled as {stated}")
        # The labelling program ignored the rotation, so its boxes are in the stored pixels.
        return np.sort(np.where(mirrored, size - corners[..., ::-1], corners[..., ::-1]), axis=1)
