"""Checkpoints: a safetensors file whose metadata says what it is. Nothing is pickled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from repfpn_detector.errors import BundleError, describe
from repfpn_detector.files import replace_file
from repfpn_detector.media.endovis import CLASSES
from repfpn_training.config import Config
from repfpn_training.model.network import Network

FORMAT_VERSION = 6
"""Each adds only settings and header fields, whose defaults describe the earlier ones."""
ENDOVIS_LICENCE = "CC BY-NC 4.0, as EndoVis 2017 is: non-commercial use only"
AVERAGE = "average"
"""The group of tensors that every checkpoint has: the network to use."""


class Progress(BaseModel):
    step: int = 0
    epoch: int = 0
    seconds: float = 0.0
    best_epoch: int | None = None
    best_map50_95: float | None = None


class Header(BaseModel):
    config: Config
    classes: tuple[str, ...]
    dataset: str
    """The folder that was trained on."""
    training_images: int
    progress: Progress
    tips: bool = False
    """Whether the labels marked any jaws."""
    left_out: tuple[str, ...] = ()
    """The whole videos that validate in place of the data set's own split."""
    tissue: str | None = None
    """The folder of pictures with no tool that served as backgrounds."""
    tissue_images: int = 0
    tissue_fingerprint: str | None = None
    fingerprint: str | None = None
    """Of the data set's images, so that a run is never resumed on others."""
    started_from: str | None = None
    licence: str | None = None
    """That of the model that it started from."""

    @property
    def terms(self) -> str:
        """The licence that the weights inherit."""
        own = "Not stated: that of the training data"
        return ENDOVIS_LICENCE if self.classes == CLASSES else self.licence or own


@dataclass(frozen=True)
class Checkpoint:
    header: Header
    groups: Mapping[str, Mapping[str, Tensor]]

    def network(self) -> Network:
        network = Network(
            self.header.config.network, len(self.header.classes), tips=self.header.tips
        )
        network.load_state_dict(self.groups[AVERAGE])
        return network.eval()

    def save(self, path: Path) -> None:
        """Replace the file in one step, so that a kill leaves the previous one whole."""
        tensors = {
            f"{group}/{name}": tensor.contiguous().cpu()
            for group, members in self.groups.items()
            for name, tensor in members.items()
        }
        metadata = {"format_version": str(FORMAT_VERSION), "header": self.header.model_dump_json()}
        replace_file(path, save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        if not path.is_file():
            raise BundleError(f"there is no checkpoint file {path}")
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                version = metadata.get("format_version")
                if version is None:
                    raise BundleError(f"{path} is not a RepFPN checkpoint")
                if version not in map(str, range(1, FORMAT_VERSION + 1)):
                    raise BundleError(f"{path} has format {version}: it needs a newer RepFPN")
                for key in file.keys():  # noqa: SIM118
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
            return cls(Header.model_validate_json(metadata.get("header", "")), groups)
        except SafetensorError as error:
            raise BundleError(f"{path} is damaged or is not a checkpoint: {error}") from None
        except ValidationError as error:
            raise BundleError(f"{path} has a damaged header: {describe(error)}") from None
