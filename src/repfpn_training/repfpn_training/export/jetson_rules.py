"""What a graph must keep to for TensorRT on a Jetson.

A desktop parser accepts graphs that break several of these rules, so compiling is no proof.
"""

from __future__ import annotations

from collections.abc import Iterator

import onnx
from onnx import TensorProto, numpy_helper

OPSETS = range(17, 20)
DATA_DEPENDENT = ("NonMaxSuppression", "NonZero", "If", "Loop")
"""These stop the capture of a CUDA graph."""


def violations(model: onnx.ModelProto) -> list[str]:
    """Each rule that the graph breaks."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    constants = {tensor.name: tensor for tensor in graph.initializer}

    found = [
        f"opset {opset.version} is outside {OPSETS[0]} to {OPSETS[-1]}"
        for opset in model.opset_import
        if not opset.domain and opset.version not in OPSETS
    ]
    for value in (*graph.input, *graph.output):
        if not all(side.dim_value for side in value.type.tensor_type.shape.dim):
            found.append(f"{value.name} has no static shape")
    found += [
        f"{v.name} is not float32" for v in graph.output if types[v.name] != TensorProto.FLOAT
    ]
    for node in graph.node:
        found += (f"{node.output[0]}: {fault}" for fault in _faults(node, types, constants))
    return found


def _faults(
    node: onnx.NodeProto, types: dict[str, int], constants: dict[str, TensorProto]
) -> Iterator[str]:
    if node.domain or node.op_type in DATA_DEPENDENT:
        yield f"{node.op_type} is not allowed"
    if any(types.get(name) == TensorProto.UINT8 for name in (*node.input, *node.output)):
        floats = (TensorProto.FLOAT, TensorProto.FLOAT16)
        if node.op_type != "Cast" or types.get(node.output[0]) not in floats:
            yield "uint8 may only be cast to a float"
    if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
        if types.get(node.input[1]) != TensorProto.FLOAT:
            yield "a scale must be float32"
        if types.get(node.input[0]) == TensorProto.INT32:
            yield "a bias must not be quantised"
        for zero in node.input[2:]:
            if zero not in constants or numpy_helper.to_array(constants[zero]).any():
                yield "a zero point must be 0"
