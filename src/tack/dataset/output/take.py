"""Making a dataset of some cells, or of some of their faces."""

from __future__ import annotations

from tack import Array, arange, array, empty, kernel
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, L2
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, PointPermutation, Relation
from tack.dataset.output.winding import inverted_among, wound_outward
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.sides import Sides
from tack.dataset.topology.sub_entities import sub_entities
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import i64


def take_cells(selection: FieldSelection, ids: AnyArray, *, dimension: int = 0) -> DataSet:
    """These cells, in this order. Only those of at least this `dimension` have faces."""
    taken = CellArray.of(selection.data.topology).chosen(ids)
    return assemble(selection, [taken], Relation.WHOLE, dimension=dimension)


def take_faces(selection: FieldSelection, ids: Array, chosen_sides: Array | None = None) -> DataSet:
    """These faces as cells. Each is taken from its chosen side if that has a cell, or else side 0.

    The faces of solids have normals that leave that side.
    """
    topology = selection.data.topology
    type = id_type(topology.num_cells)
    cells, places = (empty(len(ids), type, device=ids.device) for _ in range(2))
    _find_sides(topology.faces, ids, chosen_sides, cells, places)
    sides = Sides(sub_entities(topology, "faces"), cells, places)
    taken = CellArray.of_dimension(max(topology.dimension - 1, 0), sides, cells)
    if topology.dimension == 3:
        taken = wound_outward(taken, inverted_among(selection.data.mesh, cells))
    return assemble(selection, [taken], Relation.REARRANGED, sides=places)


def unshared(selection: FieldSelection) -> DataSet:
    """Each cell with points of its own, on which discontinuous fields are continuous ones."""
    topology = selection.data.topology
    types, held = topology.shape or topology.types, topology.polyhedron_faces
    count = len(topology.connectivity)
    type = i64 if topology.id_dtype is i64 else id_type(count)
    cells = CSR(topology.offsets, arange(count, dtype=type, device=topology.device))
    apart = selection.map_onto(
        UnstructuredTopology.unchecked(
            types, cells, count, (held.starts, held.corners) if held else None
        ),
        Origins(PointPermutation(topology.connectivity), None, Relation.WHOLE, are_apart=True),
    )
    if apart.global_ids.has("cells"):
        apart.global_ids.points = ids = empty(count, i64, device=topology.device)
        _number_corners(cells, apart.global_ids.cells, ids)
    for name, field in list(apart.fields.items()):
        if isinstance(field.space, L2):
            space, values = H1(apart, field.space.order), field.values
            values = (
                values if space.order == 1 else array(projected(field, space).values, values.dtype)
            )
            apart.fields[name] = Field(space, values, units=field.units)
    return apart


@kernel(lanes=1)
def _number_corners(cells: CSR, cell_ids: Array, ids: Array) -> None:
    """In the order that they have in the whole dataset."""
    for c in range(len(cells)):
        for j in range(cells.count(c)):
            ids[cells.start(c) + j] = (cell_ids[c] << 24) + j


@kernel(lanes=1)
def _find_sides(faces: Faces, ids: Array, sides: Array | None, cells: Array, places: Array) -> None:
    for i in range(len(ids)):
        side = 0 if sides is None else min(sides[i], faces.sides.count(ids[i]) - 1)
        cells[i], places[i] = faces.side(ids[i], side)
