"""Which tensors of a graph are quantised, and which of them share a scale."""

from __future__ import annotations

import onnx

from repfpn_training.model.network import OUTPUT_LAYERS

OUTPUT_CHANNEL_AXIS = {"Conv": 0, "ConvTranspose": 1}
MOVERS = ("Concat", "MaxPool", "Resize")
"""These only move values, so they run in INT8 if their inputs and output share a scale."""


def is_quantised(node: onnx.NodeProto) -> bool:
    """The output layers cost little, and rounding there would go straight into the boxes."""
    return node.op_type in OUTPUT_CHANNEL_AXIS and not node.input[1].startswith(OUTPUT_LAYERS)


def scale_groups(graph: onnx.GraphProto) -> list[list[str]]:
    """The activations to quantise: whatever a convolution reads, grouped by shared scale."""
    groups: dict[str, set[str]] = {}
    for node in reversed(graph.node):
        if is_quantised(node):
            groups.setdefault(node.input[0], {node.input[0]})
        elif node.op_type in MOVERS and node.output[0] in groups:
            moved = node.input if node.op_type == "Concat" else node.input[:1]
            joined = set().union(*(groups.get(n, {n}) for n in (*moved, node.output[0])))
            groups.update(dict.fromkeys(joined, joined))
    return sorted(map(sorted, {frozenset(group) for group in groups.values()}))
