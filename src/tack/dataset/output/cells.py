"""Cells on their way into a filter's output."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, array, constant, empty, func, kernel
from tack.algorithms.selection import take
from tack.arrays import ConstantArray
from tack.arrays.computed import AnyArray
from tack.dataset.output.checks import check_type, checked_ids
from tack.dataset.shapes import LINE, POLYGON, POLYLINE, QUAD, TRIANGLE, VERTEX, Shape
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ragged import PermutedRows, RaggedArray, fixed_rows, ranges
from tack.lang.types import u8
from tack.notices import is_called_by_user

EMPTY = constant(0)
"""The type code of a cell that is left out of the output, as VTK numbers it."""


class CellArray(NamedTuple):
    """Some cells for an output, in which a filter gives its result.

    Attributes:
        types: The cells' one `Shape`, or their type codes. A cell with the code 0 is left out.
        rows: Each cell's point ids.
        parents: The input cell that each cell comes from, or None if that has the same number.
        faces: If any cell is a polyhedron, two ragged arrays: each cell's faces, which have
            consecutive numbers, and each face's corners, as places in its cell's row.

    >>> from tack.dataset import toolkit as tk
    >>> lines = tk.CellArray.of_shape(tk.LINE, tack.array([0, 1, 1, 2]), tack.array([0, 0]))
    >>> lines.rows.numpy().tolist()
    [[0, 1], [1, 2]]
    """

    types: Shape | AnyArray
    rows: RaggedArray
    parents: Any
    faces: tuple[RaggedArray, RaggedArray] | None = None

    @staticmethod
    def of(topology: Topology) -> CellArray:
        """All of a topology's cells."""
        held = topology.polyhedron_faces
        faces = (ranges(held.starts, len(held.corners)), held.corners) if held else None
        return CellArray(topology.shape or topology.types, topology.cell_points, None, faces)

    @staticmethod
    def of_shape(shape: Shape, ids: Array, parents: Array) -> CellArray:
        """Cells of one fixed shape. Their point ids follow each other, or are a vector for each."""
        if is_called_by_user():
            check_type("shape", shape, Shape, "a shape, such as TRIANGLE")
            ids = ids if isinstance(ids, Array) else array(ids)
        flat = ids.view(ids.dtype.scalar).reshape(-1)
        if not flat.dtype.scalar.is_integer or len(flat) % len(shape.corners):
            raise ValueError(
                f"a {shape.name} takes {len(shape.corners)} integer ids, "
                f"but there are {len(flat):,} of {flat.dtype}"
            )
        return CellArray(shape, fixed_rows(flat, len(shape.corners)), parents)

    @staticmethod
    def of_dimension(dimension: int, rows: RaggedArray, parents: Array) -> CellArray:
        """Vertices, chains or polygons, each with the type that its number of points gives."""
        if dimension == 0:
            return CellArray(VERTEX, rows, parents)
        types = empty(len(rows), u8, device=rows.device)
        _types_by_size(rows, dimension, types)
        return CellArray(types, rows, parents)

    def chosen(self, ids: AnyArray) -> CellArray:
        """These of the cells, in this order."""
        if is_called_by_user():
            ids = checked_ids("ids", ids, len(self.rows), "cells", self.rows.device)
        return CellArray(
            self.types if isinstance(self.types, Shape) else take(self.types, ids),
            PermutedRows(self.rows, ids),
            ids if self.parents is None else take(self.parents, ids),
            self.faces and (PermutedRows(self.faces[0], ids), self.faces[1]),
        )

    def type_codes(self) -> AnyArray:
        """A type code for each cell."""
        if isinstance(self.types, Shape):
            return ConstantArray(len(self.rows), self.types.code, u8, device=self.rows.device)
        return self.types


_BY_SIZE = constant(
    tuple(shape.code for shape in (LINE, POLYLINE, POLYLINE, TRIANGLE, QUAD, POLYGON))
)


@func
def type_by_size(dimension: int, size: int) -> int:
    """The type code of a chain or a polygon that has so many points."""
    return _BY_SIZE[3 * (dimension - 1) + min(max(size - dimension - 1, 0), 2)]


@kernel(lanes=1)
def _types_by_size(rows: RaggedArray, dimension: int, types: Array) -> None:
    for i in range(len(types)):
        types[i] = type_by_size(dimension, rows.count(i))
