"""Triangles, which stand for surfaces and for the outsides of solids.

Coverage is decided by exact integer edge functions (Pineda, 1988) with the top-left rule, so each
sample under a mesh belongs to exactly one triangle.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tack
from tack.lang.types import f32, i32, i64, u32
from tack.math import clamp, copysign
from tack.rendering.packing import unit, unpack_normal
from tack.rendering.samples import SAMPLE_GRID, SAMPLE_X, SAMPLE_Y, TILE
from tack.rendering.shapes.paint import Paint
from tack.rendering.shapes.screen import SUBPIXELS, Flat, flatten
from tack.rendering.view import View

_TILE_STEPS = tack.constant(TILE * SUBPIXELS)

_STEP = tack.constant(SUBPIXELS // SAMPLE_GRID)
"""Fixed-point steps from one line of the samples' grid to the next."""

_SMALL = tack.constant(2048)
"""Within this far of a tile's centre, no step of an edge function is over 2²⁴."""

_FAR = tack.constant(1 << 30)
"""Within the guard band, an edge function changes by under half of this across a tile."""


@dataclass
class Triangles:
    """`corners` and the packed `normals` have three for each triangle."""

    positions: tack.Array
    corners: tack.Array
    normals: tack.Array
    paint: Paint
    opacity: float
    radius: float = 0.0

    def seen(self, view: View) -> list[SeenTriangles]:
        eyes = view.eyes(self.positions)
        return [SeenTriangles(self, view, eyes, flat) for flat in flatten(view, eyes, self.corners)]


@tack.device_class
class SeenTriangles:
    def __init__(self, whole: Triangles, view: View, eyes: tack.Array, flat: Flat) -> None:
        self.corners, self.normals, self.paint = whole.corners, whole.normals, whole.paint
        self.view, self.eyes, self.flat, self.opacity = view, eyes, flat, whole.opacity
        self.count, self.casts_shadows = len(flat.corners), flat.corners is whole.corners

    @tack.func
    def footprint(self, t: int) -> tuple[Any, Any, Any]:
        a, b, c, nearness = self._on_screen(t)
        low, high = min(a, b, c) // _TILE_STEPS, max(a, b, c) // _TILE_STEPS
        return low, high if nearness.min() > 0 else low - 1, (a, b, c)

    @tack.func
    def span(self, outline: Any, row: int, left: int, right: int) -> tuple[int, int]:
        """The columns with a corner inside each edge, so that slivers stay cheap."""
        a, b, c = (i64(corner) for corner in outline)
        area = (b - a).cross(c - a)
        for start, end in ((a, b), (b, c), (c, a)):
            along = end - start if area > 0 else start - end
            y = (row + (along.x > 0)) * _TILE_STEPS
            # Inside the edge, along.y * x <= limit.
            limit = along.x * (y - start.y) + along.y * start.x
            if along.y > 0:
                right = min(right, limit // (along.y * _TILE_STEPS))
            elif along.y < 0:
                left = max(left, limit // (along.y * _TILE_STEPS))
        return left, right

    @tack.func
    def sample(self, t: int, corner: Any, place: Any) -> tuple[Any, Any]:
        a, b, c, near = self._on_screen(t)
        a, b, c = (each - (corner + TILE // 2) * SUBPIXELS for each in (a, b, c))
        place -= TILE // 2
        if all(u32(each + _SMALL) < 2 * _SMALL for each in (*a, *b, *c)):
            covered, weights, area = _cover_small(f32(a), f32(b), f32(c), f32(place * SUBPIXELS))
        else:
            covered, weights, area = _cover(i64(a), i64(b), i64(c), place * SAMPLE_GRID)
        rise_b, rise_c = (near[1] - near[0]) / area, (near[2] - near[0]) / area
        return covered, near[0] + weights[0] * rise_b + weights[1] * rise_c

    @tack.func
    def surface(self, t: int, position: Any) -> tuple[Any, Any]:
        if len(self.flat.sources):
            t = self.flat.sources[t]
        weights, face = _meet(*self.view.ray(position), *self._in_space(t))
        a, b, c = (unpack_normal(packed) for packed in self.normals[t])
        smooth = self.view.rotated(a * weights[0] + b * weights[1] + c * weights[2])
        # Either side is lit, and the face's own normal stands in where the corners' cancel.
        normal = unit((smooth if smooth.dot(face) >= 0 else -smooth) + face * 1e-3)
        return self.paint.at(t, weights), normal

    @tack.func
    def box(self, t: int) -> tuple[Any, Any]:
        a, b, c = self._in_space(t)
        return min(a, b, c), max(a, b, c)

    @tack.func
    def blocks(self, t: int, origin: Any, direction: Any, limit: float) -> Any:
        """Möller and Trumbore's test (1997), with no division."""
        a, b, c = self._in_space(t)
        face, across = (b - a).cross(c - a), (a - origin).cross(direction)
        facing = face.dot(direction)
        u, v, distance = copysign(1.0, facing) * tack.vec3(
            across.dot(c - a), -across.dot(b - a), face.dot(a - origin)
        )
        return (min(u, v, distance) >= 0) & (u + v < abs(facing)) & (distance < limit * abs(facing))

    @tack.func
    def _on_screen(self, t: int) -> tuple[Any, Any, Any, Any]:
        spots = tuple(self.flat.spots[i] for i in self.flat.corners[t])
        a, b, c = (tack.vec2(spot.x, spot.y) for spot in spots)
        return a, b, c, [tack.bitcast(spot.z, f32) for spot in spots]

    @tack.func
    def _in_space(self, t: int) -> Any:
        return tuple(self.eyes[i] for i in self.corners[t])


@tack.func
def _cover(a: Any, b: Any, c: Any, offset: Any) -> tuple[Any, Any, Any]:
    """Which samples are inside, the weights of `b` and `c` at each, and the sum of all three."""
    area = (b - a).cross(c - a)
    side = 1 if area > 0 else -1
    steps_a, _ = _edge(b, (c - b) * side, offset)
    steps_b, weights_b = _edge(c, (a - c) * side, offset)
    steps_c, weights_c = _edge(a, (b - a) * side, offset)
    return (steps_a | steps_b | steps_c) >= 0, (weights_b, weights_c), f32(abs(area))


@tack.func
def _edge(start: Any, along: Any, offset: Any) -> tuple[Any, Any]:
    """An edge's function at each sample: in whole `_STEP`s, and as floats.

    The steps take 32 bits, and are negative just for the samples that the edge leaves out.
    """
    exact = start.cross(along)
    at_corner = clamp((exact - 1 + _is_top_left(along)) // _STEP, -_FAR, _FAR)
    dx, dy = i32(along)
    steps = i32(at_corner) + dx * offset.y - dy * offset.x + (dx * SAMPLE_Y - dy * SAMPLE_X)
    return steps, f32(steps) * _STEP + f32(exact - at_corner * _STEP)


@tack.func
def _cover_small(a: Any, b: Any, c: Any, offset: Any) -> tuple[Any, Any, Any]:
    """The same in half the time, for corners so near the tile that f32 is exact."""
    area = (b - a).cross(c - a)
    side = copysign(1.0, area)
    x, y = offset.x + f32(SAMPLE_X * _STEP), offset.y + f32(SAMPLE_Y * _STEP)
    edges = (b, (c - b) * side), (c, (a - c) * side), (a, (b - a) * side)
    weights = tuple(start.cross(along) + along.x * y - along.y * x for start, along in edges)
    inside = tuple(weights[k] > -f32(_is_top_left(edges[k][1])) for k in range(3))
    return inside[0] & inside[1] & inside[2], (weights[1], weights[2]), abs(area)


@tack.func
def _is_top_left(along: Any) -> Any:
    return (along.y < 0) | (along.y == 0) & (along.x > 0)


@tack.func
def _meet(origin: Any, ray: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """The corners' weights where a ray meets a triangle, and the normal of the side that it sees.

    Working in space makes the weights right in perspective, and for clipped triangles too.
    """
    scale = 1.0 / max(abs(b - a), abs(c - a)).max()
    ab, ac, to_ray = (b - a) * scale, (c - a) * scale, (origin + ray * a.z - a) * scale
    face = ab.cross(ac)
    facing = face.dot(ray)
    across = ray.cross(to_ray) * (1.0 / facing)
    # A sample can be a rounding error outside its triangle.
    u, v = max(across.dot(ac), 0.0), max(-across.dot(ab), 0.0)
    weights: Any = min(tack.vec3(max(1.0 - u - v, 0.0), u, v), 1.0)
    return weights * (1.0 / weights.sum()), unit(-face if facing > 0 else face)
