"""A PyTorch network behind `Detector`, so that a checkpoint is scored just as a bundle is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from repfpn_detector import Detector
from repfpn_detector.arrays import Floats
from repfpn_detector.scoring import FAINTEST_SCORE
from repfpn_training.model.network import Network


class TorchBackend:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._device = next(network.parameters()).device
        self.description = f"PyTorch on {self._device}, float32"
        self.input = np.zeros((*network.input_size[::-1], 3), np.uint8)

    def run(self) -> dict[str, Floats]:
        with torch.inference_mode():
            outputs = self._network(torch.from_numpy(self.input[None]).to(self._device))
        return {name: output.cpu().numpy() for name, output in outputs.items()}

    def close(self) -> None:
        """The network belongs to the caller."""


def torch_detector(
    network: Network, classes: Sequence[str], confidence: float = FAINTEST_SCORE
) -> Detector:
    """It runs a fused copy of the network, on the network's device."""
    backend = TorchBackend(network.fused())
    return Detector(backend, classes, confidence, finds_tips=network.tips, stretch=network.stretch)
