"""Slots: which tool a controller means by "left" or by "bipolar_forceps"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from repfpn_detector.errors import InputError
from repfpn_detector.tracking.sighting import Side
from repfpn_detector.tracking.track import Tracked
from repfpn_detector.tracking.tracker import MOST_TRACKS

APART = 5
"""Frames in which two tracks must be seen together to be surely two tools."""
LASTING = 30
"""Frames after which a slot's tool is no mere stand-in, and its other name no mere slip."""


class Slots:
    def __init__(self, names: Iterable[str], classes: Sequence[str]) -> None:
        """Each name is a side of entry or a class, in any case."""
        self._classes = [name.lower() for name in classes]
        known = [*(side.name.lower() for side in Side), *self._classes]
        self._slots = {name.lower(): _Slot() for name in names}
        self._company: dict[int, Counter[int]] = {}
        """For each id, last seen last: in how many frames each other id was seen with it."""
        if unknown := [name for name in self._slots if name not in known]:
            raise InputError(f"there is no slot '{unknown[0]}': choose from {', '.join(known)}")

    @property
    def names(self) -> list[str]:
        return list(self._slots)

    def fill(self, tools: Sequence[Tracked]) -> dict[str, int]:
        """The index of each slot's tool."""
        self._note_company([tool.id for tool in tools if tool.measured and tool.id])
        filled = {}
        for name, slot in self._slots.items():
            fitting = [index for index, tool in enumerate(tools) if self._fits(tool, name)]
            if (index := slot.choose(tools, fitting, self._company)) is not None:
                filled[name] = index
        return filled

    def _note_company(self, ids: Sequence[int]) -> None:
        for own in ids:
            self._company[own] = company = self._company.pop(own, Counter())
            company.update(other for other in ids if other != own)
        while len(self._company) > MOST_TRACKS:
            del self._company[next(iter(self._company))]

    def _fits(self, tool: Tracked, name: str) -> bool:
        return name in (tool.side.name.lower(), self._classes[tool.class_id])


class _Slot:
    """It keeps its tool for as long as that is tracked and fits it.

    Between several that fit, it chooses none, since a controller must not be handed the wrong one.
    Nor does it pass from a tool that is hidden to one that was seen beside it.
    """

    def __init__(self) -> None:
        self._followed = self._frames = self._misfits = 0
        self._lasting: int | None = None
        """The last id that it saw for long, or else its first, to go back to after a stand-in."""
        self._beside = Counter[int]()
        """In how many frames each id was seen together with the slot's tool."""

    def choose(
        self, tools: Sequence[Tracked], fitting: Sequence[int], company: Mapping[int, Counter[int]]
    ) -> int | None:
        own = next((n for n, tool in enumerate(tools) if 0 < tool.id == self._followed), None)
        self._misfits = 0 if own is None or own in fitting else self._misfits + 1
        if own is not None and own in fitting:
            self._keep(tools[own], tools)
            return own
        if self._misfits >= LASTING:
            self._beside.clear()
        ids = {index: tools[index].id for index in fitting}
        free = [n for n in fitting if self._beside[ids[n]] < APART or ids[n] == self._lasting]
        if len(free) != 1:
            return None
        self._followed, self._frames = ids[free[0]], 0
        self._beside |= company.get(self._followed, Counter())
        return free[0]

    def _keep(self, own: Tracked, tools: Sequence[Tracked]) -> None:
        if own.measured:
            self._frames += 1
            if self._frames >= LASTING or self._lasting is None:
                self._lasting = own.id
            self._beside.update(tool.id for tool in tools if tool.measured and tool is not own)
