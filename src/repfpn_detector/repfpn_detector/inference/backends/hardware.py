"""What this machine is, found without importing any GPU library."""

from __future__ import annotations

import ctypes
import shutil
import subprocess
from pathlib import Path

JETSON_MARKS = (Path("/etc/nv_tegra_release"), Path("/sys/module/tegra_fuse"))


def is_jetson() -> bool:
    """True inside a container too, even one that was started without the GPU."""
    return any(path.exists() for path in JETSON_MARKS)


def has_nvidia_gpu() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    found = driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0
    return found and count.value > 0


def instruction_sets() -> str:
    """The processor's, as Linux lists them. Virtual machines give unlike processors one name."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line for line in lines if line.startswith(("flags", "Features"))), "")


def power_mode() -> str | None:
    """A Jetson's power mode, which sets its clocks and so its speed."""
    if not is_jetson():
        return None
    if not shutil.which("nvpmodel"):
        return "unknown: run `nvpmodel -q` outside the container"
    answer = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True, check=False)
    return " ".join((answer.stdout or answer.stderr).split())
