"""Colours and colour maps, as users name them."""

from __future__ import annotations

import difflib
import reprlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tack.extras import require
from tack.rendering.options import as_numbers

Color: TypeAlias = str | Sequence[float]


def parse_color(option: str, color: Any, others: str = "") -> tuple[float, ...]:
    """Red, green and blue from 0 to 1, from those numbers or a CSS colour.

    Args:
        others: What else the option could have been, for the error.
    """
    parts = as_numbers(color)
    if isinstance(color, str):
        try:
            parts = np.divide(require("PIL.ImageColor", "vis").getrgb(color), 255)
        except ValueError:
            parts = np.empty(0)
    if parts.shape != (3,) or not ((parts >= 0) & (parts <= 1)).all():
        raise ValueError(
            f"{option} must be {others}a colour such as 'orange', '#ffa500' or (1.0, 0.65, 0.0), "
            f"with numbers from 0 to 1, not {reprlib.repr(color)}"
        )
    return tuple(parts.tolist())


def colormap(cmap: Any) -> Any:
    matplotlib = require("matplotlib", "vis")
    if isinstance(cmap, matplotlib.colors.Colormap):
        return cmap
    if not isinstance(cmap, str):
        raise TypeError(f"cmap must be a matplotlib colour map or its name, not {cmap!r}")
    if cmap not in matplotlib.colormaps:
        close = difflib.get_close_matches(cmap, matplotlib.colormaps)
        names = ", ".join(map(repr, close or ("viridis", "inferno", "coolwarm")))
        raise ValueError(f"matplotlib has no colour map {cmap!r}: try {names}")
    return matplotlib.colormaps[cmap]


def ink_on(background: Sequence[float]) -> tuple[float, ...]:
    """A colour for lines and letters that stands out."""
    return (0.13,) * 3 if np.dot(background[:3], (0.3, 0.6, 0.1)) > 0.45 else (0.92,) * 3
