"""The same mesh in other cells: simplices, polyhedra, or halves."""

from __future__ import annotations

from collections.abc import Iterable

from tack import Array, array, constant, func
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream, reserve
from tack.dataset.arguments.numbers import count_in
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs, known_max
from tack.dataset.output.blanking import on_visible_cells, without_hidden
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.shapes import POLYHEDRON
from tack.dataset.subdivision.decomposition.cones import needs_for_star_shapes, star_shaped
from tack.dataset.subdivision.leaves import nodes_as_points
from tack.dataset.subdivision.linearize import has_higher_order
from tack.dataset.subdivision.refinement import check_growth, refine_once
from tack.dataset.subdivision.simplices import simplices, without_concave_quads
from tack.dataset.topology.groups import DIMENSIONS
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import u8, u16

_POLYHEDRON = constant(POLYHEDRON.code)


def _simplex_needs(highest: int, data: DataSet) -> Needs:
    needs = Needs(maxima={"other shapes": (has_others := _has_others(data, highest))})
    if not (has_others and highest == 3):
        return needs
    return needs | needs_for_star_shapes(_linear(without_hidden(FieldSelection(data, []))).data)


def _refinement_needs(data: DataSet, levels: int, fields: Iterable[str] | None) -> Needs:
    """Any level may have concave cells, so all but the last are tried."""
    data, needs = without_hidden(FieldSelection(data, fields)).as_dataset(), Needs()
    levels = count_in("levels", levels, 0)
    check_growth(data, levels, "ask for fewer levels")
    for level in range(0 if has_higher_order(data) or not data.topology.dimension else levels):
        data = _halved(data.with_members({})) if level else data
        needs |= needs_for_star_shapes(data, is_halved=True)
    return needs


@on_pieces(DataSet, needs=lambda data: _simplex_needs(3, data))
@on_visible_cells
def tetrahedralize(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Split solids into tetrahedra, flat cells into triangles, and polylines into lines.

    Neighbours split their shared faces alike. A solid with flat faces needs no new point. A
    polyhedron, or a solid with a warped face, gains points in its middle and in such faces', so
    that every cell keeps its volume. A solid that hides a face from that middle is first cut by
    planes. Unless all are simplices, cells of higher order are first halved into linear ones.

    Args:
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A mesh of simplices, each with the cell values of the cell that it is part of.

    Examples:
        >>> import tack.dataset as td
        >>> td.tetrahedralize(td.uniform_grid((2, 2, 2)))
        DataSet of 8 points and 6 tetrahedron cells on cpu
    """
    return _as_simplices(FieldSelection(data, fields), 3)


@on_pieces(DataSet, needs=lambda data: _simplex_needs(2, data))
@on_visible_cells
def triangulate(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Split flat cells into triangles, and polylines into lines. Polygons may be concave.

    Args:
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The new mesh. Solids stay as they are: for triangles of their outside, take
            `extract_surface` first.

    Examples:
        >>> import tack.dataset as td
        >>> td.triangulate(td.uniform_grid((3, 2)))
        DataSet of 6 points and 4 triangle cells on cpu
    """
    return _as_simplices(FieldSelection(data, fields), 2)


@on_pieces(DataSet)
@on_visible_cells
def as_polyhedra(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Store every solid as a polyhedron with the same faces.

    Args:
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The same cells in the same order, but those of higher order are first halved.

    Examples:
        >>> import tack.dataset as td
        >>> td.as_polyhedra(td.uniform_grid((3, 2, 2)))
        DataSet of 12 points and 2 polyhedron cells on cpu
    """
    selection = _linear(FieldSelection(data, fields))
    topology = selection.data.topology
    if all(shape.dimension < 3 for shape in topology.shapes):
        return selection.as_dataset()
    held, faces = topology.polyhedron_faces, sub_entities(topology, "faces")
    # No fixed shape has over four faces at a corner.
    ids = id_type(4 * len(topology.connectivity) + (len(held.corners.values) if held else 0))
    types, starts, *corners = scatter(
        _list_faces, topology.num_cells, [u8, ids, ids, u16], topology.types, faces
    )
    cells, stored = CSR(array(topology.offsets), array(topology.connectivity)), CSR(*corners)
    polyhedra = UnstructuredTopology.unchecked(types, cells, topology.num_points, (starts, stored))
    return selection.map_onto(polyhedra, Origins(None, None, Relation.WHOLE))


@on_pieces(DataSet, needs=_refinement_needs)
@on_visible_cells
def refine(data: DataSet, levels: int = 1, *, fields: Iterable[str] | None = None) -> DataSet:
    """Halve every edge, so that the cells conform across faces.

    A fixed shape falls into its own kind, with tetrahedra between a pyramid's. A polygon or a
    concave quad is first triangulated, and a polyhedron becomes pyramids and tetrahedra about its
    middle. A solid that hides a face from its middle is first cut up, as are its neighbours.

    Args:
        levels: How many times to halve.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The finer mesh. Fields and geometry keep their order.

    Raises:
        ValueError: `levels` is negative, or would make over 500 million cells.

    Examples:
        >>> import tack.dataset as td
        >>> td.refine(td.uniform_grid((2, 2, 2)), 2)
        DataSet of 125 points and 64 voxel cells on cpu
    """
    levels = count_in("levels", levels, 0)
    check_growth(data, levels, "ask for fewer levels")
    data = FieldSelection(data, fields).as_dataset()
    for _ in range(levels if data.topology.dimension and data.num_cells else 0):
        data = _halved(data)
    return data


def _halved(data: DataSet) -> DataSet:
    """Cells of higher order are halved in their own coordinates, so that their fields are kept."""
    selection = FieldSelection(data)
    if not has_higher_order(data):
        selection = without_concave_quads(star_shaped(selection, is_halved=True))
    return refine_once(selection)


def _as_simplices(selection: FieldSelection, highest: int) -> DataSet:
    if not known_max("other shapes", _has_others(selection.data, highest)):
        return selection.as_dataset()
    selection = _linear(selection)
    return simplices(star_shaped(selection) if highest == 3 else selection, highest)


def _has_others(data: DataSet, highest: int) -> bool:
    shapes = [shape for shape in data.topology.shapes if shape.dimension <= highest]
    return any(len(shape.corners) != shape.dimension + 1 for shape in shapes)


def _linear(selection: FieldSelection) -> FieldSelection:
    """The mesh with its cells of higher order halved into linear ones."""
    is_linear = not has_higher_order(selection.as_dataset())
    return selection if is_linear else FieldSelection(nodes_as_points(selection))


@func
def _list_faces(c: int, old_types: Array, faces: SubEntities, *streams: Stream) -> None:
    types, cell_offsets, face_offsets, corners = streams
    append(types, _POLYHEDRON if DIMENSIONS[old_types[c]] == 3 else old_types[c])
    if c == 0:
        append(cell_offsets, 0)
        append(face_offsets, 0)
    for k in range(faces.count(c)):
        for j in range(faces.size(c, k)):
            append(corners, faces.corner(c, k, j))
        append(face_offsets, reserve(corners, 0))
    append(cell_offsets, reserve(face_offsets, 0) - 1)
