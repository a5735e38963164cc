import subprocess
import sys
import time

import pytest
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from repfpn_detector import Detector
from repfpn_detector.media.bag_writer import new_bag, record
from repfpn_detector.media.drawing import PALETTE
from repfpn_detector.media.sources import open_source
from repfpn_detector.media.vision_msgs import from_message
from repfpn_detector.ros.player import DISCOVERY_TIME
from repfpn_detector.scoring import score

pytestmark = pytest.mark.ros

REPFPN = [sys.executable, "-m", "repfpn_detector.cli"]


def test_a_played_bag_comes_out_as_detections_that_match_its_truth(rig, case, tmp_path):
    record(open_source(str(case[0]), truth=True), tmp_path / "bag")
    truths = rig.listen(Detection2DArray, "/ground_truth")
    with subprocess.Popen([*REPFPN, "play", tmp_path / "bag", "--wait"]) as player:
        rig.start("-r", "image_raw:=/image_raw")
    assert player.returncode == 0
    rig.until(lambda: len(rig.detections) == len(truths) == 6)
    assert [m.header for m in rig.detections] == [m.header for m in truths]
    pairs = zip(truths, rig.detections, strict=True)
    assert score([(from_message(t, 7), from_message(d, 7)) for t, d in pairs]).top_class.map50 > 0.9


def test_a_recorded_session_plays_without_the_answers_that_the_node_now_gives(rig, case, tmp_path):
    with new_bag(tmp_path / "session") as bag:
        for frame in open_source(str(case[0]), truth=True).at_rate(5).frames:
            bag.write_image(frame, None)
            for topic in ("detections", "earlier"):
                bag.write_detections(f"{rig.namespace}/{topic}", frame, frame.truth, [900, 901])
    earlier = rig.listen(Detection2DArray, "earlier")
    with subprocess.Popen([*REPFPN, "play", tmp_path / "session", "--wait"]) as player:
        rig.start("-r", "image_raw:=/image_raw")
    assert player.returncode == 0
    rig.until(lambda: len(earlier) == 6 and len(rig.detections) >= 6)
    assert [sorted(d.id for d in m.detections) for m in rig.detections] == [["1", "2"]] * 6


def test_a_viewer_does_not_use_up_a_bag_while_the_detector_is_not_ready(rig, case, tmp_path):
    record(open_source(str(case[0])), tmp_path / "bag")
    viewed = rig.listen(Image, "/image_raw")
    rig.start("-r", "image_raw:=/image_raw", "-p", "autostart:=false")
    assert rig.change("configure")
    with subprocess.Popen([*REPFPN, "play", tmp_path / "bag", "--wait"]):
        rig.until(lambda: rig.node.count_publishers("/image_raw"))
        time.sleep(DISCOVERY_TIME + 1)
        early = len(viewed)
        assert rig.change("activate")
    assert early == 0
    rig.until(lambda: len(rig.detections) == 6)


def test_the_demo_prints_rate_latency_and_accuracy_and_leaves_a_video(case, tmp_path):
    text = subprocess.check_output([*REPFPN, "demo", case[0], "--out", tmp_path / "out"], text=True)
    assert all(word in text for word in ("Rate:", "Latency:", "top class"))
    frames = list(open_source(str(tmp_path / "out" / "detections.mp4")).frames)
    assert len(frames) == 6
    tools = Detector.load()(next(iter(open_source(str(case[0])).frames)).picture.pixels)
    x, y = tools.tips[0].round().astype(int)
    dot = frames[0].picture.pixels[y, x].tolist()
    assert dot == pytest.approx(PALETTE[tools.class_ids[0]], abs=45)


def test_playing_what_is_no_bag_is_a_clear_error(tmp_path):
    result = subprocess.run(
        [*REPFPN, "play", tmp_path], capture_output=True, text=True, check=False
    )
    assert result.stderr.startswith("error:")
    assert "not a ROS 2 bag" in result.stderr
