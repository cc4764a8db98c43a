"""The same mesh in other cells: simplices, polyhedra, or halves."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

from tack.arrays.creation import array, empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.for_each import for_each
from tack.dataset.core.needs import greatest
from tack.dataset.core.origins import Origins, Relation
from tack.dataset.ops.halve import check_growth, halved
from tack.dataset.ops.linearize import is_quadratic
from tack.dataset.ops.simplices import simplices
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.shapes import POLYHEDRON
from tack.dataset.topology.ids import id_type, new_counts, to_offsets
from tack.dataset.topology.lists import Packed
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.views.cells import CellView
from tack.lang.types import u8, u16
from tack.runtime.kernel import kernel


@on_pieces(DataSet)
def tetrahedralize(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Solids as tetrahedra, flat cells as triangles and polylines as lines, which conform.

    A solid with flat faces needs no new point. A polyhedron, or a solid with a warped face, gains
    points in its middle and in such faces', so that every cell keeps its volume. Quadratic cells
    are first halved, so that their nodes become points.

    >>> import tack.dataset as td
    >>> td.tetrahedralize(td.uniform_grid((2, 2, 2)))
    DataSet of 8 points and 6 tetrahedron cells on cpu
    """
    return _as_simplices(Cargo(data, fields), 3)


@on_pieces(DataSet)
def triangulate(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Flat cells, concave ones too, as triangles, and polylines as lines. Solids stay as they are.

    >>> import tack.dataset as td
    >>> td.triangulate(td.uniform_grid((3, 2)))
    DataSet of 6 points and 4 triangle cells on cpu
    """
    return _as_simplices(Cargo(data, fields), 2)


@on_pieces(DataSet)
def as_polyhedra(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Every solid as a polyhedron with the same faces. Quadratic cells are first halved.

    >>> import tack.dataset as td
    >>> td.as_polyhedra(td.uniform_grid((3, 2, 2)))
    DataSet of 12 points and 2 polyhedron cells on cpu
    """
    cargo = _linear(Cargo(data, fields))
    data, topology, device = cargo.data, cargo.data.topology, data.device
    if all(shape.dimension < 3 for shape in topology.shapes):
        return cargo.gathered()
    counts = tuple(new_counts(data.num_cells, device) for _ in range(2))
    for_each(_list_faces, data, "cells", counts, None, None)
    starts, (count, size) = zip(*map(to_offsets, counts), strict=True)
    faces = Packed(empty(count + 1, id_type(size), device=device), empty(size, u16, device=device))
    faces.offsets[-1], types = size, empty(data.num_cells, u8, device=device)
    for_each(_list_faces, data, "cells", starts, faces, (types, POLYHEDRON.code))
    cells = Packed(array(topology.offsets), array(topology.connectivity))
    polyhedra = UnstructuredTopology._trusted(types, cells, data.num_points, (starts[0], faces))
    return cargo.onto(polyhedra, Origins(None, None, Relation.WHOLE))


@on_pieces(DataSet)
def refine(data: DataSet, levels: int = 1, *, fields: Iterable[str] | None = None) -> DataSet:
    """Every edge halved `levels` times, conforming across faces. Quadratic fields stay quadratic.

    A fixed shape falls into its own kind, with tetrahedra between a pyramid's. A polygon is first
    triangulated, and a polyhedron becomes pyramids and tetrahedra about its middle.

    >>> import tack.dataset as td
    >>> td.refine(td.uniform_grid((2, 2, 2)), 2)
    DataSet of 125 points and 64 voxel cells on cpu
    """
    if operator.index(levels) < 0:
        raise ValueError(f"levels must not be negative, but is {levels}")
    check_growth(data, levels, "ask for fewer levels")
    data = Cargo(data, fields).gathered()
    for _ in range(levels if data.topology.dimension and data.num_cells else 0):
        data = halved(Cargo(data, None))
    return data


def _as_simplices(cargo: Cargo, highest: int) -> DataSet:
    shapes = [shape for shape in cargo.data.topology.shapes if shape.dimension <= highest]
    has_others = any(len(shape.corners) != shape.dimension + 1 for shape in shapes)
    if not greatest("other shapes", has_others):
        return cargo.gathered()
    return simplices(_linear(cargo), highest)


def _linear(cargo: Cargo) -> Cargo:
    return Cargo(halved(cargo, 1), None) if is_quadratic(cargo.gathered()) else cargo


@kernel(lanes=1)
def _list_faces(cells: CellView, starts: Any, faces: Packed | None, typed: Any) -> None:
    """With no `faces`, only count them and their corners, into `starts`."""
    for c in cells:
        place = 0 if faces is None else starts[1][c]
        for k in range(cells.num_faces(c)):
            if faces is not None:
                faces.starts[starts[0][c] + k] = place
                for j in range(cells.face_size(c, k)):
                    faces.flat[place + j] = cells.face_corner(c, k, j)
            place += cells.face_size(c, k)
        if faces is None:
            starts[0][c], starts[1][c] = cells.num_faces(c), place
        else:
            types, polyhedron = typed
            types[c] = polyhedron if cells.dimension == 3 else cells.code
