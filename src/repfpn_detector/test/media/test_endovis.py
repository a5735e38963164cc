import cv2
import numpy as np
import pytest

from repfpn_detector.errors import InputError
from repfpn_detector.labels import truth_of
from repfpn_detector.media.endovis import labelled_frames

FORCEPS = "ground_truth/Left_Bipolar_Forceps"


def boxes(folder):
    truths = (truth_of(frame.read()[1], 7) for frame in labelled_frames(folder))
    return [
        dict(zip(t.class_ids.tolist(), map(tuple, t.boxes.tolist()), strict=True)) for t in truths
    ]


def revalue(mask, change):
    cv2.imwrite(str(mask), change(cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE)))


def test_each_instrument_gets_the_box_of_its_mask(case):
    folder, views = case
    assert boxes(folder) == [{tool.class_id: tool.box for tool in view.tools} for view in views]


def test_the_quirks_of_the_release_change_nothing(case):
    folder, _ = case
    clean = boxes(folder)
    masks = folder / FORCEPS
    mask = cv2.imread(str(masks / "frame001.png"))  # three channels
    mask[0, -1] = 3
    cv2.imwrite(str(masks / "frame001.png"), mask)
    deep = cv2.imread(str(masks / "frame003.png"), cv2.IMREAD_GRAYSCALE).astype(np.uint16)
    cv2.imwrite(str(masks / "frame003.png"), deep)
    (masks / "frame002.png").rename(masks / "Frame002.PNG")
    for junk in (masks, folder / "left_frames", folder / "ground_truth"):
        (junk / ".DS_Store").write_bytes(b"\0")
        (junk / "._frame000.png").write_bytes(b"\0")
    masks.rename(masks.with_name("Maryland bipolar forceps labels"))
    assert boxes(folder) == clean


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda mask: mask.unlink(), "no mask for frame003"),
        (lambda mask: mask.write_bytes(b""), "frame003.png.*damaged"),
        (lambda mask: cv2.imwrite(str(mask), np.zeros((9, 9), np.uint8)), "not the size"),
        (lambda mask: cv2.imwrite(str(mask), np.full((256, 320), 255, np.uint8)), "values"),
        (lambda mask: revalue(mask, lambda m: cv2.blur(255 * m.clip(max=1), (5, 5))), "values"),
        (lambda mask: revalue(mask, lambda m: np.uint8([0, 30, 100, 255])[m // 10]), "values"),
        (lambda mask: mask.parent.rename(mask.parent.with_name("Stapler")), "Stapler"),
    ],
)
def test_a_label_is_never_dropped_in_silence(case, spoil, cause):
    spoil(case[0] / FORCEPS / "frame003.png")
    with pytest.raises(InputError, match=cause):
        boxes(case[0])
