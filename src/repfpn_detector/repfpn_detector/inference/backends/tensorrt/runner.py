"""Running an engine: buffers pinned once, one stream, and one CUDA graph launch a frame."""

from __future__ import annotations

import ctypes
import weakref
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends.cache import UnloadableEngineError
from repfpn_detector.inference.backends.protocol import INPUT
from repfpn_detector.inference.backends.tensorrt.builder import logger_of
from repfpn_detector.inference.backends.tensorrt.cuda import call, runtime


class _Buffer(NamedTuple):
    host: NDArray[Any]
    """Pinned. An Orin's GPU reads pinned memory uncached, so the engine works on `device`."""
    device: int


class TensorRTBackend:
    """One engine on the first GPU."""

    def __init__(self, trt: Any, engine: bytes, description: str) -> None:
        self.description = description
        self._logger = logger_of(trt)
        with ExitStack() as held:
            self._context = self._deserialise(trt, engine, held)
            self._stream = call("cudaStreamCreateWithFlags", runtime.cudaStreamNonBlocking)
            held.callback(runtime.cudaStreamDestroy, self._stream)
            self._buffers = self._allocate(trt, held)
            self._graph = self._capture(held)
            # Releases ignore their status: after a fault each one fails, and all must be tried.
            self._release = weakref.finalize(self, held.pop_all().close)
        self.input: Pixels = self._buffers[INPUT].host[0]
        self._outputs = {name: b.host for name, b in self._buffers.items() if name != INPUT}

    def run(self) -> dict[str, Floats]:
        if not self._release.alive:
            raise BackendError("the detector is closed")
        call("cudaGraphLaunch", self._graph, self._stream)
        call("cudaStreamSynchronize", self._stream)
        return self._outputs

    def close(self) -> None:
        self.input, self._outputs, self._buffers = self.input.copy(), {}, {}
        self._context = None
        self._release()

    def _deserialise(self, trt: Any, serialised: bytes, held: ExitStack) -> Any:
        try:
            loader = trt.Runtime(self._logger)
        except TypeError:  # How the bindings say that the constructor returned null.
            raise self._logger.failure("start its runtime") from None
        engine = loader.deserialize_cuda_engine(serialised)
        if engine is None:
            raise UnloadableEngineError(str(self._logger.failure("load the engine")))
        context = engine.create_execution_context()
        if context is None:
            raise self._logger.failure("make an execution context")
        # A list drops its items from the last to the first, the order that TensorRT requires.
        held.callback([loader, engine, context].clear)
        return context

    def _allocate(self, trt: Any, held: ExitStack) -> dict[str, _Buffer]:
        engine, buffers = self._context.engine, {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            kind, wanted = (np.uint8, trt.uint8) if name == INPUT else (np.float32, trt.float32)
            if engine.get_tensor_dtype(name) != wanted:
                raise BackendError(f"the engine's tensor '{name}' is not {np.dtype(kind)}")
            shape = tuple(engine.get_tensor_shape(name))
            size = int(np.prod(shape)) * np.dtype(kind).itemsize
            host = int(call("cudaHostAlloc", size, runtime.cudaHostAllocDefault))
            held.callback(runtime.cudaFreeHost, host)
            device = int(call("cudaMalloc", size))
            held.callback(runtime.cudaFree, device)
            if not self._context.set_tensor_address(name, device):
                raise self._logger.failure(f"bind the tensor '{name}'")
            memory = (ctypes.c_uint8 * size).from_address(host)
            buffers[name] = _Buffer(np.frombuffer(memoryview(memory), kind).reshape(shape), device)
        return buffers

    def _enqueue(self) -> None:
        """Upload, infer and download, on the stream."""
        kinds, image = runtime.cudaMemcpyKind, self._buffers[INPUT]
        upload = image.device, image.host.ctypes.data, image.host.nbytes
        call("cudaMemcpyAsync", *upload, kinds.cudaMemcpyHostToDevice, self._stream)
        if not self._context.execute_async_v3(int(self._stream)):
            raise self._logger.failure("run the engine")
        for name, (host, device) in self._buffers.items():
            if name != INPUT:
                download = host.ctypes.data, device, host.nbytes
                call("cudaMemcpyAsync", *download, kinds.cudaMemcpyDeviceToHost, self._stream)

    def _capture(self, held: ExitStack) -> Any:
        # The first run does set-up work, which cannot be captured.
        self._enqueue()
        call("cudaStreamSynchronize", self._stream)
        mode = runtime.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        call("cudaStreamBeginCapture", self._stream, mode)
        try:
            self._enqueue()
        except BaseException:
            status, partial = runtime.cudaStreamEndCapture(self._stream)
            if status == runtime.cudaError_t.cudaSuccess:
                runtime.cudaGraphDestroy(partial)
            raise
        graph = call("cudaStreamEndCapture", self._stream)
        held.callback(runtime.cudaGraphDestroy, graph)
        launchable = call("cudaGraphInstantiate", graph, 0)
        held.callback(runtime.cudaGraphExecDestroy, launchable)
        return launchable
