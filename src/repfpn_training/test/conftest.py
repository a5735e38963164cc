import pytest
import torch

from repfpn_training.config import Config
from repfpn_training.data.dataset import open_dataset

# The networks here are tiny, and threads that wait for each other crawl on a busy machine.
torch.set_num_threads(1)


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
