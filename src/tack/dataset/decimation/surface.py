"""A triangle mesh between two rounds of collapses."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tack import Array, constant, empty, empty_like, func, kernel, vec, vec2, zeros
from tack.algorithms.selection import take
from tack.dataset.decimation import quadrics
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import CSR, FixedRows
from tack.dataset.topology.sub_entities import hash64
from tack.lang.types import f32, u8, u64
from tack.math import isfinite

BOUNDARY = constant(1)
LOCKED = constant(2)

MAX_VALENCE = constant(128)
"""No edge collapses at a point with more triangles, since that takes the square of their number."""

_BOUNDARY_WEIGHT = constant(10.0)


class Points(NamedTuple):
    """What each point carries from round to round.

    Attributes:
        normals: The sum of the area vectors of the input's triangles that the point stands for.
        drifts: About how far the surface at the point has strayed from the input.
        flags: `BOUNDARY` and `LOCKED`, or 0.
        ids: The point's id in the input.
    """

    positions: Array
    normals: Array
    drifts: Array
    flags: Array
    ids: Array

    def chosen(self, ids: Array) -> Points:
        return Points(*(take(each, ids) for each in self))


class Stars(NamedTuple):
    """The triangles at each point.

    Attributes:
        starts: Where each point's triangles start in `others`, and then where the last point's end.
        others: Each triangle's next two corners.
        quadrics: The quadric of each point's triangles as they now are.
        areas: The sum of their area vectors, or NaN unless they surround it and are wound alike.
    """

    starts: Array
    others: Array
    quadrics: Array
    areas: Array

    @staticmethod
    def of(triangles: Array, links: CSR, positions: Array) -> Stars:
        """The quadrics and the areas are left for `measure` to fill."""
        device, scalar = positions.device, positions.dtype.scalar
        others = empty(len(links.values), vec2(triangles.dtype.scalar), device=device)
        _find_others(triangles, links, others)
        sums = (empty(len(positions), vec(width, scalar), device=device) for width in (10, 3))
        return Stars(links.offsets, others, *sums)

    def measure(self, points: Points) -> None:
        _sum_planes(points, self)


def links_of(triangles: Array, num_points: int) -> CSR:
    """The triangles at each point."""
    return transposed(FixedRows(triangles.view(triangles.dtype.scalar).reshape(-1), 3), num_points)


def first_points(
    positions: Array, ids: Array, stars: Stars, is_locked: Array, locks_boundary: bool
) -> Points:
    """The input's points. Those where the surface branches are locked too."""
    flags = empty(len(positions), u8, device=positions.device)
    drifts = zeros(len(positions), f32, device=positions.device)
    points = Points(positions, empty_like(positions), drifts, flags, ids)
    _classify(stars, is_locked, BOUNDARY | LOCKED * locks_boundary, points)
    return points


@func
def valence(stars: Stars, p: int) -> Any:
    return stars.starts[p + 1] - stars.starts[p]


@func
def star(stars: Stars, p: int) -> range:
    return range(stars.starts[p], stars.starts[p + 1])


@func
def triangles_on_edge(stars: Stars, p: int, other: int) -> int:
    count = 0
    for k in star(stars, p):
        count += int(stars.others[k][0] == other) + int(stars.others[k][1] == other)
    return count


@kernel(lanes=1)
def _find_others(triangles: Array, links: CSR, others: Array) -> None:
    for p in range(len(links)):
        for k in range(links.starts[p], links.starts[p + 1]):
            a, b, c = triangles[links.flat[k]]
            others[k] = [b if a == p else c if b == p else a, c if a == p else a if b == p else b]


@kernel(lanes=1)
def _classify(stars: Stars, is_locked: Array, on_boundary: int, points: Points) -> None:
    for p in range(len(points.positions)):
        here, is_crowded = points.positions[p], valence(stars, p) > MAX_VALENCE
        total, ends, is_branching = points.normals.dtype(0), 0, False
        for k in star(stars, p):
            u, v = (points.positions[stars.others[k][j]] - here for j in (0, 1))
            total += u.cross(v)
            for j in range(0 if is_crowded else 2):
                count = triangles_on_edge(stars, p, stars.others[k][j])
                ends += count == 1
                is_branching = is_branching or count > 2
        stays = is_locked[p] != 0 or is_branching or ends > 2 or not all(isfinite(total))
        flags = (LOCKED if stays else 0) | (on_boundary if ends else 0)
        points.normals[p] = total
        points.flags[p] = BOUNDARY | LOCKED if is_crowded else flags


@kernel(lanes=1)
def _sum_planes(points: Points, stars: Stars) -> None:
    """A triangle's plane weighs as its area. A boundary edge adds a plane across the surface."""
    for p in range(len(points.positions)):
        here, is_crowded = points.positions[p], valence(stars, p) > MAX_VALENCE
        is_on_boundary = points.flags[p] & BOUNDARY != 0 and not is_crowded
        quadric, total, balance = stars.quadrics.dtype(0), stars.areas.dtype(0), u64(0)
        for k in star(stars, p):
            pair = stars.others[k]
            u, v = (points.positions[pair[j]] - here for j in (0, 1))
            normal = u.cross(v)
            area = normal.norm()
            balance += hash64(pair[0]) - hash64(pair[1])
            if area > 0:
                quadric += quadrics.of_plane(normal, 1 / area)
                total += normal
                for j in range(2 if is_on_boundary else 0):
                    if triangles_on_edge(stars, p, pair[j]) == 1:
                        across = (u if j == 0 else v).cross(normal / area)
                        quadric += quadrics.of_plane(across, _BOUNDARY_WEIGHT)
        # Triangles that are wound alike name each neighbour once first and once second.
        stars.quadrics[p], stars.areas[p] = quadric, total * math.nan if balance else total
