"""What every reader gives, and how it finds the files that labels name."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from repfpn_detector.labels import LabelledFrame
from repfpn_detector.media.images import natural_order

Split = Literal["train", "val", "test"]


class Entry(NamedTuple):
    frame: LabelledFrame
    split: Split | None = None
    """None unless the data set gives one."""
    video: str | None = None


class Listing(NamedTuple):
    classes: tuple[str, ...]
    entries: list[Entry]


def folded(name: str) -> str:
    """The same for names that differ only in letter case or in how a system stores accents."""
    return unicodedata.normalize("NFC", name).casefold()


def split_named(name: str) -> Split | None:
    """The split that a name such as instances_val2017 or Valid speaks of."""
    words = set(re.findall(r"[a-z]+", name.lower()))
    names: dict[Split, set[str]] = {
        "train": {"train", "training"},
        "val": {"val", "valid", "validation"},
        "test": {"test", "testing"},
    }
    return next((split for split, spellings in names.items() if words & spellings), None)


def first_split(names: Iterable[str]) -> Split | None:
    """Of the first of these names that speaks of one."""
    return next(filter(None, map(split_named, names)), None)


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, through links, without hidden entries, and into no folder twice."""
    seen = set()
    for folder, children, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        children[:] = sorted(n for n in children if not n.startswith((".", "__MACOSX")))
        if real in seen:
            children.clear()
        else:
            seen.add(real)
            yield Path(folder), children, [name for name in names if not name.startswith(".")]


def files_below(root: Path, suffixes: frozenset[str]) -> list[Path]:
    paths = (folder / name for folder, _, names in walk(root) for name in names)
    return sorted((path for path in paths if path.suffix.lower() in suffixes), key=natural_order)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    lines = enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1)
    return ((number, line.strip()) for number, line in lines if line.strip())


class Finder:
    """Follows a path as Windows would: in any letter case, and with either slash."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Path]] = {}

    def __call__(self, base: Path, name: str) -> Path | None:
        path = base / name.replace("\\", "/")
        return path if path.exists() else self._search(path)

    def _search(self, path: Path) -> Path | None:
        parent = path.parent if path.parent.exists() else self._search(path.parent)
        if parent is None or not parent.is_dir():
            return None
        if parent not in self._folders:
            self._folders[parent] = {folded(entry.name): entry for entry in parent.iterdir()}
        return self._folders[parent].get(folded(path.name))
