"""From a graph to a running engine, through the cache."""

from __future__ import annotations

from collections.abc import Callable

from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends.cache import EngineCache
from repfpn_detector.inference.backends.tensorrt.builder import OPTIONS, build_engine

try:
    import tensorrt
except (ImportError, OSError) as error:
    raise BackendError(
        f"TensorRT cannot be imported ({error}). On a Jetson it comes with JetPack: a venv needs "
        "--system-site-packages, and a container the NVIDIA runtime"
    ) from None

from repfpn_detector.inference.backends.tensorrt.cuda import device_name
from repfpn_detector.inference.backends.tensorrt.runner import TensorRTBackend

OLDEST = (10, 3)


def engine_cache(graph: bytes) -> EngineCache:
    """Where this machine keeps the graph's engine."""
    return EngineCache(graph, f"{tensorrt.__version__}; {device_name()}; {OPTIONS}")


def load_tensorrt(graph: bytes, precision: str, report: Callable[[str], None]) -> TensorRTBackend:
    """Builds the engine unless the cache has it."""
    version = tensorrt.__version__
    if tuple(map(int, version.split(".")[:2])) < OLDEST:
        raise BackendError(f"TensorRT {version} is too old: 10.3 (JetPack 6.1) or later is needed")
    cache = engine_cache(graph)
    description = f"TensorRT {version} {precision} on {device_name()}"
    return cache.obtain(
        lambda: build_engine(tensorrt, graph, report, cache.timings),
        lambda engine: TensorRTBackend(tensorrt, engine, description),
        report,
    )
