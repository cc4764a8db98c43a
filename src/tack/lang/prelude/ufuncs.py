"""Those of NumPy's functions of numbers that are no operator, and no function of `tack.math`."""

from __future__ import annotations

import math
from typing import Any

from tack.lang import math as real
from tack.lang.decorators import func
from tack.lang.intrinsics import holds_truth, select, type_of


@func
def maximum(a: Any, b: Any) -> Any:
    return select((a >= b) | real.isnan(a), a, b)


@func
def minimum(a: Any, b: Any) -> Any:
    return select((a <= b) | real.isnan(a), a, b)


@func
def clip(a: Any, low: Any, high: Any) -> Any:
    raised = a if low is None else maximum(a, low)
    return raised if high is None else minimum(raised, high)


@func
def sign(x: Any) -> Any:
    one = type_of(x)(1)
    return select(x > 0, one, select(x < 0, -one, abs(x)))


@func
def signbit(x: Any) -> Any:
    return real.copysign(1.0, x) < 0


@func
def heaviside(x: Any, at_zero: Any) -> Any:
    return select(x == 0, at_zero, select(x > 0, 1.0, select(x < 0, 0.0, x)))


@func
def floor(x: Any) -> Any:
    return real.floor(x) if type_of(x).is_float else x


@func
def ceil(x: Any) -> Any:
    return real.ceil(x) if type_of(x).is_float else x


@func
def trunc(x: Any) -> Any:
    return real.copysign(real.floor(abs(x)), x) if type_of(x).is_float else x


@func
def rounded(x: Any, decimals: Any) -> Any:
    scale = 10.0 ** abs(decimals)
    if type_of(x).is_float:
        return real.round(x * scale) / scale if decimals >= 0 else real.round(x / scale) * scale
    return x if decimals >= 0 else type_of(x)(real.round(x / scale) * scale)


@func
def square(x: Any) -> Any:
    return x * x


@func
def reciprocal(x: Any) -> Any:
    return 1 / x if type_of(x.real).is_float else select(abs(x) == 1, x, 0)


@func
def fmod(a: Any, b: Any) -> Any:
    return math.fmod(a, b) if type_of(a + b).is_float else sign(a) * (abs(a) % abs(b))


@func
def add(a: Any, b: Any) -> Any:
    return a | b if holds_truth(a.real) and holds_truth(b.real) else a + b


@func
def logical_and(a: Any, b: Any) -> Any:
    return bool(a) & bool(b)


@func
def logical_or(a: Any, b: Any) -> Any:
    return bool(a) | bool(b)


@func
def logical_xor(a: Any, b: Any) -> Any:
    return bool(a) ^ bool(b)


@func
def logical_not(x: Any) -> Any:
    return not x


@func
def logaddexp(a: Any, b: Any) -> Any:
    return select(a == b, a + math.log(2), maximum(a, b) + real.log1p(real.exp(-abs(a - b))))


@func
def sinc(x: Any) -> Any:
    angle = math.pi * x
    return select(x == 0, 1, real.sin(angle) / angle)


@func
def degrees(x: Any) -> Any:
    return x * (180 / math.pi)


@func
def radians(x: Any) -> Any:
    return x * (math.pi / 180)


@func
def isclose(a: Any, b: Any, rtol: Any, atol: Any) -> Any:
    return (a == b) | (real.isfinite(b) & (abs(a - b) <= atol + rtol * abs(b)))
