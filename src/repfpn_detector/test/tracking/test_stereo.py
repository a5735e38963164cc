from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector.media.bag_writer import calibration
from repfpn_detector.media.encodings import Picture
from repfpn_detector.simulation import Scene, StereoCamera
from repfpn_detector.tracking.glimpses import Glimpse
from repfpn_detector.tracking.rig import NoDepthError, Rig
from repfpn_detector.tracking.stereo import PATIENCE, Stereo
from repfpn_detector.tracking.tracker import Tracker

CAMERA = StereoCamera.of_size(640, 512)


def info(eye, **changes):
    whole = {"binning_x": 0, "binning_y": 0, "roi": SimpleNamespace(x_offset=0, y_offset=0)}
    return SimpleNamespace(
        **{"width": 640, "height": 512} | whole | calibration(CAMERA, eye) | changes
    )


def raw_rig(distortion=(-0.3, 0.1, 0.002, -0.001, 0)):
    """Distorted eyes that are turned away from their rectified frames."""
    turns = {"left": (0.01, 0.03, 0.02), "right": (-0.02, -0.03, -0.04)}
    lens = {"d": distortion, "k": (660, 0, 310, 0, 650, 260, 0, 0, 1)}
    eyes = [info(eye, r=cv2.Rodrigues(turn)[0].ravel(), **lens) for eye, turn in turns.items()]
    return Rig.of_infos(*eyes, rectified=False)


def glimpse(detector, image, seconds):
    return Glimpse(Picture(image), seconds, Tracker().update(detector(image), seconds).tools)


def locate(detector, seed, skew, rig=None, distort=lambda image, _: image):
    """The true tips and the found ones, at the third frame."""
    scene, trackers = Scene(seed, classes=(0, 5)), {"left": Tracker(), "right": Tracker()}
    stereo = Stereo(rig or Rig.of_infos(info("left"), info("right"), rectified=True))
    for now in 2 + np.arange(3) / 30:
        eyes = []
        for (eye, tracker), seconds in zip(trackers.items(), (now, now + skew), strict=True):
            image = distort(scene.render(seconds, eye).image, getattr(stereo.rig, eye))
            tools = tracker.update(detector(image), seconds).tools
            eyes.append(Glimpse(Picture(image), seconds, tools))
        tips = stereo.locate(*eyes)
    return np.array([tool.tip_3d for tool in scene.render(now).tools]), list(tips.values())


@given(st.floats(-0.4, 0.4), st.floats(-0.3, 0.3), st.floats(0.04, 0.15))
def test_a_point_seen_by_raw_eyes_is_found_in_the_left_optical_frame(x, y, z):
    rig, point = raw_rig(), np.array([x * z, y * z, z])
    rays = []
    for lens, offset in (rig.left, 0), (rig.right, rig.baseline):
        own = lens.rotation.T @ (rig.left.rotation @ point - (offset, 0, 0))
        pixel = cv2.projectPoints(own[None], np.zeros(3), np.zeros(3), lens.matrix, lens.distortion)
        rays.append(lens.rectify(pixel[0] + 0.5)[0])
    found, covariance = rig.triangulate(rays[0], rays[0][0] - rays[1][0], (1e-6,) * 3)
    assert found == pytest.approx(point, abs=1e-5)
    assert covariance[2, 2] ** 0.5 == pytest.approx(1e-3 * z**2 / rig.baseline, rel=0.06)


@pytest.mark.parametrize("skew", [0, 0.017, -0.017])
def test_moving_tips_are_found_to_millimetres_whatever_the_skew(detector, skew):
    errors = []
    for seed in range(20, 24):
        truth, tips = locate(detector, seed, skew)
        errors += [np.linalg.norm(truth - tip.position, axis=1).min() for tip in tips]
    assert len(errors) >= 6
    assert np.median(errors) < 0.003


def test_raw_images_give_the_same_tips(detector):
    def distort(image, lens):
        rays = lens.rectify(np.indices((640, 512)).T + 0.5).reshape(512, 640, 2)
        pixels = rays * (CAMERA.fx, CAMERA.fy) + (CAMERA.cx, CAMERA.cy)
        return cv2.remap(image, pixels.astype(np.float32), None, cv2.INTER_LINEAR)

    rig, errors = raw_rig((-0.1, 0.02, 0, 0, 0)), []
    for seed in (20, 21):
        truth, tips = locate(detector, seed, 0.008, rig, distort)
        errors += [
            np.linalg.norm(truth @ rig.left.rotation - t.position, axis=1).min() for t in tips
        ]
    assert len(errors) >= 3
    assert np.median(errors) < 0.003


def test_swapped_eyes_and_a_stale_calibration_give_no_tip(detector):
    scene, rig = (
        Scene(20, classes=(0, 5)),
        Rig.of_infos(info("left"), info("right"), rectified=True),
    )
    left, right = (scene.render(2, eye).image for eye in ("left", "right"))
    for pair in (right, left), (left, np.roll(right, 12, axis=0)):
        assert Stereo(rig).locate(*(glimpse(detector, image, 2) for image in pair)) == {}
    with pytest.raises(NoDepthError, match="same picture"):
        Stereo(rig).locate(*[glimpse(detector, left, 2)] * 2)


def converging_eyes():
    """They meet at 62 mm, as a da Vinci's do."""
    right = info("right")
    right.k[2] = right.p[2] = CAMERA.cx + 50
    return Stereo(Rig.of_infos(info("left"), right, rectified=True))


def converging(detector, seed, order, spoil=lambda image: image, stereo=None, seconds=2):
    """The tips from converging eyes, sent in this order."""
    stereo = stereo or converging_eyes()
    scene, rng = Scene(seed, classes=(0, 5)), np.random.default_rng([seed, int(10 * seconds)])
    views = {eye: scene.render(2, eye).image for eye in ("left", "right")}
    views["right"] = np.pad(views["right"], ((0, 0), (50, 0), (0, 0)), "edge")[:, :640]
    noisy = (cv2.add(views[eye], rng.integers(0, 7, (512, 640, 3), np.uint8)) for eye in order)
    return stereo.locate(*(glimpse(detector, spoil(image), seconds) for image in noisy))


@pytest.mark.parametrize("seed", [20, 21, 22])
def test_converging_eyes_give_tips_only_when_they_are_rightly_wired(detector, seed):
    assert converging(detector, seed, ("left", "right"))
    with pytest.raises(NoDepthError, match="swapped"):
        converging(detector, seed, ("right", "left"))
    with pytest.raises(NoDepthError, match="same picture"):
        converging(detector, seed, ("left", "left"))


def test_eyes_that_come_back_swapped_give_no_tip(detector):
    stereo = converging_eyes()
    for seconds in (2, 2.2, 2.4):
        assert converging(detector, 20, ("left", "right"), stereo=stereo, seconds=seconds)
    with pytest.raises(NoDepthError, match="swapped"):
        converging(detector, 20, ("right", "left"), stereo=stereo, seconds=4)


@pytest.mark.parametrize("second", [(0.9, 12), (1.2, 0), (1.4, 10)])
def test_one_picture_through_two_capture_cards_gives_no_tip(detector, second):
    levels = iter([(1, 0), second])
    with pytest.raises(NoDepthError, match="same picture"):
        converging(
            detector, 20, ("left", "left"), lambda i: cv2.convertScaleAbs(i, None, *next(levels))
        )


def test_grey_pictures_give_no_depth(detector):
    with pytest.raises(NoDepthError, match="grey"):
        converging(detector, 20, ("left", "right"), lambda image: image[..., [1, 1, 1]])


def test_jaws_that_never_match_get_a_cause_in_time(detector):
    scene, stereo = Scene(20, classes=(0, 5)), Stereo(raw_rig())
    eyes = [glimpse(detector, scene.render(2, eye).image, 2) for eye in ("right", "left")]
    eyes[1] = eyes[1]._replace(tools=[tool._replace(tip=(600, 20)) for tool in eyes[1].tools])
    assert not any(stereo.locate(*eyes) for _ in range(PATIENCE))
    with pytest.raises(NoDepthError, match="calibration"):
        stereo.locate(*eyes)


def test_a_match_that_slides_along_toothed_jaws_gives_no_tip(detector):
    views = [Scene(600).render(5.25, eye) for eye in ("left", "right")]
    left, right = (glimpse(detector, view.image, 1) for view in views)
    own, other = (min(eye.tools, key=lambda tool: tool.tip) for eye in (left, right))
    truth, errors = views[0].tools[0], []
    true_disparity = truth.tip[0] - views[1].tools[0].tip[0]
    stereo = Stereo(Rig.of_infos(info("left"), info("right"), rectified=True))
    for slip in range(0, 24, 2):
        slipped = other._replace(tip=(own.tip[0] - true_disparity + slip, other.tip[1]))
        tips = stereo.locate(left._replace(tools=[own]), right._replace(tools=[slipped]))
        errors += [np.linalg.norm(tip.position - truth.tip_3d) for tip in tips.values()]
    assert errors
    assert max(errors) < 0.02


def test_jaws_that_another_tool_crosses_give_no_tip(detector):
    scene = Scene(20, classes=(0, 5))
    left, right = (glimpse(detector, scene.render(2, eye).image, 2) for eye in ("left", "right"))
    own, stereo = left.tools[0], Stereo(Rig.of_infos(info("left"), info("right"), rectified=True))
    for beside, located in (60, True), (3, False):
        crossing = own._replace(tip=(own.tip[0] + beside, own.tip[1] - 80), axis=(0, -1))
        assert (0 in stereo.locate(left._replace(tools=[own, crossing]), right)) == located


@pytest.mark.parametrize(
    ("lefts", "rights", "causes"),
    [
        ([0, 1, 2, 3], [0, 0, 0, 3], ["", "right", "right", ""]),
        ([0, 0, 0, 0], [0, 1, 1, 1], ["", "left", "left", "left"]),
        ([0, 0, 2, 3], [0, 0, 2, 3], ["", "", "", ""]),
    ],
)
def test_a_picture_that_one_eye_repeats_gives_no_depth(detector, lefts, rights, causes):
    scene = Scene(20, classes=(0, 5))
    stereo = Stereo(Rig.of_infos(info("left"), info("right"), rectified=True))
    for number, (left, right, cause) in enumerate(zip(lefts, rights, causes, strict=True)):
        pair = scene.render(2 + left / 30).image, scene.render(2 + right / 30, "right").image
        eyes = [glimpse(detector, image, 2 + number / 30) for image in pair]
        if cause:
            with pytest.raises(NoDepthError, match=f"the {cause} eye repeats"):
                stereo.locate(*eyes)
        else:
            assert stereo.locate(*eyes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": [0] * 9}, "not calibrated"),
        ({"p": info("left").p}, "no baseline"),
        ({"p": info("right").p * np.where(np.arange(12) == 3, 1000, 1)}, "metres"),
        ({"r": [0] * 9}, "not a rotation"),
        ({"d": [0.1] * 3}, "3 coefficients"),
        ({"binning_x": 2}, "binning"),
    ],
)
def test_an_unusable_calibration_says_why(changes, cause):
    with pytest.raises(NoDepthError, match=cause):
        Rig.of_infos(info("left"), info("right", **changes), rectified=False)
