"""The flags that mark a piece's copies of its neighbours' points and cells."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.arrays.computed import ComputedArray
from tack.dataset.fields.field import as_elements
from tack.dataset.fields.sets import flagged
from tack.dataset.views.mesh import Mesh
from tack.lang.decorators import func
from tack.lang.types import u8

DUPLICATE = 1
HIDDEN_POINT = 2
REFINED_CELL = 8
HIDDEN_CELL = 32
_NOT_OWNED = {"points": DUPLICATE | HIDDEN_POINT, "cells": DUPLICATE | REFINED_CELL | HIDDEN_CELL}


class Ghosts:
    """VTK's `vtkGhostType` flags. It is true if it has any.

    What is flagged as a duplicate, hidden or refined is not *owned*, and no reduction counts it.

    Attributes:
        points, cells: A byte for each, or None. Assign to them to set the flags.
    """

    __slots__ = ("_mesh", "cells", "points")
    points: Array | None
    cells: Array | None

    def __init__(self, mesh: Mesh) -> None:
        self._mesh, self.points, self.cells = mesh, None, None

    def __setattr__(self, on: str, given: Any) -> None:
        flags = given
        if on in _NOT_OWNED and given is not None:
            count = self._mesh.count(on)
            flags = as_elements(given, count, (), self._mesh.topology.device)
            if flags is None or flags.dtype.shape or flags.dtype.is_float:
                raise ValueError(f"ghost flags are one integer for each of the {count:,} {on}")
            flags = flags if flags.dtype is u8 else flags.astype(u8)
        super().__setattr__(on, flags)

    def __bool__(self) -> bool:
        return self.points is not None or self.cells is not None

    def __repr__(self) -> str:
        return f"Ghosts(points={self.points!r}, cells={self.cells!r})"

    def _is_owned(self, on: str) -> ComputedArray | None:
        flags = getattr(self, on, None)
        return None if flags is None else _Lacks(flags, _NOT_OWNED[on])

    def _owned(self, on: str) -> Array | None:
        """The ids of the points or cells that are owned, or None if there are no flags."""
        mask = self._is_owned(on)
        return None if mask is None else flagged(mask)

    def _num_owned(self, on: str) -> int:
        mask = self._is_owned(on)
        return self._mesh.count(on) if mask is None else int(mask.sum())


class _Lacks(ComputedArray):
    def __init__(self, flags: Array, bits: int) -> None:
        self.flags, self.bits = flags, u8(bits)
        super().__init__(len(flags), u8, flags.device)

    @func
    def element(self, index: int) -> Any:
        return u8(self.flags[index] & self.bits == 0)
