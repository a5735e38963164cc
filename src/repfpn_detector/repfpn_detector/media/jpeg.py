"""Decoding a JPEG whole or not at all.

OpenCV fills in what a damaged one lacks. After a lost USB packet the rest of the picture is
shifted, and tools are found in the wrong place.
"""

from __future__ import annotations

import re

import cv2
import numpy as np
import simplejpeg

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError

START, END = b"\xff\xd8", b"\xff\xd9"
AS_STORED = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
_REDUCED = {1: 0, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}
STRAY_BYTES = 64
"""Some cameras leave up to this many before a marker, and others any number of one value."""


def decode_jpeg(data: bytes, size: tuple[int, int], reduction: int) -> Pixels:
    """BGR as stored, with each side of `size` divided by `reduction`: 1, 2 or 4."""
    width, height = (side // reduction for side in size)
    try:
        return simplejpeg.decode_jpeg(data, "bgr", min_width=width, min_height=height, strict=True)
    except ValueError as error:
        complaint = str(error)
    if _is_harmless(complaint, data):
        image = cv2.imdecode(np.frombuffer(data, np.uint8), AS_STORED | _REDUCED[reduction])
        if image is not None:
            return image
    raise InputError(f"the JPEG image is truncated or damaged: {complaint}")


def _is_harmless(complaint: str, data: bytes) -> bool:
    """Only the first is made, so a harmless one can hide damage further on."""
    end = data.rfind(END)
    if end < data.rfind(b"\xff\xda"):  # The last scan does not end.
        return False
    if stray := re.search(r"(\d+) extraneous bytes", complaint):
        count = int(stray[1])
        return count <= STRAY_BYTES or len(set(data[end - count : end])) == 1
    return not complaint.startswith(("Corrupt", "Premature"))
