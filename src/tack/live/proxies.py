"""Coarse stand-ins for large actors, by vertex clustering (Rossignac and Borrel, 1993).

The points in each cell of a grid become the first of them, and simplices that collapse are dropped.
Those that are left keep their own colours and normals.
"""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from typing import Any

import tack
from tack.algorithms import exclusive_scan, nonzero
from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.lang.types import f32, i32
from tack.math import clamp, isfinite
from tack.rendering import Actor
from tack.rendering.bounds import Bounds, anchored
from tack.rendering.primitives import Primitives
from tack.rendering.primitives.paint import TablePaint
from tack.rendering.primitives.simplices import Simplices
from tack.rendering.primitives.triangles import Triangles

BUDGET = 30_000
"""About how many simplices a proxy has. An actor with under 3 times as many stands for itself."""

_MOST_CELLS = 1 << 21
_NO_POINT = 2**31 - 1


class Proxies:
    """Makes proxies. It keeps the last ones' simplices, which a change of colour leaves valid."""

    def __init__(self) -> None:
        self._known: dict[Simplices, tuple[Simplices, Array]] = {}

    def of(self, actors: list[Actor]) -> list[Actor]:
        earlier, self._known = self._known, {}
        return [self._of_actor(actor, earlier) for actor in actors]

    def _of_actor(self, actor: Actor, earlier: dict[Simplices, tuple[Simplices, Array]]) -> Actor:
        total = sum(len(each.simplices.corners) for each in actor.primitives)
        if total < 3 * BUDGET:
            return actor
        proxy, reduced = copy.copy(actor), []
        for each in actor.primitives:
            whole = each.simplices
            budget = max(BUDGET * len(whole.corners) // total, 1000)
            if len(whole.corners) > budget:
                found = earlier.get(whole) or _clustered(whole, actor.bounds, budget)
                self._known[whole] = found
            reduced.append(_on(each, *self._known[whole]) if whole in self._known else each)
        proxy.primitives, proxy.bounds = reduced, copy.copy(actor.bounds)
        proxy.bounds.clouds = [(p.simplices.positions, p.radius) for p in reduced if p.is_data]
        return proxy


def _on(primitives: Primitives, simplices: Simplices, kept: Array) -> Primitives:
    paint = copy.copy(primitives.paint)
    if not isinstance(paint, TablePaint):
        paint.colors = take(paint.colors, kept)
    elif len(paint.levels):
        paint.levels = take(paint.levels, kept)
    if isinstance(primitives, Triangles):
        primitives = replace(primitives, flow=tuple(take(each, kept) for each in primitives.flow))
    return replace(primitives, simplices=simplices, paint=paint)


def _clustered(whole: Simplices, bounds: Bounds, budget: int) -> tuple[Simplices, Array]:
    """The coarse simplices, and which of the whole's each is."""
    cell = bounds.size / 512
    while math.prod(bounds.widths / cell + 1) > _MOST_CELLS:
        cell *= 1.1
    leaders, kept = _survivors(whole, bounds, cell)
    # What is left of a surface falls with the square of the cells' width.
    while len(kept) > 1.25 * budget and cell < bounds.size / 16:
        cell *= math.sqrt(len(kept) / budget)
        leaders, kept = _survivors(whole, bounds, cell)
    is_leader = tack.empty_like(leaders)
    _mark_leaders(leaders, is_leader)
    numbers, _ = exclusive_scan(is_leader)
    corners = take(whole.corners, kept)
    _renumber(corners, leaders, numbers)
    positions = take(whole.positions, nonzero(is_leader))
    normals = None if whole.normals is None else take(whole.normals, kept)
    return Simplices(whole.kind, positions, corners, normals), kept


def _survivors(whole: Simplices, bounds: Bounds, cell: float) -> tuple[Array, Array]:
    """The first point of each point's cell, and the simplices that do not collapse."""
    positions, corners = whole.mesh
    dims, device = tuple(int(width / cell) + 1 for width in bounds.widths), positions.device
    firsts = tack.full(math.prod(dims), _NO_POINT, i32, device=device)
    cells = tack.empty(len(positions), i32, device=device)
    _enter(positions, *anchored(bounds.lower, cell, positions), cell, dims, cells, firsts)
    leaders, survives = take(firsts, cells), tack.empty(len(corners), i32, device=device)
    _find_survivors(corners, leaders, whole.kind.dimension, survives)
    return leaders, nonzero(survives)


@tack.kernel(lanes=1)
def _enter(
    positions: Array, anchor: Any, shift: Any, cell: float, dims: Any, cells: Array, firsts: Array
) -> None:
    for i in range(len(positions)):
        place = f32((positions[i] - anchor) / cell + shift)
        cells[i] = 0
        if isfinite(place.sum()):
            x, y, z = i32(clamp(place, 0.0, f32(tack.vec3(*dims)) - 1.0))
            cells[i] = (z * dims[1] + y) * dims[0] + x
            tack.atomic_min(firsts, cells[i], i32(i))


@tack.kernel(lanes=1)
def _find_survivors(corners: Array, leaders: Array, dimension: int, survives: Array) -> None:
    for i in range(len(corners)):
        a, b, c = (leaders[point] for point in corners[i])
        is_whole = a != b and (dimension == 1 or (b != c and c != a))
        is_finite = max(a, b, c) < len(leaders)
        survives[i] = is_finite and (a == corners[i].x if dimension == 0 else is_whole)


@tack.kernel(lanes=1)
def _mark_leaders(leaders: Array, is_leader: Array) -> None:
    for i in range(len(leaders)):
        is_leader[i] = leaders[i] == i


@tack.kernel(lanes=1)
def _renumber(corners: Array, leaders: Array, numbers: Array) -> None:
    for i in range(len(corners)):
        corners[i] = [numbers[leaders[point]] for point in corners[i]]
