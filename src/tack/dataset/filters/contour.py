"""Surfaces on which a field has a given value."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from tack import Array, array, concat, empty, full, func, kernel, vec3, vec4
from tack.algorithms import argsort
from tack.algorithms.selection import take
from tack.algorithms.streams import is_counting, reserve
from tack.arrays.computed import AnyArray
from tack.dataset import toolkit as tk
from tack.dataset.amr.cuts import along_levels
from tack.dataset.amr.leaves import leaves_of
from tack.dataset.cutting.cut_cells import CutCells
from tack.dataset.cutting.face_contour import FaceContour, FacesInLevel
from tack.dataset.cutting.flying_edges import cut_grid
from tack.dataset.cutting.levels import Levels, Span
from tack.dataset.cutting.prepare import Prepared, needs_for_preparing, prepare
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.levels import chosen_levels, warn_of_empty_levels
from tack.dataset.model.collective import AnyDataSet, D
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import running_piece
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.assemble import concat_cells
from tack.dataset.output.blanking import has_hidden_cells, on_visible_cells, without_hidden
from tack.dataset.output.mapping import interpolated
from tack.dataset.output.origins import PointSubset, level_of
from tack.dataset.output.tables import table_shapes
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.topology.concatenate import run_starts
from tack.dataset.views.mesh import Mesh
from tack.lang.types import DTypeLike, ScalarType, i16, i32
from tack.math import popcount, trailing_zeros


@takes_expressions
def contour(
    data: D,
    field: str | Field,
    values: float | Iterable[float] | None = None,
    *,
    count: int | None = None,
    fields: Iterable[str] | None = None,
    tolerance: float | None = None,
    id_dtype: DTypeLike | None = None,
) -> D | Any:
    """Extract the surfaces on which a scalar field has some values.

    Solids give triangles, flat cells give lines, and lines give vertices. Points are shared,
    normals point to lower values, and no triangle repeats a point even where a level equals the
    data. A cell field is first averaged to the points, and a discontinuous one is cut cell by cell.
    Cells with a value that is not finite are left out. A level outside the field's range gets a
    warning, and so does an empty result.

    Args:
        field: A scalar field, or its name.
        values: One level, or several.
        count: In place of `values`, so many levels, which part the field's range into equal steps.
            The ends of the range get none.
        fields: The names of the fields and sets to carry to the output. By default, all.
        tolerance: Curved cells are subdivided until linear ones stray from them by at most this
            fraction of the range of the geometry and of each carried field. By default it is 0.01,
            or as near to that as a million cells or one halving come.
        id_dtype: The type of the output's point ids. By default i32, unless there are too many or
            the input has i64.

    Returns:
        The surfaces as one dataset, in the order of `values`. Float fields are interpolated along
            the cut edges, and integer fields take the nearer end's value.

    Raises:
        ValueError: The field is not scalar or is on faces or edges, or a level is not finite.
        TypeError: `values` are not numbers, or not just one of `values` and `count` is given.

    Examples:
        >>> import tack.dataset as td
        >>> grid = td.uniform_grid((2, 2, 2))
        >>> grid.fields["z"] = grid.positions()[:, 2]
        >>> td.contour(grid, "z", [0.25, 0.75])
        DataSet of 8 points and 4 triangle cells on cpu
          z: f32 on points
    """
    levels = chosen_levels(data, field, values, count)
    subject = repr(field) if isinstance(field, str) else "the field"
    return contour_at(data, field, levels, subject, fields, tolerance, id_dtype)


def contour_at(
    data: AnyDataSet,
    field: str | Field,
    levels: list[float],
    subject: str,
    fields: Iterable[str] | None = None,
    tolerance: float | None = None,
    id_dtype: DTypeLike | None = None,
) -> Any:
    """The contour at levels that have been checked. A warning calls the field `subject`."""
    span, cut, by = Span(), data, field
    if leaves := leaves_of(data):
        (cut, by), fields = along_levels("contour", data, leaves, field, levels, fields), None
    surface = _contour(cut, by, levels, span, fields=fields, tolerance=tolerance, id_dtype=id_dtype)
    # Within another filter, this is only one piece, which a level may well miss.
    if running_piece() or not (levels and data.num_cells):
        return surface
    if not surface.num_cells or (levels[1:] and not _spans_all(data, span)):
        warn_of_empty_levels(data, field, levels, subject, is_empty=not surface.num_cells)
    return surface


def _spans_all(data: AnyDataSet, span: Span) -> bool:
    spans = data.allgather([span]) if isinstance(data, PartitionedDataSet) else [span]
    return any(s.has_under_lowest for s in spans) and any(s.has_over_highest for s in spans)


def _needs(
    data: DataSet,
    field: str | Field,
    levels: list[float],
    fields: Iterable[str] | None,
    tolerance: float | None,
) -> tk.Needs:
    selection = tk.FieldSelection(data, fields)
    return needs_for_preparing("contour", selection, field, levels, tolerance, keeps_cells=False)


@tk.on_pieces(DataSet, needs=_needs, batches=True)
def _contour(
    data: DataSet,
    field: str | Field,
    levels: list[float],
    span: Span,
    *,
    fields: Iterable[str] | None,
    tolerance: float | None,
    id_dtype: DTypeLike | None,
) -> DataSet:
    selection = tk.FieldSelection(data, fields)
    prepared = prepare("contour", selection, field, levels, tolerance, keeps_cells=False)
    # The cutters also see the values of hidden cells.
    is_blanked = len(levels) > 1 and has_hidden_cells(data)
    return level_sets(prepared, levels, id_dtype, span=None if is_blanked else span)


def level_sets(
    prepared: Prepared,
    given: Sequence[float],
    id_dtype: DTypeLike | None,
    *,
    has_outer_faces: bool = False,
    span: Span | None = None,
) -> DataSet:
    """The level sets, one after another. The field being cut has exactly its level on each.

    Args:
        has_outer_faces: Whether to add the mesh's outer faces that lie in the one level.
        span: Takes note of whether the values pass the outermost of several levels.
    """
    selection, values, names, type = prepared
    if has_outer_faces and has_hidden_cells(data := selection.as_dataset()):
        selection, values = _visible_alone(data, Field(H1(data), values))
    mesh, span = selection.data.mesh, span or Span()
    # With no level at all, one that nothing crosses gives the empty arrays their types.
    levels, surface = Levels(given or [-math.inf], values, mesh), None

    if mesh.topology.grid and mesh.topology.dimension == 3 and not has_outer_faces:
        surface = _of_grid(mesh, values, levels, span, id_dtype, selection.needs_parents)
    points, cells, options = surface or _of_cells(mesh, values, levels, span, has_outer_faces)

    exact = dict.fromkeys(names, _levels_of(points, given or [0], type)) if names else {}
    options = {"id_dtype": id_dtype, "point_values": exact, **options}
    output = tk.assemble(selection, cells, tk.Relation.CUT, points, **options)
    for name in names:
        output.fields[name] = output.fields[name].with_units(prepared.selection.fields[name].units)
    return without_hidden(tk.FieldSelection(output)).data


class _Surface(NamedTuple):
    """What `assemble` takes."""

    points: tk.EdgeInterpolation | PointSubset
    cells: list[tk.CellArray]
    options: dict[str, Any]


def _of_grid(
    mesh: Mesh,
    values: AnyArray,
    levels: Levels,
    span: Span,
    id_dtype: DTypeLike | None,
    with_parents: bool,
) -> _Surface | None:
    """The surface by flying edges, or None if a concave face is in the way."""
    if not (cut := cut_grid(mesh, values, levels, id_dtype, span, with_parents=with_parents)):
        return None
    edges = tk.EdgeInterpolation(cut.ends, cut.weights, levels.given)
    points = edges if cut.chosen is None else PointSubset(edges, cut.chosen)
    triangles = tk.CellArray.of_shape(tk.TRIANGLE, cut.triangles, cut.parents)
    options = {"positions": cut.positions, "id_dtype": triangles.rows.dtype}
    return _Surface(points, [triangles], {"uses_all_points": True, **options})


def _of_cells(
    mesh: Mesh, values: AnyArray, levels: Levels, span: Span, has_outer_faces: bool
) -> _Surface:
    """Select the crossed cells, list their triangles by edges, and merge the edges into points."""
    crossed, outer = _crossed_cells(mesh, values, levels, span, has_outer_faces)
    edges, corners, parents, others = _triangles_by_table(crossed)
    by_face = [each for each in (FaceContour(others) if len(others) else None, outer) if each]
    every, count = [edges, *(each.edges for each in by_face)], len(levels.given)
    points, numbers = crossed.merged(every)
    if by_face and count > 1:
        # The table's points are in the order of the levels, and so are the others, but not both.
        order = argsort(_at_levels(points.ends, range(count), i32))
        points, numbers = points.permuted(order), take(argsort(order), numbers)

    dimension = mesh.topology.dimension if mesh.topology.shapes else 3
    shape = (tk.VERTEX, tk.VERTEX, tk.LINE, tk.TRIANGLE)[dimension]
    cells = [tk.CellArray.of_shape(shape, take(numbers, corners), parents)]
    positions, starts = (
        cache(lambda: interpolated(mesh.nodes, points)),
        run_starts([*map(len, every)]),
    )
    for each, first, stop in zip(by_face, starts[1:], starts[2:], strict=False):
        cells += each.cells(numbers[first:stop], positions)
    cells = [each for each in cells if len(each.rows)] or cells[:1]
    if len(cells) > 1 and count > 1:
        cells = [_in_order_of_levels(cells, points, count)]
    return _Surface(points, cells, {"uses_all_points": not by_face})


def _crossed_cells(
    mesh: Mesh, values: AnyArray, levels: Levels, span: Span, has_outer_faces: bool
) -> tuple[CutCells, FacesInLevel | None]:
    if len(levels.given) > 1:
        return CutCells.crossed(mesh, values, levels, span), None
    classes = tk.classify_cells(mesh.topology.cell_points, tk.classify(values, levels.side))
    is_crossed = tk.Having(tk.BELOW, also=tk.TIE | tk.ABOVE)
    is_touched = tk.Having(tk.TIE if has_outer_faces else 0)
    crossed, touched = (
        CutCells(mesh, values, levels, ids)
        for ids in tk.select_cells(classes, is_crossed, is_touched)
    )
    return crossed, FacesInLevel.of(touched, classes) if len(touched) else None


def _triangles_by_table(crossed: CutCells) -> tuple[Array, Array, Array, CutCells]:
    """The crossed edges, each triangle's three of those and its parent, and the cells left over."""
    count, device = len(crossed), crossed.cells.device
    if not (count and table_shapes(crossed.mesh.topology)):
        nothing = crossed.cells[:0]
        return empty(0, crossed.edge_type, device=device), nothing, nothing, crossed
    tables, cases = tk.ShapeTables(crossed.mesh), empty(count, vec4(i16), device=device)
    ids = tk.id_type(12 * count)
    types = [crossed.edge_type, vec3(ids), crossed.cells.dtype, ids]
    edges, corners, parents, others = tk.scatter(
        _list_triangles, count, types, crossed, tables, cases
    )
    return edges, corners.view(ids).reshape(-1), parents, crossed.chosen(others)


def _levels_of(points: Any, levels: Sequence[float], type: ScalarType) -> Array:
    """The level of each of a surface's points."""
    edges: Any = points.points if isinstance(points, PointSubset) else points
    if len(levels) == 1:
        return full(len(points), levels[0], type, device=edges.ends.device)
    values = _at_levels(edges.ends, levels, type)
    return values if edges is points else take(values, points.chosen)


def _at_levels(ends: Array, values: Sequence[float], type: ScalarType) -> Array:
    """For each edge, the value that goes with its level."""
    out = empty(len(ends), type, device=ends.device)
    _spread(ends, array(values, type, device=ends.device), out)
    return out


def _in_order_of_levels(
    cells: list[tk.CellArray], points: tk.EdgeInterpolation, count: int
) -> tk.CellArray:
    topology = concat_cells(cells, [None] * len(cells), len(points), tk.id_type(len(points)))
    firsts = take(topology.connectivity, topology.offsets[:-1])
    order = argsort(_at_levels(take(points.ends, firsts), range(count), i32))
    parents = concat([each.parents for each in cells])
    return tk.CellArray.of(topology)._replace(parents=parents).chosen(order)


@on_visible_cells
def _visible_alone(data: DataSet, field: Field) -> tuple[tk.FieldSelection, AnyArray]:
    """The walls of a hole are then outer faces."""
    return tk.FieldSelection(data), field.values


@func
def _edge(crossed: CutCells, tables: tk.ShapeTables, i: int, case: int, k: int) -> Any:
    """A crossing that falls on a point of the input has that point at both ends."""
    under, over = tables.crossing(crossed.cells[i], case, k)
    is_tie = crossed.levels.equals(crossed.level(i), crossed.values[over])
    return crossed.edge(i, over if is_tie else under, over)


@func
def _find_case(crossed: CutCells, tables: tk.ShapeTables, i: int) -> Any:
    """A cell's case or -1, a bit for each edge and triangle to keep, and the cell's orientation."""
    c = crossed.cells[i]
    if not tables.has_table(c):
        return i32([-1, 0, 0, 0])
    case, has_tie = crossed.case(i, tables)
    if tables.has_concave_face(c, case, 4):
        return i32([-1, 0, 0, 0])
    edges, triangles = (1 << tables.num_crossings(case)) - 1, (1 << tables.num_triangles(case)) - 1
    if has_tie or tables.is_collapsed(c):
        edges = triangles = 0
        for t in range(tables.num_triangles(case)):
            p, q, r = (_edge(crossed, tables, i, case, k) for k in tables.triangle(case, t))
            if any(p != q) and any(q != r) and any(r != p):
                edges |= sum(1 << k for k in tables.triangle(case, t))
                triangles |= 1 << t
    return i32([case, edges, triangles, tables.orientation(c)])


@func
def _list_triangles(
    i: int, crossed: CutCells, tables: tk.ShapeTables, cases: Array, *streams: tk.Stream
) -> None:
    edges, triangles, parents, others = streams
    tables.look_ahead(crossed.cells, i, crossed.values, is_counting(edges))
    if is_counting(edges):
        cases[i] = _find_case(crossed, tables, i)
    case, kept_edges, kept_triangles, orientation = i32(cases[i])
    if case < 0:
        tk.append(others, i)
    first, remaining = reserve(edges, 0), kept_edges
    while remaining:
        tk.append(edges, _edge(crossed, tables, i, case, trailing_zeros(remaining)))
        remaining &= remaining - 1
    while kept_triangles:
        corners = tables.triangle(case, trailing_zeros(kept_triangles))
        p, q, r = (first + popcount(kept_edges & (1 << (k & 15)) - 1) for k in corners)
        tk.append(triangles, [p, r, q] if orientation < 0 else [p, q, r])
        tk.append(parents, crossed.cells[i])
        kept_triangles &= kept_triangles - 1


@kernel(lanes=1)
def _spread(ends: Array, values: Array, out: Array) -> None:
    for p in range(len(out)):
        out[p] = values[level_of(ends[p])]
