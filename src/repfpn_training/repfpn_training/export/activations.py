"""Looking inside a graph while it runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import onnx

from repfpn_detector import Detector
from repfpn_detector.arrays import Floats, Pixels
from repfpn_detector.inference.backends.openvino import OpenVinoBackend


def activations(
    model: onnx.ModelProto, names: Iterable[str], images: Iterable[Pixels]
) -> Iterator[Mapping[str, Floats]]:
    """The named (1, channels, rows, columns) tensors for each image, valid until the next."""
    tapped = onnx.ModelProto()
    tapped.CopyFrom(model)
    tapped.graph.output.extend(onnx.ValueInfoProto(name=name) for name in set(names))
    detector = Detector(OpenVinoBackend(tapped.SerializeToString(), "fp32"), (), confidence=1)
    for image in images:
        detector.prepare(image)
        yield detector.backend.run()
