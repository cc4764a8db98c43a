"""Where annotations go: the title on top, colour bars at the right, and axes at lower left."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.notices import warn
from tack.rendering.annotations.colorbar import ColorBar
from tack.rendering.annotations.pen import as_bytes, font, pen_on, wrapped
from tack.rendering.camera import Margins
from tack.rendering.color_scale import ColorScale
from tack.rendering.types import Floats, Pixels

_SMALLEST = (160, 120)
"""A smaller picture has no room for legible text."""

_AXIS_COLORS = ((205, 60, 50), (50, 150, 70), (55, 105, 215))

_ZOOM = 4
"""The axes are drawn this much larger and then shrunk, which smooths them."""


class Annotations:
    """The annotations of a picture of one size. `margins` is the room that they take."""

    def __init__(
        self, size: tuple[int, int], title: str, scales: Sequence[ColorScale], has_axes: bool
    ) -> None:
        width, height = size
        if width < _SMALLEST[0] or height < _SMALLEST[1]:
            title, scales, has_axes = "", (), False
        self.em = em = max(round(min(width / 64, height / 48)), 9)
        self.title_em = round(1.4 * em)
        self.title = wrapped(title, self.title_em, width - 2 * em, 2) if title else []
        top = round(self.title_em * (1.2 * len(self.title) + 0.5)) if self.title else 0
        self.rows = 2 if len(scales) > 1 and height >= 30 * em else 1
        length = height // 2 if self.rows == 1 else (height - top) // 2 - 9 * em
        bars = [ColorBar(scale, em, length, min(9 * em, width // 4)) for scale in scales]
        # A bar may lose the gap at its right, but no digit.
        whole = [bar for bar in bars if bar.width - 3 * em // 2 <= width // 2]
        self.column = max((min(bar.width, width // 2) for bar in whole), default=1)
        self.bars = whole[: width // 2 // self.column * self.rows]
        self.left_out = [bar.scale.title for bar in bars if bar not in self.bars]
        right = math.ceil(len(self.bars) / self.rows) * self.column
        self.axes_side = 7 * em * has_axes
        self.margins = Margins(min(self.axes_side * 3 // 4, width // 8), top, right, 0)

    def draw(self, pixels: Pixels, axes: Any, ink: Sequence[float]) -> None:
        """Draw onto a finished picture. `axes` are the camera's."""
        (height, width, _), (_, top, right, _) = pixels.shape, self.margins
        if self.left_out:
            warn(f"there is no room for the colour bars of {', '.join(map(repr, self.left_out))}")
        if self.bars:
            with pen_on(pixels[:, -right:], ink) as pen:
                for number, bar in enumerate(self.bars):
                    column, row = divmod(number, self.rows)
                    middle = top + (height - top) * (2 * row + 1) // (2 * self.rows)
                    bar.draw(pen, column * self.column, middle, as_bytes(ink))
        if self.title:
            with pen_on(pixels[: top + self.em], ink) as pen:
                for number, line in enumerate(self.title):
                    place = width // 2, round(self.title_em * (1.2 * number + 1.2))
                    pen.text(place, line, as_bytes(ink), font(self.title_em), anchor="mm")
        if side := self.axes_side:
            with pen_on(pixels[-side:, :side], ink, _ZOOM) as pen:
                _draw_axes(pen, np.transpose(axes), side * _ZOOM, self.em * _ZOOM, as_bytes(ink))


def _draw_axes(pen: Any, directions: Floats, side: int, em: int, ink: tuple[int, ...]) -> None:
    """An arrow for each of the world's axes, the farthest first. An end-on axis is left out."""
    for axis in np.argsort(-directions[:, 2], kind="stable"):
        arrow, color = complex(*directions[axis, :2]) * 2.2 * em, _AXIS_COLORS[axis]
        if abs(arrow) < 0.4 * em:
            continue
        start, ahead = complex(side, side) / 2, arrow / abs(arrow) * em
        tip, neck = start + arrow, start + arrow - 0.5 * ahead
        points = [
            (p.real, p.imag) for p in (start, neck, tip, neck + 0.2j * ahead, neck - 0.2j * ahead)
        ]
        pen.line(points[:2], color, em // 8)
        pen.polygon(points[2:], color)
        label = tip + 0.6 * ahead
        pen.text((label.real, label.imag), "xyz"[axis], ink, font(em), anchor="mm")
