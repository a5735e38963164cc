"""Detections drawn on their picture."""

from __future__ import annotations

from collections.abc import Sequence

import cv2

from repfpn_detector.arrays import Pixels
from repfpn_detector.inference.detections import Detections
from repfpn_detector.media.encodings import Picture

PALETTE = (
    (66, 228, 240),
    (233, 180, 86),
    (120, 230, 90),
    (0, 159, 255),
    (255, 255, 255),
    (230, 240, 60),
    (255, 160, 200),
)
"""BGR, all light and none red, to stand out from tissue and to carry black text."""
BLACK = (0, 0, 0)


def annotate(
    picture: Picture, tools: Detections, classes: Sequence[str], caption: str = ""
) -> Pixels:
    """A BGR copy with each tool's box, class and score, and the caption at the bottom left."""
    image = picture.bgr()
    scale = max(0.35, image.shape[0] / 1100)
    for box, class_id, score in zip(tools.boxes, tools.class_ids, tools.scores, strict=True):
        x1, y1, x2, y2 = (round(value) for value in box.tolist())
        colour = PALETTE[class_id % len(PALETTE)]
        cv2.rectangle(image, (x1, y1), (x2 - 1, y2 - 1), colour, max(1, round(3.5 * scale)))
        _label(image, f"{classes[class_id]} {score:.2f}", (x1, y1), colour, scale)
    if caption:
        _label(image, caption, (0, image.shape[0]), (255, 255, 255), scale)
    return image


def preview(picture: Picture, tools: Detections, widest: int) -> tuple[Picture, Detections]:
    """The picture and its tools, halved until the picture is no wider than this."""
    pixels, boxes = picture.pixels, tools.boxes
    while pixels.shape[1] > widest and pixels.shape[0] > 1:
        pixels, boxes = cv2.resize(pixels, None, fx=0.5, fy=0.5), boxes / 2
    return Picture(pixels, picture.rgb), Detections.without_tips(boxes, tools.class_scores)


def _label(
    image: Pixels, text: str, corner: tuple[int, int], colour: tuple[int, int, int], scale: float
) -> None:
    """Text on a plate above `corner`, moved where need be to stay in the image."""
    font, weight, margin = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(1.5 * scale)), round(6 * scale)
    (width, height), descent = cv2.getTextSize(text, font, scale, weight)
    width, height = width + 2 * margin, height + descent + margin
    left, top = max(0, min(corner[0], image.shape[1] - width)), max(0, corner[1] - height)
    cv2.rectangle(image, (left, top), (left + width, top + height), colour, cv2.FILLED)
    origin = (left + margin, top + height - descent)
    cv2.putText(image, text, origin, font, scale, BLACK, weight, cv2.LINE_AA)
