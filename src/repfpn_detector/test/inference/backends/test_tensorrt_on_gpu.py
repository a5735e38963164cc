"""The run loop. These need a real GPU with TensorRT, and take minutes on a Jetson."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from repfpn_detector import Detector, RepFPNError
from repfpn_detector.inference.backends import hardware
from repfpn_detector.inference.backends.choice import prepare_engine
from repfpn_detector.inference.bundle import Bundle
from repfpn_detector.simulation import Scene

pytestmark = [
    pytest.mark.skipif(not hardware.has_nvidia_gpu(), reason="no NVIDIA GPU"),
    pytest.mark.timeout(3600),
]


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    pytest.importorskip("tensorrt")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_each_frame_gets_the_cpus_answer_from_any_thread(precision):
    gpu, cpu = (Detector.load(backend=b, precision=precision) for b in ("tensorrt", "openvino"))
    scene = Scene(3, classes=(0, 5))
    with ThreadPoolExecutor(1) as other_thread:
        for seconds in range(8):
            image = scene.render(seconds).image
            found, expected = other_thread.submit(gpu, image).result(), cpu(image)
            assert np.sort(found.boxes, 0) == pytest.approx(np.sort(expected.boxes, 0), abs=5)


def test_closing_frees_the_gpus_memory(view):
    from repfpn_detector.inference.backends.tensorrt.cuda import call

    free = []
    for _ in range(20):
        loaded = Detector.load(backend="tensorrt")
        loaded.close()
        free.append(call("cudaMemGetInfo"))
    assert free[-1] > free[1] - 100e6
    with pytest.raises(RepFPNError, match="closed"):
        loaded(view.image)


def test_a_truncated_engine_is_rebuilt_and_checked():
    path = prepare_engine(Bundle.open(), "fp16")
    path.write_bytes(path.read_bytes()[:1000])
    command = [sys.executable, "-m", "repfpn_detector.cli", "engine"]
    assert subprocess.check_output(command, text=True).strip() == str(path)
    assert path.stat().st_size > 1e6
