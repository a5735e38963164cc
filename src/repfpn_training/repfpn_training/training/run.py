"""A training run: epochs, validation and checkpoints in one folder."""

from __future__ import annotations

import json
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from rich import progress as bars

from repfpn_detector import Detector
from repfpn_detector.errors import InputError
from repfpn_detector.scoring import FAINTEST_SCORE, Precision, score
from repfpn_training.checkpoint import AVERAGE, Checkpoint, Header, Progress
from repfpn_training.config import Config
from repfpn_training.data.batches import Batch, Batches
from repfpn_training.data.dataset import Dataset
from repfpn_training.data.sample import Sample
from repfpn_training.evaluation import predict
from repfpn_training.model.network import Network
from repfpn_training.torch_backend import TorchBackend
from repfpn_training.training.anchors import fit_anchors
from repfpn_training.training.learner import Learner

LAST = "last.safetensors"
BEST = "best.safetensors"
HISTORY = "history.jsonl"

STAGE_VALIDATION_INTERVAL = 8
"""Epochs between validations while the images are still smaller than the network's input."""


class Run:
    def __init__(self, dataset: Dataset, config: Config, folder: Path) -> None:
        self.folder = folder
        self.config = config
        self.validation = dataset.frames("val")
        frames = dataset.frames("train")
        self.header = Header(
            config=config,
            classes=dataset.classes,
            dataset=str(dataset.root.resolve()),
            training_images=len(frames),
            progress=Progress(),
        )
        size = config.network.input_size
        samples = [Sample.of_frame(f, size) for f in bars.track(frames, "Reading", transient=True)]
        boxes = np.concatenate([sample.targets()[0] for sample in samples])
        if not len(boxes):
            raise InputError(f"the training frames of {dataset.root} have no labelled tool")
        self.batches = Batches(samples, config)

        torch.manual_seed(config.schedule.seed)
        network = Network(config.network, len(dataset.classes))
        network.head.anchors.copy_(torch.from_numpy(fit_anchors(boxes)))
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.learner = Learner(network, config, len(dataset.classes), device)

    @classmethod
    def resume(cls, dataset: Dataset, folder: Path) -> Run:
        """Go on from the last finished epoch, with the run's own config."""
        last = Checkpoint.load(folder / LAST)
        if len(dataset.frames("train")) != last.header.training_images:
            raise InputError(f"{folder} was trained on other data, from {last.header.dataset}")
        run = cls(dataset, last.header.config, folder)
        run.header.progress = last.header.progress
        run.learner.restore(last.groups)
        return run

    @property
    def done(self) -> float:
        """The share of the run that has passed."""
        schedule, progress = self.config.schedule, self.header.progress
        if schedule.minutes:
            return progress.seconds / (60 * schedule.minutes)
        return progress.step / (schedule.epochs * self.batches.per_epoch)

    def fit(self) -> None:
        columns = (*bars.Progress.get_default_columns(), bars.TimeElapsedColumn())
        with bars.Progress(*columns, speed_estimate_period=300) as bar:
            bar.update(bar.add_task("Training", total=1), completed=self.done)
            bar.print(f"Training on {self.learner.device} in {self.learner.precision}")
            while self.done < 1:
                record = self.epoch(bar)
                line = "  ".join(f"{name} {value:.4g}" for name, value in record.items())
                bar.print(line, soft_wrap=True)

    def epoch(self, bar: bars.Progress | None = None) -> dict[str, float]:
        """Train, validate and save once; gives what was added to the history."""
        progress = self.header.progress
        origin = time.monotonic() - progress.seconds
        first_step, losses = progress.step, Counter[str]()
        for _ in range(self.batches.per_epoch):
            batch = Batch.of(self.batches.draw(progress.step, self.done), self.learner.device)
            losses.update(self.learner.step(batch, progress.step, self.done))
            progress.step += 1
            progress.seconds = time.monotonic() - origin
            if bar:
                bar.update(bar.task_ids[0], completed=self.done)
            if self.done >= 1:
                break
        progress.epoch += 1
        record = {"epoch": progress.epoch, "minutes": progress.seconds / 60}
        record |= {name: total / (progress.step - first_step) for name, total in losses.items()}

        self.folder.mkdir(parents=True, exist_ok=True)
        full_size = self.batches.size_at(self.done) == self.config.network.input_size
        if full_size or self.done >= 1 or progress.epoch % STAGE_VALIDATION_INTERVAL == 0:
            precision = self._validate()
            record |= {"mAP50": precision.map50, "mAP50:95": precision.map50_95}
        progress.seconds = time.monotonic() - origin
        Checkpoint(self.header, self.learner.state()).save(self.folder / LAST)
        with (self.folder / HISTORY).open("a") as history:
            print(json.dumps(record), file=history)
        return record

    def _validate(self) -> Precision:
        """Score the averaged weights, and keep them if they are the best so far."""
        progress, average = self.header.progress, self.learner.average
        detector = Detector(TorchBackend(average.fused()), self.header.classes, FAINTEST_SCORE)
        precision = score(predict(detector, self.validation)).every_class
        if progress.best_map50_95 is None or precision.map50_95 >= progress.best_map50_95:
            progress.best_epoch, progress.best_map50_95 = progress.epoch, precision.map50_95
            Checkpoint(self.header, {AVERAGE: average.state_dict()}).save(self.folder / BEST)
        return precision
