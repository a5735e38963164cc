import os

import numpy as np
import pytest

from repfpn_detector import Detector, RepFPNError
from repfpn_detector.inference.backends import hardware
from repfpn_detector.inference.backends.openvino import OpenVinoBackend
from repfpn_detector.inference.backends.openvino_graph import Compiler
from repfpn_detector.inference.backends.protocol import infer
from repfpn_detector.inference.bundle import Bundle


@pytest.fixture
def stored(monkeypatch, tmp_path):
    """Lists the engines in a cache that starts empty."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return lambda: list(tmp_path.rglob("*.openvino"))


def load(**options):
    return Detector.load(backend="openvino", **options)


@pytest.mark.parametrize(
    ("model", "precision"),
    [("endovis17", "int8"), ("endovis17", "fp16"), ("endovis17-paper", "fp16")],
)
def test_a_stored_engine_gives_exactly_what_its_graph_does(stored, model, precision):
    load(model=model, precision=precision)
    (engine,) = stored()
    built, bundle = engine.stat().st_mtime_ns, Bundle.open(model)
    again = load(model=model, precision=precision).backend
    assert engine.stat().st_mtime_ns == built
    direct = OpenVinoBackend(bundle.graph(precision), precision)
    again.input[:] = direct.input[:] = bundle.probe()
    np.testing.assert_equal(infer(again), infer(direct))


def test_one_wrong_bit_has_it_built_again(stored, view):
    expected, news = load()(view.image), []
    (engine,) = stored()
    damaged = bytearray(engine.read_bytes())
    damaged[len(damaged) // 3] ^= 1
    engine.write_bytes(damaged)
    np.testing.assert_equal(load(report=news.append)(view.image).boxes, expected.boxes)
    assert "damaged" in news[0]


def test_an_intact_engine_that_openvino_refuses_is_replaced(stored, monkeypatch, view):
    with monkeypatch.context() as patch:
        patch.setattr(Compiler, "build", lambda *_: b"no engine")
        assert len(load()(view.image)) == 2
    news = []
    assert len(load(report=news.append)(view.image)) == 2
    assert "refuses" in news[0]
    assert stored()[0].read_bytes() != b"no engine"


def test_another_processor_gets_its_own(stored, monkeypatch):
    load()
    monkeypatch.setattr(hardware, "instruction_sets", lambda: "others")
    load()
    assert len(stored()) == 2


@pytest.mark.parametrize("obstacle", ["a file", "another user"])
def test_it_runs_without_a_cache(stored, monkeypatch, tmp_path, view, obstacle):
    if obstacle == "a file":
        (tmp_path / "repfpn").touch()
    else:
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert len(load()(view.image)) == 2
    assert not stored()


def test_a_graph_that_openvino_refuses_is_named_and_not_kept(stored):
    with pytest.raises(RepFPNError, match="cannot load the graph"):
        OpenVinoBackend(b"no graph", "fp16", cached=print)
    assert not stored()
