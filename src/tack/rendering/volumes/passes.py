"""The passes that make the fragments of a scene's volumes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import tack
from tack.arrays.array import Array
from tack.dataset.ranks import rank_and_size
from tack.lang.types import f32, i32
from tack.math import clamp
from tack.rendering.color_scale import scale_position
from tack.rendering.raster.fragments import FragmentLists, Pass, volume_fragment
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.samples import TILE_PIXELS, Band, as_bits
from tack.rendering.view import View
from tack.rendering.volumes.bricks import CODES, FIRST_CODE, TABLE_STEPS
from tack.rendering.volumes.integral_limits import warn_if_clipped
from tack.rendering.volumes.marching import passes_through
from tack.rendering.volumes.media import medium_of
from tack.rendering.volumes.projections import Projection
from tack.rendering.volumes.reductions import partial_results, reduced
from tack.rendering.volumes.volume import Volume

_SLAB_STEPS = 8
"""Volumes that overlap are cut into slabs this thick, which are then shuffled together."""

_VEIL = np.linspace(0, 0.8, TABLE_STEPS)
"""The default opacities of a projection where it would hide something."""


def volume_passes(
    band: Band,
    view: View,
    frame: Framebuffer,
    layers: FragmentLists,
    volumes: Sequence[Volume],
    crossings: Sequence[FragmentLists | None],
) -> Iterator[Pass]:
    """This rank's passes. All ranks make this call. A resampled volume has `crossings`."""
    pairs = list(zip(volumes, crossings, strict=True))
    media = [pair for pair in pairs if not isinstance(pair[0], Projection)]
    passes = [_composite_passes(band, view, frame, layers, media, volumes)]
    for volume, crossed in pairs:
        if isinstance(volume, Projection):
            is_mixed = any(volume.overlaps(other) for other in volumes if other is not volume)
            painted = _projection_passes(band, view, frame, volume, crossed, is_mixed)
            # Ranks that share a projection exchange its results now, while they are in step.
            passes.append(painted if volume.comm is None else iter(list(painted)))
    return itertools.chain(*passes)


def _composite_passes(
    band: Band,
    view: View,
    frame: Framebuffer,
    layers: FragmentLists,
    media: Sequence[tuple[Volume, FragmentLists | None]],
    volumes: Sequence[Volume],
) -> Iterator[Pass]:
    are_mixed = any(a.overlaps(b) for a, b in itertools.combinations(volumes, 2))
    slab = _SLAB_STEPS * max(volume.step for volume in volumes) / view.reach if are_mixed else 0.0
    # Slabs are staggered in an order that follows from the volumes, and not from when they came.
    ordered = sorted(
        media,
        key=lambda pair: (pair[0].colors.tobytes(), pair[0].densities.tobytes(), *pair[0].lower),
    )
    for number, (volume, crossed) in enumerate(ordered):
        for index, brick in enumerate(volume.bricks):
            placed = view, volume, index, slab, number / len(media)
            medium = medium_of(crossed and crossed.to_device(brick.codes.device), *placed)
            yield from passes_through(band, view, frame, layers, [medium])


def _projection_passes(
    band: Band,
    view: View,
    frame: Framebuffer,
    projection: Projection,
    crossings: FragmentLists | None,
    is_mixed: bool,
) -> Iterator[Pass]:
    partials = partial_results(band, view, frame, projection, crossings)
    if projection.has_usual_limits:
        warn_if_clipped(projection, view, partials)
    if rank_and_size(projection.comm)[0] == 0:
        device, given = frame.nearness.device, projection.opacities
        veil = _VEIL if given is None else given
        alone = np.ones(TABLE_STEPS) if given is None and not is_mixed else veil
        colors = tack.array(projection.colors, tack.vec3(f32), device=device)
        opacities = tack.array(np.c_[alone, veil], tack.vec2(f32), device=device)
        looks = projection.is_maximum, _placement(projection, view), colors, opacities
        yield Pass(partial(_paint, band, frame, partials, *looks), device)


def _placement(projection: Projection, view: View) -> tuple[float, float, float]:
    """A ray's value less the first number, times the second, is a level. The third is octaves."""
    if projection.is_maximum:
        return float(FIRST_CODE), 1 / int(CODES), 0.0
    scale, unit = projection.scale, projection.unit * view.reach
    if scale.octaves:
        start, width = 0.0, math.sqrt(scale.low) * math.sqrt(scale.high) / unit
    else:
        start, width = scale.low / unit, scale.high / unit - scale.low / unit
    return float(np.clip(start, -1e30, 1e30)), 1 / max(width, 1e-37), scale.octaves


@tack.kernel(lanes=1)
def _paint(
    band: Band,
    frame: Framebuffer,
    partials: FragmentLists,
    is_maximum: bool,
    placement: Any,
    colors: Array,
    opacities: Array,
    starts: Array,
    fragments: Array,
) -> None:
    """A fragment for each group of a pixel's samples that look alike.

    A step's `opacities` are the one over the background, and the one over a surface.
    """
    start, factor, octaves = placement
    for row, column, pixel in band:
        tile, _, _ = band.locate(row, column, pixel)
        number, count = tile * TILE_PIXELS + pixel, 0
        values, waiting, nearness = reduced(partials, number, is_maximum)
        is_over_surface = frame.nearest(tile, pixel) > 0
        while any(waiting):
            value = tack.select(waiting, values, -math.inf).max()
            group = waiting & ~(values < value)
            is_veil = any(group & is_over_surface)
            group &= is_over_surface == is_veil
            if len(fragments):
                place = scale_position((value - start) * factor, octaves)
                step = i32(clamp(place * TABLE_STEPS, 0.0, TABLE_STEPS - 1.0))
                opacity = opacities[step].y if is_veil else opacities[step].x
                fragments[starts[number] + count] = volume_fragment(
                    number, as_bits(group), nearness, colors[step], opacity
                )
            waiting, count = waiting & ~group, count + 1
        if len(fragments) == 0:
            starts[number] = count
