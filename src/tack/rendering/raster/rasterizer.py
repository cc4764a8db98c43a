"""Finds the primitives at each sample, and then asks only the visible ones for their colour.

A pixel is written by one iteration alone, and of two primitives equally near the earlier wins, so
the picture never depends on timing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

import tack
from tack.arrays.array import Array
from tack.lang.types import f32, i32
from tack.rendering.packing import pack_normal, unpack
from tack.rendering.primitives.capsules import CapsulesInView
from tack.rendering.primitives.triangles import TrianglesInView
from tack.rendering.raster.bins import Bins, batches
from tack.rendering.raster.fragments import Pass, surface_fragment
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.raster.lighting import lit
from tack.rendering.samples import (
    SAMPLES,
    TILE_PIXELS,
    Band,
    as_bits,
    sample_offset,
    sample_position,
)

InView = TrianglesInView | CapsulesInView

_NONE = tack.constant(-1)


def draw_opaque(band: Band, frame: Framebuffer, primitives: InView) -> None:
    for bins in batches(band, primitives, 0, primitives.count):
        _draw(band, frame, primitives, bins)


def translucent_passes(band: Band, frame: Framebuffer, shapes: Iterable[InView]) -> Iterator[Pass]:
    """The passes that list the primitives' fragments in front of the opaque surfaces."""
    for primitives in shapes:
        opaque = frame.to_device(device := primitives.eye_points.device)
        for bins in batches(band, primitives, 0, primitives.count):
            yield Pass(partial(_list_fragments, band, opaque, primitives, bins), device)


@tack.kernel
def _draw(band: Band, frame: Framebuffer, primitives: InView, bins: Bins) -> None:
    for row, column, pixel in band:
        tile, corner, in_tile = band.locate(row, column, pixel)
        if bins.counts[tile] == 0:
            continue
        nearest, seen = frame.nearest(tile, pixel), tack.vec(SAMPLES, i32)(_NONE)
        for entry in bins.entries(tile):
            i = bins.primitives[entry]
            covered, nearness = primitives.sample(i, corner, in_tile)
            wins = covered & ((nearness > nearest) | (nearness == nearest) & (i < seen))
            nearest, seen = tack.select(wins, nearness, nearest), tack.select(wins, i, seen)
        for k in range(SAMPLES):
            if seen[k] != _NONE:
                paint, normal = primitives.surface(seen[k], sample_position(corner + in_tile, k))
                frame.store((tile, k, pixel), nearest[k], paint, pack_normal(normal))


@tack.kernel
def _list_fragments(
    band: Band, frame: Framebuffer, primitives: InView, bins: Bins, starts: Array, fragments: Array
) -> None:
    """A fragment is shaded once, at the centre of its samples."""
    for row, column, pixel in band:
        tile, corner, in_tile = band.locate(row, column, pixel)
        number, count = tile * TILE_PIXELS + pixel, 0
        for entry in bins.entries(tile):
            i = bins.primitives[entry]
            covered, nearness = primitives.sample(i, corner, in_tile)
            shows = covered & (nearness > frame.nearest(tile, pixel))
            if any(shows) and len(fragments):
                share = 1.0 / f32(shows.sum())
                centre = sum(sample_offset(k) * shows[k] for k in range(SAMPLES)) * share
                paint, normal = primitives.surface(i, f32(corner + in_tile) + centre)
                color = lit(unpack(paint), normal, 1.0, 1.0)
                near = tack.select(shows, nearness, 0.0).sum() * share
                fragments[starts[number] + count] = surface_fragment(
                    number, as_bits(shows), near, color, primitives.opacity
                )
            count += any(shows)
        if len(fragments) == 0:
            starts[number] = count
