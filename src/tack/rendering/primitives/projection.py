"""Projecting triangles onto the screen, and clipping those behind the camera or far aside."""

from __future__ import annotations

from typing import Any, NamedTuple

import tack
from tack.algorithms import exclusive_scan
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
        screen_points: Each point's fixed-point x and y, and the bits of its nearness. Those are
            zero if it has no place on the screen.
        corners: Three points for each triangle.
        sources: The triangle that each is a piece of, or nothing if they are whole.
    """

    screen_points: tack.Array
    corners: tack.Array
    sources: tack.Array


def to_screen(view: View, eye_points: tack.Array, corners: tack.Array) -> list[ScreenTriangles]:
    """The whole triangles, and then any pieces of clipped ones."""
    screen_points = tack.empty_like(eye_points, tack.vec3(i32))
    whole = ScreenTriangles(screen_points, corners, tack.empty(0, i32, device=eye_points.device))
    return (
        [whole, _clipped(view, eye_points, whole)]
        if _project(view, eye_points, screen_points)
        else [whole]
    )


def _clipped(view: View, eye_points: tack.Array, whole: ScreenTriangles) -> ScreenTriangles:
    def room(count: int) -> ScreenTriangles:
        sizes = (3 * count, tack.vec3(i32)), (count, tack.vec3(i32)), (count, i32)
        return ScreenTriangles(*(tack.empty(*size, device=eye_points.device) for size in sizes))

    starts = tack.empty_like(whole.corners, i32)
    _cut(view, eye_points, whole, starts, room(0))
    pieces = room(int(exclusive_scan(starts, out=starts)[1]))
    if len(pieces.sources):
        _cut(view, eye_points, whole, starts, pieces)
    return pieces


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
def _project(view: View, eye_points: Any, screen_points: Any) -> int:
    """Project the points, and give how many finite ones have no place on the screen."""
    outside = 0
    for i in range(len(eye_points)):
        is_inside = all(_clearances(view, eye_points[i]) >= 0)
        screen_points[i] = _screen_point(view, eye_points[i]) * is_inside
        outside += not is_inside and isfinite(eye_points[i].sum())
    return outside


@tack.kernel(lanes=1)
def _cut(
    view: View, eye_points: Any, whole: ScreenTriangles, starts: Any, pieces: ScreenTriangles
) -> None:
    """Clip the triangles that need it. If `pieces` is empty, only count them, into `starts`."""
    for t in range(len(starts)):
        ids, count = whole.corners[t], 0
        if any(whole.screen_points[i].z == 0 for i in ids) and all(
            isfinite(eye_points[i].sum()) for i in ids
        ):
            polygon = tack.local_array(tack.vec3(), (2, _MAX_CORNERS))
            for k in range(3):
                polygon[0, k] = eye_points[ids[k]]
            count = max(_clip(view, polygon) - 2, 0)
            for fan in range(count if len(pieces.sources) else 0):
                piece = starts[t] + fan
                pieces.sources[piece], pieces.corners[piece] = t, 3 * piece + tack.vec3(0, 1, 2)
                for k, corner in enumerate((0, fan + 1, fan + 2)):
                    pieces.screen_points[3 * piece + k] = _screen_point(
                        view, polygon[_PLANES % 2, corner]
                    )
        if len(pieces.sources) == 0:
            starts[t] = count


@tack.func
def _clip(view: View, polygon: Any) -> int:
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
