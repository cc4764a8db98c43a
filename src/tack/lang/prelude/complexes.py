"""Functions of a complex number, on the principal branches and with C99's signs along the cuts."""

from __future__ import annotations

import math
from typing import Any

from tack.lang import math as real
from tack.lang.decorators import func
from tack.lang.intrinsics import select, type_of


@func
def divide(a: Any, b: Any) -> Any:
    """Smith's method, which does not square the divisor."""
    is_wide = abs(b.real) >= abs(b.imag)
    large, small = select(is_wide, b.real, b.imag), select(is_wide, b.imag, b.real)
    p, q = select(is_wide, a.real, a.imag), select(is_wide, a.imag, a.real)
    ratio = select(large == 0, 0, small / large)
    part, along, across = small * ratio, q * ratio, p * ratio
    scale = large + part
    return complex((p + along) / scale, select(is_wide, q - across, across - q) / scale)


@func
def integer_power(z: Any, n: Any) -> Any:
    result, left = complex(1, 0), abs(n)
    while left > 0:
        if left & 1:
            result = result * z
        z, left = z * z, left >> 1
    return 1 / result if n < 0 else result


@func
def power(z: Any, w: Any) -> Any:
    result = exp(w * log(z))
    if z == 0 and (w == 0 or w.real > 0):
        result = complex(w == 0, 0)
    return result


@func
def exp(z: Any) -> Any:
    # Beyond this the modulus overflows, though a small sine or cosine may bring a part back.
    is_huge = z.real > (88 if type_of(z.real).bits == 32 else 709)
    half = real.exp(select(is_huge, 0.5 * z.real, z.real))
    rest = select(is_huge, half, 1)
    imag = select(z.imag == 0, z.imag, half * real.sin(z.imag) * rest)
    return complex(half * real.cos(z.imag) * rest, imag)


@func
def log(z: Any) -> Any:
    large, small = max(abs(z.real), abs(z.imag)), min(abs(z.real), abs(z.imag))
    modulus = real.hypot(z.real, z.imag)
    if 0.7 < modulus < 1.5:
        # Near the unit circle, the rounded modulus has lost the logarithm's digits.
        size = 0.5 * real.log1p((large - 1) * (large + 1) + small * small)
    elif real.isinf(modulus):
        size = real.log(real.hypot(0.5 * z.real, 0.5 * z.imag)) + math.log(2)
    else:
        size = real.log(modulus)
    return complex(size, phase(z))


@func
def log10(z: Any) -> Any:
    return log(z) / math.log(10)


@func
def phase(z: Any) -> Any:
    return real.atan2(z.imag, z.real)


@func
def sqrt(z: Any) -> Any:
    """Kahan's method. Scaling by a square keeps the sum from overflowing or underflowing."""
    large = max(abs(z.real), abs(z.imag))
    scale = select(large > 1, type_of(large)(0.5), select(large < 2.0**-100, 2.0**30, 1.0))
    x, y = z.real * scale * scale, z.imag * scale * scale
    root = real.sqrt(0.5 * (abs(x) + real.hypot(x, y))) / scale
    root = select(real.isinf(z.imag), math.inf, root)
    other = select(root == 0 or real.isinf(z.imag), root, abs(z.imag) / (2 * root))
    is_left = z.real < 0
    return complex(
        select(is_left, other, root), real.copysign(select(is_left, root, other), z.imag)
    )


@func
def sinh(z: Any) -> Any:
    x, y = z.real, z.imag
    return complex(real.sinh(x) * real.cos(y), real.cosh(x) * real.sin(y))


@func
def cosh(z: Any) -> Any:
    x, y = z.real, z.imag
    return complex(real.cosh(x) * real.cos(y), real.sinh(x) * real.sin(y))


@func
def tanh(z: Any) -> Any:
    """In terms of real tangents, so that a large real part does not overflow."""
    h, t, secant = real.tanh(z.real), real.tan(z.imag), 1 / real.cosh(z.real)
    scale = 1 + (h * t) ** 2
    return complex(h * (1 + t * t) / scale, t / scale * secant * secant)


@func
def sin(z: Any) -> Any:
    turned = sinh(complex(-z.imag, z.real))
    return complex(turned.imag, -turned.real)


@func
def cos(z: Any) -> Any:
    return cosh(complex(-z.imag, z.real))


@func
def tan(z: Any) -> Any:
    turned = tanh(complex(-z.imag, z.real))
    return complex(turned.imag, -turned.real)


@func
def modulus(z: Any) -> Any:
    return real.hypot(z.real, z.imag)


@func
def polar(z: Any) -> Any:
    return modulus(z), phase(z)


@func
def rect(radius: Any, angle: Any) -> Any:
    return complex(radius * real.cos(angle), radius * real.sin(angle))


@func
def isnan(z: Any) -> Any:
    return real.isnan(z.real) | real.isnan(z.imag)


@func
def isinf(z: Any) -> Any:
    return real.isinf(z.real) | real.isinf(z.imag)


@func
def isfinite(z: Any) -> Any:
    return real.isfinite(z.real) & real.isfinite(z.imag)


FUNCTIONS = {
    **{f.__name__: f for f in (exp, log, log10, sqrt, sin, cos, tan, sinh, cosh, tanh)},
    **{f.__name__: f for f in (isnan, isinf, isfinite)},
    "abs": modulus,
}
"""What the math functions of these names mean for a complex number."""
