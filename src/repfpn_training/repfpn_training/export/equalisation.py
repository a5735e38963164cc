"""Evening out the ranges of channels that share one INT8 scale.

A few channels of a tensor grow several times larger than the rest, and so may one of the tensors
that a Concat joins. ReLU commutes with a positive factor, so the convolution before it can scale a
channel and those after it can undo that.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from repfpn_detector.arrays import Floats, Pixels
from repfpn_training.export.calibration import channel_peaks
from repfpn_training.export.scales import MOVERS, OUTPUT_CHANNEL_AXIS, scale_groups

FAINTEST_CHANNEL = 0.1
"""Of its tensor's largest. A channel that is quiet in calibration may not be so on other video."""


def equalise(model: onnx.ModelProto, images: Sequence[Pixels]) -> onnx.ModelProto:
    """A float32 graph that computes the same as this one."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    nodes, groups = result.graph.node, scale_groups(model.graph)
    peaks = channel_peaks(model, [name for group in groups for name in group], images)

    constants = {tensor.name: tensor for tensor in result.graph.initializer}

    def multiply(name: str, axis: int, start: int, factors: Floats) -> None:
        values = numpy_helper.to_array(constants[name]).copy()
        np.moveaxis(values, axis, -1)[..., start : start + len(factors)] *= factors
        constants[name].CopyFrom(numpy_helper.from_array(values, name))

    writers = {node.output[0]: node for node in nodes}
    for group in groups:
        largest = max(peaks[name].max() for name in group)
        for name in group:
            writer = writers[writers[name].input[0] if writers[name].op_type == "Relu" else name]
            readers = list(_readers(nodes, name, peaks))
            if any(n.op_type not in OUTPUT_CHANNEL_AXIS for n, _ in [(writer, 0), *readers]):
                continue
            floor = FAINTEST_CHANNEL * peaks[name].max()
            share: NDArray[Any] = np.maximum(peaks[name], floor) / largest
            multiply(writer.input[1], OUTPUT_CHANNEL_AXIS[writer.op_type], 0, 1 / share)
            for bias in writer.input[2:]:
                multiply(bias, 0, 0, 1 / share)
            for reader, start in readers:
                depthwise = any(a.name == "group" and a.i > 1 for a in reader.attribute)
                axis = 0 if depthwise else 1 - OUTPUT_CHANNEL_AXIS[reader.op_type]
                multiply(reader.input[1], axis, start, share)
    return result


def _readers(
    nodes: Sequence[onnx.NodeProto], name: str, peaks: Mapping[str, Floats], start: int = 0
) -> Iterator[tuple[onnx.NodeProto, int]]:
    """Each node that computes with this tensor, and the input channel at which it gets it."""
    for node in nodes:
        for position in (index for index, own in enumerate(node.input) if own == name):
            if node.op_type in MOVERS and node.output[0] in peaks:
                before = sum(len(peaks[other]) for other in node.input[:position])
                yield from _readers(nodes, node.output[0], peaks, start + before)
            else:
                yield node, start
