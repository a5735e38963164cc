"""A model on frames unlike its training data: another robot's camera, and frames with no tool.

python benchmarks/unfamiliar_frames.py ENDOVIS15_ROBOTIC [MODEL]

The folder holds the robotic sequences of EndoVis 2015: in each subfolder, Video.avi and a
*Segmentation.avi for each tool. They are a test set, for reporting only.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from repfpn_detector import Detections, Detector
from repfpn_detector.arrays import Pixels
from repfpn_detector.media.video import open_video
from repfpn_detector.scoring import FAINTEST_SCORE, score
from repfpn_detector.simulation import Scene
from repfpn_training.data.appearance import blank

MASK_LEVEL = 35
"""Half the level of a tool's metal end. The masks are lossy video."""
EMPTY_FRAMES = 200


def pictures(path: Path) -> Iterator[Pixels]:
    return (frame.picture.pixels for frame in open_video(path).frames)


def tool_boxes(folder: Path) -> Iterator[tuple[Pixels, dict[int, tuple[int, int, int, int]]]]:
    """Each frame with the boxes of the tools in view, by the number of their mask video."""
    masks = map(pictures, sorted(folder.glob("*Segmentation.avi")))
    for image, *tools in zip(pictures(folder / "Video.avi"), *masks, strict=True):
        boxes = {}
        for index, tool in enumerate(tools):
            mask = (tool[..., 1] > MASK_LEVEL).view(np.uint8)
            without_ringing = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
            x, y, width, height = cv2.boundingRect(without_ringing)
            if width:
                boxes[index] = x, y, x + width, y + height
        yield image, boxes


def main() -> None:
    detector = Detector.load(*sys.argv[2:])
    print(detector.backend.description)
    rng, seeds = np.random.default_rng(0), range(EMPTY_FRAMES)
    empty = {
        "plain or noise": (blank((640, 512), rng) for _ in seeds),
        "simulated tissue": (Scene(seed, (320, 256), ()).render(0).image for seed in seeds),
    }
    for name, images in empty.items():
        alarms = sum(len(detector(image)) > 0 for image in images)
        print(f"{name}: {alarms} of {EMPTY_FRAMES} frames have a detection")

    detector.confidence = FAINTEST_SCORE
    pairs = [
        (Detections.certain(list(boxes.values()), [0] * len(boxes), 1), detector(image))
        for video in sorted(Path(sys.argv[1]).glob("*/Video.avi"))
        for image, boxes in tool_boxes(video.parent)
    ]
    found = score(pairs).any_class
    print(f"{len(pairs)} frames, any class: AP50 {found.map50:.3f}, AP50:95 {found.map50_95:.3f}")


if __name__ == "__main__":
    main()
