"""Two cameras on one input, or two nodes on one output, as after a launch that was left running."""

import time

import pytest
from repfpn_msgs.msg import ToolTrackArray
from sensor_msgs.msg import Image

from repfpn_detector.simulation import Scene
from repfpn_detector.stream.health import DOUBT_LASTS

pytestmark = pytest.mark.ros

LIVE, OTHER = Scene(3, (320, 256), classes=(0, 5)), Scene(4, (320, 256), classes=(2, 2))


def show(rig, scene=LIVE):
    return rig.ask(rig.image(scene.render(time.monotonic() % 20).image))


def is_ok(rig):
    message = show(rig)
    return message.status == message.OK


def test_no_frame_is_ok_while_two_cameras_send_on_one_topic(running):
    rig, live = running, running.camera
    rig.camera = None
    rig.connect()
    other, rig.camera = rig.camera, live
    assert is_ok(rig)
    time.sleep(0.4)
    before = show(rig)
    assert before.status == before.OK, "a publisher that sends nothing does no harm"
    for rig.camera, scene in [(other, OTHER), (live, LIVE), (live, LIVE)] * 3:
        message = show(rig, scene)
        assert message.status == message.FAULT
        assert message.detail == f"several publishers send images on {rig.namespace}/image_raw"
        assert not {tool.id for tool in message.tools} & {tool.id for tool in before.tools}
    rig.until(lambda: len(rig.detections) == 11)
    assert rig.diagnosed("several publishers")["level"] == b"\x02"
    rig.until(lambda: is_ok(rig))


def test_a_slow_camera_that_restarts_at_once_is_not_two(running):
    rig = running
    assert is_ok(rig)
    time.sleep(0.7)
    assert is_ok(rig)
    rig.connect(kind=Image)
    assert is_ok(rig)


def test_no_frame_is_ok_while_two_nodes_publish_the_same_tools(running, new_rig):
    rig, second = running, new_rig()
    second.namespace = rig.namespace
    second.start("-r", "__node:=second", "-r", "image_raw:=another_camera")
    rig.until(lambda: not is_ok(rig))
    message = rig.until(lambda: (m := show(rig)).status == m.FAULT and m)
    assert f"{rig.namespace}/second (process {second.process.pid} on" in message.detail
    rig.until(lambda: (show(rig), message.detail in rig.log.read_text())[1])
    assert len(rig.detect(rig.image(LIVE.render(0).image)).detections) == 2
    # It stays in the graph for 20 s.
    second.process.kill()
    rig.until(lambda: is_ok(rig), 10)


def test_no_frame_is_ok_while_a_bag_plays_old_tools(running):
    rig = running
    old = show(rig)
    player = rig.node.create_publisher(ToolTrackArray, "tools", 10)
    rig.until(lambda: player.get_subscription_count() == 2)
    assert all(is_ok(rig) for _ in range(20)), "a player that is paused does no harm"
    old.tools[0].id += 1000
    timer = rig.node.create_timer(0.05, lambda: player.publish(old))
    message = rig.until(lambda: (m := show(rig)).status == m.FAULT and m, 5)
    assert "such as a bag's player" in message.detail
    timer.cancel()
    rig.until(lambda: is_ok(rig), 10)


def test_a_standby_node_does_no_harm_and_once_active_is_never_ok(running, new_rig):
    rig, second = running, new_rig()
    second.namespace = rig.namespace
    second.start("-r", "__node:=standby", "-r", "image_raw:=own", "-p", "autostart:=false")
    assert second.change("configure", node=f"{rig.namespace}/standby")
    rig.until(lambda: rig.node.count_publishers("tools") == 2)
    time.sleep(DOUBT_LASTS / 2)
    assert is_ok(rig)
    camera, image = rig.node.create_publisher(Image, "own", 10), rig.image(LIVE.render(0).image)
    rig.node.create_timer(0.01, lambda: camera.publish(image))
    assert second.change("activate", node=f"{rig.namespace}/standby")
    answers = rig.until(lambda: [m for m in rig.tools if m.header == image.header])
    assert "/repfpn_detector (process" in answers[0].detail
