"""Whether a position is in a polygon or a polyhedron whose simplices overlap.

Those simplices also cover the cell's hollows, so the boundary decides, by its generalized winding
number (Jacobson, Kavan and Sorkine-Hornung, 2013). Unlike a count of crossings, that has no ties.
"""

from __future__ import annotations

import math
from typing import Any

from tack import func
from tack.dataset.views.vectors import length, rounding_of, unit
from tack.math import atan2


@func
def distance_outside(cells: Any, geometry: Any, c: int, target: Any) -> Any:
    """How far outside a cell a `target` is, which is given relative to the first corner."""
    if cells.dimension == 2:
        return _outside_polygon(cells, geometry, c, target)
    angle, distance = 0 * target.x, cells.nodes.dtype.scalar(math.inf)
    for k in range(cells.num_faces(c)):
        its_angle, its_distance = _seen_from(cells, geometry, c, k, target)
        angle, distance = angle + its_angle, min(distance, its_distance)
    return 0.0 if abs(angle) > 2 * math.pi else distance


@func
def _outside_polygon(cells: Any, geometry: Any, c: int, target: Any) -> Any:
    normal, angle, distance = cells.normal(c), 0 * target.x, cells.nodes.dtype.scalar(math.inf)
    a = _in_plane(geometry.relative(c, cells.num_points(c) - 1) - target, normal)
    for j in range(cells.num_points(c)):
        b = _in_plane(geometry.relative(c, j) - target, normal)
        angle += _solid_angle(a, b, normal)
        distance, a = min(distance, _to_segment(a, b)), b
    return 0.0 if abs(angle) > math.pi else distance


@func
def _seen_from(cells: Any, geometry: Any, c: int, k: int, target: Any) -> tuple[Any, Any]:
    """The solid angle of the face `k` at a position, and its distance from there.

    A warped face is its fan of triangles. A flat one may be concave, with a fan that covers its
    hollows, so its triangles meet under the position instead.
    """
    size = cells.face_size(c, k)
    hub = geometry.entity_relative(c, cells.face_entities, k)
    normal, warp, radius = _plane_of(cells, geometry, c, k, hub)
    is_flat = warp <= 8 * rounding_of(cells.nodes.dtype.scalar) * (
        radius + abs(geometry.first(c)).max()
    )
    height = normal.dot(hub - target)
    apex = (normal if height >= 0 else -normal) if is_flat else hub - target
    angle, turn, distance = 0 * height, 0 * height, cells.nodes.dtype.scalar(math.inf)
    a = geometry.relative(c, cells.face_corner(c, k, size - 1)) - target
    for j in range(size):
        b = geometry.relative(c, cells.face_corner(c, k, j)) - target
        angle += _solid_angle(a, b, apex)
        turn += _solid_angle(_in_plane(a, normal), _in_plane(b, normal), normal)
        distance = min(distance, _to_segment(a, b))
        if not is_flat:
            distance = min(distance, _over_triangle(a, b, apex))
        a = b
    is_over = is_flat and abs(turn) > math.pi
    return angle, min(distance, max(abs(height) - warp, 0.0)) if is_over else distance


@func
def _plane_of(cells: Any, geometry: Any, c: int, k: int, hub: Any) -> tuple[Any, Any, Any]:
    """A face's normal, how far its corners stray from its plane, and how far from its `hub`."""
    relative, size = geometry.relative, cells.face_size(c, k)
    total, a = hub * 0, relative(c, cells.face_corner(c, k, size - 1)) - hub
    for j in range(size):
        b = relative(c, cells.face_corner(c, k, j)) - hub
        total, a = total + a.cross(b), b
    normal, warp, radius = unit(total), 0 * hub.x, 0 * hub.x
    for j in range(size):
        arm = relative(c, cells.face_corner(c, k, j)) - hub
        warp, radius = max(warp, abs(arm.dot(normal))), max(radius, abs(arm).max())
    return normal, warp, radius


@func
def _solid_angle(a: Any, b: Any, c: Any) -> Any:
    """A triangle's solid angle at the origin (Van Oosterom and Strackee, 1983), or else 0."""
    a, b, c = unit(a), unit(b), unit(c)
    angle = 2 * atan2(c.dot(a.cross(b)), 1 + a.dot(b) + b.dot(c) + c.dot(a))
    return angle if abs(angle) > 0 else 0.0


@func
def _in_plane(v: Any, normal: Any) -> Any:
    return v - v.dot(normal) * normal


@func
def _to_segment(a: Any, b: Any) -> Any:
    """A segment's distance from the origin."""
    along = unit(b - a)
    return length(_in_plane(a, along)) if a.dot(along) < 0 < b.dot(along) else length(a)


@func
def _over_triangle(a: Any, b: Any, c: Any) -> Any:
    """The origin's height over a triangle or its distance from the side `ac`, whichever is less."""
    normal = unit((b - a).cross(c - a))
    is_over = min(a.cross(b).dot(normal), b.cross(c).dot(normal), c.cross(a).dot(normal)) >= 0
    return abs(a.dot(normal)) if is_over else _to_segment(a, c)
