"""Triangles, which stand for surfaces and for the outsides of solids.

Coverage is decided by exact integer edge functions (Pineda, 1988) with the top-left rule, so each
sample under a mesh belongs to exactly one triangle.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tack
from tack.arrays.array import Array
from tack.lang.types import f32, i16, i32, i64
from tack.math import clamp, copysign
from tack.rendering.packing import unit, unpack_normal
from tack.rendering.primitives.paint import Paint
from tack.rendering.primitives.projection import SUBPIXELS, ScreenTriangles, to_screen
from tack.rendering.primitives.simplices import Simplices
from tack.rendering.samples import SAMPLE_GRID, SAMPLE_X, SAMPLE_Y, TILE
from tack.rendering.view import View

_TILE_STEPS = tack.constant(TILE * SUBPIXELS)

_STEP = tack.constant(SUBPIXELS // SAMPLE_GRID)
"""The fixed-point steps from one line of the samples' grid to the next."""

_SMALL = tack.constant(2048)
"""For a triangle up to this wide and high, edge functions stay under 2²⁴, so f32 is exact."""

_FAR = tack.constant(1 << 30)
"""Within the guard band, an edge function changes by under half of this across a tile."""


@dataclass
class Triangles:
    """A piece's triangles as they are to be drawn.

    Attributes:
        flow: For line integral convolution, a vector's x, y and z at the corners.
    """

    simplices: Simplices
    paint: Paint
    opacity: float
    flow: tuple[Array, ...] = ()
    radius: float = 0.0
    is_data: bool = True

    def in_view(self, view: View) -> list[TrianglesInView]:
        eye_points = view.eye_points(self.simplices.positions)
        return [
            TrianglesInView(self, view, eye_points, screen)
            for screen in to_screen(view, eye_points, self.simplices.corners)
        ]


@tack.device_class
class ProjectedTriangles:
    """Triangles on the screen, set up for rasterizing.

    Attributes:
        tiles: The first and the last tile that each triangle may touch.
        setups: Twelve numbers that a triangle's tiles would otherwise each work out. With the
            corners a, b and c, they are a, b - a and c - a on the screen; a's nearness, and its
            derivatives by the weights of b and c; and the limits of the weights' sum and of each
            weight. The first limit is 0 for a triangle that is too large for f32.
    """

    def __init__(
        self, corners: Array, view: View, eye_points: Array, screen: ScreenTriangles
    ) -> None:
        self.corners, self.view, self.eye_points, self.screen = corners, view, eye_points, screen
        self.count = len(screen.corners)
        self.tiles = tack.empty_like(screen.corners, tack.vec4(i16))
        self.setups = tack.empty_like(screen.corners, tack.vec(12))
        _set_up(self)

    @tack.func
    def footprint(self, t: int) -> tuple[Any, Any, Any]:
        left, top, right, bottom = i32(self.tiles[t])
        return tack.vec2(left, top), tack.vec2(right, bottom), t

    @tack.func
    def span(self, t: int, row: int, left: int, right: int) -> tuple[int, int]:
        """The columns with a corner inside each edge, so that slivers stay cheap."""
        a, b, c, _ = self.corners_on_screen(t)
        for start, end in ((a, b), (b, c), (c, a)):
            along = end - start
            y = (row + (along.x > 0)) * _TILE_STEPS
            # Inside the edge, along.y * x <= limit.
            limit = along.x * (y - start.y) + along.y * start.x
            if along.y > 0:
                right = min(right, limit // (along.y * _TILE_STEPS))
            elif along.y < 0:
                left = max(left, limit // (along.y * _TILE_STEPS))
        return left, right

    @tack.func
    def sample(self, t: int, corner: Any, in_tile: Any) -> tuple[Any, Any]:
        x, y, ab_x, ab_y, ac_x, ac_y, near, dn_b, dn_c, most_a, least_b, least_c = self.setups[t]
        if most_a > 0:
            at = f32((corner + in_tile) * SUBPIXELS)
            x, y = at.x + f32(SAMPLE_X * _STEP) - x, at.y + f32(SAMPLE_Y * _STEP) - y
            b, c = x * ac_y - y * ac_x, y * ab_x - x * ab_y
            covered = (b + c < most_a) & (b > least_b) & (c > least_c)
        else:
            covered, b, c = self._cover_large(t, corner, in_tile)
        return covered, near + b * dn_b + c * dn_c

    @tack.func
    def _cover_large(self, t: int, corner: Any, in_tile: Any) -> tuple[Any, Any, Any]:
        """Coverage in integers, and the weights of the second and third corners."""
        a, b, c, _ = self.corners_on_screen(t)
        origin, offset = corner * SUBPIXELS, in_tile * SAMPLE_GRID
        steps_a, _ = _edge(b - origin, c - b, offset)
        steps_b, weights_b = _edge(c - origin, a - c, offset)
        steps_c, weights_c = _edge(a - origin, b - a, offset)
        return (steps_a | steps_b | steps_c) >= 0, weights_b, weights_c

    @tack.func
    def covers_centre(self, t: int, pixel: Any) -> Any:
        """Whether a triangle covers the centre of the pixel at an x and y, by the same rule."""
        x, y, ab_x, ab_y, ac_x, ac_y, _, _, _, most_a, least_b, least_c = self.setups[t]
        centre = pixel * SUBPIXELS + SUBPIXELS // 2
        if most_a > 0:
            x, y = f32(centre.x) - x, f32(centre.y) - y
            b, c = x * ac_y - y * ac_x, y * ab_x - x * ab_y
            return b + c < most_a and b > least_b and c > least_c
        a, b, c, _ = self.corners_on_screen(t)
        edges = (b, c - b), (c, a - c), (a, b - a)
        return all(
            (start - centre).cross(along) + _is_top_left(along) > 0 for start, along in edges
        )

    @tack.func
    def facing(self, t: int) -> Any:
        """1 if the camera sees the side of a triangle that its winding gives, and else -1."""
        points = tuple(self.screen.screen_points[i] for i in self.screen.corners[t])
        a, b, c = (i64(tack.vec2(point.x, point.y)) for point in points)
        return 1 if (b - a).cross(c - a) < 0 else -1

    @tack.func
    def whole(self, t: int) -> Any:
        return self.screen.sources[t] if len(self.screen.sources) else t

    @tack.func
    def intersect(self, t: int, position: Any) -> tuple[Any, Any, Any]:
        """The whole triangle that `t` comes from, and its weights and normal at a position."""
        t = self.whole(t)
        weights, face = _intersect(*self.view.ray(position), *self.in_space(t))
        return t, weights, face

    @tack.func
    def corners_on_screen(self, t: int) -> tuple[Any, Any, Any, Any]:
        """The corners, clockwise and in 64 bits for exact products, and their nearnesses."""
        screen_points = tuple(self.screen.screen_points[i] for i in self.screen.corners[t])
        a, b, c = (i64(tack.vec2(point.x, point.y)) for point in screen_points)
        near = [tack.bitcast(point.z, f32) for point in screen_points]
        if (b - a).cross(c - a) < 0:
            b, c, near = c, b, [near[0], near[2], near[1]]
        return a, b, c, near

    @tack.func
    def in_space(self, t: int) -> Any:
        return tuple(self.eye_points[i] for i in self.corners[t])


class TrianglesInView(ProjectedTriangles):
    """Triangles on the screen that have colours and normals."""

    def __init__(
        self, whole: Triangles, view: View, eye_points: Array, screen: ScreenTriangles
    ) -> None:
        super().__init__(whole.simplices.corners, view, eye_points, screen)
        self.normals: Any = whole.simplices.normals
        self.paint, self.opacity, self.flow = whole.paint, whole.opacity, whole.flow
        self.casts_shadows, self.thickness = screen.corners is self.corners, 0.0

    @tack.func
    def surface(self, t: int, position: Any) -> tuple[Any, Any]:
        t, weights, face = self.intersect(t, position)
        a, b, c = (unpack_normal(packed) for packed in self.normals[t])
        smooth = self.view.rotated(a * weights[0] + b * weights[1] + c * weights[2])
        # Either side is lit, and the face's own normal stands in where the corners' cancel.
        normal = unit((smooth if smooth.dot(face) >= 0 else -smooth) + face * 1e-3)
        return self.color(t, weights, position), normal

    @tack.func
    def color(self, t: int, weights: Any, position: Any) -> Any:
        return self.paint.at(t, weights)

    @tack.func
    def is_hit(self, t: int, origin: Any, direction: Any, limit: float) -> Any:
        """Möller and Trumbore's test (1997), with no division."""
        a, b, c = self.in_space(t)
        face, across = (b - a).cross(c - a), (a - origin).cross(direction)
        facing = face.dot(direction)
        u, v, distance = copysign(1.0, facing) * tack.vec3(
            across.dot(c - a), -across.dot(b - a), face.dot(a - origin)
        )
        return (min(u, v, distance) >= 0) & (u + v < abs(facing)) & (distance < limit * abs(facing))


@tack.kernel
def _set_up(triangles: ProjectedTriangles) -> None:
    for t in range(len(triangles.setups)):
        a, b, c, near = triangles.corners_on_screen(t)
        area = (b - a).cross(c - a)
        lower, upper = min(i32(a), i32(b), i32(c)), max(i32(a), i32(b), i32(c))
        # No sample is nearer than `_STEP` to its tile's sides.
        low, high = (lower + (_STEP - 1)) // _TILE_STEPS, (upper - _STEP) // _TILE_STEPS
        triangles.tiles[t] = [*low, *(high if area > 0 and near.min() > 0 else low - 1)]
        ab, ac, share = f32(i32(b - a)), f32(i32(c - a)), 1.0 / f32(area)
        most_a = f32(area) + _is_top_left(ac - ab) if (upper - lower).max() <= _SMALL else 0.0
        derivatives = (near[1] - near[0]) * share, (near[2] - near[0]) * share
        limits = most_a, -f32(_is_top_left(-ac)), -f32(_is_top_left(ab))
        triangles.setups[t] = [*f32(i32(a)), *ab, *ac, near[0], *derivatives, *limits]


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
def _is_top_left(along: Any) -> Any:
    return (along.y < 0) | (along.y == 0) & (along.x > 0)


@tack.func
def _intersect(origin: Any, ray: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any]:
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
