"""The CPU runtime."""

from __future__ import annotations

import sys

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends.protocol import INPUT

# Importing OpenVINO sends a usage event unless its telemetry package fails to import.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402


class OpenVinoBackend:
    """Runs 16-bit weights in float32, or in bfloat16 on a processor that has it."""

    def __init__(self, graph: bytes, precision: str) -> None:
        core = openvino.Core()
        # Pinned threads cannot move away from the cores that a camera driver keeps busy.
        settings = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
        try:
            model = core.compile_model(core.read_model(graph), "CPU", settings)
        except RuntimeError as error:
            raise BackendError(f"OpenVINO cannot load the graph: {error}") from None
        processor = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.description = f"OpenVINO {precision} on {processor}"
        self._request = model.create_infer_request()
        self.input: Pixels = self._request.get_tensor(INPUT).data[0]
        self._outputs: dict[str, Floats] = {
            name: self._request.get_tensor(port).data
            for port in model.outputs
            for name in port.get_names()
        }

    def run(self) -> dict[str, Floats]:
        if self._request is None:
            raise BackendError("the detector is closed")
        try:
            self._request.infer(share_outputs=True)
        except RuntimeError as error:
            raise BackendError(f"{self.description} failed: {error}") from None
        return self._outputs

    def close(self) -> None:
        self.input, self._outputs, self._request = self.input.copy(), {}, None
