import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from repfpn_detector import Detector, RepFPNError
from repfpn_detector.inference.content_area import find_content_area
from repfpn_detector.inference.letterbox import resample
from repfpn_detector.inference.suppression import overlaps
from repfpn_detector.simulation import Scene


def assert_finds(tools, view, scale=1.0):
    truth = np.float32([tool.box for tool in view.tools]) * scale
    ious = overlaps(truth, tools.boxes)
    assert len(tools) == len(truth)
    assert ious.max(axis=1).min() > 0.75
    assert tools.class_ids[ious.argmax(axis=1)].tolist() == [tool.class_id for tool in view.tools]


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_the_shipped_model_finds_and_names_simulated_tools(view, precision):
    tools = Detector.load(backend="openvino", precision=precision)(view.image)
    assert_finds(tools, view)
    assert tools.tips.shape == (2, 2)
    tips = tools.tips[np.argsort(tools.class_ids)]
    assert tips == pytest.approx(np.array([tool.tip for tool in view.tools]), abs=15)


@pytest.mark.parametrize("scale", [0.5, 2, 5])
def test_boxes_are_in_source_pixels(detector, view, scale):
    assert_finds(detector(cv2.resize(view.image, None, fx=scale, fy=scale)), view, scale)


def test_bars_shift_the_boxes_and_change_nothing_else(detector, view):
    crop = cv2.resize(view.image, (1280, 1024))
    frame = cv2.copyMakeBorder(crop, 28, 28, 320, 320, cv2.BORDER_CONSTANT, value=(15, 15, 15))
    assert detector(frame).boxes - (320, 28, 320, 28) == pytest.approx(
        detector(crop).boxes, abs=0.1
    )


def test_rgb_strided_and_read_only_views_give_the_same_answer(detector, view):
    expected = detector(view.image).boxes
    rgb = view.image[..., ::-1].copy()
    assert np.array_equal(detector(rgb, rgb=True).boxes, expected)
    assert np.array_equal(detector(rgb[..., ::-1]).boxes, expected)
    framed = cv2.copyMakeBorder(view.image, 0, 0, 80, 80, cv2.BORDER_CONSTANT)
    expected, framed.flags.writeable = detector(framed).boxes, False
    for image in framed, np.asfortranarray(framed):
        assert np.array_equal(detector(image).boxes, expected)


def test_frames_without_tools_give_an_empty_result(detector):
    noise = np.random.default_rng(0).integers(0, 256, (512, 640, 3), np.uint8)
    tissue = Scene(4, classes=()).render(0).image
    for image in (tissue, noise, noise * 0, noise | 255, noise[:1, :1]):
        tools = detector(image)
        assert (tools.boxes.shape, tools.scores.shape, tools.tips.shape) == ((0, 4), (0,), (0, 2))


def test_threads_do_not_get_each_others_answers(detector, view):
    images = [view.image, view.image[:, ::-1].copy()] * 6
    with ThreadPoolExecutor(4) as pool:
        for together, image in zip(list(pool.map(detector, images)), images, strict=True):
            assert np.array_equal(together.boxes, detector(image).boxes)


@pytest.mark.parametrize("names", [["Vessel_Sealer"], "Vessel_Sealer"])
def test_limiting_the_classes_renames_tools_and_loses_none(detector, view, names):
    limited = Detector(detector.backend, detector.classes, detector.confidence)
    limited.limit_classes(names)
    assert limited(view.image).class_ids.tolist() == [3, 3]
    assert limited(view.image).scores == pytest.approx(detector(view.image).scores)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "numpy array"),
        (np.zeros((8, 8, 3), np.float32), "uint8"),
        (np.zeros((8, 8), np.uint8), "shape"),
        (np.zeros((0, 8, 3), np.uint8), "empty"),
        (np.zeros((1, 8193, 3), np.uint8), "8192"),
    ],
)
def test_a_bad_image_is_refused_with_its_cause(detector, image, cause):
    with pytest.raises(RepFPNError, match=cause):
        detector(image)


def test_a_closed_detector_raises(view):
    closed = Detector.load(backend="openvino", precision="fp16")
    closed.close()
    with pytest.raises(RepFPNError, match="closed"):
        closed(view.image)


def test_importing_the_package_loads_no_runtime_and_no_ros():
    heavy = "{'torch', 'rclpy', 'numba', 'openvino', 'tensorrt'}"
    code = f"import sys, repfpn_detector; sys.exit(str({heavy} & set(sys.modules) or '') or None)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_full_size_frame_shrinks_to_what_training_saw(detector, real_data):
    name = "instrument_dataset_3/left_frames/frame006"
    full = cv2.imread(str(real_data / "endovis17-full-size" / f"{name}.png"))
    small = cv2.imread(str(real_data / "endovis17" / f"{name}.jpg"))
    # The small copy is a JPEG of this crop, and compression alone accounts for 2.3 levels.
    assert cv2.absdiff(resample(full[28:1052, 320:1600], (320, 256)), small).mean() < 2.5
    shrunk_area = (np.array(find_content_area(full)) - (320, 28, 320, 28)) / 4
    assert shrunk_area == pytest.approx(find_content_area(small), abs=1.5)
    from_full, from_small = detector(full), detector(small)
    assert from_full.class_ids.tolist() == from_small.class_ids.tolist() == [2, 2]
    enlarged = from_small.boxes * 4 + np.float32([320, 28, 320, 28])
    assert overlaps(from_full.boxes, enlarged).max(axis=1).min() > 0.95
