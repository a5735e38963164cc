import numpy as np
import pytest
from std_srvs.srv import Trigger

from repfpn_detector.simulation import Scene


def test_tools_keep_their_ids_coast_when_hidden_and_start_anew_on_reset(running):
    scene = Scene(3, classes=(0, 5))
    views = [scene.render(index / 100) for index in range(5)]
    ids = [sorted(d.id for d in running.detect(running.image(v.image)).detections) for v in views]
    assert ids == [["1", "2"]] * 5

    message = running.ask(running.image(scene.render(0.05).image))
    left, right = sorted(message.tools, key=lambda tool: tool.class_id)
    assert message.finds_tips
    assert (left.entry_side, right.entry_side) == (left.LEFT, left.RIGHT)
    for tool, truth in zip((left, right), views[-1].tools, strict=True):
        assert (tool.measured, tool.has_tip, tool.has_tip_3d) == (True, True, False)
        assert (tool.tip.x, tool.tip.y) == pytest.approx(truth.tip, abs=20)
        assert np.linalg.eigvalsh(tool.tip_covariance.reshape(2, 2)).min() > 1
    assert left.axis.x > 0 > right.axis.x

    bare = running.ask(running.image(Scene(3, classes=()).render(0).image))
    assert [tool.measured for tool in bare.tools] == [False, False]
    assert running.until(lambda: running.detections[-1].header == bare.header)
    assert running.detections[-1].detections == []

    assert running.call(Trigger, "reset").success
    assert {tool.id for tool in running.ask(running.image(views[0].image)).tools} == {3, 4}
    assert running.change("deactivate")
    assert running.change("activate")
    running.connect()
    assert {tool.id for tool in running.ask(running.image(views[0].image)).tools} == {5, 6}
    assert running.set("track", False).successful
    assert {tool.id for tool in running.ask(running.image(views[1].image)).tools} == {0}


def test_no_track_outlives_a_change_of_size(running, view):
    assert len(running.ask(running.image(view.image)).tools) == 2
    smaller = running.ask(running.image(view.image[::2, ::2]))
    assert [tool.measured for tool in smaller.tools] == [True, True]


def test_a_model_without_tips_says_so(rig, view):
    rig.start("-p", "model:=endovis17-paper")
    rig.connect()
    message = rig.ask(rig.image(view.image))
    assert not message.finds_tips
    assert [(tool.id > 0, tool.has_tip) for tool in message.tools] == [(True, False)] * 2


def test_a_node_that_is_killed_and_started_again_gives_no_old_id(running, view):
    before = {tool.id for tool in running.ask(running.image(view.image)).tools}
    running.process.kill()
    running.process.wait()
    running.tools.clear()
    running.start()
    running.until(lambda: running.tools)
    running.connect()
    after = {tool.id for tool in running.ask(running.image(view.image[:, ::-1])).tools}
    assert len(before) == len(after) == 2
    assert min(after) > max(before)
