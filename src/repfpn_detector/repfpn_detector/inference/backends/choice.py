"""Choosing a runtime for this machine, and loading a bundle into it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from repfpn_detector.errors import InputError
from repfpn_detector.inference import probe
from repfpn_detector.inference.backends import hardware
from repfpn_detector.inference.backends.protocol import Backend
from repfpn_detector.inference.bundle import Bundle, Precision

BackendName = Literal["auto", "tensorrt", "openvino"]
PrecisionName = Literal["auto", "fp16", "int8"]
Report = Callable[[str], None]
"""Takes a line of news for the user. What it raises cancels the work in hand."""

log = logging.getLogger(__name__)


def open_backend(
    bundle: Bundle, backend: str = "auto", precision: str = "auto", report: Report = log.info
) -> Backend:
    """A runtime that has loaded the bundle and passed the self-check."""
    backend, precision = backend.lower(), precision.lower()
    for kind, name, names in (
        ("backend", backend, get_args(BackendName)),
        ("precision", precision, get_args(PrecisionName)),
    ):
        if name not in names:
            raise InputError(f"there is no {kind} '{name}': choose from {', '.join(names)}")
    if backend == "auto":
        backend, reason = _automatic()
        report(f"Backend: {backend}, because {reason}")

    image = bundle.probe()
    chosen: Precision = "int8" if precision == "int8" else "fp16"
    loaded: Backend
    if backend == "tensorrt":
        from repfpn_detector.inference.backends.tensorrt.loading import load_tensorrt

        loaded = load_tensorrt(bundle.graph(chosen), chosen, report)
    else:
        from repfpn_detector.inference.backends.openvino import OpenVinoBackend

        if precision == "auto" and "int8" in bundle.manifest.graphs:
            chosen = "int8"
        loaded = OpenVinoBackend(bundle.graph(chosen), chosen, cached=report)
    try:
        probe.check(loaded, image, bundle.manifest.graphs[chosen].probe)
        report(f"{bundle.manifest.name} runs in {loaded.description}; self-check passed")
    except BaseException:
        loaded.close()
        raise
    return loaded


def prepare_engine(bundle: Bundle, precision: Precision, *, rebuild: bool = False) -> Path:
    """Build the bundle's TensorRT engine unless it is cached, check it, and give its path."""
    from repfpn_detector.inference.backends.tensorrt.loading import engine_cache

    cache = engine_cache(bundle.graph(precision))
    if rebuild:
        cache.discard()
    open_backend(bundle, "tensorrt", precision).close()
    return cache.engine


def _automatic() -> tuple[str, str]:
    """A Jetson never falls back to its CPU, which is too slow for a robot to be steered by."""
    if hardware.is_jetson():
        return "tensorrt", "this is a Jetson"
    if not hardware.has_nvidia_gpu():
        return "openvino", "there is no NVIDIA GPU"
    if not find_spec("tensorrt"):
        return "openvino", "TensorRT is not installed; install it to use the NVIDIA GPU"
    return "tensorrt", "there is an NVIDIA GPU"
