"""The logarithms: the exponent's share, plus the logarithm of a number near 1.

The inverse hyperbolic functions are logarithms too.
"""

from __future__ import annotations

import math

from tack.codegen.llvm.elementary.coefficients import (
    LN_2,
    LOG10_2,
    LOG_F32,
    LOG_F64,
    LONG_LOG,
    TWO_THIRDS,
)
from tack.codegen.llvm.elementary.floats import (
    BIAS,
    FRACTION_BITS,
    Float,
    bits_of,
    exact_product,
    from_bits,
    ordered_sum,
    per_type,
    polynomial,
)
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import bitcast, select, type_of
from tack.lang.math import copysign, isfinite, sqrt
from tack.lang.types import f32, i32, i64

_LOG2_E = constant(math.log2(math.e))
_LOG10_E = constant(math.log10(math.e))

_HUGE = constant(2.0**60)
"""Beside this 1 is negligible, and its square is still finite."""


@func
def log(x: Float) -> Float:
    exponent, fraction = decompose(x)
    factor, series = _curvature(fraction)
    return exponent * math.log(2) + (factor * series + fraction)


@func
def log2(x: Float) -> Float:
    exponent, fraction = decompose(x)
    factor, series = _curvature(fraction)
    return exponent + (fraction * _LOG2_E + factor * _LOG2_E * series)


@func
def log10(x: Float) -> Float:
    exponent, fraction = decompose(x)
    head, tail = per_type(x, LOG10_2)
    factor, series = _curvature(fraction)
    small = factor * _LOG10_E * series + exponent * tail
    return exponent * head + (fraction * _LOG10_E + small)


@func
def log1p(x: Float) -> Float:
    return copysign(_log1p_doubled(x, 0.0), x)


@func
def asinh(x: Float) -> Float:
    size, huge = abs(x), abs(x) > _HUGE
    excess = size + x * x / (1 + sqrt(x * x + 1))
    return copysign(_log1p_doubled(select(huge, size, excess), type_of(x)(huge)), x)


@func
def acosh(x: Float) -> Float:
    over, huge = select(x < 1, math.nan, x - 1), x > _HUGE
    excess = over + sqrt(over * over + (over + over))
    return _log1p_doubled(select(huge, x, excess), type_of(x)(huge))


@func
def atanh(x: Float) -> Float:
    size = abs(x)
    small = size < 0.5
    ratio = select(small, size * size, size) / (1 - size)
    return copysign(0.5 * _log1p_doubled(2 * select(small, size + ratio, ratio), 0.0), x)


@func
def long_log(x: Float) -> tuple[Float, Float]:
    """log x with about 11 extra bits, as a sum: n log 2 + 2s + s³ (⅔ + ...), for s = f/(2 + f)."""
    exponent, f = decompose(x)
    reciprocal = 1 / (2 + f)
    s = f * reciprocal
    product, lost = exact_product(s, f)
    s_tail = (f - 2 * s - product - lost) * reciprocal

    square, square_tail = exact_product(s, s)
    cube, cube_tail = exact_product(square, s)
    first, first_tail = per_type(x, TWO_THIRDS)
    series, series_tail = ordered_sum(first, square * polynomial(square, per_type(x, LONG_LOG)))
    higher, tail = exact_product(cube, series)
    tail = tail + cube * (series_tail + first_tail) + series * (square_tail * s + cube_tail)
    # The tail of s counts by the derivative, 2 / (1 - s²).
    tail = tail + 2 * s_tail * (square * square + square + 1)

    ln2_head, ln2_tail = per_type(x, LN_2)
    head, first_loss = ordered_sum(2 * s, higher)
    head, second_loss = ordered_sum(exponent * ln2_head, head)
    return head, exponent * ln2_tail + (tail + first_loss + second_loss)


@func
def decompose(x: Float) -> tuple[Float, Float]:
    """The n and f for which x = 2^n (1 + f), with 1 + f between √½ and √2.

    Where the logarithm is infinite or NaN, so is n, and f is finite.
    """
    type, place = type_of(x), per_type(x, FRACTION_BITS)
    offset = type(2**place + per_type(x, BIAS))
    # One integer comparison finds all that is not positive, normal and finite.
    if bitcast(bits_of(x) + 2**place, i32 if type is f32 else i64) < 2 * 2**place:
        offset = select(x > 0, offset + 64, select(x == 0, math.inf, math.nan))
        offset = select(x == math.inf, -x, offset)
        x *= 2.0**64
    lowest = bits_of(type(math.sqrt(0.5)))
    moved = bits_of(x) + (bits_of(type(1)) - lowest)
    # Few processors convert 64-bit integers in lanes, so the exponent is set into a float's bits.
    exponent = from_bits(moved >> place | bits_of(type(2**place))) - offset
    return exponent, from_bits((moved & 2**place - 1) + lowest) - 1


@func
def _log1p_doubled(x: Float, times: Float) -> Float:
    """log(1 + x) + times log 2. What rounding 1 + x loses counts by the derivative."""
    total = 1 + x
    exponent, fraction = decompose(total)
    lost = select(isfinite(exponent), (x - (total - 1)) / total, 0.0)
    factor, series = _curvature(fraction)
    return (exponent + times) * math.log(2) + (factor * series + lost + fraction)


@func
def _curvature(f: Float) -> tuple[Float, Float]:
    """Two factors of log(1 + f) - f. For f64, a division saves two thirds of the polynomial."""
    if type_of(f) is f32:
        return f * f, polynomial(f, LOG_F32)
    ratio = f / (2 + f)
    square = ratio * ratio
    return ratio, square * polynomial(square, LOG_F64) - f
