"""Projecting triangles onto the screen, and clipping those behind the camera or far aside."""

from __future__ import annotations

from typing import Any, NamedTuple

import tack
from tack.algorithms import append, scatter
from tack.algorithms.streams import Stream
from tack.arrays.array import Array
from tack.lang.intrinsics import Storage
from tack.lang.types import f32, i32
from tack.math import clamp, isfinite
from tack.rendering.view import NEAR, View

SUBPIXELS = tack.constant(256)
"""Screen positions are integers, with this many steps to a pixel."""

_GUARD = tack.constant(16000.0)
"""How many pixels from the picture's centre a corner may lie before its triangle is clipped."""

_PLANES = tack.constant(5)
_MAX_CORNERS = tack.constant(8)
"""Each plane adds at most one corner to a convex polygon."""


class ScreenTriangles(NamedTuple):
    """Triangles on the screen.

    Attributes:
        screen_points: Each point's fixed-point x and y, and the bits of its nearness. All three
            are zero for a point that has no place on the screen.
        corners: Three points for each triangle.
        sources: The triangle that each one was clipped from, or nothing if they are whole.
    """

    screen_points: Array
    corners: Array
    sources: Array


def to_screen(view: View, eye_points: Array, corners: Array) -> list[ScreenTriangles]:
    """The whole triangles, and then what clipping leaves of the others, if there are any."""
    screen_points = tack.empty_like(eye_points, tack.vec3(i32))
    whole = ScreenTriangles(screen_points, corners, tack.empty(0, i32, device=eye_points.device))
    if not _project(view, eye_points, screen_points):
        return [whole]
    dtypes = tack.vec3(i32), tack.vec3(i32), i32
    clipped = scatter(_clipped, len(corners), dtypes, view, eye_points, whole)
    return [whole, ScreenTriangles(*clipped)]


@tack.func
def _screen_point(view: View, eye: Any) -> Any:
    offset = tack.vec2(eye.x, eye.y) / view.pixel_width(eye.z)
    x, y = i32(round(clamp(offset, -_GUARD, _GUARD) * SUBPIXELS)) + i32(view.middle() * SUBPIXELS)
    return [x, y, tack.bitcast(f32(view.nearness(eye.z)), i32)]


@tack.func
def _clearances(view: View, eye: Any) -> Any:
    """How far a point is inside the near plane and each side of the guard band."""
    side = _GUARD * view.pixel_width(eye.z)
    return [eye.z - NEAR, side - eye.x, side + eye.x, side - eye.y, side + eye.y]


@tack.kernel
def _project(view: View, eye_points: Array, screen_points: Array) -> int:
    """Project the points, and give how many finite ones have no place on the screen."""
    outside = 0
    for i in range(len(eye_points)):
        is_inside = all(_clearances(view, eye_points[i]) >= 0)
        screen_points[i] = _screen_point(view, eye_points[i]) * is_inside
        outside += not is_inside and isfinite(eye_points[i].sum())
    return outside


@tack.func
def _clipped(
    t: int, view: View, eye_points: Array, whole: ScreenTriangles, *streams: Stream
) -> None:
    """If a finite triangle leaves the screen, append a fan over what is left of it."""
    ids, (screen_points, corners, sources) = whole.corners[t], streams
    is_outside = any(whole.screen_points[i].z == 0 for i in ids)
    if is_outside and all(isfinite(eye_points[i].sum()) for i in ids):
        polygon = tack.local_array(tack.vec3(), (2, _MAX_CORNERS))
        for k in range(3):
            polygon[0, k] = eye_points[ids[k]]
        for fan in range(_clip(view, polygon) - 2):
            for corner in (0, fan + 1, fan + 2):
                append(screen_points, _screen_point(view, polygon[_PLANES % 2, corner]))
            append(corners, 3 * append(sources, t) + tack.vec3(0, 1, 2))


@tack.func
def _clip(view: View, polygon: Storage) -> int:
    """Sutherland and Hodgman's method, to and fro between two rows. Gives the corners left."""
    count = 3
    for plane in range(_PLANES):
        before, after, kept = plane % 2, 1 - plane % 2, 0
        for k in range(count):
            a, b = polygon[before, k], polygon[before, (k + 1) % count]
            a_inside, b_inside = _clearances(view, a)[plane] >= 0, _clearances(view, b)[plane] >= 0
            if a_inside and kept < _MAX_CORNERS:
                polygon[after, kept] = a
                kept += 1
            if a_inside != b_inside and kept < _MAX_CORNERS:
                # Always from the inner end, so that both triangles at an edge cut it alike.
                inner, outer = (a, b) if a_inside else (b, a)
                polygon[after, kept] = _crossing(view, plane, inner, outer)
                kept += 1
        count = kept
    return count


@tack.func
def _crossing(view: View, plane: int, inner: Any, outer: Any) -> Any:
    over, under = _clearances(view, inner)[plane], _clearances(view, outer)[plane]
    point = inner + (outer - inner) * (over / (over - under))
    point.z = max(point.z, NEAR)
    return point
