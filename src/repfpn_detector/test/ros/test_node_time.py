"""Status and time. What is asserted is order and count; benchmarks/ measures the milliseconds."""

import signal
import threading
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from repfpn_msgs.msg import ToolTrackArray
from sensor_msgs.msg import Image

from repfpn_detector.inference.backends.openvino import OpenVinoBackend
from repfpn_detector.ros import overlay

pytestmark = pytest.mark.ros


def after_backend(monkeypatch, change):
    """From now on, the real backend's outputs pass through `change`."""
    run = OpenVinoBackend.run
    monkeypatch.setattr(OpenVinoBackend, "run", lambda self: change(run(self)))


@pytest.fixture
def inside(rig):
    rig.start_inside()
    rig.connect()
    return rig


def test_a_busy_backend_next_gets_the_newest_frame_and_the_rest_are_counted(
    inside, view, monkeypatch
):
    busy, release = threading.Event(), threading.Event()
    after_backend(monkeypatch, lambda outputs: (busy.set(), release.wait(30), outputs)[-1])
    images = [inside.image(view.image[::2, ::2]) for _ in range(20)]
    for image in images:
        inside.camera.publish(image)
        busy.wait(30)
        time.sleep(1 / 60)
    inside.until(lambda: inside.diagnostics()[-1].get("received") == "20")
    assert "backend has not answered" in inside.diagnosed("backend")["message"]
    release.set()
    inside.until(lambda: inside.diagnostics()[-1].get("answered") == "2")
    assert [m.header for m in inside.detections] == [images[0].header, images[-1].header]
    assert inside.diagnostics()[-1]["dropped"] == "18"


def test_a_frame_that_waited_in_the_queue_is_answered_as_stale(inside, view):
    assert inside.ask(inside.image(view.image)).status == ToolTrackArray.OK
    taken, queued = inside.image(view.image ^ 1), inside.image(view.image ^ 2)
    with inside.inside._active.pipeline.lock:
        inside.camera.publish(taken)
        inside.camera.publish(queued)
        time.sleep(2 * inside.inside.settings.stale_after)
    answer = inside.until(lambda: [m for m in inside.tools if m.header == queued.header])[0]
    assert answer.status == ToolTrackArray.STALE
    assert inside.ask(inside.image(view.image)).status == ToolTrackArray.OK


def test_a_frame_sent_while_the_node_was_stalled_is_answered_as_stale(rig, view):
    rig.start()
    rig.connect(reliable=True)  # Else DDS may lose the frame.
    assert rig.ask(rig.image(view.image)).status == ToolTrackArray.OK
    rig.process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(0.1)
        rig.camera.publish(old := rig.image(view.image ^ 1))
        time.sleep(1.2)
    finally:
        rig.process.send_signal(signal.SIGCONT)
    answer = rig.until(lambda: [m for m in rig.tools if m.header == old.header])[0]
    assert (answer.status, answer.detail[-6:]) == (ToolTrackArray.STALE, "s late")
    assert rig.ask(rig.image(view.image)).status == ToolTrackArray.OK


def fail(outputs):
    raise MemoryError("out of memory")


def poison(outputs):
    return outputs | {"scores": outputs["scores"] * np.nan}


@pytest.mark.parametrize(("spoil", "cause"), [(fail, "out of memory"), (poison, "NaN")])
def test_a_backend_fault_gives_a_status_and_never_an_empty_answer(inside, view, spoil, cause):
    with pytest.MonkeyPatch.context() as patch:
        after_backend(patch, spoil)
        tools = inside.ask(inside.image(view.image))
    assert tools.status == ToolTrackArray.FAULT
    assert cause in tools.detail
    assert inside.diagnosed(cause)["level"] == DiagnosticStatus.ERROR
    good = inside.image(view.image)
    assert inside.ask(good).status == ToolTrackArray.OK
    assert [m.header for m in inside.until(lambda: inside.detections)] == [good.header]


def test_detections_do_not_wait_for_the_overlay(inside, view, monkeypatch):
    drawing, release = threading.Event(), threading.Event()
    monkeypatch.setattr(
        overlay, "annotate", lambda *_: (drawing.set(), release.wait(30), view.image)[-1]
    )
    inside.ask(inside.image(view.image))
    assert not drawing.wait(0.2)
    inside.listen(Image, "overlay")
    inside.until(lambda: inside.ask(inside.image(view.image)) and drawing.is_set())
    answers = [inside.detect(inside.image(view.image)) for _ in range(5)]
    release.set()
    assert [len(answer.detections) for answer in answers] == [2] * 5


def test_zero_repeated_and_backward_stamps_keep_detections_coming(running, view):
    for seconds in (0, 0, 50, 50, 7):
        image = running.image(view.image)
        image.header.stamp.sec, image.header.stamp.nanosec = seconds, 0
        assert running.detect(image).header == image.header


def test_a_stalled_camera_is_stale_even_while_simulated_time_stands_still(rig, view):
    rig.start("-p", "use_sim_time:=true")
    rig.connect()
    assert rig.tools[0].status == ToolTrackArray.STALE
    assert rig.ask(rig.image(view.image)).status == ToolTrackArray.OK
    start = len(rig.tools)
    later = rig.until(lambda: len(rig.tools) > start + 5 and rig.tools[start:])
    assert {(m.status, len(m.tools)) for m in later} == {(ToolTrackArray.STALE, 0)}
    assert rig.diagnosed("images have stopped")["level"] == DiagnosticStatus.ERROR
    assert len(rig.detections) == 1


def test_a_frozen_camera_shows_in_the_status_and_still_gets_detections(running, view):
    running.until(lambda: running.ask(running.image(view.image)).status == ToolTrackArray.FROZEN)
    assert len(running.detect(running.image(view.image)).detections) == 2
    assert running.diagnosed("frozen")["level"] == DiagnosticStatus.ERROR
    assert running.ask(running.image(view.image ^ 1)).status == ToolTrackArray.OK


def test_a_blind_camera_is_told_from_a_dark_scene(running, view):
    covered = np.random.default_rng(0).normal((20, 25, 110), 4, view.image.shape).astype(np.uint8)
    for picture in (view.image * 0, view.image | 255, covered):
        assert running.ask(running.image(picture)).status == ToolTrackArray.BLIND
    assert running.diagnosed("blind")["level"] == DiagnosticStatus.ERROR
    dark = running.ask(running.image(view.image // 3))
    assert (dark.status, len(dark.tools)) == (ToolTrackArray.OK, 2)
