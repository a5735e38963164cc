"""The one path from an image to its tools, for the node, the commands and the evaluation."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.inference.backends.choice import Report, log, open_backend
from repfpn_detector.inference.backends.protocol import Backend, Candidates, infer
from repfpn_detector.inference.bundle import DEFAULT_MODEL, Bundle
from repfpn_detector.inference.content_area import find_content_area
from repfpn_detector.inference.detections import Detections
from repfpn_detector.inference.letterbox import Letterbox
from repfpn_detector.inference.suppression import suppress

LONGEST_SIDE = 8192
DEFAULT_OVERLAP = 0.6


def check_size(width: int, height: int) -> None:
    """Refuse an image that is empty or too large, before any work is done on it."""
    if min(width, height) < 1:
        raise InputError(f"the image is empty: {width}x{height}")
    if max(width, height) > LONGEST_SIDE:
        raise InputError(f"the image is {width}x{height}; the limit is {LONGEST_SIDE} a side")


def _threshold(name: str, value: float) -> float:
    if not 0 < value <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, not {value}")
    return value


def _load_compiled() -> ModuleType:
    """Ready the compiled loops, so that no frame has to wait for them; gives `voting`."""
    import_module("repfpn_detector.inference.border_scan")
    return import_module("repfpn_detector.inference.voting")


class Detector:
    """Call it with an image. Threads may share one; their calls take turns."""

    def __init__(
        self,
        backend: Backend,
        classes: Sequence[str],
        confidence: float,
        overlap: float = DEFAULT_OVERLAP,
        *,
        finds_tips: bool = False,
        stretch: float = 1.0,
    ) -> None:
        self.backend = backend
        self.classes = tuple(classes)
        self.finds_tips = finds_tips
        self.confidence = confidence
        self.overlap = overlap
        self._stretch = stretch
        self._count_votes = _load_compiled().count_votes
        self._mounted: Floats | None = None
        self._turn = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | Path | Bundle = DEFAULT_MODEL,
        *,
        backend: str = "auto",
        precision: str = "auto",
        confidence: float | None = None,
        report: Report = log.info,
    ) -> Detector:
        """Load a bundle, by its folder or its shipped name, and check it on its probe frame."""
        bundle = model if isinstance(model, Bundle) else Bundle.open(model)
        manifest = bundle.manifest
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(_load_compiled)
            opened = open_backend(bundle, backend, precision, report)
        return cls(
            opened,
            manifest.classes,
            manifest.confidence if confidence is None else confidence,
            manifest.overlap,
            finds_tips=manifest.tips,
            stretch=manifest.stretch,
        )

    @property
    def confidence(self) -> float:
        """The least score of a reported tool."""
        return self._confidence

    @confidence.setter
    def confidence(self, value: float) -> None:
        self._confidence = _threshold("confidence", value)

    @property
    def overlap(self) -> float:
        """The IoU above which two candidates are the same tool."""
        return self._overlap

    @overlap.setter
    def overlap(self, value: float) -> None:
        self._overlap = _threshold("overlap", value)

    def limit_classes(self, names: str | Iterable[str]) -> None:
        """Name every tool as one of these; with none, as any class. The same tools are found."""
        names = [names] if isinstance(names, str) else names
        wanted, known = {name.lower() for name in names}, [name.lower() for name in self.classes]
        if unknown := sorted(wanted.difference(known)):
            raise InputError(f"no class '{unknown[0]}': the model has {', '.join(self.classes)}")
        mounted = np.array([name in wanted for name in known], np.float32)
        self._mounted = mounted if wanted else None

    def __call__(self, image: Pixels, *, rgb: bool = False) -> Detections:
        """The tools in a (height, width, 3) uint8 image, which is BGR unless `rgb`."""
        with self._turn:
            letterbox = self.prepare(image, rgb=rgb)
            return self.interpret(infer(self.backend), letterbox)

    def prepare(self, image: Pixels, *, rgb: bool = False) -> Letterbox:
        """The stage before the network: write the picture into the backend's input."""
        if not isinstance(image, np.ndarray):
            raise InputError(f"the image must be a numpy array, not {type(image).__name__}")
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(
                f"the image must be uint8 of shape (height, width, 3), "
                f"not {image.dtype} of shape {image.shape}"
            )
        check_size(image.shape[1], image.shape[0])
        canvas = self.backend.input
        size = canvas.shape[1], canvas.shape[0]
        letterbox = Letterbox.fit(find_content_area(image), size, self._stretch)
        letterbox.draw(image, canvas)
        if rgb:
            cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, dst=canvas)
        return letterbox

    def interpret(self, candidates: Candidates, letterbox: Letterbox) -> Detections:
        """The stage after the network: candidates in input pixels -> tools in source pixels."""
        limits = self.confidence, self.overlap
        if candidates.votes is None:
            tools = Detections.without_tips(*suppress(candidates.boxes, candidates.scores, *limits))
        else:
            tools = self._count_votes(candidates, *limits)
        scores = tools.class_scores
        if (mounted := self._mounted) is not None:
            named = np.maximum(scores, 1e-12) * mounted
            scores = named / named.max(axis=1, keepdims=True) * scores.max(axis=1, keepdims=True)
        boxes, tips = letterbox.to_source(tools.boxes), letterbox.to_source(tools.tips)
        axes = letterbox.directions_to_source(tools.axes)
        tools = Detections(boxes, scores, tips, axes, letterbox.source)
        in_picture = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        return tools if in_picture.all() else tools[in_picture]

    def close(self) -> None:
        """Free the backend now, rather than when the detector is collected."""
        with self._turn:
            self.backend.close()
