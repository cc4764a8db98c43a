"""The triangles that flying edges leave, and welding those that touch the level."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, empty, full, func, kernel, vec3
from tack.algorithms.hash_set import hash_of, insert
from tack.algorithms.ids import id_type
from tack.algorithms.streams import ScatterPlan, Stream, append, reserve
from tack.arrays.computed import AnyArray
from tack.dataset.cutting.levels import Levels
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.mesh import Mesh
from tack.lang.types import DTypeLike, i64, u8
from tack.math import isfinite


class GridSurface(NamedTuple):
    """A triangle surface, and where in a grid it came from.

    Attributes:
        ends, weights: As in `EdgeInterpolation`. A tie has the same input point at both ends.
        parents: Each triangle's cell. It is empty if nothing needs them.
        chosen: Each point's place in `ends` and `weights`, or None if all those are points.
    """

    positions: Array
    ends: Array
    weights: Array
    triangles: Array
    parents: Array
    chosen: Array | None = None

    @staticmethod
    def sized(
        mesh: Mesh,
        levels: Levels,
        points: int,
        triangles: int,
        ids: DTypeLike | None,
        has_parents: bool,
    ) -> GridSurface:
        grid = mesh.topology
        type = id_type(max(points, 3 * triangles), ids or (i64 if grid.id_dtype is i64 else None))
        types = mesh.nodes.dtype, levels.edge_type(grid.id_dtype), levels.precision, vec3(type)
        sizes = points, points, points, triangles, triangles if has_parents else 0
        arrays = zip(sizes, (*types, id_type(grid.num_cells)), strict=True)
        return GridSurface._make([*(empty(*each, device=grid.device) for each in arrays), None])

    def cleaned(self, ties: int, cell_points: RaggedArray, values: AnyArray | None) -> GridSurface:
        """With one point for each tie, and only the triangles that are left and their points.

        Args:
            ties: How many of the input's points may be on a level.
            values: The field, if the cells in which it has a missing value are to be dropped.
        """
        count, device = len(self.ends), self.ends.device
        table = full(2 * min(ties, count) + 1, -1, id_type(count), device=device)
        numbers, is_used = (
            empty(count, id_type(2 * count + 1), device=device),
            empty(count, u8, device=device),
        )
        _enter_ties(self.ends, table, numbers, is_used)
        plan = ScatterPlan([len(self.triangles), count], 2, device)
        plan.count(0, _weld_triangle, self, table, numbers, cell_points, values, is_used)
        plan.count(1, _count_point, is_used)
        points, triangles = plan.totals()
        out = self._replace(
            positions=empty(points, self.positions.dtype, device=device),
            triangles=empty(triangles, self.triangles.dtype, device=device),
            parents=empty(min(triangles, len(self.parents)), self.parents.dtype, device=device),
            chosen=empty(points, id_type(count), device=device),
        )
        plan.write(1, _copy_point, [out.chosen, None], self, is_used, numbers, out)
        plan.write(0, _copy_triangle, [None, None], self, numbers, out)
        return out


@func
def grid_edge(surface: GridSurface, under: int, over: int, level: int) -> Any:
    return [under, over] if surface.ends.dtype.size == 2 else [under, over, level]


@kernel(lanes=1)
def _enter_ties(ends: Array, table: Array, slots: Array, is_used: Array) -> None:
    """Each tie gets the slot of its input point, and any other point -1."""
    for p in range(len(ends)):
        edge, slots[p], is_used[p] = ends[p], -1, 0
        if edge[0] == edge[1]:
            slots[p] = insert(table, 0, len(table), ends, p, edge, hash_of(edge))


@func
def _weld_triangle(
    t: int,
    surface: GridSurface,
    table: Array,
    slots: Array,
    cell_points: RaggedArray,
    values: Array | None,
    is_used: Array,
    *streams: Stream,
) -> None:
    """A triangle that is dropped gets -1 as its first point."""
    a, b, c = surface.triangles[t]
    is_kept = True
    if max(slots[a], slots[b], slots[c]) >= 0:
        a, b, c = (
            p if slots[p] < 0 else surface.triangles.dtype.scalar(table[slots[p]])
            for p in (a, b, c)
        )
        surface.triangles[t], is_kept = [a, b, c], a != b and b != c and c != a
    if values is not None:
        is_kept &= all(isfinite(values[p]) for p in cell_points.row(surface.parents[t], 8))
    if is_kept:
        is_used[a] = is_used[b] = is_used[c] = 1
        reserve(streams[1], 1)
    else:
        surface.triangles[t] = [-1, b, c]


@func
def _count_point(p: int, is_used: Array, points: Stream, triangles: Stream) -> None:
    reserve(points, is_used[p])


@func
def _copy_point(
    p: int, old: GridSurface, is_used: Array, numbers: Array, new: GridSurface, *streams: Stream
) -> None:
    if is_used[p]:
        numbers[p] = place = append(streams[0], p)
        new.positions[place] = old.positions[p]


@func
def _copy_triangle(
    t: int, old: GridSurface, numbers: Array, new: GridSurface, *streams: Stream
) -> None:
    if old.triangles[t][0] >= 0:
        place = reserve(streams[1], 1)
        new.triangles[place] = [numbers[p] for p in old.triangles[t]]
        if len(old.parents):
            new.parents[place] = old.parents[t]
