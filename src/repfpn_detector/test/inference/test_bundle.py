import json
import shutil

import numpy as np
import pytest

from repfpn_detector import Detector
from repfpn_detector.errors import BackendError, BundleError
from repfpn_detector.inference import probe
from repfpn_detector.inference.bundle import SHIPPED, Bundle, shipped_names


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(Bundle.open().folder, tmp_path / "my model")


def test_the_shipped_bundles_keep_to_their_budget_and_say_what_they_are():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*/*")) <= 32e6
    for name in shipped_names():
        bundle = Bundle.open(name)
        assert "non-commercial" in bundle.manifest.licence
        assert "non-commercial" in (bundle.folder / "README.md").read_text()
        assert all(b"site-packages" not in bundle.graph(p) for p in bundle.manifest.graphs)


def test_a_manifest_saved_on_windows_opens(copy):
    path = copy / "manifest.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Bundle.open(copy).manifest == Bundle.open().manifest


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 4, "classes": None}, "newer RepFPN"),
        ({"confidence": 25}, "confidence"),
        ({"classes": ["only one"]}, "7 classes"),
    ],
)
def test_an_edited_manifest_is_refused_with_the_cause(copy, change, cause):
    path = copy / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(BundleError, match=cause):
        Bundle.open(copy)


def test_a_truncated_graph_is_refused(copy):
    (copy / "model.onnx").write_bytes((copy / "model.onnx").read_bytes()[:-100])
    with pytest.raises(BundleError, match="checksum"):
        Detector.load(copy, backend="openvino", precision="fp16")


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(BundleError, match="endovis17-paper"):
        Bundle.open("endovis")


def test_the_probe_has_tools_in_it(detector):
    assert len(detector(Bundle.open().probe())) == 2


class Spoilt:
    """The real runtime, with one output changed."""

    def __init__(self, backend, name, spoil):
        self.backend, self.name, self.spoil = backend, name, spoil
        self.input, self.description = backend.input, backend.description

    def run(self):
        outputs = self.backend.run()
        return outputs | {self.name: self.spoil(outputs[self.name])}


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("scores", np.zeros_like, "scores"),
        ("scores", lambda scores: scores[..., ::-1], "scores"),
        ("scores", lambda scores: scores[..., :3], "shape"),
        ("boxes", lambda boxes: boxes + 20, "boxes"),
        ("boxes", lambda boxes: boxes * np.nan, "NaN"),
        ("tips", np.zeros_like, "tips"),
        ("tips", lambda tips: tips * [1, 1, -1, -1, 1], "axes"),
        ("votes", np.zeros_like, "votes"),
        ("votes", lambda votes: votes[..., ::-1], "votes"),
    ],
)
def test_the_self_check_names_what_is_wrong(detector, name, spoil, cause):
    bundle = Bundle.open()
    expected = bundle.manifest.graphs["fp16"].probe
    with pytest.raises(BackendError, match=cause):
        probe.check(Spoilt(detector.backend, name, spoil), bundle.probe(), expected)
