"""Augmented batches. Each is a function of the seed and its step, so a run can resume anywhere."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from repfpn_detector.simulation import Scene
from repfpn_training.config import Config
from repfpn_training.data import appearance, geometry
from repfpn_training.data.sample import Sample
from repfpn_training.model.head import STRIDES

FIRST_TRAINING_SCENE = 1_000_000
"""Lower seeds are left to the demo and the tests, which then show scenes never trained on."""
SMALLEST_DONOR = 0.01
"""The share of its picture that a tool must fill to be worth pasting."""


class Batch(NamedTuple):
    images: Tensor
    """(batch, height, width, 3) uint8 BGR."""
    boxes: list[Tensor]
    """(tools, 4) xyxy for each image."""
    class_ids: list[Tensor]
    class_maps: Tensor
    """(batch, height / 8, width / 8): 0 on the background, class + 1 on a tool."""

    @classmethod
    def of(cls, samples: Sequence[Sample], device: torch.device) -> Batch:
        stride = STRIDES[0]
        cell_centres = np.s_[stride // 2 :: stride, stride // 2 :: stride]
        targets = [sample.targets() for sample in samples]
        return cls(
            torch.from_numpy(np.stack([sample.image for sample in samples])).to(device),
            [torch.from_numpy(boxes).to(device) for boxes, _ in targets],
            [torch.from_numpy(class_ids).to(device) for _, class_ids in targets],
            torch.from_numpy(np.stack([s.class_map()[cell_centres] for s in samples]))
            .to(device)
            .long(),
        )


class Batches:
    def __init__(self, samples: Sequence[Sample], config: Config) -> None:
        self.samples = samples
        self.config = config
        self.per_epoch = max(1, len(samples) // config.schedule.batch_size)
        self._simulated = cache(self._render)
        donors: dict[int, list[tuple[Sample, int]]] = defaultdict(list)
        for sample in samples:
            for tool, class_id in enumerate(sample.class_ids):
                if sample.mask(tool).mean() >= SMALLEST_DONOR:
                    donors[class_id].append((sample, tool))
        self._donors = list(donors.values())

    def size_at(self, progress: float) -> tuple[int, int]:
        sizes = (stage.size for stage in self.config.schedule.stages if progress < stage.until)
        return next(sizes, self.config.network.input_size)

    def draw(self, step: int, progress: float) -> list[Sample]:
        """The batch for this step, when this share of the run has passed."""
        schedule = self.config.schedule
        epoch, position = divmod(step, self.per_epoch)
        order = np.random.default_rng([schedule.seed, 0, epoch]).permutation(len(self.samples))
        rng = np.random.default_rng([schedule.seed, 1, step])
        chosen = order[position * schedule.batch_size :][: schedule.batch_size]
        return [self._augment(self.samples[index], progress, rng) for index in chosen]

    def _augment(self, sample: Sample, progress: float, rng: np.random.Generator) -> Sample:
        config, size = self.config.augmentation, self.size_at(progress)
        if rng.random() < config.blank:
            return Sample(appearance.blank(size, rng), np.zeros(size[::-1], np.uint8), ())
        simulated = progress >= config.simulated_from and rng.random() < config.simulated
        if simulated:
            sample = self._simulated(int(rng.integers(config.simulated_scenes)))
        sample = geometry.warp(sample, size, config, rng)
        for _ in range(2):
            if simulated or not self._donors or rng.random() >= config.paste:
                break
            # A class first and then a tool of it, so that rare classes are pasted as often.
            of_class = self._donors[rng.integers(len(self._donors))]
            sample = geometry.paste(sample, *of_class[rng.integers(len(of_class))], config, rng)

        image = appearance.recolour(sample.image, config.colour, rng)
        for degrade in (appearance.blur, appearance.smoke, appearance.noise):
            if rng.random() < config.degrade:
                image = degrade(image, rng)
        sample = Sample(image, sample.instances, sample.class_ids)
        return geometry.circular_view(sample, rng) if rng.random() < config.degrade else sample

    def _render(self, number: int) -> Sample:
        scene = Scene(FIRST_TRAINING_SCENE + number, self.config.network.input_size)
        return Sample.of_scene(scene, seconds=number % 20)
