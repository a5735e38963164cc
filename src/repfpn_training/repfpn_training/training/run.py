"""A training run: epochs, validation and checkpoints in one folder."""

from __future__ import annotations

import itertools
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import torch
from rich import progress as bars
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from repfpn_detector.errors import BackendError, InputError
from repfpn_detector.labels import LabelledFrame
from repfpn_detector.media.endovis import CLASSES
from repfpn_detector.scoring import Precision, Predictions, score
from repfpn_training.checkpoint import AVERAGE, Checkpoint, Header, Progress
from repfpn_training.config import Config
from repfpn_training.data.batches import FORK, Batches, one_thread
from repfpn_training.data.dataset import Dataset, read_all
from repfpn_training.data.store import Store
from repfpn_training.data.targets import Batch
from repfpn_training.data.tissue import read_tissue
from repfpn_training.evaluation.outcomes import predict
from repfpn_training.team import Team
from repfpn_training.torch_backend import torch_detector
from repfpn_training.training.data_checks import refuse_other_data, warn_of_data
from repfpn_training.training.learner import DivergenceError, Learner
from repfpn_training.training.starting import StartingModel, first_network

LAST = "last.safetensors"
BEST = "best.safetensors"
HISTORY = "history.jsonl"

STAGE_VALIDATION_INTERVAL = 8
"""Epochs between validations while the images are still smaller than the network's input."""
ALONE = Team()


class Run:
    def __init__(
        self,
        dataset: Dataset,
        config: Config,
        folder: Path,
        start: StartingModel | Checkpoint | None = None,
        team: Team = ALONE,
        tissue: Path | None = None,
    ) -> None:
        """`start` is a model to fine-tune, or this run's own last checkpoint to go on from."""
        self.folder, self.config, self.team = folder, config, team
        self.validation, frames = dataset.frames("val"), dataset.frames("train")
        if min(config.schedule.batch_size, len(frames)) < 2 * team.size:
            raise InputError(
                "each process needs two frames a batch: add frames, or raise batch_size"
            )
        if isinstance(start, Checkpoint) and start.header.tissue:
            tissue = tissue or Path(start.header.tissue)
        bare = read_tissue(tissue, config.network.input_size, dataset) if tissue else None
        backgrounds = bare.pictures if bare else []
        if isinstance(start, Checkpoint):
            refuse_other_data(folder, start.header, dataset, bare)
        everything = [*frames, *self.validation]
        reading = iter(
            bars.track(
                read_all(everything),
                "Reading",
                len(everything),
                transient=True,
                disable=not team.leads,
            )
        )
        store = Store(config.network, len(dataset.classes))
        store.fill(itertools.islice(reading, len(frames)))
        if team.leads:
            warn_of_data(dataset, store)
        for split, tools in ("train", store.boxes), ("val", sum(len(t) for *_, t in reading)):
            if not tools:
                raise InputError(f"the split {split} of {dataset.root} has no labelled tool")
        self.header = Header(
            config=config,
            classes=dataset.classes,
            dataset=str(dataset.root.resolve()),
            left_out=dataset.left_out,
            training_images=len(frames),
            tissue=str(bare.folder) if bare else None,
            tissue_fingerprint=bare.fingerprint if bare else None,
            tissue_images=len(backgrounds),
            fingerprint=dataset.fingerprint(),
            tips=store.has_tips,
            progress=Progress(),
        )
        # Boxes alone may enclose only the working ends, where simulated ones hold the shaft too.
        simulate = dataset.classes == CLASSES and store.has_tips
        self.batches = Batches(store, config, backgrounds, simulate=simulate)

        torch.manual_seed(config.schedule.seed)
        if isinstance(start, Checkpoint):
            network = start.network().train()
        else:
            images = self.batches[0, 1.0, ALONE].images
            network = first_network(config.network, dataset.classes, store, images, start)
            if start:
                self.header.started_from, self.header.licence = start.name, start.licence
        self.learner = Learner(network, config, len(dataset.classes), team)
        if isinstance(start, Checkpoint):
            places = self.header.model_dump(
                include={"dataset", "tissue", "fingerprint", "tissue_fingerprint"}
            )
            self.header = start.header.model_copy(update=places)
            self.learner.restore(start.groups)

    @property
    def done(self) -> float:
        """The share of the run that has passed."""
        return self._share(self.header.progress.step)

    def fit(self) -> tuple[int | None, Path]:
        """Train to the end; gives the best epoch and its checkpoint."""
        columns = (*bars.Progress.get_default_columns(), bars.TimeElapsedColumn())
        with bars.Progress(*columns, speed_estimate_period=300, disable=not self.team.leads) as bar:
            bar.update(bar.add_task("Training", total=1), completed=self.done)
            bar.console.quiet = not self.team.leads
            where = f"{self.team.size} x {self.team.device.type}"
            bar.print(f"Training on {where} in {self.learner.precision}")
            while self.done < 1:
                record = self.epoch(bar)
                line = "  ".join(f"{name} {value:.4g}" for name, value in record.items())
                bar.print(line, soft_wrap=True)
        return self.header.progress.best_epoch, self.folder / BEST

    def epoch(self, bar: bars.Progress | None = None) -> dict[str, float]:
        """Train, validate and save once; gives the epoch's line of the history."""
        progress = self.header.progress
        origin = time.monotonic() - progress.seconds
        first_step, losses = progress.step, Counter[str]()
        for batch in itertools.islice(self._loader, self.batches.per_epoch):
            losses.update(self.learner.step(batch, progress.step, self.done))
            progress.step += 1
            progress.seconds = self.team.agree(time.monotonic() - origin)
            if bar:
                bar.update(bar.task_ids[0], completed=self.done)
            if self.done >= 1:
                break
        progress.epoch += 1
        record = {"epoch": progress.epoch, "minutes": progress.seconds / 60}
        record |= {name: total / (progress.step - first_step) for name, total in losses.items()}
        if self.team.leads:
            self._record(record)
        if self.done < 1:  # Validation's time must not end a run whose last epoch is then unscored.
            progress.seconds = self.team.agree(time.monotonic() - origin)
            if minutes := self.config.schedule.minutes:
                progress.seconds = min(progress.seconds, 60 * minutes - 1e-3)
        return record

    def _share(self, step: int) -> float:
        schedule = self.config.schedule
        if schedule.minutes:
            return self.header.progress.seconds / (60 * schedule.minutes)
        return step / (schedule.epochs * self.batches.per_epoch)

    @cached_property
    def _loader(self) -> Iterator[Batch]:
        asked = self.config.schedule.workers
        workers = self.team.loaders if asked is None else asked
        if workers > 1:
            self.batches.prepare(workers)
        steps = itertools.count(self.header.progress.step)
        loader: DataLoader[Batch] = DataLoader(
            self.batches,
            batch_size=None,
            sampler=((step, self._share(step), self.team) for step in steps),
            num_workers=workers,
            multiprocessing_context=FORK if workers else None,
            pin_memory=self.team.device.type == "cuda",
            worker_init_fn=one_thread,
        )
        return iter(loader)

    def _record(self, record: dict[str, float]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        progress = self.header.progress
        full_size = self.batches.size_at(self.done) == self.config.network.input_size
        interval = self.config.schedule.validate_every if full_size else STAGE_VALIDATION_INTERVAL
        validated = self.done >= 1 or progress.epoch % interval == 0
        if not validated and progress.epoch % self.config.schedule.save_every:
            return
        # An epoch that is only saved tries one frame, lest it replace a network that works.
        predictions = self._predict(self.validation if validated else self.validation[:1])
        if validated:
            precision = self._validate(predictions)
            record |= {"mAP50": precision.map50, "mAP50:95": precision.map50_95}
        Checkpoint(self.header, self.learner.state()).save(self.folder / LAST)
        with (self.folder / HISTORY).open("a") as history:
            print(json.dumps(record), file=history)
        for name in record.keys() - {"epoch", "minutes"}:
            group = "validation" if name.startswith("mAP") else "loss"
            self._curves.add_scalar(f"{group}/{name}", record[name], progress.epoch)
        self._curves.flush()

    @cached_property
    def _curves(self) -> SummaryWriter:
        return SummaryWriter(self.folder)

    def _predict(self, frames: Sequence[LabelledFrame]) -> Predictions:
        try:
            return predict(torch_detector(self.learner.average, self.header.classes), frames)
        except BackendError:
            epoch = self.header.progress.epoch
            raise DivergenceError(f"the answers are not finite after epoch {epoch}") from None

    def _validate(self, predictions: Predictions) -> Precision:
        """Score the averaged weights, and keep them if they are the best so far.

        By the top class: scoring every class would favour an early epoch that misnames its tools.
        """
        progress, average = self.header.progress, self.learner.average
        precision = score(predictions).top_class
        if progress.best_map50_95 is None or precision.map50_95 >= progress.best_map50_95:
            progress.best_epoch, progress.best_map50_95 = progress.epoch, precision.map50_95
            Checkpoint(self.header, {AVERAGE: average.state_dict()}).save(self.folder / BEST)
        return precision
