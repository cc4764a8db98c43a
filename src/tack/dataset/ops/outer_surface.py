"""What can be seen of a mesh from outside."""

from __future__ import annotations

from tack.arrays import ConstantArray
from tack.arrays.creation import arange, zeros
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.origins import Relation
from tack.dataset.fields.sets import flagged, mark_rows
from tack.dataset.ops.assemble import Block, assemble
from tack.dataset.ops.classify import classes_of_cells
from tack.dataset.ops.concatenate import concat_shifted
from tack.dataset.ops.sides import outer_sides
from tack.dataset.ops.take import take_cells
from tack.dataset.ops.winding import inverted_among, wound_outward
from tack.dataset.topology.base import Equals
from tack.dataset.topology.ids import id_type
from tack.dataset.views.launch import ids_by_shape
from tack.lang.types import i32, u8


def outer_surface(cargo: Cargo) -> DataSet:
    """Solids' outer faces, and then the other cells that have a point of their own."""
    data, topology = cargo.data, cargo.data.topology
    if topology.dimension < 3:
        return take_cells(
            cargo, arange(data.num_cells, dtype=id_type(data.num_cells), device=data.device)
        )
    sides = outer_sides(topology, data.num_points)
    blocks = [
        wound_outward(Block.of_flat(sides, sides.cells, 2), inverted_among(data._mesh, sides.cells))
    ]
    places = sides.places
    if any(shape.dimension < 3 for shape in topology.shapes):
        in_solid = zeros(data.num_points, u8, device=data.device)
        for shape, ids in ids_by_shape(topology):
            if shape.dimension == 3:
                mark_rows(topology.cell_points, ids, in_solid)
        loose = flagged(classes_of_cells(topology.cell_points, Equals(in_solid, 0)))
        blocks.append(Block.of(topology)._replace(shells=None).chosen(loose))
        places = concat_shifted(
            [places, ConstantArray(len(loose), -1, i32, device=data.device)], i32
        )
    return assemble(cargo, blocks, Relation.REARRANGED, sides=places)
