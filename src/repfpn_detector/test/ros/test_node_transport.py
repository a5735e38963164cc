import subprocess
import sys
import threading
import time
from pathlib import Path

import cv2
import pytest
from sensor_msgs.msg import Image

from repfpn_detector.ros.camera import DEPTH

pytestmark = pytest.mark.ros


def test_the_node_follows_a_camera_that_restarts_with_another_qos(rig, view):
    rig.camera = rig.node.create_publisher(Image, "image_raw", 1)
    rig.start()
    full_hd = cv2.resize(view.image, (1920, 1080))
    for reliable in (False, True, False):
        rig.connect(reliable=reliable)
        name = "(reliable)" if reliable else "(best effort)"
        rig.until(lambda name=name: name in rig.diagnostics()[-1].get("image_topic", ""))
        time.sleep(0.3)
        for _ in range(3):
            image = rig.image(full_hd)
            assert rig.detect(image).header == image.header


def test_beside_a_camera_with_the_large_segment_the_node_takes_a_small_one(rig):
    rig.start()
    rig.connect()
    maps = Path(f"/proc/{rig.process.pid}/maps").read_text().splitlines()
    segments = {Path(line.split()[-1]) for line in maps if "/dev/shm/fast" in line}
    megabytes = [path.stat().st_size >> 20 for path in segments if path.exists()]
    assert 8 in megabytes


def test_a_misspelt_topic_gives_a_warning_that_lists_the_real_ones(rig):
    rig.node.create_publisher(Image, "left/image_raw", 1)
    rig.start("-r", "image_raw:=lfet/image_raw")
    warning = f"{rig.namespace}/lfet/image_raw; image topics: {rig.namespace}/left/image_raw"
    rig.until(lambda: warning in rig.log.read_text())
    assert rig.diagnosed(warning)


def test_gaps_in_the_stamps_give_advice_for_the_camera(running, view):
    for skipped in [0, 20, 1, 40] * 3:
        for _ in range(skipped):
            running.stamped(Image())
        running.ask(running.image(view.image))
    assert "FASTRTPS_DEFAULT_PROFILES_FILE=" in running.diagnosed("frames are lost")["message"]


@pytest.mark.parametrize("reliable", [True, False])
def test_frames_that_overflow_the_queue_are_counted_as_lost(rig, view, reliable):
    rig.start_inside()
    rig.connect(reliable=reliable)
    small = cv2.resize(view.image, (80, 64))
    rig.ask(rig.image(small))
    with rig.inside._active.pipeline.lock:
        for _ in range(3 * DEPTH):
            rig.camera.publish(rig.image(small))
            time.sleep(0.005)
    counts = rig.until(lambda: [d for d in rig.diagnostics() if int(d.get("lost", 0))], 5)[-1]
    assert int(counts["lost"]) >= DEPTH

    def accounted():
        last = rig.diagnostics()[-1]
        return int(last["received"]) + int(last["lost"])

    rig.until(lambda: accounted() == 1 + 3 * DEPTH, 5)


def test_frames_are_answered_while_the_executor_is_busy(rig, view):
    rig.start_inside()
    rig.connect()
    stalled, go_on = threading.Event(), threading.Event()
    rig.inside.create_timer(0.05, lambda: (stalled.set(), go_on.wait()))
    stalled.wait()
    try:
        assert len(rig.detect(rig.image(view.image)).detections) == 2
    finally:
        go_on.set()


@pytest.mark.parametrize("module", ["node", "stereo_node"])
def test_a_node_that_can_no_longer_receive_exits_with_an_error(rig, view, module):
    code = (
        "from repfpn_detector.ros.pipeline import Pipeline; Pipeline.take = lambda *_: 1 / 0;"
        f"from repfpn_detector.ros.{module} import main; main()"
    )
    ros = ["--ros-args", "-r", f"__ns:={rig.namespace}", "-p", "backend:=openvino"]
    with subprocess.Popen([sys.executable, "-c", code, *ros], stderr=subprocess.PIPE) as process:
        try:
            rig.connect("image_raw" if module == "node" else "left/image_raw")
            rig.camera.publish(rig.image(view.image))
            assert b"error: cannot receive on" in process.communicate(timeout=20)[1]
            assert process.returncode == 1
        finally:
            process.kill()


def test_a_second_publisher_on_the_topic_is_not_taken_for_loss(rig, view):
    rig.start_inside()
    rig.connect()
    small, first = cv2.resize(view.image, (80, 64)), rig.camera
    for _ in range(10):
        rig.ask(rig.image(small))
    rig.camera = None
    rig.connect()
    for camera in [rig.camera, first] * 5:
        rig.camera = camera
        rig.ask(rig.image(small))
    time.sleep(0.3)
    rig.ask(rig.image(small))
    counts = rig.until(lambda: [d for d in rig.diagnostics() if d.get("received") == "21"])[-1]
    assert counts["lost"] == "0"


def test_two_cameras_with_remapped_topics_do_not_mix(new_rig, view):
    left, right = new_rig(), new_rig()
    for rig in (left, right):
        rig.start("-r", "image_raw:=camera/image")
    for rig in (left, right):
        rig.connect("camera/image")
    assert len(left.detect(left.image(view.image)).detections) == 2
    assert len(right.detect(right.image(view.image * 0)).detections) == 0
    assert (len(left.detections), len(right.detections)) == (1, 1)
