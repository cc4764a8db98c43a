"""The math functions, and the operators that are functions underneath."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tack.compiler import ir
from tack.compiler.frontend import calls, complexes, extremes, joins, numbers, outside, tensors
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import (
    AnyArray,
    Refusal,
    Row,
    Scalar,
    Tensor,
    describe,
    is_float,
    is_literal,
    is_truth,
    known_integer,
)
from tack.compiler.interface import Fragment, Message
from tack.compiler.ir.opcodes import OPCODES
from tack.lang import intrinsics
from tack.lang import math as tack_math
from tack.lang.errors import IN_ORDER
from tack.lang.prelude import arithmetic as prelude
from tack.lang.prelude.complexes import FUNCTIONS as ON_COMPLEX

_LARGEST_FLOAT_POWER = 4
"""Float powers up to this one are products, whose rounding stays within 2 ULP."""

_FRACTION = "an integer to a negative power is not an integer: write float(x) ** n"


def arithmetic(
    cx: Context, symbol: str, a: Any, b: Any, products: tuple[bool, bool] = (False, False)
) -> Any:
    """Any binary operator but `@`. `products` says which operands are written as a product."""

    if type(a) is type(b) is ir.Value and not (cx.outside or any(products)):
        return operator(cx, symbol, a, b)
    is_numpy = isinstance(a, Row | AnyArray) or isinstance(b, Row | AnyArray)

    def of(x: Scalar, y: Scalar) -> Any:
        if is_numpy and symbol in ("+", "*") and is_truth(x) and is_truth(y):
            return numbers.binary(cx, "|" if symbol == "+" else "&", x, y)
        if symbol in "+-" and any(products):
            return numbers.fused_sum(cx, symbol, x, y, products)
        return operator(cx, symbol, x, y)

    def of_any(x: Scalar, y: Scalar) -> Any:
        if symbol == "**" and not (is_float(x) or is_float(y) or is_literal(y)):
            return of(x, y)  # It can fail, which it must do only where it stands.
        return outside.computed(cx, of, x, y, in_floats=symbol == "/")

    on_complex = functools.partial(complexes.operator, cx, symbol)
    return tensors.by_component(cx, of_any if cx.outside else of, a, b, on_complex=on_complex)


def comparison(cx: Context, symbol: str, a: Any, b: Any) -> Any:
    of = functools.partial(outside.computed, cx, functools.partial(numbers.compare, cx, symbol))
    on_complex = functools.partial(complexes.compare, cx, symbol)
    return tensors.by_component(cx, of, a, b, on_complex=on_complex)


def operator(cx: Context, symbol: str, a: Scalar, b: Scalar) -> Any:
    """Any binary operator on two scalars."""
    if symbol not in ("**", "//", "%") or (is_literal(a) and is_literal(b)):
        return numbers.binary(cx, symbol, a, b)
    type = numbers.common_type(cx, (a, b))
    x, y = numbers.convert(cx, a, type), numbers.convert(cx, b, type)
    if symbol != "**":
        if not type.is_float:
            return numbers.binary(cx, symbol, x, y)
        helper = prelude.float_modulo if symbol == "%" else prelude.float_floor_divide
        return calls.call(cx, helper, (x, y))
    exponent = int(b) if isinstance(b, float) and b.is_integer() else known_integer(b)
    if exponent is not None and 0 <= exponent <= (_LARGEST_FLOAT_POWER if type.is_float else 64):
        return _multiplied(cx, x, exponent)
    if type.is_float:
        return cx.builder.op("pow", x, y)
    if exponent is not None and exponent < 0:
        raise Refusal(_FRACTION)
    if cx.is_checked and exponent is None and numbers.common_type(cx, [b]).is_signed:
        _fail_if_fraction(cx, x, y)
    return calls.call(cx, prelude.integer_power, (x, y))


def _fail_if_fraction(cx: Context, base: ir.Value, exponent: ir.Value) -> None:
    build, type = cx.builder, base.type
    tests = [("lt", exponent, 0), ("ne", base, 1), ("ne", base, -1)]
    truths = (numbers.apply(cx, opcode, type, x, limit) for opcode, x, limit in tests)
    message = Message("value", [Fragment(str(cx.error(_FRACTION)))])
    is_fraction = functools.reduce(functools.partial(build.op, "and"), truths)
    joins.branch(cx, is_fraction, (), lambda: cx.fail(message, []), dict)


def _multiplied(cx: Context, base: Any, exponent: int) -> Any:
    if exponent < 2:
        return base if exponent else numbers.convert(cx, 1, base.type)
    half = _multiplied(cx, base, exponent // 2)
    square = cx.builder.op("mul", half, half)
    return cx.builder.op("mul", square, base) if exponent % 2 else square


def _on_floats(cx: Context, opcode: str, *operands: Scalar) -> Scalar:
    if all(map(is_literal, operands)):
        on_host = tack_math.MATH_FUNCTIONS.get(opcode, np.fmod)
        with np.errstate(all="ignore"):
            return float(on_host(*map(np.float64, operands)))  # type: ignore[arg-type]
    return numbers.apply(cx, opcode, numbers.float_type(cx, operands), *operands)


def _define(function: Callable[..., Scalar], arity: int, *spellings: object) -> None:
    """Make `function(cx, *scalars)`, applied by component, the meaning of each spelling."""

    name = getattr(spellings[0], "__name__", "")
    in_floats = name in OPCODES and OPCODES[name].kinds == "f"

    def apply(cx: Context, *operands: Any) -> Any:
        of = functools.partial(
            outside.computed, cx, functools.partial(function, cx), in_floats=in_floats
        )
        on_complex = (
            (lambda z: calls.call(cx, ON_COMPLEX[name], [z])) if name in ON_COMPLEX else None
        )
        return tensors.by_component(cx, of, *operands, on_complex=on_complex)

    def unary(cx: Context, x: Any, /) -> Any:
        return apply(cx, x)

    def binary(cx: Context, x: Any, y: Any, /) -> Any:
        return apply(cx, x, y)

    implements(*filter(None, spellings))(unary if arity == 1 else binary)


def _instruction(opcode: str) -> Callable[..., Scalar]:
    return lambda cx, *operands: _on_floats(cx, opcode, *operands)


def _absolute(cx: Context, x: Scalar) -> Scalar:
    return abs(x) if is_literal(x) else numbers.apply(cx, "abs", numbers.common_type(cx, [x]), x)


def _count_bits(opcode: str, cx: Context, x: Scalar) -> Scalar:
    if is_float(x):
        raise Refusal(f"{opcode} takes integers, not {describe(x)}: read its bits with bitcast()")
    if is_literal(x):
        return int(tack_math.MATH_FUNCTIONS[opcode](np.uint64(int(x) % 2**64)))
    return numbers.apply(cx, opcode, numbers.common_type(cx, [x]), x)


def _is_nan(cx: Context, x: Scalar) -> Scalar:
    return is_float(x) and numbers.compare(cx, "!=", x, x)


def _is_infinite(cx: Context, x: Scalar) -> Scalar:
    return is_float(x) and numbers.compare(cx, "==", _absolute(cx, x), math.inf)


def _is_finite(cx: Context, x: Scalar) -> Scalar:
    return not is_float(x) or numbers.compare(cx, "<", _absolute(cx, x), math.inf)


for _name, _function in tack_math.MATH_FUNCTIONS.items():
    if _name in OPCODES and OPCODES[_name].kinds == "f":
        _define(_instruction(_name), OPCODES[_name].arity, _function, getattr(math, _name, None))
for _name in ("popcount", "trailing_zeros"):
    _define(functools.partial(_count_bits, _name), 1, tack_math.MATH_FUNCTIONS[_name])
_define(_instruction("fmod"), 2, intrinsics.fmod, math.fmod)


@implements(round)
def _round(cx: Context, number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return calls.call(cx, tack_math.round, [number])
    return calls.call(cx, np.round, [number, ndigits])


implements(pow, tack_math.pow)(lambda cx, a, b, /: arithmetic(cx, "**", a, b))
_define(_absolute, 1, abs, tack_math.abs)
_define(lambda cx, x: _absolute(cx, as_float(cx, x)), 1, math.fabs)
_define(lambda cx, x: operator(cx, "*", x, 180 / math.pi), 1, tack_math.degrees, math.degrees)
_define(lambda cx, x: operator(cx, "*", x, math.pi / 180), 1, tack_math.radians, math.radians)
_define(_is_nan, 1, tack_math.isnan, math.isnan)
_define(_is_infinite, 1, tack_math.isinf, math.isinf)
_define(_is_finite, 1, tack_math.isfinite, math.isfinite)


def as_float(cx: Context, x: Scalar) -> Scalar:
    """`float(x)`."""
    if is_literal(x):
        return float(x)
    return x if is_float(x) else numbers.convert(cx, x, cx.defaults.float)


def extreme(cx: Context, opcode: str, *values: Any) -> Any:
    """`min` or `max`: of several values by component, or of one vector's or tuple's items."""
    if len(values) == 1 and isinstance(values[0], Row | AnyArray):
        return calls.call(cx, getattr(np, opcode), values)
    if len(values) == 1 and isinstance(values[0], Tensor):
        values = values[0].items
    elif len(values) == 1 and isinstance(values[0], tuple) and values[0]:
        values = values[0]
    elif len(values) < 2:
        given = describe(values[0]) if values else "nothing"
        raise Refusal(f"{opcode} takes two or more values, or one vector, not {given}")
    if len(values) > 1 and all(isinstance(value, tuple) for value in values):
        return functools.reduce(functools.partial(extremes.pick_tuple, cx, opcode), values)

    def of_two(a: Scalar, b: Scalar) -> Scalar:
        if is_literal(a) and is_literal(b):
            chosen = b if a != a or (b < a if opcode == "min" else b > a) else a
            return float(chosen) if is_float(a) or is_float(b) else chosen
        return numbers.apply(cx, opcode, numbers.common_type(cx, (a, b)), a, b)

    of_any = functools.partial(outside.computed, cx, of_two)
    return functools.reduce(lambda a, b: tensors.by_component(cx, of_any, a, b), values)


def extreme_opcode(callee: object, name: str) -> str:
    """For a statement that assigns `callee(name, ...)` to a name that iterations share."""
    for opcode, spellings in {
        "min": (min, tack_math.min, np.fmin),
        "max": (max, tack_math.max, np.fmax),
    }.items():
        if any(callee is spelling for spelling in spellings):
            return opcode
    raise Refusal(
        f"`{name}` is bound before the parallel loop: only +, min and max reduce. " + IN_ORDER
    )


implements(min, tack_math.min)(lambda cx, *values: extreme(cx, "min", *values))
implements(max, tack_math.max)(lambda cx, *values: extreme(cx, "max", *values))
