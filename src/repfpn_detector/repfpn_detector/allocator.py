"""Keeping large buffers in the process between frames."""

import ctypes

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def keep_large_blocks(kept_megabytes: int) -> None:
    """Stop glibc from returning each freed image to the system, to fault it in again page by page.

    For programs to call, not libraries: it holds for the whole process.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, kept_megabytes << 19)
        mallopt(_M_TRIM_THRESHOLD, kept_megabytes << 20)
