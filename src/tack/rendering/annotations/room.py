"""Keeping the data out from under the colour bars, whatever the camera.

The camera's picture shrinks towards the middle of its left edge, by as little as will do.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import tack
from tack.arrays.array import Array
from tack.dataset.ranks import allgather
from tack.math import isfinite
from tack.rendering.annotations.pen import as_bytes
from tack.rendering.bounds import Bounds
from tack.rendering.camera import FILL, Camera, is_orbiting
from tack.rendering.types import Pixels
from tack.rendering.view import NEAR, View

_CLEAR = 0.975
"""How much of the width beside the bars the data may take."""


def clear_of_bars(
    camera: Camera, size: tuple[int, int], bars: int, bounds: Bounds, overhang: float
) -> View:
    """The view of a picture whose right `bars` pixels show no data. The view may be narrower.

    This rank's lines and points reach `overhang` pixels beyond their positions.
    """
    width, height = size
    zoom = min(width / height, 1.0) if is_orbiting(camera) else 1.0
    view = View(camera, size, bounds, zoom)
    if not bars:
        return view
    # An orbit leaves room for the data at every angle, so that it stays steady.
    least = FILL * height * zoom / 2 if is_orbiting(camera) else 0.0
    rightmost = width / 2 + max(_rightmost(view, bounds), least)
    room = _CLEAR * (width - bars) - max(allgather(bounds.comm, [overhang]))
    kept = int(np.clip(room / rightmost * width, width - bars, width))
    return View(camera, (kept, height), bounds, zoom * kept / width)


def widened(pixels: Pixels, width: int, background: Sequence[float]) -> Pixels:
    """A picture with the background in the columns that it lacks at its right."""
    if pixels.shape[1] == width:
        return pixels
    strip = np.full((len(pixels), width - pixels.shape[1], 4), as_bytes(background), np.uint8)
    return np.hstack([pixels, strip])


def _rightmost(view: View, bounds: Bounds) -> float:
    """How many pixels right of the picture's centre all ranks' data reaches."""
    found = [
        _reach_to_right(view, view.eye_points(points), radius / view.reach)
        for points, radius in bounds.clouds
    ]
    return max(allgather(bounds.comm, found), default=0.0)


@tack.kernel(lanes=1)
def _reach_to_right(view: View, eye_points: Array, radius: float) -> float:
    """A point behind the camera may belong to a cell that crosses the whole picture."""
    most = 0.0
    for i in range(len(eye_points)):
        x, _, z = eye_points[i]
        if isfinite(eye_points[i].sum()):
            offset = (x + radius) / view.pixel_width(z - radius)
            most = max(most, offset if z - radius > NEAR else math.inf)
    return most
