"""From a mesh in NumPy arrays, in VTK's type codes and node order, to a dataset."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tack.algorithms.ids import id_type
from tack.arrays.frozen import frozen
from tack.dataset import (
    H1,
    Constant,
    DataSet,
    Field,
    Polyhedra,
    Set,
    StructuredTopology,
    UnstructuredTopology,
)
from tack.dataset.topology.base import Topology
from tack.interop.host.attributes import DEGREES, IS_PYRAMID, RATIONAL_WEIGHTS, Arrays, attach
from tack.interop.host.cell_types import LAGRANGE, PYRAMID_AS_HEXAHEDRON, Cells, reduce_to_corners
from tack.interop.host.curved import CurvedCells
from tack.interop.host.memory import is_remembering, recall
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.host.side_sets import Sides, set_of_sides
from tack.interop.host.winding import with_cells_oriented


@dataclass
class HostMesh:
    """A mesh as files have it: cells list all their nodes, corners or not.

    Attributes:
        points: Each node's position, in one to three dimensions.
        point_arrays, cell_arrays: A row for each node or cell. Text is named in a warning.
        node_sets, cell_sets: Their members' ids.
        side_sets: Faces, each given by its nodes.
    """

    points: HostArray
    types: HostArray
    offsets: HostArray
    connectivity: HostArray
    polyhedra: Polyhedra | None = None
    point_arrays: Mapping[str, HostArray] = field(default_factory=dict)
    cell_arrays: Mapping[str, HostArray] = field(default_factory=dict)
    node_sets: Mapping[str, HostArray] = field(default_factory=dict)
    cell_sets: Mapping[str, HostArray] = field(default_factory=dict)
    side_sets: Mapping[str, Sides] = field(default_factory=dict)


def to_dataset(
    mesh: HostMesh, placement: Placement, fields: Collection[str] | None = None
) -> DataSet:
    """The mesh with all its fields or those named. What needs no change is shared on the CPU."""
    given = Cells(mesh.types, mesh.offsets, mesh.connectivity, mesh.polyhedra)
    mesh, shaping = _without_shaping(mesh)
    sets = mesh.node_sets, mesh.cell_sets, mesh.side_sets
    stamp = given, sets, shaping, len(mesh.points), placement
    layout = recall("cells", stamp, lambda: _Layout(given, shaping, len(mesh.points), placement))
    bare = recall("nodes", (layout, mesh.points), lambda: layout.placed(mesh.points, placement))
    data = bare.with_members({})
    space = H1(data, order=data.mesh.order)
    on_points = Arrays(mesh.point_arrays, space, len(mesh.points), layout.arrange)
    on_cells = Arrays(mesh.cell_arrays, Constant(data), len(mesh.types), _taking(layout.parents))
    attach(data, on_points, on_cells, placement, fields)
    # If a name is taken, what the set is on follows it: `inlet_points`.
    for name, chosen in recall("sets", layout, lambda: [*_sets(bare, mesh, layout)]):
        while name in data.sets:
            name += f"_{chosen.on}"
        data.sets[name] = chosen.on_mesh(data.mesh)
    return with_cells_oriented(data)


def _without_shaping(mesh: HostMesh) -> tuple[HostMesh, dict[str, HostArray]]:
    """The mesh less the arrays that say what its cells of higher order are, and those arrays."""
    on_points, on_cells = dict(mesh.point_arrays), dict(mesh.cell_arrays)
    wanted = [
        (on_points, RATIONAL_WEIGHTS, (len(mesh.points),)),
        (on_cells, DEGREES, (len(mesh.types), 3)),
        (on_cells, IS_PYRAMID, (len(mesh.types),)),
    ]
    found = [(held, name) for held, name, shape in wanted if np.shape(held.get(name, ())) == shape]
    if not found or not np.any(np.asarray(mesh.types) >= LAGRANGE):
        return mesh, {}
    shaping = {name: held.pop(name) for held, name in found}
    return replace(mesh, point_arrays=on_points, cell_arrays=on_cells), shaping


def structured_grid(dims: Sequence[int], points: HostArray, placement: Placement) -> DataSet:
    """A curvilinear grid with no fields."""

    def placed() -> DataSet:
        return _kept(DataSet(topology, placement.adopt("the geometry", points)))

    stamp = dims, placement
    topology = recall("grid", stamp, lambda: StructuredTopology(dims, device=placement.device))
    return recall("grid's nodes", (topology, points), placed).with_members({})


class _Layout:
    """A mesh's cells as a topology, and how arrays on its nodes and cells are arranged on that.

    Attributes:
        points, parents: The given node of each point and the given cell of each cell, or None.
        point_ids: For each given node its point, or -1 if it is no corner. Or None.
    """

    def __init__(
        self, given: Cells, shaping: dict[str, HostArray], count: int, placement: Placement
    ) -> None:
        if IS_PYRAMID in shaping:
            given = given._replace(
                types=np.where(shaping[IS_PYRAMID], PYRAMID_AS_HEXAHEDRON, given.types)
            )
        linear = reduce_to_corners(given, count, shaping.get(DEGREES))
        self.points, self.parents = linear.points, linear.parents
        self._curved = CurvedCells(linear.curved, shaping.get(RATIONAL_WEIGHTS))
        self._is_arranged = False
        self.point_ids = _point_ids(linear.points, count)
        self._topology: Topology = _topology(linear.cells, self.point_ids, count, placement)
        self.arrange: Any = _taking(linear.points)

    def placed(self, nodes: HostArray, placement: Placement) -> DataSet:
        """A dataset with these positions of the given nodes, and no members."""
        data = DataSet(self._topology, placement.adopt("the geometry", _taking(self.points)(nodes)))
        self._topology = data.topology
        if self._curved.order > 1:
            space, data.is_serendipity = H1(data, self._curved.order), self._curved.is_serendipity
            if not self._is_arranged:
                points = np.arange(len(nodes)) if self.points is None else self.points
                self.arrange, self._is_arranged = self._curved.arrangement(space, points), True
            nodes = nodes if nodes.dtype.kind == "f" else nodes.astype(float)
            data.geometry = Field(space, placement.adopt("the geometry", self.arrange(nodes)))
        return _kept(data)


def _kept(data: DataSet) -> DataSet:
    """Positions that the steps of a series share are read-only."""
    if is_remembering():
        data.mesh.nodes = frozen(data.mesh.nodes)
    return data


def _taking(ids: HostArray | None) -> Any:
    """A function that takes these rows of an array, or all for None."""
    return np.asarray if ids is None else lambda values: values[ids]


def _point_ids(points: HostArray | None, count: int) -> HostArray | None:
    """For each node its point, or -1 if it is no corner."""
    if points is None:
        return None
    ids = np.full(count, -1)
    ids[points] = np.arange(len(points))
    return ids


def _topology(
    cells: Cells, point_ids: HostArray | None, count: int, placement: Placement
) -> UnstructuredTopology:
    types, offsets, connectivity, polyhedra = cells
    if point_ids is not None:
        connectivity = point_ids[connectivity]
        if polyhedra:
            # An id out of range must stay one that no cell has.
            known = np.append(point_ids, -1)
            ids = np.clip(polyhedra.face_points, -1, len(point_ids))
            polyhedra = polyhedra._replace(face_points=known[ids])
    lists: list[Any] = [types, offsets, connectivity]
    if len(connectivity):
        lists = [placement.adopt("the cells", each) for each in lists]
    type = id_type(max(count, len(connectivity)))
    return UnstructuredTopology(*lists, polyhedra=polyhedra, id_dtype=type, device=placement.device)


def _sets(data: DataSet, mesh: HostMesh, layout: _Layout) -> Iterator[tuple[str, Set]]:
    point_ids = layout.point_ids
    for name, sides in mesh.side_sets.items():
        nodes = _in_range(name, sides.nodes, len(mesh.points), "nodes")
        corners = nodes if point_ids is None else point_ids[nodes]
        cells = sides.cells
        if cells is not None and layout.parents is not None:
            cells = np.searchsorted(layout.parents, cells)
        yield name, set_of_sides(data, name, Sides(sides.offsets, corners, cells))
    for on, sets, count, kept in (
        ("cells", mesh.cell_sets, len(mesh.types), layout.parents),
        ("points", mesh.node_sets, len(mesh.points), layout.points),
    ):
        for name, ids in sets.items():
            is_member = np.zeros(count, bool)
            is_member[_in_range(name, ids, count, on)] = True
            yield name, Set(data, on, _taking(kept)(is_member))


def _in_range(name: str, given: HostArray, count: int, entities: str) -> HostArray:
    ids = np.asarray(given, np.int64)
    if (is_bad := (ids < 0) | (ids >= count)).any():
        raise ValueError(
            f"the set {name!r} has {ids[is_bad][0]:,}, but there are {count:,} {entities}"
        )
    return ids
