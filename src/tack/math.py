"""Math for kernels. A function of numbers works on vectors and matrices too, by component."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from tack.lang.decorators import func
from tack.lang.intrinsics import in_kernel, require, select, shape_of, type_of
from tack.lang.math import (
    abs,
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cbrt,
    ceil,
    copysign,
    cos,
    cosh,
    degrees,
    erf,
    erfc,
    exp,
    exp2,
    expm1,
    floor,
    gamma,
    hypot,
    isfinite,
    isinf,
    isnan,
    lgamma,
    log,
    log1p,
    log2,
    log10,
    max,
    min,
    popcount,
    pow,
    radians,
    round,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    trailing_zeros,
    trunc,
)
from tack.lang.prelude import methods

__all__ = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "clamp",
    "copysign",
    "cos",
    "cosh",
    "cross",
    "degrees",
    "distance",
    "dot",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "fract",
    "gamma",
    "hypot",
    "isfinite",
    "isinf",
    "isnan",
    "length",
    "lgamma",
    "log",
    "log1p",
    "log2",
    "log10",
    "max",
    "min",
    "mix",
    "normalize",
    "popcount",
    "pow",
    "radians",
    "reflect",
    "round",
    "saturate",
    "sign",
    "sin",
    "sinh",
    "smoothstep",
    "sqrt",
    "step",
    "tan",
    "tanh",
    "trailing_zeros",
    "trunc",
]

T = TypeVar("T")


@func
def clamp(x: T, low: Any, high: Any) -> T:
    """`x` limited to the range from `low` to `high`. NaN gives `low`."""
    limited: T = min(max(x, low), high)
    return limited


@func
def saturate(x: T) -> T:
    """`x` limited to the range from 0 to 1. NaN gives 0."""
    return clamp(x, 0, 1)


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


@func
def dot(a: Any, b: Any) -> Any:
    """The dot product of two vectors."""
    require(_are_vectors(a, b), "dot needs two vectors of one size")
    return _operand(a) @ _operand(b)


@func
def cross(a: Any, b: Any) -> Any:
    """The cross product: a vector for three components, a number for two."""
    require(_are_vectors(a, b), "cross needs two vectors of 2 components, or two of 3")
    return _operand(methods.cross(a, b))


@func
def length(v: Any) -> Any:
    """The Euclidean length of a vector."""
    require(_are_vectors(v), "length needs a vector")
    return methods.norm(_floats(v))


@func
def distance(a: Any, b: Any) -> Any:
    """The Euclidean distance between two points."""
    require(_are_vectors(a, b), "distance needs two vectors of one size")
    return length(_floats(a) - _floats(b))


@func
def normalize(v: Any) -> Any:
    """The vector over its length. A zero vector gives NaN."""
    require(_are_vectors(v), "normalize needs a vector")
    return methods.normalized(_floats(v))


@func
def reflect(v: Any, normal: Any) -> Any:
    """The direction of `v` after it bounces off a plane. `normal` must have length 1."""
    require(_are_vectors(v, normal), "reflect needs two vectors of one size")
    return _operand(v) - 2 * dot(normal, v) * _operand(normal)


@func
def _are_vectors(first: Any, *others: Any) -> bool:
    return len(shape_of(first)) == 1 and all(shape_of(x) == shape_of(first) for x in others)


@func
def _operand(v: Any) -> Any:
    """On the host a vector may be a tuple or a list, which has no arithmetic."""
    return v if in_kernel() else np.asarray(v)


@func
def _floats(v: Any) -> Any:
    """Integers' squares and differences could wrap around."""
    return float(v) if in_kernel() else np.asarray(v) * 1.0
