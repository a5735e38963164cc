"""The names of what the commands write, chosen so that nothing is overwritten."""

from __future__ import annotations

from itertools import count
from pathlib import Path

from repfpn_detector.errors import InputError

RUNS = Path("runs")


def is_checkpoint(model: str) -> bool:
    """As against a bundle's folder or name."""
    return Path(model).is_file() or model.endswith(".safetensors")


def unused(stem: str, suffix: str = "") -> Path:
    """The first of runs/STEM-1, runs/STEM-2 and so on that does not exist."""
    numbered = (RUNS / f"{stem}-{number}{suffix}" for number in count(1))
    return next(path for path in numbered if not path.exists())


def output_file(given: Path | None, stem: str, suffix: str) -> Path:
    if given is None:
        return unused(stem, suffix)
    if given.exists():
        raise InputError(f"{given} already exists: remove it or choose another name")
    if given.suffix.lower() != suffix:
        raise InputError(f"the name {given} must end in {suffix}")
    return given
