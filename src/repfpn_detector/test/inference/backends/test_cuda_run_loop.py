"""Our CUDA calls on a real GPU, without TensorRT: a device-to-device copy takes the engine's place.

They say nothing of the calls to TensorRT, which test_tensorrt_on_gpu.py makes.
"""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends import hardware
from repfpn_detector.inference.backends.protocol import BOXES, INPUT

pytestmark = pytest.mark.skipif(not hardware.has_nvidia_gpu(), reason="no NVIDIA GPU")

SHAPES = {INPUT: (1, 2048, 2048, 3), BOXES: (1, 2048, 512, 3)}


@pytest.fixture
def cuda():
    pytest.importorskip("cuda.bindings")
    from repfpn_detector.inference.backends.tensorrt import cuda

    return cuda


@pytest.fixture
def copier(cuda):
    """Makes a backend whose output is its input's bytes; its engine can be run `runs` times."""
    from repfpn_detector.inference.backends.tensorrt.runner import TensorRTBackend

    def make(runs=2):
        addresses, allowed = {}, iter(range(runs))

        def execute(stream):
            size, kind = int(np.prod(SHAPES[INPUT])), cuda.runtime.cudaMemcpyKind
            copy = addresses[BOXES], addresses[INPUT], size, kind.cudaMemcpyDeviceToDevice
            cuda.call("cudaMemcpyAsync", *copy, stream)
            return next(allowed, None) is not None

        engine = SimpleNamespace(
            num_io_tensors=len(SHAPES),
            get_tensor_name=list(SHAPES).__getitem__,
            get_tensor_shape=SHAPES.get,
            get_tensor_dtype=lambda name: np.uint8 if name == INPUT else np.float32,
            create_execution_context=lambda: SimpleNamespace(
                engine=engine, set_tensor_address=addresses.setdefault, execute_async_v3=execute
            ),
        )

        class InPlaceOfTensorRT:
            ILogger, uint8, float32 = object, np.uint8, np.float32
            Runtime = staticmethod(
                lambda _: SimpleNamespace(deserialize_cuda_engine=lambda _: engine)
            )

        return TensorRTBackend(InPlaceOfTensorRT, b"", cuda.device_name())

    return make


def test_each_launch_answers_its_own_frame_from_any_thread(copier):
    backend, rng = copier(), np.random.default_rng(0)
    assert "sm_" in backend.description
    with ThreadPoolExecutor(1) as other_thread:
        for _ in range(10):
            backend.input[:] = frame = rng.integers(256, size=backend.input.shape, dtype=np.uint8)
            assert other_thread.submit(backend.run).result()[BOXES].tobytes() == frame.tobytes()
    backend.close()
    with pytest.raises(BackendError, match="closed"):
        backend.run()


def test_closing_and_failing_both_free_the_gpus_memory(copier, cuda):
    free = []
    for _ in range(10):
        copier().close()
        for runs in (0, 1):  # In the first run, and while the graph is captured.
            with pytest.raises(BackendError, match="could not run the engine"):
                copier(runs)
        free.append(cuda.call("cudaMemGetInfo"))
    assert free[-1] > free[1] - 20e6


def test_a_failed_call_names_its_status(cuda):
    with pytest.raises(BackendError, match="cudaMalloc failed: cudaErrorMemoryAllocation"):
        cuda.call("cudaMalloc", 1 << 50)
