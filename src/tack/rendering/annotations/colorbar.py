"""The picture of a colour scale: upright at a side, or level at the top or the bottom."""

from __future__ import annotations

import itertools
import math

import numpy as np

from tack.rendering.annotations.entries import Bar
from tack.rendering.annotations.fonts import width_of
from tack.rendering.annotations.pen import Pen, as_bytes, words_of, wrapped
from tack.rendering.annotations.ticks import labels_of, ticks_with_ends
from tack.rendering.types import Floats

_BREADTH = 1.25
"""That of a bar, in units of the text's size."""

_LINE = 1.2
"""The distance between lines of text, in those units."""


def ticks_of(bar: Bar, most: int, gap: float) -> list[tuple[float, str]]:
    """Places and labels: the ends, and round values or bands' borders at least `gap` apart."""
    scale = bar.scale
    if scale.bands and scale.low < scale.high:
        least = math.ceil(gap * scale.bands)
        strides = (n for n in range(least, scale.bands) if scale.bands % n == 0)
        places = [k / scale.bands for k in range(0, scale.bands + 1, next(strides, scale.bands))]
        found = [*zip(places, labels_of([*map(scale.value_at, places)]), strict=True)]
    else:
        found = ticks_with_ends(scale.low, scale.high, most, gap, is_log=scale.is_log)
    if bar.format is None:
        return found
    return [(place, bar.format(scale.value_at(place))) for place, _ in found]


def _colors_along(bar: Bar, length: int) -> Floats:
    """The colour of each of a bar's pixels, from its low end."""
    scale = bar.scale
    places = (np.arange(length) + 0.5) / length if scale.low < scale.high else np.full(length, 0.5)
    return scale.colors_at(places)


class UprightBar:
    """A bar with ticks at its right. A short title stands over it, and a long one runs beside it.

    Args:
        em: The size of the text, in pixels.
        length: The bar's length.
        room: How wide a title over the bar may be.

    Attributes:
        width: The pixels that the bar takes, with a gap on each side.
    """

    def __init__(self, bar: Bar, em: int, length: int, room: int) -> None:
        self.bar, self.em, self.length = bar, em, length
        self.ticks = ticks_of(bar, max(min(length // (3 * em) + 1, 7), 3), 1.25 * em / length)
        labels = ["NaN", *(label for _, label in self.ticks)]
        self.body = 2 * em + max(width_of(label, em) for label in labels)
        room = max(math.ceil(self.body), room)
        self.title = wrapped(bar.title, em, room, 3)
        has_long_word = any(width_of(word.rstrip(), em) > room for word in words_of(bar.title))
        self.is_beside = has_long_word or len(self.title) > 2
        if self.is_beside:
            self.title = wrapped(bar.title, em, length + 6 * em, 2)
            self.width = math.ceil(self.body + em * (_LINE * len(self.title) + 1.5))
        else:
            self.width = (
                math.ceil(max([self.body, *(width_of(t, em) for t in self.title)])) + 2 * em
            )

    def draw(self, pen: Pen, x: int, middle: int) -> None:
        em, scale = self.em, self.bar.scale
        left, top = x + em // 2, middle - self.length // 2 + em // 2
        right = left + round(_BREADTH * em)
        for number, line in enumerate(self.title):
            if self.is_beside:
                across = left + self.body + em * (_LINE * number + 0.7)
                pen.write_upward(across, top + self.length / 2, line, em)
            else:
                pen.write(left, top - em * (1.5 + _LINE * (len(self.title) - 1 - number)), line, em)
        if self.ticks:
            pen.fill(
                (left, top, right, top + self.length - 1),
                _colors_along(self.bar, self.length)[::-1, None],
            )
        for place, label in self.ticks:
            y = top + round((1 - place) * (self.length - 1))
            pen.shapes.line((right + 1, y, right + em // 4, y), pen.ink, max(em // 16, 1))
            pen.write(left + 2 * em, y, label, em)
        if scale.has_nan:
            y = top + self.length + em if self.ticks else top
            pen.shapes.rectangle((left, y, right, y + em), as_bytes(scale.nan_color))
            pen.write(left + 2 * em, y + em / 2, "NaN", em)


class LevelBar:
    """A bar under its title, with ticks below it, in the middle of `room` pixels."""

    def __init__(self, bar: Bar, em: int, room: int) -> None:
        self.bar, self.em = bar, em
        self.title = wrapped(bar.title, em, room - 2 * em, 1)
        self.height = round(em * (3.75 + 1.5 * len(self.title)))
        ends = max((width_of(label, em) for _, label in ticks_of(bar, 3, 1.0)), default=0)
        self.length = max(
            round(min(32 * em, room - ends - em * (8 if bar.scale.has_nan else 3))), em
        )
        for most in range(7, 0, -1):
            self.ticks = ticks_of(bar, most, max((ends + em) / self.length, 0.7 / (most + 1)))
            if self._has_room():
                break
        self.is_whole = self._has_room()

    def _has_room(self) -> bool:
        return all(
            (q - p) * self.length >= (width_of(a + b, self.em) + self.em) / 2
            for (p, a), (q, b) in itertools.pairwise(self.ticks)
        )

    def draw(self, pen: Pen, middle: int, y: int) -> None:
        em, scale, left = self.em, self.bar.scale, middle - self.length // 2
        top = y + round(em * (0.5 + 1.5 * len(self.title)))
        bottom = top + round(_BREADTH * em)
        for line in self.title:
            pen.write(middle, y + em, line, em, 0.5)
        if self.ticks:
            pen.fill(
                (left, top, left + self.length - 1, bottom),
                _colors_along(self.bar, self.length)[None],
            )
        for place, label in self.ticks:
            x = left + round(place * (self.length - 1))
            pen.shapes.line((x, bottom + 1, x, bottom + em // 4), pen.ink, max(em // 16, 1))
            pen.write(x, bottom + em, label, em, 0.5)
        if scale.has_nan:
            x = left + self.length + em // 2
            pen.shapes.rectangle((x, top, x + em, bottom), as_bytes(scale.nan_color))
            pen.write(x + 1.25 * em, (top + bottom) / 2, "NaN", em)
