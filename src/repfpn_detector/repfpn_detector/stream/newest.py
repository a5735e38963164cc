"""A worker for which the newest item wins, so that a slow consumer builds up no backlog."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class NewestWorker(Generic[Item]):
    """Calls `handle`, which must not raise, on a thread of its own. One item at most waits."""

    def __init__(self, name: str, handle: Callable[[Item], None]) -> None:
        self._handle = handle
        self._waiting: list[Item] = []
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def offer(self, item: Item) -> int:
        """Gives the number of items that this one displaced: 0 or 1."""
        with self._changed:
            displaced, self._waiting = len(self._waiting), [item]
            self._changed.notify()
        return displaced

    def stop(self, seconds: float) -> bool:
        """Give the item in hand this long to finish; False if it does not."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                item = self._waiting.pop()
            self._handle(item)
