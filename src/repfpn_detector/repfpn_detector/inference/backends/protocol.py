"""What `Detector` needs from a runtime."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import BackendError

INPUT = "image"
"""(1, height, width, 3) uint8, BGR."""
BOXES = "boxes"
"""(1, candidates, 4) float32, xyxy in input pixels."""
SCORES = "scores"
"""(1, candidates, classes) float32."""


class Backend(Protocol):
    """A loaded graph, with its input buffer."""

    @property
    def description(self) -> str:
        """Runtime, device and precision, for people to read."""

    @property
    def input(self) -> Pixels:
        """The (height, width, 3) buffer that the next `run` reads."""

    def run(self) -> Mapping[str, Floats]:
        """The graph's outputs by name, valid until the next call."""

    def close(self) -> None:
        """Free what the runtime holds."""


def infer(backend: Backend) -> tuple[Floats, Floats]:
    """Run, and give the (N, 4) boxes and (N, classes) scores, which are certain to be finite."""
    outputs = backend.run()
    boxes, scores = outputs[BOXES][0], outputs[SCORES][0]
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise BackendError(f"{backend.description} returned NaN or infinity")
    return boxes, scores
