"""Solids as closed surfaces of triangles, which share their points."""

from __future__ import annotations

from typing import Any

from tack import Array, concat, empty, full, func, kernel, vec2
from tack.algorithms import HashSet, append, scatter
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, reserve
from tack.dataset.subdivision.decomposition.blends import Blends
from tack.dataset.topology.links import grouped
from tack.dataset.topology.ragged import RaggedArray, fixed_rows
from tack.dataset.views.polygons import is_lower
from tack.lang.types import f32, i64


class Shells(RaggedArray):
    """Row `i` has the corners of shell `i`'s triangles. Two shells at a wall each have its own.

    Attributes:
        points: Where the shells' points come from: one row for each.
        owners: Each triangle's shell.
        cells: The cell that each shell is part of.
        budgets: How many more cuts each shell may have. One that needs none has 0.
        passed: Planes that are this near to a shell's middle have been tried, in vain.
    """

    __setattr__ = object.__setattr__  # Unlike a topology's rows, these grow with each cut.

    def __init__(
        self, points: Blends, positions: Array, triangles: Array, owners: Array, cells: Array
    ) -> None:
        self.points, self.positions, self.cells = points, positions, cells
        self.dtype, self.device = i64, cells.device
        self.triangles, self.owners = triangles[:0], owners[:0]
        self.budgets = full(len(cells), -1, f32, device=self.device)
        self.passed = self.budgets.copy()
        self.add(triangles, owners)

    def add(self, triangles: Array, owners: Array) -> None:
        self.triangles = concat([self.triangles, triangles])
        self.owners = concat([self.owners, owners])
        self.members = grouped(self.owners, len(self.cells))

    def split_edges(self, planes: Any) -> None:
        """Put a point on each edge for which `planes.crosses(a, b)`, in all its triangles."""
        keys, crossed = scatter(_list_crossings, len(self.triangles), [vec2(i64)] * 2, self, planes)
        distinct, first = HashSet(keys), len(self.positions)
        ends = take(keys, distinct.firsts)
        shares = empty(2 * len(ends), self.positions.dtype.scalar, device=self.device)
        positions = empty(len(ends), self.positions.dtype, device=self.device)
        _place_crossings(self.positions, planes.heights, ends, shares, positions)
        self.points.add(fixed_rows(ends.view(i64).reshape(-1), 2), shares)
        self.positions = concat([self.positions, positions])
        triangles = empty(len(keys), self.triangles.dtype, device=self.device)
        owners = empty(len(keys), self.owners.dtype, device=self.device)
        _split_triangles(self, planes, crossed, first, distinct.numbers, triangles, owners)
        self.add(triangles, owners)

    def add_middles(self) -> None:
        """Make a point of each shell's middle."""
        corners = self.packed()
        shares = empty(len(corners.values), self.positions.dtype.scalar, device=self.device)
        _weigh_corners(self, shares)
        self.points.add(corners, shares)

    @func
    def frame(self, i: int) -> tuple[Any, Any]:
        """A shell's first point, and how far it reaches from there."""
        origin, reach = self.positions[self.item(i, 0)], 0.0
        for j in range(self.count(i)):
            reach = max(reach, abs(self.positions[self.item(i, j)] - origin).max())
        return origin, reach

    @func
    def triangle(self, i: int, k: int, frame: tuple[Any, float]) -> tuple[Any, Any, Any]:
        """In units of the reach: a triangle's centroid, twice its area vector, its perimeter."""
        origin, reach = frame
        a, b, c = (self.positions[p] for p in self.triangles[self.members.item(i, k)])
        u, v = (b - a) / reach, (c - a) / reach
        return (a - origin) / reach + (u + v) / 3, u.cross(v), u.norm() + v.norm() + (u - v).norm()

    @func
    def middle(self, i: int, frame: tuple[Any, float]) -> tuple[Any, Any]:
        """The centroid of a shell's surface, which splitting edges leaves, and twice its area."""
        total, area = frame[0] * 0, 0.0
        for k in range(self.members.count(i)):
            centroid, normal, _ = self.triangle(i, k, frame)
            total, area = total + normal.norm() * centroid, area + normal.norm()
        return total / area, area

    @func
    def __len__(self) -> int:
        return len(self.members)

    @func
    def count(self, i: int) -> int:
        return 3 * self.members.count(i)

    @func
    def item(self, i: int, j: int) -> Any:
        return self.triangles[self.members.item(i, j // 3)][j % 3]


@kernel(lanes=1)
def _weigh_corners(shells: Shells, shares: Array) -> None:
    for i in range(len(shells)):
        if shells.count(i) == 0:
            continue
        frame = shells.frame(i)
        area = shells.middle(i, frame)[1]
        for j in range(shells.count(i)):
            own = shells.triangle(i, j // 3, frame)[1].norm()
            share = own / (3 * area) if area > 0 else 1 / shells.count(i)
            shares[3 * shells.members.start(i) + j] = share


@func
def _list_crossings(t: int, shells: Shells, planes: Any, keys: Stream, crossed: Stream) -> None:
    """`crossed` gets each triangle that has a crossing, and the place of its first one."""
    start = reserve(keys, 0)
    for j in range(3):
        a, b = shells.triangles[t][j], shells.triangles[t][(j + 1) % 3]
        if planes.crosses(a, b):
            append(keys, [a, b] if planes.heights[a] < 0 else [b, a])
    if reserve(keys, 0) > start:
        append(crossed, (t, start))


@kernel(lanes=1)
def _place_crossings(old: Array, heights: Array, ends: Array, shares: Array, new: Array) -> None:
    for i in range(len(ends)):
        under, over = ends[i]
        t = heights[under] / (heights[under] - heights[over])
        shares[2 * i], shares[2 * i + 1] = 1 - t, t
        new[i] = old[under] + t * (old[over] - old[under])


@kernel(lanes=1)
def _split_triangles(
    shells: Shells,
    planes: Any,
    crossed: Array,
    first: int,
    numbers: Array,
    triangles: Array,
    owners: Array,
) -> None:
    """A triangle gains another for each crossing, of which it has at most two."""
    for i in range(len(crossed)):
        t, start = crossed[i]
        corners, new = shells.triangles[t], start
        middles = [i64(-1), i64(-1), i64(-1)]
        for j in range(3):
            if planes.crosses(corners[j], corners[(j + 1) % 3]):
                middles[j], owners[new], new = first + numbers[new], shells.owners[t], new + 1
        for j in range(3):
            a, b, c = (corners[(j + k) % 3] for k in range(3))
            p, q = middles[j], middles[(j + 2) % 3]
            if p >= 0 and q >= 0:
                is_to_c = is_lower(shells.positions[c], shells.positions[b])
                shells.triangles[t] = [a, p, q]
                triangles[new - 1] = [p, b, c if is_to_c else q]
                triangles[new - 2] = [c, q, p if is_to_c else b]
            elif p >= 0 and new == start + 1:
                shells.triangles[t], triangles[new - 1] = [a, p, c], [p, b, c]
