"""Math for kernels. Everything works on numbers, and on vectors and matrices by component."""

from __future__ import annotations

from typing import Any, TypeVar

from tack.lang.decorators import func
from tack.lang.intrinsics import select, type_of
from tack.lang.math import (
    abs,
    acos,
    asin,
    atan,
    atan2,
    ceil,
    copysign,
    cos,
    cosh,
    exp,
    exp2,
    floor,
    hypot,
    isfinite,
    isinf,
    isnan,
    log,
    log2,
    log10,
    max,
    min,
    popcount,
    pow,
    round,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    trailing_zeros,
)

__all__ = [
    "abs",
    "acos",
    "asin",
    "atan",
    "atan2",
    "ceil",
    "clamp",
    "copysign",
    "cos",
    "cosh",
    "exp",
    "exp2",
    "floor",
    "fract",
    "hypot",
    "isfinite",
    "isinf",
    "isnan",
    "log",
    "log2",
    "log10",
    "max",
    "min",
    "mix",
    "popcount",
    "pow",
    "round",
    "sign",
    "sin",
    "sinh",
    "smoothstep",
    "sqrt",
    "step",
    "tan",
    "tanh",
    "trailing_zeros",
]

T = TypeVar("T")


@func
def clamp(x: T, low: Any, high: Any) -> T:
    """`x` limited to the range from `low` to `high`. NaN gives `low`."""
    limited: T = min(max(x, low), high)
    return limited


@func
def mix(a: Any, b: Any, t: Any) -> Any:
    """The blend that is exactly `a` at `t = 0` and exactly `b` at `t = 1`."""
    return a * (1 - t) + b * t


@func
def fract(x: Any) -> Any:
    """`x - floor(x)`."""
    return x - floor(x)


@func
def step(edge: Any, x: Any) -> Any:
    """0.0 where `x` is under `edge`, and 1.0 elsewhere."""
    return select(x < edge, 0.0, 1.0)


@func
def smoothstep(low: Any, high: Any, x: Any) -> Any:
    """Rises from 0 at `low` to 1 at `high` along a cubic that is level at both."""
    t = clamp((x - low) / (high - low), 0.0, 1.0)
    return t * t * (3 - 2 * t)


@func
def sign(x: Any) -> Any:
    """-1, 0 or 1, in the type of `x`. A zero or NaN stays as it is."""
    one = type_of(x)(1)
    return select(x > 0, one, select(x < 0, -one, x))
