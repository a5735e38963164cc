"""Augmented batches. Each is a function of the seed and its step, so a run can resume anywhere."""

from __future__ import annotations

import multiprocessing
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from torch.utils.data import Dataset

from repfpn_detector.arrays import Pixels
from repfpn_detector.simulation import Scene
from repfpn_training.config import Config
from repfpn_training.data import appearance, geometry
from repfpn_training.data.clutter import clutter
from repfpn_training.data.pasting import bare_tissue, paste
from repfpn_training.data.sample import Sample
from repfpn_training.data.store import Store
from repfpn_training.data.targets import Batch
from repfpn_training.data.tissue import spread
from repfpn_training.team import Team

FIRST_TRAINING_SCENE = 1_000_000
"""Lower seeds are left to the demo and the tests, which then show scenes never trained on."""
BARE_SCENE_INTERVAL = 3
BACKGROUNDS = 500
TISSUE_SHARE = 0.25
"""Of the frames show a given picture of tissue, if there are any."""
BARE_SHARE = 0.15
"""Of those get no tool."""
FORK = multiprocessing.get_context("fork")
"""Forked loaders share the frames; any other kind would each be sent a copy."""


class Batches(Dataset[Batch]):
    def __init__(
        self, samples: Store, config: Config, tissue: Sequence[Pixels] = (), *, simulate: bool
    ) -> None:
        """`simulate` says whether the classes are those that the simulated scene has."""
        self._tissue = tissue
        self.samples = samples
        self.config = config
        self.per_epoch = max(1, len(samples) // config.schedule.batch_size)
        self._simulate = simulate
        self._donors = list(samples.donors.values())
        self._scenes: dict[int, Sample] = {}
        self._backgrounds: dict[int, Pixels | None] = {}

    def __getitem__(self, key: tuple[int, float, Team]) -> Batch:
        return Batch.of(self.draw(*key))

    def prepare(self, processes: int) -> None:
        """Make now what each loader would otherwise have to make for itself."""
        config = self.config.augmentation
        if self._simulate and config.simulated:
            render = partial(_render, self.config.network.input_size)
            with FORK.Pool(processes, one_thread) as pool:
                self._scenes = dict(enumerate(pool.map(render, range(config.simulated_scenes))))

    def size_at(self, progress: float) -> tuple[int, int]:
        sizes = (stage.size for stage in self.config.schedule.stages if progress < stage.until)
        return next(sizes, self.config.network.input_size)

    def draw(self, step: int, progress: float, team: Team) -> list[Sample]:
        """A process's part of the batch for this step, when this share of the run has passed."""
        schedule = self.config.schedule
        epoch, position = divmod(step, self.per_epoch)
        order = np.random.default_rng([schedule.seed, 0, epoch]).permutation(len(self.samples))
        chosen = order[position * schedule.batch_size :][: schedule.batch_size].tolist()
        return [
            self._augment(
                self.samples[i], progress, np.random.default_rng([schedule.seed, 1, step, i])
            )
            for i in chosen[team.rank :: team.size]
        ]

    def _augment(self, sample: Sample, progress: float, rng: np.random.Generator) -> Sample:
        config, size = self.config.augmentation, self.size_at(progress)
        if rng.random() < config.blank:
            return Sample.empty(appearance.blank(size, rng))
        sample, chances = self._stage(sample, progress, rng)
        sample = geometry.warp(sample, size, config, rng)
        for change in (self._cluttered, appearance.tint, appearance.glints):
            if config.foreign and sample.boxes is None and rng.random() < config.foreign:
                on_tools = cv2.extractChannel(sample.labels, 0)
                changed = cv2.copyTo(sample.image, on_tools, change(sample.image, rng))
                sample = replace(sample, image=changed)
        for chance in chances:
            if rng.random() < chance:
                # A class first and then a tool of it, so that rare classes are pasted as often.
                of_class = self._donors[rng.integers(len(self._donors))]
                sample = paste(sample, of_class[rng.integers(len(of_class))], rng)

        image = appearance.recolour(sample.image, config.colour, rng)
        for degrade in appearance.DEGRADATIONS:
            if rng.random() < config.degrade:
                image = degrade(image, rng)
        sample = replace(sample, image=image)
        if rng.random() < 2 * config.degrade:
            return geometry.narrowed_view(sample, rng)
        return sample

    def _stage(
        self, sample: Sample, progress: float, rng: np.random.Generator
    ) -> tuple[Sample, list[float]]:
        """The frame or what takes its place, and the chance of each tool being pasted on it."""
        config, pasting = self.config.augmentation, bool(self._donors) and sample.boxes is None
        if self._simulate and progress >= config.simulated_from and rng.random() < config.simulated:
            scene = self._simulated(int(rng.integers(config.simulated_scenes)))
            return scene, [] if scene.class_ids else [config.paste / 1.5] * 2 * pasting
        if self._tissue and rng.random() < TISSUE_SHARE:
            filled = pasting and rng.random() > BARE_SHARE
            picture = self._tissue[int(rng.integers(len(self._tissue)))]
            return Sample.empty(spread(picture, self.size_at(progress), rng)), [0.75] * 4 * filled
        if pasting and rng.random() < config.transplant:
            tissue = self._background(int(rng.integers(BACKGROUNDS)))
            if tissue is not None:
                return Sample.empty(tissue), [0.85] * 4
        return sample, [config.paste, config.paste**2] * pasting

    def _cluttered(self, image: Pixels, rng: np.random.Generator) -> Pixels:
        if self._tissue:
            return clutter(image, self._tissue[int(rng.integers(len(self._tissue)))], rng)
        tissue = self._background(int(rng.integers(BACKGROUNDS)))
        return image if tissue is None else clutter(image, tissue, rng)

    def _background(self, number: int) -> Pixels | None:
        if number not in self._backgrounds:
            rng = np.random.default_rng([self.config.schedule.seed, 2, number])
            indices = rng.integers(len(self.samples), size=16).tolist()
            self._backgrounds[number] = bare_tissue(self.samples[index] for index in indices)
        return self._backgrounds[number]

    def _simulated(self, number: int) -> Sample:
        if number not in self._scenes:
            self._scenes[number] = _render(self.config.network.input_size, number)
        return self._scenes[number]


def one_thread(*_: int) -> None:
    """For a process that is one of many."""
    cv2.setNumThreads(0)


def _render(size: tuple[int, int], number: int) -> Sample:
    classes = None if number % BARE_SCENE_INTERVAL else ()
    return Sample.of_scene(Scene(FIRST_TRAINING_SCENE + number, size, classes), seconds=number % 20)
