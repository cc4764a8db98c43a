"""The nearest place in a mesh to a position that no cell holds.

A `fit` only estimates how far a position is beyond a cell, which is enough to allow for rounding. A
probe's tolerance needs the true distance.
"""

from __future__ import annotations

import math
from typing import Any

from tack import constant, func
from tack.dataset.locate.cells import CellSearch
from tack.dataset.locate.parametric import fit, num_simplices, simplex_of, value_at
from tack.dataset.views.vectors import duals, frame, inverse_power, length
from tack.lang.types import i32, i64
from tack.math import isfinite

_STEPS = constant(4)


@func
def nearest_cell(locator: CellSearch, position: Any, reach: float) -> tuple[Any, Any, Any]:
    """The nearest cell within `reach` or -1, the nearest place in it, and the distance."""
    scalar = locator.dtype.scalar
    p, reach = scalar(position), scalar(reach + locator.margin)
    cell, place, least = i64(-1), (i64(0), locator.dtype(0)), reach
    cursor = locator.candidates.start()
    while all(isfinite(p)):
        c, cursor = locator.candidates.next(cursor, p, least)
        if c < 0:
            break
        for cells in locator.views:
            if locator.has_shape(c, cells):
                its_place = _nearest_place(cells, c, p, least)
                distance = length(value_at(cells, cells.geometry, c, its_place) - p)
                distance += 0.0 if cells.dimension == locator.dimension else locator.margin
                if distance <= least:
                    cell, place, least = c, its_place, distance
    return cell, place, least


@func
def _nearest_place(cells: Any, c: int, position: Any, reach: Any) -> Any:
    """Any place in the cell will do if none is within `reach`."""
    beyond, off, place = fit(cells, cells.geometry, c, position)
    is_simplex = cells.is_fixed and cells.geometry.basis.IS_AFFINE
    if cells.dimension > 0 and not (beyond <= 0 or (is_simplex and max(beyond, off) > reach)):
        target = position - cells.geometry.first(c)
        if cells.is_fixed:
            place = i64(0), _on_fixed_cell(cells, c, target, place[1])
        else:
            place = _on_boundary(cells, c, target)
    return place


@func
def _on_fixed_cell(cells: Any, c: int, target: Any, pc: Any) -> Any:
    """Gauss–Newton steps, each to the nearest place in the cell as linearized about the last."""
    basis, relatives = cells.geometry.basis, cells.geometry.relatives(c)
    for _ in range(1 if basis.IS_AFFINE else _STEPS):
        start, miss = pc, basis.value(relatives, pc) - target
        pc = _on_linear_cell(cells, start, miss, basis.derivatives(relatives, start))
        if abs(pc - start).sum() < 1e-6:
            break
    return pc


@func
def _on_linear_cell(cells: Any, start: Any, miss: Any, tangents: Any) -> Any:
    """The nearest place is on a face that the target is beyond, between three of its corners."""
    axes = duals(frame(tangents))
    pc: Any = [start[k] - axes[k].dot(miss) if k < cells.dimension else 0.0 for k in range(3)]
    faces, least = _faces_reached(cells, pc), math.inf
    count = (cells.SIMPLEX_AXES + 1) << (cells.dimension - cells.SIMPLEX_AXES)
    for i in range(count):
        a = _reference_corner(cells, i)
        with_a = faces & _faces_reached(cells, a)
        for j in range(i + (cells.dimension > 1), count if with_a else 0):
            b = _reference_corner(cells, j)
            with_b = with_a & _faces_reached(cells, b)
            for k in range(j + (cells.dimension > 2), count if with_b else 0):
                corners = a, b, _reference_corner(cells, k)
                if with_b & _faces_reached(cells, corners[2]):
                    distance, weights = _on_triangle(
                        *(miss + _along(tangents, corner - start) for corner in corners)
                    )
                    if distance < least:
                        least, pc = distance, _along(corners, weights)
    return pc


@func
def _faces_reached(cells: Any, pc: Any) -> Any:
    """A bit for each of the reference cell's faces that a place is on or beyond. NaN is at all."""
    bits = i32(cells.SIMPLEX_AXES > 0 and not sum(pc[k] for k in range(cells.SIMPLEX_AXES)) < 1)
    for k in tuple(axis for axis in range(cells.dimension)):
        bits = 4 * bits + 2 * i32(not pc[k] > 0) + i32(k >= cells.SIMPLEX_AXES and not pc[k] < 1)
    return bits


@func
def _reference_corner(cells: Any, n: int) -> Any:
    """The reference cell is a simplex in its first axes, and a box in the others."""
    axes = cells.SIMPLEX_AXES
    bits = (1 << n % (axes + 1)) >> 1 | n // (axes + 1) << axes
    return cells.nodes.dtype.scalar([bits >> axis & 1 for axis in range(3)])


@func
def _on_boundary(cells: Any, c: int, target: Any) -> tuple[Any, Any]:
    """The nearest place on a polyline, on a polygon's edges, or on a polyhedron's faces."""
    least, place = math.inf, (i64(0), target * 0)
    for k in range(cells.num_faces(c) if cells.dimension == 3 else 1):
        for j in range(num_simplices(cells, c, k)):
            origin, tangents = simplex_of(cells, cells.geometry, c, k, j)
            corners = tuple(
                origin - target + (tangents[axis] if axis < cells.dimension else tangents[0])
                for axis in range(3)
            )
            last = origin - target if cells.dimension == 1 else corners[1]
            distance, (x, y, z) = _on_triangle(corners[0], last, corners[2])
            if distance < least:
                pc = [x, y, z] if cells.dimension == 3 else [x + z, y * (cells.dimension - 1), 0.0]
                least, place = distance, (i64(k) << 32 | j, pc)
    return place


@func
def _on_triangle(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A triangle's distance from the origin, and its corners' weights in the nearest point."""
    shrink = inverse_power((abs(a) + abs(b) + abs(c)).sum())
    a, b, c = a * shrink, b * shrink, c * shrink
    normal = (b - a).cross(c - a)
    weights: Any = [b.cross(c).dot(normal), c.cross(a).dot(normal), a.cross(b).dot(normal)]
    weights = weights / weights.sum() if weights.min() > 0 else [1.0, 0.0, 0.0]
    least = length(_along((a, b, c), weights))
    r, s, t = _on_segment(a, b), _on_segment(b, c), _on_segment(c, a)
    for on_edge in ([1 - r, r, 0.0], [0.0, 1 - s, s], [t, 0.0, 1 - t]):
        distance = length(_along((a, b, c), on_edge))
        if distance < least:
            least, weights = distance, on_edge
    return least / shrink, weights


@func
def _on_segment(a: Any, b: Any) -> Any:
    """How far from `a` toward `b` the point nearest the origin is."""
    square = (b - a).norm_sqr()
    return min(max(a.dot(a - b) / square, 0.0), 1.0) if square else 0.0


@func
def _along(vectors: Any, weights: Any) -> Any:
    return sum(weights[k] * vector for k, vector in enumerate(vectors))
