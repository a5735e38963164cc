"""Accuracy against latency, ours and the peer's, as a table and as docs/accuracy-latency.png.

benchmarks/run tradeoff.py DATA

DATA is as for latency.py. Tools are scored by their top class, which is all that `predict` gives.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import peer
from latency import DATA, cropped, in_turns
from matplotlib.figure import Figure

from repfpn_detector import Detections, Detector
from repfpn_detector.labels import truth_of
from repfpn_detector.media.endovis import CLASSES
from repfpn_detector.scoring import FAINTEST_SCORE, score
from repfpn_training.data.dataset import open_dataset, read_all

PICTURE = Path(__file__).parents[1] / "docs" / "accuracy-latency.png"
OURS = {
    "endovis17 INT8": ("endovis17", "int8"),
    "endovis17 FP16": ("endovis17", "fp16"),
    "endovis17-paper": ("endovis17-paper", "fp16"),
}
THEIRS = {
    "YOLO11n INT8": "yolo11n-int8_openvino_model",
    "YOLO11n FP32": "yolo11n-fp32_openvino_model",
    "YOLO11n PyTorch": "yolo11n.pt",
}
SPLITS = {"val": "Validation", "test": "An unseen procedure (case 7)"}


def as_detections(predict: Callable[[Any], Any]) -> Callable[[Any], Detections]:
    def detect(image: Any) -> Detections:
        boxes = predict(image).boxes.numpy()
        scores = np.eye(len(CLASSES))[boxes.cls.astype(int)] * boxes.conf[:, None]
        return Detections.without_tips(boxes.xyxy, scores)

    return detect


def main() -> None:
    timed: dict[str, Any] = {}
    scored: dict[str, Any] = {}
    for name, (model, precision) in OURS.items():
        timed[name] = Detector.load(model, precision=precision)
        scored[name] = Detector.load(model, precision=precision, confidence=FAINTEST_SCORE)
    for name, file in THEIRS.items():
        timed[name] = peer.predictor(peer.HOME / file)
        scored[name] = as_detections(peer.predictor(peer.HOME / file, conf=FAINTEST_SCORE))
    medians = in_turns(timed, cropped(), 5, 20)

    figure = Figure((10, 3.8), layout="constrained")
    dataset = open_dataset(DATA / "endovis17")
    for axes, (split, title) in zip(
        figure.subplots(1, 2, sharey=True), SPLITS.items(), strict=True
    ):
        frames = list(read_all(dataset.frames(split)))
        for index, (name, detect) in enumerate(scored.items()):
            pairs = [(truth_of(tools, len(CLASSES)), detect(image)) for _, image, tools in frames]
            top = score(pairs).top_class
            print(f"{split:5}{name:18}{medians[name]:6.1f} ms {top.map50:.3f} / {top.map50_95:.3f}")
            colour, marker = "tab:blue" if name in OURS else "tab:orange", "os^"[index % 3]
            axes.scatter(medians[name], top.map50_95, 50, colour, marker=marker, label=name)
        axes.set(title=title, xlabel="ms for a 1280x1024 frame", xscale="log", ylim=(0, 1))
        axes.set_xticks([4, 8, 16, 32, 64], ["4", "8", "16", "32", "64"])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("mAP50:95, top class")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(PICTURE, dpi=90)


if __name__ == "__main__":
    main()
