"""3D tips of the stereo node, over DDS, against the simulation's truth.

python benchmarks/stereo_accuracy.py [FIRST_SEED [WIDTH]]
"""

from __future__ import annotations

import array
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from node_rig import Rig, camera_info, running_node
from sensor_msgs.msg import Image

from repfpn_detector.inference.suppression import overlaps
from repfpn_detector.media.frames import SECOND
from repfpn_detector.simulation import Scene

SCENES = 100
FRAMES = 15
RATE = 30
LARGEST_SKEW = 0.017
SENSOR_NOISE = 2.0
"""Grey levels."""
CHI_SQUARED_95 = 7.815


def image(pixels: np.ndarray, seconds: float, rng: np.random.Generator) -> Any:
    noisy = (pixels + SENSOR_NOISE * rng.standard_normal(pixels.shape, np.float32)).clip(0, 255)
    height, width = pixels.shape[:2]
    message = Image(width=width, height=height, step=3 * width, encoding="bgr8")
    message.data = array.array("B", noisy.astype(np.uint8).tobytes())
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(seconds * SECOND), SECOND)
    return message


def errors(rig: Rig, seed: int, size: tuple[int, int]) -> Iterator[tuple[float, float]]:
    """For each visible tip, the error in metres and in squared standard deviations, or NaN."""
    scene, rng = Scene(seed, size), np.random.default_rng(seed)
    skew = rng.uniform(-LARGEST_SKEW, LARGEST_SKEW)
    for eye in rig.eyes:
        rig.infos[eye].publish(camera_info(scene.camera, eye))
    rig.wait(0.05)
    for frame in range(FRAMES):
        # Each scene starts its stamps again, which resets the trackers.
        now = 5 + frame / RATE
        left, right = scene.render(now), scene.render(now + skew, "right")
        rig.tools.clear()
        rig.cameras["right"].publish(image(right.image, now + skew, rng))
        rig.wait(0.005)
        rig.cameras["left"].publish(sent := image(left.image, now, rng))
        rig.wait(5, lambda sent=sent: any(m.header == sent.header for m in rig.tools))
        found = [t for m in rig.tools if m.header == sent.header for t in m.tools if t.has_tip_3d]
        centres = np.array([(t.box.center.position.x, t.box.center.position.y) for t in found])
        halves = np.array([(t.box.size_x, t.box.size_y) for t in found]) / 2
        boxes = np.hstack([centres - halves, centres + halves]).reshape(-1, 4)
        for truth in (tool for tool in left.tools if tool.tip):
            overlap = overlaps(np.array([truth.box]), boxes)[0]
            if overlap.max(initial=0) < 0.5:
                yield np.nan, np.nan
                continue
            tool = found[overlap.argmax()]
            miss = np.subtract((tool.tip_3d.x, tool.tip_3d.y, tool.tip_3d.z), truth.tip_3d)
            covariance = tool.tip_3d_covariance.reshape(3, 3)
            yield np.linalg.norm(miss), miss @ np.linalg.solve(covariance, miss)


def main() -> None:
    first, width = (int(n) for n in [*sys.argv[1:], *("500", "640")[len(sys.argv) - 1 :]])
    with running_node(stereo=True) as rig:
        seeds, size = range(first, first + SCENES), (width, width * 4 // 5)
        distances, deviations = np.array([e for seed in seeds for e in errors(rig, seed, size)]).T
    given = np.isfinite(distances)
    levels = 50, 95, 99, 100
    found = (1000 * np.percentile(distances[given], levels)).round(2).tolist()
    overall = 1000 * np.median(np.nan_to_num(distances, nan=np.inf))
    print(f"{len(given)} visible tips at {size}; {given.mean():.1%} have a 3D position")
    print(f"error in mm by percentile: {dict(zip(levels, found, strict=True))}")
    print(f"median with every missing tip as the worst: {overall:.2f} mm")
    print(f"inside the 95% ellipsoid: {(deviations[given] <= CHI_SQUARED_95).mean():.1%}")


if __name__ == "__main__":
    main()
