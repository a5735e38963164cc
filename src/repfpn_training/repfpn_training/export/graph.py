"""The network as an ONNX graph that takes uint8 pixels and returns decoded boxes."""

from __future__ import annotations

import logging
import warnings
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import nn

from repfpn_detector.inference.backends.protocol import INPUT
from repfpn_training.model.network import Network

OPSET = 18
IR_VERSION = 9


def export_graph(network: Network, dtype: torch.dtype) -> onnx.ModelProto:
    """The fused network, computing in `dtype`. Its weights keep their layers' names.

    Box decoding stays in float32, since float16 has steps of half a pixel above 512.
    """
    fused = network.fused().cpu()
    image = torch.zeros((1, *network.input_size[::-1], 3), dtype=torch.uint8)
    names = list(fused(image))
    for layer in fused.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            layer.to(dtype)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            fused,
            (image,),
            input_names=[INPUT],
            output_names=names,
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # Without the limit, every cell would get its own copy of the anchors in the file.
    onnxscript.optimizer.optimize(program.model, output_size_limit=64)
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    entries: list[Any] = [
        model,
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.initializer,
    ]
    for entry in entries:
        entry.ClearField("metadata_props")
    graph.ClearField("value_info")
    for node in graph.node:
        node.ClearField("name")
    return model
