"""What `Detector` needs from a runtime."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import BackendError

INPUT = "image"
"""(1, height, width, 3) uint8, BGR."""
BOXES = "boxes"
"""(1, candidates, 4) float32, xyxy in input pixels."""
SCORES = "scores"
"""(1, candidates, classes) float32."""
VOTES = "votes"
"""Optional, (1, candidates, 6) float32: 1 / the error of each edge and the tip; say in class."""
TIPS = "tips"
"""Optional, (1, candidates, 5) float32: the tip, the axis, and the chance that jaws are in view."""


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


class Candidates(NamedTuple):
    """A graph's outputs for one image, a row a candidate."""

    boxes: Floats
    scores: Floats
    votes: Floats | None = None
    tips: Floats | None = None


def infer(backend: Backend) -> Candidates:
    """Run, and give the outputs, which are certain to be finite."""
    outputs = backend.run()
    found = {name: outputs[name][0] for name in Candidates._fields if name in outputs}
    if not all(np.isfinite(output).all() for output in found.values()):
        raise BackendError(f"{backend.description} returned NaN or infinity")
    return Candidates(**found)
