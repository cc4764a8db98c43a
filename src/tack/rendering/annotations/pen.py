"""Plain text and lines, on a region of a picture."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tack.extras import require
from tack.rendering.annotations.fonts import font, runs, warn_of_missing, width_of
from tack.rendering.types import Floats, Pixels

_WORD = re.compile(r"(?:\[[^][]{1,24}\]|[^ _/,])+[ _/,]*|[ _/,]+")
"""Units in brackets are one word."""


def printable(text: str) -> str:
    """Text on one line, and no longer than any picture has room for."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:400])


def words_of(text: str) -> list[str]:
    """Text in the parts between which a line may end."""
    return _WORD.findall(printable(text))


def wrapped(text: str, em: int, width: float, most: int) -> list[str]:
    """Text in lines of at most `width` pixels, cut short if it needs over `most` of them."""
    lines = [""]
    for word in words_of(text):
        for part in [word] if width_of(word.rstrip(), em) <= width else word:
            if lines[-1] and width_of((lines[-1] + part).rstrip(), em) > width:
                lines.append("")
            lines[-1] += part
        if len(lines) > most:
            lines[most - 1 :] = [lines[most - 1].rstrip()[:-1] + "…"]
            break
    return [line.strip() for line in lines if line.strip()]


def as_bytes(color: Sequence[float]) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in color)


class Pen:
    """Draws on a sheet of Pillow's. `shapes` is Pillow's own tool for lines and areas."""

    def __init__(self, sheet: Any, ink: Sequence[float]) -> None:
        self.sheet, self.ink = sheet, as_bytes(ink)
        self.shapes = require("PIL.ImageDraw", "vis").Draw(sheet)

    def write(
        self, x: float, y: float, text: str, em: int, share: float = 0.0, halo: Any = None
    ) -> None:
        """Write a line whose middle is at y, with a `share` of its width to the left of x."""
        warn_of_missing(text)
        ascent, descent = font(em).getmetrics()
        x, baseline = x - share * width_of(text, em), round(y) + (ascent - descent + 1) // 2
        outline = {"stroke_width": math.ceil(em / 9), "stroke_fill": as_bytes(halo)} if halo else {}
        for part, path in runs(text):
            self.shapes.text((x, baseline), part, self.ink, font(em, path), anchor="ls", **outline)
            x += font(em, path).getlength(part)

    def fill(self, box: tuple[int, int, int, int], colors: Floats) -> None:
        """Stretch a row or a column of colours over a box, which includes its last pixels."""
        image, (left, top, right, bottom) = require("PIL.Image", "vis"), box
        strip = image.fromarray(np.rint(255 * colors).astype(np.uint8))
        size = right + 1 - left, bottom + 1 - top
        self.sheet.paste(strip.resize(size, image.Resampling.NEAREST), (left, top))

    def write_upward(self, x: float, y: float, text: str, em: int) -> None:
        """Write a line that is read from below, with its centre at x and y."""
        length = math.ceil(width_of(text, em)) + em
        strip = require("PIL.Image", "vis").new("RGBA", (length, 2 * em), (*self.ink, 0))
        Pen(strip, [each / 255 for each in self.ink]).write(length / 2, em, text, em, 0.5)
        corner = round(x - em), round(y - length / 2)
        self.sheet.alpha_composite(strip.rotate(90, expand=True), corner)


@contextlib.contextmanager
def pen_on(pixels: Pixels, ink: Sequence[float], zoom: int = 1) -> Iterator[Pen]:
    """A pen on a clear sheet that is laid over the pixels afterwards.

    The sheet is `zoom` times as large, and is shrunk to fit.
    """
    image, (height, width, _) = require("PIL.Image", "vis"), pixels.shape
    sheet = image.new("RGBA", (width * zoom, height * zoom), (*as_bytes(ink), 0))
    yield Pen(sheet, ink)
    pixels[:] = image.alpha_composite(image.fromarray(pixels), sheet.reduce(zoom))
