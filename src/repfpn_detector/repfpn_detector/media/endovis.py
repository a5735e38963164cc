"""One case of the EndoVis 2017 layout: `left_frames/` and `ground_truth/<tool>/`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.inference.detections import Detections
from repfpn_detector.media.images import entries, image_files, read_image

_KEYWORDS = {
    "bipolar_forceps": "bipolar",
    "prograsp_forceps": "prograsp",
    "large_needle_driver": "needledriver",
    "vessel_sealer": "vesselsealer",
    "grasping_retractor": "retractor",
    "monopolar_curved_scissors": "scissors",
    "other": "other",
}
CLASSES = tuple(_KEYWORDS)
FRAME_RATE = 2.0
PART_VALUES = (10, 20, 30, 40)
"""Shaft, wrist, jaws, probe. The release has stray pixels of other values, which are no tool."""

_IS_PART = np.isin(np.arange(256), PART_VALUES).astype(np.uint8)


@dataclass(frozen=True)
class Tool:
    class_id: int
    mask: Pixels
    """(H, W): 1 on the tool, else 0."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        x, y, width, height = cv2.boundingRect(self.mask)
        return x, y, x + width, y + height


@dataclass(frozen=True)
class LabelledFrame:
    path: Path
    masks: tuple[tuple[int, Path], ...]
    """Class and mask file of each instrument of the case, whether in view or not."""

    def read(self) -> tuple[Pixels, list[Tool]]:
        """The image and the tools in view."""
        image = read_image(self.path)
        tools = []
        for class_id, path in self.masks:
            parts = read_image(path, cv2.IMREAD_GRAYSCALE)
            if parts.shape != image.shape[:2]:
                raise InputError(f"{path} is not the size of its frame, {self.path}")
            mask = cv2.LUT(parts, _IS_PART)
            if mask.any():
                tools.append(Tool(class_id, mask))
            elif np.count_nonzero(parts) > 0.001 * parts.size:
                raise InputError(f"{path} marks a tool with none of the values {PART_VALUES}")
        return image, tools


def truth_of(tools: list[Tool]) -> Detections:
    """A box for each instrument, however many pieces it shows in."""
    return Detections.certain([t.box for t in tools], [t.class_id for t in tools], len(CLASSES))


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _subfolder(case: Path, name: str) -> Path | None:
    matches = (p for p in entries(case) if p.is_dir() and _letters(p.name) == _letters(name))
    return next(matches, None)


def frames_folder(case: Path) -> Path | None:
    """None if `case` is not an EndoVis case."""
    return _subfolder(case, "left_frames")


def is_labelled(case: Path) -> bool:
    return _subfolder(case, "ground_truth") is not None


def labelled_frames(case: Path) -> list[LabelledFrame]:
    """Each frame with its masks, paired by name."""
    frames, labels = frames_folder(case), _subfolder(case, "ground_truth")
    if frames is None or labels is None:
        raise InputError(f"{case} needs the folders left_frames and ground_truth")
    tools = [
        (_class_of(folder), folder, {path.stem.casefold(): path for path in image_files(folder)})
        for folder in entries(labels)
        if folder.is_dir()
    ]
    if not tools:
        raise InputError(f"{labels} has no folder of masks")
    paths = image_files(frames)
    if len({path.stem.casefold() for path in paths}) < len(paths):
        raise InputError(f"{frames} holds the same frame in two files")
    for _, folder, masks in tools:
        if missing := [path.stem for path in paths if path.stem.casefold() not in masks]:
            raise InputError(f"{folder} has no mask for {missing[0]} ({len(missing)} missing)")
    return [
        LabelledFrame(path, tuple((c, masks[path.stem.casefold()]) for c, _, masks in tools))
        for path in paths
    ]


def _class_of(folder: Path) -> int:
    """Folders are named irregularly: Left_Bipolar_Forceps, Maryland_Bipolar_Forceps_labels."""
    name = _letters(folder.name)
    matches = [index for index, word in enumerate(_KEYWORDS.values()) if word in name]
    if len(matches) != 1:
        raise InputError(
            f"{folder} does not name one instrument: ground_truth needs a folder of masks for "
            f"each tool, named for one of {', '.join(CLASSES)}"
        )
    return matches[0]
