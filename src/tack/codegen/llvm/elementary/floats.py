"""What the functions share: the two formats, their bits, polynomials and exact arithmetic."""

from __future__ import annotations

from typing import Any, TypeAlias

from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import bitcast, has_fma, type_of
from tack.lang.types import f32, f64, u32, u64

Float: TypeAlias = Any
"""An f32 or an f64."""

Bits: TypeAlias = Any
"""The u32 or u64 that has a float's bits."""

FRACTION_BITS = constant((23, 52))
BIAS = constant((127, 1023))

ROUNDER = constant((1.5 * 2**23, 1.5 * 2**52))
"""Adding this rounds a small float to a whole number, which is then the sum's low bits."""


@func
def per_type(x: Float, pair: Any) -> Any:
    """The first of a pair if `x` is an f32, and the second if it is an f64."""
    return pair[type_of(x).bits // 64]


@func
def bits_of(x: Float) -> Bits:
    return bitcast(x, u32 if type_of(x) is f32 else u64)


@func
def from_bits(bits: Bits) -> Float:
    return bitcast(bits, f32 if type_of(bits) is u32 else f64)


@func
def polynomial(x: Float, coefficients: Any) -> Float:
    """Horner's rule. A long polynomial goes by pairs of terms, to halve the chain of waits."""
    count, total = len(coefficients), coefficients[-1]
    if count <= 4:
        for k in (*range(count - 2, -1, -1),):
            total = total * x + coefficients[k]
        return total
    square = x * x
    if count % 2 == 0:
        total = total * x + coefficients[-2]
    for k in (*range((count - 3) // 2 * 2, -1, -2),):
        total = total * square + (coefficients[k + 1] * x + coefficients[k])
    return total


@func
def split(x: Float) -> tuple[Float, Float]:
    """A float as the sum of its first bits and its last: 12 and 12, or for an f64 26 and 27."""
    last = per_type(x, (12, 27))
    head = from_bits(bits_of(x) >> last << last)
    return head, x - head


@func
def exact_product(a: Float, b: Float) -> tuple[Float, Float]:
    """The rounded product, and what the rounding lost (Dekker)."""
    product = a * b
    if has_fma():
        return product, a * b - product
    (a_head, a_tail), (b_head, b_tail) = split(a), split(b)
    return product, a_head * b_head - product + a_head * b_tail + a_tail * b_head + a_tail * b_tail


@func
def exact_sum(a: Float, b: Float) -> tuple[Float, Float]:
    """The rounded sum, and what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@func
def ordered_sum(large: Float, small: Float) -> tuple[Float, Float]:
    """`exact_sum` in half the steps, where the first is zero or has the greater magnitude."""
    total = large + small
    return total, (large - total) + small
