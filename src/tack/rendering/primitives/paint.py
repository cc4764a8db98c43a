"""A primitive's unlit colour at a sample: one colour, a colour map's, or its corners' blend."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

import tack
from tack.arrays.array import Array
from tack.lang.types import f32
from tack.math import clamp, isnan
from tack.rendering.color_scale import ColorScale, RgbScale, scale_position
from tack.rendering.colors import Rgb
from tack.rendering.packing import pack, packed_colors, unpack

Coloring: TypeAlias = Rgb | ColorScale | RgbScale
"""What decides a dataset's colours."""


@tack.device_class
class TablePaint:
    """Interpolates a field's level, and then looks up its colour.

    Attributes:
        levels: The level at each primitive's three corners, or nothing if there is one colour.
        table: The packed colours of a scale's steps and then the colour of NaN, or the one colour.
        octaves: As `ColorScale.octaves`.
    """

    def __init__(self, levels: Array, colors: npt.ArrayLike, octaves: float = 0.0) -> None:
        self.levels, self.octaves = levels, octaves
        self.table = tack.array(packed_colors(colors), device=levels.device)

    @tack.func
    def at(self, i: int, weights: Any) -> Any:
        """The packed colour of primitive `i`, where its corners have these weights."""
        if len(self.levels) == 0:
            return self.table[0]
        corners = self.levels[i]
        level = corners.x if all(corners == corners.x) else corners.dot(weights)
        steps = f32(len(self.table) - 1)
        step = clamp(scale_position(level, self.octaves) * steps, 0.0, steps - 1)
        return self.table[int(steps if isnan(level) else step)]


@tack.device_class
class CornerPaint:
    """Interpolates the packed `colors` at each primitive's three corners."""

    def __init__(self, colors: Array) -> None:
        self.colors = colors

    @tack.func
    def at(self, i: int, weights: Any) -> Any:
        return pack(sum(unpack(self.colors[i][k]) * weights[k] for k in range(3)))


Paint: TypeAlias = TablePaint | CornerPaint


def plain_paint(color: Rgb, device: tack.Device) -> Paint:
    return TablePaint(tack.empty(0, tack.vec3(), device=device), [color])


def field_paint(at_corners: Callable[[Any], Array], scale: ColorScale | RgbScale) -> Paint:
    """A field's paint. `at_corners` applies a function to its values at the corners."""
    if isinstance(scale, RgbScale):
        return CornerPaint(at_corners(scale.packed))
    colors = np.vstack([scale.colors, scale.nan_color])
    return TablePaint(at_corners(scale.levels), colors, scale.octaves)
