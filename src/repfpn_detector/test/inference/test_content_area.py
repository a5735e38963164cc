import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector.inference.content_area import Area, find_content_area


def framed(image, side, top, level=15):
    return cv2.copyMakeBorder(image, top, top, side, side, cv2.BORDER_CONSTANT, value=(level,) * 3)


@given(side=st.integers(0, 300), top=st.integers(0, 100), level=st.integers(0, 18))
def test_bars_are_found_to_the_pixel(view, side, top, level):
    lit = np.maximum(view.image, 60)
    assert find_content_area(framed(lit, side, top, level)) == (side, top, side + 640, top + 512)


@pytest.mark.parametrize("radius", [230, 256, 300])
def test_a_circle_gives_its_bounding_box(view, radius):
    image = cv2.resize(np.maximum(view.image, 60), (910, 512))
    image *= cv2.circle(np.zeros_like(image), (455, 256), radius, (1, 1, 1), -1)
    expected = (455 - radius, max(0, 256 - radius), 455 + radius, min(512, 256 + radius))
    assert find_content_area(image) == pytest.approx(expected, abs=3)


@given(radius=st.integers(230, 440), top=st.integers(20, 60))
def test_a_circle_between_two_bars_is_not_taken_for_bars_at_its_sides(view, radius, top):
    image = cv2.resize(np.maximum(view.image, 60), (910, 400))
    image *= cv2.circle(np.zeros_like(image), (455, 200), radius, (1, 1, 1), -1)
    area = find_content_area(framed(image, 0, top, 0))
    assert area.left <= 455 - radius + 3
    assert area.right >= 455 + radius - 3
    assert (area.top, area.bottom) == (top, top + 400)


@pytest.mark.parametrize("radius", [230, 256, 280])
@pytest.mark.parametrize("top", [40, 78, 100])
def test_a_circle_between_two_bars_gives_its_own_width(view, radius, top):
    image = np.maximum(view.image, 60)
    image *= cv2.circle(np.zeros_like(image), (340, 256), radius, (1, 1, 1), -1)
    image[:top] = image[-top:] = 0
    expected = (340 - radius, top, 340 + radius, 512 - top)
    assert find_content_area(image) == pytest.approx(expected, abs=3)


GROUNDS = st.sampled_from([(0, 0, 0), (16, 16, 16), (20, 20, 20), (255, 255, 255), (140, 20, 10)])
BAR = st.one_of(st.just(0), st.integers(40, 300))


@given(left=BAR, right=BAR, top=BAR, bottom=BAR, ground=GROUNDS)
def test_a_picture_is_found_anywhere_on_any_ground(view, left, right, top, bottom, ground):
    lit = view.image.clip(60, 220)
    image = cv2.copyMakeBorder(lit, top, bottom, left, right, cv2.BORDER_CONSTANT, value=ground)
    assert find_content_area(image) == (left, top, left + 640, top + 512)


@pytest.mark.parametrize("ground", [(0, 0, 0), (90, 90, 90), (140, 20, 10)])
def test_a_circle_is_found_beside_a_panel_of_text_in_a_jpeg(view, ground):
    picture = view.image.clip(60, 220)
    picture *= cv2.circle(np.zeros_like(picture), (320, 256), 250, (1, 1, 1), -1)
    image = cv2.copyMakeBorder(picture, 0, 0, 320, 0, cv2.BORDER_CONSTANT, value=ground)
    image = cv2.imdecode(cv2.imencode(".jpg", written(image, 20))[1], cv2.IMREAD_COLOR)
    assert find_content_area(image) == pytest.approx((390, 6, 890, 506), abs=4)


def test_text_above_a_picture_with_bars_all_round_does_not_hide_the_top_bar(view):
    image = written(framed(view.image.clip(60, 220), 160, 90), 400)
    assert find_content_area(image) == (160, 90, 800, 602)


def spotlight(image):
    y, x = np.mgrid[-1:1:512j, -1:1:640j]
    return image * np.exp(-6 * (x * x + y * y))[..., None]


def shadowed(image):
    y, x, _ = np.mgrid[:512, :640, :1]
    return np.where(x > 220 + y / 40, image, 15)


def beside_a_cloth(image):
    y, x, _ = np.mgrid[:512, :640, :1]
    return np.where(x > 220, image, 8 + 12 * np.sin(y / 60 + x / 30) ** 2)


SCENES = {
    "dim": lambda image: image * 0.1,
    "spotlight": spotlight,
    "shadow on one side": shadowed,
    "a straight edge beside a dark cloth": beside_a_cloth,
    "smoke": lambda image: image * 0.2 + 150,
    "black": lambda image: image * 0,
    "one glint": lambda image: cv2.circle(image * 0, (320, 256), 40, (255,) * 3, -1),
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("side", [0, 160])
def test_a_dark_or_smoky_scene_does_not_shrink_it(view, scene, side):
    image = framed(SCENES[scene](view.image).astype(np.uint8), side, 0)
    area = find_content_area(image)
    assert area.left <= side
    assert area.right >= side + 640
    assert (area.top, area.bottom) == (0, 512)


@given(st.integers(1, 120), st.integers(1, 120), st.integers(0, 255), st.integers(0, 99))
def test_any_image_gives_an_area_inside_it(width, height, brightest, seed):
    image = np.random.default_rng(seed).integers(0, brightest + 1, (height, width, 3), np.uint8)
    area = find_content_area(image)
    assert 0 <= area.left < area.right <= width
    assert 0 <= area.top < area.bottom <= height


def test_the_release_frame_and_its_crop_have_the_same_picture(real_data):
    frame = cv2.imread(str(next(real_data.glob("endovis17-full-size/*/left_frames/*.png"))))
    crop = Area(320, 28, 1600, 1052).crop(frame)
    assert np.array_equal(find_content_area(frame).crop(frame), find_content_area(crop).crop(crop))


def written(image, x):
    return cv2.putText(image, "DOE, J", (x, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255,) * 3, 6)


def logo_in_the_dark(image):
    image[250:, 500:] = 15
    return cv2.circle(image, (880, 60), 40, (200, 120, 0), -1)


@pytest.mark.parametrize(
    "mark",
    [
        lambda image: written(image, 10),
        lambda image: written(written(image, 10), 820),
        logo_in_the_dark,
        lambda image: image + 30 * (np.random.default_rng(0).random(image.shape) < 0.003),
    ],
    ids=["a name", "one in each bar", "a logo beside a dark scene", "specks"],
)
def test_what_is_drawn_on_the_bars_does_not_hide_them(view, mark):
    image = mark(framed(view.image.clip(60, 220), 160, 0)).astype(np.uint8)
    assert find_content_area(image) == pytest.approx((160, 0, 800, 512), abs=2)


@pytest.mark.parametrize(
    ("start", "end"), [((0, 200), (300, 260)), ((0, 200), (100, 220)), ((60, 0), (90, 120))]
)
def test_a_tool_over_a_dark_cloth_beside_a_pad_is_not_taken_for_a_logo(view, start, end):
    image = cv2.line(framed(view.image.clip(60, 220), 160, 0), start, end, (170,) * 3, 40)
    image[:3] = image[:, :3] = 15
    assert find_content_area(image).left <= start[0] + 3


def test_jaws_on_an_unseen_shaft_are_not_cut_off_with_the_cloth_beside_a_pad(view):
    image = np.pad(view.image.clip(60, 220), ((0, 0), (300, 0), (0, 0)), constant_values=12)
    cv2.line(image, (100, 250), (200, 280), (170,) * 3, 25)
    assert find_content_area(image).left <= 85
