"""Ultralytics, which is what yolo_ros runs: trained on our split, and exported every way it can be.

benchmarks/run peer.py ENDOVIS17 [EPOCHS]

Only YOLO11n is trained. The others have random weights and so find nothing, which saves them time.
"""

from __future__ import annotations

import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import matplotlib
import torch
from ultralytics import YOLO, settings
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import USER_CONFIG_DIR

from repfpn_training.data.dataset import open_dataset, read_all

HOME = Path(sys.prefix, "models")
DATA = HOME / "data" / "data.yaml"
TRAINED = "yolo11n"
SHAPES = {"yolo11n": (256, 320), "yolo26n": (256, 320), "yolov8s": (640, 640)}
"""Height and width."""
EXPORTS: dict[str, dict[str, Any]] = {
    "fp32_openvino_model": {"format": "openvino"},
    "fp16_openvino_model": {"format": "openvino", "half": True},
    "int8_openvino_model": {"format": "openvino", "int8": True},
    "fp32.onnx": {"format": "onnx"},
    "fp16.onnx": {"format": "onnx", "half": True},
    "int8.onnx": {"format": "onnx", "int8": True},
}
CALIBRATION_SHARE = 0.25

settings.update(sync=False)
# It would download this font.
shutil.copy(
    Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), USER_CONFIG_DIR / "Arial.ttf"
)


def exports_of(*names: str) -> list[Path]:
    found = [path for name in names for path in sorted(HOME.glob(f"{name}-*"))]
    return found or sys.exit("first make the peer's models: benchmarks/run peer.py ENDOVIS17")


def predictor(path: Path, **options: Any) -> Any:
    """The whole `predict` call on one image."""
    model, shape = YOLO(path, task="detect"), SHAPES[path.stem.split("-")[0]]
    return lambda image: model.predict(image, imgsz=shape, verbose=False, **options)[0]


def train(name: str, **length: Any) -> list[float]:
    """With its defaults, but on every core and with no plots. Gives each batch's end time."""
    model, ends = YOLO(f"{TRAINED}.yaml"), []
    model.add_callback("on_train_batch_end", lambda _: ends.append(time.perf_counter()))
    # As installed it leaves one core idle.
    cores = len(os.sched_getaffinity(0))
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(cores))
    place = {"project": HOME, "name": name, "exist_ok": True}
    model.train(data=DATA, imgsz=320, batch=16, device="cpu", plots=False, **place, **length)
    return ends


def _write_data(root: Path) -> None:
    dataset = open_dataset(root)
    for split in ("train", "val"):
        images, labels = (DATA.parent / kind / split for kind in ("images", "labels"))
        for folder in (images, labels):
            folder.mkdir(parents=True, exist_ok=True)
        for index, (_, image, tools) in enumerate(read_all(dataset.frames(split))):
            cv2.imwrite(str(images / f"{index}.png"), image)
            (height, width), rows = image.shape[:2], []
            for tool in tools:
                x1, y1, x2, y2 = tool.box
                centre = f"{(x1 + x2) / 2 / width} {(y1 + y2) / 2 / height}"
                rows.append(f"{tool.class_id} {centre} {(x2 - x1) / width} {(y2 - y1) / height}\n")
            (labels / f"{index}.txt").write_text("".join(rows))
    DATA.write_text(f"train: images/train\nval: images/val\nnames: {list(dataset.classes)}\n")


def main() -> None:
    _write_data(Path(sys.argv[1]))
    if not (weights := HOME / f"{TRAINED}.pt").exists():
        train("training", epochs=int(sys.argv[2]) if sys.argv[2:] else 100, val=False)
        shutil.copy(HOME / "training" / "weights" / "last.pt", weights)
    for name, shape in SHAPES.items():
        if not (weights := HOME / f"{name}.pt").exists():
            network = DetectionModel(f"{name}.yaml", nc=7, verbose=False)
            torch.save({"model": network, "train_args": {}}, weights)
        for kind, options in EXPORTS.items():
            if not (target := HOME / f"{name}-{kind}").exists():
                calibration = (
                    {"data": DATA, "fraction": CALIBRATION_SHARE} if "int8" in kind else {}
                )
                Path(YOLO(weights).export(imgsz=shape, **options, **calibration)).rename(target)


if __name__ == "__main__":
    main()
