"""Latency by stage."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from itertools import cycle, islice

import numpy as np

from repfpn_detector.arrays import Pixels
from repfpn_detector.inference.backends.protocol import infer
from repfpn_detector.inference.detector import Detector


def time_stages(
    detector: Detector, images: Sequence[Pixels], count: int, warm_up: int = 20
) -> dict[str, list[float]]:
    """Seconds for each of `count` frames, taking the images in turn."""
    marks = []
    for image in islice(cycle(images), warm_up + count):
        start = time.perf_counter()
        letterbox = detector.prepare(image)
        prepared = time.perf_counter()
        candidates = infer(detector.backend)
        inferred = time.perf_counter()
        detector.interpret(candidates, letterbox)
        marks.append((start, prepared, inferred, time.perf_counter()))
    stages = np.diff(marks[warm_up:], axis=1)
    names = ("crop and resize", "network", "suppression", "total")
    return dict(zip(names, [*stages.T.tolist(), stages.sum(axis=1).tolist()], strict=True))


def latency_table(seconds: Mapping[str, Sequence[float]]) -> str:
    """A row for each series."""
    rows = [f"{'':18}{'median ms':>10}{'p99 ms':>10}{'FPS':>10}"]
    for name, series in seconds.items():
        median, worst = np.percentile(series, (50, 99))
        rows.append(f"{name:18}{1000 * median:10.2f}{1000 * worst:10.2f}{1 / median:10.0f}")
    return "\n".join(rows)
