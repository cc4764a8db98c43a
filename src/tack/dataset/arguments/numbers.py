"""Checking the numbers and the choices that a filter is given. Each error names the argument.

Numbers come back as Python's own. A NumPy float would keep its type in a kernel, which costs
another compilation, and which a device with no f64 refuses.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

from tack.arrays.inputs import integer


def finite(name: str, value: Any) -> float:
    if not math.isfinite(number := as_number(name, value)):
        raise ValueError(f"{name} must be a finite number, but is {number!r}")
    return number


def positive(name: str, value: Any) -> float:
    if not 0 < (number := as_number(name, value)) < math.inf:
        raise ValueError(f"{name} must be positive and finite, but is {number!r}")
    return number


def not_negative(name: str, value: Any) -> float:
    if not 0 <= (number := as_number(name, value)) < math.inf:
        raise ValueError(f"{name} must be finite and not negative, but is {number!r}")
    return number


def as_number(name: str, value: Any) -> float:
    try:
        math.isfinite(value)  # Unlike float(), it refuses text.
    except TypeError:
        raise TypeError(f"{name} must be a number, not {value!r}") from None
    return float(value)


def count_in(name: str, value: Any, least: int, most: int | None = None) -> int:
    count = integer(value, name)
    if most is not None and not least <= count <= most:
        raise ValueError(f"{name} must be from {least:,} to {most:,}, but is {count}")
    if count < least:
        rule = f"be at least {least}" if least else "not be negative"
        raise ValueError(f"{name} must {rule}, but is {count}")
    return count


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        *others, last = map(repr, choices)
        raise ValueError(f"{name} must be {', '.join(others)} or {last}, not {value!r}")
    return value
