"""The legend of a colour scale."""

from __future__ import annotations

import math
from typing import Any

from tack.rendering.annotations.pen import as_bytes, font, wrapped
from tack.rendering.annotations.ticks import ticks_with_ends
from tack.rendering.color_scale import ColorScale


class ColorBar:
    """An upright bar under a title, with ticks at both ends and at round values between.

    Args:
        em: The size of the text, in pixels.
        length: The bar's length.
        room: How wide the title may be.

    Attributes:
        width: The pixels that the bar takes, with a gap on each side.
    """

    def __init__(self, scale: ColorScale, em: int, length: int, room: int) -> None:
        self.scale, self.em, self.length = scale, em, length
        most = max(min(length // (3 * em) + 1, 7), 3)
        self.ticks = ticks_with_ends(
            scale.low, scale.high, most, 1.25 * em / length, is_log=scale.is_log
        )
        labels = ["NaN", *(label for _, label in self.ticks)]
        width = 2 * em + max(map(font(em).getlength, labels))
        self.title = wrapped(scale.title, em, max(width, room), 3)
        self.width = math.ceil(max([width, *map(font(em).getlength, self.title)])) + 2 * em

    def draw(self, pen: Any, x: int, middle: int, ink: tuple[int, ...]) -> None:
        em, scale = self.em, self.scale
        left, top = x + em // 2, middle - self.length // 2 + em // 2
        right = left + round(1.25 * em)

        def write(x: float, y: float, text: str) -> None:
            pen.text((x, round(y)), text, ink, font(em), anchor="lm")

        for number, text in enumerate(reversed(self.title)):
            write(left, top - em * (1.5 + 1.2 * number), text)
        for row in range(self.length if self.ticks else 0):
            level = 1 - (row + 0.5) / self.length if scale.low < scale.high else 0.5
            color = as_bytes(scale.colors[int(level * len(scale.colors))])
            pen.line((left, top + row, right, top + row), color)
        for level, label in self.ticks:
            y = top + round((1 - level) * (self.length - 1))
            pen.line((right + 1, y, right + em // 4, y), ink, max(em // 16, 1))
            write(right + em // 2, y, label)
        if scale.has_nan:
            y = top + self.length + em if self.ticks else top
            pen.rectangle((left, y, right, y + em), as_bytes(scale.nan_color))
            write(right + em // 2, y + em / 2, "NaN")
