"""Machine code, by Numba, for the loops that run on every frame.

They are so short that numpy would spend most of its time starting each operation. Importing one
takes half a second, and some seconds the first time, so it is put off until it is needed.

Numba compiles again only when a function's own file changes. So a compiled function must be given
whatever it needs from another file as an argument.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TypeVar

# Numba fails to import beside Ubuntu 24.04's `coverage`, which ROS 2's development tools install.
_hidden = {name: sys.modules[name] for name in ["coverage"] if name in sys.modules}
sys.modules["coverage"] = None  # type: ignore[assignment]
try:
    import numba
    from numba.extending import register_jitable
finally:
    del sys.modules["coverage"]
    sys.modules.update(_hidden)

Function = TypeVar("Function", bound=Callable[..., object])

_CHECKED = {"boundscheck": True, "error_model": "numpy"}


def compiled(*kinds: str) -> Callable[[Function], Function]:
    """Compile now, for arguments of these kinds, such as "float64" or "uint8[:, :]".

    An array may have any layout and is read-only, so that no frame can start another compilation.
    """
    arguments = tuple(map(_type_of, kinds))

    def compile_(function: Function) -> Function:
        try:
            return numba.njit(arguments, cache=True, **_CHECKED)(function)
        except Exception:  # noqa: BLE001 - the cache is damaged, or there is nowhere to write it.
            return numba.njit(arguments, **_CHECKED)(function)

    return compile_


def inner(function: Function) -> Function:
    """Marks a function that a compiled one in the same file calls."""
    return register_jitable(forceinline=True, **_CHECKED)(function)


def _type_of(kind: str) -> object:
    name, _, axes = kind.partition("[")
    element = getattr(numba.types, name)
    return numba.types.Array(element, axes.count(":"), "A", readonly=True) if axes else element
