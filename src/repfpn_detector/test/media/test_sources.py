import cv2
import numpy as np
import pytest
from ruamel.yaml import YAML

from repfpn_detector.errors import InputError
from repfpn_detector.media.bag_reader import messages
from repfpn_detector.media.bag_writer import record
from repfpn_detector.media.sources import open_source
from repfpn_detector.media.video import VideoWriter

DETECTION_2D_ARRAY = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"


def test_a_folder_is_read_in_natural_order_whatever_the_case(tmp_path):
    names = ["Frame2.PNG", "frame9 é.jpg", "frame10.png"]
    for name in names:
        (tmp_path / name).write_bytes(cv2.imencode(".png", np.zeros((4, 4), np.uint8))[1].tobytes())
    (tmp_path / "Thumbs.db").write_bytes(b"\0")
    assert [frame.name for frame in open_source(str(tmp_path)).frames] == names


def test_a_whole_data_set_points_to_one_of_its_cases(case):
    with pytest.raises(InputError, match="instrument_dataset_1"):
        open_source(str(case[0].parent))


def test_a_truncated_video_is_an_error(tmp_path, view):
    path = tmp_path / "clip.avi"
    with VideoWriter(path, 25) as video:
        for _ in range(20):
            video.write(view.image)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        list(open_source(str(path)).frames)


@pytest.fixture
def bag(case, tmp_path):
    record(open_source(str(case[0]), truth=True), tmp_path / "bag")
    return tmp_path / "bag"


def test_a_bag_keeps_pixels_truth_and_pace(case, bag):
    source = open_source(str(bag), truth=True)
    assert source.rate == pytest.approx(2)
    for frame, view in zip(source.frames, case[1], strict=True):
        assert frame.stamp > 0
        assert np.array_equal(frame.picture.pixels, view.image)
        assert sorted(map(tuple, frame.truth.boxes.tolist())) == sorted(t.box for t in view.tools)
    assert [(i.width, i.k[0]) for i in messages(bag, "/camera_info")] == [(320, 0)] * 6


def test_a_bag_is_in_the_form_that_humble_and_jazzy_both_play(bag):
    metadata = YAML().load(bag / "metadata.yaml")["rosbag2_bagfile_information"]
    topics = [entry["topic_metadata"] for entry in metadata["topics_with_message_count"]]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "sqlite3")
    assert all((bag / name).is_file() for name in metadata["relative_file_paths"])
    assert all(isinstance(topic["offered_qos_profiles"], str) for topic in topics)
    assert DETECTION_2D_ARRAY in [topic["type_description_hash"] for topic in topics]


def test_a_bad_frame_leaves_no_half_bag(case, tmp_path):
    (case[0] / "left_frames" / "frame004.png").write_bytes(b"broken")
    with pytest.raises(InputError, match="frame004"):
        record(open_source(str(case[0])), tmp_path / "bag")
    assert list(tmp_path.iterdir()) == [case[0]]


def test_a_wrong_topic_lists_the_right_ones(bag):
    with pytest.raises(InputError, match="/image_raw"):
        open_source(str(bag), topic="/left")


@pytest.mark.parametrize("name", ["metadata.yaml", "bag.db3"])
def test_a_damaged_bag_is_an_error(bag, name):
    (bag / name).write_bytes((bag / name).read_bytes()[:400])
    with pytest.raises(InputError, match="damaged"):
        list(open_source(str(bag)).frames)
