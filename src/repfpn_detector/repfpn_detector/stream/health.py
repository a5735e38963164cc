"""The state of an image stream: its status, and an account of every frame."""

from __future__ import annotations

import math
import statistics
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from repfpn_detector.arrays import Pixels
from repfpn_detector.media.frames import SECOND
from repfpn_detector.stream.view import Stillness, is_blind, without_captions

FROZEN_AFTER = 0.4
"""Seconds. A capture card that converts between frame rates repeats frames for less."""
FAULT_SHOWN_FOR = 2.0
"""Seconds for which one bad frame among good ones stays in the diagnostics."""
DOUBT_LASTS = 1.5
"""Seconds after the last sign of a second camera or node; longer than any camera's period."""
WINDOW = 30
"""The number of recent frames that rates and ages describe."""
NOTABLE_LOSS = 0.3
STAMP_JITTER = 0.01
LONGEST_PERIOD = 1.0
"""Seconds. No endoscope is slower, so stamps that are always further apart mean loss."""


class Status(Enum):
    """As in repfpn_msgs/ToolTrackArray."""

    OK = auto()
    BLIND = auto()
    FROZEN = auto()
    STALE = auto()
    FAULT = auto()


class Verdict(NamedTuple):
    """A status with its cause."""

    status: Status
    detail: str = ""


@dataclass
class Counts:
    """Each received frame ends as answered, dropped, rejected or failed."""

    received: int = 0
    answered: int = 0
    dropped: int = 0
    """Displaced by a newer frame."""
    rejected: int = 0
    """Not a readable image."""
    failed: int = 0
    """The backend raised or gave NaN."""
    lost: int = 0
    """Sent but never received."""


class Health:
    """Times are seconds of a steady clock, so no stamp can affect them. Not thread-safe."""

    def __init__(self, stale_after: float) -> None:
        self.stale_after = stale_after
        self.counts = Counts()
        self._verdict = Verdict(Status.STALE)
        self._judged = -math.inf
        self._resumed = -math.inf
        """When a frame last came to a starved stream."""
        self._fault: tuple[float, str] | None = None
        self._doubt = -math.inf, ""
        self._stillness = Stillness()
        self._answers: deque[tuple[float, float]] = deque(maxlen=WINDOW)
        self._stamps: deque[int] = deque(maxlen=WINDOW)

    def set_patience(self, stale_after: float, now: float) -> None:
        """A longer one does not revive a verdict that has run out."""
        if now - self._judged > self.stale_after:
            self._judged = -math.inf
        self.stale_after = stale_after

    def received(self, stamp: int, now: float) -> None:
        if self.is_starved(now):
            self._resumed = now
        self.counts.received += 1
        if self._stamps and stamp <= self._stamps[-1]:
            self._stamps.clear()
        self._stamps.append(stamp)

    def doubt(self, cause: str, when: float) -> None:
        """For a while no answer is OK, though each frame is answered."""
        self._doubt = max(self._doubt, (when + DOUBT_LASTS, cause))

    def answered(
        self, canvas: Pixels, arrived: float, now: float, *, has_tools: bool = False
    ) -> Verdict:
        """`canvas` is the network's input for a frame that was due at `arrived`."""
        self.counts.answered += 1
        self._answers.append((now, now - arrived))
        still = self._stillness.seconds(without_captions(canvas), arrived)
        if now - arrived > self.stale_after:
            verdict = Verdict(Status.STALE, f"the answer is {now - arrived:.1f} s late")
        elif arrived < self._doubt[0]:
            verdict = Verdict(Status.FAULT, self._doubt[1])
        elif is_blind(canvas, has_tools=has_tools):
            verdict = Verdict(Status.BLIND, "the picture is black, white, covered or only text")
        elif still >= FROZEN_AFTER:
            verdict = Verdict(Status.FROZEN, "the camera keeps sending the same pixels")
        else:
            verdict = Verdict(Status.OK)
        self._verdict, self._judged = verdict, now
        return verdict

    def faulted(self, cause: str, now: float, *, bad_image: bool) -> Verdict:
        if bad_image:
            self.counts.rejected += 1
        else:
            self.counts.failed += 1
        self._fault = now, cause
        self._verdict, self._judged = Verdict(Status.FAULT, cause), now
        return self._verdict

    def verdict(self, now: float) -> Verdict:
        """That of the last frame, for as long as it is fresh."""
        if now - self._judged <= self.stale_after:
            return self._verdict
        if not self.counts.received:
            return Verdict(Status.STALE, "no image has arrived")
        if self.is_starved(now):
            return Verdict(Status.STALE, "the images have stopped")
        if now - self._resumed <= self.stale_after:
            return Verdict(Status.STALE, "the first image is being processed")
        return Verdict(Status.STALE, "the backend has not answered")

    def is_starved(self, now: float) -> bool:
        """Whether the stream is stale with no frame in hand, so that the camera is the cause."""
        counts = self.counts
        settled = counts.answered + counts.dropped + counts.rejected + counts.failed
        return counts.received == settled and now - self._judged > self.stale_after

    def recent_fault(self, now: float) -> str:
        return self._fault[1] if self._fault and now - self._fault[0] < FAULT_SHOWN_FOR else ""

    def rate(self, now: float) -> float:
        """Answers a second."""
        if len(self._answers) < 2 or now - self._answers[-1][0] > self.stale_after:
            return 0.0
        return (len(self._answers) - 1) / max(self._answers[-1][0] - self._answers[0][0], 1e-6)

    def latency(self) -> float:
        """The median time from a frame's arrival to its answer."""
        return statistics.median(took for _, took in self._answers) if self._answers else 0.0

    def is_losing_frames(self) -> bool:
        """Whether the stamps have gaps: the usual gap is well above the camera's period."""
        gaps = sorted((later - stamp) / SECOND for stamp, later in pairwise(self._stamps))
        if len(gaps) >= 2 and gaps[0] > LONGEST_PERIOD:
            return True
        if len(gaps) < 6:
            return False
        # The shortest gaps may be jitter, and the longest a pause or a restart.
        period, usual = gaps[len(gaps) // 8], statistics.mean(gaps[:-1])
        return period + STAMP_JITTER < (1 - NOTABLE_LOSS) * usual
