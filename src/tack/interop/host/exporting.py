"""From a dataset to a mesh in NumPy arrays, in VTK's type codes and node order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tack.dataset import H1, L2, Constant, DataSet, Field, Polyhedra, shapes
from tack.dataset.shapes.elements import MAX_EVEN_ORDER, element, order_name
from tack.dataset.topology.extents import ExtentIds
from tack.interop.host import boundary_arrays, set_arrays, truth_arrays
from tack.interop.host.attributes import GHOSTS, GLOBAL_IDS, cell_array_names
from tack.interop.host.cell_types import BEZIER, LAGRANGE, OF_ANY_ORDER, Cells
from tack.interop.host.curved import groups_in
from tack.interop.host.elevation import Elevation
from tack.interop.host.file_elements import Lagrange
from tack.interop.host.importing import HostMesh
from tack.interop.host.interpolation import Interpolation
from tack.interop.host.other_nodes import drop_blended_nodes, pyramids_as_hexahedra
from tack.interop.host.placement import on_host
from tack.interop.host.ragged import HostArray, runs, table_of
from tack.interop.host.reserved_names import unreserved
from tack.notices import warn

_QUADRATIC_CODES = 21, 22, 28, 24, 29, 32, 27
"""Those of the complete cells, for `OF_ANY_ORDER`."""

UNALIGNED = {shapes.PIXEL: shapes.QUAD, shapes.VOXEL: shapes.HEXAHEDRON}
"""What pixels and voxels become where they cannot stay such."""


def node_space(data: DataSet) -> H1 | L2:
    """The smallest space that holds the geometry and every field with values at nodes."""
    spaces = [
        f.space for f in (data.geometry, *data.fields.values()) if isinstance(f.space, H1 | L2)
    ]
    kind = L2 if any(isinstance(space, L2) for space in spaces) else H1
    return kind(data, order=max(space.order for space in spaces))


def to_host_mesh(data: DataSet, space: H1 | L2) -> HostMesh:
    """The mesh with a node for each value of `space`. What needs no change is shared on the CPU."""
    at_nodes = NodeValues(space)
    points = at_nodes(data.geometry)
    mesh = HostMesh(points, *_cells(data, space, points), *_arrays(data, at_nodes, is_grid=False))
    if space.order == 2:
        drop_blended_nodes(mesh, space, data.is_serendipity)
    elif space.order > 2 and shapes.PYRAMID in data.topology.shapes:
        pyramids_as_hexahedra(mesh, space.order)
    return mesh


def grid_arrays(data: DataSet) -> tuple[dict[str, HostArray], dict[str, HostArray]]:
    """The arrays on the points and on the cells, for a format that stores a grid as such."""
    return _arrays(data, NodeValues(H1(data)), is_grid=True)


class NodeValues:
    """Call it with a field for the field's values at the nodes of `space`."""

    def __init__(self, space: H1 | L2) -> None:
        self.space = space
        self._arrangements: dict[Any, Callable[[HostArray], HostArray]] = {}

    def __call__(self, field: Field) -> HostArray:
        source: Any = field.space
        if source not in self._arrangements:
            self._arrangements[source] = self._arrangement_from(source)
        return self._arrangements[source](on_host(field))

    def holds(self, field: Field) -> bool:
        return isinstance(field.space, H1 | type(self.space))

    def _arrangement_from(self, source: H1 | L2) -> Callable[[HostArray], HostArray]:
        target = self.space
        if source.order < target.order == 2:
            return Elevation(target, self._points(source), groups_in(source))
        if source.order < target.order or target.order > MAX_EVEN_ORDER:
            return Interpolation(target, self._points(source), groups_in(source), is_even=True)
        if isinstance(target, H1) or source == target:
            return lambda values: values[: target.size]
        # Each cell has the target's nodes first.
        dofs = source.cell_dofs()
        offsets, ids = on_host(dofs.offsets), on_host(dofs.values)
        ids = ids[runs(offsets[:-1], np.diff(on_host(target.cell_dofs().offsets)))]
        return lambda values: values[ids]

    def _points(self, source: H1 | L2) -> HostArray:
        return np.arange(source.mesh.num_points if isinstance(self.space, H1) else 0)


def _arrays(
    data: DataSet, at_nodes: NodeValues, *, is_grid: bool
) -> tuple[dict[str, HostArray], dict[str, HostArray]]:
    """The arrays on the nodes and on the cells: fields, sets, ghost flags and global ids."""
    on_nodes = {name: at_nodes(f) for name, f in data.fields.items() if at_nodes.holds(f)}
    of_cells = {name: f for name, f in data.fields.items() if isinstance(f.space, Constant)}
    names = cell_array_names(on_nodes, of_cells)
    on_cells = dict(zip(names, map(on_host, of_cells.values()), strict=True))
    on_cells = unreserved(on_cells, "cells", data.sets)
    for name, field in zip([*on_cells], of_cells.values(), strict=True):
        if field.sparse_boundary is not None:
            rows = boundary_arrays.rows_of(data, field.sparse_boundary, is_grid=is_grid)
            on_cells[boundary_arrays.PREFIX + name] = rows
    for name, field in data.fields.items():
        if name not in on_nodes and name not in of_cells:
            warn(f"the format has no values on {field.space.entities}, so {name!r} is left out")
        elif isinstance(field.space, H1 | L2) and field.space.order > at_nodes.space.order:
            warn(
                f"the format has no {order_name(field.space.order)} cells, "
                f"so {name!r} keeps only its corners' values"
            )
    if data.mesh.order > at_nodes.space.order:
        warn(
            f"the format has no {order_name(data.mesh.order)} cells, so the cells are straightened"
        )

    on_nodes = unreserved(on_nodes, "points", data.sets)
    for name, chosen in data.sets.items():
        if chosen.on == "points":
            # A node between corners is a member if all of those are.
            blend = at_nodes(Field(H1(data), chosen.mask().astype(np.float32)))
            on_nodes[set_arrays.MEMBERS + name] = (blend == 1).view(np.uint8)
        else:
            on_cells |= set_arrays.masks_of(data, name, is_grid=is_grid)
    if data.ghosts.points is not None:
        on_nodes[GHOSTS] = at_nodes(Field(H1(data), data.ghosts.points))
    if data.ghosts.cells is not None:
        on_cells[GHOSTS] = on_host(data.ghosts.cells)
    for on, arrays in (("points", on_nodes), ("cells", on_cells)):
        ids = getattr(data.global_ids, on)
        # A grid's follow from its place, and unshared points are no longer those that had ids.
        is_implied = is_grid and isinstance(ids, ExtentIds)
        if ids is not None and not is_implied and (on == "cells" or isinstance(at_nodes.space, H1)):
            spare = at_nodes.space.size - len(ids) if on == "points" else 0
            arrays[GLOBAL_IDS[on]] = np.pad(on_host(ids), (0, spare), constant_values=-1)
    return truth_arrays.as_bytes(on_nodes), truth_arrays.as_bytes(on_cells)


def _cells(data: DataSet, space: H1 | L2, points: HostArray) -> Cells:
    topology, dofs = data.topology, space.cell_dofs()
    types, offsets, nodes = map(on_host, (topology.types, dofs.offsets, dofs.values))
    for shape in topology.shapes:
        if shape not in UNALIGNED and (space.order < 3 or not shape.dimension):
            continue
        cells = np.flatnonzero(types == shape.code)
        if space.order == 1:
            corners = table_of(offsets, nodes, cells, len(shape.corners))
            cells = cells[~_is_aligned(points, corners)]
        if len(cells):
            order = node_order(shape, space.order)
            types, nodes, starts = types.copy(), nodes.copy(), offsets[cells, None]
            types[cells] = UNALIGNED.get(shape, shape).code
            nodes[starts + np.arange(len(order))] = nodes[starts + order]
    if space.order > 1:
        codes = np.full(256, shapes.VERTEX.code, np.uint8)
        higher = _QUADRATIC_CODES if space.order == 2 else range(LAGRANGE, BEZIER)
        codes[[shape.code for shape in OF_ANY_ORDER]] = higher
        types = codes[types]
    if (shells := topology.polyhedron_faces) is None:
        return Cells(types, offsets, nodes)
    starts, faces, corners = map(
        on_host, (shells.starts, shells.corners.offsets, shells.corners.values)
    )
    places = np.repeat(offsets[:-1], np.diff(faces[starts])) + corners
    return Cells(types, offsets, nodes, Polyhedra(starts, faces, nodes[places]))


def _is_aligned(points: HostArray, corners: HostArray) -> HostArray:
    """Which pixels or voxels have their sides forward along the axes, as VTK assumes."""
    lower, upper = points[corners[:, 0]], points[corners[:, -1]]
    is_extended = upper > lower
    is_aligned: HostArray = 1 << is_extended.sum(axis=1) == corners.shape[1]
    bits = np.where(is_extended, 1 << is_extended.cumsum(axis=1, dtype=np.uint8) >> 1, 0)
    for corner, column in enumerate(corners.T):
        is_aligned &= (points[column] == np.where(bits & corner, upper, lower)).all(axis=1)
    return is_aligned


def node_order(shape: shapes.Shape, order: int) -> HostArray:
    """Where a cell has each node of the one that VTK's files have for it."""
    kind = UNALIGNED.get(shape, shape)
    lattice = element(kind, order).lattice if order < 3 else Lagrange.of(kind, order).lattice
    return element(shape, order).nodes_at(lattice)
