"""The CPU runtime."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends.cache import EngineCache
from repfpn_detector.inference.backends.openvino_graph import SWAPPED, Compiler
from repfpn_detector.inference.backends.protocol import INPUT


class OpenVinoBackend:
    def __init__(
        self, graph: bytes, precision: str, *, cached: Callable[[str], None] | None = None
    ) -> None:
        """With `cached`, which takes the cache's news, the compiled graph is kept for next time."""
        compiler = Compiler()
        try:
            model = _cached(compiler, graph, cached) if cached else compiler.compile(graph)
        except RuntimeError as error:
            raise BackendError(f"OpenVINO cannot load the graph: {error}") from None
        self.description = f"OpenVINO {precision} on {compiler.processor}"
        self._request = model.create_infer_request()
        self.input: Pixels = self._request.get_tensor(INPUT).data[0]
        self._outputs: dict[str, Floats] = {}
        for port in model.outputs:
            values = self._request.get_tensor(port).data
            for name in port.get_names():
                own = values.swapaxes(1, 2) if name.endswith(SWAPPED) else values
                self._outputs[name.removesuffix(SWAPPED)] = own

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


def _cached(compiler: Compiler, graph: bytes, report: Callable[[str], None]) -> Any:
    """Compiling takes only a second, so a cache that cannot be used does not stop a start."""
    with suppress(OSError, RuntimeError, BackendError):
        cache = EngineCache(graph, compiler.platform, ".openvino")
        return cache.obtain(lambda: compiler.build(graph), compiler.load, report)
    return compiler.compile(graph)
