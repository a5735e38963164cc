"""What one eye sees at one instant, and the truth about it."""

from __future__ import annotations

from dataclasses import dataclass

from .arrays import Pixels


@dataclass(frozen=True)
class ToolTruth:
    """One visible tool. In `box` and `tip`, pixel edges are at integers and centres at halves."""

    identity: int  # from 1
    class_id: int
    box: tuple[float, float, float, float]  # x1, y1, x2, y2 around the visible pixels
    tip: tuple[float, float] | None  # centroid of the visible jaw pixels; a probe has none
    tip_3d: tuple[float, float, float]  # metres in the left optical frame, for either eye


@dataclass(frozen=True, eq=False)
class View:
    """A picture with its masks. A pixel belongs to the nearest tool that covers its centre."""

    image: Pixels  # (H, W, 3) BGR
    instances: Pixels  # (H, W): a tool's identity, or 0
    parts: Pixels  # (H, W): a `Part`, or 0
    tools: tuple[ToolTruth, ...]
