import numpy as np
import onnx
import pytest
import torch

from repfpn_detector import Detector
from repfpn_detector.inference import probe
from repfpn_detector.inference.bundle import Bundle, shipped_names
from repfpn_detector.scoring import score
from repfpn_training.config import NetworkConfig
from repfpn_training.data.dataset import open_dataset
from repfpn_training.evaluation.outcomes import predict
from repfpn_training.export.jetson_rules import violations
from repfpn_training.model.network import Network
from repfpn_training.torch_backend import TorchBackend

GRAPHS = [(name, p) for name in shipped_names() for p in Bundle.open(name).manifest.graphs]


@pytest.mark.parametrize(("name", "precision"), GRAPHS)
def test_a_shipped_graph_is_valid_onnx_that_a_jetson_accepts(name, precision):
    model = onnx.load_from_string(Bundle.open(name).graph(precision))
    onnx.checker.check_model(model, full_check=True)
    assert violations(model) == []


@pytest.mark.parametrize(("name", "precision"), GRAPHS)
def test_a_shipped_graph_agrees_with_the_float32_network_of_its_weights(name, precision):
    """The weights keep their layers' names, so PyTorch can run them."""
    bundle = Bundle.open(name)
    provenance = bundle.manifest.provenance
    network = Network(NetworkConfig(**provenance["config"]["network"]), 7, tips=True).fused()
    stored = onnx.load_from_string(bundle.graph("fp16")).graph.initializer
    weights = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in stored}
    weights["head.anchors"] = torch.tensor(provenance["anchors"]).view(
        len(provenance["anchors"]) // 6, 3, 2
    )
    network.load_state_dict({key: weights[key] for key in network.state_dict()})
    exact = probe.record(TorchBackend(network), bundle.probe())

    backend = Detector.load(bundle, backend="openvino", precision=precision).backend
    outputs = backend.run()  # The self-check has left the probe in its input.
    pixels, share = {"fp16": (0.2, 0.005), "int8": (4, 0.06)}[precision]
    boxes, scores = outputs["boxes"][0, exact.rows], outputs["scores"][0, exact.rows]
    assert boxes == pytest.approx(np.array(exact.boxes), abs=pixels)
    assert scores == pytest.approx(np.array(exact.class_scores), abs=share)


def test_the_default_model_meets_its_floor_and_its_checkpoint_on_real_frames(real_data):
    frames = open_dataset(real_data / "endovis17").frames("val")
    measured = score(predict(Detector.load(backend="openvino"), frames)).every_class
    checkpoint = Bundle.open().manifest.provenance["validation"]["checkpoint"]
    assert measured.map50 >= max(0.8, checkpoint["mAP50"] - 0.005)
    assert measured.map50_95 >= checkpoint["mAP50:95"] - 0.01


@pytest.mark.parametrize(
    ("opset", "size", "body", "rule"),
    [
        (21, "4", "y = Cast <to = 1> (x)", "opset"),
        (17, "N", "y = Cast <to = 1> (x)", "static"),
        (17, "4", "i = Cast <to = 6> (x)\n y = Cast <to = 1> (i)", "uint8"),
        (
            17,
            "4",
            "f = Cast <to = 1> (x)\n q = QuantizeLinear (f, s, u)\n y = DequantizeLinear (q, s, u)",
            "uint8",
        ),
        (
            17,
            "4",
            "f = Cast <to = 1> (x)\n q = QuantizeLinear (f, s, z)\n y = DequantizeLinear (q, s, z)",
            "zero point",
        ),
        (18, "4", "y = Cast <to = 1> (x)\n q = QuantizeLinear (y, h, z)", "scale"),
        (17, "4", "y = Cast <to = 1> (x)\n n = NonZero (y)", "NonZero"),
    ],
)
def test_the_lint_catches_what_only_a_jetson_would_refuse(opset, size, body, rule):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : {opset}]>
        graph (uint8[{size}] x) => (float[{size}] y)
        <float s = {{0.1}}, float16 h = {{15360}}, uint8 u = {{0}}, int8 z = {{3}}> {{ {body} }}""")
    assert any(rule in fault for fault in violations(model))
