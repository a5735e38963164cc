import json

import pytest
import torch
from safetensors.torch import save_file

from repfpn_detector import RepFPNError
from repfpn_training.checkpoint import AVERAGE, Checkpoint
from repfpn_training.training.run import BEST, HISTORY, LAST, Run


def changed(config, **schedule):
    return config.model_copy(update={"schedule": config.schedule.model_copy(update=schedule)})


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_two_epochs_and_two_resumed_equal_four(dataset, tiny, tmp_path, optimizer):
    config = changed(tiny, optimizer=optimizer)
    Run(dataset, config, tmp_path / "whole").fit()
    stopped = Run(dataset, config, tmp_path / "parts")
    stopped.epoch()
    stopped.epoch()
    Run.resume(dataset, tmp_path / "parts").fit()
    whole, parts = (Checkpoint.load(tmp_path / name / LAST) for name in ("whole", "parts"))
    assert parts.header.progress.epoch == 4
    torch.testing.assert_close(parts.groups, whole.groups, rtol=0, atol=0)


def test_the_best_checkpoint_is_the_best_epoch_on_validation(dataset, tiny, tmp_path):
    Run(dataset, changed(tiny, epochs=8), tmp_path).fit()
    history = [json.loads(line) for line in (tmp_path / HISTORY).read_text().splitlines()]
    best = Checkpoint.load(tmp_path / BEST).header.progress.epoch
    assert history[best - 1]["mAP50:95"] == max(record["mAP50:95"] for record in history)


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


@pytest.mark.parametrize(
    ("metadata", "cause"), [(None, "not a RepFPN"), ({"format_version": "2"}, "newer RepFPN")]
)
def test_a_foreign_checkpoint_is_refused_with_the_cause(tmp_path, metadata, cause):
    save_file({"weight": torch.zeros(1)}, tmp_path / "other.safetensors", metadata)
    with pytest.raises(RepFPNError, match=cause):
        Checkpoint.load(tmp_path / "other.safetensors")
