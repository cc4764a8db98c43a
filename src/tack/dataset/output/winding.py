"""Which way cells face, and turning around what comes from those that are inside out."""

from __future__ import annotations

from typing import Any

from tack import Array, empty, func, kernel, zeros
from tack.dataset.output.cells import CellArray
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import launch
from tack.dataset.views.mesh import Mesh
from tack.lang.types import u8


def cell_normals(mesh: Mesh) -> Array:
    """Each flat cell's unit normal, which follows its winding. Other cells get no value."""
    normals = empty(mesh.topology.num_cells, mesh.nodes.dtype, device=mesh.topology.device)
    launch(_find_normals, mesh, "cells", normals, dimension=2)
    return normals


def inverted_among(mesh: Mesh, cells: Array | None) -> Array | None:
    """1 for each of the mesh's cells that is one of these and inside out, or None if none is."""
    if mesh.is_of_boxes:
        return None
    marks = zeros(mesh.topology.num_cells, u8, device=mesh.topology.device)
    found = launch(_mark_inverted, mesh, "cells", marks, ids=cells, dimension=3)
    return marks if any(found) else None


def wound_outward(cells: CellArray, inverted: Array | None) -> CellArray:
    """Polygons or tetrahedra, turned around where their parents are inverted."""
    return cells if inverted is None else cells._replace(rows=_Reversed(cells, inverted))


class _Reversed(RaggedArray):
    def __init__(self, cells: CellArray, inverted: Array) -> None:
        self.rows, self.parents, self.inverted = cells.rows, cells.parents, inverted
        self.dtype, self.device = cells.rows.dtype, cells.rows.device

    @func
    def __len__(self) -> int:
        return len(self.rows)

    @func
    def count(self, i: int) -> int:
        return self.rows.count(i)

    @func
    def item(self, i: int, j: int) -> Any:
        return self.rows.item(i, self.count(i) - j if j and self.inverted[self.parents[i]] else j)


@kernel(lanes=1)
def _mark_inverted(cells: CellView, marks: Array) -> int:
    found = 0
    for c in cells:
        if cells.is_inverted(c):
            marks[c] = 1
            found = max(found, 1)
    return found


@kernel
def _find_normals(cells: CellView, normals: Array) -> None:
    for c in cells:
        normals[c] = cells.normal(c)
