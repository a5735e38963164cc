"""Pascal VOC: an XML file for each image, beside it or in a folder such as Annotations."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from repfpn_detector.media.images import SUFFIXES
from repfpn_training.data.formats.boxes import Box, BoxedFrame
from repfpn_training.data.formats.listing import (
    Entry,
    Finder,
    Listing,
    Split,
    files_below,
    folded,
    read_lines,
    split_named,
)

CORNERS = ("xmin", "ymin", "xmax", "ymax")
KINDS = ("annotations", "jpegimages", "images", "labels")
"""Folders that say what a file is, not which frame."""

log = logging.getLogger(__name__)


def read_voc(paths: Sequence[Path], root: Path) -> Listing:
    """Classes are those of classes.txt or labels.txt, or else the names that occur, sorted."""
    find = Finder()

    def key(path: Path) -> str:
        parts = map(folded, path.relative_to(root).with_suffix("").parts)
        return "/".join(part for part in parts if part not in KINDS)

    pictures: dict[str, list[Path]] = defaultdict(list)
    for picture in files_below(root, SUFFIXES):
        pictures[key(picture)].append(picture)
    frames, objects = [], []
    for path in paths:
        found = pictures.pop(key(path), [])
        frame = BoxedFrame(found[0] if found else path.with_suffix(".jpg"))
        if len(found) != 1:
            frame.faults.append(f"{path}: {len(found) or 'no'} images have its name")
        frames.append(frame)
        objects += [(frame, *item) for item in _parse(path, frame)]
    if pictures:
        example = next(iter(pictures.values()))[0]
        log.warning("%d images have no XML file and are not used: %s, ...", len(pictures), example)

    listed = find(root, "classes.txt") or find(root, "labels.txt")
    spellings = sorted({name for _, name, _, _ in objects}, key=lambda name: (folded(name), name))
    classes: dict[str, str] = {}
    for name in [name for _, name in read_lines(listed)] if listed else spellings:
        classes.setdefault(folded(name), name)
    for frame, name, corners, place in objects:
        if folded(name) in classes:
            frame.boxes.append(Box(list(classes).index(folded(name)), corners, place))
        else:
            frame.faults.append(f"{place}: unknown class '{name}', which is not in {listed}")

    given = _image_sets(root, find)
    entries = []
    for frame in frames:
        folders = filter(None, map(split_named, frame.path.relative_to(root).parts[:-1]))
        entries.append(Entry(frame, given.get(folded(frame.path.stem)) or next(folders, None)))
    return Listing(tuple(classes.values()), entries)


def _parse(
    path: Path, frame: BoxedFrame
) -> list[tuple[str, tuple[float, float, float, float], str]]:
    try:
        annotation = ElementTree.fromstring(path.read_bytes().lstrip())
    except ElementTree.ParseError as error:
        frame.faults.append(f"{path}: not valid XML: {error}")
        return []
    for element in annotation.iter():
        element.tag = element.tag.lower()
    width, height = (annotation.findtext(f"size/{s}", "").strip() for s in ("width", "height"))
    if width.isdecimal() and height.isdecimal() and int(width) * int(height):
        frame.stated_size = int(width), int(height)
    objects = []
    for number, item in enumerate(annotation.findall("object"), 1):
        place, name = f"{path}, object {number}", item.findtext("name", "").strip()
        try:
            x1, y1, x2, y2 = (
                float(item.findtext(f"bndbox/{corner}", "").replace(",", ".")) for corner in CORNERS
            )
        except ValueError:
            name = ""
        if name:
            objects.append((name, (x1, y1, x2, y2), place))
        else:
            frame.faults.append(f"{place}: it needs a name, and numbers for {', '.join(CORNERS)}")
    return objects


def _image_sets(root: Path, find: Finder) -> dict[str, Split]:
    given: dict[str, Split] = {}
    splits: tuple[Split, ...] = ("train", "val", "test")
    for split in splits:
        if listed := find(root, f"ImageSets/Main/{split}.txt"):
            given |= {folded(name): split for _, name in read_lines(listed)}
    return given
