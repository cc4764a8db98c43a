"""A shape's unlit colour: fixed, or a field looked up in a colour map at each sample."""

from __future__ import annotations

from typing import Any

import numpy as np

import tack
from tack.lang.types import f32
from tack.math import clamp, isnan
from tack.rendering.color_scale import ColorScale, scale_position
from tack.rendering.packing import packed_colors


@tack.device_class
class Paint:
    """
    Attributes:
        levels: The field at each shape's three corners, or nothing if there is one colour.
        table: The packed colours of a scale's steps and then that of NaN, or the one colour.
    """

    def __init__(self, levels: tack.Array, colors: Any, octaves: float = 0.0) -> None:
        self.levels, self.octaves = levels, octaves
        self.table = tack.array(packed_colors(colors), device=levels.device)

    @classmethod
    def plain(cls, color: tuple[float, ...], device: tack.Device) -> Paint:
        return cls(tack.empty(0, tack.vec3(), device=device), [color])

    @classmethod
    def mapped(cls, levels: tack.Array, scale: ColorScale) -> Paint:
        return cls(levels, np.vstack([scale.colors, scale.nan_color]), scale.octaves)

    @tack.func
    def at(self, i: int, weights: Any) -> Any:
        if len(self.levels) == 0:
            return self.table[0]
        corners = self.levels[i]
        level = corners.x if all(corners == corners.x) else corners.dot(weights)
        steps = f32(len(self.table) - 1)
        step = clamp(scale_position(level, self.octaves) * steps, 0.0, steps - 1)
        return self.table[int(steps if isnan(level) else step)]
