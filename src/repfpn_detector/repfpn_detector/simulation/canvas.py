"""Ray casting of rods, with smooth edges and a depth buffer."""

from __future__ import annotations

import math

import cv2
import numpy as np

from . import finishes
from .arrays import Field, Pixels, Vector
from .camera import MM_PER_METRE, Eye, StereoCamera
from .kinematics import PlacedRod
from .lighting import REFLECTION_SIZE, Lighting

NEAR, FAR = 5.0, 1000.0
GLOW = np.array([0.035, 0.032, 0.06], np.float32)[:, None, None]  # BGR light from the tissue
Window = tuple[slice, slice]


class Rays:
    """What each pixel looks along, and how brightly the lamp shines there."""

    def __init__(self, camera: StereoCamera, lighting: Lighting, focus: float) -> None:
        x = (np.arange(camera.width, dtype=np.float32) - camera.cx) / camera.fx
        y = (np.arange(camera.height, dtype=np.float32)[:, None] - camera.cy) / camera.fy
        self.camera = camera
        self.lighting = lighting
        self.x, self.y = x, y  # slopes, (W,) and (H, 1)
        self.z = 1 / np.sqrt(1 + x**2 + y**2)  # (H, W): a unit ray is (x, y, 1) * z
        self.light = focus * lighting.beam(x, y)  # to be divided by distance

    def dot(self, window: Window, vector: Vector) -> Field:
        """The product of each unit ray in a window with one vector."""
        x, y, z = vector.tolist()
        product: Field = (x * self.x[window[1]] + (y * self.y[window[0]] + z)) * self.z[window]
        return product


class Canvas:
    """One eye's picture while the tools are drawn over it."""

    def __init__(self, rays: Rays, eye: Eye) -> None:
        self._rays = rays
        self._eye = np.array([rays.camera.offset(eye) * MM_PER_METRE, 0, 0])
        shape = rays.z.shape
        self._colour = np.zeros((3, *shape), np.float32)  # already multiplied by the opacity
        self._opacity = np.zeros(shape, np.float32)
        self._distance = np.full(shape, FAR, np.float32)
        self.instances = np.zeros(shape, np.uint8)
        self.parts = np.zeros(shape, np.uint8)

    def draw(self, rod: PlacedRod, identity: int) -> None:
        """Add a rod, in any order."""
        window = self._window(rod)
        if window is None:
            return
        coverage, distance, colour = self._cast(rod, window)

        # The rod goes over what is behind it, and fills in what nearer edges have left open.
        lead = self._distance[window] - distance
        in_front = _unit(lead * (self._rays.camera.fx / distance) + 0.5)
        opacity = self._opacity[window]
        self._colour[(slice(None), *window)] *= 1 - coverage * in_front
        colour *= coverage * (1 - opacity * (1 - in_front))
        self._colour[(slice(None), *window)] += colour
        opacity += coverage * (1 - opacity)

        nearest = (coverage >= 0.5) & (lead > 0)
        np.copyto(self._distance[window], distance, where=nearest)
        np.copyto(self.instances[window], np.uint8(identity), where=nearest)
        np.copyto(self.parts[window], np.uint8(rod.part), where=nearest)

    def over(self, background: Pixels) -> Pixels:
        """The finished picture."""
        gains = 255 * self._rays.lighting.tint
        planes = zip(self._colour, gains.tolist(), strict=True)
        tools = cv2.merge([cv2.convertScaleAbs(plane, alpha=gain) for plane, gain in planes])
        clear = cv2.merge([cv2.convertScaleAbs(self._opacity, alpha=-255, beta=255)] * 3)
        return np.asarray(cv2.add(tools, cv2.multiply(background, clear, scale=1 / 255)), np.uint8)

    def _window(self, rod: PlacedRod) -> Window | None:
        """Rows and columns that hold all of a rod that is in view."""
        camera = self._rays.camera
        start, end = rod.start - self._eye, rod.end - self._eye
        pieces = math.ceil(math.dist(start, end) / 8)
        centres = start + np.arange(pieces + 1)[:, None] / pieces * (end - start)
        radius = max(rod.radii)
        # A ball's outline, at a slope s, reaches less than r * sqrt(1 + s * s) / (z - r) further.
        slopes = centres[:, :2] / centres[:, 2:]
        reach = radius * np.hypot(1, slopes) / (centres[:, 2:] - radius)
        focal, centre = (camera.fx, camera.fy), (camera.cx, camera.cy)
        low, high = (slopes - reach) * focal + centre - 1, (slopes + reach) * focal + centre + 2
        low = np.maximum(np.minimum(low[:-1], low[1:]), 0).astype(int)
        high = np.minimum(np.maximum(high[:-1], high[1:]), (camera.width, camera.height)).astype(
            int
        )
        seen = (low < high).all(axis=1)
        if not seen.any():
            return None
        (left, top), (right, bottom) = low[seen].min(axis=0), high[seen].max(axis=0)
        return slice(top, bottom), slice(left, right)

    def _cast(self, rod: PlacedRod, window: Window) -> tuple[Field, Field, Field]:
        """Each pixel's coverage (h, w), distance (h, w) and colour (3, h, w).

        The ball at t along the axis cuts a chord from a ray, half of which squared is
        -a t^2 + 2 b t + c. The longest chord gives the outline, and the nearest end the surface.
        """
        rays = self._rays
        start = rod.start - self._eye
        length = math.dist(rod.start, rod.end)
        axis = (rod.end - rod.start) / length
        first, last = rod.radii
        taper = (last - first) / length
        start_on_axis = float(start @ axis)
        ray_on_axis, start_on_ray = rays.dot(window, axis), rays.dot(window, start)

        a = np.maximum((1 - taper**2) - ray_on_axis**2, 1e-3)
        b = ray_on_axis * start_on_ray + (first * taper - start_on_axis)
        c = start_on_ray**2 + (first**2 - float(start @ start))
        widest = np.minimum(np.maximum(b / a, 0), length)
        radius = first + taper * widest
        miss = _root(radius**2 - c - widest * (2 * b - a * widest))
        depth = np.maximum(start_on_ray + widest * ray_on_axis, NEAR) * rays.z[window]
        coverage = _unit((radius - miss) * rays.camera.fx / depth + 0.5)

        t = (b - ray_on_axis * _root((b * b + a * c) / (1 - taper**2))) / a
        t = np.minimum(np.maximum(t, 0), length)
        half_chord = _root(c + t * (2 * b - a * t))
        distance = np.maximum(start_on_ray + t * ray_on_axis - half_chord, NEAR)

        along = distance * ray_on_axis + (first - start_on_axis)
        across = (distance * rays.dot(window, rod.side) - float(start @ rod.side)) / radius
        paint = _look_up(
            rod.finish,
            along * ((finishes.LENGTH - 1) / (first + length + last)),
            (across + 1) * ((finishes.WIDTH - 1) / 2),
        )

        # Brushed steel smears its highlight along a rod: take the normal from near the widest ball.
        t = 0.3 * t + 0.7 * widest
        depth = (start_on_ray + t * ray_on_axis) * rays.z[window]
        middle = (REFLECTION_SIZE - 1) / 2
        scale = middle / radius
        columns, rows = (
            (depth * slope - t * float(axis[i]) - float(start[i])) * scale + middle
            for i, slope in enumerate((rays.x[window[1]], rays.y[window[0]]))
        )
        reflection = _look_up(rays.lighting.reflection, columns, rows)

        light = rays.light[window] / distance
        colour = paint[:3] * ((0.35 + 0.75 * half_chord / radius) * light)
        colour += reflection * (paint[3] * light) + GLOW
        return coverage, distance, colour


def _unit(values: Field) -> Field:
    clipped: Field = np.minimum(np.maximum(values, 0), 1)
    return clipped


def _root(values: Field) -> Field:
    root: Field = np.sqrt(np.maximum(values, 0))
    return root


def _look_up(texture: Field, columns: Field, rows: Field) -> Field:
    """Samples of a (H, W, C) texture, as (C, h, w)."""
    samples = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.ascontiguousarray(samples.transpose(2, 0, 1))
