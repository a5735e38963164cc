"""Other people's weights, from a file or the Hugging Face hub, and the input that they expect."""

from __future__ import annotations

import os
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from repfpn_detector.errors import RepFPNError

IMAGENET_MEAN = (0.406, 0.456, 0.485)
IMAGENET_DEVIATION = (0.225, 0.224, 0.229)
"""Both in BGR order."""


def read_weights(source: str, setting: str) -> dict[str, Tensor]:
    """A safetensors file, or that of the hub's repository of this name, as `setting` gave it."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        local = Path(source).is_file()
        return load_file(source if local else hf_hub_download(source, "model.safetensors"))
    except (OSError, ValueError, SafetensorError) as error:
        raise RepFPNError(
            f"cannot get the pretrained weights {source} ({str(error).splitlines()[0]}). "
            f"Without a network, give {setting} the path of their model.safetensors, "
            "or start from a shipped model with --from endovis17"
        ) from None
