"""The first triangle along a ray, the nearest triangle, and whether triangles enclose a position.

A ray is tested in a frame where it is the z axis. The plane y = 0 cuts a triangle in a segment, and
the ray hits if that segment reaches x = 0. Two triangles compute the very same point on the edge
that they share, so no ray passes between them, and no tolerance is needed.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tack import Array, empty, func, kernel, mat, vec3
from tack.algorithms import BVH
from tack.algorithms.box_tree import empty_box, in_box
from tack.algorithms.bulk import typical_size
from tack.algorithms.nearest_first import along_ray, nearest_first
from tack.arrays.computed import AnyArray
from tack.dataset.locate.cells import bulk_margin
from tack.dataset.locate.discs import Discs, to_disc
from tack.dataset.numerics.precision import multiply
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.views.vectors import rounding_of, unit
from tack.lang.intrinsics import type_of
from tack.lang.types import i64
from tack.math import isfinite, sqrt


class TriangleSearch(BVH):
    """A hierarchy of triangles. A *place* is a leaf or -1, and the weights of its three corners.

    Args:
        triangles: The ids of each triangle's three points, in a row.

    Attributes:
        scale: A power of two that brings the triangles to a size at which squares are in range.
        middle: The scaled height that is halfway up the triangles.
        corners: The scaled corners of each leaf's triangle.
    """

    def __init__(self, points: AnyArray, triangles: AnyArray) -> None:
        scalar, device, count = points.dtype.scalar, points.device, len(triangles) // 3
        bounds = np.nan_to_num(finite_range(points))
        self.margin = scalar(bulk_margin(bounds, scalar, typical_size(points)))
        typical = float(self.margin) / rounding_of(scalar)
        self.scale = scalar(2.0 ** -math.frexp(typical)[1])
        self.middle = scalar(bounds[:, 2].mean() * float(self.scale))
        boxes = empty(count, mat(2, 3, scalar), device=device)
        _find_boxes(points, triangles, self.scale, boxes)
        self._build(boxes, bounds * float(self.scale), exact=True)
        self.corners = empty(count, mat(3, 3, scalar), device=device)
        _gather_corners(points, triangles, self.scale, self._order, self.corners)

    @functools.cached_property
    def _discs(self) -> Discs:
        return Discs(self._tree, self.corners)

    @func
    def first_hit(self, origin: Any, direction: Any, start: Any, stop: Any) -> tuple[Any, Any]:
        """The distance to a ray's first hit or else infinity, and the place."""
        scalar = self.corners.dtype.scalar
        origin, direction = scalar(origin) * self.scale, scalar(unit(float(direction)))
        limit = scalar(stop) * self.scale * (1 + 4 * rounding_of(scalar))
        best = limit, i64(-1), origin * 0
        if all(isfinite(origin) & isfinite(direction)):
            sizes = abs(direction)
            axis = 0 if sizes.x >= max(sizes.y, sizes.z) else 1 if sizes.y >= sizes.z else 2
            x, y, z = _with_last(direction, axis)
            begin = max(scalar(start), scalar(0)) * self.scale
            ray = origin, 1 / direction, begin, axis, (x / z, y / z, 1 / z)
            best = nearest_first(self._tree, along_ray, self._tree, _hit, self.corners, ray, best)
        return best[0] / self.scale if best[1] >= 0 else scalar(math.inf), (best[1], best[2])

    @func
    def nearest(self, position: Any, reach: Any, hint: int = -1) -> tuple[Any, Any]:
        """The distance to the nearest triangle within `reach` or else infinity, and the place.

        `hint` is a leaf to try first.
        """
        scalar = self.corners.dtype.scalar
        p, limit = scalar(position) * self.scale, scalar(reach) * self.scale
        best = limit * abs(limit), i64(-1), p * 0
        if all(isfinite(p)):
            if hint >= 0:
                best = _approach(self.corners, hint, p, best)
            best = nearest_first(self._tree, to_disc, self._discs, _approach, self.corners, p, best)
        return sqrt(best[0]) / self.scale if best[1] >= 0 else scalar(math.inf), (best[1], best[2])

    @func
    def contains(self, position: Any) -> Any:
        """Whether a position is enclosed, or within rounding of a triangle."""
        return self._encloses(position, self.margin_at(position))

    @func
    def _encloses(self, position: Any, margin: Any) -> Any:
        """Whether a ray along z crosses an odd number of triangles, or one is within a margin.

        A point on the plane y = 0 or x = 0 counts as under it, so an edge or a corner counts once.
        """
        scalar = self.corners.dtype.scalar
        p, room = scalar(position) * self.scale, scalar(margin) * self.scale
        walk, is_odd = self._tree.start(), False
        is_up = p.z > self.middle  # The shorter way out meets fewer triangles.
        bottom, top = p.z - room if is_up else -math.inf, math.inf if is_up else p.z + room
        column = [p.x - room, p.y - room, bottom], [p.x + room, p.y + room, top]
        while all(isfinite(p)):
            leaf, walk = self._tree.next(walk, in_box, column)
            if leaf < 0:
                break
            a, b, c = (corner - p for corner in self.corners[leaf])
            if room > 0 and min(a.z, b.z, c.z) <= room and max(a.z, b.z, c.z) >= -room:
                is_on = _approach(self.corners, leaf, p, (room * room, i64(-1), p))[1] >= 0
                if is_on:
                    return True
            if min(a.y, b.y, c.y) <= 0 < max(a.y, b.y, c.y):
                one, other = _section(a, b, c)
                if (one.x > 0) != (other.x > 0):
                    is_odd = is_odd != ((_crossing(one, other, 0).z > 0) == is_up)
        return is_odd

    @func
    def signed_distance(self, position: Any, reach: Any) -> Any:
        """The distance, but at most `reach`, and negative inside. Within rounding it is zero."""
        scalar, margin = self.corners.dtype.scalar, self.margin_at(position)
        limit = max(scalar(reach), 2 * margin, scalar(1e-30) / self.scale)
        return self.with_sign(position, min(self.nearest(position, limit)[0], limit))

    @func
    def with_sign(self, position: Any, distance: Any) -> Any:
        if not all(isfinite(position)):
            return type_of(distance)(math.nan)
        if distance < self.margin_at(position):
            return type_of(distance)(0)
        return -distance if self._encloses(position, 0.0) else distance

    @func
    def margin_at(self, position: Any) -> Any:
        """How far rounding may have taken a position off the triangles."""
        scalar = self.corners.dtype.scalar
        p: Any = float(position)
        rounding = max(rounding_of(scalar), rounding_of(type_of(p).scalar))
        return max(self.margin, scalar(4 * rounding * abs(p).max()))

    @func
    def triangle(self, place: Any) -> Any:
        """The index of a place's triangle among those that were given, or -1."""
        return i64(self._order[place[0]]) if place[0] >= 0 else i64(-1)

    @func
    def position(self, place: Any) -> Any:
        leaf, weights = place
        if leaf < 0:
            return self._vector(math.nan)
        a, b, c = self.corners[leaf]
        return (a + (weights[1] * (b - a) + weights[2] * (c - a))) / self.scale

    @func
    def normal(self, place: Any) -> Any:
        if place[0] < 0:
            return self._vector(math.nan)
        a, b, c = self.corners[place[0]]
        return unit((b - a).cross(c - a))

    def order_of(self, positions: AnyArray) -> Array:
        """An order of some positions in which one search is much like the one before."""
        scaled = empty(len(positions), self._vector, device=positions.device)
        multiply(positions, self.scale, scaled)
        return self._curve.order_of(scaled)


@func
def _hit(corners: Array, leaf: int, ray: Any, best: Any) -> Any:
    origin, _, begin, axis, shear = ray
    a, b, c = (_in_frame(corner - origin, axis, shear) for corner in corners[leaf])
    lowest, highest = min(a.y, b.y, c.y), max(a.y, b.y, c.y)
    if lowest <= 0 <= highest and lowest < highest:
        # The last two components are the weights of the second and third corners.
        one, other = _section([*a, 0.0, 0.0], [*b, 1.0, 0.0], [*c, 0.0, 1.0])
        if min(one[0], other[0]) <= 0 <= max(one[0], other[0]):
            is_point = one[0] == other[0]
            is_edge_on = is_point and (b.x - a.x) * (c.y - a.y) == (b.y - a.y) * (c.x - a.x)
            _, _, distance, s, t = one if is_point else _crossing(one, other, 0)
            if begin <= distance < best[0] and not is_edge_on:
                return distance, i64(leaf), vec3(1 - s - t, s, t)
    return best


@func
def _with_last(v: Any, axis: Any) -> tuple[Any, Any, Any]:
    """A vector's components, turned so that one axis comes last."""
    return (v.y, v.z, v.x) if axis == 0 else (v.z, v.x, v.y) if axis == 1 else (v.x, v.y, v.z)


@func
def _in_frame(offset: Any, axis: Any, shear: Any) -> Any:
    x, y, z = _with_last(offset, axis)
    return vec3(x - shear[0] * z, y - shear[1] * z, shear[2] * z)


@func
def _section(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """The ends of the segment in which y = 0 cuts a triangle. Each edge is followed upward."""
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    b, c = (b, c) if b[1] <= c[1] else (c, b)
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    low, high = (a, b) if b[1] > 0 or b[1] == c[1] else (b, c)
    return _crossing(a, c, 1), _crossing(low, high, 1)


@func
def _crossing(a: Any, b: Any, axis: int) -> Any:
    """The point between two where a coordinate is zero. At either end it is exactly that end."""
    t = a[axis] / (a[axis] - b[axis])
    return (1 - t) * a + t * b


@func
def _approach(corners: Array, leaf: int, p: Any, best: Any) -> Any:
    least, s, t = to_triangle(p, *corners[leaf])
    return (least, i64(leaf), vec3(1 - s - t, s, t)) if least < best[0] else best


@func
def to_triangle(p: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
    """The squared distance to a triangle, and the weights of `b` and `c` at the nearest point.

    That point is the foot of `p` in the triangle's plane, or else is on an edge.
    """
    u, v, w = b - a, c - a, p - a
    normal = u.cross(v)
    across_v, across_u, area = v.cross(normal), normal.cross(u), normal.norm_sqr()
    s, t = w.dot(across_v), w.dot(across_u)
    if s > 0 and t > 0 and s + t < area:
        s, t = s / area, t / area
        # In a sliver the first solution is off by many roundings, which the second takes back.
        miss = w - s * u - t * v
        s = min(max(s + miss.dot(across_v) / area, 0.0), 1.0)
        t = min(max(t + miss.dot(across_u) / area, 0.0), 1 - s)
        least = (w - s * u - t * v).norm_sqr()
    else:
        (least, s), t = _to_segment(w, u), type_of(s)(0)
        square, along = _to_segment(w, v)
        if square < least:
            least, s, t = square, 0.0, along
        square, along = _to_segment(p - b, c - b)
        if square < least:
            least, s, t = square, 1 - along, along
    return least, s, t


@func
def _to_segment(offset: Any, edge: Any) -> tuple[Any, Any]:
    """The squared distance to an edge, and how far along the edge the nearest point is."""
    along = offset.dot(edge) / edge.norm_sqr()
    along = along if along > 0 else 0.0
    along = along if along < 1 else 1.0
    return (offset - along * edge).norm_sqr(), along


@kernel(lanes=1)
def _find_boxes(points: AnyArray, triangles: AnyArray, scale: float, boxes: Array) -> None:
    """A box has room for the rounding of the test of its triangle."""
    for t in range(len(boxes)):
        a, b, c = (points[triangles[3 * t + j]] * scale for j in range(3))
        lower, upper = min(a, b, c), max(a, b, c)
        room = 4 * rounding_of(boxes.dtype.scalar) * max(-lower, upper).max()
        boxes[t] = [lower - room, upper + room]
        if not all(isfinite(a + b + c)):
            boxes[t] = [*empty_box(points.dtype)]


@kernel(lanes=1)
def _gather_corners(
    points: AnyArray, triangles: AnyArray, scale: float, order: Array, corners: Array
) -> None:
    for leaf in range(len(corners)):
        corners[leaf] = [points[triangles[3 * i64(order[leaf]) + j]] * scale for j in range(3)]
