import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from vision_msgs.msg import LabelInfo, VisionInfo

from repfpn_detector.inference import bundle, probe
from repfpn_detector.inference.backends.openvino import OpenVinoBackend
from repfpn_detector.launching import node_arguments
from repfpn_detector.media.vision_msgs import from_message
from repfpn_detector.ros.parameters import Settings

pytestmark = pytest.mark.ros

ROOT = Path(__file__).resolve().parents[4]
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_the_node_survives_repeated_lifecycles(running, view):
    for _ in range(2):
        assert running.change("deactivate")
        count = len(running.detections)
        running.camera.publish(running.image(view.image))
        time.sleep(0.3)
        assert len(running.detections) == count
        assert running.change("cleanup")
        assert running.set("precision", "FP16").successful
        assert running.change("configure")
        assert running.change("activate")
        running.tools.clear()
        running.connect()
        assert len(running.detect(running.image(view.image)).detections) == 2
    assert "fp16" in running.diagnostics()[-1]["backend"]


def test_without_autostart_it_waits_and_a_failed_configure_can_be_mended(rig):
    rig.start("-p", "autostart:=false", "-p", "model:=nowhere")
    rig.diagnosed("unconfigured")
    assert not rig.change("configure")
    rig.diagnosed("nowhere")
    assert rig.set("model", bundle.DEFAULT_MODEL).successful
    assert rig.change("configure")


@pytest.mark.parametrize("setting", ["model:=nowhere", "confidence:=2.0", "classes:=[stapler]"])
def test_a_node_that_cannot_start_exits_with_the_cause(rig, setting):
    rig.start("-p", setting)
    assert rig.process.wait(40) == 1
    name, value = setting.split(":=")
    assert value.strip("[]") in rig.log.read_text() or name in rig.log.read_text()


def test_a_broken_parameter_file_gives_its_line_and_no_traceback(rig, tmp_path):
    (tmp_path / "my.yaml").write_text("/**:\n  ros__parameters:\n\tconfidence: 0.5\n")
    rig.start("--params-file", str(tmp_path / "my.yaml"))
    assert rig.process.wait(40) == 1
    assert "line" in rig.log.read_text()
    assert "Traceback" not in rig.log.read_text()


def test_a_misspelt_parameter_is_named_in_the_log(rig):
    rig.start("-p", "confidance:=0.5", "-p", "use_sim_time:=true", "-p", "autostart:=false")
    rig.diagnosed("unconfigured")
    assert "Ignoring the parameters confidance;" in rig.log.read_text()


def test_thresholds_and_classes_change_live(running, view):
    labels = running.listen(LabelInfo, "label_info", LATCHED)
    assert running.set("confidence", 1).successful
    assert running.detect(running.image(view.image)).detections == []
    running.until(lambda: labels and labels[-1].threshold == 1)
    assert running.set("confidence", 0.0).successful
    assert running.set("classes", ["bipolar_forceps", "vessel_sealer"]).successful
    found = running.detect(running.image(view.image)).detections
    assert len(found) == 2
    assert {result.hypothesis.class_id for d in found for result in d.results} <= {"0", "3"}
    assert running.set("classes", []).successful
    assert 5 in from_message(running.detect(running.image(view.image)), 7).class_ids


def test_a_bad_value_is_rejected_with_its_reason_and_changes_nothing(running, view):
    for name, value, reason in [
        ("confidence", 1.5, "1"),
        ("confidence", float("nan"), "confidence"),
        ("confidence", "high", "number"),
        ("classes", ["stapler"], "bipolar_forceps"),
        ("classes", None, "cannot be unset"),
        ("backend", "cuda", "tensorrt"),
        ("model", "other", "clean up"),
    ]:
        result = running.set(name, value)
        assert not result.successful
        assert reason in result.reason
    assert len(running.detect(running.image(view.image)).detections) == 2


def test_the_parameter_file_the_docs_and_the_descriptions_agree(rig):
    path = ROOT / "launch" / "detector.yaml"
    defaults = Settings().model_dump()
    assert yaml.safe_load(path.read_text())["/**"]["ros__parameters"] == defaults
    assert all(f"| `{name}` |" in (ROOT / "docs" / "node.md").read_text() for name in defaults)
    rig.start("--params-file", str(path))
    described = rig.call(
        DescribeParameters, "describe_parameters", names=list(defaults)
    ).descriptors
    assert all(entry.description for entry in described)
    assert sum(bool(entry.floating_point_range) for entry in described) == 3


def write_brightness_bundle(folder):
    """A model for 96x64 whose one box scores the picture's mean blue and red as two classes."""
    onnx = pytest.importorskip("onnx")
    graph = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 17]>
        colours (uint8[1,64,96,3] image) => (float[1,1,4] boxes, float[1,1,2] scores)
        <float[3,2] pick = {0.004, 0, 0, 0, 0, 0.004}, float[1,1,4] box = {24, 16, 72, 48}> {
            pixels = Cast <to = 1> (image)
            rows = ReduceMean <axes = [1], keepdims = 0> (pixels)
            colour = ReduceMean <axes = [1]> (rows)
            scores = MatMul (colour, pick)
            boxes = Identity (box)
        }""").SerializeToString()
    jpeg = cv2.imencode(".jpg", np.full((64, 96, 3), 99, np.uint8))[1].tobytes()
    expected = probe.record(OpenVinoBackend(graph, "fp16"), bundle.decode_probe(jpeg))
    manifest = bundle.Bundle.open().manifest.model_copy(
        update={
            "name": "colours",
            "classes": ("blue", "red"),
            "input_size": (96, 64),
            "probe_sha256": bundle.digest(jpeg),
            "graphs": {"fp16": bundle.Graph(sha256=bundle.digest(graph), probe=expected)},
        }
    )
    (folder / "model.onnx").write_bytes(graph)
    (folder / bundle.PROBE).write_bytes(jpeg)
    (folder / bundle.MANIFEST).write_text(manifest.model_dump_json())


def test_a_model_with_other_classes_and_another_size_just_works(rig, tmp_path):
    write_brightness_bundle(tmp_path)
    rig.start("-p", f"model:={tmp_path}")
    rig.connect()
    labels = rig.listen(LabelInfo, "label_info", LATCHED)
    infos = rig.listen(VisionInfo, "vision_info", LATCHED)
    [tool] = rig.ask(rig.image(np.full((640, 960, 3), (0, 0, 200), np.uint8))).tools
    assert (tool.class_name, tool.box.size_x, tool.box.size_y) == ("red", 480, 320)
    assert [entry.class_name for entry in rig.until(lambda: labels)[0].class_map] == ["blue", "red"]
    assert "colours" in rig.until(lambda: infos)[0].method


def test_a_transition_that_the_state_does_not_allow_is_refused_and_does_no_harm(running, view):
    assert [running.change(name) for name in ("configure", "activate")] == [False, False]
    assert running.detect(running.image(view.image)).detections
    assert [running.change("deactivate") for _ in range(2)] == [True, False]


def test_a_parameter_file_for_another_name_is_not_passed_over_in_silence(rig, tmp_path):
    (tmp_path / "own.yaml").write_text("detector:\n  ros__parameters:\n    confidence: 0.9\n")
    rig.start("--params-file", tmp_path / "own.yaml")
    rig.until(lambda: "own.yaml: it sets confidence, but not under" in rig.log.read_text())


SECTIONS = """
/**: {ros__parameters: {stale_after: 0.5}}
%s: {ros__parameters: {confidence: 0.1, overlap: 0.3}}
"""


def test_a_section_for_this_node_that_lacks_its_namespace_stops_it(rig, tmp_path):
    (tmp_path / "own.yaml").write_text(SECTIONS % "repfpn_detector")
    rig.start("--params-file", tmp_path / "own.yaml")
    assert rig.process.wait(40) == 1
    assert "it sets confidence, overlap, but not under" in rig.log.read_text()


def test_launch_arguments_outrank_every_section_of_the_file(rig, tmp_path):
    (tmp_path / "own.yaml").write_text(SECTIONS % f"{rig.namespace}/repfpn_detector")
    given = node_arguments({"confidence": "0.9", "classes": "other"})
    rig.start("--params-file", tmp_path / "own.yaml", "-p", "autostart:=false", "--", *given)
    names = ["confidence", "overlap", "stale_after", "classes"]
    *numbers, classes = rig.call(GetParameters, "get_parameters", names=names).values
    assert [number.double_value for number in numbers] == [0.9, 0.3, 0.5]
    assert classes.string_array_value == ["other"]
