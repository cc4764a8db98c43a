"""Keeping the part of a mesh on one side of a level."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from numbers import Integral
from typing import Any

from tack import Array, array, constant, empty, func, kernel, select, vec2
from tack.algorithms.streams import is_counting, reserve
from tack.dataset import toolkit as tk
from tack.dataset.arguments.fields import is_implicit
from tack.dataset.arguments.numbers import finite
from tack.dataset.cutting.by_face import Fragments, Keep
from tack.dataset.cutting.clip_tables import clip_tables
from tack.dataset.cutting.clipped_cells import clipped_cells
from tack.dataset.cutting.cut_cells import CutCells
from tack.dataset.cutting.levels import Levels
from tack.dataset.cutting.prepare import Prepared, needs_for_preparing, prepare
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.conditions import takes_condition
from tack.dataset.filters.distance import takes_surface
from tack.dataset.filters.on_boxes import clip_boxes, on_boxes
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.blanking import visible_among
from tack.dataset.output.mapping import interpolated
from tack.dataset.output.tables import table_shapes
from tack.dataset.shapes.clipping import FIRST_CROSSING
from tack.dataset.sources.implicit import suited
from tack.dataset.topology.ragged import RaggedArray, Spans
from tack.lang.types import DTypeLike, i16, i32

_FIRST_CROSSING = constant(FIRST_CROSSING)


def _needs(
    data: DataSet, by: Any, value: float, fields: Iterable[str] | None, tolerance: float | None
) -> tk.Needs:
    (by, value), selection = _checked(data, by, value), tk.FieldSelection(data, fields)
    return needs_for_preparing("clip", selection, by, [value], tolerance, keeps_cells=True)


@takes_surface("by", cuts=True)
@takes_condition
@on_boxes(clip_boxes)
@tk.on_pieces(DataSet, needs=_needs, batches=True)
def clip(
    data: DataSet,
    by: str | Field | Any,
    value: float = 0.0,
    *,
    inside: bool = False,
    fields: Iterable[str] | None = None,
    tolerance: float | None = None,
    id_dtype: DTypeLike | None = None,
) -> DataSet:
    """Keep the part of a mesh where a scalar field or an implicit function is at least `value`.

    Whole cells keep their shape and come first. What is left of a cut one may be a polyhedron.
    Faces conform, and the two sides of a clip add up to the whole if the faces that are cut are
    flat. A warped face's parts are spanned anew, which moves a little volume between its two cells.
    Fields are cut as by `contour`.

    Args:
        by: A scalar field, its name, an implicit function such as `Plane`, or a closed surface,
            which stands for its `signed_distance`. A condition such as `"T > 500"` needs no
            `value`.
        value: The level to cut at. For the implicit functions that Tack has, it is a distance.
        inside: Keep the rest instead: where `by` is under `value`, so inside an implicit function.
        fields: The names of the fields and sets to carry to the output. By default, all.
        tolerance: Curved cells are subdivided until linear ones stray from them by at most this
            fraction of the range of the geometry and of each carried field. By default it is 0.01,
            or as near to that as a million cells or one halving come.
        id_dtype: The type of the output's point ids. By default i32, unless there are too many or
            the input has i64.

    Returns:
        An unstructured mesh with no unused points.

    Raises:
        ValueError: The field is not scalar, `value` is not finite, or the tolerance would take over
            500 million cells.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((3, 3, 3))
        >>> corner = td.clip(box, td.Plane((0.5, 0, 0), (1, 1, 1)), inside=True)
        >>> corner, round(td.integrate(corner) * 48, 4)
        (DataSet of 4 points and 1 tetrahedron cells on cpu, 1.0)
    """
    by, value = _checked(data, by, value)
    selection = tk.FieldSelection(data, fields)
    prepared = prepare("clip", selection, by, [value], tolerance, keeps_cells=True)
    selection, values = _with_cut_field(prepared), prepared.values
    mesh, keep = selection.data.mesh, Keep.BELOW if inside else Keep.ABOVE
    levels = Levels([value], values, mesh)

    classes = tk.classify_cells(mesh.topology.cell_points, tk.classify(values, levels.side))
    is_whole = tk.Having(tk.BELOW, none=tk.ABOVE) if inside else tk.Having(none=tk.BELOW)
    whole, crossed = (
        visible_among(selection.data, "cells", ids)
        for ids in tk.select_cells(classes, is_whole, tk.Having(tk.BELOW, also=tk.ABOVE))
    )
    cells = [tk.CellArray.of(mesh.topology).chosen(whole)]
    if not len(crossed):
        return tk.assemble(selection, cells, tk.Relation.WHOLE, id_dtype=id_dtype)

    points, children = _clip_cells(CutCells(mesh, values, levels, crossed), keep)
    output = tk.assemble(selection, cells + children, tk.Relation.CUT, points, id_dtype=id_dtype)
    for name in prepared.names:
        _clamp(output.fields[name].values, value, inside)
    return output


def _checked(data: DataSet, by: Any, value: float) -> tuple[Any, float]:
    if not (isinstance(by, str | Field) or is_implicit(by)):
        raise TypeError(f"by must be a field, its name, or an implicit function, not {by!r}")
    # An integer stays one, to be compared exactly with a field of integers.
    return suited(by, data), int(value) if isinstance(value, Integral) else finite("value", value)


def _with_cut_field(prepared: Prepared) -> tk.FieldSelection:
    """The selected fields, with the field being cut as floats on the points."""
    selection, values, names, type = prepared
    for name in names:
        selection.fields[name] = Field(
            H1(selection.data),
            values if values.dtype.is_float else array(values, type),
            units=selection.fields[name].units,
        )
    return selection


def _clip_cells(crossed: CutCells, keep: Keep) -> tuple[tk.AppendedPoints, list[tk.CellArray]]:
    """What is left of the crossed cells, on the input's points and then the crossings.

    Solids of a fixed shape look their case up in a table, unless they touch the level, are
    collapsed, or have a concave face. Those solids, and all other cells, are cut face by face.
    """
    mesh = crossed.mesh
    edges, children, others = _children_by_table(crossed, keep)
    fragments = Fragments(others, keep) if len(others) else None
    crossings, numbers = crossed.merged([edges, fragments.edges] if fragments else [edges])
    points, cells = tk.AppendedPoints(mesh.num_points, crossings), []
    if children:
        _number_crossings(children.rows.flat, numbers, mesh.num_points)
        cells.append(children)
    if fragments:
        positions = cache(lambda: interpolated(mesh.nodes, points))
        cells += clipped_cells(fragments, keep, numbers[len(edges) :], positions)
    return points, cells


def _children_by_table(crossed: CutCells, keep: Keep) -> tuple[Array, Any, CutCells]:
    """The crossed edges, the children if there are any, and the cells that no table serves.

    A child's crossing stands as the number of the input's points plus the index of its edge.
    """
    mesh, count, device = crossed.mesh, len(crossed), crossed.cells.device
    if not (shapes := table_shapes(mesh.topology)):
        return empty(0, crossed.edge_type, device=device), None, crossed
    tables, (firsts, every) = tk.ShapeTables(mesh), clip_tables(shapes, keep is Keep.ABOVE, device)
    cases = empty(count, i16, device=device)
    _find_cases(crossed, tables, cases)
    ids = tk.id_type(mesh.num_points + 32 * count)
    types = [crossed.edge_type, ids, vec2(ids), i32, crossed.cells.dtype, ids]
    edges, points, spans, chosen, parents, others = tk.scatter(
        _list_children, count, types, crossed, tables, cases, firsts, every.rows, mesh.num_points
    )
    children = every.chosen(chosen)._replace(rows=Spans(spans, points), parents=parents)
    return edges, children if len(chosen) else None, crossed.chosen(others)


@kernel(lanes=1)
def _find_cases(crossed: CutCells, tables: tk.ShapeTables, cases: Array) -> None:
    for i in range(len(cases)):
        tables.look_ahead(crossed.cells, i, crossed.values, True)
        c, cases[i] = crossed.cells[i], -1
        if tables.has_table(c):
            case, has_tie = crossed.case(i, tables)
            if not (has_tie or tables.is_collapsed(c) or tables.has_concave_face(c, case, 2)):
                cases[i] = case


@func
def _list_children(
    i: int,
    crossed: CutCells,
    tables: tk.ShapeTables,
    cases: Array,
    firsts: Array,
    rows: RaggedArray,
    num_points: int,
    *streams: tk.Stream,
) -> None:
    edges, points, spans, children, parents, others = streams
    c, case, first = crossed.cells[i], cases[i], num_points + reserve(edges, 0) - _FIRST_CROSSING
    if not is_counting(edges):
        tables.look_ahead(crossed.cells, i, None, False)
    if case < 0:
        tk.append(others, i)
        return
    for k in range(tables.num_crossings(case)):
        tk.append(edges, tables.crossing(c, case, k))
    for child in range(firsts[case], firsts[case + 1]):
        tk.append(spans, [reserve(points, 0), rows.count(child)])
        for j in range(rows.count(child)):
            # The corner is read in any case, which is quicker than a branch that cannot be guessed.
            code = rows.item(child, j)
            is_corner = code < _FIRST_CROSSING
            tk.append(points, select(is_corner, tables.point_id(c, code * is_corner), first + code))
        tk.append(children, child)
        tk.append(parents, c)


@kernel(lanes=1)
def _number_crossings(points: Array, numbers: Array, first: int) -> None:
    for i in range(len(points)):
        crossing = first + numbers[max(points[i] - first, 0)]
        points[i] = select(points[i] < first, points[i], crossing)


@kernel
def _clamp(values: Array, level: float, inside: bool) -> None:
    """Rounding leaves some crossings just past the level."""
    for i in range(len(values)):
        values[i] = min(values[i], level) if inside else max(values[i], level)
