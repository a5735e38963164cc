"""Which image a COCO `file_name` means. It may start from any folder, or from another machine's."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path, PureWindowsPath

from repfpn_detector.errors import InputError
from repfpn_detector.media.images import SUFFIXES
from repfpn_training.data.formats.listing import Split, files_below, folded, split_named

Ending = tuple[str, ...]
"""A path's last parts, folded, from the file's name upwards."""


def home_of(labels: Path) -> Path:
    """The folder in which a file of labels most likely has its images."""
    return labels.parent.parent if "annot" in labels.parent.name.lower() else labels.parent


class Pictures:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._below: dict[Path, _Index] = {}

    def __call__(self, name: str, labels: Path, split: Split | None) -> Path:
        """The `InputError` says what is wrong with `name`, to follow it in a sentence."""
        if (exact := labels.parent / name).is_file():
            return exact
        wanted, home = _ending(PureWindowsPath(name)), home_of(labels)
        ending, found = self._index(self._root).fitting(wanted)
        if home.is_relative_to(self._root):
            found = self._index(home).paths.get(ending, found)
        if len(found) > 1 and split:
            found = [p for p in found if split in map(split_named, p.parts[-4:-1])] or found
        if len(found) > 1:
            found = [p for p in found if labels.parent in p.parents] or found
        if len(found) != 1:
            raise InputError(f"could be {found[-1]} or {found[-2]}" if found else "is missing")
        return found[0]

    def _index(self, folder: Path) -> _Index:
        if folder not in self._below:
            self._below[folder] = _Index(folder)
        return self._below[folder]


class _Index:
    def __init__(self, folder: Path) -> None:
        self.paths: dict[Ending, list[Path]] = defaultdict(list)
        self._folders: set[str] = set()
        for path in files_below(folder, SUFFIXES):
            ending = _ending(path)[: len(path.parts) - len(folder.parts) + 1]
            self._folders.update(n for n in ending[1:2] if n != "images" and not split_named(n))
            for length in range(1, len(ending) + 1):
                self.paths[ending[:length]].append(path)

    def fitting(self, wanted: Ending) -> tuple[Ending, list[Path]]:
        """The most that any share, and those. If its video is here, no other's namesake fits."""
        least = 2 if self._folders.intersection(wanted[1:2]) else 1
        endings = (wanted[:length] for length in range(len(wanted), least - 1, -1))
        return next(((e, self.paths[e]) for e in endings if e in self.paths), ((), []))


def _ending(path: Path | PureWindowsPath) -> Ending:
    return tuple(map(folded, reversed(path.parts)))
