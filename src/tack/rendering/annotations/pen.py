"""Plain text and lines, on a region of a picture."""

from __future__ import annotations

import contextlib
import functools
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tack.extras import require
from tack.rendering.types import Pixels


@functools.lru_cache(maxsize=16)
def font(em: int) -> Any:
    """The font that comes with matplotlib, which has Greek and mathematical signs."""
    fonts = Path(require("matplotlib", "vis").get_data_path(), "fonts", "ttf")
    return require("PIL.ImageFont", "vis").truetype(fonts / "DejaVuSans.ttf", em)


def wrapped(text: str, em: int, width: float, most: int) -> list[str]:
    """Text in lines of at most `width` pixels, cut short if it needs over `most` of them."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:400])
    for letters in range(max(int(2.5 * width / em), 2), 1, -1):
        lines = textwrap.wrap(text, letters, max_lines=most, placeholder="…")
        if all(font(em).getlength(line) <= width for line in lines):
            break
    return lines


def as_bytes(color: Sequence[float]) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in color)


@contextlib.contextmanager
def pen_on(pixels: Pixels, ink: Sequence[float], zoom: int = 1) -> Iterator[Any]:
    """Pillow's drawing tool, on a clear sheet that is laid over the pixels afterwards.

    The sheet is `zoom` times as large, and is shrunk to fit.
    """
    image, (height, width, _) = require("PIL.Image", "vis"), pixels.shape
    sheet = image.new("RGBA", (width * zoom, height * zoom), (*as_bytes(ink), 0))
    yield require("PIL.ImageDraw", "vis").Draw(sheet)
    pixels[:] = image.alpha_composite(image.fromarray(pixels), sheet.reduce(zoom))
