"""pow, as exp(y log x). That magnifies the logarithm's error, so it is kept to extra precision."""

from __future__ import annotations

import math

from tack.codegen.llvm.elementary.coefficients import POW_EXP2_F32, POW_LOG2_F32
from tack.codegen.llvm.elementary.exponential import long_exp, nearest_whole, times_power
from tack.codegen.llvm.elementary.floats import Float, exact_product, polynomial
from tack.codegen.llvm.elementary.logarithmic import decompose, long_log
from tack.lang.decorators import func
from tack.lang.intrinsics import select, type_of
from tack.lang.math import copysign, floor, isfinite, isinf
from tack.lang.types import f32, f64


@func
def pow(x: Float, y: Float) -> Float:
    result = _pow_f32(abs(x), y) if type_of(x) is f32 else _pow_f64(abs(x), y)
    if not (x > 0) & isfinite(x) & isfinite(y):
        whole = floor(y) == y
        odd = whole & (2 * floor(y * 0.5) != y)
        result = select(odd, copysign(result, x), result)
        result = select((x < 0) & isfinite(x) & (not whole), math.nan, result)
        result = select((y == 0) | (x == 1) | ((x == -1) & isinf(y)), 1.0, result)
    return result


@func
def _pow_f32(x: Float, y: Float) -> Float:
    exponent, fraction = decompose(x)
    ratio = f64(fraction) / (2 + f64(fraction))
    power = f64(y) * (ratio * polynomial(ratio * ratio, POW_LOG2_F32) + f64(exponent))
    whole, shifted = nearest_whole(f32(power), 1.0)
    rest = power - f64(whole)
    return times_power(f32(rest * polynomial(rest, POW_EXP2_F32)), shifted)


@func
def _pow_f64(x: Float, y: Float) -> Float:
    log_head, log_tail = long_log(x)
    power, lost = exact_product(y, log_head)
    return long_exp(power, y * log_tail + lost)
