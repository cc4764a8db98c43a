"""Checking what users ask for, with errors that name the option."""

from __future__ import annotations

import difflib
import math
import operator
import reprlib
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from tack.rendering.types import Floats

LARGEST_SIDE = 16384
"""The most pixels across a picture."""

PIXEL_WIDTHS = (0.1, 1000)
"""The fewest and the most pixels across a line or a point."""

_OWN_NAMES = {"vmin": "clim", "vmax": "clim", "levels": "contours", "alpha": "opacity"}
"""The options that stand for Matplotlib's."""


def check_option_names(function: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(_OWN_NAMES.get(name, name), known, 1, 0.75)
            advice = (
                f"did you mean {close[0]!r}?" if close else f"it has {', '.join(sorted(known))}"
            )
            raise TypeError(f"{function} has no option {name!r}: {advice}")


def checked_size(size: Any) -> tuple[int, int]:
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        raise TypeError(f"size must be two whole numbers, width and height, not {size!r}") from None
    if not (1 <= width <= LARGEST_SIDE and 1 <= height <= LARGEST_SIDE):
        raise ValueError(
            f"size must be from 1 to {LARGEST_SIDE:,} pixels each way, not {width} × {height}"
        )
    return width, height


def as_numbers(value: Any) -> Floats:
    """A user's value as floats of any shape, or as one NaN if it is not numbers."""
    try:
        return np.asarray(math.nan if isinstance(value, str) else value, np.float64)
    except (TypeError, ValueError):
        return np.asarray(math.nan)


def finite(name: str, value: Any, shape: tuple[int, ...] = ()) -> Floats:
    numbers = as_numbers(value)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        wanted = "three finite numbers" if shape else "a finite number"
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
    return numbers


def positions(name: str, value: Any) -> Floats:
    """Points of three coordinates, or of two in the plane z = 0, with three."""
    numbers = as_numbers(value)
    if numbers.shape[-1:] not in ((2,), (3,)):
        raise ValueError(f"{name} must have two or three coordinates, not {reprlib.repr(value)}")
    return np.pad(numbers, [(0, 0)] * (numbers.ndim - 1) + [(0, 3 - numbers.shape[-1])])


def within(name: str, value: Any, low: float, high: float) -> float:
    number = as_numbers(value)
    if number.shape or not low <= number <= high:
        raise ValueError(f"{name} must be a number from {low:,g} to {high:,g}, not {value!r}")
    return float(number)


def count(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return operator.index(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {type(value).__name__}")
    return value


def positive(name: str, value: Any) -> float:
    if not finite(name, value) > 0:
        raise ValueError(f"{name} must be more than 0, not {value!r}")
    return float(value)
