"""Empty-space skipping: how far a ray can leap from each macrocell with nothing to see."""

from __future__ import annotations

from typing import Any

import numpy as np

import tack
from tack.algorithms.tiles import ceil_div
from tack.arrays.array import Array
from tack.lang.types import f32, i32
from tack.math import clamp
from tack.rendering.types import Floats
from tack.rendering.volumes.bricks import Brick, table_step

_SIDE = tack.constant(4)
"""The cells along a macrocell's side."""

_FARTHEST = tack.constant(12)
"""The longest leap, in macrocells."""


@tack.device_class
class EmptySpace:
    """`distances` says how many macrocells away, along any axis, the nearest visible one is.

    With `shows_gaps`, there may be something to see where the brick has no data.
    """

    def __init__(self, brick: Brick, densities: Floats, *, shows_gaps: bool) -> None:
        device = brick.codes.device
        shape = [ceil_div(cells, int(_SIDE)) for cells in brick.cells[::-1]]
        self.distances, self.finest = tack.empty(shape, i32, device=device), brick.finest
        visible_before = tack.array(np.r_[0, np.cumsum(densities > 0)], i32, device=device)
        _mark_visible(brick, visible_before, shows_gaps, self.distances)
        for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
            earlier, self.distances = self.distances, tack.empty_like(self.distances)
            _spread(earlier, axis, self.distances)

    @tack.func
    def around(self, index: Any) -> Any:
        """How many cells of the mean size are clear each way from some indices into the brick."""
        layers, rows, columns = self.distances.shape
        i, j, k = i32(clamp(index * (1 / _SIDE), 0.0, f32(tack.vec3(columns, rows, layers) - 1)))
        return f32((self.distances[k, j, i] - 1) * _SIDE) * self.finest


@tack.kernel(lanes=1)
def _mark_visible(brick: Brick, visible_before: Array, shows_gaps: bool, distances: Array) -> None:
    """Give the distance 0 to each macrocell that has a value with some opacity."""
    for k, j, i in tack.ndindex(*distances.shape):
        lowest, highest, has_gap = i32(0xFFFF), i32(0), False
        for up, on, along in tack.ndindex(_SIDE + 1, _SIDE + 1, _SIDE + 1):
            point: Any = min(tack.vec3(i, j, k) * _SIDE + (along, on, up), brick.cells)
            code = brick.codes[point.x + point.y * brick.row + point.z * brick.layer] & 0xFFFF
            lowest, highest = min(lowest, code if code else 0xFFFF), max(highest, code)
            has_gap = has_gap or code == 0
        first, last = table_step(f32(lowest)), table_step(f32(highest))
        is_visible = highest > 0 and visible_before[last + 1] > visible_before[first]
        distances[k, j, i] = 0 if is_visible or (has_gap and shows_gaps) else _FARTHEST


@tack.kernel(lanes=1)
def _spread(earlier: Array, axis: Any, distances: Array) -> None:
    """One axis's pass of the distance transform, in the maximum norm."""
    for at in tack.ndindex(*distances.shape):
        least, away = earlier[at], 1
        while away < least:
            for side in (-away, away):
                other = clamp(tack.vec3(*at) + axis * side, 0, tack.vec3(*earlier.shape) - 1)
                least = min(least, max(earlier[other], i32(away)))
            away += 1
        distances[at] = least
