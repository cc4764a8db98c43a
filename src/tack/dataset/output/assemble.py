"""Making a filter's output of some cell arrays, with no unused points.

One scatter counts the cells, their ids and faces, and the points in use, and a second pass writes
them all. So the host waits once, however many arrays and shapes there are.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tack import Array, constant, empty, func, zeros
from tack.algorithms import append
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import ScatterPlan, Stream, reserve
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.cells import EMPTY, CellArray
from tack.dataset.output.checks import (
    check_length,
    check_origins,
    check_rows,
    check_type,
    checked_ids,
)
from tack.dataset.output.classify import WORD, passing
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import (
    Origins,
    PointAverage,
    PointOrigins,
    PointPermutation,
    PointSubset,
    Relation,
)
from tack.dataset.shapes import POLYHEDRON, SHAPES, Shape
from tack.dataset.topology.ragged import CSR, FixedRows, RaggedArray, fixed_rows
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import DTypeLike, ScalarType, i64, u8, u16
from tack.math import popcount, trailing_zeros
from tack.notices import is_called_by_user

_CODES = constant(max(SHAPES) // 16 * 16 + 16)
"""Room for every type code. What follows so many bytes is aligned for wide loads."""

_USED = constant(2)
"""The class of a point that some cell has."""


def assemble(
    selection: FieldSelection,
    cells: Sequence[CellArray],
    relation: Relation,
    points: PointOrigins | None = None,
    *,
    positions: Array | None = None,
    point_values: Mapping[str, Array] = {},
    id_dtype: DTypeLike | None = None,
    uses_all_points: bool = False,
    dimension: int = 0,
    **origins: Any,
) -> DataSet:
    """Make a dataset of some cells and the points that they use, and map the fields onto it.

    Args:
        selection: The input, and which of its fields and sets to map.
        cells: The output's cells, in order.
        relation: What the new cells are to their parents.
        points: What the cells' ids stand for, if not for the input's points.
        positions: The positions of the `points`, if the filter has computed them itself.
        point_values: By name, the values of new fields at the `points`. They replace mapped ones.
        id_dtype: The type of the output's ids. By default i32, unless the input has i64.
        uses_all_points: A promise that no point is unused, which saves looking for one.
        dimension: The least dimension that the output reports, whatever its cells are.
        origins: What else the library's own filters know of the output's `Origins`.

    Raises:
        IndexError: A point id or a parent is out of range.

    Examples:
        >>> import tack.dataset as td
        >>> from tack.dataset import toolkit as tk
        >>> grid = td.wavelet()
        >>> two = tk.CellArray.of(grid.topology).chosen(tack.array([0, 1]))
        >>> tk.assemble(tk.FieldSelection(grid), [two], tk.Relation.WHOLE)
        DataSet of 12 points and 2 voxel cells on cpu
          RTData: f32 on points
    """
    if is_called_by_user():
        cells = _checked(selection, cells, relation, points, positions, point_values)
    if relation is Relation.SAMPLED and isinstance(points, PointAverage):
        origins["are_apart"] = True
    topology, made, used = assembled_cells(
        selection,
        cells,
        Origins(points, None, relation, **origins),
        id_dtype,
        uses_all_points,
        dimension,
    )
    if used is not None:
        positions = None if positions is None else take(positions, used)
        point_values = {name: take(values, used) for name, values in point_values.items()}
    return selection.map_onto(topology, made, positions, point_values)


def assembled_cells(
    selection: FieldSelection,
    cells: Sequence[CellArray],
    origins: Origins,
    id_dtype: DTypeLike | None = None,
    uses_all_points: bool = False,
    dimension: int = 0,
) -> tuple[UnstructuredTopology, Origins, Array | None]:
    """What `assemble` maps fields onto, and the points that are in use unless all are."""
    data, points = selection.data, origins.points
    count = data.num_points if points is None else len(points)
    type = id_type(count, id_dtype or (i64 if data.topology.id_dtype is i64 else None))
    shape, rows, parents, _ = cells[0]
    is_final = len(cells) == 1 and isinstance(shape, Shape) and isinstance(rows, FixedRows)
    if uses_all_points and is_final and rows.dtype is type:
        topology = UnstructuredTopology.unchecked(shape, rows.packed(), count)
        return topology, origins._replace(cells=parents), None

    joining = _Joining(cells, count)
    numbers, used = joining.number_points(type)
    is_whole = len(cells) == 1 and joining.num_cells == len(rows)
    with_parents = selection.needs_parents and not is_whole
    topology, new_parents = joining.write(
        [numbers] * len(cells),
        len(used),
        type,
        dimension,
        id_type(data.num_cells) if with_parents else None,
    )
    del joining, numbers
    points = PointPermutation(used) if points is None else PointSubset(points, used)
    parents = new_parents if with_parents else parents
    return topology, origins._replace(points=points, cells=parents), used


def _checked(
    selection: FieldSelection,
    cells: Sequence[CellArray],
    relation: Relation,
    points: PointOrigins | None,
    positions: Array | None,
    point_values: Mapping[str, Array],
) -> Sequence[CellArray]:
    """A user's cells, with their parents on the device."""
    check_type("selection", selection, FieldSelection, "a FieldSelection")
    check_type("relation", relation, Relation, "a Relation, such as Relation.CUT")
    if not cells or not all(isinstance(each, CellArray) for each in cells):
        raise TypeError("cells must be a list of one or more CellArrays")
    data, checked = selection.data, []
    if points is not None:
        check_origins(points, data.num_points)
    count = data.num_points if points is None else len(points)
    for name, values in {"positions": positions, **point_values}.items():
        check_length(name, range(count) if values is None else values, count, "points")
    for each in cells:
        check_rows("a cell", each.rows, count, "points")
        parents = each.parents
        if parents is not None:
            parents = checked_ids("parents", parents, data.num_cells, "input cells", data.device)
        given = range(data.num_cells) if parents is None else parents
        check_length("parents", given, len(each.rows), "cells")
        checked.append(each._replace(parents=parents))
    return checked


def concat_cells(
    cells: Sequence[CellArray],
    numbers: Sequence[Any],
    num_points: int,
    ids: ScalarType,
    dimension: int = 0,
) -> UnstructuredTopology:
    """Cell arrays one after another. `numbers` has each point's new id, or None, for each array."""
    return _Joining(cells, None).write(numbers, num_points, ids, dimension, None)[0]


class _Output(NamedTuple):
    """The arrays that are written. Those that the output does not need are None."""

    connectivity: Array
    types: Array | None
    offsets: Array | None
    parents: Array | None
    first_faces: Array | None
    face_offsets: Array | None
    face_corners: Array | None


class _Joining:
    """Cell arrays that have been counted, along with the points that they use out of so many."""

    def __init__(self, cells: Sequence[CellArray], num_points: int | None) -> None:
        self._cells, self._device = cells, cells[0].rows.device
        marks = zeros(_CODES + (num_points or 0), u8, device=self._device)
        has_type, self._is_used = marks[:_CODES], None if num_points is None else marks[_CODES:]
        sizes = [*(len(each.rows) for each in cells), (num_points or 0) // WORD + 1]
        self._plan = plan = ScatterPlan(sizes, 6, self._device)
        for k, each in enumerate(cells):
            plan.count(
                k, _count_cell, each.type_codes(), each.rows, each.faces, has_type, self._is_used
            )
        plan.count(len(cells), _count_points, has_type, self._is_used)
        self.num_cells, *self._sizes, self._num_used, codes = plan.totals()
        self._shapes = tuple(shape for code, shape in SHAPES.items() if codes >> code & 1)
        if not codes and isinstance(shape := cells[0].types, Shape) and shape.is_fixed:
            self._shapes = (shape,)

    def number_points(self, type: ScalarType) -> tuple[Array, Array]:
        """The new id of each point that is used, and the old id of each new point."""
        count = len(self._is_used or ())
        numbers = empty(count, type, device=self._device)
        used = empty(self._num_used, id_type(count), device=self._device)
        if len(used):
            streams = [None, None, None, None, used, None]
            self._plan.write(len(self._cells), _number_points, streams, self._is_used, numbers)
        return numbers, used

    def write(
        self,
        numbers: Sequence[Any],
        num_points: int,
        ids: ScalarType,
        dimension: int,
        parents: ScalarType | None,
    ) -> tuple[UnstructuredTopology, Array | None]:
        """The cells as a topology, and their parents if a type for those is given."""
        out, shapes = self._allocate(ids, parents), self._shapes
        for k, (each, its_numbers) in enumerate(zip(self._cells, numbers, strict=False)):
            faces = each.faces if out.first_faces is not None else None
            given = each.type_codes(), each.rows, faces, each.parents if parents else None
            self._plan.write(k, _write_cell, [None] * 6, *given, its_numbers, out)
        if out.offsets is None:
            rows = fixed_rows(out.connectivity, len(shapes[0].corners))
        else:
            rows = CSR(out.offsets, out.connectivity)
        stored = POLYHEDRON in shapes and (out.first_faces, CSR(out.face_offsets, out.face_corners))
        topology = UnstructuredTopology.unchecked(
            out.types, rows, num_points, stored or None, shapes=shapes, dimension=dimension
        )
        return topology, out.parents

    def _allocate(self, ids: ScalarType, parents: ScalarType | None) -> _Output:
        cells, (num_ids, faces, corners), shapes = self.num_cells, self._sizes, self._shapes

        def values(count: int, type: ScalarType | None, is_needed: bool) -> Any:
            return empty(count, type, device=self._device) if type and is_needed else None

        def offsets(rows: int, total: int, is_needed: bool) -> Any:
            """The first cell writes the first offset, if there is a cell."""
            make = empty if rows else zeros
            return make(rows + 1, id_type(total), device=self._device) if is_needed else None

        has_faces = POLYHEDRON in shapes
        return _Output(
            values(num_ids, ids, True),
            values(cells, u8, len(shapes) != 1),
            offsets(cells, num_ids, len(shapes) != 1 or not shapes[0].is_fixed),
            values(cells, parents, True),
            offsets(cells, faces, has_faces),
            offsets(faces, corners, has_faces),
            values(corners, u16, has_faces),
        )


@func
def _count_cell(
    i: int,
    types: Array,
    rows: RaggedArray,
    faces: Any,
    has_type: Array,
    is_used: Array | None,
    *streams: Stream,
) -> None:
    cells, ids, face_stream, face_corners, _, _ = streams
    rows.look_ahead(i, 32)
    if types[i] == EMPTY:
        return
    # Threads that kept storing to one place would take turns at its cache line.
    if not has_type[types[i]]:
        has_type[types[i]] = 1
    reserve(cells, 1)
    reserve(ids, rows.count(i))
    if is_used is not None:
        for j in range(rows.count(i)):
            is_used[rows.item(i, j)] = _USED
    if faces is not None and faces[0].count(i):
        reserve(face_stream, faces[0].count(i))
        reserve(face_corners, faces[1].count_in(faces[0].item(i, 0), faces[0].count(i)))


@func
def _count_points(word: int, has_type: Array, is_used: Array | None, *streams: Stream) -> None:
    """The last stream's total has a bit for each type code that some cell has."""
    if is_used is not None:
        reserve(streams[4], popcount(passing(is_used, word, _USED, _USED, 0)))
    for code in range(0 if word else _CODES):
        reserve(streams[5], i64(has_type[code]) << code)


@func
def _number_points(word: int, is_used: Array, numbers: Array, *streams: Stream) -> None:
    bits = passing(is_used, word, _USED, _USED, 0)
    while bits:
        p = word * WORD + i64(trailing_zeros(bits))
        numbers[p] = append(streams[4], p)
        bits &= bits - 1


@func
def _write_cell(
    i: int,
    types: Array,
    rows: RaggedArray,
    faces: Any,
    parents: Array | None,
    numbers: Array | None,
    out: _Output,
    *streams: Stream,
) -> None:
    cells, ids, face_stream, face_corners, _, _ = streams
    rows.look_ahead(i, 32)
    if types[i] == EMPTY:
        return
    c, start = reserve(cells, 1), reserve(ids, rows.count(i))
    for j in range(rows.count(i)):
        out.connectivity[start + j] = (
            rows.item(i, j) if numbers is None else numbers[rows.item(i, j)]
        )
    if out.types is not None:
        out.types[c] = types[i]
    if out.offsets is not None:
        _end_row(out.offsets, c, start + rows.count(i))
    if out.parents is not None:
        out.parents[c] = i if parents is None else parents[i]
    if faces is not None and faces[0].count(i):
        _write_faces(
            faces[1], faces[0].item(i, 0), faces[0].count(i), out, face_stream, face_corners
        )
    if out.first_faces is not None:
        _end_row(out.first_faces, c, reserve(face_stream, 0))


@func
def _write_faces(
    corners: RaggedArray, first: int, count: int, out: Any, faces: Stream, face_corners: Stream
) -> None:
    face, start = reserve(faces, count), reserve(face_corners, corners.count_in(first, count))
    corners.copy_rows(first, count, out.face_corners, start)
    for k in range(count):
        start += corners.count(first + k)
        _end_row(out.face_offsets, face + k, start)


@func
def _end_row(offsets: Array, row: int, end: int) -> None:
    offsets[row + 1] = end
    if row == 0:
        offsets[0] = 0
