"""Pictures with no tool, from other cameras and procedures, as backgrounds for pasted tools."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.inference.bundle import digest
from repfpn_detector.inference.content_area import find_content_area
from repfpn_detector.inference.letterbox import Letterbox, resample
from repfpn_detector.media.images import image_files
from repfpn_training.data.dataset import Dataset, names_and_sizes, read_all
from repfpn_training.data.formats.boxes import BoxedFrame

MOST_PICTURES = 4000


class Tissue(NamedTuple):
    folder: Path
    pictures: list[Pixels]
    fingerprint: str


def read_tissue(folder: Path, size: tuple[int, int], labelled: Dataset) -> Tissue:
    """The folder's pictures without their borders, none larger than (width, height)."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}: name the tool-free pictures with --tissue")
    paths = image_files(folder)
    if not 0 < len(paths) <= MOST_PICTURES:
        raise InputError(
            f"--tissue needs 1 to {MOST_PICTURES} pictures, not counting subfolders; "
            f"{folder} has {len(paths)}"
        )
    _refuse_tools(paths, labelled)
    pictures = []
    for _, image, _ in read_all([BoxedFrame(path) for path in paths]):
        area = find_content_area(image)
        largest = min(size[0], area.width), min(size[1], area.height)
        fitted = Letterbox.fit(area, largest).target
        pictures.append(resample(area.crop(image), (fitted.width, fitted.height)))
    return Tissue(folder.resolve(), pictures, digest(repr(names_and_sizes(paths)).encode()))


def _refuse_tools(paths: list[Path], labelled: Dataset) -> None:
    """Finds the data set's own frames, or copies of them, by name and size."""
    given = {path.name: path for path in paths}
    for frame in itertools.chain(*labelled.splits.values()):
        path = given.get(frame.path.name)
        if path and path.stat().st_size == frame.path.stat().st_size and frame.read()[1]:
            raise InputError(
                f"--tissue is for pictures with no tool, but {path} has a labelled one"
            )


def spread(picture: Pixels, size: tuple[int, int], rng: np.random.Generator) -> Pixels:
    """Turn and zoom a picture at random, and mirror it on until it fills (width, height)."""
    height, width = picture.shape[:2]
    centre = rng.uniform(0.3, 0.7, 2) * (width, height)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), rng.uniform(0.65, 1.4))
    matrix[:, 2] += np.array(size) / 2 - centre
    return cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REFLECT)
