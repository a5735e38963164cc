"""The shape of each kind of instrument, as rods on the links of a wristed arm.

A link's frame has its origin at its joint and x towards the tip. The jaws open along y.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from repfpn_detector.labels import Part

from . import finishes as f
from .arrays import Field
from .finishes import Mark, cable_slot, carbon, finish, rings

Knot = tuple[float, float, float, float]  # x, y, z and radius, in millimetres


@dataclass(frozen=True)
class Rod:
    """The solid that a ball sweeps out between two knots."""

    start: Knot
    end: Knot
    finish: Field
    part: Part


@dataclass(frozen=True)
class Instrument:
    """A shaft, a wrist that pitches on it, and a mirrored pair of jaws that yaw on the wrist."""

    shaft_radius: float
    shaft_finish: Field
    collar: list[Rod]  # on the shaft; the first starts where the shaft ends
    wrist: list[Rod]
    wrist_length: float
    jaw: list[Rod]  # the one on the side of positive y
    opening: float  # the largest angle of a jaw from the middle, in radians
    bending: float = 0.55  # the largest angle at either joint


def _chain(knots: Sequence[Knot], surface: Field, part: Part = Part.JAWS) -> list[Rod]:
    return [Rod(start, end, surface, part) for start, end in pairwise(knots)]


def _tube(x: tuple[float, float], radii: tuple[float, float], surface: Field) -> Rod:
    return Rod((x[0], 0, 0, radii[0]), (x[1], 0, 0, radii[1]), surface, Part.WRIST)


def _pin(rng: np.random.Generator, x: float, half: Knot, paint: f.Paint = f.STEEL) -> Rod:
    """An axle through a link, whose ends show as rivets."""
    _, y, z, radius = half
    surface = finish(rng, paint, *rings(0.03, 0.93, width=0.04))
    return Rod((x, -y, -z, radius), (x, y, z, radius), surface, Part.WRIST)


def _clevis(rng: np.random.Generator, length: float, paint: f.Paint = f.STEEL) -> list[Rod]:
    """The slotted steel end of a shaft."""
    surface = finish(rng, paint, Mark(f.SATIN, (0, 0.42)), *rings(0.42), *cable_slot(0.6, 1))
    return [_tube((-length, -1), (4.3, 3.8), surface), _pin(rng, -1, (0, 2.5, 0, 1.9))]


def _window(knots: Sequence[Knot], surface: Field) -> list[Rod]:
    """A fenestrated jaw: a rail through the knots, its mirror image in z, and a bar at the end."""
    mirrored = [(x, y, -z, radius) for x, y, z, radius in reversed(knots)]
    return _chain([*knots, *mirrored], surface)


def bipolar_forceps(rng: np.random.Generator) -> Instrument:
    """Wide wire-like loops on an amber insulator."""
    insulator = finish(rng, f.AMBER, Mark(f.GAP, (0, 0.6), (0.42, 0.58)), *rings(0.3))
    wrist = [_tube((2, 7), (3.0, 3.3), insulator), _pin(rng, 7, (0, 0, 2.3, 1.5))]
    rail = [(3, 0.6, 0.7, 0.8), (7, 0.6, 2.2, 0.62), (16, 0.6, 1.9, 0.62), (18, 0.6, 0.8, 0.62)]
    jaw = _window(rail, finish(rng, f.STEEL))
    return Instrument(4.2, carbon(rng), _clevis(rng, 6, f.GUNMETAL), wrist, 7, jaw, 0.42)


def prograsp_forceps(rng: np.random.Generator) -> Instrument:
    """Long, heavy, slotted jaws on a long steel linkage."""
    linkage = finish(rng, f.STEEL, *cable_slot(0.1, 0.5), Mark(f.GAP, (0.6, 0.9), (0.44, 0.56)))
    wrist = [_tube((2, 11), (3.4, 2.9), linkage), _pin(rng, 10, (0, 0, 2.0, 1.5))]
    surface = finish(rng, (0.3, 0.3, 0.3, 0.8))
    jaw = _chain([(3, 1.0, 0, 1.9), (7, 1.0, 0, 1.8)], surface)
    jaw += _window([(7, 0.9, 1.3, 0.95), (20, 0.9, 1.6, 0.9)], surface)
    return Instrument(4.2, carbon(rng), _clevis(rng, 11), wrist, 11, jaw, 0.38)


def large_needle_driver(rng: np.random.Generator) -> Instrument:
    """Short, solid, tapering jaws on a bright wrist with large pulleys."""
    body = finish(rng, (0.3, 0.3, 0.3, 0.9), *cable_slot(0.15, 0.7))
    wrist = [_tube((2, 8), (3.5, 3.1), body), _pin(rng, 7.5, (0, 0, 1.3, 2.6), f.SATIN)]
    surface = finish(rng, (0.3, 0.3, 0.3, 0.9), Mark(f.GUNMETAL, (0.35, 1), (0, 0.25)))
    jaw = _chain([(3.2, 1.1, 0, 1.7), (11.5, 0.6, 0, 0.8)], surface)
    return Instrument(4.2, carbon(rng), _clevis(rng, 9, f.SATIN), wrist, 8, jaw, 0.4)


def vessel_sealer(rng: np.random.Generator) -> Instrument:
    """Thick, blunt, pale jaws on a wrist of stacked steel discs."""
    discs = finish(rng, f.STEEL, *rings(0.22, 0.36, 0.5, 0.64, width=0.045))
    collar = [_tube((-8, 0), (4.3, 4.1), discs)]
    wrist = [_tube((1, 7), (4.0, 3.7), finish(rng, f.SATIN, *rings(0.3), *cable_slot(0.45, 0.8)))]
    surface = finish(rng, f.IVORY, Mark(f.STEEL, (0, 1), (0, 0.3)), *rings(0.25), grain=0.03)
    jaw = _chain([(4, 1.5, 0, 2.4), (14, 1.4, 0, 2.1), (22, 1.1, 0, 1.4)], surface)
    return Instrument(4.2, finish(rng, f.RUBBER), collar, wrist, 7, jaw, 0.26, bending=0.35)


def grasping_retractor(rng: np.random.Generator) -> Instrument:
    """Very long, slender, toothed and bowed jaws on a dark wrist."""
    body = finish(rng, f.GUNMETAL, *cable_slot(0.15, 0.6))
    wrist = [_tube((2, 6), (3.2, 2.8), body), _pin(rng, 6, (0, 0, 1.9, 1.5))]
    teeth = finish(rng, f.STEEL, *rings(*np.arange(0.1, 0.9, 0.1), paint=f.GUNMETAL, width=0.04))
    rail = [(3, 0.7, 0.6, 1.0), (16, 1.9, 1.5, 0.75), (30, 0.7, 1.6, 0.75)]
    return Instrument(4.2, carbon(rng), _clevis(rng, 6), wrist, 6, _window(rail, teeth), 0.3)


def monopolar_curved_scissors(rng: np.random.Generator) -> Instrument:
    """Small curved blades that stand out of a grey silicone cover."""
    collar = [_tube((-15, 0), (4.4, 4.1), finish(rng, f.SILICONE, grain=0.02))]
    cover = finish(rng, f.SILICONE, Mark(f.BRONZE, (0.9, 1)), grain=0.02)
    blade = [(2, 0.5, 0, 1.4), (7, 0.4, 0.3, 1.15), (11, 0.2, 1.5, 0.8), (14, 0.1, 3.4, 0.35)]
    jaw = _chain(blade, finish(rng, (0.22, 0.24, 0.27, 0.9)))
    wrist = [_tube((0, 9), (4.1, 2.6), cover)]
    return Instrument(4.2, finish(rng, f.RUBBER), collar, wrist, 9, jaw, 0.36, bending=0.4)


def ultrasound_probe(rng: np.random.Generator) -> Instrument:
    """A fat steel capsule with a dark transducer and a fin to hold it by, on a thin cable."""
    transducer = Mark(f.RUBBER, (0.35, 0.93), (0, 0.22))
    body = finish(rng, f.STEEL, Mark(f.RUBBER, (0, 0.2)), *rings(0.27), transducer, grain=0.04)
    rubber = finish(rng, f.RUBBER)
    fin = [(12, 4, 0, 1.1), (15, 7, 0, 1.1), (23, 7, 0, 1.1), (24, 4, 0, 1.1)]
    head = [
        Rod((3, 0, 0, 4.6), (30, 0, 0, 4.9), body, Part.PROBE),
        *_chain(fin, finish(rng, f.SATIN), Part.PROBE),
    ]
    sleeve = [Rod((-12, 0, 0, 2.1), (1, 0, 0, 3.4), rubber, Part.PROBE)]
    return Instrument(2.0, rubber, sleeve, head, 18, [], 0, bending=0.25)


# In order of class id.
INSTRUMENTS: tuple[Callable[[np.random.Generator], Instrument], ...] = (
    bipolar_forceps,
    prograsp_forceps,
    large_needle_driver,
    vessel_sealer,
    grasping_retractor,
    monopolar_curved_scissors,
    ultrasound_probe,
)
