"""Whether two jaws at the picture's edge count as one tool.

python benchmarks/edge_jaws.py ENDOVIS17 SPLIT [MODEL]

Each frame is cut off across a tool's jaws, wherever that leaves them as two separate pieces.
"""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from repfpn_detector import Detector
from repfpn_detector.arrays import Pixels
from repfpn_detector.labels import Tool
from repfpn_training.data.dataset import open_dataset, read_all

SMALLEST_JAW = 0.001
"""A share of the frame."""


def cut_across_jaws(image: Pixels, tool: Tool) -> tuple[Pixels, tuple[int, ...]] | None:
    """The larger part of the frame, beyond the middle of the jaws, and their box there."""
    tip, axis = tool.tip_and_axis()
    if tool.parts is None or not np.isfinite(axis).all():
        return None
    along = int(np.abs(axis).argmax())
    kept = [slice(None), slice(None)]
    kept[1 - along] = slice(int(tip[along]), None) if axis[along] > 0 else slice(int(tip[along]))
    mask = (tool.parts[tuple(kept)] > 0).view(np.uint8)
    if mask.size < 0.4 * tool.parts.size:
        return None
    areas = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
    if (areas >= SMALLEST_JAW * tool.parts.size).sum() != 2:
        return None
    x, y, width, height = cv2.boundingRect(mask)
    return image[tuple(kept)], (x, y, x + width, y + height)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    detector, counts = Detector.load(*sys.argv[3:]), Counter[int]()
    for _, image, tools in read_all(open_dataset(Path(sys.argv[1])).frames(sys.argv[2])):
        for picture, box in filter(None, (cut_across_jaws(image, tool) for tool in tools)):
            centres = detector(picture).boxes.reshape(-1, 2, 2).mean(axis=1)
            counts[min(2, ((centres >= box[:2]) & (centres <= box[2:])).all(axis=1).sum())] += 1
    print(f"Of {counts.total()} pairs: {counts[1]} are one tool, {counts[2]} two, {counts[0]} none")


if __name__ == "__main__":
    main()
