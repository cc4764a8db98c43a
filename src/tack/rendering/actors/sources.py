"""From simplices back to the dataset's own cells, and so to fields that they were not made with.

The cells of all pieces are numbered in one run, and the filters carry that number to each simplex.
A corner of a simplex is then found among its cell's points by its position. That needs no more
than the cell's own piece, wherever the points on its seams are owned.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import tack
import tack.dataset as td
from tack.algorithms import argsort, searchsorted
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.schema import Schema
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.transfer import ON, Payload
from tack.dataset.shapes import TRIANGLE
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import PermutedRows, RaggedArray
from tack.dataset.views.vectors import rounding_of
from tack.lang.intrinsics import type_of
from tack.lang.types import i32
from tack.rendering.color_field import with_pieces
from tack.rendering.primitives.cells import CELL_FIELD
from tack.rendering.primitives.simplices import Simplices


def with_cell_numbers(data: AnyDataSet) -> tuple[AnyDataSet, list[int]]:
    """The dataset with `CELL_FIELD`, and the first number of each piece of all ranks."""
    whole = as_pieces(data)
    starts = [*itertools.accumulate(whole.gather(lambda piece: piece.num_cells), initial=0)]
    pieces = [piece.with_members(piece.fields) for piece in whole]
    for number, piece in zip(whole.piece_numbers, pieces, strict=True):
        numbers = CountingArray(
            piece.num_cells, starts[number], 1, id_type(starts[-1]), device=piece.device
        )
        piece.fields[CELL_FIELD] = td.Field(td.Constant(piece), numbers)
    return with_pieces(data, pieces), starts


def with_owners_values(
    data: PartitionedDataSet, schema: Schema, pieces: Sequence[DataSet]
) -> list[DataSet]:
    """Copies of the data's pieces, in which a point on a seam has its owner's values.

    Making a surface's simplices does the same, which shows if the pieces disagree there.
    """
    pieces = [piece.with_members(piece.fields) for piece in pieces]
    for name in schema.fields:
        if schema.form(name).kind == ON["points"]:
            values = [piece.fields[name].values.copy() for piece in pieces]
            layout_of(data).adjacency.refresh.move([Payload(ON["points"], values, values)])
            for piece, own in zip(pieces, values, strict=True):
                piece.fields[name] = td.Field(td.H1(piece), own)
    return pieces


class _Run(NamedTuple):
    """The simplices that come from one piece, and the number of that piece's first cell."""

    piece: int
    simplices: Array
    start: int


@tack.device_class
class Sources:
    """Where the corners of some simplices are in this rank's pieces.

    Args:
        starts: The number of the first cell of each of those pieces, and then the next number.

    Attributes:
        slots: For each corner, its place among its cell's points.
        is_complete: Whether all corners were found. They are not if the mesh has moved since.
    """

    def __init__(
        self, simplices: Simplices, pieces: Sequence[DataSet], starts: Sequence[int]
    ) -> None:
        assert simplices.cells is not None
        self.cells, self.slots = simplices.cells, tack.empty_like(simplices.corners)
        self._runs, self._has_faces = _runs(self.cells, starts), simplices.kind is TRIANGLE
        self.is_complete = not any(
            _find_slots(
                self, *run, pieces[k].topology.cell_points, pieces[k].mesh.nodes, *simplices.mesh
            )
            for k, *run in self._runs
        )

    def at_corners(
        self, pieces: Sequence[DataSet], name: str, convert: Callable[[AnyArray], AnyArray]
    ) -> Array:
        """What `convert` makes of a field's values, at each simplex's three corners."""
        out = None
        for k, *run in self._runs:
            field, topology = pieces[k].fields[name], pieces[k].topology
            values = convert(field.values)
            out = (
                tack.empty_like(self.slots, tack.vec(3, values.dtype.scalar))
                if out is None
                else out
            )
            _take_values(self, *run, field.space.cell_dofs(), values, out)
            if field.sparse_boundary is not None and self._has_faces and topology.dimension == 3:
                faces = PermutedRows(topology.faces, field.sparse_boundary.faces)
                links = transposed(faces, topology.num_points)
                values = convert(field.stored_boundary_values())
                _take_boundary_values(self, *run, topology.cell_points, links, values, out)
        assert out is not None
        return out

    @tack.func
    def items(self, rows: RaggedArray, i: int, start: int) -> Any:
        """The items at a simplex's corners in its cell's row. A short row repeats its last."""
        cell = self.cells[i] - start
        return [rows.item(cell, min(slot, rows.count(cell) - 1)) for slot in self.slots[i]]


def _runs(cells: Array, starts: Sequence[int]) -> list[_Run]:
    """The simplices by their pieces. They are from several where small pieces were joined."""
    first, last = np.searchsorted(starts, [cells.min(), cells.max()], "right") - 1
    if first == last:
        return [_Run(first, tack.arange(len(cells), device=cells.device), starts[first])]
    order = argsort(cells)
    limits = tack.array(starts, cells.dtype, device=cells.device)
    spans = itertools.pairwise(searchsorted(take(cells, order), limits).numpy().tolist())
    return [_Run(k, order[a:b], starts[k]) for k, (a, b) in enumerate(spans) if a < b]


@tack.kernel(lanes=1)
def _find_slots(
    sources: Sources,
    run: Array,
    start: int,
    rows: RaggedArray,
    nodes: AnyArray,
    positions: Array,
    corners: Array,
) -> int:
    """Give how many cells lack a corner.

    One iteration takes all the simplices of a cell. Each search starts where the last one ended,
    so a long polyline takes linear time.
    """
    lacking = 0
    for first in range(len(run)):
        number = sources.cells[run[first]]
        if first == 0 or sources.cells[run[first - 1]] != number:
            place, slots = first, tack.vec3(i32(0))
            while place < len(run) and sources.cells[run[place]] == number and slots.min() >= 0:
                slots = [
                    _slot_at(positions[point], rows, number - start, nodes, slots[k])
                    for k, point in enumerate(corners[run[place]])
                ]
                sources.slots[run[place]], place = slots, place + 1
            lacking += slots.min() < 0
    return lacking


@tack.func
def _slot_at(position: Any, rows: RaggedArray, cell: int, nodes: AnyArray, hint: int) -> Any:
    """The place of a cell's point that is at a position, but for rounding at a seam, or -1."""
    count, found = rows.count(cell), i32(-1)
    least = 16 * rounding_of(type_of(position)) * abs(position).max()
    for step in range(count):
        slot = (hint + ((step + 1) // 2 if step % 2 else count - step // 2)) % count
        distance = abs(nodes[rows.item(cell, slot)] - position).max()
        if distance == 0 or not all(abs(position) < type_of(position).max):
            return i32(slot)
        if distance <= least:
            least, found = distance, i32(slot)
    return found


@tack.kernel(lanes=1)
def _take_values(
    sources: Sources, run: Array, start: int, dofs: RaggedArray, values: AnyArray, out: Array
) -> None:
    for place in range(len(run)):
        out[run[place]] = [values[dof] for dof in sources.items(dofs, run[place], start)]


@tack.kernel(lanes=1)
def _take_boundary_values(
    sources: Sources,
    run: Array,
    start: int,
    rows: RaggedArray,
    links: RaggedArray,
    values: AnyArray,
    out: Array,
) -> None:
    """`links` lists the boundary values at each point. A face's value is at all three corners."""
    for place in range(len(run)):
        a, b, c = sources.items(rows, run[place], start)
        for k in range(links.count(a)):
            face = links.item(a, k)
            if links.find(b, face) >= 0 and links.find(c, face) >= 0:
                out[run[place]] = tack.vec3(values[face])
