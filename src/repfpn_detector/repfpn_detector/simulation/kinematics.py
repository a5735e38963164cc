"""Placing an instrument's rods in space, given its port, its tip and its joint angles."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from repfpn_detector.labels import Part

from .arrays import Field, Vector
from .instruments import Instrument, Rod
from .motion import Motion

X, Y, Z = range(3)


@dataclass(frozen=True)
class PlacedRod:
    """A rod in the left optical frame."""

    start: Vector
    end: Vector
    radii: tuple[float, float]
    side: Vector  # the unit direction that the finish's rows are stacked in
    finish: Field
    part: Part


def pose(instrument: Instrument, motion: Motion, seconds: float) -> list[PlacedRod]:
    """The rods, shaft first, with the middle of the jaws at the tip and the shaft in its port."""
    tip = motion.tip.at(seconds)
    roll, pitch, yaw, grip = motion.joints.at(seconds)
    opening = instrument.opening * (0.5 + 0.5 * math.tanh(3 * grip))
    pitching = _rotation(Y, pitch * instrument.bending)
    yawing = _rotation(Z, yaw * instrument.bending)
    jaws = [yawing @ _rotation(Z, opening), yawing @ _rotation(Z, -opening) @ np.diag([1, -1, 1])]

    # Seen from the shaft, the tip is a fixed offset from a point on the line through the port.
    hinge = np.array([instrument.wrist_length, 0, 0])
    offset = pitching @ (hinge + (jaws[0] + jaws[1]) / 2 @ _centroid(instrument.jaw))
    distance = float(np.linalg.norm(tip - motion.port))
    insertion = math.sqrt(distance**2 - offset[Y] ** 2 - offset[Z] ** 2) - offset[X]
    port_to_tip = offset + np.array([insertion, 0, 0])
    shaft = _frame(tip - motion.port) @ _rotation(X, roll) @ _frame(port_to_tip).T
    joint = motion.port + insertion * shaft[:, X]
    wrist = shaft @ pitching

    radius = instrument.shaft_radius
    tube = Rod(
        (-insertion, 0, 0, radius),
        (instrument.collar[0].start[X], 0, 0, radius),
        instrument.shaft_finish,
        Part.SHAFT if instrument.jaw else Part.PROBE,
    )
    links = [([tube, *instrument.collar], joint, shaft), (instrument.wrist, joint, wrist)]
    links += [(instrument.jaw, joint + wrist @ hinge, wrist @ jaw) for jaw in jaws]
    return [_place(rod, origin, axes) for rods, origin, axes in links for rod in rods]


def _place(rod: Rod, origin: Vector, axes: Vector) -> PlacedRod:
    start, end = (origin + axes @ knot[:3] for knot in (rod.start, rod.end))
    runs_along_y = rod.start[X] == rod.end[X] and rod.start[Z] == rod.end[Z]
    side = axes[:, Z if runs_along_y else Y]
    axis = end - start
    side = side - axis * (side @ axis) / (axis @ axis)
    radii = (rod.start[3], rod.end[3])
    return PlacedRod(start, end, radii, side / math.hypot(*side), rod.finish, rod.part)


def _centroid(rods: list[Rod]) -> Vector:
    """The middle of some rods, each weighted by the area of its outline."""
    if not rods:
        return np.zeros(3)
    knots = np.array([(rod.start, rod.end) for rod in rods])  # (rods, 2, 4)
    lengths = np.linalg.norm(knots[:, 1, :3] - knots[:, 0, :3], axis=1)
    weights = lengths[:, None] * (knots[..., 3] + knots[..., 3].sum(axis=1, keepdims=True))
    centroid: Vector = (knots[..., :3] * weights[..., None]).sum(axis=(0, 1)) / weights.sum()
    return centroid


def _rotation(axis: int, angle: float) -> Vector:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[second, first], matrix[first, second] = math.sin(angle), -math.sin(angle)
    return matrix


def _frame(forward: Vector) -> Vector:
    """Axes, as columns, with x along `forward` and y square to the z that it is given in."""
    x, y, z = forward
    return _rotation(Z, math.atan2(y, x)) @ _rotation(Y, -math.atan2(z, math.hypot(x, y)))
