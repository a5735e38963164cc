import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector.inference.content_area import Area
from repfpn_detector.inference.letterbox import Letterbox, resample

SIDES, OFFSETS = st.integers(200, 1500), st.integers(0, 99)


@given(SIDES, SIDES, OFFSETS, OFFSETS, st.sampled_from([1, 1.45]))
def test_a_drawn_rectangle_maps_back_to_where_it_was(width, height, left, top, stretch):
    image = np.zeros((top + height + 5, left + width + 5, 3), np.uint8)
    box = np.array([left + width // 4, top + height // 3, left + width // 2, top + height])
    Area(*box).crop(image)[:] = 255
    canvas = np.full((256, 320, 3), 200, np.uint8)
    letterbox = Letterbox.fit(Area(left, top, left + width, top + height), (320, 256), stretch)
    letterbox.draw(image, canvas)
    x, y, across, down = cv2.boundingRect((canvas[..., 0] > 127).astype(np.uint8))
    found = letterbox.to_source(np.float32([[x, y, x + across, y + down]]))[0]
    scale = letterbox.placing[1]
    assert found == pytest.approx(box, abs=0.7 * max(scale) + 0.01)
    assert max(scale) / min(scale) < 1.02 * stretch


def found_centre(height, top, centre, spread, stretch):
    """Where a blob on the even rows maps back to; the odd rows are white."""
    blob = 255 * np.exp(-(((np.arange(top + height) + 0.5 - centre) / spread) ** 2))
    image = np.tile(blob.round().astype(np.uint8)[:, None, None], (1, 1280, 3))
    image[1::2] = 255
    letterbox = Letterbox.fit(Area(0, top, 1280, top + height), (320, 256), stretch)
    letterbox.draw(image, canvas := np.empty((256, 320, 3), np.uint8))
    row = np.average(np.arange(256) + 0.5, weights=canvas[:, 0, 0])
    return letterbox.to_source(np.float32([[0, row]]))[0, 1]


@given(st.integers(980, 1100), OFFSETS, st.integers(200, 900))
def test_skipping_rows_moves_nothing_and_always_takes_one_field(height, top, centre):
    assert found_centre(height, top, centre, 20, 1.45) == pytest.approx(centre, abs=0.2)


@given(st.integers(980, 4400), OFFSETS, st.integers(250, 850))
def test_nor_does_skipping_more_rows_of_a_taller_picture(height, top, centre):
    found = found_centre(height, top, centre, height / 50, 4.4)
    assert found == pytest.approx(centre, abs=height / 5000)


def test_a_stretch_does_not_turn_a_direction():
    letterbox = Letterbox.fit(Area(0, 0, 640, 360), (320, 256), 1.45)
    diagonal = np.float32([[320 / 640, 256 / 360]])
    assert letterbox.directions_to_source(diagonal)[0] == pytest.approx([0.5**0.5] * 2)


@pytest.mark.parametrize("size", [(1265, 1010), (1920, 1536), (3000, 2400)])
def test_shrinking_averages_fine_detail_away(size):
    noise = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    averaged = cv2.resize(noise, (320, 256), interpolation=cv2.INTER_AREA)
    limit = 1.5 * averaged.std() if size[0] <= 4 * 320 else 0.51 * noise.std()
    assert resample(noise, (320, 256)).std() < limit
