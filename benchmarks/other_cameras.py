"""A model on validation frames and bare tissue, changed as other cameras would show them.

python benchmarks/other_cameras.py ENDOVIS17 TISSUE [MODEL ...]

Validation shares its videos with training, so it rewards a model for fitting their look. This
compares models away from that look, without a test set. Training has nothing like the last four
changes. TISSUE is the val folder that tools/cut_tissue.py writes.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from repfpn_detector import Detector
from repfpn_detector.arrays import Pixels
from repfpn_detector.inference.bundle import DEFAULT_MODEL
from repfpn_detector.labels import truth_of
from repfpn_detector.media.images import image_files, read_image
from repfpn_detector.scoring import FAINTEST_SCORE, match, score
from repfpn_training.data.dataset import open_dataset, read_all

Change = Callable[[Pixels], Pixels]


def gains(*bgr: float) -> Change:
    return lambda image: cv2.transform(image, np.diag(bgr))


def gamma(power: float) -> Change:
    return lambda image: cv2.LUT(image, (255 * np.linspace(0, 1, 256) ** power).astype(np.uint8))


def in_hsv(channel: int, change: Change) -> Change:
    def changed(image: Pixels) -> Pixels:
        hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL)
        hsv[..., channel] = change(hsv[..., channel])
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL)

    return changed


CHANGES: dict[str, Change] = {
    "dim": gains(0.4, 0.4, 0.4),
    "overexposed": gains(1.9, 1.9, 1.9),
    "warm lamp": gains(0.7, 1, 1.2),
    "cold lamp": gains(1.3, 1.05, 0.8),
    "flat": gamma(0.55),
    "harsh": gamma(1.7),
    "yellower": in_hsv(0, lambda hue: hue + 16),
    "bluer": in_hsv(0, lambda hue: hue - 16),
    "pale": in_hsv(1, lambda saturation: cv2.convertScaleAbs(saturation, alpha=0.4)),
    "vivid": in_hsv(1, lambda saturation: cv2.convertScaleAbs(saturation, alpha=1.7)),
    "local contrast": in_hsv(2, cv2.createCLAHE(3, (4, 4)).apply),
    "denoised": lambda image: cv2.medianBlur(image, 5),
    "banded": lambda image: image & 0xE0 | 0x10,
    "blooming": lambda image: cv2.addWeighted(image, 0.6, cv2.dilate(image, None), 0.4, 0),
    "fringed": lambda image: np.dstack([np.roll(image[..., c], c - 1, 1) for c in range(3)]),
}


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    dataset = open_dataset(Path(sys.argv[1]))
    frames = [
        (truth_of(tools, len(dataset.classes)), image)
        for _, image, tools in read_all(dataset.frames("val"))
    ]
    tissue = [read_image(path) for path in image_files(Path(sys.argv[2]))]
    for model in sys.argv[3:] or [DEFAULT_MODEL]:
        detector, faint = Detector.load(model), Detector.load(model, confidence=FAINTEST_SCORE)
        print(f"{model}, confidence {detector.confidence}")
        print(f"{'':16}top class mAP50:95, any class, % of frames and of tissue with a false tool")
        rows = []
        for name, change in CHANGES.items():
            pairs = [(truth, faint(change(image))) for truth, image in frames]
            scores = score(pairs)
            extra = [(match(t, f[f.scores >= detector.confidence]) < 0).any() for t, f in pairs]
            alarms = [len(detector(change(image))) > 0 for image in tissue]
            accuracy = scores.top_class.map50_95, scores.any_class.map50_95
            rows.append((*accuracy, 100 * np.mean(extra), 100 * np.mean(alarms)))
            print(_row(name, *rows[-1]))
        print(_row("mean", *np.mean(rows, axis=0)))


def _row(name: str, top: float, any_class: float, extra: float, alarms: float) -> str:
    return f"{name:16}{top:.3f}  {any_class:.3f}  {extra:4.1f}  {alarms:4.1f}"


if __name__ == "__main__":
    main()
