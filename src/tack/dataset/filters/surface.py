"""A mesh's outside, and its edges."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from tack import Array, arange, empty, func, kernel, ones
from tack.algorithms.ids import id_type
from tack.arrays import ConstantArray
from tack.dataset import toolkit as tk
from tack.dataset.arguments.numbers import as_number
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import NEIGHBOURS
from tack.dataset.output.assemble import assembled_cells
from tack.dataset.output.blanking import without_hidden
from tack.dataset.output.origins import Origins
from tack.dataset.output.take import take_cells, take_faces
from tack.dataset.output.winding import cell_normals, inverted_among, wound_outward
from tack.dataset.topology.base import Topology
from tack.dataset.topology.concatenate import concat_shifted
from tack.dataset.topology.groups import cell_dimensions
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.matching import split_code
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sides import Sides
from tack.dataset.views.vectors import length
from tack.lang.types import i32, u8


@tk.on_pieces(DataSet, needs=lambda data: tk.Needs(data.topology.dimension == 3), batches=True)
def extract_surface(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Extract the outside of a mesh: the faces that only one solid has, wound outward.

    Cells that are not solids are kept too, unless they lie on one solid's corners, since they then
    only label its face or edge. Seams between pieces are not on the outside.

    Args:
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A surface with no unused points. Fields and sets on faces become those of its cells.

    Examples:
        >>> import tack.dataset as td
        >>> td.extract_surface(td.uniform_grid((3, 3, 3)))
        DataSet of 26 points and 24 quad cells on cpu
    """
    selection = tk.FieldSelection(data, fields)
    return outer_surface(without_hidden(selection))


def outer_surface(selection: tk.FieldSelection, *, solids_only: bool = False) -> DataSet:
    """Solids' outer faces, and then the other cells that are no part of a solid."""
    data, topology = selection.data, selection.data.topology
    if topology.dimension < 3:
        return take_cells(
            selection, arange(data.num_cells, dtype=id_type(data.num_cells), device=data.device)
        )
    topic = f"surface, solids only: {solids_only}, with parents: {selection.needs_parents}"
    surface, origins, _ = data.mesh.kept(topic, lambda: _outer_cells(selection, solids_only))
    return selection.map_onto(surface, origins)


def _outer_cells(selection: tk.FieldSelection, solids_only: bool) -> tuple[Topology, Origins, Any]:
    data, topology = selection.data, selection.data.topology
    sides = data.mesh.kept("outer faces", topology.outer_faces, with_nodes=False)
    faces = tk.CellArray.of_dimension(2, sides, sides.cells)
    arrays = [wound_outward(faces, inverted_among(data.mesh, sides.cells))]
    places = sides.places
    if not solids_only and any(shape.dimension < 3 for shape in topology.shapes):
        loose = _loose_cells(topology)
        arrays.append(tk.CellArray.of(topology)._replace(faces=None).chosen(loose))
        places = concat_shifted(
            [places, ConstantArray(len(loose), -1, i32, device=data.device)], i32
        )
    return assembled_cells(selection, arrays, Origins(None, None, tk.Relation.REARRANGED, places))


def _loose_cells(topology: Topology) -> Array:
    """The lower cells, except those that only label a solid's face, edges or corner."""
    is_loose = ones(topology.num_cells, u8, device=topology.device)
    if (dimensions := cell_dimensions(topology)) is not None:
        _mark_loose(topology.cell_points, topology.point_cells, dimensions, is_loose)
    return flagged(is_loose)


@tk.on_pieces(DataSet, needs=NEIGHBOURS, batches=True)
def extract_edges(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Extract every edge of every cell, once.

    Args:
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A mesh of lines. Each has the cell values of the first cell that has the edge.

    Examples:
        >>> import tack.dataset as td
        >>> td.extract_edges(td.uniform_grid((2, 2, 2)))
        DataSet of 8 points and 12 line cells on cpu
    """
    selection = tk.FieldSelection(data, fields)
    selection = without_hidden(selection)
    edges = selection.data.topology.edges
    cells, places = (
        empty(len(edges), id_type(data.num_cells), device=data.device) for _ in range(2)
    )
    _first_sides(edges.sides, edges.shift, cells, places)
    return tk.assemble(
        selection,
        [tk.CellArray(tk.LINE, Sides(edges.entities, cells, places), cells)],
        tk.Relation.REARRANGED,
    )


@tk.on_pieces(DataSet, needs=NEIGHBOURS, batches=True)
def feature_edges(
    data: DataSet, angle: float = 30, *, fields: Iterable[str] | None = None
) -> DataSet:
    """Extract the edges at which a surface ends, branches or bends sharply.

    Those of a volume are those of its outside.

    Args:
        angle: An edge is sharp if the normals beside it differ by more than so many degrees.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A mesh of lines.

    Raises:
        ValueError: `angle` is not from 0 to 180.

    Examples:
        >>> import tack.dataset as td
        >>> td.integrate(td.feature_edges(td.uniform_grid((3, 3, 3))))
        24.0
    """
    if not 0 <= as_number("angle", angle) <= 180:
        raise ValueError(f"angle is in degrees from 0 to 180, not {angle!r}")
    selection = tk.FieldSelection(data, fields)
    selection = without_hidden(selection)
    if data.topology.dimension == 3:
        selection = tk.FieldSelection(outer_surface(selection))
    surface = selection.data
    if surface.topology.dimension < 2:
        return take_cells(selection, empty(0, data.topology.id_dtype, device=data.device))
    is_feature = empty(surface.topology.num_faces, u8, device=data.device)
    # Unit normals that are this angle apart differ by its chord.
    chord = 2 * math.sin(math.radians(angle) / 2)
    _find_features(surface.topology.faces, cell_normals(surface.mesh), chord, is_feature)
    return take_faces(selection, flagged(is_feature))


@func
def _share_a_solid(
    cells: RaggedArray, links: RaggedArray, dimensions: Array, c: int, corners: Any
) -> Any:
    """Whether one solid has all of a cell's corners in a range."""
    first, stop = corners
    point = cells.item(c, first)
    for k in range(links.count(point)):
        other = links.item(point, k)
        has_all = dimensions[other] == 3
        for j in range(first + 1, stop):
            has_all = has_all and cells.find(other, cells.item(c, j)) >= 0
        if has_all:
            return True
    return False


@kernel(lanes=1)
def _mark_loose(cells: RaggedArray, links: RaggedArray, dimensions: Array, is_loose: Array) -> None:
    for c in range(len(cells)):
        # A polyline is judged segment by segment.
        width = min(cells.count(c), 2) if dimensions[c] == 1 else cells.count(c)
        is_loose[c] = 0
        for j in range(cells.count(c) - width + 1 if dimensions[c] < 3 else 0):
            if not _share_a_solid(cells, links, dimensions, c, (j, j + width)):
                is_loose[c] = 1


@kernel
def _first_sides(sides: Array, shift: int, cells: Array, places: Array) -> None:
    for e in range(len(sides)):
        cells[e], places[e] = split_code(sides[e][0], shift)


@kernel(lanes=1)
def _find_features(edges: Any, normals: Array, chord: float, is_feature: Array) -> None:
    for e in range(len(edges)):
        is_feature[e] = edges.sides.count(e) != 2
        if not is_feature[e]:
            (a, j), (b, k) = edges.side(e, 0), edges.side(e, 1)
            # Two cells that are wound alike run along their edge in opposite ways.
            sign = -1 if edges.entities.point(a, j, 0) == edges.entities.point(b, k, 0) else 1
            is_feature[e] = length(normals[a] - sign * normals[b]) > chord + 1e-6
