import array
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from repfpn_msgs.msg import ToolTrack, ToolTrackArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from repfpn_detector.launching import stereo_remappings
from repfpn_detector.media.bag_writer import calibration
from repfpn_detector.ros.calibrations import LATCHED
from repfpn_detector.simulation import Scene
from repfpn_detector.stream.health import DOUBT_LASTS

EYES = "left", "right"
SCENE = Scene(3, classes=(0, 5))
EXAMPLE = Path(__file__).parents[4] / "examples" / "follow_tip.py"
SILENCE = "hold still: no message comes\n"


class Endoscope:
    """Its left eye is raw and its right eye compressed."""

    def __init__(self, rig):
        self.rig, self.now, node = rig, 0.0, rig.node
        self.poses = rig.listen(PoseStamped, "tips/left")
        self.scissors = rig.listen(PoseStamped, "tips/monopolar_curved_scissors")
        self.markers = rig.listen(MarkerArray, "markers")
        rig.start("-p", "slots:=[left, Monopolar_Curved_Scissors]", node="stereo_node")
        self.infos = {e: node.create_publisher(CameraInfo, f"{e}/camera_info", 1) for e in EYES}
        self.right = node.create_publisher(CompressedImage, "right/image_raw/compressed", 10)
        rig.until(
            lambda: all(p.get_subscription_count() for p in (self.right, *self.infos.values()))
        )
        rig.connect("left/image_raw", Image)

    def calibrate(self, **changes):
        for eye, publisher in self.infos.items():
            fields = {"width": 640, "height": 512} | calibration(SCENE.camera, eye) | {"d": []}
            publisher.publish(CameraInfo(**fields | changes))
        time.sleep(0.3)

    def step(self, skew=0.01, origin=100, right=None):
        """Sends a pair, or the left image alone if `skew` is None; gives its `tools`."""
        self.now += 1 / 30
        left = self.rig.image(SCENE.render(self.now).image)
        self._stamp(left, origin and origin + self.now)
        if skew is not None:
            pixels = SCENE.render(self.now + skew, "right").image if right is None else right
            data = array.array("B", cv2.imencode(".png", pixels)[1].tobytes())
            self.right.publish(
                self._stamp(CompressedImage(format="png", data=data), origin + self.now + skew)
            )
            time.sleep(0.05)
        return self.rig.ask(left)

    def _stamp(self, message, seconds):
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
        return message


def test_each_slot_gets_its_tools_tip_in_metres_and_the_example_follows_one(rig):
    scope = Endoscope(rig)
    scope.calibrate()
    command = [sys.executable, EXAMPLE, "--ros-args", "-r", f"__ns:={rig.namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        assert next(line for line in example.stdout if line != SILENCE).startswith("hold still")
        messages = [scope.step() for _ in range(6)]
        rig.until(lambda: scope.poses and scope.poses[-1].header == messages[-1].header)
        time.sleep(0.3)
        example.send_signal(signal.SIGINT)
        lines = [line.split() for line in example.stdout if line.startswith("tool")]
    forceps, scissors = (tool.tip_3d for tool in SCENE.render(scope.now).tools)
    for heard, truth in (scope.poses, forceps), (scope.scissors, scissors):
        position = heard[-1].pose.position
        assert (position.x, position.y, position.z) == pytest.approx(truth, abs=0.005)
    assert scope.poses[-1].header.frame_id == "left_optical"
    tool = next(tool for tool in messages[-1].tools if tool.class_id == 0)
    turn = scope.poses[-1].pose.orientation
    assert (1 - 2 * turn.z**2, 2 * turn.z * turn.w) == pytest.approx(
        (tool.axis.x, tool.axis.y), abs=1e-3
    )
    assert np.linalg.eigvalsh(tool.tip_3d_covariance.reshape(3, 3)).min() > 0
    assert len(scope.markers[-1].markers) == 5
    assert len({line[1] for line in lines}) == 1
    assert np.float64(lines[-1][3:6]) == pytest.approx(np.multiply(forceps, (-1, -1, 1)), abs=0.005)


def test_a_new_camera_does_not_inherit_a_calibration_unless_it_is_latched(rig):
    scope, node = Endoscope(rig), rig.node

    def replace_camera():
        node.destroy_publisher(scope.right)
        scope.right = node.create_publisher(CompressedImage, "right/image_raw/compressed", 10)
        rig.until(scope.right.get_subscription_count)

    def has_depth():
        return any(tool.has_tip_3d for tool in scope.step().tools)

    scope.calibrate()
    rig.until(has_depth)
    replace_camera()
    rig.until(lambda: "since the camera changed" in scope.step().depth_detail)

    scope.infos = {e: node.create_publisher(CameraInfo, f"{e}/camera_info", LATCHED) for e in EYES}
    scope.calibrate()
    assert all(rig.change(step, node="repfpn_stereo") for step in ("deactivate", "activate"))
    time.sleep(0.5)
    rig.until(has_depth)
    replace_camera()
    for _ in range(3):
        scope.step()
    rig.until(has_depth)


def test_the_example_follows_no_untracked_tool_and_holds_still_in_a_silence(rig):
    tools = rig.node.create_publisher(ToolTrackArray, "tools", 1)
    untracked = ToolTrack(id=0, entry_side=ToolTrack.LEFT, has_tip_3d=True)
    command = [sys.executable, EXAMPLE, "--ros-args", "-r", f"__ns:={rig.namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        try:
            rig.until(lambda: tools.get_subscription_count() == 2)
            assert example.stdout.readline() == SILENCE
            tools.publish(ToolTrackArray(status=ToolTrackArray.OK, tools=[untracked]))
            answer = next(line for line in example.stdout if line != SILENCE)
            assert (answer, example.stdout.readline()) == ("hold still: not seen\n", SILENCE)
        finally:
            example.send_signal(signal.SIGINT)


def test_whatever_spoils_depth_leaves_2d_results_and_names_the_cause(rig):
    scope = Endoscope(rig)

    def refuses(cause, **pair):
        message = scope.step(**pair)
        assert cause in message.depth_detail
        assert message.status == message.OK
        assert [(tool.has_tip, tool.has_tip_3d) for tool in message.tools] == [(True, False)] * 2
        assert rig.diagnosed(cause)["level"] == b"\x01"

    refuses("left/camera_info", skew=None)
    scope.calibrate(k=[0.0] * 9)
    refuses("not calibrated", skew=None)
    scope.calibrate()
    refuses("no image comes", skew=None)
    refuses("max_skew", skew=-0.05)
    refuses("in the right eye", right=np.zeros((512, 640, 3), np.uint8))
    refuses("no stamps", origin=0)
    scope.calibrate(width=1280)
    refuses("was calibrated at")
    second = rig.node.create_publisher(CompressedImage, scope.right.topic_name, 10)
    rig.until(second.get_subscription_count)
    for _ in range(4):
        scope.right, second = second, scope.right
        scope.step()
    refuses("in the right eye, several publishers")
    assert scope.poses == []


def test_eyes_that_cannot_be_told_apart_in_time_or_by_side_give_no_depth(rig):
    scope = Endoscope(rig)
    scope.calibrate()
    assert scope.step().depth_detail == ""
    assert "stamps repeat" in scope.step(origin=100 - 1 / 30).depth_detail
    time.sleep(DOUBT_LASTS)
    for eye, frame in ("left", ""), ("right", "left_optical"):
        fields = calibration(SCENE.camera, eye) | {"d": [], "header": Header(frame_id=frame)}
        scope.infos[eye].publish(CameraInfo(width=640, height=512, **fields))
    time.sleep(0.3)
    assert "by their frame_ids" in scope.step().depth_detail


def test_large_jpegs_give_depth_too(rig):
    scope, scene = Endoscope(rig), Scene(3, (1280, 1024), classes=(0, 5))
    rig.connect("left/image_raw/compressed", CompressedImage)
    for eye, publisher in scope.infos.items():
        fields = calibration(scene.camera, eye) | {"d": []}
        publisher.publish(CameraInfo(width=1280, height=1024, **fields))
    left, right = (
        CompressedImage(
            format="jpeg", data=cv2.imencode(".jpg", scene.render(0, eye).image)[1].tobytes()
        )
        for eye in ("left", "right")
    )
    right.header = rig.stamped(left).header
    scope.right.publish(right)
    time.sleep(0.1)
    assert [tool.has_tip_3d for tool in rig.ask(left).tools] == [True, True]


def test_the_eyes_topics_may_be_swapped(rig):
    swapped = stereo_remappings({"left": "right/image_raw", "right": "left/image_raw"})
    rig.start(*(word for pair in swapped for word in ("-r", ":=".join(pair))), node="stereo_node")
    rig.connect("right/image_raw", Image)
    assert rig.detect(rig.image(SCENE.render(0).image)).detections
