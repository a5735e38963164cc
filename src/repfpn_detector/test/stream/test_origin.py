import pytest

from repfpn_detector.stream.origin import Origin


@pytest.mark.parametrize(
    ("names", "changes"),
    [("aaabb", [3]), ("abab", [2, 3]), ("abcde", [])],
    ids=["another camera", "two merged", "a name for each image"],
)
def test_a_new_frame_id_is_a_change_only_if_it_names_a_camera(names, changes):
    origin = Origin()
    found = [n for n, name in enumerate(names) if origin.has_changed(name, (480, 640))]
    assert found == [0, *changes]
