"""COCO JSON: one file, or one for each split."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from repfpn_detector.errors import InputError, describe
from repfpn_training.data.formats.boxes import Box, BoxedFrame
from repfpn_training.data.formats.listing import Entry, Listing, Split, first_split, folded
from repfpn_training.data.formats.pictures import Pictures


class _Record(BaseModel):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )


class _Category(_Record):
    id: int
    name: str


class _Image(_Record):
    id: str
    file_name: str
    width: int = 0
    height: int = 0
    video_id: str | None = None


class _Annotation(_Record):
    id: str = "?"
    image_id: str
    category_id: int
    bbox: list[float] = []
    iscrowd: bool = False
    attributes: Any = None

    @property
    def turn(self) -> float:
        """Radians by which CVAT turns the box about its centre."""
        degrees = self.attributes.get("rotation") if isinstance(self.attributes, dict) else 0
        return math.radians(degrees) if isinstance(degrees, int | float) else 0.0


class _File(_Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def is_coco(path: Path) -> bool:
    return b'"annotations"' in path.read_bytes()


def read_coco(paths: Sequence[Path], root: Path) -> Listing:
    """The images are anywhere below `root`. Classes are the categories, in order of id."""
    pictures = Pictures(root)
    names: dict[str, str] = {}
    entries = []
    for path in paths:
        try:
            file = _File.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
        except ValidationError as error:
            raise InputError(f"{path}: {describe(error)}") from None
        for category in sorted(file.categories, key=lambda category: category.id):
            names.setdefault(folded(category.name), category.name)
        class_ids = {c.id: list(names).index(folded(c.name)) for c in file.categories}
        folders = path.parent.relative_to(root).parts[::-1]
        # Higher up, only such as test2017 counts: "phantom test 3" is the name of a task.
        plain = (name for name in folders[1:] if name.rstrip("0123456789_- ").isalpha())
        split = first_split([path.stem, *folders[:1], *plain])
        frames = _frames(file, path, split, pictures)
        if len(frames) < len(file.images) or len(class_ids) < len(file.categories):
            raise InputError(f"{path} gives two images, or two categories, the same id")
        entries += [Entry(frames[image.id], split, image.video_id) for image in file.images]
        for annotation in file.annotations:
            place = f"{path}, annotation {annotation.id}"
            if annotation.image_id in frames:
                _add(frames[annotation.image_id], annotation, class_ids, place)
            else:
                fault = f"{place}: there is no image {annotation.image_id}"
                entries.append(Entry(BoxedFrame(path / place, faults=[fault]), split))
    return Listing(tuple(names.values()), entries)


def _frames(
    file: _File, source: Path, split: Split | None, find: Pictures
) -> dict[str, BoxedFrame]:
    """By the images' ids."""
    frames, named = {}, dict[Path, str]()
    for image in file.images:
        try:
            path = find(image.file_name, source, split)
            if (other := named.setdefault(path, image.file_name)) != image.file_name:
                raise InputError(f"or {other} is missing, since only {path} fits either")
            size = (image.width, image.height) if image.width else None
            frames[image.id] = BoxedFrame(path, stated_size=size)
        except InputError as cause:
            fault = f"{source}, image {image.id}: {image.file_name} {cause}"
            frames[image.id] = BoxedFrame(source.parent / image.file_name, faults=[fault])
    return frames


def _add(frame: BoxedFrame, annotation: _Annotation, class_ids: dict[int, int], place: str) -> None:
    if annotation.category_id not in class_ids:
        frame.faults.append(f"{place}: unknown category {annotation.category_id}")
    elif annotation.iscrowd:
        frame.faults.append(f"{place}: it marks a crowd, but each tool needs a box of its own")
    elif len(annotation.bbox) != 4 or 0 < max(annotation.bbox) <= 1:
        frame.faults.append(f"{place}: bbox must be x, y, width and height, in pixels")
    else:
        x, y, width, height = annotation.bbox
        cos, sin = abs(math.cos(annotation.turn)), abs(math.sin(annotation.turn))
        dx, dy = (width * (cos - 1) + height * sin) / 2, (height * (cos - 1) + width * sin) / 2
        corners = x - dx, y - dy, x + width + dx, y + height + dy
        frame.boxes.append(Box(class_ids[annotation.category_id], corners, place))
