import os
import subprocess
import sys

import pytest

from repfpn_detector import Detector
from repfpn_detector.errors import BackendError, InputError
from repfpn_detector.inference.backends import hardware

without_gpu = pytest.mark.skipif(hardware.has_nvidia_gpu(), reason="this machine has a GPU")


@without_gpu
def test_auto_takes_the_cpu_and_says_why():
    news = []
    assert "OpenVINO" in Detector.load(report=news.append).backend.description
    assert "no NVIDIA GPU" in news[0]


@without_gpu
def test_a_jetson_with_a_broken_tensorrt_does_not_fall_back(monkeypatch, tmp_path):
    monkeypatch.setattr(hardware, "JETSON_MARKS", (tmp_path,))
    with pytest.raises(BackendError, match=r"TensorRT|cuda"):
        Detector.load()


def test_a_misspelt_backend_lists_the_real_ones():
    with pytest.raises(InputError, match="tensorrt, openvino"):
        Detector.load(backend="trt")


@pytest.mark.parametrize(("asked", "taken"), [("fp16", "fp16"), ("auto", "int8")])
def test_a_processor_without_vnni_gives_the_same_boxes(detector, view, asked, taken):
    code = (
        "from repfpn_detector import Detector; from repfpn_detector.simulation import Scene;"
        f"d = Detector.load(backend='openvino', precision='{asked}'); print(d.backend.description);"
        "print(*d(Scene(3, classes=(0, 5)).render(0).image).boxes.sum(axis=0))"
    )
    if os.uname().machine != "x86_64":
        pytest.skip("the instruction set can be limited on x86 only")
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    description, sums = subprocess.check_output(
        [sys.executable, "-c", code], env=limited, text=True
    ).splitlines()
    expected = detector(view.image).boxes.sum(axis=0)
    assert taken in description
    assert [float(value) for value in sums.split()] == pytest.approx(expected, abs=4)
