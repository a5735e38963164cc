"""INT8 by explicit Q/DQ nodes, in the one form that TensorRT and the CPU runtime both run.

That form is signed and symmetric, with a float32 scale for each activation and for each output
channel of a weight. Biases stay float32.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor

from repfpn_detector.arrays import Floats, Pixels
from repfpn_training.export.calibration import calibrate
from repfpn_training.export.equalisation import equalise
from repfpn_training.export.rounding import is_worth_compensating, patch_moments, round_compensated
from repfpn_training.export.scales import MOVERS, OUTPUT_CHANNEL_AXIS, is_quantised, scale_groups

WEIGHT_LEVELS = 63
"""Seven bits. A processor without VNNI sums pairs of products in 16 bits, which eight overflow.

Depthwise convolutions are summed in 32, and keep all eight.
"""
ZERO = "zero"


def quantise(model: onnx.ModelProto, images: Sequence[Pixels]) -> onnx.ModelProto:
    """The INT8 form of a float32 graph, calibrated on BGR frames."""
    model = equalise(model, images)
    groups = scale_groups(model.graph)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    constants[ZERO] = np.array(0, np.int8)
    scale_of: dict[str, str] = {}
    for number, scale in enumerate(calibrate(model, groups, images)):
        constants[f"scale{number}"] = np.array(scale, np.float32)
        scale_of |= dict.fromkeys(groups[number], f"scale{number}")

    patches = {
        node.input[1]: (node.input[0], constants[node.input[1]].shape[-1])
        for node in filter(is_quantised, model.graph.node)
        if node.op_type == "Conv" and is_worth_compensating(constants[node.input[1]])
    }
    moments = patch_moments(model, patches.values(), images)

    nodes = []
    for original in model.graph.node:
        node = onnx.NodeProto()
        node.CopyFrom(original)
        # A residual sum that read the float tensor would make its writer produce both forms.
        if is_quantised(node) or node.op_type in (*MOVERS, "Add"):
            node.input[:] = [f"{name}.dq" if name in scale_of else name for name in node.input]
        if is_quantised(node):
            name, axis = node.input[1], OUTPUT_CHANNEL_AXIS[node.op_type]
            constants[name], constants[f"{name}.scale"] = _by_channel(
                constants[name], axis, moments[patches[name]] if name in patches else None
            )
            node.input[1] = f"{name}.dq"
            inputs = [name, f"{name}.scale"]
            nodes.append(helper.make_node("DequantizeLinear", inputs, [node.input[1]], axis=axis))
        nodes.append(node)
        if (name := node.output[0]) in scale_of:
            shared = [scale_of[name], ZERO]
            nodes.append(helper.make_node("QuantizeLinear", [name, *shared], [f"{name}.q"]))
            nodes.append(
                helper.make_node("DequantizeLinear", [f"{name}.q", *shared], [f"{name}.dq"])
            )

    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "int8", model.graph.input, model.graph.output, tensors)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def _by_channel(
    weight: Floats, axis: int, moments: Tensor | None
) -> tuple[NDArray[np.int8], Floats]:
    others = tuple(index for index in range(weight.ndim) if index != axis)
    peak = np.maximum(np.abs(weight).max(axis=others, keepdims=True), 1e-8)
    depthwise = weight.shape[1] == 1
    scale = (peak / (127 if depthwise else WEIGHT_LEVELS)).astype(np.float32)
    levels = weight / scale
    if moments is not None:
        levels = round_compensated(levels, moments, WEIGHT_LEVELS)
    return np.rint(levels).astype(np.int8), scale.ravel()
