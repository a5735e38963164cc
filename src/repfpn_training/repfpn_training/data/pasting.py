"""Moving tools between frames, so that a class cannot be told from its video's tissue."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.labels import Part, Tool
from repfpn_training.data import appearance
from repfpn_training.data.sample import Sample

MOST_COVERED = 0.3
"""A pasted tool may hide this share of another."""
LEAST_KEPT = 0.5
"""The share of a pasted tool that must be in view, unless it only peeps in."""
PEEPING_SHARE = 0.15
"""Of pasted tools show little but their jaws, which a detector tends to take for two tools."""
PLACEMENTS = 96
BORDER = 3
"""Pixels from a frame's edge within which a mask counts as cut off."""
HALO = np.ones((13, 13), np.uint8)
"""Around a mask, blur and loose labelling leave traces of the tool."""


@dataclass(frozen=True)
class Donor:
    """A tool cut out of its frame."""

    class_id: int
    image: Pixels
    parts: Pixels
    points: Floats
    """(N, 2) spread over the tool."""
    end: Floats
    """(2,) the middle of its working end."""
    cut: Floats
    """(M, 2) where its frame cut it off."""
    frame_width: int

    @classmethod
    def of(cls, image: Pixels, tool: Tool) -> Donor | None:
        """None for a tool that shows too little to be named, or that does not reach an edge."""
        if tool.parts is None:
            return None
        x1, y1, x2, y2 = map(int, tool.box)
        parts = tool.parts[y1:y2, x1:x2].copy()
        points = np.argwhere(parts)[:, ::-1].astype(np.float32)
        on_end = parts[parts > 0] > Part.SHAFT
        placed = points + np.array([x1, y1])
        cut = points[((placed < BORDER) | (placed >= np.array(image.shape[1::-1]) - BORDER)).any(1)]
        if on_end.sum() < 0.003 * tool.parts.size or not len(cut):
            return None
        return cls(
            tool.class_id,
            image[y1:y2, x1:x2].copy(),
            parts,
            points[:: len(points) // 32 + 1].copy(),
            points[on_end].mean(axis=0),
            cv2.convexHull(cut)[:, 0],
            image.shape[1],
        )


def paste(sample: Sample, donor: Donor, rng: np.random.Generator) -> Sample:
    """Add a tool at any angle.

    A real tool comes in from outside the view, so wherever the donor's frame cut it off, the cut
    has to land outside the picture. If no such place is found, nothing is pasted.
    """
    size = np.array(sample.size)
    turns = np.exp(1j * rng.uniform(0, 2 * np.pi, PLACEMENTS))
    turns *= np.exp(rng.uniform(-0.4, 0.25)) * size[0] / donor.frame_width
    mirror = rng.choice((-1, 1))
    # (placement, 2, 2), and where each puts the working end.
    linear = np.array([[turns.real * mirror, -turns.imag], [turns.imag * mirror, turns.real]])
    linear = linear.transpose(2, 0, 1) * np.exp(rng.uniform(-0.15, 0.15, 2))
    shifts = rng.uniform(-0.05, 1.05, (PLACEMENTS, 2)) * size - linear @ donor.end

    def in_view(points: Floats) -> Floats:
        moved = linear @ points.T + shifts[..., None]
        return ((moved >= 1) & (moved < size[:, None] - 2)).all(axis=1).mean(axis=1)

    kept = in_view(donor.points)
    peeping = rng.random() < PEEPING_SHARE
    enough = (kept > 0.03) & (kept < 0.3) if peeping else kept >= LEAST_KEPT
    cut = np.concatenate([donor.cut, (donor.cut + np.roll(donor.cut, 1, axis=0)) / 2])
    instances = cv2.extractChannel(sample.labels, 0)
    areas = [np.count_nonzero(instances == n + 1) for n in range(len(sample.class_ids))]
    for choice in np.flatnonzero(enough & (in_view(cut) == 0))[:3]:
        matrix = np.column_stack([linear[choice], shifts[choice]])
        parts = cv2.warpAffine(donor.parts, matrix, sample.size, flags=cv2.INTER_NEAREST)
        x, y, width, height = cv2.boundingRect(parts)
        window = np.s_[y : y + height, x : x + width]
        on_tool = (parts[window] > 0).view(np.uint8)
        hidden = np.bincount(instances[window][on_tool > 0], minlength=len(areas) + 1)[1:]
        if not width or (hidden > MOST_COVERED * np.array(areas)).any():
            continue
        matrix[:, 2] -= x, y
        tool = cv2.warpAffine(donor.image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        opacity = cv2.GaussianBlur(on_tool.astype(np.float32), (3, 3), rng.uniform(0.4, 1))
        image, labels = sample.image.copy(), sample.labels.copy()
        tool = appearance.recolour(_relit(tool, image[window], rng), 0.35, rng)
        image[window] = cv2.blendLinear(tool, image[window], opacity, 1 - opacity)
        own = cv2.merge([on_tool * np.uint8(len(areas) + 1), parts[window]])
        cv2.copyTo(own, on_tool, labels[window])
        return Sample(image, labels, (*sample.class_ids, donor.class_id))
    return sample


def _relit(tool: Pixels, surroundings: Pixels, rng: np.random.Generator) -> Pixels:
    """Move a tool towards the brightness and the colour around it, as metal that mirrors them.

    Otherwise a network learns that on unfamiliar tissue a tool is whatever has another colour.
    """
    own, wanted = (np.array(cv2.mean(pixels)[:3]) + 8 for pixels in (tool, surroundings))
    gains = (wanted / own) ** rng.uniform(0.1, 0.9)
    gains *= (wanted / wanted.mean()) ** rng.uniform(0, 0.2)
    return cv2.transform(tool, np.diag(gains.clip(0.3, 1.8)))


def bare_tissue(samples: Iterable[Sample]) -> Pixels | None:
    """The first picture with its tools painted over by the tissue of the others, if they can."""
    result, holes = None, None
    for sample in samples:
        if sample.boxes is not None:
            return None
        size = sample.size if result is None else result.shape[1::-1]
        image = cv2.resize(sample.image, size)
        tools = cv2.resize(cv2.dilate(sample.labels[..., 1].copy(), HALO), size) > 0
        if result is None or holes is None:
            result, holes = image, tools
        else:
            filled = (cv2.dilate(holes.view(np.uint8), HALO) > 0) & ~tools
            opacity = cv2.blur(filled.astype(np.float32), (7, 7))
            result = cv2.blendLinear(image, result, opacity, 1 - opacity)
            holes &= opacity < 0.99
        if not holes.any():
            return result
    return None
