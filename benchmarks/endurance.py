"""Many frames, with camera restarts and bad frames: nothing may crash, go missing or leak.

python benchmarks/endurance.py [FRAMES]
"""

from __future__ import annotations

import re
import signal
import sys
import time
from pathlib import Path

from node_rig import frames, running_node
from repfpn_msgs.msg import ToolTrackArray

from repfpn_detector.ros.camera import DEPTH

RESTARTS = 20
BAD_EVERY = 100
RATE = 400
"""Faster than a CPU answers, so that the node also has to drop frames."""
LARGEST_MEGABYTES = 400
LARGEST_DRIFT = 0.05


def resident_megabytes(pid: int) -> float:
    found = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    good = frames((640, 480), BAD_EVERY // 10) * 10
    empty, truncated, unknown, huge = bad = frames((640, 480), 4)
    empty.width, unknown.encoding, huge.width = 0, "unknown", 10_000
    del truncated.data[1000:]
    sent, memory, start = DEPTH, [], time.monotonic()
    with running_node() as rig:
        # The node keeps the memory of its fullest queue, which is no leak: fill that first.
        rig.process.send_signal(signal.SIGSTOP)
        rig.stream(good, RATE, DEPTH)
        rig.process.send_signal(signal.SIGCONT)
        rig.wait(1)
        for restart in range(RESTARTS):
            rig.restart_camera(reliable=restart % 2 == 0)
            rig.stream([*good[1:], bad[restart % len(bad)]], RATE, count // RESTARTS)
            sent += count // RESTARTS
            rig.wait(1)
            arrived = int(rig.diagnostics["received"]) + int(rig.diagnostics["lost"])
            memory.append(resident_megabytes(rig.process.pid))
            print(f"{sent} sent, {sent - arrived} unaccounted for, {memory[-1]:.0f} MB", flush=True)
        names = ("answered", "dropped", "rejected", "failed", "lost")
        counts = {name: int(rig.diagnostics[name]) for name in names}
        heard, faults = len(rig.ages), rig.statuses[ToolTrackArray.FAULT]
        print(rig.diagnostics["backend"])

    drift = max(memory) / min(memory) - 1
    print(f"{sent} frames in {(time.monotonic() - start) / 60:.1f} minutes: {counts}")
    print(f"Resident memory {min(memory):.0f} to {max(memory):.0f} MB, a drift of {drift:.1%}")
    checks = {
        "every frame is answered or counted": sum(counts.values()) == sent,
        "every answer and fault was heard": (heard, faults)
        == (counts["answered"], counts["rejected"]),
        "memory is small": max(memory) < LARGEST_MEGABYTES,
        "memory is flat": drift < LARGEST_DRIFT,
    }
    for name, passed in checks.items():
        print("ok    " if passed else "FAILED", name)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
