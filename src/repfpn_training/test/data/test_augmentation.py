import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from repfpn_detector import Detector
from repfpn_training.config import AugmentationConfig
from repfpn_training.data import geometry
from repfpn_training.data.batches import Batches
from repfpn_training.data.sample import Sample

CONFIG = AugmentationConfig()


def bar(rows, class_id, channel):
    """A tool that enters from the left, alone in having this colour channel."""
    instances = np.zeros((128, 160), np.uint8)
    instances[rows, :90] = 1
    image = np.zeros((128, 160, 3), np.uint8)
    image[..., channel] = 255 * instances
    return Sample(image, instances, (class_id,))


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@given(st.integers(0, 9999), st.sampled_from([(96, 64), (160, 128), (224, 192)]))
def test_a_box_stays_tight_on_its_tool_however_it_is_warped(seed, size):
    warped = geometry.warp(bar(slice(50, 70), 4, 0), size, CONFIG, np.random.default_rng(seed))
    boxes, class_ids = warped.targets()
    assert class_ids.tolist() == [4]
    assert boxes[0] == pytest.approx(box_of(warped.image[..., 0] > 127), abs=2)


@given(st.integers(0, 9999))
def test_a_pasted_tool_is_labelled_and_comes_in_from_the_edge(seed):
    host, donor = bar(slice(10, 30), 1, 0), bar(slice(70, 95), 2, 1)
    pasted = geometry.paste(host, donor, 0, CONFIG, np.random.default_rng(seed))
    if pasted is host:
        return
    boxes, class_ids = pasted.targets()
    assert class_ids.tolist() == [1, 2]
    assert boxes[1] == pytest.approx(box_of(pasted.image[..., 1] > 100), abs=3)
    assert min(*boxes[1, :2], 160 - boxes[1, 2], 128 - boxes[1, 3]) <= 4


def test_simulated_frames_come_in_only_later(tiny):
    shares = {"simulated": 1.0, "blank": 0.0, "paste": 0.0}
    config = tiny.model_copy(update={"augmentation": tiny.augmentation.model_copy(update=shares)})
    batches = Batches([bar(slice(50, 70), 9, 0)] * 6, config)
    assert {sample.class_ids for sample in batches.draw(0, 0.1)} == {(9,)}
    assert (9,) not in {sample.class_ids for sample in batches.draw(0, 0.9)}


def test_training_sees_what_the_detector_sees(dataset):
    detector, frame = Detector.load(backend="openvino", precision="fp16"), dataset.splits["val"][0]
    target = detector.prepare(frame.read()[0]).target
    sample = Sample.of_frame(frame, detector.backend.input.shape[1::-1])
    assert np.array_equal(sample.image, target.crop(detector.backend.input))
