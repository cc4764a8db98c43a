"""Keeping the data out from under the colour bars, whatever the camera.

The camera's picture shrinks away from the bars, by as little as will do.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tack
from tack.arrays.array import Array
from tack.dataset.ranks import allgather
from tack.math import isfinite
from tack.rendering.annotations.pen import as_bytes
from tack.rendering.bounds import Bounds
from tack.rendering.camera import FILL, Camera, Margins, is_orbiting
from tack.rendering.types import Floats, Pixels
from tack.rendering.view import NEAR, View

_CLEAR = 0.975
"""How much of the room beside the bars the data may take."""


def whole_view(camera: Camera, size: tuple[int, int], bounds: Bounds) -> View:
    """The view that fills a picture."""
    return View(camera, size, bounds, _zoom(camera, size))


def clear_of_bars(
    camera: Camera,
    size: tuple[int, int],
    bars: Margins,
    bounds: Bounds,
    overhangs: Callable[[View], Floats],
) -> View:
    """The view of a picture that shows no data in the `bars`. It may be only a part of the picture.

    `overhangs` says how many pixels this rank's lines and text reach beyond their positions.
    """
    view, zoom = whole_view(camera, size, bounds), _zoom(camera, size)
    if not any(bars):
        return view
    # An orbit leaves room for the data at every angle, so that it stays steady.
    least = FILL * size[1] * zoom / 2 if is_orbiting(camera) else 0.0
    lengths, sides = np.tile(size, 2), np.array(bars)
    reach = lengths / 2 + np.maximum(reach_from_centre(view, bounds), least)
    room = _CLEAR * (lengths - sides) - np.max(allgather(bounds.comm, [overhangs(view)]), axis=0)
    cuts = lengths - np.clip(room / reach * lengths, lengths - sides, lengths).astype(int)
    # Shrinking away from one bar would move the data under a bar that is opposite.
    cuts = np.where(np.roll(cuts, 2) > 0, sides, cuts)
    width, height = (size - cuts[:2] - cuts[2:]).tolist()
    shrunk = min(width / size[0], height / size[1])
    view = View(camera, (width, height), bounds, zoom * shrunk * size[1] / height)
    view.corner = tuple(cuts[:2].tolist())
    return view


def in_picture(
    pixels: Pixels, view: View, size: tuple[int, int], background: Sequence[float]
) -> Pixels:
    """A view's pixels in their place, with the background around them."""
    if (view.width, view.height) == size:
        return pixels
    blank = np.array(as_bytes(background), np.uint8).view(np.uint32)
    return np.asarray(view.padded(pixels.view(np.uint32), size, blank)).view(np.uint8)


def reach_from_centre(view: View, bounds: Bounds) -> Floats:
    """How many pixels all ranks' data reaches left of the view's centre, up, right and down."""
    found = [
        np.ravel(_reach(view, view.eye_points(points), radius / view.reach))
        for points, radius in bounds.clouds
    ]
    return np.asarray(np.max([np.zeros(4), *allgather(bounds.comm, found)], axis=0))


def _zoom(camera: Camera, size: tuple[int, int]) -> float:
    return min(size[0] / size[1], 1.0) if is_orbiting(camera) else 1.0


@tack.kernel(lanes=1)
def _reach(view: View, eye_points: Array, radius: float) -> tuple[Any, Any]:
    """A point behind the camera may belong to a cell that crosses the whole picture."""
    before: Any = tack.vec2(0.0)
    after: Any = tack.vec2(0.0)
    for i in range(len(eye_points)):
        x, y, z = eye_points[i]
        if isfinite(x + y + z):
            scale = 1.0 / view.pixel_width(z - radius)
            behind = 0.0 if z - radius > NEAR else math.inf
            before = max(before, max((radius - tack.vec2(x, y)) * scale, behind))
            after = max(after, max((radius + tack.vec2(x, y)) * scale, behind))
    return before, after
