"""One case of EndoVis 2017: `left_frames/`, with masks for each tool or merged by class."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.inference.content_area import find_content_area
from repfpn_detector.labels import LabelledFrame, Part, Tool
from repfpn_detector.media.images import entries, image_files, read_image
from repfpn_detector.media.instances import separate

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
PART_VALUES = tuple(part.value for part in Part)
"""The release has stray pixels of other values, which are no tool."""
STRAY_SHARE = 0.001
MERGED_FOLDERS = ("TypeSegmentation", "PartsSegmentation")

_TEST_PARTS = np.full(256, Part.PROBE, np.uint8)
_TEST_PARTS[[30, 100, 255]] = Part.SHAFT, Part.WRIST, Part.JAWS
_PARTS_ONLY = np.array([value if value in PART_VALUES else 0 for value in range(256)], np.uint8)


@dataclass(frozen=True)
class MaskedFrame:
    path: Path
    masks: tuple[tuple[int, Path], ...]
    """Class and mask file of each instrument of the case, whether in view or not."""

    def read(self) -> tuple[Pixels, list[Tool]]:
        """The image and the tools in view."""
        image = read_image(self.path)
        tools = []
        for class_id, path in self.masks:
            parts = _read_mask(path, self.path, image)
            mask = cv2.LUT(parts, _PARTS_ONLY)
            if _has_other_values(parts, cv2.countNonZero(mask)):
                raise InputError(f"{path} marks a tool with other values than {PART_VALUES}")
            if mask.any():
                tools.append(Tool.of_mask(class_id, mask))
        return image, tools


@dataclass(frozen=True)
class MergedFrame:
    """A frame of the test release, whose masks give each pixel's class and part but no tool."""

    path: Path
    types: Path
    parts: Path

    def read(self) -> tuple[Pixels, list[Tool]]:
        image = read_image(self.path)
        types, levels = (_read_mask(path, self.path, image) for path in (self.types, self.parts))
        if np.count_nonzero(types > len(CLASSES)) > STRAY_SHARE * types.size:
            raise InputError(f"{self.types} has values other than the classes 1 to {len(CLASSES)}")
        area, tools = find_content_area(image), []
        parts = area.crop(cv2.LUT(levels, _TEST_PARTS))
        for class_id in range(len(CLASSES)):
            merged = parts * (area.crop(types) == class_id + 1)
            for own in separate(merged) if merged.any() else ():
                mask = np.zeros_like(types)
                area.crop(mask)[:] = own
                tools.append(Tool.of_mask(class_id, mask))
        return image, tools


def _read_mask(path: Path, frame: Path, image: Pixels) -> Pixels:
    mask = read_image(path, cv2.IMREAD_ANYDEPTH)
    if mask.dtype != np.uint8:  # 16 bits hold either the same values, or them in the high byte.
        mask = (mask >> 8 if mask.max() > 255 else mask).astype(np.uint8)
    if mask.shape != image.shape[:2]:
        raise InputError(f"{path} is not the size of its frame, {frame}")
    return mask


def _has_other_values(mask: Pixels, valid: int) -> bool:
    """As a soft-edged 0/255 mask has, or the test release's, though a few of theirs are valid."""
    other = cv2.countNonZero(mask) - valid
    if other <= STRAY_SHARE * mask.size:
        return False
    as_in_tests = (mask == 100).any() and (mask == 255).any()
    return bool(not valid or as_in_tests or np.count_nonzero(mask > 2 * max(PART_VALUES)) > valid)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _subfolder(case: Path, name: str) -> Path | None:
    matches = (p for p in entries(case) if p.is_dir() and _letters(p.name) == _letters(name))
    return next(matches, None)


def frames_folder(case: Path) -> Path | None:
    """None if `case` is not an EndoVis case."""
    return _subfolder(case, "left_frames")


def merged_labels(case: Path) -> Path | None:
    """The folder that holds the case's test labels, if it has any: itself or its ground_truth."""
    folders = filter(None, (case, _subfolder(case, "ground_truth")))
    return next((folder for folder in folders if _subfolder(folder, MERGED_FOLDERS[0])), None)


def has_tool_folders(case: Path) -> bool:
    return _subfolder(case, "ground_truth") is not None and not merged_labels(case)


def is_labelled(case: Path) -> bool:
    return has_tool_folders(case) or merged_labels(case) is not None


def labelled_frames(case: Path, merged: Path | None = None) -> list[LabelledFrame]:
    """Each frame with its masks, paired by name. `merged` holds test labels that lie elsewhere."""
    merged = merged or merged_labels(case)
    frames, labels = frames_folder(case), merged or _subfolder(case, "ground_truth")
    if frames is None or labels is None:
        raise InputError(
            f"{case} needs the folders left_frames and ground_truth; for test frames, unpack "
            f"the archive with {MERGED_FOLDERS[0]} into the same data set's folder"
        )
    paths = image_files(frames)
    if len({path.stem.casefold() for path in paths}) < len(paths):
        raise InputError(f"{frames} holds the same frame in two files")
    if merged:
        types, parts = (_paired(paths, _subfolder(merged, n) or merged / n) for n in MERGED_FOLDERS)
        return [MergedFrame(*files) for files in zip(paths, types, parts, strict=True)]
    tools = [(_class_of(f), _paired(paths, f)) for f in entries(labels) if f.is_dir()]
    if not tools:
        raise InputError(f"{labels} has no folder of masks")
    return [
        MaskedFrame(path, tuple((class_id, masks[index]) for class_id, masks in tools))
        for index, path in enumerate(paths)
    ]


def _paired(frames: list[Path], folder: Path) -> list[Path]:
    masks = {path.stem.casefold(): path for path in image_files(folder)}
    if missing := [path.stem for path in frames if path.stem.casefold() not in masks]:
        raise InputError(f"{folder} has no mask for {missing[0]} ({len(missing)} missing)")
    return [masks[path.stem.casefold()] for path in frames]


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
