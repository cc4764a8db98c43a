"""Round values along a scale, each with its place from 0 to 1 and its label."""

from __future__ import annotations

import itertools
import math
from decimal import Context, Decimal

_SLACK = 1e-4
"""A limit that is round but for its last bits still gets its tick."""

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def ticks_with_ends(
    low: float, high: float, most: int, gap: float, *, is_log: bool = False
) -> list[tuple[float, str]]:
    """The limits, and the round ticks that are at least `gap` of the scale from both."""
    if not low < high:
        return ticks(low, high, most)
    found = _round_values(low, high, most, is_log)
    # A limit is written as the others are.
    labels = {value: label for _, value, label in found}
    limits = [_rounded(limit, Decimal(high) - Decimal(low)) for limit in (low, high)]
    has_powers = any(_has_power(label) for label in labels.values())
    first, last = (labels.get(v) or (_scientific(v) if has_powers else _plain(v)) for v in limits)
    inner = [(place, label) for place, _, label in found if gap <= place <= 1 - gap]
    return [(0.0, first), *inner, (1.0, last)]


def ticks(low: float, high: float, most: int, *, is_log: bool = False) -> list[tuple[float, str]]:
    """At most `most + 1` ticks, whose labels have as many digits as tell each from the next."""
    if not low < high:
        return [(0.5, _label(_rounded(low, abs(Decimal(low)) / 10**4)))] if low == high else []
    return [(place, label) for place, _, label in _round_values(low, high, most, is_log)]


def round_origin(low: float, high: float) -> Decimal:
    """A round value at or under `low`, from which the values up to `high` have few digits."""
    step = Decimal(1).scaleb(math.ceil(math.log10(high - low) - _SLACK))
    return math.floor(Decimal(low) / step + Decimal(_SLACK)) * step


def measured_from(title: str, origin: Decimal) -> str:
    """What to call a coordinate that is measured from an origin, as in x − 512340."""
    return f"{title} {'+' if origin < 0 else '−'} {_plain(abs(origin))}" if origin else title


def labels_of(values: list[float]) -> list[str]:
    """Labels for rising values, in one notation, with the digits that tell each from the next."""
    gaps = [Decimal(b) - Decimal(a) for a, b in itertools.pairwise(values)]
    rounded = [_rounded(v, gap) for v, gap in zip(values, [*gaps, gaps[-1]], strict=True)]
    plain, scientific = [*map(_plain, rounded)], [*map(_scientific, rounded)]
    is_long = max(map(len, plain)) > max(map(len, scientific)) + 2
    return scientific if is_long or any(map(_has_power, plain)) else plain


def _round_values(
    low: float, high: float, most: int, is_log: bool
) -> list[tuple[float, Decimal, str]]:
    """Each tick's place, value and label."""
    if not is_log:
        start, span = Decimal(low), Decimal(high) - Decimal(low)
        return [(float((v - start) / span), v, text) for v, text in _even(low, high, most)]
    first, decades = math.log10(low), math.log10(high) - math.log10(low)
    is_narrow = decades < (0.5 if most >= 5 else 1)
    found = _even(low, high, most) if is_narrow else _powers(first, decades, most)
    return [((float(v.log10()) - first) / decades, v, text) for v, text in found if v > 0]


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
    """Some powers of ten, or where they are few, some of their multiples too."""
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


def _rounded(limit: float, span: Decimal) -> Decimal:
    """A limit to four digits, or to as many as place it within 1/200 of the span.

    An integer keeps all its digits.
    """
    value = Decimal(limit)
    if isinstance(limit, int):
        return value
    return Context(max(4, value.adjusted() - span.adjusted() + 3)).normalize(value)


def _label(value: Decimal) -> str:
    """A value in plain digits, unless those would be mostly zeros."""
    plain, scientific = _minus(f"{value:f}") if value else "0", _scientific(value)
    return plain if value.adjusted() > -5 and len(plain) <= len(scientific) + 2 else scientific


def _plain(value: Decimal) -> str:
    """A value in plain digits, unless it is a mere trace."""
    return _label(value) if value.adjusted() < 0 else _minus(f"{value:f}")


def _has_power(label: str) -> bool:
    return not label.replace("−", "").isascii()


def _scientific(value: Decimal) -> str:
    digits, _, exponent = f"{value.normalize():e}".partition("e")
    return f"{_minus(digits)}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}" if value else "0"


def _minus(label: str) -> str:
    return label.replace("-", "−")
