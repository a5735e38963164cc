"""Dividing frames by video, since neighbouring frames are near copies of each other."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from repfpn_detector.errors import InputError
from repfpn_detector.media.images import natural_order
from repfpn_training.data.formats.boxes import BoxedFrame
from repfpn_training.data.formats.listing import Entry, split_named

VALIDATION_SHARE = 0.15
LARGEST_VALIDATION_SHARE = 0.35
GENERIC_FOLDERS = ("images", "jpegimages")
FRAME_NUMBER = re.compile(
    r"[\W_]*(frame|img|image|f)?[\W_]*\d+\)?(_(jpe?g|png)\.rf\.\w+)?$", re.IGNORECASE
)
"""The end of a file's name, with what Roboflow adds to it."""
UPLOAD_HASH = re.compile(r"^[0-9a-f]{8}(-|__)")
"""What Label Studio puts before a file's name."""
FEWEST_A_VIDEO = 1.5
"""With fewer frames than this on average, the names do not show which belong together."""

log = logging.getLogger(__name__)


def with_videos(entries: Sequence[Entry]) -> list[Entry]:
    """A frame's video is its folder or, if folders show none, its name less the frame number."""
    parents = {entry.frame.path.parent for entry in entries}
    shared = len(Path(os.path.commonpath([p.absolute() for p in parents])).parts)
    folders = {
        parent: "/".join(
            part
            for part in parent.absolute().parts[shared:]
            if part.lower() not in GENERIC_FOLDERS and not split_named(part)
        )
        for parent in parents
    }
    by_folder = len(set(folders.values())) > 1

    def video(entry: Entry, stem: str) -> str:
        return folders[entry.frame.path.parent] if by_folder else FRAME_NUMBER.sub("", stem).lower()

    named = zip(entries, _stems(entries), strict=True)
    return [entry._replace(video=entry.video or video(entry, stem)) for entry, stem in named]


def _stems(entries: Sequence[Entry]) -> list[str]:
    """The frames' own names. Eight digits that several start with are a date, and no hash."""
    stems = [entry.frame.path.stem for entry in entries]
    hashes = {stem[:8] for stem in stems if UPLOAD_HASH.match(stem)}
    hashed = len(hashes) > 0.9 * len(stems) and not all(map(str.isdecimal, hashes))
    return [UPLOAD_HASH.sub("", stem) for stem in stems] if hashed else stems


def with_splits(entries: Sequence[Entry], leave_out: Collection[str] = ()) -> list[Entry]:
    """Keep the given split; make a validation split where there is none, or as `leave_out` says."""
    pool = [entry for entry in entries if entry.split != "test"]
    held: Collection[str | None]
    if leave_out:
        held = {_video_named(name, {entry.video or "" for entry in pool}) for name in leave_out}
        chosen = [entry.video in held for entry in pool]
    elif any(entry.split == "val" for entry in pool):
        chosen = [entry.split == "val" for entry in pool]
    elif held := _whole_videos(pool):
        chosen = [entry.video in held for entry in pool]
        if len(pool) < FEWEST_A_VIDEO * len({entry.video for entry in pool}):
            log.warning(
                "The names do not show which frames are of one video, so neighbours may both train "
                "and validate, which flatters the scores: give a split, or each video a folder"
            )
    else:
        order = [natural_order(Path(stem)) for stem in _stems(pool)]
        boundary = max(1, int((1 - VALIDATION_SHARE) * len(pool)))
        last = set(sorted(range(len(pool)), key=order.__getitem__)[boundary:])
        chosen = [index in last for index in range(len(pool))]
    divided = (e._replace(split="val" if v else "train") for e, v in zip(pool, chosen, strict=True))
    return [*divided, *(entry for entry in entries if entry.split == "test")]


def _whole_videos(pool: Sequence[Entry]) -> set[str | None]:
    """The last videos that make up the share, without taking any class out of training."""
    sizes = Counter(entry.video for entry in pool)
    classes: dict[str | None, set[int]] = {video: set() for video in sizes}
    for entry in pool:
        if isinstance(entry.frame, BoxedFrame):
            classes[entry.video].update(box.class_id for box in entry.frame.boxes)
    remaining = Counter(class_id for present in classes.values() for class_id in present)
    held: set[str | None] = set()
    count = 0
    for video in reversed(sizes):
        spare = all(remaining[class_id] > 1 for class_id in classes[video])
        fits = count + sizes[video] <= LARGEST_VALIDATION_SHARE * len(pool)
        if spare and fits and count < VALIDATION_SHARE * len(pool):
            held.add(video)
            count += sizes[video]
            remaining.subtract(classes[video])
    if held or len(sizes) < 2:
        return held
    return {
        min(reversed(sizes), key=lambda v: (sum(remaining[c] == 1 for c in classes[v]), sizes[v]))
    }


def _video_named(name: str, videos: set[str]) -> str:
    """By its name, or by the number that it ends in."""
    ending = re.compile(rf"(^|\D)0*{int(name)}$" if name.isdecimal() else "$^.")
    matches = [v for v in videos if v.lower() == name.lower()] or list(
        filter(ending.search, videos)
    )
    if len(matches) != 1:
        raise InputError(f"'{name}' does not name one video of {', '.join(sorted(videos)[:30])}")
    return matches[0]
