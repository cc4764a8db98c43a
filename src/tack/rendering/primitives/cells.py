"""From a dataset's cells to the triangles, lines and vertices that look like them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

import tack
import tack.dataset as td
from tack.algorithms.selection import take
from tack.arrays import Transform
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.dataset import DataSet
from tack.dataset.amr.leaf_mesh import as_leaf_mesh
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.ghosts import HIDDEN_CELL, REFINED_CELL
from tack.dataset.model.members import Temporary
from tack.dataset.model.needs import Needs
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells, take_faces
from tack.dataset.pieces.batches import welded_batches
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces, on_pieces
from tack.dataset.shapes import TRIANGLE
from tack.dataset.subdivision.linearize import has_higher_order, linearized, needs_for_linearizing
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.groups import cell_dimensions, ids_by_shape
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import i32, u8
from tack.rendering.primitives.normals import corner_normals
from tack.rendering.primitives.simplices import Simplices

T = TypeVar("T")

AtCorners: TypeAlias = Callable[[str, Callable[[AnyArray], AnyArray]], Array]
"""Takes a field's name and a function of its values. Gives three results for each simplex."""

CELL_FIELD = "cell"
"""The name of the field, if there is one, that becomes `Simplices.cells`."""

_CURVED_CELL = Temporary("the curved cell")

_SOLID_ANGLE, _SURFACE_ANGLE = 25.0, 40.0
"""Default feature angles. Solids more often have real corners than contours and scans do."""

_INVISIBLE = tack.constant(HIDDEN_CELL | REFINED_CELL)

_MAX_PRIMITIVES = (2**31 - 1) // 3


class Detail(NamedTuple):
    """The options of `Scene.add` that decide the simplices."""

    feature_angle: float | None
    tolerance: float | None
    has_edges: bool


def simplices_of(
    data: AnyDataSet,
    detail: Detail,
    paint: Callable[[Simplices, AtCorners], T],
    fields: Sequence[str],
) -> tuple[list[T], list[Simplices]]:
    """What `paint` makes of the simplices of this rank's pieces, and the cells' edges.

    All ranks make this call. `fields` are the names of those that `paint` reads.
    """
    data = _without_hidden(as_leaf_mesh(data))
    dimension = max(map_all_pieces(lambda piece: piece.topology.dimension, data), default=0)
    data, is_solid = welded_batches(data) if dimension >= 2 else data, dimension == 3
    data = td.extract_surface(data) if is_solid else data
    if detail.feature_angle is None:
        detail = detail._replace(feature_angle=_SOLID_ANGLE if is_solid else _SURFACE_ANGLE)
    # Naming the fields has them carried onto the ghost cells.
    found = map_own_pieces(_of_piece, data, detail, paint, CELL_FIELD, *fields, needs=_needs)
    return [each for own, _ in found for each in own], [each for _, own in found for each in own]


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


def _needs(piece: DataSet, detail: Detail) -> Needs:
    """Smooth shading and edges look across a surface's seams."""
    looks_across = piece.topology.dimension == 2 and bool(detail.feature_angle or detail.has_edges)
    return Needs(looks_across) | needs_for_linearizing(piece, detail.tolerance, is_drawn=True)


def _of_piece(
    piece: DataSet, detail: Detail, paint: Callable[[Simplices, AtCorners], T], *_carried: str
) -> tuple[list[T], list[Simplices]]:
    """Ghost cells smooth the normals along a seam, and are not drawn."""
    has_edges = detail.has_edges and piece.topology.dimension == 2
    linear, is_curved = piece, piece.num_cells and has_higher_order(piece)
    if is_curved:
        ids = tack.arange(piece.num_cells, dtype=i32, device=piece.device)
        numbered: Any = {_CURVED_CELL: td.Field(td.Constant(piece), ids)} if has_edges else {}
        linear = linearized(
            piece.with_members({**piece.fields, **numbered}), detail.tolerance, is_drawn=True
        )
    split, painted = td.triangulate(linear), []
    is_owned, numbers = split.ghosts.is_owned("cells"), split.fields.get(CELL_FIELD)
    for shape, cells in ids_by_shape(split.topology):
        positions, corners = _copy_of(split, cells)
        angle = detail.feature_angle or 0.0
        normals = corner_normals(positions, corners, angle) if shape is TRIANGLE else None
        if is_owned is not None:
            own = flagged(take(is_owned, cells))
            cells, normals = take(cells, own), None if normals is None else take(normals, own)
            positions, corners = _copy_of(split, cells)
        if len(cells):
            sources = None if numbers is None else take(numbers.values, cells)
            simplices = Simplices(shape, positions, corners, normals, sources)
            painted.append(paint(simplices, partial(_at_corners, split, cells)))
    if not has_edges:
        return painted, []
    edges = _between_cells(linear) if is_curved else _edges_of(piece)
    return painted, [Simplices(s, *_copy_of(edges, ids)) for s, ids in ids_by_shape(edges.topology)]


def _edges_of(piece: DataSet) -> DataSet:
    """The edges of a piece's flat cells."""
    flat = without_duplicates(piece)
    if (dimensions := cell_dimensions(flat.topology)) is not None:
        flat = take_cells(FieldSelection(flat), flagged(Equals(dimensions, 2)))
    edges: DataSet = td.extract_edges(flat, fields=())
    return edges


def _between_cells(linear: DataSet) -> DataSet:
    """The curved cells' edges, as those of their parts, so that the surface hides none of them."""
    faces, is_owned = linear.topology.faces, linear.ghosts.is_owned("cells")
    is_drawn = tack.empty(len(faces), u8, device=linear.device)
    _find_outlines(faces, linear.fields[_CURVED_CELL].values, is_owned, is_drawn)
    return take_faces(FieldSelection(linear, ()), flagged(is_drawn))


@tack.kernel(lanes=1)
def _find_outlines(faces: Faces, cells: Array, is_owned: AnyArray | None, is_drawn: Array) -> None:
    for f in range(len(faces)):
        first, is_own, is_between = faces.side(f, 0)[0], False, faces.sides.count(f) == 1
        for s in range(faces.sides.count(f)):
            part = faces.side(f, s)[0]
            is_own |= is_owned is None or is_owned[part] != 0
            is_between |= cells[part] != cells[first]
        is_drawn[f] = is_own and is_between


def _copy_of(data: DataSet, cells: Array) -> tuple[Array, Array]:
    """A copy of the positions, with NaN for points that these cells lack, and the corners."""
    if max(data.num_points, len(cells)) > _MAX_PRIMITIVES:
        raise ValueError(f"a piece can show at most {_MAX_PRIMITIVES:,} triangles: split it")
    nodes = data.geometry.values
    positions = tack.full(len(nodes), np.nan, nodes.dtype, device=data.device)
    corners = _first_three(data.topology.cell_points, cells)
    _copy_used(nodes, corners, positions)
    return positions, corners


def _at_corners(
    data: DataSet, cells: Array, name: str, convert: Callable[[AnyArray], AnyArray]
) -> Array:
    field = data.fields[name]
    values, dofs = convert(field.values), _first_three(field.space.cell_dofs(), cells)
    out = tack.empty_like(dofs, tack.vec(3, values.dtype.scalar))
    _take_at_corners(values, dofs, out)
    return out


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


@tack.kernel(lanes=1)
def _take_at_corners(values: AnyArray, dofs: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = [values[dof] for dof in dofs[i]]
