"""erf and erfc: a polynomial near zero, and elsewhere exp(-x²) over a little more than √π x."""

from __future__ import annotations

from tack.codegen.llvm.elementary.coefficients import ERF, ERFC, LOG_ROOT_PI
from tack.codegen.llvm.elementary.exponential import long_exp
from tack.codegen.llvm.elementary.floats import (
    Float,
    exact_product,
    exact_sum,
    per_type,
    polynomial,
)
from tack.lang.decorators import func
from tack.lang.intrinsics import select
from tack.lang.math import copysign


@func
def erf(x: Float) -> Float:
    # From 6 on the result rounds to 1, and stopping there keeps the exponential off its rare path.
    far = 1 - _upper_tail(select(abs(x) > 6, 6.0, abs(x)))
    return copysign(select(abs(x) < 0.5, x * _excess(x) + x, far), x)


@func
def erfc(x: Float) -> Float:
    limit = select(x < 0, 6.0, 28.0)
    tail = _upper_tail(select(abs(x) > limit, limit, abs(x)))
    return select(abs(x) < 0.5, 1 - x - x * _excess(x), select(x < 0, 2 - tail, tail))


@func
def _excess(x: Float) -> Float:
    """(erf x)/x - 1, up to 1/2."""
    return polynomial(x * x, per_type(x, ERF))


@func
def _upper_tail(x: Float) -> Float:
    """erfc x from 1/2 to 28, where it is 0. The exponential would magnify a rounding of x²."""
    square, square_tail = exact_product(x, x)
    offset, offset_tail = per_type(x, LOG_ROOT_PI)
    power, lost = exact_sum(square, offset)
    bell = long_exp(-power, -(lost + square_tail + offset_tail))
    return bell / (x + polynomial((x - 3) / (x + 3), per_type(x, ERFC)))
