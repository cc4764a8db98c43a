"""Finds the shapes at each sample, and then asks only those that are seen for their colour.

A pixel is written by one iteration alone, and of two shapes equally near the earlier wins, so the
picture never depends on timing.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import tack
from tack.lang.types import f32, i32
from tack.rendering.packing import pack_normal, unpack
from tack.rendering.raster.bins import Bins, batches
from tack.rendering.raster.fragments import Pass, surface_fragment
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.raster.lighting import lit
from tack.rendering.samples import SAMPLES, TILE_PIXELS, Band, as_bits, sample_offset

_NONE = tack.constant(-1)


def draw_opaque(band: Band, frame: Framebuffer, shapes: Any) -> None:
    for bins in batches(band, shapes, 0, shapes.count):
        _draw(band, frame, shapes, bins)


def translucent_passes(band: Band, frame: Framebuffer, shapes: Any) -> Iterator[Pass]:
    """What lists the shapes' fragments that lie before the opaque surfaces."""
    for bins in batches(band, shapes, 0, shapes.count):
        yield Pass(partial(_list_fragments, band, frame, shapes, bins), shapes.eyes.device)


@tack.kernel
def _draw(band: Band, frame: Framebuffer, shapes: Any, bins: Bins) -> None:
    for row, column, pixel in band:
        tile, corner, place = band.locate(row, column, pixel)
        if bins.counts[tile] == 0:
            continue
        nearest, seen = frame.nearest(tile, pixel), tack.vec(SAMPLES, i32)(_NONE)
        for entry in bins.entries(tile):
            i = bins.shapes[entry]
            covered, nearness = shapes.sample(i, corner, place)
            wins = covered & ((nearness > nearest) | (nearness == nearest) & (i < seen))
            nearest, seen = tack.select(wins, nearness, nearest), tack.select(wins, i, seen)
        for k in range(SAMPLES):
            if seen[k] != _NONE:
                paint, normal = shapes.surface(seen[k], f32(corner + place) + sample_offset(k))
                frame.store((tile, k, pixel), nearest[k], paint, pack_normal(normal))


@tack.kernel
def _list_fragments(
    band: Band, frame: Framebuffer, shapes: Any, bins: Bins, starts: Any, fragments: Any
) -> None:
    """A fragment is shaded once, at the centre of its samples."""
    for row, column, pixel in band:
        tile, corner, place = band.locate(row, column, pixel)
        number, count = tile * TILE_PIXELS + pixel, 0
        for entry in bins.entries(tile):
            i = bins.shapes[entry]
            covered, nearness = shapes.sample(i, corner, place)
            shows = covered & (nearness > frame.nearest(tile, pixel))
            if any(shows) and len(fragments):
                share = 1.0 / f32(shows.sum())
                centre = sum(sample_offset(k) * shows[k] for k in range(SAMPLES)) * share
                paint, normal = shapes.surface(i, f32(corner + place) + centre)
                color = lit(unpack(paint), normal, 1.0, 1.0)
                near = tack.select(shows, nearness, 0.0).sum() * share
                fragments[starts[number] + count] = surface_fragment(
                    number, as_bits(shows), near, color, shapes.opacity
                )
            count += any(shows)
        if len(fragments) == 0:
            starts[number] = count
