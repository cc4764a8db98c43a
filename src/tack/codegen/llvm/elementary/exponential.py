"""exp, exp2, expm1 and the hyperbolic functions: a whole power of two, times a number near 1."""

from __future__ import annotations

import math

from tack.codegen.llvm.elementary.coefficients import EXP, EXP2, EXPM1, LN_2, SINH
from tack.codegen.llvm.elementary.floats import (
    BIAS,
    FRACTION_BITS,
    Float,
    bits_of,
    from_bits,
    ordered_sum,
    per_type,
    polynomial,
)
from tack.codegen.llvm.elementary.trigonometric import tangent_excess
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import select
from tack.lang.math import copysign

_SHIFT = constant((1.5 * 2**23 + 127, 1.5 * 2**52 + 1023))
"""Adding this rounds a float to a whole n, and leaves the exponent field of 2^n in its low bits."""


@func
def exp(x: Float) -> Float:
    return _exp_halved(x, 0)


@func
def exp2(x: Float) -> Float:
    whole, shifted = nearest_whole(x, 1.0)
    rest = x - whole
    return times_power(rest * polynomial(rest, per_type(x, EXP2)), shifted)


@func
def expm1(x: Float) -> Float:
    whole, shifted = nearest_whole(x, 1 / math.log(2))
    head, tail = per_type(x, LN_2)
    rest, rest_tail = ordered_sum(x - whole * head, -whole * tail)
    curve = rest * rest * polynomial(rest, per_type(x, EXPM1)) + rest_tail
    power = from_bits(bits_of(shifted) << per_type(x, FRACTION_BITS))
    result = curve * power + (rest * power + (power - 1))
    if abs(x) > 64:
        result = times_power(rest + curve, shifted) - 1
    return copysign(result, x)


@func
def sinh(x: Float) -> Float:
    size, square = abs(x), x * x
    half = _exp_halved(size, 1)
    small = size * square * polynomial(square, per_type(x, SINH)) + size
    return copysign(select(size < 1, small, half - 0.25 / half), x)


@func
def cosh(x: Float) -> Float:
    half = _exp_halved(abs(x), 1)
    return half + 0.25 / half


@func
def tanh(x: Float) -> Float:
    size = abs(x)
    small = size < 0.625
    above, below = tangent_excess(-x * x)
    ratio = select(small, above, 2.0) / select(small, below, exp(2 * size) + 1)
    return copysign(select(small, size * ratio + size, 1 - ratio), x)


@func
def long_exp(head: Float, tail: Float) -> Float:
    """exp(head + tail), rounded so late that a result which a float can hold comes out exactly."""
    whole, shifted = nearest_whole(head, 1 / math.log(2))
    ln2_head, ln2_tail = per_type(head, LN_2)
    rest, rest_tail = ordered_sum(head - whole * ln2_head, tail - whole * ln2_tail)
    curve = rest * rest * polynomial(rest, per_type(head, EXP)) + (rest_tail * rest + rest_tail)
    return times_power(rest + curve, shifted)


@func
def nearest_whole(x: Float, factor: Float) -> tuple[Float, Float]:
    """The whole number n nearest to `x * factor`, and n + `_SHIFT` for `times_power`."""
    shift = per_type(x, _SHIFT)
    shifted = x * factor + shift
    return shifted - shift, shifted


@func
def times_power(excess: Float, shifted: Float) -> Float:
    """(1 + excess) 2^n. Where n is far out of range, the excess may be anything."""
    bias, place = per_type(shifted, BIAS), per_type(shifted, FRACTION_BITS)
    whole, exponent = shifted - per_type(shifted, _SHIFT), bits_of(shifted)
    power = from_bits(exponent << place)
    result = excess * power + power
    if abs(whole) >= bias:
        # No float is 2^n, but two are its factors.
        exponent += bias
        half = exponent >> 1
        result = (excess + 1) * from_bits(half << place) * from_bits(exponent - half << place)
        result = select(abs(whole) < 1.5 * bias, result, select(whole > 0, math.inf, 0.0))
    return result


@func
def _exp_halved(x: Float, times: int) -> Float:
    """exp x over a power of two, which may be finite where exp x is not."""
    whole, shifted = nearest_whole(x, 1 / math.log(2))
    head, tail = per_type(x, LN_2)
    rest = x - whole * head - whole * tail
    excess = rest * rest * polynomial(rest, per_type(x, EXP)) + rest
    return times_power(excess, shifted - times)
