"""Round values along a scale, each with its place from 0 to 1 and its label."""

from __future__ import annotations

import math
from decimal import Decimal

_SLACK = 1e-4
"""A limit that is round but for its last bits still gets its tick."""

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def ticks(low: float, high: float, most: int, *, is_log: bool = False) -> list[tuple[float, str]]:
    """At most `most + 1` ticks, whose labels have as many digits as tell each from the next."""
    if not low < high:
        return [(0.5, _minus(f"{low:.7g}"))] if low == high else []
    if not is_log:
        start, span = Decimal(low), Decimal(high) - Decimal(low)
        return [(float((value - start) / span), text) for value, text in _even(low, high, most)]
    first, decades = math.log10(low), math.log10(high) - math.log10(low)
    is_narrow = decades < (0.5 if most >= 5 else 1)
    found = _even(low, high, most) if is_narrow else _powers(first, decades, most)
    return [((float(value.log10()) - first) / decades, text) for value, text in found if value > 0]


def _even(low: float, high: float, most: int) -> list[tuple[Decimal, str]]:
    """Multiples of a round step, with their labels."""
    span = Decimal(high) - Decimal(low)
    unit = Decimal(1).scaleb((span / most).adjusted())
    step = next(unit * m for m in (1, 2, Decimal("2.5"), 5, 10) if unit * m * (most + 1) > span)
    slack = span * Decimal(_SLACK)
    first = math.ceil((Decimal(low) - slack) / step)
    last = math.floor((Decimal(high) + slack) / step)
    values = [k * step.normalize() for k in range(first, last + 1)]
    is_plain = -5 < step.adjusted() < 5 or len(str(max(abs(first), abs(last)))) > 4
    is_plain &= -9 < step.adjusted() < 9
    return [(value, _minus(f"{value:f}") if is_plain else _scientific(value)) for value in values]


def _powers(first: float, decades: float, most: int) -> list[tuple[Decimal, str]]:
    """Some powers of ten, or where those are few, some of their multiples too."""
    stride, slack = math.ceil(decades / most - _SLACK), decades * _SLACK
    digits: tuple[int, ...]
    digits = (1, 2, 5) if 3 * decades <= most + 1 else (1, 3) if decades < 2.5 else (1,)
    if decades < 1:
        digits = (1, 2, 3, 5, 7)
    exponents = range(math.floor(first), math.ceil(first + decades) + 1)
    values = [Decimal(digit).scaleb(e) for e in exponents if e % stride == 0 for digit in digits]
    values = [
        value for value in values if -slack <= float(value.log10()) - first <= decades + slack
    ]
    is_plain = all(-3 <= value.adjusted() <= 3 for value in values)
    return [(v, f"{v:f}" if is_plain else _scientific(v).removeprefix("1×")) for v in values]


def _scientific(value: Decimal) -> str:
    digits, _, exponent = f"{value.normalize():e}".partition("e")
    return f"{_minus(digits)}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}" if value else "0"


def _minus(label: str) -> str:
    return label.replace("-", "−")
