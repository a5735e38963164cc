import pytest

from repfpn_detector import RepFPNError
from repfpn_training.data.dataset import open_dataset


def test_the_last_tenth_validates_and_case_7_only_tests(dataset):
    assert [frame.path.stem for frame in dataset.splits["val"]] == ["frame018", "frame019"]
    assert {split: len(frames) for split, frames in dataset.splits.items()} == {
        "train": 18,
        "val": 2,
        "test": 3,
    }
    assert all("dataset_7" in str(frame.path) for frame in dataset.splits["test"])


def test_a_folder_without_cases_says_what_is_expected(tmp_path):
    with pytest.raises(RepFPNError, match="left_frames"):
        open_dataset(tmp_path)


def test_the_real_data_has_its_known_counts(real_data):
    splits = open_dataset(real_data / "endovis17").census()["splits"]
    counts = {
        name: (split["images"], sum(split["boxes"].values())) for name, split in splits.items()
    }
    assert counts == {"train": (1421, 3559), "val": (154, 386), "test": (112, 180)}
