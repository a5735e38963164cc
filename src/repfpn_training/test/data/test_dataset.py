import cv2
import numpy as np
import pytest

from repfpn_detector import RepFPNError
from repfpn_detector.inference.suppression import overlaps
from repfpn_detector.labels import Tool
from repfpn_detector.media.instances import separate
from repfpn_detector.simulation import Scene
from repfpn_training.data.census import Census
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
    splits = Census.of(open_dataset(real_data / "endovis17")).counts["splits"]
    counts = {
        name: (split["images"], sum(split["boxes"].values())) for name, split in splits.items()
    }
    assert counts == {"train": (1421, 3559), "val": (154, 386), "test": (112, 180)}


def test_a_case_that_is_left_out_validates_whole(tmp_path, write_case):
    for number in (1, 4, 14):
        write_case(tmp_path / f"instrument_dataset_{number}", 3, (160, 128))
    dataset = open_dataset(tmp_path, ["4"])
    assert dataset.left_out == ("instrument_dataset_4",)
    assert [len(dataset.splits[split]) for split in ("train", "val")] == [6, 3]
    with pytest.raises(RepFPNError, match="does not name one video"):
        open_dataset(tmp_path, ["9"])


@pytest.mark.parametrize(
    "labels", ["frames/{}", "frames/{}/ground_truth", "instrument_2017_test/{}"]
)
def test_the_test_release_is_read_with_twin_tools_told_apart(tmp_path, labels):
    view, case = Scene(3, (320, 256), classes=(2, 2, 5)).render(0), "instrument_dataset_1"
    levels = np.zeros(256, np.uint8)
    levels[[10, 20, 30]] = 30, 100, 255
    files = {
        f"frames/{case}/left_frames": (view.image, 15),
        f"{labels.format(case)}/TypeSegmentation": (np.uint8([0, 3, 3, 6])[view.instances], 0),
        f"{labels.format(case)}/PartsSegmentation": (levels[view.parts], 0),
    }
    for folder, (pixels, border) in files.items():
        (tmp_path / folder).mkdir(parents=True)
        framed = cv2.copyMakeBorder(pixels, 7, 7, 80, 80, cv2.BORDER_CONSTANT, value=(border,) * 3)
        cv2.imwrite(str(tmp_path / folder / "frame225.png"), framed)
    (frame,) = open_dataset(tmp_path).frames("test")
    found = sorted((tool.class_id, *tool.box) for tool in frame.read()[1])
    wanted = sorted((tool.class_id, *np.add(tool.box, (80, 7, 80, 7))) for tool in view.tools)
    assert np.array(found) == pytest.approx(np.array(wanted), abs=4)


def test_real_masks_merged_by_class_come_apart_into_their_tools(real_data):
    right = total = 0
    for frame in open_dataset(real_data / "endovis17").frames("train")[::5]:
        tools = frame.read()[1]
        for class_id in {tool.class_id for tool in tools}:
            own = [tool for tool in tools if tool.class_id == class_id]
            apart = separate(np.maximum.reduce([tool.parts for tool in own]))
            boxes = [
                np.float32([t.box for t in ts]) for ts in (own, [Tool.of_mask(0, p) for p in apart])
            ]
            right += len(own) == len(apart) and overlaps(*boxes).max(axis=1).min() > 0.8
            total += 1
    assert right / total > 0.95
