"""What can be seen of a mesh from outside."""

from __future__ import annotations

from typing import Any

from tack import Array, arange, func, kernel, ones
from tack.algorithms.ids import id_type
from tack.arrays import ConstantArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Relation
from tack.dataset.output.take import take_cells
from tack.dataset.output.winding import inverted_among, wound_outward
from tack.dataset.topology.base import Topology
from tack.dataset.topology.concatenate import concat_shifted
from tack.dataset.topology.groups import cell_dimensions
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import i32, u8


def outer_surface(selection: FieldSelection, *, solids_only: bool = False) -> DataSet:
    """Solids' outer faces, and then the other cells that are no part of a solid."""
    data, topology = selection.data, selection.data.topology
    if topology.dimension < 3:
        return take_cells(
            selection, arange(data.num_cells, dtype=id_type(data.num_cells), device=data.device)
        )
    sides = topology.outer_faces()
    blocks = [
        wound_outward(
            CellArray.of_dimension(2, sides, sides.cells), inverted_among(data.mesh, sides.cells)
        )
    ]
    places = sides.places
    if not solids_only and any(shape.dimension < 3 for shape in topology.shapes):
        loose = _loose_cells(topology)
        blocks.append(CellArray.of(topology)._replace(faces=None).chosen(loose))
        places = concat_shifted(
            [places, ConstantArray(len(loose), -1, i32, device=data.device)], i32
        )
    return assemble(selection, blocks, Relation.REARRANGED, sides=places)


def _loose_cells(topology: Topology) -> Array:
    """The lower cells, except those that only label a solid's face, edges or corner."""
    is_loose = ones(topology.num_cells, u8, device=topology.device)
    if (dimensions := cell_dimensions(topology)) is not None:
        _mark_loose(topology.cell_points, topology.point_cells, dimensions, is_loose)
    return flagged(is_loose)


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
