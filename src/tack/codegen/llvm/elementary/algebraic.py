"""cbrt, hypot and fmod, which are algebraic but must take care at the ends of the range."""

from __future__ import annotations

import math

from tack.codegen.llvm.elementary.coefficients import CBRT
from tack.codegen.llvm.elementary.exponential import nearest_whole
from tack.codegen.llvm.elementary.floats import (
    FRACTION_BITS,
    Float,
    bits_of,
    from_bits,
    per_type,
    polynomial,
    split,
)
from tack.codegen.llvm.elementary.logarithmic import decompose
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import has_fma, select, type_of
from tack.lang.math import copysign, floor, isfinite, isinf, sqrt
from tack.lang.types import f64

_RESCALE = constant((2.0**96, 2.0**768))
"""Brings a number from either end of the range to where its square is a normal float."""


@func
def cbrt(x: Float) -> Float:
    """One step of Halley's method, from a guess so short that its square is exact."""
    exponent, fraction = decompose(abs(x))
    thirds, shifted = nearest_whole(exponent, 1 / 3)
    left = exponent - 3 * thirds
    above, below = (2.0, 2 ** (1 / 3)), (0.5, 0.5 ** (1 / 3))
    scale, scale_root = select(left > 0, above, select(left < 0, below, (1.0, 1.0)))
    cube = (1 + fraction) * scale
    guess, _ = split((fraction * polynomial(fraction, per_type(x, CBRT)) + 1) * scale_root)
    excess = guess * guess * guess - cube
    root = guess - guess * excess / (3 * cube + 2 * excess)
    power = from_bits(bits_of(shifted) << per_type(x, FRACTION_BITS))
    return select(isfinite(exponent), copysign(root * power, x), x)


@func
def hypot(x: Float, y: Float) -> Float:
    total, unit = _sum_of_squares(x, y), type_of(x)(1)
    large = per_type(x, _RESCALE)
    if not (total > 1 / large) & (total < math.inf):
        unit, scale = select(total < 1, (1 / large, large), (large, 1 / large))
        total = select(isinf(x) | isinf(y), math.inf, _sum_of_squares(x * scale, y * scale))
    return sqrt(total) * unit


@func
def _sum_of_squares(x: Float, y: Float) -> Float:
    """Not fused, so that the order of the two makes no difference."""
    first, second = x * x, y * y
    return first + second


@func
def fmod(x: Float, y: Float) -> Float:
    """Long division, in digits as wide as can be multiplied exactly. Most quotients have one."""
    type = type_of(x) if has_fma() else f64
    base = 2.0 ** (per_type(x, FRACTION_BITS) if has_fma() else 25)
    rest, divisor = type(abs(x)), type(abs(y))
    if (rest > divisor * base) & (divisor > 0) & (rest < math.inf):
        multiple = divisor
        while rest > multiple * base:
            multiple *= base
        while multiple > divisor:
            rest = _remainder(rest, multiple)
            multiple *= 1 / base
    return copysign(type_of(x)(_remainder(rest, divisor)), x)


@func
def _remainder(a: Float, b: Float) -> Float:
    """For a quotient of one digit. Rounding can make that one too high, but never too low."""
    quotient = floor(a / b)
    rest = a
    for part in (b,) if has_fma() else split(b):
        rest = rest - quotient * part
    return select(a < b, a, select(rest < 0, rest + b, rest))
