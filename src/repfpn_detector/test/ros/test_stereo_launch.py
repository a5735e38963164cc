"""The stereo launch file under launch_testing, which only a full ROS 2 has."""

import tempfile
import time
import unittest
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

launch_testing = pytest.importorskip("launch_testing", reason="needs a full ROS 2's launch_testing")

import rclpy  # noqa: E402
from ament_index_python import get_package_share_directory  # noqa: E402
from geometry_msgs.msg import PoseStamped  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch.launch_description_sources import PythonLaunchDescriptionSource  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402

from repfpn_detector.media.bag_writer import record  # noqa: E402
from repfpn_detector.media.sources import STEREO_SIMULATION, open_source  # noqa: E402


@pytest.mark.launch_test
def generate_test_description():
    scratch, source = tempfile.TemporaryDirectory(), open_source(STEREO_SIMULATION)
    record(replace(source, frames=list(islice(source.frames, 10))), Path(scratch.name, "pair"))
    path = Path(get_package_share_directory("repfpn_detector"), "launch", "stereo.launch.py")
    arguments = {
        "bag": f"{scratch.name}/pair",
        "loop": "true",
        "namespace": "rig",
        "left": "/left/image_raw",
        "right": "/right/image_raw",
        "slots": "left,right",
        "params_file": str(path.with_name("dvrk.yaml")),
    }
    included = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(path)), launch_arguments=arguments.items()
    )
    return LaunchDescription([included, ReadyToTest()]), {"scratch": scratch}


class TestWhileRunning(unittest.TestCase):
    def test_a_stereo_bag_comes_out_as_poses(self):
        context, heard = rclpy.Context(), []
        context.init(args=[])
        self.addCleanup(context.shutdown)
        node = rclpy.create_node("listener", context=context)
        executor = rclpy.executors.SingleThreadedExecutor(context=context)
        executor.add_node(node)
        node.create_subscription(PoseStamped, "/rig/tips/left", heard.append, 10)
        deadline = time.monotonic() + 90
        while len(heard) < 10 and time.monotonic() < deadline:
            executor.spin_once(0.1)
        assert len(heard) >= 10
        assert all(0.05 < pose.pose.position.z < 0.12 for pose in heard)
