"""The flags that mark a piece's copies of its neighbours' points and cells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tack import Array, Device, constant, empty, func, kernel, ndindex, vec3, zeros
from tack.arrays.computed import ComputedArray
from tack.arrays.generated import grid_indices
from tack.dataset.fields.field import as_labels
from tack.dataset.topology.extents import Extent
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.topology.places import MaskedLayers, Places, Within
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u8

DUPLICATE = constant(1)
HIDDEN_POINT = constant(2)
REFINED_CELL = 8
HIDDEN_CELL = constant(32)
INVISIBLE = constant(REFINED_CELL | HIDDEN_CELL)
_NOT_OWNED = {"points": DUPLICATE | HIDDEN_POINT, "cells": DUPLICATE | INVISIBLE}


class Ghosts:
    """VTK's `vtkGhostType` flags. It is true if it has any.

    What is flagged as a duplicate, hidden or refined is not *owned*, and no reduction counts it. As
    in VTK, a hidden point hides its cells, so `cells` has those flagged too.

    Attributes:
        points, cells: A byte for each point or cell, or None. Assign to them to set the flags.
    """

    __slots__ = ("_cells", "_given_cells", "_is_settled", "_points", "mesh")

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._points: Array | None = None
        self._given_cells: Array | None = None
        self._cells: Array | None = None
        self._is_settled = True

    @property
    def points(self) -> Array | None:
        """The points' flags, or None."""
        return self._points

    @points.setter
    def points(self, given: Any) -> None:
        self._points = as_labels("ghost flags", given, self.mesh, "points", u8)
        self._is_settled = False

    @property
    def cells(self) -> Array | None:
        """The cells' flags, or None."""
        if not self._is_settled:
            self._cells = blanked(self._given_cells, self._points, self.mesh)
            self._is_settled = True
        return self._cells

    @cells.setter
    def cells(self, given: Any) -> None:
        self._given_cells = as_labels("ghost flags", given, self.mesh, "cells", u8)
        self._is_settled = False

    def __bool__(self) -> bool:
        return self.points is not None or self.cells is not None

    def __repr__(self) -> str:
        return f"Ghosts(points={self.points!r}, cells={self.cells!r})"

    def share(self, other: Ghosts) -> None:
        """Take the flags of another dataset on the same mesh."""
        self._points, self._given_cells = other._points, other._given_cells
        self._cells, self._is_settled = other.cells, True

    def is_owned(self, on: str) -> ComputedArray | None:
        """A mask of the points or cells that are owned, or None if there are no flags."""
        flags = getattr(self, on, None)
        return None if flags is None else _Lacks(flags, _NOT_OWNED[on])

    def owned(self, on: str) -> Array | None:
        """The ids of the points or cells that are owned, or None if there are no flags."""
        mask = self.is_owned(on)
        return None if mask is None else flagged(mask)

    def num_owned(self, on: str) -> int:
        """How many points or cells are owned."""
        return self._num_lacking(on, _NOT_OWNED[on])

    def num_original(self, on: str) -> int:
        """How many points or cells are no duplicates."""
        return self._num_lacking(on, DUPLICATE)

    def _num_lacking(self, on: str, bits: int) -> int:
        if isinstance(flags := getattr(self, on), OutsideOf):
            return flags.extent.size
        return self.mesh.count(on) if flags is None else int(_Lacks(flags, bits).sum())

    def is_original(self, on: str) -> ComputedArray | None:
        """A mask of the points or cells that are no duplicates, or None if that is all."""
        has_none = self.num_original(on) == self.mesh.count(on)
        return None if has_none else _Lacks(getattr(self, on), DUPLICATE)

    def duplicates(self, on: str) -> Array:
        """The ids of the points or cells that are duplicates."""
        is_own, device = self.is_original(on), self.mesh.topology.device
        return flagged(empty(0, u8, device=device) if is_own is None else Equals(is_own, 0))

    def is_visible(self) -> ComputedArray | None:
        """Whether each cell is neither hidden nor refined. It is None if all are visible."""
        if (flags := self.cells) is None or isinstance(flags, OutsideOf):
            return None
        mask = _Lacks(flags, INVISIBLE)
        return None if mask.sum() == len(flags) else mask

    def blanking(self, on: str) -> Array | None:
        """The flags other than `DUPLICATE`, or None if there are none."""
        if (flags := getattr(self, on)) is None or isinstance(flags, OutsideOf):
            return None
        rest = empty(len(flags), u8, device=flags.device)
        return rest if _without_duplicates(flags, rest) else None


def blanked(cells: Array | None, nodes: Array | None, mesh: Mesh, order: int = 1) -> Array | None:
    """The cells' flags, in which those that have a hidden node of that order are hidden too."""
    if nodes is None or isinstance(nodes, OutsideOf):
        return cells
    if _Lacks(nodes, HIDDEN_POINT).sum() == len(nodes):
        return cells
    flags = zeros(mesh.count("cells"), u8, device=nodes.device) if cells is None else cells.copy()
    return flags if _hide_cells(mesh.cell_nodes(order), nodes, flags) else cells


def original_extent(data: Any, on: str) -> Extent | None:
    """The points or cells of a grid that are no duplicates, if they are a box."""
    if not data.num_points:
        return Extent.of((0, 0, 0))
    if (grid := data.topology.grid) is None:
        return None
    dims, flags = grid.point_dims if on == "points" else grid.cell_dims, getattr(data.ghosts, on)
    if flags is None:
        return Extent.of(dims)
    if isinstance(flags, OutsideOf) and flags.dims == dims:
        return flags.extent
    first, stop, count = _span_of_originals(flags, dims)
    extent = Extent.between(first, stop) if count else Extent.of((0, 0, 0))
    return extent if extent.size == count else None


class OutsideOf(ComputedArray):
    """The flags of a grid of `dims` in which all but an extent are duplicates."""

    def __init__(self, extent: Extent, dims: Sequence[int], device: Device) -> None:
        super().__init__(math.prod(dims), u8, device)
        self.first, self.stop, self.dims = *extent, tuple(dims)

    @property
    def extent(self) -> Extent:
        return Extent(self.first, self.stop)

    def originals(self) -> Places:
        (nx, ny, _), layers = self.dims, range(self.first[2], self.stop[2])
        if self.extent.dims[:2] == (nx, ny):
            run = Extent.between((nx * ny * layers.start, 0, 0), (nx * ny * layers.stop, 1, 1))
            return Within(run, (self.size, 1, 1))
        sheet = OutsideOf(self.extent.with_range(2, 0, 1), (nx, ny, 1), self.device)
        return MaskedLayers(layers, sheet.copy())

    @func
    def element(self, index: int) -> Any:
        ijk = grid_indices(index, self.dims[0], self.dims[1])
        return u8(any(ijk < self.first) or any(ijk >= self.stop))


class _Lacks(ComputedArray):
    def __init__(self, flags: Array, bits: int) -> None:
        self.flags, self.bits = flags, u8(bits)
        super().__init__(len(flags), u8, flags.device)

    @func
    def element(self, index: int) -> Any:
        return u8(self.flags[index] & self.bits == 0)


@kernel
def _without_duplicates(flags: Array, rest: Array) -> int:
    highest = 0
    for i in range(len(rest)):
        rest[i] = flags[i] - (flags[i] & DUPLICATE)
        highest = max(highest, rest[i])
    return highest


@kernel(lanes=1)
def _hide_cells(cell_nodes: RaggedArray, nodes: Array, flags: Array) -> int:
    """Give the number of cells that were not hidden before."""
    count: int = i64(0)
    for c in range(len(flags)):
        for j in range(cell_nodes.count(c)):
            if nodes[cell_nodes.item(c, j)] & HIDDEN_POINT and not flags[c] & HIDDEN_CELL:
                flags[c] |= HIDDEN_CELL
                count += 1
    return count


@kernel(lanes=1)
def _span_of_originals(flags: Array, dims: tuple[int, ...]) -> tuple[Any, Any, Any]:
    first, stop, count = i64(vec3(*dims)), vec3(i64(0)), i64(0)
    for k, j, i in ndindex(dims[2], dims[1], dims[0]):
        if not flags[i + dims[0] * (j + dims[1] * k)] & DUPLICATE:
            first = min(first, vec3(i, j, k))
            stop = max(stop, vec3(i, j, k) + 1)
            count += 1
    return first, stop, count
