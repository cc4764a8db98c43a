"""The surface net of a solid grid, by arithmetic.

A *voxel* has one label. With labels on cells it is a cell, and its corners are points. With labels
on points it is the box around a point, cut off where the grid ends, and its corners are the cells'
centres. A node is a corner at which labels meet, and a quad is a face between two voxels.
"""

from __future__ import annotations

from typing import Any

from tack import Array, constant, device_class, empty, func, vec, vec2, vec3
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream
from tack.arrays.computed import AnyArray
from tack.dataset.cutting.nets import OUTSIDE, Labels, Net, are_parted
from tack.dataset.model.global_ids import made_id
from tack.dataset.output.origins import PointOrigins
from tack.dataset.topology.ragged import fixed_rows
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.sub_entities import hash64
from tack.lang.types import f32, i32, i64
from tack.math import floor

_REACH = constant(0.45)
"""How far a node may move along each axis, in voxels. Under a half, no two nodes can meet."""


def grid_net(grid: StructuredTopology, labels: Labels, is_on_points: bool) -> Net:
    voxels, device = _Voxels(grid, labels, is_on_points), grid.device
    nx, ny, nz = (n + 1 for n in voxels.counts)
    ids = id_type(3 * nx * ny * nz)
    numbers = empty((nz, ny, nx), ids, device=device)
    corners, places = scatter(_list_nodes, ny * nz, [vec3(i32), vec3(f32)], voxels, numbers)
    types = [vec(4, ids), vec2(i64), vec2(ids)]
    quads, sides, parents = scatter(_list_quads, len(corners), types, voxels, numbers, corners)
    return Net(fixed_rows(quads.view(ids).reshape(-1), 4), sides, parents, places)


@device_class
class _Voxels:
    def __init__(self, grid: StructuredTopology, labels: Labels, is_on_points: bool) -> None:
        self.labels, self.cells = labels, grid.cell_dims
        self.counts = grid.point_dims if is_on_points else grid.cell_dims
        self.shift = int(is_on_points)

    @func
    def row(self, j: int, k: int) -> Any:
        """The first voxel of a row, or -1 beyond the grid."""
        nx, ny, nz = self.counts
        return i64(nx) * (j + i64(ny) * k) if 0 <= j < ny and 0 <= k < nz else i64(-1)

    @func
    def label(self, row: int, i: int) -> Any:
        return self.labels.of(row + i) if row >= 0 and 0 <= i < self.counts[0] else i64(OUTSIDE)

    @func
    def parent(self, voxel: Any) -> Any:
        cell: Any = min(max(i64(voxel), 0), vec3(*self.cells) - 1)
        return cell.x + self.cells[0] * (cell.y + self.cells[1] * cell.z)

    @func
    def place(self, corner: Any) -> Any:
        return f32(min(max(2 * corner - self.shift, 0), 2 * vec3(*self.cells))) / 2


@func
def _list_nodes(
    line: int, voxels: _Voxels, numbers: Array, corners: Stream, places: Stream
) -> None:
    """Walk along a line of corners, with the range of the four labels on each side."""
    k, j = divmod(line, numbers.shape[1])
    rows = tuple(voxels.row(j - (n & 1), k - (n >> 1)) for n in range(4))
    low = high = i64(OUTSIDE)
    for i in range(numbers.shape[2]):
        a, b, c, d = (voxels.label(row, i) for row in rows)
        next_low, next_high = min(a, b, c, d), max(a, b, c, d)
        if are_parted(min(low, next_low), max(high, next_high)):
            numbers[k, j, i] = append(corners, (i, j, k))
            append(places, voxels.place(vec3(i64(i), i64(j), i64(k))))
        low, high = next_low, next_high


@func
def _list_quads(
    node: int, voxels: _Voxels, numbers: Array, corners: Array, *streams: Stream
) -> None:
    """The three lower faces of the voxel whose lowest corner the node is."""
    quads, sides, parents = streams
    here = i64(corners[node])
    above = voxels.label(voxels.row(here.y, here.z), here.x)
    for axis in range(3):
        across = i64(vec3(axis == 0, axis == 1, axis == 2))
        u, v = vec3(across.z, across.x, across.y), vec3(across.y, across.z, across.x)
        there = here - across
        below = voxels.label(voxels.row(there.y, there.z), there.x)
        if are_parted(below, above):
            b, c, d = (numbers[p.z, p.y, p.x] for p in (here + u, here + u + v, here + v))
            first, second = voxels.parent(there), voxels.parent(here)
            if below < above:
                b, d, first, second = d, b, second, first
            append(quads, (node, b, c, d))
            append(sides, (max(below, above), min(below, above)))
            append(parents, (first, second))


@device_class
class GridLimits:
    """A node stays in its own box, and one on the grid's outside stays on it."""

    def __init__(self, grid: StructuredTopology, places: Array) -> None:
        self.cells, self.places = grid.cell_dims, places

    @func
    def limited(self, p: int, move: Any) -> Any:
        place = self.places[p]
        reach = f32(_REACH) * f32((place > 0) & (place < vec3(*self.cells)))
        return min(max(move, -reach), reach)


class GridNodes(PointOrigins):
    """Points at a grid's indices `places + moves`. Integers take the nearest point's value."""

    def __init__(self, grid: StructuredTopology, places: Array, moves: Array) -> None:
        self.dims, self.places, self.moves = grid.point_dims, places, moves

    @func
    def __len__(self) -> int:
        return len(self.places)

    @func
    def _point(self, index: Any) -> Any:
        return index.x + self.dims[0] * (index.y + self.dims[1] * index.z)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        # The whole part is kept out of the sum, so that a piece rounds as the whole grid does.
        whole = floor(self.places[p])
        part = self.places[p] - whole + self.moves[p]
        low, t = i64(whole) + i64(floor(part)), part - floor(part)
        if not source.dtype.scalar.is_float:
            return source(self._point(low + i64(t > 0.5)), context)
        values = tuple(
            source(self._point(low + i64(t > 0) * vec3(n & 1, n >> 1 & 1, n >> 2)), context)
            for n in range(8)
        )
        a, b, c, d = (_mix(values[n], values[n + 4], t.z) for n in range(4))
        return _mix(_mix(a, c, t.y), _mix(b, d, t.y), t.x)

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        low, high = i64(self.places[p]), i64(self.places[p] + 0.5)
        return made_id(hash64(ids[self._point(low)]) + hash64(ids[self._point(high)]))


@func
def _mix(a: Any, b: Any, t: float) -> Any:
    return a + t * (b - a)
