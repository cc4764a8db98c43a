"""Lighting a volume by its gradient, with the lights that surfaces have."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tack
from tack.arrays.array import Array
from tack.lang.types import f32, i32
from tack.math import clamp, isnan, mix, sqrt
from tack.rendering.color_scale import scale_position
from tack.rendering.packing import components, pack_normal, unit
from tack.rendering.raster.lighting import lit
from tack.rendering.types import Floats
from tack.rendering.view import View
from tack.rendering.volumes.bricks import Brick, Source

_STEEP = tack.constant(1.0)
"""A gradient that would cross the colour scale this often along the diagonal has a unit normal.

In a flatter field the direction means little, so the normal is shorter and the lighting fades out.
"""

_FAR_OFF = tack.constant(1e3)
"""A place on the colour scale that stands in for all beyond it, such as the logarithm of 0."""


def normals_of(brick: Brick, source: Source, octaves: float, diagonal: float) -> Array:
    """The packed direction of the gradient at each of a brick's points, in the world's axes.

    The source may reach beyond the brick. Two bricks then agree on the points that they share.
    """
    levels, first, axes = source
    normals = tack.empty(len(brick.codes), i32, device=levels.device)
    along = np.divide(brick.sides, np.hypot.reduce(brick.sides, axis=0))
    # Widths, since f32 coordinates would blur thin cells. Each end has a cell that is never used.
    widths = (np.r_[1, abs(np.diff(axis)) / diagonal, 1].clip(1e-12) for axis in axes)
    on_device = tuple(tack.array(each, f32, device=levels.device) for each in widths)
    to_world = _rows(np.linalg.inv(along).T)
    _find_normals(levels, octaves, first, on_device, to_world, brick, normals)
    return normals


@tack.device_class
class Shading:
    """A brick's normals in one view.

    Attributes:
        normals: As the brick's `codes` and `shifted`, so that one index reads four corners.
        to_world: The matrix from the brick's cells to the world's axes, but for a factor.
    """

    def __init__(self, view: View, brick: Brick, normals: Array) -> None:
        self.normals = tuple(
            normals[k:] for k in (0, brick.row, brick.layer, brick.layer + brick.row)
        )
        steps = np.divide(brick.sides, brick.cells)
        self.to_world, self.to_eye = _rows(steps / abs(steps).max()), view.axes

    @tack.func
    def shaded(self, color: Any, brick: Brick, position: Any, direction: Any) -> Any:
        """A colour from 0 to 1023, as it is lit at a position on a ray. Both are in cells."""
        first, share = brick.locate(position)
        a, b, c, d = (
            mix(components(normals[first]), components(normals[first + 1]), share.x)
            for normals in self.normals
        )
        normal = (mix(mix(a, b, share.y), mix(c, d, share.y), share.z) - 512) * (1 / 511)
        # As on a surface, the side that is seen is lit.
        is_averted = normal.dot(tack.mat3(*self.to_world) @ direction) > 0
        facing = tack.mat3(*self.to_eye) @ unit(-normal if is_averted else normal)
        # Normals that differ within a cell have a shorter mean, which still counts in full.
        weight = min(2 * normal.norm(), 1.0)
        return mix(color, lit(color * (1 / 1023), facing, 1.0, 1.0) * 1023, weight)


def _rows(matrix: Floats) -> Any:
    return tuple(map(tuple, matrix.tolist()))


@tack.func
def _place(levels: Array, octaves: float, point: Any) -> Any:
    """A point's place on the colour scale. It is NaN beyond the grid."""
    layers, rows, columns = levels.shape
    x, y, z = inside = clamp(point, 0, tack.vec3(columns, rows, layers) - 1)
    if any(inside != point) or isnan(levels[z, y, x]):
        return f32(math.nan)
    return f32(clamp(scale_position(levels[z, y, x], octaves), -_FAR_OFF, _FAR_OFF))


@tack.kernel(lanes=1)
def _find_normals(
    levels: Array,
    octaves: float,
    first: Any,
    widths: Any,
    to_world: Any,
    brick: Brick,
    normals: Array,
) -> None:
    """Central differences, or one-sided ones beside a point that has no data."""
    for k, j, i in tack.ndindex(brick.cells.z + 1, brick.cells.y + 1, brick.cells.x + 1):
        point, slopes = first + tack.vec3(i, j, k), tack.vec3(f32(0))
        own = _place(levels, octaves, point)
        for axis, width in enumerate(widths):
            step: Any = [axis == 0, axis == 1, axis == 2]
            before, after = (_place(levels, octaves, point + i32(step) * s) for s in (-1, 1))
            rise = (own if isnan(after) else after) - (own if isnan(before) else before)
            run = 0.0 if isnan(before) else width[point[axis]]
            run += 0.0 if isnan(after) else width[point[axis] + 1]
            slopes[axis] = rise / run if run > 0 and not isnan(rise) else 0.0
        gradient = tack.mat3(*to_world) @ slopes
        length = sqrt(gradient.norm_sqr())
        normal = gradient / max(length, _STEEP)
        normals[i + j * brick.row + k * brick.layer] = pack_normal(normal)
