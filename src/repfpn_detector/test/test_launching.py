import xml.etree.ElementTree as ET

import pytest

from repfpn_detector.errors import InputError
from repfpn_detector.launching import (
    ARGUMENTS,
    node_parameters,
    player_arguments,
    stereo_remappings,
)
from repfpn_detector.transport import NODE_PROFILE, PROFILE, VARIABLE, profile_environment

DEFAULTS = {name: default for name, (default, _) in ARGUMENTS.items()}


def test_only_given_arguments_override_the_parameter_file(tmp_path):
    given = DEFAULTS | {"params_file": str(tmp_path), "confidence": "1", "use_sim_time": "True"}
    assert node_parameters(DEFAULTS) == []
    assert node_parameters(given) == [str(tmp_path), {"confidence": 1.0, "use_sim_time": True}]


def test_the_bag_waits_for_the_detector(tmp_path):
    assert player_arguments(DEFAULTS) == []
    assert player_arguments(DEFAULTS | {"bag": str(tmp_path)}) == ["play", str(tmp_path), "--wait"]


@pytest.mark.parametrize("name", ["confidence", "use_sim_time", "params_file"])
def test_a_bad_argument_is_named(name):
    with pytest.raises(InputError, match=f"{name}:=nonsense"):
        node_parameters(DEFAULTS | {name: "nonsense"})


def test_the_profile_gives_way_to_the_users_own_transport():
    assert profile_environment({}, PROFILE) == {VARIABLE: str(PROFILE)}
    assert profile_environment({VARIABLE: "mine.xml"}, PROFILE) == {}
    assert profile_environment({"ROS_LOCALHOST_ONLY": "1"}, PROFILE) == {}


def test_the_nodes_profile_differs_only_in_its_segment():
    def settings(profile):
        return [(each.tag, each.attrib, each.text) for each in ET.parse(profile).iter()]

    pairs = zip(settings(PROFILE), settings(NODE_PROFILE), strict=True)
    (changed,) = [own[0] for own, other in pairs if own != other]
    assert changed.endswith("segment_size")


def test_each_eyes_camera_info_is_taken_from_beside_its_images():
    topics = dict(stereo_remappings({"left": "/rig/l/image_raw/compressed", "right": "r/image"}))
    assert topics["left/camera_info"] == "/rig/l/camera_info"
    assert topics["right/camera_info"] == "r/camera_info"
