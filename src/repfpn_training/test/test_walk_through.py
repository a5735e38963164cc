"""The commands of docs/own-data.md, and the same packages as pip installs them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from repfpn_detector import Detector
from repfpn_detector.inference.bundle import Bundle
from repfpn_detector.media.images import read_image

ROOT = Path(__file__).parents[3]


@pytest.mark.timeout(400)
def test_the_walk_through_gives_a_model_of_new_classes(write_boxes, train, network_attempts):
    truth = write_boxes(Path("my_frames"), "voc", frames=5)
    blocks = re.findall(r"```bash\n(.*?)\n```", (ROOT / "docs" / "own-data.md").read_text(), re.S)
    *commands, launch = map(shlex.split, blocks)
    assert [command[1] for command in commands] == ["data", "fit", "eval", "export"]
    for _, *arguments in commands:
        result = train(*arguments)
        assert result.returncode == 0, result.stderr
    assert read_image(Path("sheet.jpg")).std() > 20
    assert "scissors" in Path("report.html").read_text()
    assert network_attempts() == []

    model = launch[-1].removeprefix("model:=")
    detector, name = Detector.load(model, backend="openvino"), "vidéo 2_0000"
    tools = detector(read_image(Path("my_frames", "images", f"{name}.jpg")))[:2]
    assert detector.classes == ("forceps", "scissors")
    assert tools.boxes[np.argsort(tools.class_ids)] == pytest.approx(
        np.array([box for _, box in truth[name]]), abs=15
    )
    assert not detector.finds_tips
    assert np.isnan(tools.tips).all()
    assert "non-commercial" in Bundle.open(model).manifest.licence


def test_the_wheels_detect_and_train_without_ros_or_the_checkout(tmp_path, write_boxes):
    sources = [
        shutil.copytree(ROOT / "src" / name, tmp_path / name, ignore=shutil.ignore_patterns("test"))
        for name in ("repfpn_detector", "repfpn_training")
    ]
    site = tmp_path / "site"
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"
    subprocess.run([*pip, "--no-index", "--no-compile", "--target", site, *sources], check=True)
    (site / "sitecustomize.py").write_text("import sys; sys.modules['rclpy'] = None")
    environment = os.environ | {"PYTHONPATH": str(site), "OMP_NUM_THREADS": "1"}

    def run(name, *arguments):
        return subprocess.check_output(
            [site / "bin" / name, *arguments], env=environment, text=True
        )

    write_boxes(Path("frames"), "coco")
    assert json.loads(run("repfpn", "detect", "frames/images").splitlines()[0])["detections"]
    run("repfpn-train", "fit", "frames", "--from", "endovis17", "--epochs", "1", "--out", "run")
    assert "mAP50" in run("repfpn-train", "eval", "run/best.safetensors", "frames")
