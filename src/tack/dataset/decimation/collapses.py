"""One edge's collapse: what it costs, where it leaves the point, and whether it is allowed.

As in Lindstrom and Turk's method, the error is measured from the mesh as it now is, and the new
point keeps the volume. On real surfaces that strays less than adding up the input's quadrics does.
"""

from __future__ import annotations

import math
from typing import Any

from tack import constant, func, vec2
from tack.dataset.decimation import quadrics
from tack.dataset.decimation.surface import (
    BOUNDARY,
    LOCKED,
    MAX_VALENCE,
    Points,
    Stars,
    star,
    triangles_on_edge,
    valence,
)
from tack.dataset.locate.triangles import to_triangle
from tack.dataset.views.vectors import near_unit
from tack.lang.types import f32
from tack.math import sqrt

_LENGTH_COST = constant(1e-9)
"""Where the surface is flat, short edges go first."""

_USUAL_VALENCE = constant(24)
_LEAST_COSINE = constant(0.1)
_THIN = constant(0.001)
"""A triangle is thin if its height is under about this share of its length."""

_FLAT = constant(1e-5)
"""The normal of a triangle that is thinner than this is only rounding."""


@func
def cost_of(points: Points, stars: Stars, a: int, b: int) -> Any:
    """The error of a collapse. It is infinite if the edge must stay, or is left to `b` to try."""
    both = points.flags[a] & points.flags[b]
    cost = f32(math.inf)
    is_tried = a < b or both & BOUNDARY != 0
    if is_tried and not both & LOCKED and valence(stars, b) <= MAX_VALENCE:
        # For speed, the two triangles that both ends count are taken to be average ones.
        area = stars.areas[a] + stars.areas[b]
        area -= area * 2 / (valence(stars, a) + valence(stars, b))
        cost = min(f32(_placed(points, stars, a, b, area)[1]), cost)
    return cost


@func
def position_after(points: Points, stars: Stars, a: int, b: int) -> Any:
    """Where a collapse leaves the point."""
    area, here = stars.areas[a] + stars.areas[b], points.positions[a]
    for k in star(stars, a):
        u, v = stars.others[k]
        if u == b or v == b:
            area -= (points.positions[u] - here).cross(points.positions[v] - here)
    return _placed(points, stars, a, b, area)[0]


@func
def keeps_topology(points: Points, stars: Stars, a: int, b: int) -> bool:
    """The link condition: the ends share no neighbour but the tips of the edge's own triangles."""
    sides = triangles_on_edge(stars, a, b)
    both, most = points.flags[a] & points.flags[b], max(valence(stars, a), valence(stars, b))
    after = valence(stars, a) + valence(stars, b) - 2 * sides
    if after == 0 or after > max(_USUAL_VALENCE, most) or (both & BOUNDARY and sides != 1):
        return False
    gone, kept = (b, a) if points.flags[a] & LOCKED else (a, b)
    left = right = kept
    for k in star(stars, gone):
        u, v = stars.others[k]
        if u == kept or v == kept:
            left, right = u + v - kept, left
    right = left if sides == 1 else right
    is_safe = True
    for k in star(stars, gone):
        u, v = stars.others[k]
        if min(u, v) == min(left, right) and max(u, v) == max(left, right):
            is_safe = is_safe and not _has_triangle(stars, kept, u, v)
        for w in (u, v):
            if w != kept and w != left and w != right:
                # The piece across a seam may have an edge between two locked points too.
                is_chord = points.flags[kept] & points.flags[w] & LOCKED != 0
                is_safe = is_safe and not is_chord and triangles_on_edge(stars, kept, w) == 0
    return is_safe and (sides == 1 or left != right)


@func
def keeps_shape(points: Points, stars: Stars, a: int, b: int, position: Any) -> bool:
    """Whether no triangle turns far, becomes a sliver, or comes to face away from the input."""
    is_safe, normal = True, points.normals[a] + points.normals[b]
    for end in range(2):
        p, other = (a, b) if end == 0 else (b, a)
        here = points.positions[p]
        for k in star(stars, p):
            u, v = stars.others[k]
            if is_safe and u != other and v != other:
                first, second = points.positions[u], points.positions[v]
                old, new = _shape(here, first, second), _shape(position, first, second)
                before, after = old.norm(), new.norm()
                facing = near_unit(normal + points.normals[u] + points.normals[v])
                least = _LEAST_COSINE * facing.norm()
                if before < _FLAT:
                    is_safe = after < _FLAT or new.dot(facing) > 0
                else:
                    is_safe = (
                        after >= min(_THIN, before / 2)
                        and new.dot(old) >= _LEAST_COSINE * before * after
                        and new.dot(facing) >= after * min(least, old.dot(facing) / before - 1e-3)
                    )
    return is_safe


@func
def drift_after(points: Points, stars: Stars, a: int, b: int, position: Any) -> Any:
    """About how far the input then lies from the new point's triangles.

    A quadric does not see a thin tip or rim draw back, since that stays close to all its planes.
    """
    ends, squares = (points.positions[a], points.positions[b]), f32(vec2(math.inf))
    for end in range(2):
        p, other = (a, b) if end == 0 else (b, a)
        for k in star(stars, p):
            u, v = stars.others[k]
            if u != other and v != other:
                corners = position, points.positions[u], points.positions[v]
                squares = min(squares, f32([to_triangle(each, *corners)[0] for each in ends]))
    return (sqrt(squares) + vec2(points.drifts[a], points.drifts[b])).max()


@func
def _placed(points: Points, stars: Stars, a: int, b: int, area: Any) -> tuple[Any, Any]:
    """The place of least error among those that keep the volume, and that error.

    An end that is locked, or that alone is on the boundary, stays where it is.

    Args:
        area: The area vector of the triangles at either end.
    """
    first, second = points.positions[a], points.positions[b]
    edge, lead = second - first, int(points.flags[a]) - int(points.flags[b])
    origin = first if lead > 0 else second if lead < 0 else first + edge / 2
    quadric = quadrics.shifted(stars.quadrics[a], origin - first)
    quadric += quadrics.shifted(stars.quadrics[b], origin - second)
    move = points.positions.dtype(0)
    if lead == 0:
        move = quadrics.minimum(quadric)
        volume = stars.areas[a].dot(first - origin) + stars.areas[b].dot(second - origin)
        direction = quadrics.solve(quadric, area)
        step = direction * ((volume - area.dot(move)) / area.dot(direction))
        if step.dot(step) < edge.dot(edge):
            move += step
    length_cost = _LENGTH_COST * quadrics.weight_of(quadric) * edge.dot(edge)
    return origin + move, abs(quadrics.error_at(quadric, move)) + length_cost


@func
def _has_triangle(stars: Stars, p: int, u: int, v: int) -> bool:
    is_found = False
    for k in star(stars, p):
        s, t = stars.others[k]
        is_found = is_found or (s == u and t == v) or (s == v and t == u)
    return is_found


@func
def _shape(a: Any, b: Any, c: Any) -> Any:
    """A triangle's normal, whose length is its area over its squared sides, at any scale."""
    u, v = b - a, c - a
    return u.cross(v) * (1 / (u.dot(u) + v.dot(v) - u.dot(v) + 1e-36))
