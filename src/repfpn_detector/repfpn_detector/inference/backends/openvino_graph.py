"""Compiling a graph for this processor, after the changes that suit it to OpenVINO."""

from __future__ import annotations

import io
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from repfpn_detector.inference.backends import hardware
from repfpn_detector.inference.backends.cache import UnloadableEngineError
from repfpn_detector.inference.bundle import digest

# Importing OpenVINO sends a usage event unless its telemetry package fails to import.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402
from openvino import opset13 as operations  # noqa: E402

SWAPPED = " (swapped)"
"""Ends the name of an output whose last two axes are left for numpy to swap, at no cost."""
_SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    # Whatever is not INT8, so that every processor gives the same answer.
    "INFERENCE_PRECISION_HINT": "f32",
    # Pinned threads cannot move away from the cores that a camera driver keeps busy.
    "ENABLE_CPU_PINNING": False,
}


class Compiler:
    def __init__(self) -> None:
        self._core = openvino.Core()
        self.processor: str = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()

    @property
    def platform(self) -> str:
        """All that a compiled model depends on besides its graph, which includes this file."""
        source = digest(Path(__file__).read_bytes())
        limits = len(os.sched_getaffinity(0)), os.environ.get("ONEDNN_MAX_CPU_ISA")
        return f"{openvino.__version__}; {hardware.instruction_sets()}; {limits}; {source}"

    def compile(self, graph: bytes) -> Any:
        model = self._core.read_model(graph)
        _merge_quantisers(model)
        _skip_last_transposes(model)
        return self._core.compile_model(model, "CPU", _SETTINGS)

    def build(self, graph: bytes) -> bytes:
        """An engine, which loads in a third of the time that compiling takes."""
        self.compile(graph).export_model(engine := io.BytesIO())
        return engine.getvalue()

    def load(self, engine: bytes) -> Any:
        try:
            return self._core.import_model(engine, "CPU", _SETTINGS)
        except RuntimeError as error:
            raise UnloadableEngineError(f"OpenVINO refuses the stored engine: {error}") from None


def _merge_quantisers(model: Any) -> None:
    """Turn each Q/DQ pair into the one FakeQuantize that it equals.

    OpenVINO 2026.5 gives wrong results for signed pairs around a Concat, and right ones for this.
    After a ReLU the same levels are kept in unsigned bytes, which a processor multiplies faster.
    A pair whose values already have its levels is dropped.
    """
    for node in [op for op in model.get_ordered_ops() if op.get_type_name() == "FakeQuantize"]:
        values = node.input_value(0)
        scaling = node
        while scaling.get_type_name() != "Multiply":
            scaling = next(iter(scaling.output(0).get_target_inputs())).get_node()
        step = scaling.input_value(1).get_node().get_data().item()
        sources = _sources(values.get_node())
        lowest = -128 if any(map(_can_be_negative, sources)) else 0
        if values.get_node().get_type_name() == "Relu":
            values = operations.clamp(values.get_node().input_value(0), 0, 127 * step)
        low, high = np.float32(lowest * step), np.float32((lowest + 255) * step)
        if any(_limits(source) != (float(low), float(high)) for source in sources):
            values = operations.fake_quantize(values, low, high, low, high, 256).output(0)
        scaling.output(0).replace(values)


def _sources(node: Any) -> list[Any]:
    """The nodes whose values this one only moves; else itself."""
    kind, inputs = node.get_type_name(), [value.get_node() for value in node.input_values()]
    moved = {"Concat": inputs, "MaxPool": inputs[:1], "Interpolate": inputs[:1]}
    return [source for each in moved.get(kind, ()) for source in _sources(each)] or [node]


def _limits(node: Any) -> tuple[float, ...] | None:
    """The lowest and the highest level of a quantiser."""
    if node.get_type_name() != "FakeQuantize":
        return None
    return tuple(node.input_value(n).get_node().get_data().item() for n in (1, 2))


def _can_be_negative(node: Any) -> bool:
    limits = _limits(node)
    return limits[0] < 0 if limits else node.get_type_name() not in ("Relu", "Clamp")


def _skip_last_transposes(model: Any) -> None:
    for result in model.get_results():
        value = result.input_value(0)
        last, own = value.get_node(), value.get_names()
        if last.get_type_name() == "Transpose" and (
            last.input_value(1).get_node().get_data().tolist() == [0, 2, 1]
        ):
            result.input(0).replace_source_output(last.input_value(0))
            result.output(0).set_names({name + SWAPPED for name in own})
