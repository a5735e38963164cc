import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector.inference.content_area import Area
from repfpn_detector.inference.letterbox import Letterbox, resample


@given(st.integers(200, 1500), st.integers(200, 1500), st.integers(0, 99), st.integers(0, 99))
def test_a_drawn_rectangle_maps_back_to_where_it_was(width, height, left, top):
    image = np.zeros((top + height + 5, left + width + 5, 3), np.uint8)
    box = np.array([left + width // 4, top + height // 3, left + width // 2, top + height])
    Area(*box).crop(image)[:] = 255
    canvas = np.full((256, 320, 3), 200, np.uint8)
    letterbox = Letterbox.fit(Area(left, top, left + width, top + height), (320, 256))
    letterbox.draw(image, canvas)
    x, y, across, down = cv2.boundingRect((canvas[..., 0] > 127).astype(np.uint8))
    found = letterbox.to_source(np.float32([[x, y, x + across, y + down]]))[0]
    assert found == pytest.approx(box, abs=0.7 * max(width / 320, height / 256) + 0.01)


@pytest.mark.parametrize("size", [(1265, 1010), (1920, 1536), (3000, 2400)])
def test_shrinking_averages_fine_detail_away(size):
    noise = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    averaged = cv2.resize(noise, (320, 256), interpolation=cv2.INTER_AREA)
    limit = 1.5 * averaged.std() if size[0] <= 4 * 320 else 0.51 * noise.std()
    assert resample(noise, (320, 256)).std() < limit
