"""Where a tool's port is, and how its tip and joints move."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Vector
from .camera import HALF_VIEW

TOP_SPEED = 50.0  # millimetres a second
DEPTHS = (50.0, 120.0)  # of a tip, in millimetres
WAVES = 3


@dataclass(frozen=True)
class Wander:
    """Coordinates that each move about a centre as a sum of sines."""

    centre: Vector  # (N,)
    amplitudes: Vector  # (WAVES, N), like the next two
    rates: Vector  # radians a second
    phases: Vector

    @classmethod
    def draw(
        cls, rng: np.random.Generator, centre: Vector, reach: Vector, top_speed: float
    ) -> Wander:
        """Motion that stays within `reach` of the centre and is never faster than `top_speed`."""
        shape = (WAVES, len(centre))
        amplitudes = np.array([[0.58], [0.3], [0.12]]) * reach
        rates = np.array([[1.0], [2.1], [4.3]]) * rng.uniform(0.7, 1.3, shape)
        rates *= top_speed / np.linalg.norm((amplitudes * rates).sum(axis=0))
        return cls(centre, amplitudes, rates, rng.uniform(0, 2 * math.pi, shape))

    def at(self, seconds: float) -> Vector:
        """The coordinates at an instant."""
        waves = self.amplitudes * np.sin(self.rates * seconds + self.phases)
        position: Vector = self.centre + waves.sum(axis=0)
        return position


@dataclass(frozen=True)
class Motion:
    """Everything about a tool but its shape."""

    port: Vector
    tip: Wander
    joints: Wander  # roll in radians, then pitch, yaw and grip from -1 to 1

    @classmethod
    def draw(cls, rng: np.random.Generator, bearing: float, depth: float, aside: float) -> Motion:
        """A tool that enters from `bearing` and works at about `depth`.

        Its work is `aside` of the way from the middle of the view to the edge that it enters by.
        """
        outwards = np.array([math.cos(bearing), math.sin(bearing)])
        port = np.append(outwards * depth * rng.uniform(0.9, 1.3), depth * rng.uniform(0.3, 0.65))

        depth_reach = 0.12 * depth
        depth = min(max(depth, DEPTHS[0] + depth_reach), DEPTHS[1] - depth_reach)
        half_view = np.array(HALF_VIEW) * (depth - depth_reach)
        home = aside * outwards + rng.uniform(-1, 1, 2) * (0.08, 0.22)
        reach = np.minimum(0.55, 0.85 - np.abs(home))
        tip = Wander.draw(
            rng,
            np.append(home * half_view, depth),
            np.append(reach * half_view, depth_reach),
            TOP_SPEED * rng.uniform(0.7, 1),
        )
        rest = np.array([rng.uniform(0, 2 * math.pi), 0, 0, 0])
        return cls(port, tip, Wander.draw(rng, rest, np.array([1.3, 1, 1, 1]), top_speed=2.8))


def draw_motions(rng: np.random.Generator, count: int, depth: float) -> list[Motion]:
    """Tools from the left, the right, then above or below; a lone tool from either side.

    Bearings turn from the image's x axis towards its y axis. Each tool works at a depth of its
    own, so that tools which cross pass over one another.
    """
    above_or_below = rng.permutation([-math.pi / 2, math.pi / 2])
    bearings = [
        math.pi - rng.uniform(-0.45, 0.7),
        rng.uniform(-0.45, 0.7),
        *(above_or_below + rng.uniform(-0.5, 0.5, 2)),
    ]
    if count == 1:
        bearings = [bearings[rng.choice(3, p=(0.4, 0.4, 0.2))]]
    layers = 12.0 * (rng.permutation(count) - (count - 1) / 2)
    aside = 0.05 if count == 1 else 0.3
    return [
        Motion.draw(rng, bearing, depth + float(layer), aside + rng.uniform(-0.05, 0.08))
        for bearing, layer in zip(bearings, layers, strict=False)
    ]
