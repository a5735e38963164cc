"""The node's promises about time: how soon a fault shows, and a slow backend's bounded age."""

from __future__ import annotations

import time

import numpy as np
from node_rig import Rig, frames, running_node
from repfpn_msgs.msg import ToolTrackArray

SLOW_BACKEND = """
import time
from repfpn_detector.inference.backends.openvino import OpenVinoBackend
run = OpenVinoBackend.run
def slowly(self):
    end = time.monotonic() + 0.05
    outputs = run(self)
    time.sleep(max(0, end - time.monotonic()))
    return outputs
OpenVinoBackend.run = slowly
"""


def ages(rig: Rig, title: str, size: tuple[int, int], rate: int) -> None:
    count = 8 * rate
    median, high, worst = np.percentile(rig.measure(frames(size), rate, 8), (50, 99, 100))
    print(
        f"{title}, {size[0]}x{size[1]} at {rate} Hz: {len(rig.ages)} of {count} answered; "
        f"age {median:.1f} ms median, {high:.1f} p99, {worst:.1f} worst"
    )


def time_to_show(rig: Rig) -> None:
    live = frames((640, 512))
    black, broken = frames((640, 512), 2)
    np.frombuffer(black.data, np.uint8)[:] = 0
    broken.encoding = "unknown"
    faults = {"stale": None, "frozen": live[-1], "blind": black, "fault": broken}
    for status, image in faults.items():
        rig.stream(live, 30, 4 * len(live))
        rig.statuses.clear()
        start, code = time.monotonic(), getattr(ToolTrackArray, status.upper())
        while not (rig.statuses[code] and rig.diagnostics.get("status") == status):
            if image:
                rig.send(image)
            rig.wait(1 / 30)
        print(f"{status} shows in tools and /diagnostics after {time.monotonic() - start:.2f} s")


def main() -> None:
    with running_node() as rig:
        print(rig.diagnostics["backend"])
        time_to_show(rig)
    with running_node(SLOW_BACKEND) as rig:
        ages(rig, "Backend slowed to 50 ms", (1280, 1024), 60)


if __name__ == "__main__":
    main()
