"""A camera and a listener on real DDS, and the real node for them to talk to."""

import itertools
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from importlib.util import find_spec

import pytest

if find_spec("rclpy") and find_spec("repfpn_msgs"):
    import rclpy
    from diagnostic_msgs.msg import DiagnosticArray
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState
    from rcl_interfaces.srv import SetParameters
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.parameter import Parameter
    from rclpy.qos import QoSProfile, ReliabilityPolicy
    from repfpn_msgs.msg import ToolTrackArray
    from sensor_msgs.msg import Image
    from vision_msgs.msg import Detection2DArray

    from repfpn_detector.ros.node import DetectorNode
else:
    collect_ignore_glob = ["*"]

NAMESPACES = (f"/rig{number}" for number in itertools.count())


class Rig:
    """Everything happens in a namespace of its own."""

    def __init__(self, context, encode, log):
        self.namespace, self.encode, self.log = next(NAMESPACES), encode, log
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=context)
        self.heard = defaultdict(list)
        self.process = self.camera = self.inside = None
        self._context, self._done, self._threads = context, threading.Event(), []
        self._stamps = itertools.count(1)
        self.detections = self.listen(Detection2DArray, "detections")
        self.tools = self.listen(ToolTrackArray, "tools")
        self._diagnostics = self.listen(DiagnosticArray, "/diagnostics")
        self._spin(self.node)

    def _spin(self, node):
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(node)

        def spin():
            while not self._done.is_set():
                executor.spin_once(0.05)

        self._threads.append(threading.Thread(target=spin, daemon=True))
        self._threads[-1].start()

    def listen(self, kind, topic, qos=100):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)
        return self.heard[topic]

    def start(self, *arguments, node="node"):
        """The node as its own process."""
        ros = ["--ros-args", "-r", f"__ns:={self.namespace}", "-p", "backend:=openvino", *arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", f"repfpn_detector.ros.{node}", *ros], stderr=log
            )

    def start_inside(self):
        """The node in this process, where a test can get at its backend."""
        self.inside = DetectorNode(
            self._done,
            namespace=self.namespace,
            context=self._context,
            parameter_overrides=[Parameter("backend", value="openvino")],
        )
        self.inside.trigger_configure()
        self.inside.trigger_activate()
        self._spin(self.inside)

    def connect(self, topic="image_raw", kind=None, reliable=True):
        """Start the camera, or restart it, and wait until the node and it hear each other."""
        if self.camera:
            self.node.destroy_publisher(self.camera)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=10, reliability=policy)
        self.camera = self.node.create_publisher(kind or Image, topic, qos)
        self.until(lambda: self.camera.get_subscription_count() and self.tools)
        time.sleep(0.4)

    def image(self, picture, *options, **changes):
        message = Image(**self.encode(picture, *options) | changes)
        return self.stamped(message)

    def stamped(self, message):
        message.header.frame_id = "left_optical"
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(10**12 + next(self._stamps) * 10**7, 10**9)
        return message

    def ask(self, message):
        """Send an image and wait for its `tools`."""
        start = len(self.tools)
        self.camera.publish(message)
        return self.until(lambda: [m for m in self.tools[start:] if m.header == message.header])[0]

    def detect(self, message):
        """Send an image and wait for its `detections`."""
        start = len(self.detections)
        self.camera.publish(message)
        return self.until(lambda: self.detections[start:])[0]

    def diagnostics(self):
        """The node's entries so far, each as a dictionary."""
        return [
            {"level": entry.level, "message": entry.message}
            | {v.key: v.value for v in entry.values}
            for message in list(self._diagnostics)
            for entry in message.status
            if entry.name.startswith(f"{self.namespace[1:]}/")
        ]

    def diagnosed(self, words):
        return self.until(lambda: [d for d in self.diagnostics() if words in d["message"]])[-1]

    def call(self, kind, name, node="repfpn_detector", **fields):
        client = self.node.create_client(kind, f"{node}/{name}")
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def change(self, name, **whose):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "change_state", transition=transition, **whose).success

    def until(self, condition, seconds=40):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, (
                self.log.read_text() if self.process else "timed out"
            )
            time.sleep(0.005)
        return result

    def close(self):
        self._done.set()
        for thread in self._threads:
            thread.join()
        if self.inside:
            self.inside.on_shutdown(None)
            self.inside.destroy_node()
        self.node.destroy_node()
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            try:
                assert self.process.wait(20) == 0, self.log.read_text()
            finally:
                self.process.kill()
        assert not self.process or "Traceback" not in self.log.read_text()


@pytest.fixture(scope="session")
def ros_context():
    from repfpn_detector.transport import PROFILE, VARIABLE

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, str(PROFILE))
        context = rclpy.Context()
        context.init(args=[])
        yield context
        context.shutdown()


@pytest.fixture
def new_rig(ros_context, encode, tmp_path):
    """Every node that a rig starts must also exit cleanly on Ctrl-C."""
    rigs = []

    def make():
        rigs.append(Rig(ros_context, encode, tmp_path / f"node{len(rigs)}.log"))
        return rigs[-1]

    yield make
    for made in rigs:
        made.close()


@pytest.fixture
def rig(new_rig):
    return new_rig()


@pytest.fixture
def running(rig):
    """The node, active and connected to a reliable camera."""
    rig.start()
    rig.connect()
    return rig
