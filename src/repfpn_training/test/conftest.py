import functools
import itertools
import json
import os
import subprocess
import sys

import cv2
import pytest
import torch

from repfpn_detector.simulation import Scene
from repfpn_training.config import Config, load_config
from repfpn_training.data.dataset import open_dataset

# The networks here are tiny, and threads that wait for each other crawl on a busy machine.
torch.set_num_threads(1)

BOX_CLASSES = ("forceps", "scissors")


@pytest.fixture(scope="session")
def dataset(tmp_path_factory, write_case):
    """18 frames to train on, 2 to validate and 3 to test."""
    root = tmp_path_factory.mktemp("données set")
    write_case(root / "instrument_1_4_training" / "instrument_dataset_1", 20, (160, 128))
    write_case(root / "instrument_5_8_training" / "instrument_dataset_7", 3, (160, 128))
    return open_dataset(root)


@pytest.fixture(scope="session")
def tiny():
    return Config.model_validate(
        {
            "network": {"width": 0.125, "input_size": (96, 64)},
            "augmentation": {"simulated_scenes": 2},
            "schedule": {"epochs": 4, "batch_size": 6, "precision": "float32"},
        }
    )


@pytest.fixture(scope="session")
def train():
    """Runs `repfpn-train`, or the same under a launcher such as torchrun."""

    def run(*arguments, cwd=None, launcher=()):
        command = [sys.executable, *launcher, "-m", "repfpn_training.cli", *map(str, arguments)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        return subprocess.run(
            command, capture_output=True, text=True, check=False, cwd=cwd, env=one_thread
        )

    return run


@pytest.fixture(scope="session")
def write_boxes():
    """Writes three simulated videos as YOLO, COCO or VOC; gives each image's boxes by its name."""

    def write(root, kind, frames=3, size=(160, 128)):
        truth, (width, height) = {}, size
        coco = {"images": [], "annotations": []}
        coco["categories"] = [{"id": 3 * n + 1, "name": name} for n, name in enumerate(BOX_CLASSES)]
        for folder in ("images", "labels"):
            (root / folder).mkdir(parents=True)
        for video, index in itertools.product(range(3), range(frames)):
            view, name = _view(video, index, size), f"vidéo {video}_{index:04}"
            cv2.imwrite(str(root / "images" / f"{name}.jpg"), view.image)
            boxes = truth[name] = [(tool.identity - 1, tool.box) for tool in view.tools]
            sides = {"width": width, "height": height}
            coco["images"].append({"id": len(truth), "file_name": f"{name}.jpg", **sides})
            rows, objects = [], []
            for class_id, (x1, y1, x2, y2) in boxes:
                centred = (x1 + x2) / 2 / width, (y1 + y2) / 2 / height
                shares = *centred, (x2 - x1) / width, (y2 - y1) / height
                rows.append(f"{class_id} " + " ".join(f"{share:.6f}" for share in shares) + "\n")
                corners = f"<xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
                named = f"<name>{BOX_CLASSES[class_id]}</name>"
                objects.append(f"<object>{named}\n<bndbox>{corners}</bndbox></object>\n")
                ids = {"id": len(coco["annotations"]), "image_id": len(truth)}
                box = {"category_id": 3 * class_id + 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
                coco["annotations"].append(ids | box)
            stated = f"<size><width>{width}</width><height>{height}</height></size>"
            if kind == "yolo":
                (root / "labels" / f"{name}.txt").write_text("".join(rows))
            elif kind == "voc":
                xml = f"<annotation>{stated}\n{''.join(objects)}</annotation>\n"
                (root / "labels" / f"{name}.xml").write_text(xml)
        if kind == "yolo":
            (root / "data.yaml").write_text(f"train: images\nnames: [{', '.join(BOX_CLASSES)}]\n")
        elif kind == "coco":
            (root / "labels" / "tools.json").write_text(json.dumps(coco, indent=1))
        return truth

    return write


@functools.cache
def _view(video, index, size):
    return Scene(3 + video, size, classes=(0, 5)).render(index / 2)


@pytest.fixture(scope="session")
def small_tip(tiny):
    network = {"input_size": (96, 64), "pretrained": None}
    sections = tiny.lasting(2, None).model_dump() | {"network": network}
    return load_config("tip").changed(sections).changed({"augmentation": {"transplant": 0.3}})
