"""Track ids that go on from one process to the next.

A controller outlives a node that crashes and is started again, or that a standby replaces. If the
newcomer counted from 1, the id that the controller follows could name another tool.
"""

from __future__ import annotations

import os
import random
from collections.abc import Iterator
from pathlib import Path

from repfpn_detector.files import cache_folder
from repfpn_detector.inference.bundle import digest

LARGEST = 2**31 - 1
"""It also fits a controller's signed integer."""
UNCOUNTED = 10**6, 10**9
"""Where ids start if no count can be kept: at random, so that two runs hardly ever overlap."""


def lasting_ids(stream: str) -> Iterator[int]:
    """Each is above all that this user was given for `stream`, and is stored before it is used."""
    path, last = cache_folder("ids") / digest(stream.encode())[:24], 0
    while True:
        try:
            last = _count(path, last)
        except OSError:
            last = last % LARGEST + 1 if last else random.SystemRandom().randrange(*UNCOUNTED)
        yield last


def _count(path: Path, last: int) -> int:
    """It writes in place and does not wait for the disk, since a frame waits for it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        number = max(last, int.from_bytes(file.read(4), "little")) % LARGEST + 1
        file.seek(0)
        file.write(number.to_bytes(4, "little"))
    return number
