"""Cut pictures with no tool out of a data set whose boxes cover only the tools' working ends.

python tools/cut_tissue.py DATASET OUT

It writes OUT/train, for `fit --tissue`, and OUT/val. The shafts have no labels, so the shipped
model finds them: the result is model-labelled, and a piece of a tool can remain.
"""

from __future__ import annotations

import sys
from pathlib import Path

import cv2
import numpy as np

from repfpn_detector import Detector
from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.inference.suppression import overlaps
from repfpn_training.data.dataset import open_dataset, read_all

CELL = 8
SURE = 0.55
"""A detection with this score is a tool, even one without a label."""
DARK = 28
SMALLEST = 0.09, 0.22
"""The least area and the least side, as shares of the frame's height squared and of its height."""


def tool_regions(labels: Floats, image: Pixels, detector: Detector) -> Floats:
    """The labels, the detections that hold their shafts, and any other sure detection."""
    found = detector(image)
    shared = overlaps(labels, found.boxes)
    regions = [*labels, *found.boxes[(shared > 0).any(axis=0) | (found.scores > SURE)]]
    size = np.array(image.shape[1::-1])
    for box in labels[~(shared > 0.15).any(axis=1)]:
        # The shaft was not found, so give up everything on this side of the picture's middle.
        low_side = box[:2] + box[2:] < size
        regions.append(np.r_[np.where(low_side, 0, box[:2]), np.where(low_side, box[2:], size)])
    return np.array(regions).reshape(-1, 4)


def largest_free(image: Pixels, regions: Floats) -> Pixels:
    """The largest squarish rectangle inside the endoscope's view that touches no region."""
    lit = cv2.resize(image, None, fx=1 / CELL, fy=1 / CELL).max(axis=2) > DARK
    free = np.zeros(lit.shape, np.uint8)
    if lit.any():
        cv2.fillConvexPoly(free, cv2.convexHull(cv2.findNonZero(lit.view(np.uint8))), (1,))
    for x1, y1, x2, y2 in (regions / CELL).astype(int):
        free[y1 : y2 + 1, x1 : x2 + 1] = 0
    free = cv2.erode(free, np.ones((3, 3), np.uint8))
    best = image[:0]
    for top in range(len(free)):
        for height, row in enumerate(np.minimum.accumulate(free[top:]), 1):
            ends = np.flatnonzero(np.diff(row, prepend=0, append=0)).reshape(-1, 2) * CELL
            for left, right in ends:
                piece = image[top * CELL : (top + height) * CELL, left:right]
                if piece.size > best.size and min(piece.shape[:2]) >= SMALLEST[1] * len(image):
                    best = piece
    return best


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    dataset, detector = open_dataset(Path(sys.argv[1])), Detector.load(confidence=0.15)
    for split in ("train", "val"):
        (folder := Path(sys.argv[2], split)).mkdir(parents=True)
        for frame, image, tools in read_all(dataset.frames(split)):
            labels = np.array([tool.box for tool in tools], np.float32).reshape(-1, 4)
            piece = largest_free(image, tool_regions(labels, image, detector))
            if piece[..., 0].size >= SMALLEST[0] * len(image) ** 2:
                cv2.imwrite(str(folder / f"{frame.path.stem}.png"), piece)
        print(f"{folder}: {len(list(folder.iterdir()))} pictures")


if __name__ == "__main__":
    main()
