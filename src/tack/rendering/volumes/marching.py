"""Rays through a brick, which gather its light from front to back.

A ray is cut wherever a surface crosses it, and each stretch becomes a fragment. Steps are counted
from the camera, so the bricks of one volume take the samples that a single one would.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import tack
from tack.lang.types import f32, i32
from tack.math import exp2, floor, fract
from tack.rendering.packing import components, packed_colors
from tack.rendering.raster.fragments import FragmentLists, Pass, volume_fragment
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.samples import TILE_PIXELS, Band, as_bits
from tack.rendering.view import NEAR, View
from tack.rendering.volumes.bricks import TABLE_STEPS, table_step
from tack.rendering.volumes.volume import Volume

_SLAB_STEPS = 8
"""Volumes that overlap are cut into slabs this thick, which are then shuffled together."""

_OFF_CENTRE = tack.constant((0.5013, 0.5017))
"""Where a ray crosses its pixel. In a symmetric view, the very centre would run along a seam."""

_MIN_TRANSMITTANCE = tack.constant(1 / 512)
"""A ray ends once only this much light would get through."""

_RUN = tack.constant(8)
"""How many steps are taken between tests for the end."""

_STRIP = tack.constant(8)
"""The height, in tiles, of the strips that are marched one after another."""

_MAX_STEPS = tack.constant(1 << 14)
"""More than any ray takes, unless the camera is too far for f32 to tell its steps apart."""


def volume_passes(
    band: Band, view: View, frame: Framebuffer, layers: FragmentLists, volumes: Sequence[Volume]
) -> Iterator[Pass]:
    """A pass for each of this rank's bricks."""
    are_mixed = any(a.overlaps(b) for a, b in itertools.combinations(volumes, 2))
    slab = _SLAB_STEPS * max(volume.step for volume in volumes) / view.reach if are_mixed else 0.0
    # Slabs are staggered in an order that follows from the volumes, and not from when they came.
    ordered = sorted(volumes, key=lambda v: (v.colors.tobytes(), v.densities.tobytes(), *v.lower))
    for number, volume in enumerate(ordered):
        for part, brick in enumerate(volume.bricks):
            device = brick.codes.device
            medium = _Medium(view, volume, part, slab, number / len(volumes))
            cuts = frame.to_device(device), layers.to_device(device)
            yield Pass(partial(_march, band, view, *cuts, medium), device)


@tack.device_class
class _Medium:
    """A brick and its transfer function, with lengths in eye units.

    Attributes:
        axes: Takes eye coordinates to those along the brick's edges, still from the camera.
        lower, upper: The brick's corners in those.
        table: Each step's packed colour and the bits of its density, and then nothing, for NaN.
        slab, stagger: The thickness of slabs or 0, and the part of one by which they are shifted.
    """

    def __init__(self, view: View, volume: Volume, part: int, slab: float, stagger: float) -> None:
        brick, self.empty_space = volume.bricks[part], volume.empty_space[part]
        lengths = np.hypot.reduce(brick.sides, axis=0)
        inverse = np.linalg.inv(brick.sides / lengths)
        lower = inverse @ np.subtract(brick.origin, view.position) / view.reach
        self.axes = tuple(map(tuple, (inverse @ np.transpose(view.axes)).tolist()))
        self.lower: Any = tuple(lower.tolist())
        self.upper: Any = tuple((lower + lengths / view.reach).tolist())
        self.cells_per_unit: Any = tuple((brick.cells / lengths * view.reach).tolist())
        self.brick, self.step = brick, volume.step / view.reach
        self.slab, self.stagger = slab, stagger
        densities = (volume.densities * view.reach).clip(0, 1e30).astype(np.float32)
        table = np.c_[packed_colors(volume.colors), densities.view(np.int32)]
        self.table = tack.array(np.r_[table, [[0, 0]]], tack.vec2(i32), device=brick.codes.device)

    @tack.func
    def intersect(self, origin: Any, direction: Any) -> tuple[Any, Any, Any]:
        """The depths at which a ray enters and leaves, and the ray in the brick's cells."""
        origin, direction = (tack.mat3(*self.axes) @ each for each in (origin, direction))
        inverse_direction = 1.0 / tack.select(direction == 0, 1e-20, direction)
        a, b = (self.lower - origin) * inverse_direction, (self.upper - origin) * inverse_direction
        ray = (origin - self.lower) * self.cells_per_unit, direction * self.cells_per_unit
        return max(min(a, b).max(), NEAR), max(a, b).min(), ray

    @tack.func
    def slab_end(self, z: Any) -> Any:
        if self.slab == 0:
            return f32(math.inf)
        return (floor(z / self.slab + self.stagger + 1.01) - self.stagger) * self.slab

    @tack.func
    def _skip_empty_space(self, ray: Any, z: Any, start: Any, end: Any, stride: Any) -> Any:
        """`z` after any whole steps in which there is nothing to see."""
        origin, direction = ray
        steps_per_cell = 1.0 / (abs(direction).max() * stride)
        while z < end:
            gap = self.empty_space.around(self.brick.indices(origin + direction * max(z, start)))
            after = z + floor(gap * steps_per_cell) * stride
            if not after > z:
                break
            z = after
        return z

    @tack.func
    def integrate(
        self, ray: Any, start: Any, end: Any, stretch: Any, jitter: Any
    ) -> tuple[Any, Any]:
        """The colour and opacity between two depths. A unit of depth is `stretch` long."""
        origin, direction = ray
        stride = self.step / stretch
        z, count = (floor(start / stride - jitter) + jitter) * stride, 0
        light, transmittance, entries = tack.vec3(0.0), f32(1), tack.local_array(i32, _RUN)
        while z < end and transmittance > _MIN_TRANSMITTANCE and count < _MAX_STEPS:
            z = self._skip_empty_space(ray, z, start, end, stride)
            if z >= end:
                break
            # Apart, the two loops are short enough for a processor to overlap their rounds.
            for k in range(_RUN):
                before, after = _step(z, k, stride, start, end)
                code = self.brick.code(origin + direction * ((before + after) * 0.5))
                entries[k] = table_step(code) if code > 0 else TABLE_STEPS
            for k in range(_RUN):
                before, after = _step(z, k, stride, start, end)
                color, density = self.table[entries[k]]
                depth = tack.bitcast(density, f32) * stretch * (after - before)
                left = transmittance * exp2(-min(depth, 12.0))
                light, transmittance = light + components(color) * (transmittance - left), left
            z, count = z + _RUN * stride, count + _RUN
        return light / (
            1023 * (1.0 - transmittance)
        ), 1.0 - transmittance if transmittance > _MIN_TRANSMITTANCE else 1.0


# A gang is a tile. Its rays stay in step, which the compiler cannot know: it would pick one lane
# on AVX2.
@tack.kernel(lanes=TILE_PIXELS)
def _march(
    band: Band,
    view: View,
    frame: Framebuffer,
    layers: FragmentLists,
    medium: _Medium,
    starts: Any,
    fragments: Any,
) -> None:
    # Going down strips, not along rows, reuses what the rays to either side left in the cache.
    for strip, column, down, pixel in tack.ndindex(
        (band.rows + _STRIP - 1) // _STRIP, band.columns, _STRIP, TILE_PIXELS
    ):
        row = strip * _STRIP + down
        if row >= band.rows:
            continue
        tile, corner, in_tile = band.locate(row, column, pixel)
        number, count, position = tile * TILE_PIXELS + pixel, 0, f32(corner + in_tile)
        origin, direction = view.ray(position + _OFF_CENTRE)
        z, leave, ray = medium.intersect(origin, direction)
        if z < leave:
            opaque_depths = tack.select(
                frame.nearest(tile, pixel) > 0, view.depth(frame.nearest(tile, pixel)), math.inf
            )
            leave, (layer, last) = min(leave, opaque_depths.max()), layers.of(number)
            # Surfaces that are this near to a stretch's start count as being at it.
            near = max(medium.step / 2, leave * 1e-6)
            while z < leave:
                while layer < last and view.depth(layers.nearness(layer)) <= z + near:
                    layer += 1
                surface = view.depth(layers.nearness(layer)) if layer < last else math.inf
                opaque = tack.select(opaque_depths > z + near, opaque_depths, math.inf).min()
                end = max(min(surface, opaque, medium.slab_end(z)), z + near)
                end = leave if leave < end + near else end
                if len(fragments):
                    color, opacity = medium.integrate(
                        ray, z, end, direction.norm(), _jitter(position)
                    )
                    fragments[starts[number] + count] = volume_fragment(
                        number,
                        as_bits(opaque_depths > min(z + near, (z + end) / 2)),
                        view.nearness(min(z + near, (z + end) / 2)),
                        color,
                        opacity,
                    )
                z, count = end, count + 1
        if len(fragments) == 0:
            starts[number] = count


@tack.func
def _step(z: Any, k: int, stride: Any, start: Any, end: Any) -> tuple[Any, Any]:
    """The part of step `k` from `z` on that lies between `start` and `end`."""
    before = z + f32(k) * stride
    return min(max(before, start), end), min(before + stride, end)


@tack.func
def _jitter(position: Any) -> Any:
    """From 0 to 1, and unlike the neighbours', so that steps leave a fine grain and no rings."""
    return fract(position.x * 0.7548777 + position.y * 0.5698403)
