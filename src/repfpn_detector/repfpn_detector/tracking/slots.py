"""Slots: which tool a controller means by "left" or by "bipolar_forceps"."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from repfpn_detector.errors import InputError
from repfpn_detector.tracking.sighting import Side
from repfpn_detector.tracking.track import Tracked


class Slots:
    def __init__(self, names: Iterable[str], classes: Sequence[str]) -> None:
        """Each name is a side of entry or a class, in any case."""
        self._classes = [name.lower() for name in classes]
        known = [*(side.name.lower() for side in Side), *self._classes]
        self._followed = dict.fromkeys((name.lower() for name in names), 0)
        if unknown := [name for name in self._followed if name not in known]:
            raise InputError(f"there is no slot '{unknown[0]}': choose from {', '.join(known)}")

    @property
    def names(self) -> list[str]:
        return list(self._followed)

    def fill(self, tools: Sequence[Tracked]) -> dict[str, int]:
        """The index of each slot's tool.

        A slot keeps its tool for as long as that is tracked and fits it. Between several that fit,
        it chooses none, since a controller must not be handed the wrong one.
        """
        filled = {}
        for name, followed in self._followed.items():
            fitting = [
                index
                for index, tool in enumerate(tools)
                if name in (tool.side.name.lower(), self._classes[tool.class_id])
            ]
            chosen = [index for index in fitting if followed and tools[index].id == followed]
            if len(chosen or fitting) == 1:
                filled[name] = index = (chosen or fitting)[0]
                self._followed[name] = tools[index].id
        return filled
