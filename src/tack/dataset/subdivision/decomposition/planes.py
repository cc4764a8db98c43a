"""Choosing the planes by which shells are cut next.

A shell that has triangles with its middle behind them is cut by the plane of one of those. The
nearest to the middle gives two halves of like size. The nearest that faces another way is taken
instead if it crosses fewer triangles, as the one along the roots of a comb's teeth does.
"""

from __future__ import annotations

import math
from typing import Any

from tack import (
    Array,
    atomic_max,
    bitcast,
    constant,
    device_class,
    empty,
    full,
    func,
    kernel,
    zeros,
)
from tack.dataset.subdivision.decomposition.shells import Shells
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.sub_entities import hash64
from tack.dataset.views.vectors import rounding_of, unit
from tack.lang.types import f32, i32, i64, u8

_TRIES = constant(16)
"""How many planes may turn out to cut nothing off, before a shell is left as it is."""


@device_class
class Planes:
    """Shells that are cut in one round share no point, so each point has one height.

    Attributes:
        shells: The shells that are cut. With none, all are finished.
        origins, normals: Each shell's plane: a point, and the normal of the triangle it is from.
        signs: -1 for a shell that is inside out, and otherwise 1.
        snaps: Points that are nearer than this to the plane count as on it.
        distances: From each shell's middle to its plane, in units of its reach.
        priorities: Of shells that touch, the highest goes first. They follow from positions, and
            so are the same in every piece.
        claimants: The shell that goes first at each point.
        heights: How far a point of a shell that is cut is outside its plane. Others have 0.
    """

    def __init__(self, shells: Shells) -> None:
        count, device, positions = len(shells), shells.device, shells.positions
        scalar = positions.dtype.scalar
        self.positions = positions
        self.origins = empty(count, positions.dtype, device=device)
        self.normals = empty(count, positions.dtype, device=device)
        self.signs = empty(count, scalar, device=device)
        self.snaps = empty(count, scalar, device=device)
        self.distances = empty(count, scalar, device=device)
        self.priorities = empty(count, i32, device=device)
        self.highest = full(len(positions), -1, i32, device=device)
        self.claimants = full(len(positions), -1, i32, device=device)
        self.heights = zeros(len(positions), scalar, device=device)
        is_cut = zeros(count, u8, device=device)
        _choose(shells, self)
        _claim(shells, self)
        _measure(shells, self, is_cut)
        self.shells = flagged(is_cut)

    @func
    def height(self, i: int, point: int) -> float:
        height = (self.positions[point] - self.origins[i]).dot(self.normals[i]) * self.signs[i]
        return height if abs(height) > self.snaps[i] else 0.0

    @func
    def side(self, point: int) -> int:
        """The sign of a height. Points that the cuts have made are on the planes."""
        height = self.heights[point] if point < len(self.heights) else 0.0
        return int(height > 0) - int(height < 0)

    @func
    def crosses(self, a: int, b: int) -> bool:
        return self.side(a) * self.side(b) < 0 and self.claimants[a] == self.claimants[b]

    @func
    def place(
        self, shells: Shells, i: int, k: int, frame: tuple[Any, float], noise: float
    ) -> float:
        """Lay a shell's plane in its triangle `k`, and count the triangles that it crosses.

        The count is infinite if the shell is all on one side.
        """
        _, normal, perimeter = shells.triangle(i, k, frame)
        self.origins[i], self.normals[i] = self.positions[shells.item(i, 3 * k)], unit(normal)
        self.snaps[i] = lowest = highest = crossed = 0.0
        for j in range(shells.count(i)):
            height = self.height(i, shells.item(i, j))
            lowest, highest = min(lowest, height), max(highest, height)
        blur = 4 * noise * min(perimeter / normal.norm(), 64) * frame[1]
        self.snaps[i] = 2e-6 * (highest - lowest) + blur
        for j in range(0, shells.count(i), 3):
            heights: Any = [self.height(i, shells.item(i, j + n)) for n in range(3)]
            crossed += heights.min() < 0 < heights.max()
        return crossed if min(highest, -lowest) > self.snaps[i] else math.inf


@kernel(lanes=1)
def _choose(shells: Shells, planes: Planes) -> None:
    for i in range(len(shells)):
        if shells.budgets[i] >= 1 and _find_plane(shells, planes, i):
            place = planes.origins[i].dot([0.31, 0.57, 0.12])
            bits = bitcast(place, i32 if shells.positions.dtype.scalar is f32 else i64)
            planes.priorities[i] = i32(hash64(bits) >> 33)
            for j in range(shells.count(i)):
                atomic_max(planes.highest, shells.item(i, j), planes.priorities[i])
        else:
            shells.budgets[i] = 0


@func
def _find_plane(shells: Shells, planes: Planes, i: int) -> bool:
    positions, count = shells.positions, shells.members.count(i)
    if count == 0:
        return False
    origin, reach = frame = shells.frame(i)
    (middle, area), volume = shells.middle(i, frame), 0.0
    noise = rounding_of(positions.dtype.scalar) * (abs(origin).max() / reach + 1)
    for k in range(count):
        centroid, normal, _ = shells.triangle(i, k, frame)
        volume += (centroid - middle).dot(normal)
    planes.signs[i], passed = 1 if volume > 0 else -1, float(shells.passed[i])
    chosen, fewest, first = i64(-1), math.inf, origin * 0
    for _ in range(_TRIES if abs(volume) > 4 * noise * area else 0):
        best, nearest = i64(-1), math.inf
        for k in range(count):
            centroid, normal, perimeter = shells.triangle(i, k, frame)
            cone, size = (centroid - middle).dot(normal) * planes.signs[i], normal.norm()
            # Rounding can turn a sliver any way, and cutting for that would only make more.
            doubt = noise * perimeter * (centroid - middle).norm()
            limit = 1e-5 * abs(volume) / area * size if size > 1e4 * doubt else -doubt
            # Of the triangles in one plane, the largest gives it best.
            distance = (abs(cone) + 1e-3 * perimeter) / size
            if cone < limit and passed < distance < nearest and abs(normal.dot(first)) < size / 2:
                best, nearest = k, distance
        if best < 0:
            break
        crossed, is_second = planes.place(shells, i, best, frame, noise), chosen >= 0
        if crossed < fewest:
            chosen, fewest, first = best, crossed, planes.normals[i]
            planes.distances[i] = nearest
        if is_second:
            break
        passed = nearest
    return chosen >= 0 and planes.place(shells, i, chosen, frame, noise) < math.inf


@kernel(lanes=1)
def _claim(shells: Shells, planes: Planes) -> None:
    for i in range(len(shells)):
        for j in range(shells.count(i) if shells.budgets[i] else 0):
            if planes.highest[shells.item(i, j)] == planes.priorities[i]:
                atomic_max(planes.claimants, shells.item(i, j), i32(i))


@kernel(lanes=1)
def _measure(shells: Shells, planes: Planes, is_cut: Array) -> None:
    for i in range(len(shells)):
        count, won = shells.count(i) if shells.budgets[i] else 0, i64(0)
        while won < count and planes.claimants[shells.item(i, won)] == i:
            won += 1
        is_cut[i] = 0 < won == count
        for j in range(count if is_cut[i] else 0):
            planes.heights[shells.item(i, j)] = planes.height(i, shells.item(i, j))
