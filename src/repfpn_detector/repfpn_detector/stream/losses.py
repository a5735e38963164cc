"""The count of frames that were published but never reached a subscription's callback."""

from __future__ import annotations

from collections.abc import Sequence

MOST_AT_ONCE = 1_000_000
"""Fast DDS's count can wrap round, as was seen once on an overloaded host, to nearly 2 ** 64."""


class Losses:
    """DDS reports what is lost on the way, but not what overflows the subscriber's own queue.

    Both leave gaps in the publisher's sequence numbers. A number does not say whose it is, so gaps
    count only while the topic keeps one and the same publisher.
    """

    def __init__(self) -> None:
        self._reported = self._skipped = self._told = 0
        self._unsettled = 0
        self._last: int | None = None
        self._publishers: Sequence[object] = ()

    def report(self, count: int) -> None:
        """DDS has lost this many more."""
        if count <= MOST_AT_ONCE:
            self._reported += count

    def arrived(self, number: int | None) -> None:
        """`number` is None from a middleware that gives none."""
        if number is not None and self._last is not None:
            self._unsettled += max(0, number - self._last - 1)
        self._last = number

    def settle(self, publishers: Sequence[object]) -> int:
        """The losses since the last call; `publishers` identifies those on the topic now."""
        if len(publishers) == 1 and publishers == self._publishers:
            self._skipped += self._unsettled
        else:
            self._last = None
        self._publishers, self._unsettled = publishers, 0
        told, self._told = self._told, max(self._reported, self._skipped)
        return self._told - told
