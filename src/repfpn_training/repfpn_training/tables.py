"""The paper's Tables 1 and 2, made again: each row trained, scored, counted and timed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from repfpn_detector import Detector
from repfpn_detector.errors import InputError
from repfpn_detector.files import replace_file
from repfpn_detector.inference.backends.openvino import OpenVinoBackend
from repfpn_detector.inference.timing import time_stages
from repfpn_detector.media.endovis import CLASSES
from repfpn_detector.scoring import score
from repfpn_detector.simulation import Scene
from repfpn_training.checkpoint import Checkpoint
from repfpn_training.config import Config, load_config
from repfpn_training.data.dataset import Dataset
from repfpn_training.evaluation.outcomes import predict
from repfpn_training.export.graph import export_graph
from repfpn_training.model.network import Network
from repfpn_training.torch_backend import torch_detector
from repfpn_training.training.run import BEST, LAST, Run

PAPER_SIZE = (640, 640)
TIMED_FRAMES = 10


class Published(NamedTuple):
    million_parameters: float
    gflops: float
    map50: float
    map50_95: float
    orin_fps: float


ROWS = {
    "yolov7-small": Published(9.15, 26.0, 0.849, 0.654, 53.5),
    "yolov7-small-repblock": Published(10.58, 30.7, 0.874, 0.660, 62.9),
    "yolov7-small-focal": Published(9.15, 26.0, 0.855, 0.667, 53.5),
    "paper": Published(10.58, 30.7, 0.882, 0.681, 62.9),
    "yolov7-medium": Published(20.96, 59.5, 0.864, 0.668, 47.8),
    "yolov7": Published(36.51, 103.3, 0.893, 0.699, 41.8),
}
"""Liu et al. 2024, by our config's name; the quickest to train come first."""

Protocol = Literal["short", "paper"]
PROTOCOLS: dict[Protocol, dict[str, dict[str, Any]]] = {
    "short": {"schedule": {"epochs": 20}},
    "paper": {
        "network": {"input_size": PAPER_SIZE},
        "schedule": {
            "epochs": 300,
            "stages": (),
            "optimizer": "adamw",
            "weight_decay": 0,
            "learning_rate": 0.001,
        },
    },
}


def size_of(config: Config) -> tuple[float, float]:
    """Millions of parameters and GFLOPs, fused, with seven classes, at 640x640."""
    network = Network(config.network, len(CLASSES)).fused()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.zeros(1, *PAPER_SIZE, 3, dtype=torch.uint8))
    return sum(p.numel() for p in network.parameters()) / 1e6, counter.get_total_flops() / 1e9


def complete(
    folder: Path, dataset: Dataset, rows: Sequence[str], protocol: Protocol, epochs: int | None
) -> None:
    """Train and score those of these rows that `folder` does not hold yet."""
    for name in rows:
        config = load_config(name).changed(PROTOCOLS[protocol]).lasting(epochs, None)
        run, result = folder / name, folder / name / "test.json"
        last = Checkpoint.load(run / LAST) if (run / LAST).exists() else None
        if last and last.header.config != config:
            raise InputError(f"{run} was trained on another schedule: choose another --out")
        if last and dataset.differs_from(last.header.fingerprint):
            raise InputError(f"{run} was trained on other data: choose another --out")
        if result.exists():
            continue
        tests = dataset.frames("test")
        Run(dataset, config, run, last).fit()
        best = torch_detector(Checkpoint.load(run / BEST).network(), dataset.classes)
        scores = score(predict(best, tests)).every_class
        replace_file(result, json.dumps([scores.map50, scores.map50_95]).encode())


def table(folder: Path, rows: Sequence[str]) -> str:
    """Markdown, with the paper's figure in brackets after each of ours."""
    lines = [
        "| Config | M parameters | GFLOPs | mAP50 | mAP50:95 | FPS on this CPU (on an Orin) |",
        "|---|---|---|---|---|---|",
    ]
    for name in rows:
        config, result = load_config(name), folder / name / "test.json"
        scored = json.loads(result.read_text()) if result.exists() else None
        accuracy = [f"{value:.3f}" for value in scored] if scored else ["not trained"] * 2
        parameters, gflops = size_of(config)
        ours = [f"{parameters:.2f}", f"{gflops:.1f}", *accuracy, f"{_frame_rate(config):.1f}"]
        columns = zip(ours, ROWS[name], (2, 1, 3, 3, 1), strict=True)
        cells = (f"{own} ({theirs:.{digits}f})" for own, theirs, digits in columns)
        lines.append(f"| `{name}` | {' | '.join(cells)} |")
    return "\n".join(lines)


def _frame_rate(config: Config) -> float:
    """Of the exported network alone at 640x640, for which its weights make no difference."""
    network = Network(config.changed(PROTOCOLS["paper"]).network, len(CLASSES))
    backend = OpenVinoBackend(export_graph(network, torch.float16).SerializeToString(), "fp16")
    images = [Scene(0, PAPER_SIZE).render(0).image]
    seconds = time_stages(Detector(backend, CLASSES, 1), images, TIMED_FRAMES, warm_up=2)
    return float(1 / np.median(seconds["network"]))
