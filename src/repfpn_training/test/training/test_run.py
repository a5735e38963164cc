import hashlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from repfpn_detector import RepFPNError
from repfpn_training import tables
from repfpn_training.checkpoint import AVERAGE, FORMAT_VERSION, Checkpoint
from repfpn_training.data.dataset import open_dataset
from repfpn_training.outputs import RUNS, claim
from repfpn_training.team import Team
from repfpn_training.training.request import Request
from repfpn_training.training.run import BEST, HISTORY, LAST, Run
from repfpn_training.training.starting import ANCHORS, StartingModel


def changed(config, **schedule):
    return config.model_copy(update={"schedule": config.schedule.model_copy(update=schedule)})


def resumed(dataset, folder):
    last = Checkpoint.load(folder / LAST)
    return Run(dataset, last.header.config, folder, last)


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_two_epochs_and_two_resumed_equal_four(dataset, tiny, tmp_path, optimizer):
    config = changed(tiny, optimizer=optimizer)
    Run(dataset, config, tmp_path / "whole").fit()
    stopped = Run(dataset, config, tmp_path / "parts")
    stopped.epoch()
    stopped.epoch()
    resumed(dataset, tmp_path / "parts").fit()
    whole, parts = (Checkpoint.load(tmp_path / name / LAST) for name in ("whole", "parts"))
    assert parts.header.progress.epoch == 4
    torch.testing.assert_close(parts.groups, whole.groups, rtol=0, atol=0)


def test_the_best_checkpoint_is_the_best_epoch_on_validation(dataset, tiny, tmp_path):
    Run(dataset, changed(tiny, epochs=8), tmp_path).fit()
    history = [json.loads(line) for line in (tmp_path / HISTORY).read_text().splitlines()]
    best = Checkpoint.load(tmp_path / BEST).header.progress.epoch
    assert history[best - 1]["mAP50:95"] == max(record["mAP50:95"] for record in history)


def test_only_validated_epochs_and_every_nth_are_saved(dataset, tiny, tmp_path):
    Run(dataset, changed(tiny, epochs=5, save_every=2, validate_every=3), tmp_path).fit()
    history = [json.loads(line) for line in (tmp_path / HISTORY).read_text().splitlines()]
    validated = {record["epoch"]: "mAP50" in record for record in history}
    assert validated == {2: False, 3: True, 4: False, 5: True}


@pytest.mark.parametrize("frozen", [True, False])
def test_the_early_layers_learn_only_if_they_are_not_frozen(dataset, small_tip, tmp_path, frozen):
    Run(dataset, small_tip, tmp_path / "first").epoch()
    start = StartingModel.open(str(tmp_path / "first" / LAST))
    settings = {"network": {"pretrained": "never read"}, "schedule": {"freeze_early": frozen}}
    run = Run(dataset, small_tip.changed(settings), tmp_path / "second", start)
    kernel = run.learner.objective.network.backbone.stem.conv.weight
    before = kernel.clone()
    run.epoch()
    assert torch.equal(kernel, before) == frozen


def test_training_on_from_a_model_gives_batches_that_it_has_not_seen(dataset, small_tip, tmp_path):
    first = Run(dataset, small_tip, tmp_path / "first")
    first.epoch()
    small = {"schedule": {"batch_size": small_tip.schedule.batch_size}}
    (config := tmp_path / "on.yaml").write_text(json.dumps(small))
    start, out = str(first.folder / LAST), tmp_path / "second"
    second = Request(dataset.root, str(config), start, out, 1, None, (), None).begin(Team())
    before, after = (run.batches[0, 0.0, Team()].images for run in (first, second))
    assert before.shape == after.shape
    assert not torch.equal(before, after)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_learns(dataset, tiny, tmp_path, precision):
    run, types = Run(dataset, changed(tiny, precision=precision, epochs=6), tmp_path), set()
    stem = run.learner.objective.network.backbone.stem
    stem.register_forward_hook(lambda _, __, output: types.add(output.dtype))
    losses = [run.epoch()["mask"] for _ in range(6)]
    assert types == {getattr(torch, precision)}
    assert losses[-1] < losses[0]


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoints(dataset, tiny, tmp_path):
    run = Run(dataset, tiny, tmp_path)
    run.epoch()
    run.learner.objective.network.backbone.stem[0].conv.weight.data.fill_(torch.nan)
    with pytest.raises(RepFPNError, match="not finite"):
        run.fit()
    for name in (BEST, LAST):
        assert all(
            t.isfinite().all() for t in Checkpoint.load(tmp_path / name).groups[AVERAGE].values()
        )


def test_an_epoch_whose_answers_overflow_replaces_no_checkpoint(dataset, tiny, tmp_path):
    run = Run(dataset, changed(tiny, validate_every=4), tmp_path)
    run.epoch()
    for weight in run.learner.average.parameters():
        weight.mul_(1e10)
    with pytest.raises(RepFPNError, match="not finite after epoch 2"):
        run.epoch()
    assert Checkpoint.load(tmp_path / LAST).header.progress.epoch == 1


def test_a_start_keeps_similar_anchors_and_classes_however_they_are_spelt(dataset, tiny, tmp_path):
    Run(dataset, tiny, tmp_path / "first").epoch()
    start = StartingModel.open(str(tmp_path / "first" / LAST))
    assert start.name == f"first/{LAST}"
    names = tuple(name.replace("_", " ").title() for name in dataset.classes)
    for factor, kept in (1.2, True), (3, False):
        anchors = factor * start.weights[ANCHORS]
        other = replace(start, classes=names, weights={**start.weights, ANCHORS: anchors})
        head = Run(dataset, tiny, tmp_path / "second", other).learner.average.head
        assert torch.equal(head.anchors, anchors) == kept
        assert torch.equal(head.levels[0].weight, start.weights["head.levels.0.weight"])


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [(None, "not a RepFPN"), ({"format_version": str(FORMAT_VERSION + 1)}, "newer RepFPN")],
)
def test_a_foreign_checkpoint_is_refused_with_the_cause(tmp_path, metadata, cause):
    save_file({"weight": torch.zeros(1)}, tmp_path / "other.safetensors", metadata)
    with pytest.raises(RepFPNError, match=cause):
        Checkpoint.load(tmp_path / "other.safetensors")


def test_the_tip_model_resumes_exactly_and_loaders_change_nothing(
    dataset, small_tip, tmp_path, train
):
    Run(dataset, small_tip, tmp_path / "whole").fit()
    stopped = Run(dataset, small_tip, tmp_path / "parts")
    stopped.header.config = changed(small_tip, workers=2)
    stopped.epoch()
    assert train("fit", dataset.root, "--resume", "--out", tmp_path / "parts").returncode == 0
    whole, parts = (Checkpoint.load(tmp_path / name / LAST) for name in ("whole", "parts"))
    torch.testing.assert_close(parts.groups, whole.groups, rtol=0, atol=0)
    assert whole.network().tips
    curves = EventAccumulator(str(tmp_path / "parts")).Reload()
    assert [event.step for event in curves.Scalars("validation/mAP50")] == [1, 2]


def test_a_run_resumes_on_a_copy_of_its_images_but_not_on_others(dataset, tiny, tmp_path):
    Run(dataset, tiny, tmp_path / "run").epoch()
    copy = open_dataset(shutil.copytree(dataset.root, tmp_path / "copy"))
    assert resumed(copy, tmp_path / "run").epoch()["epoch"] == 2
    shutil.copy(copy.frames("train")[0].path, copy.frames("val")[0].path)
    with pytest.raises(RepFPNError, match="other data"):
        resumed(copy, tmp_path / "run")


def test_resume_never_takes_another_run_for_the_one_that_was_meant(dataset, tiny):
    Run(dataset, tiny, RUNS / "older").epoch()
    with pytest.raises(RepFPNError, match="other settings"):
        Request(dataset.root, None, "endovis17", None, None, None, (), None).resume(Team())
    assert claim(RUNS / "stopped")
    with pytest.raises(RepFPNError, match="stopped has saved no epoch"):
        Request(dataset.root, None, None, None, None, None, (), None).resume(Team())


def test_a_folder_in_which_another_process_trains_is_refused(dataset, tiny, tmp_path, train):
    assert claim(tmp_path)
    assert "another process" in train("fit", dataset.root, "--out", tmp_path).stderr
    Run(dataset, tiny, tmp_path).epoch()
    assert "another process" in train("fit", dataset.root, "--out", tmp_path, "--resume").stderr


def test_shared_frames_and_boxes_too_small_to_learn_are_counted(
    tiny, tmp_path, write_boxes, caplog
):
    write_boxes(tmp_path, "yolo")
    (tmp_path / "data.yaml").write_text("train: images\nval: images\nnames: [a, b]")
    next(tmp_path.glob("labels/*")).write_text("0 .5 .5 .015 .015")
    Run(open_dataset(tmp_path), tiny, tmp_path / "run")
    assert "9 frames both train and validate" in caplog.text
    assert "1 boxes are not learnt" in caplog.text
    next(tmp_path.glob("labels/*")).write_text("0 .5 .5 .2 .2\n" * 40)
    Run(open_dataset(tmp_path), tiny, tmp_path / "run")
    assert "40 tools; a model reports 32 at most" in caplog.text


def test_a_kill_during_a_save_leaves_the_last_checkpoint(dataset, tiny, tmp_path):
    Run(dataset, tiny, tmp_path).epoch()
    killed_while_writing = (
        "import os, sys; os.fsync = lambda _: os.kill(os.getpid(), 9)\n"
        "from repfpn_training.cli import main; main()"
    )
    command = [sys.executable, "-c", killed_while_writing, "fit", dataset.root, "--resume"]
    assert subprocess.run([*command, "--out", tmp_path], check=False).returncode == -9
    assert Checkpoint.load(tmp_path / BEST).header.progress.epoch == 1
    assert resumed(dataset, tmp_path).epoch()["epoch"] == 2


def test_a_checkpoint_of_format_1_opens_and_resumes(dataset, tiny, tmp_path):
    """The digest is of the tensors' names and shapes as release 0.1.0 wrote them."""
    Run(dataset, tiny, tmp_path).epoch()
    tensors = load_file(tmp_path / LAST)
    layout = repr(sorted((name, *tensor.shape) for name, tensor in tensors.items()))
    assert hashlib.sha256(layout.encode()).hexdigest()[:16] == "27adb44aec05774b"
    header = {
        "config": tiny.model_dump(exclude_unset=True),
        "classes": dataset.classes,
        "dataset": str(dataset.root),
        "training_images": 18,
        "progress": {"step": 3, "epoch": 1, "seconds": 1, "best_epoch": 1, "best_map50_95": 0},
    }
    metadata = {"format_version": "1", "header": json.dumps(header)}
    save_file({name: tensor.clone() for name, tensor in tensors.items()}, tmp_path / LAST, metadata)
    assert resumed(dataset, tmp_path).epoch()["epoch"] == 2


def test_two_processes_train_one_model(dataset, small_tip, tmp_path, train):
    (tmp_path / "small.yaml").write_text(small_tip.model_dump_json())
    # One of the group's threads that is left at exit aborts the process, but only now and then.
    (tmp_path / "watched.py").write_text(
        "import atexit, pathlib, runpy, sys\n"
        "threads = pathlib.Path('/proc/self/task').glob('*/comm')\n"
        "atexit.register(lambda: print('left:', [name.read_text() for name in threads]))\n"
        "del sys.argv[:2]\n"
        "runpy.run_module(sys.argv[0], run_name='__main__')\n"
    )
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    arguments = "fit", dataset.root, "--config", tmp_path / "small.yaml", "--epochs", 6
    result = train(*arguments, launcher=[*torchrun.split(), tmp_path / "watched.py"])
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Training on 2 x") == 1
    assert result.stdout.count("left:") == 2
    assert "gloo" not in result.stdout
    (folder,) = Path("runs").iterdir()
    history = [json.loads(line) for line in (folder / HISTORY).read_text().splitlines()]
    assert [record["epoch"] for record in history] == [1, 2, 3, 4, 5, 6]
    assert history[-1]["mask"] < history[0]["mask"]


def test_the_tables_resume_and_keep_to_one_schedule(dataset, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "load_config", lambda _: tiny)
    rows = ["paper", "yolov7"]
    Run(dataset, tiny.lasting(2, None), tmp_path / "paper").epoch()
    tables.complete(tmp_path, dataset, rows[:1], "short", 2)
    assert len((tmp_path / "paper" / HISTORY).read_text().splitlines()) == 2
    trained, untrained = tables.table(tmp_path, rows).splitlines()[2:]
    assert re.search(r"\| 0\.\d{3} \(0\.882\)", trained)
    assert "not trained (0.893)" in untrained
    with pytest.raises(RepFPNError, match="another schedule"):
        tables.complete(tmp_path, dataset, rows, "paper", 2)
