"""One level of refinement: every edge is halved, and neighbours split their faces alike.

A fixed shape gets the children of `shapes.halving`. A polyhedron's faces are split as those of
fixed shapes are, a larger one into quads about its mean, and each part is joined to the cell's.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tack import Array, array, constant, device_class, empty, func, kernel, vec3
from tack.algorithms.ids import id_type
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
from tack.dataset.topology.cell_tables import CellTables, pair_key
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.groups import ids_by_shape
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.ragged import CSR, fixed_rows
from tack.dataset.topology.sub_entities import sub_entities
from tack.dataset.views.launch import launch
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u8
from tack.math import isfinite

MAX_CELLS = 500_000_000
_TETRAHEDRON, _PYRAMID = constant(TETRAHEDRON.code), constant(PYRAMID.code)


def check_growth(data: DataSet, levels: int, advice: str) -> None:
    """Refuse, before any work, to halve a mesh so often that it would be too large."""
    count = data.num_cells * 2 ** min(data.topology.dimension * levels, 64)
    if count > MAX_CELLS:
        raise ValueError(f"that would make over {MAX_CELLS:,} cells, which is the limit: {advice}")


def refine_once(selection: FieldSelection, order: int = 2) -> DataSet:
    """Halve every edge. Quadratic fields and geometry get this `order` in the children."""
    topology = selection.data.topology
    if POLYGON in topology.shapes:
        polygons = dict(ids_by_shape(topology))[POLYGON]
        selection = FieldSelection(split_polygons(selection, polygons))
    mesh, topology = selection.data.mesh, selection.data.topology
    midpoints = _Midpoints(mesh)
    blocks = [
        block
        for shape, ids in ids_by_shape(topology)
        for block in midpoints.blocks(mesh, shape, ids)
    ]
    points = AppendedPoints(
        mesh.num_points, PointAverage(midpoints.edges, midpoints.polygons, topology.cell_points)
    )
    resample = functools.partial(_resampled, order)
    return assemble(
        selection, blocks or [CellArray.of(topology)], Relation.CUT, points, resample=resample
    )


@device_class
class _Midpoints:
    """The ids of new points. After the old ones come those of edges, of polygons and of cells."""

    def __init__(self, mesh: Mesh) -> None:
        topology = mesh.topology
        self.edges = topology.edges
        self.polygons = Faces.matched(sub_entities(topology, "polygons"), mesh.num_points)
        self.first_edge = mesh.num_points
        self.first_polygon = self.first_edge + len(self.edges)
        self.first_cell = self.first_polygon + len(self.polygons)
        self.dtype = id_type(self.first_cell + topology.num_cells)

    def blocks(self, mesh: Mesh, shape: Shape, cells: Array) -> list[CellArray]:
        device = cells.device
        if shape.is_fixed:
            return [self._of_fixed(shape, kind, cells) for kind in _kinds_of_children(shape)]
        counts = tuple(new_counts(len(cells), device) for _ in range(2))
        write = _halve_polylines if shape is POLYLINE else _halve_polyhedra
        write(self, cells, counts, None)
        starts, (count, size) = zip(*map(to_offsets, counts), strict=True)
        offsets = empty(count + 1, id_type(size), device=device)
        offsets[-1] = size
        rows = CSR(offsets, empty(size, self.dtype, device=device))
        types, parents = empty(count, u8, device=device), empty(count, cells.dtype, device=device)
        tables = None if shape is POLYLINE else CellTables(count, device)
        write(self, cells, starts, (rows, types, parents, tables))
        return [CellArray(shape if shape is POLYLINE else types, rows, parents)]

    def _of_fixed(self, shape: Shape, kind: Shape, cells: Array) -> CellArray:
        """The children of one kind. A node is named by its sort of part, and its place there."""
        sorts = shape.vertices, shape.edges, shape.polygons, shape.interiors
        names = [
            next((s, parts.index(p)) for s, parts in enumerate(sorts) if p in parts)
            for p in shape.nodes
        ]
        rows = [[names[n] for n in child.nodes] for child in children(shape) if child.shape is kind]
        table = array(np.array(rows, np.uint8), device=cells.device)
        corners = empty(len(cells) * len(rows) * len(kind.corners), self.dtype, device=cells.device)
        parents = empty(len(cells) * len(rows), cells.dtype, device=cells.device)
        _halve_fixed(self, cells, table, corners, parents)
        return CellArray(kind, fixed_rows(corners, len(kind.corners)), parents)

    @func
    def point(self, c: int, sort: int, k: int) -> Any:
        if sort == 0:
            return i64(self.edges.entities.points.item(c, k))
        if sort == 1:
            return self.first_edge + self.edges.of_cells.item(c, k)
        return (
            self.first_polygon + self.polygons.of_cells.item(c, k)
            if sort == 2
            else self.first_cell + c
        )

    @func
    def of_side(self, c: int, k: int, j: int, tables: CellTables, run: Any) -> Any:
        """The middle of side `j` of a polyhedron's face. The table has the cell's edges."""
        faces, edges, size = (
            self.polygons.entities,
            self.edges.entities,
            self.polygons.entities.size(c, k),
        )
        a, b = faces.corner(c, k, j % size), faces.corner(c, k, (j + 1) % size)
        low, high = min(a, b), max(a, b)
        slot = tables.first(run, pair_key(low, high))
        while tables.slots[slot] >= 0:
            e = tables.slots[slot]
            if edges.corner(c, e, 0) == low and edges.corner(c, e, 1) == high:
                return self.point(c, 1, e)
            slot = tables.next(run, slot)
        return self.point(c, 0, a)


def _kinds_of_children(shape: Shape) -> list[Shape]:
    return list(dict.fromkeys(child.shape for child in children(shape)))


def _resampled(order: int, field: Field, new: Mesh) -> Field:
    """A quadratic field at the children's nodes, in the order of `refine_once`'s blocks."""
    own, old, first = L2(new, order), field.space.mesh, 0
    values = empty(own.size, float_type(field.values.dtype), device=old.topology.device)
    for shape, ids in ids_by_shape(old.topology):
        coordinates = child_node_coordinates(shape, order)
        for kind in _kinds_of_children(shape):
            counts = [len((c.shape.vertices, c.shape.nodes)[order - 1]) for c in children(shape)]
            chosen = coordinates[np.repeat([c.shape is kind for c in children(shape)], counts)]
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


@kernel(lanes=1)
def _halve_polylines(midpoints: _Midpoints, cells: Array, starts: Any, out: Any) -> None:
    """With no `out`, only count the children and their corners, into `starts`."""
    for i in range(len(cells)):
        size = 2 * midpoints.edges.entities.count(cells[i]) + 1
        if out is None:
            starts[0][i], starts[1][i] = 1, size
        else:
            rows, _, parents, _ = out
            rows.starts[i], parents[i] = starts[1][i], cells[i]
            for j in range(size):
                rows.flat[starts[1][i] + j] = midpoints.point(cells[i], j & 1, j >> 1)


@kernel(lanes=1)
def _halve_polyhedra(midpoints: _Midpoints, cells: Array, starts: Any, out: Any) -> None:
    faces, edges = midpoints.polygons.entities, midpoints.edges.entities
    for i in range(len(cells)):
        c = cells[i]
        new, place = (i64(0 if out is None else start[i]) for start in starts)
        if out is not None:
            (rows, types, parents, tables), run = out, (new, starts[0][i + 1] - new)
            tables.clear(run)
            for e in range(edges.count(c)):
                tables.add(run, pair_key(edges.corner(c, e, 0), edges.corner(c, e, 1)), e)
        for k in range(faces.count(c)):
            size = faces.size(c, k)
            width = 4 if size == 3 else 5
            for j in range(max(size, 4)):
                if out is not None:
                    before = midpoints.of_side(c, k, j + size - 1, tables, run)
                    after = midpoints.of_side(c, k, j, tables, run)
                    if j < size:
                        rows.flat[place] = faces.point(c, k, j)
                    else:
                        # A triangle's fourth part is the one in its middle.
                        rows.flat[place] = midpoints.of_side(c, k, 1, tables, run)
                        before, after = after, before
                    rows.flat[place + 1], rows.flat[place + 2] = before, midpoints.point(c, 2, k)
                    rows.flat[place + width - 2] = after
                    rows.flat[place + width - 1] = midpoints.point(c, 3, 0)
                    rows.starts[new], parents[new] = place, c
                    types[new] = _TETRAHEDRON if size == 3 else _PYRAMID
                new, place = new + 1, place + width
        if out is None:
            starts[0][i], starts[1][i] = new, place
