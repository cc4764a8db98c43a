"""A zone or an element block, from a reader of our own, and the dataset that it becomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tack.dataset import H1, Constant, DataSet, Set
from tack.interop.host.attributes import Arrays, adopt_ids, attach
from tack.interop.host.cell_types import Cells
from tack.interop.host.importing import HostMesh, structured_grid, to_dataset
from tack.interop.host.memory import recall
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.host.side_sets import Sides, set_of_sides
from tack.interop.host.winding import with_cells_oriented
from tack.io.loaders import RawPiece
from tack.io.variables import FieldArrays


@dataclass
class Zone:
    """One mesh with its fields and sets.

    Attributes:
        cells: Unstructured cells, or a structured grid's number of points along each axis.
        is_piece: Whether the zone joins others by Exodus's ids.
    """

    points: HostArray
    cells: Cells | list[int]
    fields: FieldArrays
    side_sets: dict[str, Sides] = field(default_factory=dict)
    cell_sets: dict[str, HostArray] = field(default_factory=dict)
    node_sets: dict[str, HostArray] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    is_piece: bool = False

    def as_piece(self, name: str, time: float | None) -> RawPiece:
        return RawPiece(self, name, time, convert=_convert)


def points_of(axes: Sequence[HostArray | None]) -> HostArray:
    """Positions in three dimensions. The coordinates that a file lacks are 0."""
    given = {index: axis for index, axis in enumerate(axes) if axis is not None}
    type = np.result_type("f4", *given.values())
    points = np.zeros((max(map(len, given.values())), 3), type)
    for index, axis in given.items():
        points[:, index] = axis
    return points


def _convert(zone: Zone, placement: Placement) -> DataSet:
    if isinstance(zone.cells, Cells):
        mesh = HostMesh(zone.points, *zone.cells, *zone.fields)
        mesh.node_sets, mesh.cell_sets = zone.node_sets, zone.cell_sets
        mesh.side_sets = zone.side_sets
        data = to_dataset(mesh, placement)
    else:
        data = _grid(zone, [*zone.cells, 1, 1][:3], placement)
    data.metadata.update(zone.metadata)
    for on in ("points", "cells") if zone.is_piece else ():
        adopt_ids(data, on, None)
    return data


def _grid(zone: Zone, dims: list[int], placement: Placement) -> DataSet:
    data = structured_grid(dims, zone.points, placement)
    on_points = Arrays(zone.fields.on_points, H1(data), data.num_points)
    on_cells = Arrays(zone.fields.on_cells, Constant(data), data.num_cells)
    attach(data, on_points, on_cells, placement, None)
    stamp = data.topology, zone.side_sets, zone.cell_sets, zone.node_sets
    sets = recall("grid's sets", stamp, lambda: _sets(zone, data.with_members({})))
    data.sets.update({name: chosen.on_mesh(data.mesh) for name, chosen in sets.items()})
    return with_cells_oriented(data)


def _sets(zone: Zone, data: DataSet) -> dict[str, Set]:
    sets = {name: set_of_sides(data, name, sides) for name, sides in zone.side_sets.items()}
    for on, members in (("cells", zone.cell_sets), ("points", zone.node_sets)):
        for name, ids in members.items():
            sets[f"{name}_{on}" if name in sets else name] = Set(data, on, np.asarray(ids, "i8"))
    return sets
