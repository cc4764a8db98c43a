"""The math functions that the compiler knows. On the host they are NumPy's, or else Python's."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def _unary(name: str, on_host: Callable[[Any], Any], doc: str) -> Callable[[T], T]:
    def function(x: Any, /) -> Any:
        return on_host(x)

    return _declare(function, name, doc)


def _binary(name: str, on_host: np.ufunc, doc: str) -> Callable[[Any, Any], Any]:
    def function(a: Any, b: Any, /) -> Any:
        return on_host(a, b)

    return _declare(function, name, doc)


def _declare(function: Callable[..., Any], name: str, doc: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    MATH_FUNCTIONS[name] = function
    return function


def _popcount(x: Any) -> Any:
    """NumPy's own counts the bits of a negative number's magnitude."""
    whole = np.asarray(x)
    return np.bitwise_count(whole.view(f"u{whole.itemsize}")).astype(whole.dtype)


def _trailing_zeros(x: Any) -> Any:
    return _popcount(np.invert(x) & np.subtract(x, 1))


def _by_element(function: Callable[[float], float]) -> Callable[[Any], Any]:
    """A function of one float, made to treat arrays and their types as NumPy's functions do."""
    each = np.vectorize(function, otypes=[np.float64])

    def on_host(x: Any) -> Any:
        with np.errstate(all="ignore"):
            return each(x).astype(np.result_type(np.asarray(x), np.float16))[()]

    return on_host


def _gamma(x: float) -> float:
    """Python's own raises an error where C's gives an infinity or NaN."""
    try:
        return math.gamma(x)
    except OverflowError:
        return math.copysign(math.inf, x)
    except ValueError:
        return math.copysign(math.inf, x) if x == 0 else math.nan


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (OverflowError, ValueError):
        return math.inf


MATH_FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""By name. A kernel sees these names without importing them."""

sqrt = _unary("sqrt", np.sqrt, "The square root.")
sin = _unary("sin", np.sin, "The sine of an angle in radians.")
cos = _unary("cos", np.cos, "The cosine of an angle in radians.")
tan = _unary("tan", np.tan, "The tangent of an angle in radians.")
asin = _unary("asin", np.arcsin, "The inverse sine, in radians.")
acos = _unary("acos", np.arccos, "The inverse cosine, in radians.")
atan = _unary("atan", np.arctan, "The inverse tangent, in radians.")
sinh = _unary("sinh", np.sinh, "The hyperbolic sine.")
cosh = _unary("cosh", np.cosh, "The hyperbolic cosine.")
tanh = _unary("tanh", np.tanh, "The hyperbolic tangent.")
asinh = _unary("asinh", np.arcsinh, "The inverse hyperbolic sine.")
acosh = _unary("acosh", np.arccosh, "The inverse hyperbolic cosine.")
atanh = _unary("atanh", np.arctanh, "The inverse hyperbolic tangent.")
exp = _unary("exp", np.exp, "e to the power of the argument.")
exp2 = _unary("exp2", np.exp2, "2 to the power of the argument.")
expm1 = _unary("expm1", np.expm1, "`exp(x) - 1`, accurate also where `x` is near zero.")
log = _unary("log", np.log, "The natural logarithm.")
log2 = _unary("log2", np.log2, "The logarithm to base 2.")
log10 = _unary("log10", np.log10, "The logarithm to base 10.")
log1p = _unary("log1p", np.log1p, "`log(1 + x)`, accurate also where `x` is near zero.")
cbrt = _unary("cbrt", np.cbrt, "The cube root, which has the sign of the argument.")
erf = _unary("erf", _by_element(math.erf), "The error function.")
erfc = _unary("erfc", _by_element(math.erfc), "`1 - erf(x)`, accurate also where `x` is large.")
gamma = _unary("gamma", _by_element(_gamma), "The gamma function: `gamma(n + 1)` is n factorial.")
lgamma = _unary("lgamma", _by_element(_lgamma), "`log(abs(gamma(x)))`, without its overflow.")
degrees = _unary("degrees", np.degrees, "An angle in radians, converted to degrees.")
radians = _unary("radians", np.radians, "An angle in degrees, converted to radians.")
floor = _unary("floor", np.floor, "The whole number at or under the argument, as a float.")
ceil = _unary("ceil", np.ceil, "The whole number at or over the argument, as a float.")
trunc = _unary("trunc", np.trunc, "The argument without its fraction, as a float.")
round = _unary("round", np.rint, "The nearest whole number, even at a tie, as a float.")
abs = _unary("abs", np.abs, "The magnitude. It keeps an integer's type.")
isnan: Callable[[Any], Any] = _unary("isnan", np.isnan, "Whether the argument is NaN.")
isinf: Callable[[Any], Any] = _unary("isinf", np.isinf, "Whether the argument is infinite.")
isfinite: Callable[[Any], Any] = _unary("isfinite", np.isfinite, "Neither NaN nor infinite.")
popcount = _unary("popcount", _popcount, "How many bits of an integer are set, in its type.")
trailing_zeros = _unary(
    "trailing_zeros", _trailing_zeros, "The place of an integer's lowest set bit, or its width."
)
atan2 = _binary("atan2", np.arctan2, "The angle of the point whose y is `a` and whose x is `b`.")
pow = _binary("pow", np.power, "`a` to the power `b`, like `**`.")
copysign = _binary("copysign", np.copysign, "The magnitude of `a` with the sign of `b`.")
hypot = _binary("hypot", np.hypot, "The length of `(a, b)`, with no overflow on the way.")
min = _binary("min", np.fmin, "The lower one. A single NaN is ignored.")
max = _binary("max", np.fmax, "The higher one. A single NaN is ignored.")
