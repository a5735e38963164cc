import shutil

import cv2
import numpy as np
import pytest

from repfpn_detector.errors import InputError
from repfpn_training.checkpoint import Checkpoint
from repfpn_training.data import appearance
from repfpn_training.data.clutter import clutter
from repfpn_training.data.tissue import read_tissue
from repfpn_training.export.bundling import export_bundle
from repfpn_training.training.run import ALONE, LAST, Run

GREEN = (0, 200, 0)


@pytest.fixture
def tissue(tmp_path):
    (folder := tmp_path / "no tools").mkdir()
    picture = np.full((300, 400, 3), GREEN, np.uint8)
    cv2.imwrite(str(folder / "a.PNG"), np.pad(picture, ((0, 0), (80, 80), (0, 0))))
    cv2.imwrite(str(folder / "b.png"), picture[:20, :30])
    return folder


def test_pictures_lose_their_border_and_only_shrink(tissue, dataset):
    large, small = read_tissue(tissue, (96, 64), dataset).pictures
    assert (large.shape, small.shape) == ((64, 85, 3), (20, 30, 3))
    assert (large == GREEN).all()


def test_a_missing_folder_and_a_broken_picture_are_named(tissue, dataset):
    with pytest.raises(InputError, match=r"no folder .*elsewhere"):
        read_tissue(tissue / "elsewhere", (96, 64), dataset)
    (tissue / "c.jpg").write_text("not a picture")
    with pytest.raises(InputError, match=r"c\.jpg"):
        read_tissue(tissue, (96, 64), dataset)


def test_a_frame_with_a_labelled_tool_is_refused_as_tissue(tissue, dataset):
    shutil.copy(dataset.frames("train")[0].path, tissue)
    with pytest.raises(InputError, match=r"frame000\.png has a labelled one"):
        read_tissue(tissue, (96, 64), dataset)


def test_tools_are_pasted_on_the_tissue_and_a_resumed_run_keeps_it(dataset, small_tip, tissue):
    folder = tissue.parent / "run"
    Run(dataset, small_tip, folder, tissue=tissue).epoch()
    run = Run(dataset, small_tip, folder, Checkpoint.load(folder / LAST))
    drawn = [sample for step in range(20) for sample in run.batches.draw(step, 0, ALONE)]
    green = [s for s in drawn if np.median(s.image[..., 1] / (s.image[..., 2] + 1.0)) > 2]
    assert 0.1 < len(green) / len(drawn) < 0.4
    assert any(sample.tools() for sample in green)
    copy = shutil.copytree(tissue, tissue.parent / "copy")
    with pytest.raises(InputError, match="trained on the pictures"):
        export_bundle(Checkpoint.load(folder / LAST), dataset, folder / "model", "fp16", "", copy)
    (tissue / "b.png").write_bytes((tissue / "a.PNG").read_bytes())
    with pytest.raises(InputError, match="other tissue"):
        Run(dataset, small_tip, folder, Checkpoint.load(folder / LAST))


@pytest.mark.parametrize("shape", [(64, 64, 3), (64, 2048, 3), (256, 320, 3)])
def test_glints_only_brighten_a_part_of_a_copy(shape):
    image, rng = np.full(shape, 80, np.uint8), np.random.default_rng(0)
    results = np.array([appearance.glints(image, rng) for _ in range(20)])
    assert (image == 80).all()
    assert results.min() == 80
    assert 0 < (results > 150).mean() < 0.1


@pytest.mark.parametrize("shape", [(64, 64, 3), (64, 2048, 3), (2048, 64, 3), (256, 320, 3)])
def test_clutter_covers_a_part_of_a_copy_and_takes_nothing_from_it(shape):
    tissue = np.full((20, 30, 3), 80, np.uint8)
    black, white = (np.full(shape, level, np.uint8) for level in (0, 255))
    covered = []
    for seed in range(30):
        one, other = (clutter(i, tissue, np.random.default_rng(seed)) for i in (black, white))
        covered.append((one == other).mean())
    assert black.max() == 0
    assert white.min() == 255
    assert 0 < np.mean(covered) < 0.3
