"""From a dataset's cells to the triangles and capsules that look like them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import tack
import tack.dataset as td
from tack.algorithms.selection import take
from tack.arrays import Transform
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.dataset import DataSet
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.ghosts import HIDDEN_CELL, REFINED_CELL
from tack.dataset.model.needs import Needs
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells
from tack.dataset.pieces.batches import welded_batches
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces, on_pieces
from tack.dataset.ranks import allgather
from tack.dataset.shapes import LINE, TRIANGLE, VERTEX
from tack.dataset.subdivision.linearize import is_quadratic, linearized, needs_for_linearizing
from tack.dataset.topology.groups import cell_dimensions, ids_by_shape
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import i32
from tack.rendering.bounds import Bounds, corners_of
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.colors import Rgb
from tack.rendering.primitives.capsules import Capsules
from tack.rendering.primitives.normals import corner_normals
from tack.rendering.primitives.paint import Coloring, Paint, field_paint, plain_paint
from tack.rendering.primitives.triangles import Triangles

Primitives = Triangles | Capsules

_LINE_WIDTH, _EDGE_WIDTH, _OUTLINE_WIDTH = 2.0, 1.0, 1.5
"""Default widths, in pixels of a picture of the default size."""

_SOLID_ANGLE, _SURFACE_ANGLE = 25.0, 40.0
"""Default feature angles. Solids more often have real corners than contours and scans do."""

_INVISIBLE = tack.constant(HIDDEN_CELL | REFINED_CELL)

_KINDS = TRIANGLE, VERTEX, LINE, "edges"

_MAX_PRIMITIVES = (2**31 - 1) // 3


@dataclass
class Style:
    """The options of `Scene.add` that are not about colour scales, once checked."""

    opacity: float
    edge_color: Rgb | None
    line_width: float | None
    point_size: float | None
    radius: float | None
    feature_angle: float | None
    tolerance: float | None


def primitives_of(data: AnyDataSet, coloring: Coloring, style: Style) -> list[Primitives]:
    """The primitives of this rank's pieces. All ranks make this call."""
    if not isinstance(coloring, tuple):
        data, coloring = coloring.for_filters(data)
    data = _without_hidden(data)
    dimension = max(map_all_pieces(lambda piece: piece.topology.dimension, data), default=0)
    data, is_solid = welded_batches(data) if dimension >= 2 else data, dimension == 3
    data = td.extract_surface(data) if is_solid else data
    if style.feature_angle is None:
        style = replace(style, feature_angle=_SOLID_ANGLE if is_solid else _SURFACE_ANGLE)
    # Naming the field has it carried onto the ghost cells.
    found = map_own_pieces(_primitives_of_piece, data, coloring, style, COLOR_FIELD, needs=_needs)
    # At equal depths the first primitive is seen, so the order must not depend on the blocks.
    primitives = [each for kind in _KINDS for by_kind in found for each in by_kind.get(kind, ())]
    unsized = [each for each in primitives if isinstance(each, Capsules) and not each.width]
    count = sum(allgather(getattr(data, "comm", None), [len(each.corners) for each in unsized]))
    for points in unsized:
        # The more points, the smaller, so that a cloud keeps its gaps.
        points.width = float(np.clip(100 / count ** (1 / 3), 2, 14))
    return primitives


def outline_of(bounds: Bounds, like: AnyArray, color: Rgb) -> Capsules:
    """A box's edges, with the precision and the device of the positions `like`."""
    ends = [(k, k | bit, k | bit) for k in range(8) for bit in (1, 2, 4) if not k & bit]
    positions = tack.array(corners_of(bounds.lower, bounds.upper), like.dtype, device=like.device)
    edges = tack.array(ends, tack.vec3(i32), device=like.device)
    paint = plain_paint(color, like.device)
    return Capsules(positions, edges, paint, width=_OUTLINE_WIDTH, casts_shadows=False)


def _without_hidden(data: AnyDataSet) -> AnyDataSet:
    """The visible cells. Hidden ones go first, so that the faces around them are outer faces."""

    def visible(piece: DataSet) -> DataSet:
        if (hiding := piece.ghosts.blanking("cells")) is None:
            return piece
        return take_cells(FieldSelection(piece), flagged(Transform(hiding, _is_visible)))

    if isinstance(data, DataSet):
        return visible(data)
    has_hidden = map_all_pieces(lambda piece: piece.ghosts.blanking("cells") is not None, data)
    return on_pieces(DataSet)(visible)(data) if any(has_hidden) else data


@tack.func
def _is_visible(flags: int) -> Any:
    return flags & _INVISIBLE == 0


def _needs(piece: DataSet, style: Style) -> Needs:
    """Smooth shading and edges look across a surface's seams."""
    looks_across = piece.topology.dimension == 2 and bool(style.feature_angle or style.edge_color)
    return Needs(looks_across) | needs_for_linearizing(piece, style.tolerance)


def _primitives_of_piece(
    piece: DataSet, coloring: Coloring, style: Style, *_carried: str
) -> dict[Any, Sequence[Primitives]]:
    """A piece's primitives of each of the `_KINDS`.

    Ghost cells smooth the normals along a seam, and are not drawn. Points whose size is not given
    get the width 0, for the caller to set.
    """
    simplices = _as_simplices(piece, style.tolerance)
    found: dict[Any, Sequence[Primitives]] = {}
    is_owned = simplices.ghosts.is_owned("cells")
    for shape, cells in ids_by_shape(simplices.topology):
        positions, corners = _copy_of(simplices, cells)
        angle = style.feature_angle or 0.0
        normals = corner_normals(positions, corners, angle) if shape is TRIANGLE else None
        if is_owned is not None:
            own = flagged(take(is_owned, cells))
            cells, normals = take(cells, own), None if normals is None else take(normals, own)
            positions, corners = _copy_of(simplices, cells)
        if not len(cells):
            continue
        paint = _paint(simplices, cells, coloring)
        if normals is not None:
            found[shape] = [Triangles(positions, corners, normals, paint, style.opacity)]
            continue
        asked = style.point_size if shape is VERTEX else style.line_width
        width, radius = asked or (0.0 if shape is VERTEX else _LINE_WIDTH), style.radius or 0.0
        capsules = Capsules(positions, corners, paint, width, not asked, radius, style.opacity)
        found[shape] = [capsules]
    if style.edge_color and piece.topology.dimension == 2:
        found["edges"] = _edges_of(piece, style.edge_color, style)
    return found


def _edges_of(piece: DataSet, color: Rgb, style: Style) -> list[Capsules]:
    """The edges of a piece's flat cells."""
    flat = without_duplicates(piece)
    if (dimensions := cell_dimensions(flat.topology)) is not None:
        flat = take_cells(FieldSelection(flat), flagged(Equals(dimensions, 2)))
    edges = _as_simplices(td.extract_edges(flat), style.tolerance)
    paint, width = plain_paint(color, piece.device), style.line_width or _EDGE_WIDTH
    return [
        Capsules(*_copy_of(edges, cells), paint, width, not style.line_width, casts_shadows=False)
        for _, cells in ids_by_shape(edges.topology)
    ]


def _as_simplices(data: DataSet, tolerance: float | None) -> DataSet:
    is_curved = data.num_cells and is_quadratic(data)
    result: DataSet = td.triangulate(linearized(data, tolerance) if is_curved else data)
    return result


def _copy_of(data: DataSet, cells: Array) -> tuple[Array, Array]:
    """A copy of the positions, with NaN for points that these cells lack, and the corners."""
    if max(data.num_points, len(cells)) > _MAX_PRIMITIVES:
        raise ValueError(f"a piece can show at most {_MAX_PRIMITIVES:,} triangles: split it")
    nodes = data.geometry.values
    positions = tack.full(len(nodes), np.nan, nodes.dtype, device=data.device)
    corners = _first_three(data.topology.cell_points, cells)
    _copy_used(nodes, corners, positions)
    return positions, corners


def _paint(data: DataSet, cells: Array, coloring: Coloring) -> Paint:
    if isinstance(coloring, tuple):
        return plain_paint(coloring, data.device)
    field = data.fields[COLOR_FIELD]
    return field_paint(field, _first_three(field.space.cell_dofs(), cells), coloring)


def _first_three(rows: RaggedArray, cells: Array) -> Array:
    """Three items from each of these cells' rows. A shorter row repeats its last item."""
    triples = tack.empty_like(cells, tack.vec3(i32))
    _take_three(rows, cells, triples)
    return triples


@tack.kernel(lanes=1)
def _take_three(rows: RaggedArray, cells: Array, triples: Array) -> None:
    for i in range(len(triples)):
        triples[i] = [rows.item(cells[i], min(j, rows.count(cells[i]) - 1)) for j in range(3)]


@tack.kernel(lanes=1)
def _copy_used(nodes: AnyArray, corners: Array, positions: Array) -> None:
    for i in range(len(corners)):
        for point in corners[i]:
            positions[point] = nodes[point]
