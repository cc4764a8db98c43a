"""gamma and lgamma, both from log |Γ(x)| in extra precision: the sum of a head and a tail."""

from __future__ import annotations

import math

from tack.codegen.llvm.elementary.coefficients import (
    DIGAMMA_2,
    LGAMMA,
    SINC,
    STIRLING,
    STIRLING_LIMIT,
)
from tack.codegen.llvm.elementary.exponential import long_exp
from tack.codegen.llvm.elementary.floats import (
    Float,
    exact_product,
    exact_sum,
    ordered_sum,
    per_type,
    polynomial,
)
from tack.codegen.llvm.elementary.logarithmic import long_log
from tack.lang.decorators import func
from tack.lang.intrinsics import select
from tack.lang.math import copysign, floor, isfinite, round


@func
def gamma(x: Float) -> Float:
    head, tail = _long_lgamma(x)
    result = long_exp(head, tail)
    if x <= 0:
        even = 2 * floor(x * 0.5) == floor(x)
        result = select(even & (x < -1), result, copysign(result, x))
        result = select((x < 0) & (floor(x) == x), math.nan, result)
    return result


@func
def lgamma(x: Float) -> Float:
    head, tail = _long_lgamma(x)
    return select(isfinite(head), head + tail, head)


@func
def _long_lgamma(x: Float) -> tuple[Float, Float]:
    """Where the head is infinite, the tail may be anything."""
    head, tail = _unreflected(select(x < -0.5, -x, x))
    if x < -0.5:
        # Euler's reflection: Γ(x) Γ(-x) = -π / (x sin πx).
        rest = abs(x - round(x))
        square = rest * rest
        product, lost = exact_product(-x, rest)
        curve = product * (square * polynomial(square, per_type(x, SINC))) + lost
        log_head, log_tail = _log_of_sum(*ordered_sum(product, curve))
        head, lost = exact_sum(-head, -log_head)
        head, tail = select(rest > 0, head, math.inf), lost - tail - log_tail
    return head, tail


@func
def _unreflected(x: Float) -> tuple[Float, Float]:
    """From -1/2 on. Under 9/2, Γ(x + 1) = x Γ(x) leads to within 1/2 of 2 in at most two steps."""
    whole, large = round(x), x > 4.5
    # The steps' factors are `lowest` and, if there are two, `lowest + 1`.
    lowest = select(large | (whole < 2), x, select(whole == 2, 1.0, x - whole + 2))
    square, square_tail = exact_product(lowest, select((whole == 0) | (whole == 4), lowest, 0.0))
    product, lost = exact_sum(lowest, square)
    log_head, log_tail = _log_of_sum(select(large, x, product), lost + square_tail)

    near_head, near_tail = _near_two(x - whole)
    side = select(whole < 2, -1.0, 1.0)
    head, lost = exact_sum(near_head, side * log_head)
    tail = side * log_tail + (near_tail + lost)
    far_head, far_tail = _stirling(x, log_head, log_tail)
    return select(large, far_head, head), select(large, far_tail, tail)


@func
def _near_two(rest: Float) -> tuple[Float, Float]:
    """log Γ(2 + rest)."""
    first, first_tail = per_type(rest, DIGAMMA_2)
    slope, slope_tail = ordered_sum(first, rest * polynomial(rest, per_type(rest, LGAMMA)))
    head, lost = exact_product(rest, slope)
    return head, rest * (slope_tail + first_tail) + lost


@func
def _stirling(x: Float, log_head: Float, log_tail: Float) -> tuple[Float, Float]:
    """(x - ½)(log x - 1) + log √(2π) - ½, and a series in 1/x."""
    reciprocal = 1 / x
    limit, limit_tail = per_type(x, STIRLING_LIMIT)
    series = reciprocal * polynomial(reciprocal * reciprocal, per_type(x, STIRLING))
    small, small_tail = ordered_sum(limit, series + limit_tail)
    product, product_tail = exact_product(x - 0.5, log_head - 1)
    head, lost = ordered_sum(product, small)
    return head, (x - 0.5) * log_tail + (product_tail + lost + small_tail)


@func
def _log_of_sum(head: Float, tail: Float) -> tuple[Float, Float]:
    """log |head + tail|."""
    log_head, log_tail = long_log(abs(head))
    return log_head, log_tail + tail / head
