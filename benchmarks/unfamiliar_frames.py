"""A model on frames unlike its training data: another robot's camera, and frames with no tool.

python benchmarks/unfamiliar_frames.py [--tissue FOLDER] [--endovis15 FOLDER] [--model MODEL]

--tissue holds real pictures with no tool, such as the val folder that tools/cut_tissue.py writes.
--endovis15 holds the robotic sequences of EndoVis 2015: in each subfolder, Video.avi and a
*Segmentation.avi for each tool. They are a test set, for reporting only.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from repfpn_detector import Detections, Detector
from repfpn_detector.arrays import Pixels
from repfpn_detector.inference.bundle import DEFAULT_MODEL
from repfpn_detector.inference.content_area import Area, find_content_area
from repfpn_detector.media.images import image_files, read_image
from repfpn_detector.media.video import open_video
from repfpn_detector.scoring import FAINTEST_SCORE, match, score
from repfpn_detector.simulation import Scene
from repfpn_training.data.appearance import blank

MASK_LEVEL = 35
"""Half the level of a tool's metal end. The masks are lossy video."""
EMPTY_FRAMES = 200


def pictures(path: Path) -> Iterator[Pixels]:
    return (frame.picture.pixels for frame in open_video(path).frames)


def tool_boxes(
    folder: Path, *, cut: bool = False
) -> Iterator[tuple[Pixels, dict[int, tuple[int, int, int, int]]]]:
    """Each frame with the boxes of the tools in view, by the number of their mask video.

    The masks run on across the frame's black border, unless they are `cut` to the picture.
    """
    masks = map(pictures, sorted(folder.glob("*Segmentation.avi")))
    for image, *tools in zip(pictures(folder / "Video.avi"), *masks, strict=True):
        boxes, area = {}, find_content_area(image) if cut else Area(0, 0, *image.shape[1::-1])
        for index, tool in enumerate(tools):
            mask = (tool[..., 1] > MASK_LEVEL).view(np.uint8)
            without_ringing = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
            x, y, width, height = cv2.boundingRect(area.crop(without_ringing))
            x, y = x + area.left, y + area.top
            if width:
                boxes[index] = x, y, x + width, y + height
        yield image, boxes


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--tissue", type=Path)
    parser.add_argument("--endovis15", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    options = parser.parse_args()
    detector = Detector.load(options.model)
    print(f"{detector.backend.description}; confidence {detector.confidence}")
    rng, seeds = np.random.default_rng(0), range(EMPTY_FRAMES)
    empty = {
        "plain or noise": (blank((640, 512), rng) for _ in seeds),
        "simulated tissue": (Scene(seed, (320, 256), ()).render(0).image for seed in seeds),
    }
    if options.tissue:
        empty["real tissue"] = (read_image(path) for path in image_files(options.tissue))
    for name, images in empty.items():
        alarms = [len(detector(image)) > 0 for image in images]
        print(f"{name}: {sum(alarms)} of {len(alarms)} frames have a detection")
    if options.endovis15:
        another_camera(detector, options.endovis15)


def another_camera(detector: Detector, folder: Path) -> None:
    default, detector.confidence = detector.confidence, FAINTEST_SCORE
    folders = [video.parent for video in sorted(folder.glob("*/Video.avi"))]

    def truths(*, cut: bool) -> list[Detections]:
        frames = (boxes for each in folders for _, boxes in tool_boxes(each, cut=cut))
        return [Detections.certain(list(boxes.values()), [0] * len(boxes), 1) for boxes in frames]

    found = [detector(image) for each in folders for image in pictures(each / "Video.avi")]
    published = truths(cut=False)
    for masks, wanted in ("as published", published), ("cut to the picture", truths(cut=True)):
        scored = score(list(zip(wanted, found, strict=True))).any_class
        figures = f"AP50 {scored.map50:.3f}, AP50:95 {scored.map50_95:.3f}"
        print(f"{len(found)} frames, any class, masks {masks}: {figures}")
    rows = [
        (len(truth), match(truth, tools[tools.scores >= default]))
        for truth, tools in zip(published, found, strict=True)
    ]
    extra = sum((matched < 0).any() for _, matched in rows)
    missed = sum((matched >= 0).sum() < count for count, matched in rows)
    print(f"at the default confidence, {extra} have an extra detection and {missed} a missed tool")


if __name__ == "__main__":
    main()
