import json
import shutil
import unicodedata
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from repfpn_detector import RepFPNError
from repfpn_training.data.census import Census
from repfpn_training.data.dataset import open_dataset, read_all
from repfpn_training.data.formats.boxes import BoxedFrame
from repfpn_training.data.formats.listing import Entry
from repfpn_training.data.formats.yolo import _row
from repfpn_training.data.splitting import with_splits, with_videos

KINDS = ["yolo", "coco", "voc"]
FIRST = "vidéo 0_0000"


def read(root):
    dataset = open_dataset(root)
    assert [name.lower() for name in dataset.classes] == ["forceps", "scissors"]
    frames = [frame for frames in dataset.splits.values() for frame in frames]
    return {
        unicodedata.normalize("NFC", frame.path.stem): [
            (tool.class_id, tuple(round(value, 2) for value in tool.box)) for tool in tools
        ]
        for frame, _, tools in read_all(frames)
    }


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_gives_its_boxes_and_validates_on_a_whole_video(tmp_path, write_boxes, kind):
    assert write_boxes(tmp_path, kind) == read(tmp_path)
    splits = Census.of(open_dataset(tmp_path)).counts["splits"]
    assert splits["train"]["videos"] == ["vidéo 0", "vidéo 1"]
    assert splits["val"]["videos"] == ["vidéo 2"]


@pytest.mark.parametrize("kind", KINDS)
def test_files_as_other_systems_save_them_read_the_same(tmp_path, write_boxes, kind):
    truth = write_boxes(tmp_path, kind)
    for path in [*tmp_path.glob("labels/*"), *tmp_path.glob("*.yaml")]:
        text = path.read_text().replace("\n", " \r\n\r\n")
        path.write_bytes(text.encode("utf-8-sig"))
    for path in list(tmp_path.glob("*/*")):
        stem = unicodedata.normalize("NFD", path.stem) if path.suffix == ".jpg" else path.stem
        path.rename(path.with_name(stem + path.suffix.upper()))
    (tmp_path / "images" / "._junk.jpg").write_text("from macOS")
    (tmp_path / "labels").rename(tmp_path / "Labels")
    assert read(tmp_path) == truth


@given(
    st.lists(st.floats(0.01, 0.99), min_size=4, max_size=4),
    st.sampled_from([(" ", "."), ("\t", "."), (", ", "."), (",", "."), (" ", ","), (";", ",")]),
)
def test_a_yolo_row_reads_the_same_with_any_separator(values, style):
    fields = ["1", *(f"{value:.4f}" for value in values)]
    typed = style[0].join(field.replace(".", style[1]) for field in fields)
    assert _row(typed, 2) == _row(" ".join(fields), 2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("orientation", "turns"), [(6, 1), (8, -1), (3, 2)])
def test_an_image_with_exif_rotation_reads_upright(tmp_path, write_boxes, kind, orientation, turns):
    truth = write_boxes(tmp_path, kind)
    path = tmp_path / "images" / f"{FIRST}.jpg"
    upright, exif = np.asarray(Image.open(path)), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(upright, turns)).save(path, exif=exif, quality=95)
    assert read(tmp_path) == truth
    image = open_dataset(tmp_path).frames("train")[0].read()[0]
    assert np.abs(image[..., ::-1] - upright.astype(int)).mean() < 3


def test_boxes_drawn_on_the_stored_pixels_are_turned_with_the_image(tmp_path):
    stored, exif = np.zeros((40, 60, 3), np.uint8), Image.Exif()
    stored[5:15, 10:40] = 255
    image = {"id": 1, "file_name": "a.jpg", "width": 60, "height": 40}
    box = {"image_id": 1, "category_id": 1, "bbox": [10, 5, 30, 10]}
    coco = {"images": [image], "annotations": [box], "categories": [{"id": 1, "name": "hook"}]}
    (tmp_path / "a.json").write_text(json.dumps(coco))
    for exif[ExifTags.Base.Orientation] in (5, 6, 7, 8):
        Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif)
        pixels, (tool,) = open_dataset(tmp_path / "a.json").frames("train")[0].read()
        x, y, width, height = cv2.boundingRect((pixels[..., 0] > 127).view(np.uint8))
        assert tool.box == (x, y, x + width, y + height)


def test_an_empty_label_is_no_tool_and_an_overhang_is_cut(tmp_path, write_boxes, caplog):
    write_boxes(tmp_path, "yolo")
    (tmp_path / "labels" / f"{FIRST}.txt").write_text("1 0.75 0.5 0.51 1.01\n0 0 0 .5 0 .25 .5")
    (tmp_path / "labels" / "vidéo 0_0001.txt").write_text("\n")
    (tmp_path / "labels" / "vidéo 0_0002.txt").rename(tmp_path / "labels" / "stray.txt")
    boxes = read(tmp_path)
    assert boxes[FIRST] == [(1, (79.2, 0, 160, 128)), (0, (0, 0, 80, 64))]
    assert boxes["vidéo 0_0001"] == boxes["vidéo 0_0002"] == []
    assert "1 images have no label file" in caplog.text
    assert "stray.txt" in caplog.text


def test_every_fault_is_listed_at_once_with_its_file_and_line(tmp_path, write_boxes, train):
    write_boxes(tmp_path, "yolo")
    (tmp_path / "labels" / f"{FIRST}.txt").write_text("0 80 60 40 30\n\n7 .5 .5 .1 .1\n0 .5 x 1 1")
    (tmp_path / "labels" / "vidéo 1_0000.txt").write_text("0 .5 .5 0 .1\n0 1.4 .5 .2 .2")
    (tmp_path / "images" / "vidéo 2_0001.jpg").write_bytes(b"\xff\xd8 not a picture")
    for command in ("data", "fit"):
        errors = train(command, tmp_path).stderr
        for fault in (
            f"{FIRST}.txt:1: these look like pixels",
            f"{FIRST}.txt:3: unknown class 7",
            f"{FIRST}.txt:4: expected numbers",
            "1_0000.txt:1: the box has no width",
            "1_0000.txt:2: the box lies outside",
            "2_0001.jpg: the data is empty, damaged",
        ):
            assert fault in errors
        assert "Traceback" not in errors
    assert not list(Path("runs").glob("*"))


@pytest.mark.parametrize(
    ("kind", "file", "old", "new", "cause"),
    [
        ("coco", "labels/tools.json", '"category_id": 1', '"category_id": 9', "unknown category 9"),
        ("coco", "labels/tools.json", '"image_id": 1', '"image_id": 99', "no image 99"),
        ("coco", "labels/tools.json", "0_0000.jpg", "gone.jpg", "gone.jpg is missing"),
        ("coco", "labels/tools.json", '"width": 160', '"width": 320', "labelled as 320x128"),
        ("voc", f"labels/{FIRST}.xml", "</annotation>", "", "not valid XML.*line"),
        ("voc", f"labels/{FIRST}.xml", "<xmin>", "<xmin>x", "object 1"),
        ("yolo", "data.yaml", "train: images", "train: elsewhere", "does not exist"),
        ("yolo", "data.yaml", "train:", "nc: 5\ntrain:", "nc: 5 but 2 names"),
    ],
)
def test_a_bad_label_names_its_cause(tmp_path, write_boxes, kind, file, old, new, cause):
    write_boxes(tmp_path, kind)
    edit(tmp_path / file, old, new)
    with pytest.raises(RepFPNError, match=cause):
        read(tmp_path)


def test_a_given_split_is_kept_and_frames_in_two_splits_are_named(tmp_path, write_boxes, caplog):
    write_boxes(tmp_path / "train", "yolo")
    (tmp_path / "train" / "data.yaml").unlink()
    shutil.copytree(tmp_path / "train", tmp_path / "valid")
    description = "path: /moved\ntrain: ../train/images\nval: valid\\images\nnames: {0: a, 1: no}"
    (tmp_path / "data.yaml").write_text(description)
    counts = Census.of(open_dataset(tmp_path)).counts
    assert counts["splits"]["val"]["boxes"] == {"a": 9, "no": 9}
    assert "9 frames are shared between splits" in caplog.text


@given(
    st.lists(st.integers(1, 30), min_size=2, max_size=9),
    st.sampled_from(["d/v{}_{:05}.jpg", "d/op {}/frame{}.png", "d/c{}-f{}_jpg.rf.a1b2.jpg"]),
)
def test_no_video_is_ever_divided_between_splits(lengths, pattern):
    videos = {Path(pattern.format(v, i)): v for v, n in enumerate(lengths) for i in range(n)}
    entries = with_splits(with_videos([Entry(BoxedFrame(path)) for path in videos]))
    train, val = ({videos[e.frame.path] for e in entries if e.split == s} for s in ("train", "val"))
    assert train
    assert val
    assert not train & val


def test_one_video_validates_on_its_end():
    entries = with_splits(with_videos([Entry(BoxedFrame(Path(f"{n}.png"))) for n in range(20)]))
    assert [entry.split for entry in entries] == ["train"] * 17 + ["val"] * 3


def test_m2cai16_has_its_known_counts(real_data):
    counts = Census.of(open_dataset(real_data / "m2cai16-tool-locations")).counts
    assert (counts["images"], sum(counts["boxes"].values())) == (2321, 3344)
    assert not set(counts["splits"]["train"]["videos"]) & set(counts["splits"]["val"]["videos"])
