"""What a run checks of its data before it starts or goes on."""

from __future__ import annotations

import logging
from pathlib import Path

from repfpn_detector.errors import InputError
from repfpn_detector.inference.suppression import MOST_TOOLS
from repfpn_training.checkpoint import Header
from repfpn_training.data.dataset import Dataset
from repfpn_training.data.sample import SMALLEST_TOOL
from repfpn_training.data.store import Store
from repfpn_training.data.tissue import Tissue

log = logging.getLogger(__name__)


def refuse_other_data(folder: Path, old: Header, dataset: Dataset, tissue: Tissue | None) -> None:
    sizes = len(dataset.frames("train")), dataset.classes
    if dataset.differs_from(old.fingerprint) or sizes != (old.training_images, old.classes):
        raise InputError(f"{folder} was trained on other data, from {old.dataset}")
    if tissue and (
        len(tissue.pictures) != old.tissue_images
        or old.tissue_fingerprint not in (None, tissue.fingerprint)
    ):
        used = f"other tissue, from {old.tissue}" if old.tissue else "no --tissue"
        raise InputError(f"{folder} was trained with {used}")


def warn_of_data(dataset: Dataset, store: Store) -> None:
    trained = {frame.path for frame in dataset.frames("train")}
    if shared := sum(frame.path in trained for frame in dataset.frames("val")):
        log.warning("%d frames both train and validate, which flatters the scores", shared)
    if store.most_tools > MOST_TOOLS:
        log.warning(
            "A frame has %d tools; a model reports %d at most", store.most_tools, MOST_TOOLS
        )
    if store.too_small:
        share = f"{SMALLEST_TOOL:.2%}"
        log.warning(
            "%d boxes are not learnt: they cover under %s of the picture", store.too_small, share
        )
