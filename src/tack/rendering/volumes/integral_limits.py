"""The default limits of an integral's colour scale, from small projections in many directions.

They follow from the data alone, so that all views of a scene have one scale.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any

import numpy as np

import tack
from tack.dataset.ranks import allgather, together
from tack.lang.types import f32
from tack.notices import warn
from tack.rendering.bounds import Bounds
from tack.rendering.camera import Camera
from tack.rendering.color_scale import ColorScale
from tack.rendering.raster.fragments import FragmentLists
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.samples import bands
from tack.rendering.view import View
from tack.rendering.volumes.crossings import FacesInView, crossings_of
from tack.rendering.volumes.reductions import partial_results, reduced
from tack.runtime.devices import backend_of

if TYPE_CHECKING:
    from tack.rendering.volumes.projections import Projection

_SIDE = 129
"""The rays across each projection. One goes through the centre, where many fields peak."""

_HEADROOM = 2
"""The scale ends at no more than this many times the median of the views' peaks.

Rays along a plate or a rod would otherwise leave all other views in the lowest colours.
"""

_OVERSHOOT = 0.05
"""A picture that goes this fraction of the scale beyond its default limits gives a warning."""

_OFF_SCALE = tack.constant(1e12)
"""Levels are at most 1, so a larger integral comes from an infinite value."""


def usual_limits(projection: Projection, field: ColorScale) -> tuple[float, float]:
    """The limits, which include 0 unless the scale is logarithmic. All ranks make this call."""
    bounds = Bounds(projection.clouds(), projection.comm)
    found = np.array([_extremes(projection, view) for view in _views(projection, bounds)])
    # Ranks may round differently, on devices of different kinds.
    lows, highs = allgather(projection.comm, [found])[0].T
    peaks = np.maximum(-lows, highs)
    most = _HEADROOM * np.median(peaks[peaks > 0]) if peaks.any() else 0.0
    low, high = float(max(lows.min(), -most)), float(min(highs.max(), most))
    if low == high:  # The field is 0, or all rays went past what it has.
        high = projection.unit * projection.diagonal / _SIDE
    if not field.is_log:
        return -_rounded_up(-low) or 0.0, _rounded_up(high)
    high = _rounded_up(high or -low)
    # A ray that grazes the data gathers next to nothing, so the rays set no lower limit.
    least = min(high / 10, field.low * projection.bulk)
    return 10.0 ** math.floor(math.log10(max(least, high * 1e-30))), high


def warn_if_clipped(projection: Projection, view: View, partials: FragmentLists) -> None:
    """Warn if some integrals are beyond the default limits, and so have a false colour."""
    scale, unit = projection.scale, projection.unit * view.reach
    (low, high), slack = _find_extremes(partials), _OVERSHOOT * (scale.high - scale.low)
    if high * unit > scale.high + slack or (low * unit < scale.low - slack and not scale.is_log):
        warn(f"in this view, {scale.title} goes beyond its colour bar: pass a wider clim")


def _views(projection: Projection, bounds: Bounds) -> Iterator[View]:
    """Parallel views along the axes of the first brick, and along the diagonals between them."""
    sides = allgather(projection.comm, [brick.sides for brick in projection.bricks])
    axes = sides[0] / np.hypot.reduce(sides[0], axis=0) if sides else np.eye(3)
    away = bounds.size / 2 / math.tan(math.radians(15))
    for steps in itertools.product((-1, 0, 1), repeat=3):
        if steps > (0, 0, 0):
            ahead, up = axes @ steps, axes[:, 2 if any(steps[:2]) else 1]
            position = bounds.centre - ahead / np.linalg.norm(ahead) * away
            camera = Camera(position, bounds.centre, up, 30, parallel=True)
            yield View(camera, (_SIDE, _SIDE), bounds)


def _extremes(projection: Projection, view: View) -> tuple[float, float]:
    """The least and the greatest of 0 and a view's integrals."""
    comm, bricks, (band,) = projection.comm, projection.bricks, bands(view)
    device = bricks[0].codes.device if bricks else backend_of(None).device
    with together(comm):
        frame, faces = Framebuffer.blank(band, device), FacesInView.all_of(projection.faces, view)
    crossings = crossings_of(band, faces, comm, device) if projection.is_resampled else None
    low, high = _find_extremes(partial_results(band, view, frame, projection, crossings))
    unit = projection.unit * view.reach
    return low * unit, high * unit


def _rounded_up(limit: float) -> float:
    """To two digits. A limit that is round but for f32's errors stays so."""
    return float(Context(2, ROUND_CEILING).create_decimal(limit * (1 - 1e-3)))


@tack.kernel(lanes=1)
def _find_extremes(partials: FragmentLists) -> tuple[Any, Any]:
    low, high = f32(0), f32(0)
    for pixel in range(len(partials.bounds) - 1):
        values, has_data, _ = reduced(partials, pixel, False)
        if has_data.x and abs(values.x) < _OFF_SCALE:
            low = min(low, values.x)
            high = max(high, values.x)
    return low, high
