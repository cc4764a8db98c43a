"""Ray-traced shadows of the key light, and ambient occlusion.

Each pixel sends a few rays from its nearest sample, and has a bit for each blocked ray. So the
bits of any primitives, pieces and ranks simply combine. The 16 pixels of a tile aim their rays
differently, and a sample takes the mean over the 4 × 4 pixels around it that show its own surface.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import tack
from tack.dataset.ranks import allgather, together
from tack.lang.types import f32, i32, u8
from tack.math import copysign, cos, sin, sqrt
from tack.rendering.packing import unpack_normal
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.raster.lighting import KEY
from tack.rendering.raster.occluders import Occluders
from tack.rendering.samples import SAMPLES, TILE, TILE_PIXELS, Band, sample_position
from tack.rendering.view import View

_SUN_RAYS, _SKY_RAYS = tack.constant(2), tack.constant(4)

_SUN_RADIUS = tack.constant(0.07)
"""The sun's radius in radians, which makes shadows soft at the edges."""

_NEARBY = 0.2
"""The reach of ambient occlusion, as a fraction of the scene's size."""

_GOLDEN_ANGLE = tack.constant(math.pi * (3 - math.sqrt(5)))

_CLEARANCE = tack.constant(1.5)
"""How many pixel widths off its surface a ray starts."""


def trace_shadows(
    band: Band, view: View, frame: Framebuffer, trees: Sequence[Occluders], size: float, comm: Any
) -> tack.Array:
    """For each sample, the fractions of the key light and of the other lights that reach it."""
    home = frame.nearness.device
    surface = SurfacePoints(band, view, frame)
    blocked = tack.zeros(surface.points.shape, u8, device=home)
    with together(comm):
        for tree in trees:
            device = tree.primitives.eye_points.device
            points, normals = surface.points.to_device(device), surface.normals.to_device(device)
            blocked = blocked.to_device(device)
            _trace(view, tree, points, normals, _NEARBY * size / view.reach, blocked)
    if comm is not None:
        blocked = tack.array(np.bitwise_or.reduce(allgather(comm, [blocked.numpy()])), device=home)
    light = tack.empty_like(frame.nearness, tack.vec2())
    _average(band, view, frame, surface, blocked.to_device(home), light)
    return light


@tack.device_class
class SurfacePoints:
    """Where rays start: each pixel's nearest sample in eye coordinates, and its normal or 0."""

    def __init__(self, band: Band, view: View, frame: Framebuffer) -> None:
        shape, device = (band.rows * TILE, band.columns * TILE), frame.nearness.device
        self.points = tack.empty(shape, tack.vec3(), device=device)
        self.normals = tack.zeros(shape, i32, device=device)
        _find_surface_points(band, view, frame, self)


@tack.kernel(lanes=1)
def _find_surface_points(
    band: Band, view: View, frame: Framebuffer, surface: SurfacePoints
) -> None:
    for row, column, pixel in band:
        tile, corner, in_tile = band.locate(row, column, pixel)
        nearness, (x, y) = frame.nearest(tile, pixel), corner + in_tile
        for k in range(SAMPLES):
            if nearness[k] == nearness.max() > 0:
                position = sample_position(corner + in_tile, k)
                surface.points[y - band.top * TILE, x] = view.point(position, nearness[k])
                surface.normals[y - band.top * TILE, x] = frame.normals[tile, k, pixel]


@tack.kernel(lanes=1)
def _trace(
    view: View,
    tree: Occluders,
    points: tack.Array,
    normals: tack.Array,
    nearby: float,
    blocked: tack.Array,
) -> None:
    for y, x in tack.ndindex(*points.shape):
        if normals[y, x] == 0:
            continue
        normal, bits = unpack_normal(normals[y, x]), i32(blocked[y, x])
        origin = points[y, x] + normal * (_CLEARANCE * view.pixel_width(points[y, x].z))
        for ray in range(_SUN_RAYS + _SKY_RAYS):
            is_sun, turn = ray < _SUN_RAYS, y % TILE * TILE + x % TILE
            if is_sun:
                direction = _spiral_direction(KEY, _SUN_RADIUS, ray * TILE_PIXELS + turn, _SUN_RAYS)
            else:
                direction = _spiral_direction(
                    normal, 1.0, (ray - _SUN_RAYS) * TILE_PIXELS + turn, _SKY_RAYS
                )
            if not bits >> ray & 1 and direction.dot(normal) > 0:
                bits |= i32(tree.is_occluded(origin, direction, 2.0 if is_sun else nearby)) << ray
        blocked[y, x] = bits


@tack.func
def _spiral_direction(axis: Any, radius: float, k: int, rays: int) -> Any:
    """Ray `k` of a tile's rays, which spiral evenly over a disc across a unit axis."""
    out, angle = radius * sqrt((f32(k) + 0.5) / (rays * TILE_PIXELS)), f32(k) * _GOLDEN_ANGLE
    # Mirroring in the plane halfway between takes the z axis, on the far side, to this one.
    side = copysign(1.0, axis.z)
    upright = tack.vec3(out * cos(angle), out * sin(angle), -side * sqrt(1.0 - out**2))
    mirror = axis + tack.vec3(0.0, 0.0, side)
    return upright - mirror * (2.0 * upright.dot(mirror) / mirror.norm_sqr())


@tack.kernel
def _average(
    band: Band,
    view: View,
    frame: Framebuffer,
    surface: SurfacePoints,
    blocked: tack.Array,
    light: tack.Array,
) -> None:
    for row, column, pixel in band:
        tile, corner, in_tile = band.locate(row, column, pixel)
        own = corner + in_tile - tack.vec2(0, band.top * TILE)
        first: Any = max(min(own - 1, i32(tack.vec2(band.columns, band.rows) - 1) * TILE), 0)
        for k in range(SAMPLES):
            nearness = frame.nearness[tile, k, pixel]
            weight, dark = 1e-6, _blocked_shares(blocked[own.y, own.x]) * 1e-6
            if nearness > 0:
                point = view.point(sample_position(corner + in_tile, k), nearness)
                normal = unpack_normal(frame.normals[tile, k, pixel])
                for down, right in tack.ndindex(TILE, TILE):
                    other = first.y + down, first.x + right
                    off = abs(normal.dot(surface.points[other] - point)) / view.pixel_width(point.z)
                    alike = normal.dot(unpack_normal(surface.normals[other]))
                    if surface.normals[other] != 0 and off < 3 and alike > 0.5:
                        weight, dark = weight + 1, dark + _blocked_shares(blocked[other])
            light[tile, k, pixel] = 1.0 - dark / weight


@tack.func
def _blocked_shares(bits: Any) -> Any:
    """The fractions of a pixel's rays to the sun and to the sky that are blocked."""
    rays = tuple(f32(i32(bits) >> k & 1) for k in range(_SUN_RAYS + _SKY_RAYS))
    sun = sum(rays[k] for k in range(_SUN_RAYS))
    return tack.vec2(sun * (1 / _SUN_RAYS), (sum(rays) - sun) * (1 / _SKY_RAYS))
