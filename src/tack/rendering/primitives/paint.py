"""A primitive's unlit colour at a sample: one colour, a colour map's, or its corners' blend."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import tack
from tack.arrays.array import Array
from tack.lang.types import f32
from tack.math import clamp, isnan
from tack.rendering.color_scale import ColorScale, RgbScale, scale_position
from tack.rendering.colors import Rgb
from tack.rendering.packing import pack, packed_colors, unpack

Coloring: TypeAlias = Rgb | ColorScale | RgbScale
"""What decides a dataset's colours."""

_SLACK = tack.constant(2e-6)
"""A value at a limit stays on the scale, however its level is rounded."""


@tack.device_class
class TablePaint:
    """Interpolates a field's level, and then looks up its colour.

    Attributes:
        levels: The level at each primitive's three corners, or nothing if there is one colour.
        table: The packed colours of a scale's steps and then the colour of NaN, or the one colour.
        beyond: The packed colours under and over the scale.
        borders: The places between the steps, or nothing if the steps are even.
        octaves: As `ColorScale.octaves`.
        start, span: The part of the scale that the levels' own scale covers.
    """

    def __init__(self, levels: Array, coloring: Rgb | ColorScale) -> None:
        self.levels, self.octaves, self.start, self.span = levels, 0.0, 0.0, 1.0
        colors: Any = [coloring]
        beyond, borders = colors * 2, np.empty(0)
        if isinstance(scale := coloring, ColorScale):
            colors, self.octaves = np.vstack([scale.colors, scale.nan_color]), scale.octaves
            beyond = [scale.under or colors[0], scale.over or colors[-2]]
            borders = borders if scale.borders is None else scale.place_of(scale.borders)
        self.table = tack.array(packed_colors(colors), device=levels.device)
        self.beyond = tack.array(packed_colors(beyond), device=levels.device)
        self.borders = tack.array(borders, f32, device=levels.device)

    def within(self, start: float, end: float) -> TablePaint:
        """The same levels on a wider scale, where their own limits have these places."""
        paint = copy.copy(self)
        paint.start, paint.span = start, max(end - start, 1e-30)  # Infinity stays off the scale.
        return paint

    @tack.func
    def place(self, level: Any) -> Any:
        return self.start + self.span * scale_position(level, self.octaves)

    @tack.func
    def at(self, i: int, weights: Any) -> Any:
        """The packed colour of primitive `i`, where its corners have these weights."""
        if len(self.levels) == 0:
            return self.table[0]
        corners = self.levels[i]
        level = corners.x if all(corners == corners.x) else corners.dot(weights)
        place, steps = self.place(level), f32(len(self.table) - 1)
        if abs(place - 0.5) > 0.5 + _SLACK:
            return self.beyond[int(place > 0)]
        first, last = 0, len(self.borders)
        while first < last:
            middle = (first + last) >> 1
            first, last = (first, middle) if place < self.borders[middle] else (middle + 1, last)
        step = f32(first) if len(self.borders) else f32(clamp(place * steps, 0.0, steps - 1))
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
    return TablePaint(tack.empty(0, tack.vec3(), device=device), color)


def field_paint(at_corners: Callable[[Any], Array], scale: ColorScale | RgbScale) -> Paint:
    """A field's paint. `at_corners` applies a function to its values at the corners."""
    if isinstance(scale, RgbScale):
        return CornerPaint(at_corners(scale.packed))
    return TablePaint(at_corners(scale.levels), scale)
