"""The processes that train together under torchrun; otherwise a team of one."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch

# Imported after a process group is made, this would keep it for ever as a default argument.
import torch.distributed.nn
from torch import distributed

Value = TypeVar("Value")

MOST_LOADERS = 12


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @classmethod
    @contextmanager
    def joined(cls) -> Iterator[Team]:
        """Let go of any run before leaving: it keeps the group's threads alive.

        A thread that outlives the group can abort the process as Python shuts down.
        """
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            yield cls()
            return
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
        try:
            yield cls(distributed.get_rank(), distributed.get_world_size())
        finally:
            gc.collect()
            distributed.destroy_process_group()

    @property
    def leads(self) -> bool:
        """Only the leader validates, prints and writes."""
        return self.rank == 0

    @property
    def device(self) -> torch.device:
        if torch.cuda.is_available():
            return torch.device("cuda", torch.cuda.current_device())
        return torch.device("cpu")

    @property
    def loaders(self) -> int:
        """Processes to prepare batches: the spare cores beside a GPU, and none on a CPU."""
        cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        return min(MOST_LOADERS, max(1, cores - 1)) if self.device.type == "cuda" else 0

    def agree(self, value: Value) -> Value:
        """The leader's value, in every process."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]
