"""One level of refinement: every edge is halved, and neighbours split their faces alike.

A fixed shape gets the children of `shapes.halving`. A polyhedron's faces are split as those of
fixed shapes are, a larger one into quads about its mean. Each is joined to the cell's mean.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from tack import Array, array, constant, device_class, empty, func, kernel, vec3
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream, reserve
from tack.dataset.fields import sampling
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import AppendedPoints, PointAverage, Relation
from tack.dataset.shapes import POLYGON, POLYLINE, PYRAMID, TETRAHEDRON, Shape
from tack.dataset.shapes.halving import child_node_coordinates, children
from tack.dataset.subdivision.simplices import split_polygons
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.base import Topology
from tack.dataset.topology.cell_tables import CellTables, pair_key
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.groups import ids_by_shape
from tack.dataset.topology.polyhedra import side_of
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.sub_entities import ListedSubEntities, sub_entities
from tack.dataset.views.launch import launch
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u8
from tack.math import isfinite

MAX_CELLS = 500_000_000
_TETRAHEDRON, _PYRAMID = constant(TETRAHEDRON.code), constant(PYRAMID.code)


def check_growth(data: DataSet, levels: int, advice: str) -> None:
    """Refuse, before any work, to halve a mesh so often that it would be too large."""
    check_count(data.num_cells * 2 ** min(data.topology.dimension * levels, 64), advice)


def check_count(count: float, advice: str) -> None:
    if count > MAX_CELLS:
        raise ValueError(f"that would make over {MAX_CELLS:,} cells, which is the limit: {advice}")


def refine_once(selection: FieldSelection) -> DataSet:
    """Halve every edge. Fields and geometry keep their order."""
    topology = selection.data.topology
    if POLYGON in topology.shapes:
        polygons = dict(ids_by_shape(topology))[POLYGON]
        selection = FieldSelection(split_polygons(selection, polygons))
    mesh, topology = selection.data.mesh, selection.data.topology
    midpoints = _Midpoints(mesh)
    groups = (midpoints.children_of(topology, *group) for group in ids_by_shape(topology))
    cells = [*itertools.chain(*groups)] or [CellArray.of(topology)]
    means = PointAverage(midpoints.edges, midpoints.polygons, topology.cell_points)
    points = AppendedPoints(mesh.num_points, means)
    return assemble(selection, cells, Relation.CUT, points, resample=_resampled)


@device_class
class _Midpoints:
    """The ids of new points. The middles of edges, polygons and cells follow the old points."""

    def __init__(self, mesh: Mesh) -> None:
        topology = mesh.topology
        self.edges = topology.edges
        self.polygons = Faces.matched(sub_entities(topology, "polygons"), mesh.num_points)
        self.first_edge = mesh.num_points
        self.first_polygon = self.first_edge + len(self.edges)
        self.first_cell = self.first_polygon + len(self.polygons)
        self.dtype = id_type(self.first_cell + topology.num_cells)

    def children_of(self, topology: Topology, shape: Shape, cells: Array) -> list[CellArray]:
        if shape.is_fixed:
            return [self._of_fixed(shape, kind, cells) for kind in _kinds_of_children(shape)]
        if shape is POLYLINE:
            dtypes = [id_type(2 * len(topology.connectivity)), self.dtype]
            rows = CSR(*scatter(_halve_polyline, len(cells), dtypes, self, cells))
            return [CellArray(POLYLINE, rows, cells)]
        edges = _EdgeTables(topology.polyhedron_entities("edges"), cells)
        most = 6 * len(topology.polyhedron_entities("faces").corners.values)
        dtypes = [id_type(most), self.dtype, u8, cells.dtype.scalar]
        *csr, types, parents = scatter(_halve_polyhedron, len(cells), dtypes, self, cells, edges)
        return [CellArray(types, CSR(*csr), parents)]

    def _of_fixed(self, shape: Shape, kind: Shape, cells: Array) -> CellArray:
        """The children of one kind. A node is named by its sort of sub-entity, and its place."""
        sorts = shape.vertices, shape.edges, shape.polygons, shape.interiors
        names = [
            next((s, sort.index(p)) for s, sort in enumerate(sorts) if p in sort)
            for p in shape.nodes
        ]
        rows = [[names[n] for n in child.nodes] for child in children(shape) if child.shape is kind]
        table = array(np.array(rows, np.uint8), device=cells.device)
        corners = empty(len(cells) * len(rows) * len(kind.corners), self.dtype, device=cells.device)
        parents = empty(len(cells) * len(rows), cells.dtype, device=cells.device)
        _halve_fixed(self, cells, table, corners, parents)
        return CellArray.of_shape(kind, corners, parents)

    @func
    def point(self, c: int, sort: int, k: int) -> Any:
        if sort == 0:
            return i64(self.edges.entities.points.item(c, k))
        if sort == 1:
            return self.first_edge + self.edges.of_cells.item(c, k)
        if sort == 2:
            return self.first_polygon + self.polygons.of_cells.item(c, k)
        return self.first_cell + c

    @func
    def of_side(self, c: int, k: int, j: int, edges: _EdgeTables) -> Any:
        """The middle of side `j` of a polyhedron's face, which is a corner if it has collapsed."""
        a, b = side_of(self.polygons.entities, c, k, j)
        e = edges.find(c, min(a, b), max(a, b))
        return self.point(c, 0, a) if e < 0 else self.point(c, 1, e)


@device_class
class _EdgeTables:
    """Finds a polyhedron's edge by its two corners."""

    def __init__(self, edges: ListedSubEntities, cells: Array) -> None:
        self.edges, self.tables = edges, CellTables(len(edges.corners), cells.device)
        _index_edges(edges, cells, self.tables)

    @func
    def find(self, c: int, low: int, high: int) -> Any:
        edges, tables, run = self.edges, self.tables, (self.edges.starts[c], self.edges.count(c))
        slot = tables.first(run, pair_key(low, high))
        while edges.count(c) and tables.slots[slot] >= 0:
            e = i64(tables.slots[slot])
            if edges.corner(c, e, 0) == low and edges.corner(c, e, 1) == high:
                return e
            slot = tables.next(run, slot)
        return i64(-1)


def _kinds_of_children(shape: Shape) -> list[Shape]:
    return list(dict.fromkeys(child.shape for child in children(shape)))


def _resampled(field: Field, new: Mesh) -> Field:
    """A field of higher order at the children's nodes, in the order of `refine_once`'s cells."""
    order = field.space.kind[1]
    own, old, first = L2(new, order), field.space.mesh, 0
    values = empty(own.size, float_type(field.values.dtype), device=old.topology.device)
    for shape, ids in ids_by_shape(old.topology):
        for kind in _kinds_of_children(shape):
            chosen = child_node_coordinates(shape, kind, order)
            places = array(chosen, vec3(values.dtype.scalar), device=ids.device)
            # A warped pyramid's children are straight, where its own coordinates are not.
            is_bent = shape is PYRAMID and order > old.order
            targets = own.device_positions()[first:] if is_bent else None
            launch(_evaluate, old, "cells", field, places, targets, values[first:], ids=ids)
            first += len(ids) * len(places)
    if isinstance(field.space, L2):
        return Field(own, values)
    space = H1(new, order)
    return Field(space, sampling.shared(values, space.cell_dofs(), space.size))


@kernel(lanes=1)
def _evaluate(cells: Any, u: Any, places: Array, targets: Array | None, out: Array) -> None:
    for i in range(len(cells)):
        values = u.node_values(cells[i])
        for q in range(len(places)):
            node, pc = i * len(places) + q, places[q]
            if targets is not None:
                for _ in range(6 if pc.z < 1 else 0):
                    pc = cells.newton_step(cells[i], pc, targets[node])
            out[node] = u.basis.value(values, pc if all(isfinite(pc)) else places[q])


@kernel(lanes=1)
def _halve_fixed(
    midpoints: _Midpoints, cells: Array, table: Array, corners: Array, parents: Array
) -> None:
    count, width, _ = table.shape
    for i in range(len(cells)):
        for k in range(count):
            parents[i * count + k] = cells[i]
            for j in range(width):
                point = midpoints.point(cells[i], table[k, j, 0], table[k, j, 1])
                corners[(i * count + k) * width + j] = point


@func
def _halve_polyline(
    i: int, midpoints: _Midpoints, cells: Array, offsets: Stream, points: Stream
) -> None:
    if i == 0:
        append(offsets, 0)
    for j in range(2 * midpoints.edges.entities.count(cells[i]) + 1):
        append(points, midpoints.point(cells[i], j & 1, j >> 1))
    append(offsets, reserve(points, 0))


@kernel(lanes=1)
def _index_edges(edges: ListedSubEntities, cells: Array, tables: CellTables) -> None:
    for i in range(len(cells)):
        c = cells[i]
        run = edges.starts[c], edges.count(c)
        tables.clear(run)
        for e in range(edges.count(c)):
            tables.add(run, pair_key(edges.corner(c, e, 0), edges.corner(c, e, 1)), e)


@func
def _halve_polyhedron(
    i: int, midpoints: _Midpoints, cells: Array, edges: _EdgeTables, *streams: Stream
) -> None:
    c, faces = cells[i], midpoints.polygons.entities
    if i == 0:
        append(streams[0], 0)
    for k in range(faces.count(c)):
        size = faces.size(c, k)
        before = midpoints.of_side(c, k, size - 1, edges)
        for j in range(size):
            corner, after = faces.point(c, k, j), midpoints.of_side(c, k, j, edges)
            if size == 3:
                _append_cone((corner, before, after), midpoints, c, streams)
            else:
                _append_cone(
                    (corner, before, midpoints.point(c, 2, k), after), midpoints, c, streams
                )
            before = after
        if size == 3:
            middle = tuple(midpoints.of_side(c, k, j, edges) for j in (1, 0))
            _append_cone((*middle, before), midpoints, c, streams)


@func
def _append_cone(
    base: tuple[int, ...], midpoints: _Midpoints, c: int, streams: tuple[Stream, ...]
) -> None:
    offsets, points, types, parents = streams
    for point in (*base, midpoints.point(c, 3, 0)):
        append(points, point)
    append(offsets, reserve(points, 0))
    append(types, _TETRAHEDRON if len(base) == 3 else _PYRAMID)
    append(parents, c)
