"""Evening out the ranges of a tensor's channels, which in INT8 share one scale.

A few channels of a RepBlock grow several times larger than the rest. ReLU commutes with a positive
factor, so the convolution before it can shrink a channel and those after it can undo that.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from repfpn_detector.arrays import Floats, Pixels
from repfpn_training.export.activations import activations

FAINTEST_CHANNEL = 0.1
"""Of the largest. A channel that is quiet in calibration may not be so on other video."""


def equalise(model: onnx.ModelProto, images: Sequence[Pixels]) -> onnx.ModelProto:
    """A float32 graph that computes the same as this one."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    nodes = result.graph.node
    writers = {node.output[0]: node for node in nodes}
    chains = {}
    for relu in (node for node in nodes if node.op_type == "Relu"):
        chain = [writers[relu.input[0]], *(n for n in nodes if relu.output[0] in n.input)]
        if all(node.op_type == "Conv" for node in chain):
            chains[relu.output[0]] = chain

    peaks = dict.fromkeys(chains, np.full(1, 1e-6, np.float32))
    for tensors in activations(model, chains, images):
        peaks = {n: np.maximum(peak, tensors[n].max(axis=(0, 2, 3))) for n, peak in peaks.items()}

    constants = {tensor.name: tensor for tensor in result.graph.initializer}

    def multiply(name: str, factor: Floats) -> None:
        product = numpy_helper.to_array(constants[name]) * factor
        constants[name].CopyFrom(numpy_helper.from_array(product, name))

    for name, (writer, *readers) in chains.items():
        share = np.maximum(peaks[name] / peaks[name].max(), FAINTEST_CHANNEL)
        multiply(writer.input[1], 1 / share[:, None, None, None])
        for bias in writer.input[2:]:
            multiply(bias, 1 / share)
        for reader in readers:
            depthwise = constants[reader.input[1]].dims[1] == 1
            multiply(reader.input[1], share.reshape(-1, *[1] * (3 if depthwise else 2)))
    return result
