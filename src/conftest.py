"""What the tests of both packages share."""

import os
from pathlib import Path

import cv2
import hypothesis
import numpy as np
import pytest

from repfpn_detector.simulation import Scene

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")

WATCHER = """
import sys

def watch(event, arguments):
    network = event in ("socket.connect", "socket.sendto", "socket.getaddrinfo")
    if network or (event == "import" and arguments[0].startswith("openvino_telemetry.")):
        print(event, arguments[:2], file=log, flush=True)
        raise ImportError(event) if event == "import" else OSError(event)

log = open({log!r}, "a")
sys.addaudithook(watch)
"""


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path_factory, monkeypatch):
    """Commands leave sheets and reports under the working folder."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session", autouse=True)
def _own_engine_cache(tmp_path_factory):
    """Each bundle that a test loads leaves an engine there. Downloads stay where they were."""
    usual = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
    os.environ.setdefault("HF_HOME", str(usual / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def network_attempts(tmp_path, monkeypatch):
    """Blocks and lists each try, by any Python started from now on, at a socket or telemetry."""
    log = tmp_path / "attempts.log"
    (tmp_path / "sitecustomize.py").write_text(WATCHER.format(log=str(log)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CI", raising=False)  # It would silence OpenVINO's telemetry for us.
    return lambda: log.read_text().splitlines()


@pytest.fixture(scope="session")
def real_data():
    """Real frames cannot be shipped; REPFPN_DATA names a folder of them."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("REPFPN_DATA", beside))
    if not (folder / "endovis17").is_dir():
        pytest.skip("no real frames: set REPFPN_DATA")
    return folder


@pytest.fixture(scope="session")
def write_case():
    """Writes simulated frames of forceps and scissors in the EndoVis layout; gives their views."""

    def write(folder, count, size=(320, 256)):
        scene = Scene(3, size, classes=(0, 5))
        views = [scene.render(index / 2) for index in range(count)]
        for index, view in enumerate(views):
            files = {"left_frames": view.image}
            for identity, tool in enumerate(("Left_Bipolar_Forceps", "Curved_Scissors_labels"), 1):
                files[f"ground_truth/{tool}"] = np.where(view.instances == identity, view.parts, 0)
            for name, pixels in files.items():
                (folder / name).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(folder / name / f"frame{index:03}.png"), pixels)
        return views

    return write
