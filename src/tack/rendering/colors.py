"""Colours and colour maps, as users name them."""

from __future__ import annotations

import contextlib
import difflib
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tack.extras import require
from tack.rendering.options import as_numbers
from tack.rendering.types import Floats

Color: TypeAlias = str | Sequence[float]
"""A colour of CSS or Matplotlib, such as "orange", "#ffa500" or "C0", or three numbers to 1."""

Rgb: TypeAlias = tuple[float, ...]
"""A colour that has been parsed: red, green and blue from 0 to 1."""

WHITE = (1.0, 1.0, 1.0)
NAN_GREY = (0.62, 0.62, 0.62)

_GRADIENT_STEPS = 256


class ColorMap(NamedTuple):
    """A row of red, green and blue for each step, and the colour of NaN.

    Attributes:
        under, over: The colours beyond the limits, if they are not those of the ends.
        borders: The values between the steps, if those are not even.
    """

    colors: Floats
    nan_color: Rgb = NAN_GREY
    under: Rgb | None = None
    over: Rgb | None = None
    borders: Floats | None = None


def parse_color(option: str, color: Any, alternatives: str = "") -> Rgb:
    """A user's colour. For the error, `alternatives` says what else the `option` could be."""
    channels = _named_color(color) if isinstance(color, str) else as_numbers(color)
    if channels.shape != (3,) or not ((channels >= 0) & (channels <= 1)).all():
        raise ValueError(
            f"{option} must be {alternatives}a colour such as 'orange', '#ffa500' or "
            f"(1.0, 0.65, 0.0), with numbers from 0 to 1, not {reprlib.repr(color)}"
        )
    return tuple(channels.tolist())


def _named_color(name: str) -> Floats:
    """A named colour's channels, or an empty array if there is no such colour."""
    if name == "white":  # The default background needs no extra.
        return np.array(WHITE)
    with contextlib.suppress(ValueError):
        return as_numbers(require("PIL.ImageColor", "vis").getrgb(name)) / 255
    with contextlib.suppress(ValueError):
        *channels, alpha = require("matplotlib.colors", "vis").to_rgba(name)
        return as_numbers(channels if alpha == 1 else [])
    return np.empty(0)


def parse_color_map(cmap: Any) -> ColorMap:
    """The colours of a matplotlib colour map, its name, or a list of colours to spread evenly."""
    if isinstance(cmap, ColorMap):
        return cmap
    if isinstance(cmap, list | tuple | np.ndarray):
        return _gradient([parse_color("each item of cmap", color) for color in cmap])
    matplotlib = require("matplotlib", "vis")
    if isinstance(cmap, str):
        if cmap not in matplotlib.colormaps:
            close = difflib.get_close_matches(cmap, matplotlib.colormaps)
            names = ", ".join(map(repr, close or ("viridis", "inferno", "coolwarm")))
            raise ValueError(f"matplotlib has no colour map {cmap!r}: try {names}")
        cmap = matplotlib.colormaps[cmap]
    if not isinstance(cmap, matplotlib.colors.Colormap):
        raise TypeError(
            f"cmap must be a matplotlib colour map, its name or a list of colours, not {cmap!r}"
        )
    *bad, alpha = cmap(np.nan)
    colors, beyond = cmap(np.arange(cmap.N))[:, :3], cmap(np.array([-1, cmap.N]))[:, :3]
    under, over = (
        None if (own == end).all() else tuple(own.tolist())
        for own, end in zip(beyond, colors[[0, -1]], strict=True)
    )
    return ColorMap(colors, tuple(bad) if alpha else NAN_GREY, under, over)


def _gradient(stops: list[Rgb]) -> ColorMap:
    if not stops:
        raise ValueError("cmap must have at least one colour")
    steps = np.linspace(0, len(stops) - 1, max(len(stops), _GRADIENT_STEPS))
    channels = [np.interp(steps, range(len(stops)), each) for each in zip(*stops, strict=True)]
    return ColorMap(np.transpose(channels))


def ink_on(background: Sequence[float]) -> Rgb:
    """A colour for lines and text that stands out on a background."""
    is_light = np.dot(background[:3], (0.3, 0.6, 0.1)) > 0.45
    return (0.13,) * 3 if is_light else (0.92,) * 3
