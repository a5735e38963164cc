"""COCO JSON: one file, or one for each split."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, ConfigDict, ValidationError

from repfpn_detector.errors import InputError, describe
from repfpn_detector.media.images import SUFFIXES
from repfpn_training.data.formats.boxes import Box, BoxedFrame
from repfpn_training.data.formats.listing import (
    Entry,
    Listing,
    Split,
    files_below,
    folded,
    split_named,
)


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


class _File(_Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def is_coco(path: Path) -> bool:
    return b'"annotations"' in path.read_bytes()


def read_coco(paths: Sequence[Path], root: Path) -> Listing:
    """The images are anywhere below `root`. Classes are the categories, in order of id."""
    pictures: dict[str, list[Path]] = defaultdict(list)
    for picture in files_below(root, SUFFIXES):
        pictures[folded(picture.name)].append(picture)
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
        split = split_named(path.stem) or (
            None if path.parent == root else split_named(path.parent.name)
        )
        frames = {image.id: _frame(image, path, split, pictures) for image in file.images}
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


def _frame(
    image: _Image, source: Path, split: Split | None, pictures: dict[str, list[Path]]
) -> BoxedFrame:
    """Of the files of this name, the one whose folders agree best with what the labels say."""
    named = [folded(part) for part in reversed(PureWindowsPath(image.file_name).parts)] or [""]

    def agreement(path: Path) -> tuple[int, bool, bool]:
        shared = sum(folded(a) == b for a, b in zip(reversed(path.parts), named, strict=False))
        in_split = split is not None and split in map(split_named, path.parts[-4:-1])
        return shared, in_split, source.parent in path.parents

    exact = source.parent / image.file_name
    found = [exact] if exact.is_file() else sorted(pictures.get(named[0], []), key=agreement)
    if not found or (len(found) > 1 and agreement(found[-1]) == agreement(found[-2])):
        cause = f"could be {found[-1]} or {found[-2]}" if found else "is missing"
        return BoxedFrame(exact, faults=[f"{source}, image {image.id}: {image.file_name} {cause}"])
    return BoxedFrame(found[-1], stated_size=(image.width, image.height) if image.width else None)


def _add(frame: BoxedFrame, annotation: _Annotation, class_ids: dict[int, int], place: str) -> None:
    if annotation.category_id not in class_ids:
        frame.faults.append(f"{place}: unknown category {annotation.category_id}")
    elif annotation.iscrowd:
        frame.faults.append(f"{place}: it marks a crowd, but each tool needs a box of its own")
    elif len(annotation.bbox) != 4 or 0 < max(annotation.bbox) <= 1:
        frame.faults.append(f"{place}: bbox must be x, y, width and height, in pixels")
    else:
        x, y, width, height = annotation.bbox
        corners = x, y, x + width, y + height
        frame.boxes.append(Box(class_ids[annotation.category_id], corners, place))
