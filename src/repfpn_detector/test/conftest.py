import array

import cv2
import numpy as np
import pytest

from repfpn_detector import Detector
from repfpn_detector.simulation import Scene


@pytest.fixture(scope="session")
def view():
    """A simulated frame with bipolar forceps and scissors, from a scene never trained on."""
    return Scene(3, (640, 512), classes=(0, 5)).render(0)


@pytest.fixture(scope="session")
def detector():
    return Detector.load(backend="openvino")


@pytest.fixture
def case(tmp_path, write_case):
    """A folder of six labelled frames, and their views."""
    folder = tmp_path / "instrument_dataset_1"
    return folder, write_case(folder, 6)


def _yuv(image):
    """BT.601, limited range."""
    weights = [[25, 129, 66], [112, -74, -38], [-18, -94, 112]]
    return np.rint(image @ np.array(weights).T / 256 + (16, 128, 128)).astype(np.uint8)


def _rows(image, encoding, big_endian):
    height, width = image.shape[:2]
    if encoding.startswith("bayer"):
        channels = np.array(["bgr".index(letter) for letter in encoding[6:10]]).reshape(2, 2)
        y, x = np.indices((height, width))
        return image[y, x, channels[y % 2, x % 2]]
    if encoding.startswith(("nv", "yu", "uy")):
        planes = _yuv(image)
        luma, chroma = planes[..., 0], planes[:, ::2, 1:]
        if encoding.startswith("nv"):
            chroma = chroma[::2, :, :: 1 if encoding == "nv12" else -1].reshape(
                -1, width + width % 2
            )
            return np.vstack([np.pad(luma, ((0, 0), (0, width % 2))), chroma])
        pair = [chroma.reshape(height, -1)[:, :width], luma]
        return np.dstack(pair if encoding in ("yuv422", "uyvy") else pair[::-1]).reshape(height, -1)
    order = encoding.rstrip("816").upper().replace("MONO", "GRAY")
    pixels = image if order == "BGR" else cv2.cvtColor(image, getattr(cv2, f"COLOR_BGR2{order}"))
    if encoding.endswith("16"):
        pixels = (pixels.astype(np.uint16) * 256 + 77).astype(">u2" if big_endian else "<u2")
    return pixels.reshape(height, -1).view(np.uint8)


@pytest.fixture(scope="session")
def encode():
    """The fields of a sensor_msgs/Image, for a BGR image in any encoding."""

    def fields(image, encoding="bgr8", padding=0, big_endian=False):
        rows = np.pad(_rows(image, encoding, big_endian), ((0, 0), (0, padding)), constant_values=9)
        return {
            "height": image.shape[0],
            "width": image.shape[1],
            "encoding": encoding,
            "is_bigendian": int(big_endian),
            "step": rows.shape[1],
            "data": array.array("B", rows.tobytes()),
        }

    return fields
