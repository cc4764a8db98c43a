"""Capsules, cylinders with round ends, which stand for lines. A point is a capsule of no length.

They are never tessellated: each sample's ray meets the exact shape.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

import tack
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import LINE
from tack.lang.types import f32, i32
from tack.math import clamp, floor, isfinite, mix, sqrt
from tack.rendering.colors import Rgb
from tack.rendering.packing import unit
from tack.rendering.primitives.paint import Paint, plain_paint
from tack.rendering.primitives.simplices import Simplices
from tack.rendering.samples import SAMPLES, TILE, sample_position
from tack.rendering.view import NEAR, View

_OFF_SCREEN = tack.constant(1e6)


@dataclass
class Capsules:
    """Lines or vertices as they are to be drawn.

    Attributes:
        width: The diameter in pixels.
        width_scales: Whether the width follows the picture's size.
        radius: The radius in the data's units, or 0 to use the width.
        is_data: False for lines that only mark something, as edges do. They cast no shadow.
    """

    simplices: Simplices
    paint: Paint
    width: float
    width_scales: bool = True
    radius: float = 0.0
    opacity: float = 1.0
    is_data: bool = True

    def half_width(self, view: View) -> float:
        """Half the width in a view's pixels, or 0 if there is a `radius`."""
        scaled = max(self.width * view.line_scale, 1.0)
        width = scaled if self.width_scales else self.width * view.pixel_scale
        return 0.0 if self.radius else width / 2

    def in_view(self, view: View) -> list[CapsulesInView]:
        return [CapsulesInView(self, view)]


def lines_between(ends: npt.ArrayLike, like: AnyArray, color: Rgb, width: float) -> Capsules:
    """Lines between pairs of positions, with the precision and device of the positions `like`."""
    positions = tack.array(np.reshape(ends, (-1, 3)), like.dtype, device=like.device)
    ids = np.arange(0, len(positions), 2)[:, None] + [0, 1, 1]
    lines = Simplices(LINE, positions, tack.array(ids, tack.vec3(i32), device=like.device))
    return Capsules(lines, plain_paint(color, like.device), width, is_data=False)


@tack.device_class
class CapsulesInView:
    """Capsules in eye coordinates. `thickness` is the greatest radius that one has there."""

    def __init__(self, capsules: Capsules, view: View) -> None:
        positions, self.corners = capsules.simplices.mesh
        self.view, self.eye_points, self.count = view, view.eye_points(positions), len(self.corners)
        self.paint, self.opacity = capsules.paint, capsules.opacity
        self.radius, self.casts_shadows = capsules.radius / view.reach, capsules.is_data
        self.half_width = capsules.half_width(view)
        self.thickness = self.radius + self.half_width * (view.base + view.slope)
        # A line that lies in a surface shows its whole width if it is lifted by a pixel.
        self.lift = 0.0 if capsules.radius else 1.0

    @tack.func
    def footprint(self, i: int) -> tuple[Any, Any, Any]:
        """The outline is a line on the screen, and how far the capsule reaches to its sides."""
        a, b = self._ends(i)
        is_seen = isfinite(a.sum() + b.sum()) and not any(self._is_outside(a) & self._is_outside(b))
        a, b = _clip_to_near_plane(a, b), _clip_to_near_plane(b, a)
        (p, p_reach), (q, q_reach) = self._projected_end(a), self._projected_end(b)
        reach = max(p_reach, q_reach) + 0.25 / TILE
        low, high = _tile_at(min(p, q) - reach), _tile_at(max(p, q) + reach)
        # The end that is nearer to the picture is the more exact one to measure from.
        p, q = (p, q) if p.norm_sqr() < q.norm_sqr() else (q, p)
        return low, high if is_seen else low - 1, (p, (q.x - p.x) / (q.y - p.y), reach)

    @tack.func
    def span(self, outline: Any, row: int, left: int, right: int) -> tuple[int, int]:
        start, slope, reach = outline
        ends = start.x + slope * (f32(row) - start.y + tack.vec2(-reach, 1 + reach))
        if not isfinite(ends.sum()):
            return left, right
        return max(left, _tile_at(ends.min() - reach)), min(right, _tile_at(ends.max() + reach))

    @tack.func
    def sample(self, i: int, corner: Any, in_tile: Any) -> tuple[Any, Any]:
        a, b = self._ends(i)
        rays = (self.view.ray(sample_position(corner + in_tile, k)) for k in range(SAMPLES))
        z: Any = [self._intersect(a, b, *ray)[0] for ray in rays]
        return z > NEAR, self.view.nearness(max(z - self.lift * self.view.pixel_width(z), z / 2))

    @tack.func
    def surface(self, i: int, position: Any) -> tuple[Any, Any]:
        _, along, outward = self._intersect(*self._ends(i), *self.view.ray(position))
        return self.paint.at(i, tack.vec3(1.0 - along, along, 0.0)), unit(outward)

    @tack.func
    def whole(self, i: int) -> Any:
        return i

    @tack.func
    def is_hit(self, i: int, origin: Any, direction: Any, limit: float) -> Any:
        return 0 < self._intersect(*self._ends(i), origin, direction)[0] < limit

    @tack.func
    def _ends(self, i: int) -> tuple[Any, Any]:
        return self.eye_points[self.corners[i].x], self.eye_points[self.corners[i].y]

    @tack.func
    def _radius(self, z: float) -> Any:
        return self.radius + self.half_width * self.view.pixel_width(max(z, 0.0))

    @tack.func
    def _intersect(self, a: Any, b: Any, origin: Any, ray: Any) -> tuple[Any, Any, Any]:
        """Where a ray enters a capsule: its parameter or -1, the weight of `b`, and a normal.

        Cross products with the ray measure from the ray itself, which keeps thin capsules exact.
        """
        to_a, axis, steps = a - origin, b - a, 1.0 / ray.norm_sqr()
        aside, drift = to_a.cross(ray), axis.cross(ray)
        along, radius, is_cut = 0.0, self._radius(a.z), False
        if any(axis != 0):
            spread = 1.0 / max(drift.norm_sqr(), 1e-36)
            closest = -aside.dot(drift) * spread
            radius = self._radius(a.z + axis.z * clamp(closest, 0.0, 1.0))
            room = max(radius**2 - (aside + drift * closest).norm_sqr() * steps, 0.0)
            # A ray that slants along the capsule enters it before it is closest to the axis.
            slant = axis.dot(ray) * sqrt(room / axis.norm_sqr()) * sqrt(spread)
            along = clamp(closest - slant, 0.0, 1.0)
            # Round ends overlap at a line's joints, which would show if it is translucent.
            is_cut = self.opacity < 1 and not 0 <= closest < 1
        centre = to_a + axis * along
        room = radius**2 - (aside + drift * along).norm_sqr() * steps
        inward = sqrt(max(room, 0.0) * steps)
        outward = (aside + drift * along).cross(ray) * steps - ray * inward
        return centre.dot(ray) * steps - inward if room > 0 and not is_cut else -1.0, along, outward

    @tack.func
    def _is_outside(self, centre: Any) -> Any:
        """Whether the ball at an end is wholly behind the camera, or past each of the sides."""
        radius = self._radius(centre.z)
        x, y = self.view.middle() * self.view.pixel_width(centre.z + radius) + radius
        near, across = NEAR - radius - centre.z, (centre.x - x, -centre.x - x)
        distances: Any = [near, *across, centre.y - y, -centre.y - y]
        return distances > 0

    @tack.func
    def _projected_end(self, centre: Any) -> tuple[Any, Any]:
        """Where the ball at an end is on the screen, and how far it may reach, in tiles."""
        radius, across = self._radius(centre.z), tack.vec2(centre.x, centre.y)
        nearest = self.view.pixel_width(centre.z - radius)
        offset = across / self.view.pixel_width(centre.z)
        reach = radius * (1 + abs(offset).max() * self.view.slope) / nearest
        return (offset + self.view.middle()) / TILE, reach / TILE if nearest > 0 else math.inf


@tack.func
def _clip_to_near_plane(end: Any, other: Any) -> Any:
    """An end, moved along its capsule to the near plane if it is behind that."""
    if end.z < NEAR:
        end = mix(other, end, clamp((other.z - NEAR) / (other.z - end.z), 0.0, 1.0))
        end.z = NEAR
    return end


@tack.func
def _tile_at(position: Any) -> Any:
    return i32(floor(clamp(position, -_OFF_SCREEN, _OFF_SCREEN)))
