"""A data set in the EndoVis 2017 layout, divided as in the paper."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from repfpn_detector.errors import InputError
from repfpn_detector.media import endovis
from repfpn_detector.media.endovis import LabelledFrame
from repfpn_detector.media.images import natural_order

Split = Literal["train", "val", "test"]

TEST_CASES = frozenset({7, 9, 10})
TRAINING_SHARE = 0.9
"""The first frames of every other case train, and the rest validate."""


@dataclass(frozen=True)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    splits: dict[Split, list[LabelledFrame]]

    def frames(self, split: Split) -> list[LabelledFrame]:
        if not self.splits[split]:
            others = ", ".join(name for name, frames in self.splits.items() if frames)
            raise InputError(f"{self.root} has no frames in the split {split}, only in: {others}")
        return self.splits[split]

    def census(self) -> dict[str, Any]:
        """Counts of images and boxes, in all and by split. Reads every file."""
        counts = {
            split: Counter(tool.class_id for frame in frames for tool in frame.read()[1])
            for split, frames in self.splits.items()
        }

        def entry(images: int, boxes: Counter[int]) -> dict[str, Any]:
            return {"images": images, "boxes": {n: boxes[i] for i, n in enumerate(self.classes)}}

        whole = entry(sum(map(len, self.splits.values())), sum(counts.values(), Counter()))
        return whole | {"splits": {s: entry(len(self.splits[s]), counts[s]) for s in counts}}


def open_dataset(root: Path) -> Dataset:
    """`root` is one case, or has cases at any depth below it."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    splits: dict[Split, list[LabelledFrame]] = {"train": [], "val": [], "test": []}
    for case in _cases(root):
        frames = endovis.labelled_frames(case)
        number = re.fullmatch(r"instrument\D+dataset\D*(\d+)", case.resolve().name, re.IGNORECASE)
        if number and int(number[1]) in TEST_CASES:
            splits["test"] += frames
        else:
            boundary = int(TRAINING_SHARE * len(frames) + 0.5)
            splits["train"] += frames[:boundary]
            splits["val"] += frames[boundary:]
    if not any(splits.values()):
        raise InputError(f"{root} has no EndoVis case: a folder with left_frames and ground_truth")
    return Dataset(root, endovis.CLASSES, splits)


def _cases(root: Path) -> list[Path]:
    cases = []
    for folder, children, _ in os.walk(root, followlinks=True):
        children[:] = [name for name in children if not name.startswith((".", "__MACOSX"))]
        if endovis.frames_folder(Path(folder)):
            cases.append(Path(folder))
            children.clear()
    return sorted(cases, key=natural_order)
