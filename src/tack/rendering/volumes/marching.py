"""Rays through a brick, which gather its light from front to back.

A ray is cut wherever a surface crosses it, and each stretch becomes a fragment.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import tack
from tack.algorithms.tiles import ceil_div
from tack.arrays.array import Array
from tack.lang.types import f32
from tack.math import fract
from tack.rendering.raster.fragments import FragmentLists, Pass
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.samples import OFF_CENTRE, TILE_PIXELS, Band, as_bits
from tack.rendering.view import View
from tack.rendering.volumes.media import Medium

_STRIP = tack.constant(8)
"""The height, in tiles, of the strips that are marched one after another."""


def passes_through(
    band: Band, view: View, frame: Framebuffer, layers: FragmentLists, media: Iterable[Medium]
) -> Iterator[Pass]:
    """A pass for each medium, whose rays are cut by `layers` and end at the frame's surfaces."""
    for medium in media:
        device = medium.brick.codes.device
        cuts = frame.to_device(device), layers.to_device(device)
        yield Pass(partial(_march, band, view, *cuts, medium), device)


# A gang is a tile. Its rays stay in step, which the compiler cannot know: it would pick one lane
# on AVX2.
@tack.kernel(lanes=TILE_PIXELS)
def _march(
    band: Band,
    view: View,
    frame: Framebuffer,
    layers: FragmentLists,
    medium: Medium,
    starts: Array,
    fragments: Array,
) -> None:
    # Going down strips, not along rows, reuses what the rays to either side left in the cache.
    strips = ceil_div(band.rows, _STRIP)
    for strip, column, down, pixel in tack.ndindex(strips, band.columns, _STRIP, TILE_PIXELS):
        row = strip * _STRIP + down
        if row >= band.rows:
            continue
        tile, corner, in_tile = band.locate(row, column, pixel)
        number, count, position = tile * TILE_PIXELS + pixel, 0, f32(corner + in_tile)
        origin, direction = view.ray(position + OFF_CENTRE)
        z, leave, ray = medium.intersect(number, origin, direction)
        if z < leave:
            nearest = frame.nearest(tile, pixel)
            opaque_depths = tack.select(nearest > 0, view.depth(nearest), math.inf)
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
                    light, transmittance = medium.integrate(
                        number, ray, z, end, direction.norm(), _jitter(position)
                    )
                    fragments[starts[number] + count] = medium.fragment(
                        number,
                        as_bits(opaque_depths > min(z + near, (z + end) / 2)),
                        [view.nearness(min(z + near, (z + end) / 2)), view.nearness(end)],
                        light,
                        transmittance,
                    )
                z, count = end, count + 1
        if len(fragments) == 0:
            starts[number] = count


@tack.func
def _jitter(position: Any) -> Any:
    """A number from 0 to 1 that differs between neighbours, so that steps leave no rings."""
    return fract(position.x * 0.7548777 + position.y * 0.5698403)
