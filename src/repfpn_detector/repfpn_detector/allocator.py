"""How a program manages its memory. Not for libraries, since it holds for the whole process."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def keep_large_blocks(kept_megabytes: int = 256) -> None:
    """Stop glibc from giving back each freed image, only to fault it in again page by page.

    The default holds all the copies of 4K frames, of 25 MB each, that may be freed together.
    """
    _glibc("mallopt", _M_MMAP_THRESHOLD, kept_megabytes << 19)
    _glibc("mallopt", _M_TRIM_THRESHOLD, kept_megabytes << 20)


def share_one_heap() -> None:
    """Call it before any thread starts. A thread's own heap would not keep its large blocks.

    glibc makes such a heap of 64 MB pieces, and gives each back as soon as it is empty.
    """
    _glibc("mallopt", _M_ARENA_MAX, 1)


def _glibc(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)


@contextmanager
def starting_up() -> Iterator[None]:
    """Never search what exists at the end of this for garbage: nearly all of it is libraries.

    That search would slow the start, stall a frame now and then, and hold up the exit.
    The memory that compiling has freed goes back to the system.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        _glibc("malloc_trim", 0)
