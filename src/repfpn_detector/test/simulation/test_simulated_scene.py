import cv2
import numpy as np
import pytest

from repfpn_detector.simulation import Part, Scene

SMALL = (320, 256)


@pytest.fixture(scope="module")
def scenes():
    return [Scene(seed, SMALL) for seed in range(8)]


def difference(first, second):
    return cv2.absdiff(first, second).mean()


def test_a_view_depends_only_on_seed_and_time(scenes):
    scenes[1].render(9.0, "right")
    used, fresh = scenes[1].render(2.5), Scene(1, SMALL).render(2.5)
    assert np.array_equal(used.image, fresh.image)
    assert used.tools == fresh.tools
    assert difference(used.image, scenes[2].render(2.5).image) > 10


def test_the_picture_changes_continuously(scenes):
    now, soon, later = (scenes[0].render(seconds).image for seconds in (1.0, 1.001, 2.0))
    assert difference(now, soon) < 0.3
    assert difference(now, later) > 3


@pytest.mark.parametrize("size", [(640, 512), (480, 270)])
def test_every_size_shows_the_same_picture(scenes, size):
    small, other = scenes[3].render(1.0), Scene(3, size).render(1.0)
    assert other.image.shape == (size[1], size[0], 3)
    assert difference(small.image, cv2.resize(other.image, SMALL, interpolation=cv2.INTER_AREA)) < 3
    for tool, twin in zip(small.tools, other.tools, strict=True):
        assert tool.tip_3d == twin.tip_3d


@pytest.mark.parametrize("eye", ["left", "right"])
def test_boxes_and_tips_match_the_masks(scenes, eye):
    for scene in scenes:
        view = scene.render(0.7, eye)
        assert np.array_equal(view.instances > 0, view.parts > 0)
        assert {tool.identity for tool in view.tools} == set(np.unique(view.instances)) - {0}
        for tool in view.tools:
            mask = view.instances == tool.identity
            rows, columns = np.nonzero(mask)
            assert tool.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            jaws = np.argwhere(mask & (view.parts == Part.JAWS))[:, ::-1]
            assert tool.tip == (pytest.approx(jaws.mean(axis=0) + 0.5) if len(jaws) else None)


def test_no_classes_gives_bare_tissue():
    view = Scene(0, SMALL, classes=()).render(0.0)
    assert view.tools == ()
    assert not view.instances.any()


def test_a_probe_is_one_part_without_a_tip():
    view = Scene(0, SMALL, classes=[6]).render(0.0)
    assert set(np.unique(view.parts)) == {0, Part.PROBE}
    assert view.tools[0].tip is None


def test_two_tools_enter_from_the_left_and_the_right():
    left, right = Scene(0, SMALL, classes=[0, 5]).render(0.0).tools
    assert (left.identity, left.class_id, left.box[0]) == (1, 0, 0)
    assert (right.identity, right.class_id, right.box[2]) == (2, 5, SMALL[0])


def test_tips_triangulate_to_the_3d_tip():
    errors = []
    for class_id in range(6):
        scene = Scene(class_id, classes=[class_id])
        camera = scene.camera
        for seconds in (0.0, 2.0, 4.0):
            left, right = (scene.render(seconds, eye).tools[0] for eye in ("left", "right"))
            assert left.tip_3d == right.tip_3d
            # The jaws hide each other differently from each eye, which moves their centroid.
            assert left.tip[1] == pytest.approx(right.tip[1], abs=3)
            x, y = np.subtract(left.tip, 0.5)
            z = camera.fx * camera.baseline / (left.tip[0] - right.tip[0])
            point = ((x - camera.cx) * z / camera.fx, (y - camera.cy) * z / camera.fy, z)
            errors.append(np.linalg.norm(np.subtract(point, left.tip_3d)))
            pixels = np.hypot(*np.subtract(camera.project(left.tip_3d), (x, y)))
            assert pixels * left.tip_3d[2] / camera.fx < 0.003
    assert np.median(errors) < 0.002
    assert max(errors) < 0.006


def test_tissue_shifts_along_rows_by_a_disparity_that_puts_it_behind_the_tools():
    scene = Scene(4, classes=())
    left, right = (scene.render(1.0, eye).image for eye in ("left", "right"))
    disparities = []
    for x, y in [(100, 60), (300, 240), (500, 100), (200, 420), (480, 400)]:
        patch, strip = left[y : y + 32, x : x + 32], right[y - 4 : y + 36, x - 50 : x + 32]
        column, row = cv2.minMaxLoc(cv2.matchTemplate(strip, patch, cv2.TM_CCOEFF_NORMED))[3]
        assert abs(row - 4) <= 1
        disparities.append(50 - column)
    depths = scene.camera.fx * scene.camera.baseline / np.array(disparities)
    assert 0.11 < depths.min() < depths.max() < 0.23


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"classes": [7]}, "class ids"),
        ({"classes": [0] * 5}, "at most"),
        ({"size": (0, 8)}, "size"),
    ],
)
def test_impossible_scenes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Scene(**arguments)


def test_impossible_views_are_refused(scenes):
    with pytest.raises(ValueError, match="eye"):
        scenes[0].render(0.0, "middle")
    with pytest.raises(ValueError, match="finite"):
        scenes[0].render(float("nan"))
