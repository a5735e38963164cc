import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector import Detections, RepFPNError
from repfpn_detector.inference.content_area import Area
from repfpn_detector.tracking.sighting import Side
from repfpn_detector.tracking.slots import LASTING, Slots
from repfpn_detector.tracking.track import Tracked
from repfpn_detector.tracking.tracker import Tracker, untracked

SIZE = np.array([640, 512])
PORTS = {"left": (-300, 350), "right": (940, 350), "top": (320, -300)}


def frame(*tools, tips=True):
    """Each tool is its port, its tip and its class."""
    boxes, points, axes = [], [], []
    for port, tip, _ in tools:
        axis = np.subtract(tip, PORTS[port]) / math.dist(tip, PORTS[port])
        shaft = tip - np.arange(-20, 900)[:, None] * axis
        shaft = shaft[((shaft >= 0) & (shaft <= SIZE)).all(axis=1)]
        boxes.append(np.clip([shaft.min(axis=0) - 15, shaft.max(axis=0) + 15], 0, SIZE).ravel())
        points.append(tip)
        axes.append(axis)
    scores = 0.85 * np.eye(3)[[class_id for *_, class_id in tools]] + 0.01
    found = replace(Detections.without_tips(boxes, scores), area=Area(0, 0, *SIZE.tolist()))
    if not tips:
        return found
    return replace(found, tips=np.reshape(points, (-1, 2)), axes=np.reshape(axes, (-1, 2)))


def run(tracker, start, seconds, *tools, rate=30, tips=True):
    times = start + np.arange(round(seconds * rate)) / rate
    return [tracker.update(frame(*tools, tips=tips), now) for now in times][-1]


@given(st.sampled_from([2, 10, 25, 60]), st.integers(0, 99), st.booleans())
def test_twin_tools_keep_their_ids_as_they_cross_and_frames_drop(rate, seed, tips):
    tracker, rng, ids = Tracker(), np.random.default_rng(seed), set()
    for now in np.arange(0, 6, 1 / rate)[rng.random(6 * rate) > 0.3]:
        swing = 200 * math.sin(2 * now)
        tools = [("left", (320 + swing, 250), 0), ("right", (320 - swing, 260), 0)]
        order = rng.permutation(2)
        followed = tracker.update(frame(*(tools[i] for i in order), tips=tips), now)
        ids.add(tuple(np.array(followed.ids)[order]))
    assert len(ids) == 1


@pytest.mark.parametrize("tips", [True, False])
def test_a_tool_gets_its_id_back_but_another_in_its_place_does_not(tips):
    tracker, spot = Tracker(), (300, 250)
    assert run(tracker, 0, 1, ("left", spot, 0), tips=tips).ids == [1]
    assert run(tracker, 1, 5).tools == []
    assert run(tracker, 6, 1, ("right", spot, 0), tips=tips).ids == [2]
    assert run(tracker, 12, 1, ("left", spot, 1), tips=tips).ids == [3]
    assert run(tracker, 20, 1, ("left", (60, 380), 0), tips=tips).ids == [1]


@pytest.mark.parametrize("rate", [2, 60])
def test_the_vote_outlasts_a_wrong_frame_and_follows_an_exchange(rate):
    tracker, forceps, scissors = Tracker(), ("left", (300, 250), 0), ("left", (300, 250), 2)
    run(tracker, 0, 10, forceps, rate=rate)
    assert run(tracker, 10, 0.5, scissors, rate=rate).tools[0][:2] == (1, 0)
    assert run(tracker, 10.5, 3, scissors, rate=rate).tools[0][:2] == (1, 2)


@pytest.mark.parametrize("rate", [2, 30, 60])
def test_velocity_is_in_pixels_a_second_and_a_lost_tool_coasts_briefly(rate):
    tracker = Tracker()
    for now in np.arange(0, 2.001, 1 / rate):
        (tool,) = tracker.update(frame(("top", (200 + 80 * now, 300 - 30 * now), 1)), now).tools
    assert tool.velocity == pytest.approx((80, -30), abs=5)
    assert (tool.measured, tool.side) == (True, Side.TOP)
    ids, (coasting,) = tracker.update(frame(), 2.1)
    assert (ids, coasting.measured) == ([], False)
    assert coasting.tip == pytest.approx((368, 237), abs=1)
    assert coasting.tip_variance > tool.tip_variance
    assert tracker.update(frame(), 2.7).tools == []


def test_time_that_runs_backwards_and_a_reset_start_new_ids():
    tracker, tool = Tracker(), ("left", (300, 250), 0)
    assert [run(tracker, start, 1, tool).ids for start in (5, 6, 2)] == [[1], [1], [2]]
    tracker.reset()
    assert run(tracker, 3, 1, tool).ids == [3]


@given(st.lists(st.sampled_from([0, 1e-9, 0.03, 1, 1.8e9]), min_size=1, max_size=12))
def test_no_stamps_give_a_nan(stamps):
    tracker = Tracker()
    for index, stamp in enumerate(stamps):
        tool = tracker.update(frame(("left", (300 + 9 * index, 250), 0)), stamp).tools[0]
        assert np.isfinite([*tool.tip, *tool.velocity, tool.tip_variance]).all()


def test_zero_stamps_keep_ids_invent_no_velocity_and_still_age_tracks():
    tracker = Tracker()
    for x in range(300, 330, 3):
        (tool,) = tracker.update(frame(("left", (x, 250), 0)), 0).tools
    assert (tool.id, tool.velocity) == (1, (0, 0))
    assert [tracker.update(frame(), 0).tools for _ in range(30)][-1] == []


def test_a_model_without_tips_gets_none_invented():
    (tool,) = run(Tracker(), 0, 1, ("right", (300, 250), 0), tips=False).tools
    assert (tool.tip, tool.axis, tool.side) == (None, None, Side.RIGHT)
    assert untracked(frame(("right", (300, 250), 0))).ids == [0]


def test_a_slot_keeps_its_tool_and_never_guesses_between_two():
    tracker, slots = Tracker(), Slots(["Left", "b"], ["a", "b", "c"])
    first, second = ("left", (300, 100), 1), ("left", (200, 480), 1)
    assert slots.fill(run(tracker, 0, 1, first).tools) == {"left": 0, "b": 0}
    both = run(tracker, 1, 1, second, first).tools
    assert slots.fill(both) == {"left": 1, "b": 1}
    assert Slots(["left"], ["a", "b", "c"]).fill(both) == {}
    with pytest.raises(RepFPNError, match="no slot 'middle'"):
        Slots(["middle"], ["a"])


def test_a_slot_waits_for_its_hidden_tool_rather_than_take_its_twin():
    tracker, slots = Tracker(), Slots(["b"], ["a", "b", "c"])
    own, twin = ("left", (200, 250), 1), ("right", (450, 250), 1)
    slots.fill(run(tracker, 0, 1, own).tools)
    for step in range(10):
        assert slots.fill(tracker.update(frame(own, twin), 1 + step / 30).tools) == {"b": 0}
    assert slots.fill(run(tracker, 1.5, 1, twin).tools) == {}
    assert slots.fill(run(tracker, 2.5, 1, twin, own).tools) == {"b": 1}
    tracker.reset()
    assert slots.fill(run(tracker, 4, 1, twin).tools) == {"b": 0}


def slot_ids(slot, *spells):
    """The slot's tool at the end of each spell: a number of frames, then (id, class) of tools."""
    slots, ids = Slots([slot], ["a", "b"]), []
    for count, *present in spells:
        tools = [Tracked(*tool, 0.9, True, Side.LEFT, (0, 0, 1, 1)) for tool in present]
        filled = [slots.fill(tools) for _ in range(count)][-1]
        ids.append(tools[filled[slot]].id if filled else None)
    return ids


@pytest.mark.parametrize(("together", "then"), [(9, 1), (LASTING, None)])
def test_a_slot_goes_back_to_its_own_tool_only_after_a_brief_stand_in(together, then):
    own, other = (1, 0), (9, 0)
    spells = (2 * LASTING, own), (1, other), (together, other, own), (1, own)
    assert slot_ids("left", *spells) == [1, 9, 9, then]


def test_a_false_box_that_coasts_for_many_frames_is_still_a_brief_stand_in():
    slots = Slots(["left"], ["a"])
    own, false = (Tracked(n, 0, 0.9, True, Side.LEFT, (0, 0, 1, 1)) for n in (1, 9))
    coasting = [own, false._replace(measured=False)]
    for tools in [[own]] * 3 + [[false]] + [[own, false]] * 9 + [coasting] * 2 * LASTING:
        slots.fill(tools)
    assert slots.fill([own]) == {"left": 0}


def test_a_slot_passes_to_a_twin_only_once_its_own_tool_has_long_had_another_name():
    own, twin, renamed = (1, 0), (2, 0), (1, 1)
    spells = (1, own), (9, own, twin), (9, renamed, twin), (1, own, twin), (LASTING, renamed, twin)
    assert slot_ids("a", *spells) == [1, 1, None, 1, 2]


def test_a_border_that_is_lost_and_found_leaves_the_velocity_alone():
    tracker = Tracker()
    for step in range(30):
        tools = frame(("left", (300 + 2 * step, 250), 0))
        tools = replace(tools, area=Area(0, 0, 960, 512)) if step % 2 else tools
        (tool,) = tracker.update(tools, 1 + step / 30).tools
    assert tool.velocity == pytest.approx((60, 0), abs=6)


def test_a_picture_that_grows_gives_a_still_tool_no_velocity():
    tracker, tools = Tracker(), replace(frame(("left", (200, 150), 0)), area=Area(0, 0, 640, 512))
    for step in range(31):
        (tool,) = tracker.update(tools.scaled(1 + 0.12 * (step == 30)), 1 + step / 30).tools
    assert (tool.id, tool.velocity) == (1, (0, 0))


def test_a_dark_frame_in_which_no_border_is_found_costs_no_id():
    tracker, tool = Tracker(), ("left", (300, 250), 0)
    run(tracker, 0, 1, tool)
    tracker.update(replace(frame(), area=Area(0, 0, 1920, 1080)), 1)
    assert run(tracker, 1.1, 1, tool).ids == [1]


def test_a_tool_missed_for_a_frame_does_not_take_the_id_of_an_old_false_box():
    tracker = Tracker()
    run(tracker, 0, 2, ("left", (100, 200), 0), rate=2)
    tracker.update(frame(("left", (100, 200), 0), ("left", (400, 400), 0)), 2)
    run(tracker, 2.5, 20, ("left", (100, 200), 0), rate=2)
    assert tracker.update(frame(("left", (400, 400), 0)), 23).ids == [1]


def test_unlike_tools_from_one_side_keep_their_ids_as_they_pass_each_other():
    tracker = Tracker()
    run(tracker, 0, 5, ("left", (300, 200), 0), ("left", (300, 340), 1), rate=2)
    assert tracker.update(frame(("left", (300, 340), 0), ("left", (300, 200), 1)), 5).ids == [1, 2]


def test_a_box_that_no_tool_could_have_reached_does_not_take_its_id():
    tracker = Tracker()
    run(tracker, 0, 5, ("left", (100, 330), 0))
    assert tracker.update(frame(("left", (430, 300), 0)), 5).ids == [2]


def test_a_slot_does_not_pass_to_a_twin_that_its_tool_was_seen_with_before_it_was_chosen():
    own, twin = (1, 0), (2, 0)
    assert slot_ids("a", (9, own, twin), (9, own), (9, twin), (1, own)) == [None, 1, None, 1]


@pytest.mark.parametrize(("class_id", "identity"), [(0, 1), (1, 2)])
def test_a_new_vote_during_an_exchange_still_tells_the_old_tool_from_a_new(class_id, identity):
    tracker = Tracker()
    run(tracker, 0, 1, ("left", (300, 250), 0))
    tracker.update(frame(("left", (300, 250), 2)), 1)
    tracker.forget_classes()
    assert run(tracker, 5, 1, ("left", (300, 250), class_id)).ids == [identity]


def test_the_first_frame_of_a_new_vote_does_not_outweigh_those_after_it():
    tracker = Tracker()
    run(tracker, 0, 5, ("left", (300, 250), 1))
    tracker.forget_classes()
    tracker.update(frame(("left", (300, 250), 0)), 5)
    assert run(tracker, 5.03, 0.07, ("left", (300, 250), 1)).tools[0].class_id == 1


def test_a_border_lost_in_the_first_frame_leaves_no_lasting_doubt():
    tracker, tool = Tracker(), ("left", (300, 250), 0)
    tracker.update(replace(frame(tool), area=Area(0, 0, 960, 512)), 0)
    variances = (run(t, 0.1, 2, tool).tools[0].tip_variance for t in (tracker, Tracker()))
    assert next(variances) == pytest.approx(next(variances))


def test_stamps_that_repeat_in_pairs_give_no_velocity():
    tracker = Tracker()
    for step in range(12):
        (tool,) = tracker.update(frame(("left", (200 + 3 * step, 250), 0)), step // 2 / 15).tools
        assert tool.velocity == (0, 0)
