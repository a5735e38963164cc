"""From labelled frames to a bundle that finds their tools, by the commands that users type."""

import json

import numpy as np
import pytest

from repfpn_detector import Detector, RepFPNError
from repfpn_detector.inference.backends.protocol import infer
from repfpn_training.checkpoint import Checkpoint
from repfpn_training.config import Config, load_config
from repfpn_training.export import bundling, quantisation

CONFIG = """
network: {width: 0.125, input_size: [96, 64]}
augmentation: {rotation: 0, paste: 0, colour: 0, degrade: 0, simulated: 0, zoom: [1, 1]}
schedule: {epochs: 40, batch_size: 6, learning_rate: 0.01, average_decay: 0.8, precision: float32,
  validate_every: 5, save_every: 5}
"""


@pytest.fixture(scope="module")
def run(train, dataset, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "tiny.yaml").write_text(CONFIG)
    result = train("fit", dataset.root, "--config", "tiny.yaml", cwd=home)
    assert result.returncode == 0, result.stderr
    return home / "runs" / "tiny-1"


def test_data_counts_what_was_read(dataset, train):
    census = json.loads(train("data", dataset.root, "--json").stdout)
    assert (census["images"], census["boxes"]["bipolar_forceps"]) == (23, 23)
    assert "monopolar_curved_scissors" in train("data", dataset.root).stdout


def test_the_exported_bundle_scores_as_its_checkpoint_does(
    run, dataset, tmp_path, network_attempts, train
):
    result = train("export", run / "best.safetensors", tmp_path / "model")
    assert result.returncode == 0, result.stderr
    checkpoint, bundle = (
        json.loads(train("eval", model, dataset.root, "--split", "train", "--json").stdout)
        for model in (run / "best.safetensors", tmp_path / "model")
    )
    assert checkpoint["top_class"]["mAP50"] > 0.8
    for way in ("every_class", "top_class", "any_class"):
        assert bundle[way]["mAP50"] == pytest.approx(checkpoint[way]["mAP50"], abs=0.005)
    assert network_attempts() == []


def test_an_int8_export_gives_the_same_candidates(run, dataset, tmp_path, monkeypatch):
    monkeypatch.setitem(bundling.LARGEST_LOSS, "int8", 1)  # Two frames make mAP too coarse.
    checkpoint = Checkpoint.load(run / "best.safetensors")
    bundling.export_bundle(checkpoint, dataset, tmp_path / "model", "int8", "Apache-2.0")
    fp16, int8 = (
        Detector.load(tmp_path / "model", backend="openvino", precision=precision)
        for precision in ("fp16", "int8")
    )
    for detector in (fp16, int8):
        detector.prepare(dataset.splits["val"][0].read()[0])
    # Before suppression, which in a barely trained network chooses among near ties.
    (boxes, scores, *_), (int8_boxes, int8_scores, *_) = infer(fp16.backend), infer(int8.backend)
    rows = np.argsort(-scores.max(axis=1))[:12]
    assert scores.max() > 0.4
    assert np.abs(int8_boxes - boxes)[rows].mean() < 2
    assert np.abs(int8_scores - scores)[rows].max(axis=1).mean() < 0.15


def test_an_int8_export_that_loses_accuracy_is_refused(run, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(quantisation, "calibrate", lambda _, groups, __: [5.0] * len(groups))
    checkpoint = Checkpoint.load(run / "best.safetensors")
    with pytest.raises(RepFPNError, match="int8 graph loses"):
        bundling.export_bundle(checkpoint, dataset, tmp_path / "model", "int8", "Apache-2.0")
    assert list(tmp_path.iterdir()) == []


def test_a_run_is_resumed_as_it_was_and_never_overwritten(run, dataset, train):
    before, home = (run / "last.safetensors").read_bytes(), run.parents[1]
    assert "--resume" in train("fit", dataset.root, "--out", run).stderr
    assert (
        "other settings" in train("fit", dataset.root, "--resume", "--epochs", 9, cwd=home).stderr
    )
    assert "tiny-1" in train("fit", dataset.root, "--resume", cwd=home).stdout
    assert (run / "last.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schedule: {epoch: 3}", "schedule.epoch"),
        ("network: {input_size: [300, 256]}", "multiple of 32"),
        ("network: [", "not valid YAML"),
        ("schedule: {epochs: 3}\nschedule: {batch_size: 4}", "duplicate key"),
        ("", "dictionary"),
    ],
)
def test_a_bad_config_names_the_setting(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(RepFPNError, match=cause):
        load_config(str(tmp_path / "bad.yaml"))


def test_a_section_that_is_commented_out_takes_its_defaults(tmp_path):
    (tmp_path / "own.yaml").write_text("loss:\n  # box: ciou\nschedule: {epochs: 3}")
    assert load_config(str(tmp_path / "own.yaml")) == Config().lasting(3, None)


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "clean.yaml").write_text(CONFIG)
    windows = CONFIG.replace("0.01", "1e-2").replace("float32", "Float32").replace("\n", "\r\n")
    (tmp_path / "saved.yaml").write_bytes(windows.encode("utf-8-sig"))
    assert load_config(str(tmp_path / "saved.yaml")) == load_config(str(tmp_path / "clean.yaml"))
