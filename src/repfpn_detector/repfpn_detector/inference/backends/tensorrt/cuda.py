"""The CUDA runtime, with every status checked."""

from __future__ import annotations

from typing import Any

from repfpn_detector.errors import BackendError

try:
    from cuda.bindings import runtime
except ImportError as error:
    raise BackendError(
        f"the TensorRT backend needs the Python package cuda-bindings, in the major version of "
        f"this machine's CUDA (see docs/install.md): {error}"
    ) from None

__all__ = ["call", "device_name", "runtime"]


def call(name: str, *arguments: Any) -> Any:
    """Call a runtime function; gives what it returns after the status, if anything."""
    try:
        status, *results = getattr(runtime, name)(*arguments)
    except RuntimeError as error:  # The bindings could not load a library.
        raise BackendError(f"{name} failed: {error}") from None
    if status != runtime.cudaError_t.cudaSuccess:
        raise BackendError(f"{name} failed: {status.name}")
    return results[0] if results else None


def device_name() -> str:
    """The first GPU, in enough detail to tell an Orin's 32 GB and 64 GB modules apart."""
    device = call("cudaGetDeviceProperties", 0)
    name = device.name.split(b"\0")[0].decode()
    return f"{name} (sm_{device.major}{device.minor}, {device.multiProcessorCount} SMs)"
