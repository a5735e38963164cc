"""Pascal VOC: an XML file for each image, beside it or in a folder such as Annotations."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath, PureWindowsPath
from typing import get_args
from xml.etree import ElementTree

from repfpn_detector.errors import InputError
from repfpn_detector.media.images import SUFFIXES
from repfpn_training.data.formats.boxes import Box, BoxedFrame
from repfpn_training.data.formats.listing import (
    Entry,
    Finder,
    Listing,
    Split,
    files_below,
    first_split,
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
    keys = [_key(path.relative_to(root)) for path in paths]
    pictures: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for picture in files_below(root, SUFFIXES):
        pictures[_key(picture.relative_to(root))].append(picture)
    frames, objects = [], []
    for path, key in zip(paths, keys, strict=True):
        found = pictures.pop(key, [])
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

    given = _image_sets(find(root, "ImageSets/Main"), [*keys, *pictures])
    entries = [
        Entry(frame, split or first_split(frame.path.relative_to(root).parts[:-1]))
        for frame, split in zip(frames, given[: len(frames)], strict=True)
    ]
    return Listing(tuple(classes.values()), entries)


def _parse(
    path: Path, frame: BoxedFrame
) -> list[tuple[str, tuple[float, float, float, float], str]]:
    try:
        annotation = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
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


def _key(path: PurePath) -> tuple[str, ...]:
    """Which frame a path below the root speaks of."""
    parts = path.with_suffix("").parts if path.suffix.lower() in {*SUFFIXES, ".xml"} else path.parts
    return tuple(part for part in map(folded, parts) if part not in KINDS)


def _image_sets(folder: Path | None, keys: Sequence[tuple[str, ...]]) -> list[Split | None]:
    """The split in which each frame is listed, by its whole path or by the end of it."""
    given: dict[tuple[str, ...], Split] = {}
    endings = [[key[start:] for start in range(len(key))] for key in keys]
    known = {ending for own in endings for ending in own}
    # Not the lists for each class, such as hook_val.txt.
    lists = (
        (p for p in files_below(folder, frozenset({".txt"})) if p.stem.isalpha()) if folder else ()
    )
    named = [(split, path) for path in lists if (split := split_named(path.stem))]
    for split, path in sorted(named, key=lambda pair: get_args(Split).index(pair[0])):
        lines = {_key(PureWindowsPath(line)): line for _, line in read_lines(path)}
        if unknown := [line for key, line in lines.items() if key not in known]:
            if len(unknown) == len(lines):
                raise InputError(f"{path} names no frame, as UTF-8: it starts {unknown[0][:60]!r}")
            log.warning("%d lines of %s name no frame: %s, ...", len(unknown), path, unknown[0])
        given |= dict.fromkeys(lines, split)
    return [next(filter(None, map(given.get, own)), None) for own in endings]
