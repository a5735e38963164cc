import pytest
import torch
from safetensors.torch import save_file

from repfpn_detector import RepFPNError
from repfpn_training.checkpoint import AVERAGE, Checkpoint
from repfpn_training.training.run import LAST, Run

WIDTH = 64


@pytest.fixture
def teacher(tmp_path):
    """A one-block DINOv2 with random weights, named as the published ones are."""
    torch.manual_seed(0)
    block = "encoder.layer.0"
    layers = {
        "embeddings.patch_embeddings.projection": (WIDTH, 3, 14, 14),
        **{f"{block}.attention.attention.{n}": (WIDTH, WIDTH) for n in ("query", "key", "value")},
        f"{block}.attention.output.dense": (WIDTH, WIDTH),
        f"{block}.mlp.fc1": (2 * WIDTH, WIDTH),
        f"{block}.mlp.fc2": (WIDTH, 2 * WIDTH),
    }
    weights = {f"{name}.weight": torch.randn(shape) / 20 for name, shape in layers.items()}
    weights |= {f"{name}.bias": torch.zeros(shape[0]) for name, shape in layers.items()}
    for name in (f"{block}.norm1", f"{block}.norm2", "layernorm"):
        weights |= {f"{name}.weight": torch.ones(WIDTH), f"{name}.bias": torch.zeros(WIDTH)}
    weights |= {f"{block}.layer_scale{n}.lambda1": torch.ones(WIDTH) for n in (1, 2)}
    weights["embeddings.cls_token"] = torch.zeros(1, 1, WIDTH)
    weights["embeddings.position_embeddings"] = torch.randn(1, 1 + 4 * 4, WIDTH) / 20
    save_file(weights, tmp_path / "teacher.safetensors")
    return str(tmp_path / "teacher.safetensors")


def test_the_network_learns_from_a_teacher_and_is_no_larger(dataset, small_tip, teacher, tmp_path):
    config = small_tip.changed({"loss": {"teacher": teacher}, "schedule": {"epochs": 5}})
    run = Run(dataset, config, tmp_path / "taught")
    losses = [run.epoch()["teacher"] for _ in range(5)]
    assert losses[-1] < 0.9 * losses[0]
    untaught = Run(dataset, small_tip, tmp_path / "untaught").learner.average.state_dict()
    assert Checkpoint.load(run.folder / LAST).groups[AVERAGE].keys() == untaught.keys()


def test_a_taught_run_resumes_exactly(dataset, small_tip, teacher, tmp_path):
    config = small_tip.changed({"loss": {"teacher": teacher}})
    Run(dataset, config, tmp_path / "whole").fit()
    Run(dataset, config, tmp_path / "parts").epoch()
    Run(dataset, config, tmp_path / "parts", Checkpoint.load(tmp_path / "parts" / LAST)).fit()
    whole, parts = (Checkpoint.load(tmp_path / name / LAST) for name in ("whole", "parts"))
    torch.testing.assert_close(parts.groups, whole.groups, rtol=0, atol=0)


def test_another_network_is_refused_as_a_teacher(dataset, small_tip, tmp_path):
    save_file({"weight": torch.zeros(1)}, other := tmp_path / "other.safetensors")
    with pytest.raises(RepFPNError, match="must be a DINOv2"):
        Run(dataset, small_tip.changed({"loss": {"teacher": str(other)}}), tmp_path)
