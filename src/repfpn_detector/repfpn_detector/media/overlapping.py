"""Reading and writing frames on threads of their own, so that codecs overlap with detection."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

DEPTH = 3
"""Frames that may wait, which bounds the memory."""


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, and any error in its place among them. No item may be None."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, iterator, None) for _ in range(DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, iterator, None))
            yield item


@contextmanager
def write_behind(write: Callable[[Item], None]) -> Iterator[Callable[[Item], None]]:
    """Gives a `write` that returns at once. Its errors come from a later call, or at the end."""
    pending: deque[Future[None]] = deque()

    def submit(item: Item) -> None:
        pending.append(thread.submit(write, item))
        if len(pending) > DEPTH:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield submit
        for future in pending:
            future.result()
