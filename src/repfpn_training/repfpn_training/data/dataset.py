"""A labelled data set, recognised from its path."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.inference.bundle import digest
from repfpn_detector.labels import LabelledFrame, Tool
from repfpn_training.data.formats.boxes import BoxedFrame
from repfpn_training.data.formats.coco import is_coco, read_coco
from repfpn_training.data.formats.endovis import read_endovis
from repfpn_training.data.formats.listing import Finder, Listing, Split, files_below, folded
from repfpn_training.data.formats.pictures import home_of
from repfpn_training.data.formats.voc import read_voc
from repfpn_training.data.formats.yolo import read_bare_yolo, read_yolo
from repfpn_training.data.splitting import with_splits, with_videos

MOST_FRAMES = 1_000_000
READ_AHEAD = 16
YAML = (".yaml", ".yml")
CLASS_LISTS = ("classes.txt", "obj.names", "labels/classes.txt", "images/classes.txt")


@dataclass(frozen=True)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    splits: dict[Split, list[LabelledFrame]]
    videos: dict[Path, str]
    """The video, or case, of each frame's image."""
    left_out: tuple[str, ...] = ()

    def frames(self, split: Split) -> list[LabelledFrame]:
        if not self.splits[split]:
            others = ", ".join(name for name, frames in self.splits.items() if frames)
            raise InputError(f"{self.root} has no frames in the split {split}, only in: {others}")
        return self.splits[split]

    def marks(self, class_id: int) -> bool:
        """False if no box has this class, as with the parent category that Roboflow adds."""
        return any(
            not isinstance(frame, BoxedFrame) or any(b.class_id == class_id for b in frame.boxes)
            for frames in self.splits.values()
            for frame in frames
        )

    def fingerprint(self) -> str:
        """Of the images that train and validate. Moving them or mending labels leaves it alone."""
        splits = self.splits["train"], self.splits["val"]
        return digest(repr([names_and_sizes(f.path for f in split) for split in splits]).encode())

    def differs_from(self, fingerprint: str | None) -> bool:
        """Checkpoints before format 5 have none."""
        return fingerprint is not None and fingerprint != self.fingerprint()


def names_and_sizes(paths: Iterable[Path]) -> list[tuple[str, int]]:
    """What tells these files from others, wherever they are copied."""
    return [(folded(path.name), path.stat().st_size) for path in paths]


def open_dataset(
    path: Path, leave_out: Collection[str] = (), *, remembered: Collection[str] = ()
) -> Dataset:
    """With `leave_out`, those whole videos validate, and all other frames but the test's train.

    Without it, a run's `remembered` ones do, if this data set has them.
    """
    path = path.expanduser()
    classes, entries = _listing(path)
    if not 0 < len(entries) <= MOST_FRAMES:
        raise InputError(f"{path} has {len(entries)} frames; it needs 1 to {MOST_FRAMES}")
    entries = with_videos(entries)
    if not leave_out and set(remembered) <= {entry.video or "" for entry in entries}:
        leave_out = remembered
    entries = with_splits(entries, leave_out)
    splits = {name: [e.frame for e in entries if e.split == name] for name in get_args(Split)}
    videos = {entry.frame.path: entry.video or "" for entry in entries}
    left_out = {videos[frame.path] for frame in splits["val"]} if leave_out else ()
    return Dataset(path, classes, splits, videos, tuple(sorted(left_out)))


def _listing(path: Path) -> Listing:
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    if path.is_file() and path.suffix.lower() in YAML:
        return read_yolo(path)
    if path.is_file() and path.suffix.lower() == ".json":
        return read_coco([path.absolute()], home_of(path.absolute()))
    if (cases := read_endovis(path)).entries:
        return cases
    labels = files_below(path, frozenset({*YAML, ".json", ".xml"}))
    yamls = [p for p in labels if p.suffix.lower() in YAML and b"names" in p.read_bytes().lower()]
    yamls = [p for p in yamls if p.stem.lower() == "data"] or yamls
    if len(yamls) > 1:
        raise InputError(f"name one of the data sets in {path}: {', '.join(map(str, yamls))}")
    if yamls:
        return read_yolo(yamls[0])
    if jsons := [p for p in labels if p.suffix.lower() == ".json" and is_coco(p)]:
        return read_coco(jsons, path)
    if xmls := [p for p in labels if p.suffix.lower() == ".xml"]:
        return read_voc(xmls, path)
    places = (Finder()(path, name) for name in CLASS_LISTS)
    if names := next(filter(None, places), None):
        return read_bare_yolo(names, path)
    raise InputError(
        f"{path} holds no labels that can be read: a YOLO data.yaml or classes.txt, COCO JSON, "
        "Pascal VOC XML, or EndoVis cases with left_frames and ground_truth"
    )


def read_all(frames: Sequence[LabelledFrame]) -> Iterator[tuple[LabelledFrame, Pixels, list[Tool]]]:
    """Each frame with its image and tools, in order. At the end, every fault is raised at once."""

    def attempt(frame: LabelledFrame) -> tuple[Pixels, list[Tool]] | str:
        try:
            return frame.read()
        except (InputError, OSError) as error:
            return str(error)

    faults: list[str] = []
    with ThreadPoolExecutor(min(READ_AHEAD, len(os.sched_getaffinity(0)))) as threads:
        for start in range(0, len(frames), READ_AHEAD):
            chunk = frames[start : start + READ_AHEAD]
            for frame, result in zip(chunk, threads.map(attempt, chunk), strict=True):
                if isinstance(result, str):
                    faults += result.splitlines()
                elif not faults:
                    yield frame, *result
    if faults := list(dict.fromkeys(faults)):
        raise InputError("\n".join([f"the data has {len(faults)} fault(s):", *faults]))
