"""Sums and extremes over every component of a stored or computed array of one dimension."""

from __future__ import annotations

import math
from typing import Any

from tack.lang.decorators import func
from tack.lang.intrinsics import shape_of, type_of
from tack.lang.math import isnan
from tack.lang.prelude.methods import components
from tack.lang.types import RecordType, bool_, i64, u64
from tack.runtime.kernel import kernel

_MAX_EXACT = 1 << 31
"""This many 32-bit numbers cannot overflow a 64-bit sum."""


def total(values: Any) -> Any:
    _refuse_records(values)
    if values.dtype.scalar.is_complex:
        return _complex_sum(values)
    if values.dtype.scalar.is_float:
        return _float_sum(values)
    length, most = len(values), _MAX_EXACT // values.dtype.size
    runs = [(start, min(start + most, length)) for start in range(0, length, most)]
    return sum((high << 32) + low for high, low in (_halves_sum(values, *run) for run in runs))


def mean(values: Any) -> Any:
    count: int = len(values) * values.dtype.size
    return total(values) / count if count else math.nan


def lowest(values: Any) -> Any:
    return _extreme(values, min)


def highest(values: Any) -> Any:
    return _extreme(values, max)


def extent(values: Any) -> tuple[Any, Any]:
    """The lowest and the highest of some values, or NaN twice if there is one."""
    low, high, has_nan = _extent(values)
    return (math.nan, math.nan) if has_nan else (low, high)


def _extreme(values: Any, pick: Any) -> Any:
    _refuse_records(values)
    if values.dtype.scalar.is_complex:
        raise TypeError(
            f"complex numbers have no {pick.__name__}(): use the array's .real or .imag"
        )
    if not len(values):
        raise ValueError(f"an empty array has no {pick.__name__}()")
    extreme = pick(extent(values))
    return bool(extreme) if values.dtype.scalar is bool_ else extreme


def _refuse_records(values: Any) -> None:
    if isinstance(values.dtype, RecordType):
        raise TypeError("a structured array has no sum or extreme: pick a field, as in a[name]")


@func
def numbers_in(element: Any) -> Any:
    return components(element) if shape_of(element) else [element]


@kernel
def _float_sum(values: Any) -> float:
    result = 0.0
    for i in range(len(values)):
        for number in numbers_in(values[i]):
            result += number
    return result


@kernel
def _complex_sum(values: Any) -> complex:
    result = 0j
    for i in range(len(values)):
        result += values[i]
    return result


@kernel
def _halves_sum(values: Any, start: int, stop: int) -> tuple[int, int]:
    """The sums of what is over and under bit 32, from which Python makes the exact total."""
    high, low = i64(0), i64(0)
    for i in range(start, stop):
        for number in numbers_in(values[i]):
            if type_of(number).bits == 64:
                high += i64(number >> 32)
                low += i64(u64(number) & 0xFFFF_FFFF)
            else:
                low += number
    return high, low


@kernel
def _extent(values: Any) -> tuple[Any, Any, int]:
    low = high = numbers_in(values[0])[0]
    has_nan = 0
    for i in range(len(values)):
        for number in numbers_in(values[i]):
            low = min(low, number)
            high = max(high, number)
            has_nan = max(has_nan, isnan(number))
    return low, high, has_nan
