"""EndoVis 2017, divided as in the paper."""

from __future__ import annotations

import re
from pathlib import Path

from repfpn_detector.media import endovis
from repfpn_detector.media.images import natural_order
from repfpn_training.data.formats.listing import Entry, Listing, Split, walk

TEST_CASES = frozenset({7, 9, 10})
TRAINING_SHARE = 0.9
"""The first frames of every other case train, and the rest validate."""


def read_endovis(root: Path) -> Listing:
    """`root` is one case, or has cases at any depth; test labels may be in a folder apart."""
    cases, merged = [], {}
    for folder, children, _ in walk(root):
        if not children:
            continue
        if labels := endovis.merged_labels(folder):
            merged[_number(folder) or folder] = labels
        if endovis.frames_folder(folder):
            cases.append(folder)
            children.clear()
    entries = []
    for case in sorted(cases, key=natural_order):
        number = _number(case)
        tests = None if endovis.has_tool_folders(case) else merged.get(number or case)
        frames = endovis.labelled_frames(case, endovis.merged_labels(case) or tests)
        boundary = int(TRAINING_SHARE * len(frames) + 0.5)
        for index, frame in enumerate(frames):
            split: Split = "train" if index < boundary else "val"
            testing = tests or number in TEST_CASES
            entries.append(Entry(frame, "test" if testing else split, case.resolve().name))
    return Listing(endovis.CLASSES, entries)


def _number(case: Path) -> int | None:
    found = re.fullmatch(r"instrument\D+dataset\D*(\d+)", case.resolve().name, re.IGNORECASE)
    return int(found[1]) if found else None
