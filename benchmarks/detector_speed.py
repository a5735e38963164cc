"""`Detector` against the unfused PyTorch network alone, in turns, at the same input size."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import cycle

import numpy as np
import torch

from repfpn_detector import Detector
from repfpn_detector.allocator import keep_large_blocks
from repfpn_detector.inference.bundle import Bundle
from repfpn_detector.simulation import Scene
from repfpn_training.config import NetworkConfig
from repfpn_training.model.network import Network

ROUNDS = 8
CALLS = 15
SIZES = ((640, 480), (1280, 1024), (1920, 1080), (3840, 2160))


def detector_call(detector: Detector, size: tuple[int, int]) -> Callable[[], object]:
    images = cycle([Scene(seed, size).render(0).image for seed in range(10, 13)])
    return lambda: detector(next(images))


def pytorch_call(bundle: Bundle, layout: torch.memory_format) -> Callable[[], object]:
    """The weights are random, which makes no difference to the time."""
    config = NetworkConfig(**bundle.manifest.provenance["config"]["network"])
    network = Network(config, len(bundle.manifest.classes)).eval().to(memory_format=layout)
    image = torch.randint(0, 256, (1, *config.input_size[::-1], 3), dtype=torch.uint8)
    return lambda: network(image)


def main() -> None:
    keep_large_blocks(512)
    bundle = Bundle.open()
    default, half = Detector.load(bundle), Detector.load(bundle, precision="fp16")
    print(default.backend.description)
    calls = {
        "PyTorch, unfused": pytorch_call(bundle, torch.contiguous_format),
        "PyTorch, unfused, channels last": pytorch_call(bundle, torch.channels_last),
        **{f"Detector, {w}x{h}": detector_call(default, (w, h)) for w, h in SIZES},
        "Detector, 1280x1024, fp16 graph": detector_call(half, SIZES[1]),
    }
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    with torch.inference_mode():
        for _ in range(ROUNDS):
            for name, call in calls.items():
                time.sleep(0.3)  # The last runtime's threads spin for a while.
                call()
                for _ in range(CALLS):
                    start = time.perf_counter()
                    call()
                    seconds[name].append(time.perf_counter() - start)
    medians = {name: float(np.median(series)) for name, series in seconds.items()}
    baseline = min(median for name, median in medians.items() if name.startswith("PyTorch"))
    for name, median in medians.items():
        print(f"{name:34}{1000 * median:7.1f} ms{baseline / median:7.2f}x")


if __name__ == "__main__":
    main()
