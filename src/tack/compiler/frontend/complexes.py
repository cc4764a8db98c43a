"""Complex numbers, taken apart into operations on their two parts."""

from __future__ import annotations

import cmath
import functools
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import calls, numbers, outside, tensors
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import (
    Complex,
    Refusal,
    Scalar,
    Weak,
    is_float,
    is_literal,
    known_integer,
)
from tack.lang.prelude import complexes as prelude
from tack.lang.types import TYPES_BY_NAME, ScalarType

_LARGEST_UNROLLED_POWER = 100
"""Python multiplies out whole powers up to this one too."""


def make(cx: Context, real: Scalar, imag: Scalar) -> Complex:
    """With the parts brought to one type."""
    parts = [float(x) if is_literal(x) else x for x in (real, imag)]
    if any(isinstance(x, ir.Value) for x in parts):
        type = numbers.float_type(cx, parts)
        parts = [numbers.convert(cx, x, type) for x in parts]
    return Complex(*parts)


def parts_of(value: Scalar | Complex) -> tuple[Scalar, Scalar]:
    return (value.real, value.imag) if isinstance(value, Complex) else (value, 0.0)


def type_of(cx: Context, value: Complex) -> ScalarType:
    return TYPES_BY_NAME[f"c{2 * numbers.float_type(cx, parts_of(value)).bits}"]


def cast(cx: Context, value: Scalar | Complex, type: ScalarType) -> Complex:
    return Complex(*(numbers.convert(cx, part, type.real) for part in parts_of(value)))


def negate(cx: Context, z: Complex) -> Complex:
    return make(cx, _negated(cx, z.real), _negated(cx, z.imag))


def conjugate(cx: Context, z: Any) -> Any:
    return make(cx, z.real, _negated(cx, z.imag)) if isinstance(z, Complex) else z


def _negated(cx: Context, x: Scalar) -> Any:
    """A weak part stays weak, so that it does not decide the other part's type."""
    if isinstance(x, Weak) and not outside.is_outside(cx, x):
        return Weak(*(cx.builder.op("neg", each) for each in (x.value, x.exact)))
    return outside.computed(cx, functools.partial(numbers.negate, cx), x)


def compare(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    if symbol not in ("==", "!="):
        raise Refusal("complex numbers have no order: compare their abs(), or their .real")
    real, imag = map(functools.partial(numbers.compare, cx, symbol), parts_of(a), parts_of(b))
    return numbers.binary(cx, "&" if symbol == "==" else "|", real, imag)


def operator(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    """An operator with at least one complex operand. No product is fused, as in Python."""
    if symbol not in ("+", "-", "*", "/", "**"):
        raise Refusal(f"`{symbol}` does not work on complex numbers")
    is_a_complex, is_b_complex = isinstance(a, Complex), isinstance(b, Complex)
    if symbol == "**" and not is_b_complex and _is_whole(b):
        return _whole_power(cx, a, b)
    p, q, r, s = _in_one_type(cx, [*parts_of(a), *parts_of(b)])

    def op(symbol: str, x: Scalar, y: Scalar) -> Any:
        return outside.computed(cx, functools.partial(numbers.binary, cx, symbol), x, y)

    if symbol in ("+", "-"):
        return make(cx, op(symbol, p, r), op(symbol, q, s))
    if symbol != "**" and not is_b_complex:
        return make(cx, op(symbol, p, r), op(symbol, q, r))
    if symbol == "*" and not is_a_complex:
        return make(cx, op("*", p, r), op("*", p, s))
    if symbol == "*":
        real = op("-", op("*", p, r), op("*", q, s))
        return make(cx, real, op("+", op("*", p, s), op("*", q, r)))
    function = prelude.divide if symbol == "/" else prelude.power
    return calls.call(cx, function, [make(cx, p, q), make(cx, r, s)])


def _in_one_type(cx: Context, parts: list[Scalar]) -> list[Scalar]:
    if not any(isinstance(x, ir.Value) and x not in cx.outside for x in parts):
        return parts
    return [numbers.convert(cx, x, numbers.float_type(cx, parts)) for x in parts]


def _is_whole(exponent: Scalar) -> bool:
    is_small = isinstance(exponent, float) and abs(exponent) <= _LARGEST_UNROLLED_POWER
    return not is_float(exponent) or (is_small and exponent == int(exponent))  # type: ignore[arg-type]


def _whole_power(cx: Context, z: Complex, exponent: Any) -> Any:
    known = int(exponent) if isinstance(exponent, float) else known_integer(exponent)
    if known is None or abs(known) > _LARGEST_UNROLLED_POWER:
        return calls.call(cx, prelude.integer_power, [z, exponent])
    if known < 0:
        return operator(cx, "/", 1.0, _whole_power(cx, z, -known))
    if known < 2:
        return z if known else cast(cx, 1, type_of(cx, z))
    half = _whole_power(cx, z, known // 2)
    square = operator(cx, "*", half, half)
    return operator(cx, "*", square, z) if known % 2 else square


def attribute(cx: Context, number: Any, name: str) -> Any:
    """`.real` or `.imag`, of any number."""
    if isinstance(number, Complex):
        return getattr(number, name)
    if name == "real":
        return number
    return numbers.convert(cx, 0, number.type) if isinstance(number, ir.Value) else 0.0


@implements(complex)
def _complex(cx: Context, real: Any = 0.0, imag: Any = None) -> Any:
    def of(a: Any, b: Any) -> Any:
        if isinstance(a, Complex) or isinstance(b, Complex):
            return (
                a if imag is None else operator(cx, "+", a, operator(cx, "*", Complex(0.0, 1.0), b))
            )
        return make(cx, a, b)

    return tensors.by_component(cx, of, real, 0.0 if imag is None else imag, on_complex=of)


def _define(spelling: object, function: Any) -> None:
    @implements(spelling)
    def call(cx: Context, z: Any, /) -> Any:
        def of(x: Any) -> Any:
            return calls.call(cx, function, [make(cx, *parts_of(x))])

        return tensors.by_component(cx, of, z, on_complex=of)


for _name, _function in {
    **prelude.FUNCTIONS,
    "phase": prelude.phase,
    "polar": prelude.polar,
}.items():
    if hasattr(cmath, _name):
        _define(getattr(cmath, _name), _function)
implements(cmath.rect)(lambda cx, radius, angle, /: calls.call(cx, prelude.rect, [radius, angle]))
implements(complex.conjugate)(
    lambda cx, z, /: tensors.by_component(
        cx, lambda x: x, z, on_complex=functools.partial(conjugate, cx)
    )
)
