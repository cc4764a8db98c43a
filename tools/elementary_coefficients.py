"""Derives the numbers of the CPU's math library, and writes its `coefficients.py`.

Run `python tools/elementary_coefficients.py` after changing anything here.
"""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import mpmath
from mpmath import mp, mpf

OUTPUT = Path(__file__).parents[1] / "src/tack/codegen/llvm/elementary/coefficients.py"

HEADER = '''\
"""Written by tools/elementary_coefficients.py: change that, not this.

A pair holds the value for f32 and then the one for f64. Polynomials start at the constant term,
and their stated errors are relative to the whole function, before the coefficients are rounded.
"""

from tack.lang.constants import constant

# fmt: off
'''

PRECISIONS = (24, 53)
NODES = 40
DIGIT_BITS = 24

Function = Callable[[Any], Any]
Entry = tuple[str, Any, str]


def rounded(value: Any, bits: int, rounding: str = "n") -> float:
    return float(mpf(value, prec=bits, rounding=rounding))


def pieces(value: Any, *widths: int) -> tuple[float, ...]:
    """Floats of so many bits each that add up to `value`, and that all have its sign."""
    parts: list[float] = []
    for width in widths:
        parts.append(rounded(value - mp.fsum(parts), width, "d"))
    return tuple(parts)


def fit(
    function: Function, head: Function, factor: Function, step: int, ends: Sequence[Any], terms: int
) -> tuple[list[Any], int]:
    """The P for which `head(x) + factor(x) P(x ** step)` has about the least relative error.

    Least squares at Chebyshev's nodes comes within a bit of the minimax polynomial. Also gives
    the number of correct bits.
    """
    low, high = ends
    # An odd or even function is fitted on the positive half of its interval.
    angles = [mp.pi * (k + 0.5) / NODES / step for k in range(NODES)]
    nodes = [(high + low) / 2 + (high - low) / 2 * mp.cos(angle) for angle in angles]
    rows = mp.matrix(
        [[factor(x) / function(x) * x ** (step * k) for k in range(terms)] for x in nodes]
    )
    wanted = mp.matrix([1 - head(x) / function(x) for x in nodes])
    solution = mp.lu_solve(rows, wanted)
    return list(solution), int(-mp.log(mp.norm(rows * solution - wanted, mp.inf), 2))


def erfc_argument(t: Any) -> Any:
    """The x for which t = (x - 3)/(x + 3). The fit runs from x = 1/2 to x = 28."""
    return 3 * (1 + t) / (1 - t)


def erfc_denominator(t: Any) -> Any:
    x = erfc_argument(t)
    return mp.exp(-x * x) / mp.sqrt(mp.pi) / mp.erfc(x)


def stirling_excess(reciprocal: Any) -> Any:
    """log Γ(x) - (x - ½)(log x - 1), as a function of 1/x."""
    x = 1 / reciprocal
    return mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1)


def stirling_limit() -> Any:
    return (mp.log(2 * mp.pi) - 1) / 2


def polynomials() -> Iterator[Entry]:
    # The margins allow for a quotient that was rounded to the wrong side.
    octant, half, root = mp.pi / 4 * 1.02, mpf(0.5), mp.sqrt(2)
    ln2, s = mp.ln2 / 2 * 1.001, (root - 1) / (root + 1)

    def odd(function: Function, end: Any) -> tuple[Any, ...]:
        return function, lambda x: x, lambda x: x**3, 2, (-end, end)

    def ratio(x: Any) -> Any:
        return 2 * mp.atanh(x)

    sin, sinh = odd(mp.sin, octant), odd(mp.sinh, mpf(1))
    asin, atan = odd(mp.asin, half), odd(mp.atan, half)
    cos = mp.cos, lambda x: 1, lambda x: x**2, 2, (-octant, octant)
    exp = mp.exp, lambda x: 1 + x, lambda x: x**2, 1, (-ln2, ln2)
    exp2 = lambda x: 2**x, lambda x: 1, lambda x: x, 1, (-half, half)
    log1p = mp.log1p, lambda x: x, lambda x: x**2, 1, (1 / root - 1, root - 1)
    log = ratio, lambda x: 2 * x, lambda x: x**3, 2, (-s, s)
    log2 = lambda x: ratio(x) / mp.ln2, lambda x: 0, lambda x: x, 2, (-s, s)
    long_log = ratio, lambda x: 2 * x + 2 * x**3 / 3, lambda x: x**5, 2, (-s, s)
    expm1 = mp.expm1, lambda x: x, lambda x: x**2, 1, (-ln2, ln2)
    cbrt = lambda x: mp.cbrt(1 + x), lambda x: 1, lambda x: x, 1, (1 / root - 1, root - 1)
    erf = mp.erf, lambda x: x, lambda x: x, 2, (-half, half)
    erfc = erfc_denominator, erfc_argument, lambda t: 1, 1, (mpf(-5) / 7, mpf(25) / 31)
    slope = 1 - mp.euler
    lgamma = lambda x: mp.loggamma(2 + x), lambda x: slope * x, lambda x: x**2, 1, (-half, half)
    stirling = stirling_excess, lambda x: stirling_limit(), lambda x: x, 2, (-2 / 9, 2 / 9)
    sinc = mp.sincpi, lambda x: 1, lambda x: x**2, 2, (-half, half)

    for name, form, problem, sizes in (
        ("SIN", "sin x = x + x³ P(x²) up to π/4", sin, {24: 3, 53: 6}),
        ("COS", "cos x = 1 + x² P(x²) up to π/4", cos, {24: 3, 53: 7}),
        ("ASIN", "asin x = x + x³ P(x²) up to 1/2", asin, {24: 5, 53: 12}),
        ("ATAN", "atan x = x + x³ P(x²) up to 1/2", atan, {24: 5, 53: 12}),
        ("SINH", "sinh x = x + x³ P(x²) up to 1", sinh, {24: 3, 53: 7}),
        ("EXP", "exp x = 1 + x + x² P(x) up to (log 2)/2", exp, {24: 5, 53: 10}),
        ("EXP2", "2^x = 1 + x P(x) up to 1/2", exp2, {24: 6, 53: 11}),
        ("LOG_F32", "log(1 + x) = x + x² P(x) for 1 + x from √½ to √2", log1p, {24: 8}),
        ("LOG_F64", "log((1 + x)/(1 - x)) = 2x + x³ P(x²) up to 3 - √8", log, {53: 7}),
        ("POW_LOG2_F32", "log2((1 + x)/(1 - x)) = x P(x²) up to 3 - √8", log2, {53: 5}),
        ("POW_EXP2_F32", "2^x = 1 + x P(x) up to 1/2", exp2, {53: 7}),
        ("LONG_LOG", "log((1 + x)/(1 - x)) = 2x + ⅔x³ + x⁵ P(x²)", long_log, {24: 3, 53: 8}),
        ("EXPM1", "exp x - 1 = x + x² P(x) up to (log 2)/2", expm1, {24: 5, 53: 11}),
        ("CBRT", "∛(1 + x) = 1 + x P(x) for 1 + x from √½ to √2", cbrt, {24: 3, 53: 6}),
        ("ERF", "erf x = x + x P(x²) up to 1/2", erf, {24: 5, 53: 9}),
        ("ERFC", "exp(-x²) / (√π erfc x) = x + P((x - 3)/(x + 3))", erfc, {24: 10, 53: 24}),
        ("LGAMMA", "log Γ(2 + x) = ψ(2) x + x² P(x) up to 1/2", lgamma, {24: 8, 53: 18}),
        ("STIRLING", "Stirling's series is P(1/x²)/x from 9/2 on", stirling, {24: 3, 53: 9}),
        ("SINC", "sin(πx)/(πx) = 1 + x² P(x²) up to 1/2", sinc, {24: 4, 53: 8}),
    ):
        fits = {bits: fit(*problem, terms) for bits, terms in sizes.items()}
        values = tuple(tuple(rounded(c, bits) for c in p) for bits, (p, _) in fits.items())
        correct = " and ".join(str(bits) for _, bits in fits.values())
        yield name, values if values[1:] else values[0], f"{form}, to {correct} bits."


def tangent() -> Iterator[Entry]:
    series = [
        abs(mp.bernoulli(2 * k)) * 4**k * (4**k - 1) / mp.factorial(2 * k) for k in range(1, 10)
    ]
    approximants = [mp.pade(series, degree, degree) for degree in (2, 4)]
    approximants = [([p - q for p, q in zip(*pair, strict=True)], pair[1]) for pair in approximants]
    for side, name in enumerate(("TAN_NUMERATOR", "TAN_DENOMINATOR")):
        values = tuple(
            tuple(rounded(c, bits) for c in approximant[side][1:])
            for approximant, bits in zip(approximants, PRECISIONS, strict=True)
        )
        yield name, values, f"{'PQ'[side]} in Padé's tan x = x + x³ P(x²) / (1 + x² Q(x²))."


def constants() -> Iterator[Entry]:
    yield (
        "HALF_PI_FUSED",
        tuple(pieces(mp.pi / 2, bits, bits, bits) for bits in PRECISIONS),
        "π/2 as a sum, for a target with exact products inside its fused operations.",
    )
    yield (
        "HALF_PI_SHORT",
        pieces(mp.pi / 2, 30, 23, 30, 53),
        "π/2 as a sum of f64, all but the last of which can be multiplied by 23 bits exactly.",
    )
    for name, meaning, value, spare in (
        ("QUARTER_PI", "π/4", mp.pi / 4, (2, 2)),
        ("LN_2", "log 2", mp.ln2, (8, 11)),
        ("LOG10_2", "log10 2", mp.log10(2), (8, 11)),
    ):
        yield (
            name,
            tuple(pieces(value, p - k, p) for p, k in zip(PRECISIONS, spare, strict=True)),
            f"{meaning} as a head, whose multiples are exact, and a tail.",
        )
    for name, meaning, value in (
        ("TWO_THIRDS", "⅔", mpf(2) / 3),
        ("LOG_ROOT_PI", "log √π", mp.log(mp.pi) / 2),
        ("DIGAMMA_2", "ψ(2), the slope of log Γ at 2,", 1 - mp.euler),
        ("STIRLING_LIMIT", "log √(2π) - ½", stirling_limit()),
    ):
        yield name, tuple(pieces(value, p, p) for p in PRECISIONS), f"{meaning} as a sum."
    count = (1024 + 128) // DIGIT_BITS + 1
    with mp.workprec(DIGIT_BITS * count + 64):
        digits = [int(mp.ldexp(2 / mp.pi, DIGIT_BITS * (k + 1))) for k in range(count)]
    yield (
        "TWO_OVER_PI_DIGITS",
        tuple(float(digit % 2**DIGIT_BITS) for digit in digits),
        f"The digits of 2/π after the point, in base 2^{DIGIT_BITS}.",
    )


def definition(name: str, value: Any, doc: str) -> str:
    rows = [f"{row}," for row in value] if isinstance(value[0], tuple) else [str(value)[1:-1]]
    indent = " " * (4 + isinstance(value[0], tuple))
    lines = [
        textwrap.fill(row, 100, initial_indent="    ", subsequent_indent=indent) for row in rows
    ]
    return "\n".join(["", f"{name} = constant((", *lines, "))", f'"""{doc}"""', ""])


def module_text() -> str:
    with mpmath.workprec(320):
        entries = [*polynomials(), *tangent(), *constants()]
    return HEADER + "".join(definition(*entry) for entry in entries)


if __name__ == "__main__":
    OUTPUT.write_text(module_text(), encoding="utf-8")
