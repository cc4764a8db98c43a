"""Meshes that a reader has put together in NumPy arrays, and their conversion to datasets."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tack.dataset import H1, L2, Constant, DataSet, Field, Set, rectilinear_grid, uniform_grid
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.shapes import VERTEX, Shape
from tack.interop.host.attributes import Arrays, attach
from tack.interop.host.cell_types import Cells
from tack.interop.host.importing import HostMesh, structured_grid, to_dataset
from tack.interop.host.memory import is_remembering, recall
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.host.winding import with_boundary_cells_outward, with_cells_oriented
from tack.io.loaders import RawPiece


class Grid(NamedTuple):
    """A structured mesh: its points along each axis, x first, and how to make its dataset."""

    dims: Sequence[int]
    build: Callable[[Placement], DataSet]


class Unstructured(NamedTuple):
    """The positions of the nodes, and cells in VTK's codes and node order."""

    points: HostArray
    cells: Cells

    def broken(self) -> Unstructured:
        """The same cells, each with nodes of its own."""
        nodes = self.cells.connectivity
        return Unstructured(
            self.points[nodes], self.cells._replace(connectivity=np.arange(len(nodes)))
        )


class BrokenField(NamedTuple):
    """Values that are listed cell by cell, with a row for each node of a `broken` mesh."""

    mesh: Unstructured
    values: HostArray
    is_continuous: bool = False


_OF_A_STEP = "point_arrays", "cell_arrays", "broken_fields", "metadata"


@dataclass
class ArrayMesh:
    """A mesh with all that a file has on it."""

    mesh: Grid | Unstructured
    point_arrays: dict[str, HostArray] = field(default_factory=dict)
    cell_arrays: dict[str, HostArray] = field(default_factory=dict)
    broken_fields: dict[str, BrokenField] = field(default_factory=dict)
    node_sets: dict[str, HostArray] = field(default_factory=dict)
    cell_sets: dict[str, HostArray] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def num_nodes(self) -> int:
        mesh = self.mesh
        return int(np.prod(mesh.dims)) if isinstance(mesh, Grid) else len(mesh.points)

    @property
    def num_cells(self) -> int:
        if isinstance(self.mesh, Grid):
            return int(np.prod([max(count - 1, 1) for count in self.mesh.dims]))
        return len(self.mesh.cells.types)

    @property
    def breakable(self) -> Unstructured | None:
        """The mesh, if it can have broken fields."""
        mesh = self.mesh
        return mesh if isinstance(mesh, Unstructured) and not mesh.cells.polyhedra else None

    def for_one_step(self) -> ArrayMesh:
        """The same mesh, to add fields to. The steps of a series share no array of a field."""
        own: Any = copy.deepcopy if is_remembering() else dict
        arrays = {key: own(getattr(self, key)) for key in _OF_A_STEP}
        return replace(self, **arrays)

    def as_piece(self, name: str, time: float | None, *, is_outward: bool = False) -> RawPiece:
        """With `is_outward`, a mesh that has groups gets its boundary cells wound outward."""
        convert = _convert_outward if is_outward and self.cell_sets else _convert
        return RawPiece(self, name, time, convert=convert)


def point_cloud(points: HostArray) -> Unstructured:
    offsets = np.arange(len(points) + 1)
    return Unstructured(
        points, Cells(np.full(len(points), VERTEX.code, "u1"), offsets, offsets[:-1])
    )


def uniform(dims: Sequence[int], origin: HostArray, spacing: HostArray) -> Grid:
    first, steps = origin.tolist(), spacing.tolist()
    return Grid(dims, lambda to: uniform_grid(dims, first, steps, dtype=to.dtype, device=to.device))


def rectilinear(axes: Sequence[HostArray]) -> Grid:
    def build(to: Placement) -> DataSet:
        adopted = [to.adopt("the geometry", axis) for axis in axes]
        return rectilinear_grid(*adopted, dtype=to.dtype, device=to.device)

    return Grid([*map(len, axes)], build)


def curvilinear(dims: Sequence[int], points: HostArray) -> Grid:
    return Grid(dims, lambda to: structured_grid(dims, points, to))


def node_order(shape: Shape, entities: str, corners: Sequence[int] = range(8)) -> list[int]:
    """Where a format has each of VTK's nodes of a quadratic cell.

    Args:
        entities: For each of the format's nodes after the corners, the corners that it is between.
        corners: Where the format has each of VTK's corners.
    """
    theirs = [*map(set, shape.vertices)] + [{*map(int, w)} for w in entities.split()]
    return [theirs.index({corners[corner] for corner in entity}) for entity in shape.nodes]


def joined(arrays: Sequence[HostArray]) -> HostArray:
    """The arrays one after another, with no copy if only one has any rows."""
    filled = [each for each in arrays if len(each)]
    return filled[0] if len(filled) == 1 else np.concatenate(arrays)


def scattered(count: int, pieces: Sequence[tuple[HostArray, HostArray]]) -> HostArray:
    """An array of `count` rows, from pairs of row numbers and values. Other rows are NaN."""
    is_given = np.zeros(count, bool)
    for rows, _ in pieces:
        is_given[rows] = True
    dtype = np.result_type(*{values.dtype for _, values in pieces})
    shape = (count, *pieces[0][1].shape[1:])
    if is_given.all():
        whole = np.empty(shape, dtype)
    else:
        whole = np.full(shape, np.nan, dtype if dtype.kind == "f" else float)
    for rows, values in pieces:
        whole[rows] = values
    return whole[:, 0] if shape[1:] == (1,) else whole


def first_with_same_nodes(nodes: HostArray) -> HostArray:
    """For each row of a table of cells, the first row that has its nodes in any order."""
    firsts = np.arange(len(nodes))
    # A hash that ignores the order spares most rows the sort by all their columns.
    mixed = nodes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = np.einsum("ij,ij->i", mixed, mixed >> np.uint64(29))
    ordered = np.sort(hashes)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        rows = np.flatnonzero(np.isin(hashes, repeated))
        table = np.sort(nodes[rows], axis=1)
        order = np.lexsort(table.T)
        rows, table = rows[order], table[order]
        is_first = np.append(True, (table[1:] != table[:-1]).any(axis=1))
        firsts[rows] = rows[is_first][is_first.cumsum() - 1]
    return firsts


def _convert(given: ArrayMesh, placement: Placement) -> DataSet:
    if isinstance(given.mesh, Grid):
        data = _grid(given, given.mesh.build(placement), placement)
    else:
        arrays = given.point_arrays, given.cell_arrays, given.node_sets, given.cell_sets
        data = to_dataset(HostMesh(given.mesh.points, *given.mesh.cells, *arrays), placement)
    for name, broken in given.broken_fields.items():
        while name in data.fields:
            name += "_cells"
        data.fields[name] = _field_of(data, name, broken, placement)
    data.metadata.update(given.metadata)
    return data


def _convert_outward(given: ArrayMesh, placement: Placement) -> DataSet:
    data = _convert(given, placement)
    stamp = data.topology, data.mesh.nodes
    turned = recall("outward", stamp, lambda: with_boundary_cells_outward(data.with_members({})))
    if turned.topology is data.topology:
        return data
    return FieldSelection(data).map_onto(turned.topology, Origins(None, None, Relation.REARRANGED))


def _grid(given: ArrayMesh, data: DataSet, placement: Placement) -> DataSet:
    points = Arrays(given.point_arrays, H1(data), data.num_points)
    attach(data, points, Arrays(given.cell_arrays, Constant(data), data.num_cells), placement, None)
    for on, sets in ("cells", given.cell_sets), ("points", given.node_sets):
        for name, ids in sets.items():
            data.sets[f"{name}_{on}" if name in data.sets else name] = Set(data, on, ids)
    return with_cells_oriented(data)


def _field_of(data: DataSet, name: str, broken: BrokenField, placement: Placement) -> Field:
    """The broken mesh is converted too, so that its values follow cells that are rewound."""
    host = HostMesh(broken.mesh.points, *broken.mesh.cells, {"values": broken.values})
    apart = to_dataset(host, Placement(None, "cpu")).fields["values"]
    assert isinstance(apart.space, H1)
    values = apart.numpy()[np.asarray(apart.space.cell_dofs().values)]
    space = (H1 if broken.is_continuous else L2)(data, order=apart.space.order)
    dofs = np.asarray(space.cell_dofs().values) if broken.is_continuous else np.arange(space.size)
    return Field(space, placement.adopt(name, scattered(space.size, [(dofs, values)])))
