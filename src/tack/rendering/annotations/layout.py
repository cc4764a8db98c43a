"""Where annotations go: the title on top, bars at their sides, and the marker at lower left."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.notices import warn
from tack.rendering.annotations.colorbar import LevelBar, UprightBar
from tack.rendering.annotations.entries import Bar, LegendEntry
from tack.rendering.annotations.labels import Text
from tack.rendering.annotations.legend import Legend
from tack.rendering.annotations.marker import draw_marker
from tack.rendering.annotations.pen import Pen, as_bytes, pen_on, wrapped
from tack.rendering.camera import Margins
from tack.rendering.colors import Rgb
from tack.rendering.types import Pixels

_SMALLEST = (160, 120)
"""A smaller picture has no room for legible text."""

_ZOOM = 4
"""The marker is drawn this much larger and then shrunk, which smooths it."""


class Annotations:
    """The annotations at the sides of a picture of one size.

    Attributes:
        em: The size of the text in pixels, or 0 if the picture is too small for any.
        reserved: The room that bars and the legend take, which no data may be in.
        margins: That, and the room for the title and the marker.
    """

    def __init__(
        self,
        size: tuple[int, int],
        title: str,
        bars: Sequence[Bar],
        legend: Sequence[LegendEntry],
        has_marker: bool,
    ) -> None:
        (width, height), em = size, max(round(min(size[0] / 64, size[1] / 48)), 9)
        self.em = em if width >= _SMALLEST[0] and height >= _SMALLEST[1] else 0
        if not self.em:
            title, bars, legend, has_marker = "", (), (), False
        self.title_em = round(1.4 * em)
        self.title = wrapped(title, self.title_em, width - 2 * em, 2) if title else []
        self.heading = round(self.title_em * (1.2 * len(self.title) + 0.5)) if self.title else 0

        def at(location: str) -> list[Bar]:
            return [bar for bar in bars if bar.location == location]

        self.bottom = _Rows(at("bottom"), em, width, height // 2)
        self.top = _Rows(at("top"), em, width, height // 2 - self.bottom.height)
        top, bottom = self.heading + self.top.height, self.bottom.height
        self.right = _Columns(at("right"), legend, em, size, top + bottom, width // 2)
        self.left = _Columns(at("left"), (), em, size, top + bottom, width // 2 - self.right.width)
        left, right = self.left.width, self.right.width
        self.reserved = Margins(left, top if self.top.height else 0, right, bottom)
        self.marker_side = 7 * em * has_marker
        self.margins = Margins(
            left + min(self.marker_side * 3 // 4, width // 8), top, right, bottom
        )

    def draw(self, pixels: Pixels, axes: Any, ink: Rgb) -> None:
        """Draw onto a finished picture. `axes` are the camera's."""
        (height, width, _), top, bottom = pixels.shape, self.margins.top, self.margins.bottom
        sides = self.left, self.top, self.right, self.bottom
        left_out = [panel for side in sides for panel in side.left_out]
        if titles := [repr(each.bar.title) for each in left_out if not isinstance(each, Legend)]:
            warn(f"there is no room for the colour bars of {', '.join(titles)}")
        if len(titles) < len(left_out):
            warn("there is no room for the legend")
        for columns, x in (self.left, 0), (self.right, width - self.right.width):
            if columns.width:
                with pen_on(pixels[:, x : x + columns.width], ink) as pen:
                    columns.draw(pen, top, height - bottom)
        for rows, y in (self.top, self.heading), (self.bottom, height - bottom):
            if rows.height:
                with pen_on(pixels[y : y + rows.height], ink) as pen:
                    rows.draw(pen, width)
        if self.title:
            with pen_on(pixels[: self.heading + self.em], ink) as pen:
                for number, line in enumerate(self.title):
                    y = self.title_em * (1.2 * number + 1.2)
                    pen.write(width // 2, y, line, self.title_em, 0.5)
        if side := min(self.marker_side, height - bottom):
            corner = pixels[height - bottom - side : height - bottom, self.left.width :][:, :side]
            with pen_on(corner, ink, _ZOOM) as pen:
                draw_marker(pen, axes, side * _ZOOM, self.em * _ZOOM)


def draw_texts(
    pixels: Pixels, numbers: Sequence[Text], labels: Sequence[Text], em: int, ink: Rgb, halo: Rgb
) -> None:
    """Write the box's numbers, and the labels, which have a dot at their points and a halo."""
    with pen_on(pixels, ink) as pen:
        for each in numbers:
            x, y = each.centre.tolist()
            if each.is_upward:
                pen.write_upward(x, y, each.text, em)
            else:
                pen.write(x, y, each.text, em, 0.5)
        for each in labels:
            ends = each.anchor, each.anchor + each.leader(em)
            pen.shapes.line(np.ravel(ends).tolist(), pen.ink, max(em // 16, 1))
        for each in labels:
            x, y = each.centre.tolist()
            pen.write(x, y, each.text, em, 0.5, halo)
    for each in labels:
        _draw_dot(pixels, each.anchor, em, ink, halo)


def _draw_dot(pixels: Pixels, at: Any, em: int, ink: Rgb, halo: Rgb) -> None:
    left, top = np.maximum(np.floor(at - em / 2), 0).astype(int)
    with pen_on(pixels[top : top + em + 1, left : left + em + 1], ink, _ZOOM) as pen:
        for color, radius in (halo, 0.3 * em), (ink, 0.2 * em):
            square = (at - (left, top) + [[-radius], [radius]]) * _ZOOM
            pen.shapes.ellipse(square.ravel().tolist(), as_bytes(color))


class _Columns:
    """Upright bars and the legend at one side, in as many columns as fit in `room` pixels."""

    def __init__(
        self,
        bars: Sequence[Bar],
        legend: Sequence[LegendEntry],
        em: int,
        size: tuple[int, int],
        taken: int,
        room: int,
    ) -> None:
        width, height = size
        self.rows = 2 if len(bars) + bool(legend) > 1 and height - taken >= 28 * em else 1
        share = (height - taken) // self.rows
        length = max(min(height // 2, share - 6 * em) if self.rows == 1 else share - 9 * em, 3 * em)
        panels: list[UprightBar | Legend]
        panels = [UprightBar(bar, em, length, min(9 * em, width // 4)) for bar in bars]
        panels += [Legend(legend, em, share - em, min(12 * em, width // 4))] if legend else []
        # A bar may lose the gap at its right, but no digit.
        whole = [each for each in panels if each.width - 3 * em // 2 <= room]
        self.column = max((min(each.width, room) for each in whole), default=1)
        self.panels = whole[: room // self.column * self.rows]
        self.left_out = [each for each in panels if each not in self.panels]
        self.width = math.ceil(len(self.panels) / self.rows) * self.column

    def draw(self, pen: Pen, top: int, bottom: int) -> None:
        for number, panel in enumerate(self.panels):
            column, row = divmod(number, self.rows)
            middle = top + (bottom - top) * (2 * row + 1) // (2 * self.rows)
            panel.draw(pen, column * self.column, middle)


class _Rows:
    """Level bars at the top or the bottom, in as many rows as fit in `room` pixels."""

    def __init__(self, bars: Sequence[Bar], em: int, width: int, room: int) -> None:
        self.columns = 2 if len(bars) > 1 and width >= 48 * em else 1
        made = [LevelBar(bar, em, width // self.columns) for bar in bars]
        self.row = max((bar.height for bar in made), default=1)
        self.bars = [bar for bar in made if bar.is_whole][: room // self.row * self.columns]
        self.left_out = [bar for bar in made if bar not in self.bars]
        self.height = math.ceil(len(self.bars) / self.columns) * self.row

    def draw(self, pen: Pen, width: int) -> None:
        for number, bar in enumerate(self.bars):
            row, column = divmod(number, self.columns)
            middle = width * (2 * column + 1) // (2 * self.columns)
            bar.draw(pen, middle, (row + 1) * self.row - bar.height)
