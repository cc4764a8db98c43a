"""The number rules: promotion, conversion, and each operator's meaning on scalars."""

from __future__ import annotations

import ctypes
import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tack.compiler import ir
from tack.compiler.frontend import outside
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    Complex,
    Literal,
    Refusal,
    Scalar,
    Weak,
    describe,
    is_float,
    is_literal,
    is_scalar,
    is_truth,
    known_integer,
)
from tack.lang.types import TYPES_BY_NAME, ScalarType, bool_, f32, f64, i32, i64, u64

MAX_LITERAL_BITS = 1024
"""Constant integer expressions are exact up to this size, which is where f64 ends."""

COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_INSTRUCTIONS = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor"}
_ON_CONSTANTS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    **{symbol: getattr(operator, name) for symbol, name in COMPARISONS.items()},
}


# Types


def promote(a: ScalarType, b: ScalarType) -> ScalarType:
    if a.is_float != b.is_float:
        return a if a.is_float else b
    if a.kind == b.kind:
        return a if a.bits >= b.bits else b
    signed, unsigned = (a, b) if a.is_signed else (b, a)
    if unsigned is u64:
        raise Refusal(f"no type holds both {signed} and u64: cast one, as in tack.u64(x)")
    return TYPES_BY_NAME[f"i{max(signed.bits, 2 * unsigned.bits)}"]


def literal_type(value: int) -> ScalarType:
    for type in (i32, i64, u64):
        if type.holds(value):
            return type
    raise Refusal(f"no integer type holds {value}: write it as a float")


def common_type(cx: Context, values: Iterable[Scalar], *, at_join: bool = False) -> ScalarType:
    """The type in which these values meet. At a join an integer literal gives 32 bits or more."""
    values = list(values)
    kinds = {x.type if isinstance(x, ir.Value) else bool_ for x in values}
    if len(kinds) == 1 and bool_ not in kinds:
        return kinds.pop()
    typed = [x.type for x in values if isinstance(x, ir.Value) and x.type is not bool_]
    if cx.outside and i64 in typed and not any(map(is_float, values)):
        typed = _without_outside(cx, values, at_join) or typed
    if any(map(is_truth, values)):
        typed.append(i32 if typed else cx.defaults.integer)
    if any(map(is_float, values)):
        return functools.reduce(promote, [t for t in typed if t.is_float] or [cx.defaults.float])
    literals = [x for x in values if type(x) is int]
    common = functools.reduce(promote, typed) if typed else None
    if at_join and literals and common and common.bits < 32:
        common = i32
    if common and all(map(common.holds, literals)):
        return common
    if not common and min(literals) >= 0 and literal_type(max(literals)) is u64:
        return u64
    return functools.reduce(promote, map(literal_type, literals), common or cx.defaults.integer)


def _without_outside(cx: Context, values: list[Scalar], at_join: bool) -> list[ScalarType]:
    """The type of the typed integers, if those from outside names can take it."""
    integers = [x for x in values if isinstance(x, ir.Value) and x.type is not bool_]
    typed = [x.type for x in integers if x not in cx.outside]
    if not typed or (common := functools.reduce(promote, typed)) is i64:
        return []
    common = i32 if at_join and common.bits < 32 and len(typed) < len(integers) else common
    return [common] * all(outside.fits(cx, x, common) for x in integers if x in cx.outside)


def float_type(cx: Context, values: Iterable[Scalar]) -> ScalarType:
    """The type in which a math function of these values is computed."""
    return common_type(cx, [*values, 0.0])


def own_type(cx: Context, value: Scalar) -> ScalarType:
    """The type of a value that meets nothing else."""
    return bool_ if is_truth(value) else common_type(cx, [value])


def is_weak(cx: Context, values: Iterable[Scalar]) -> bool:
    """Whether a float that is picked from among these is still weak."""
    values = list(values)
    typed = (x for x in values if isinstance(x, ir.Value) and x not in cx.outside)
    return any(map(is_float, values)) and not any(typed)


def picked(type: ScalarType, weak: bool, pick: Callable[[ScalarType], ir.Value]) -> Scalar:
    """What `pick` gives in `type`. A weak f32 is picked in f64 as well."""
    value = pick(type)
    return Weak(value, value if type is f64 else pick(f64)) if weak else value


# Conversion


def convert(cx: Context, value: object, type: ScalarType) -> ir.Value:
    """A cast, or what a store does. A weak value is rounded once."""
    if isinstance(value, ir.Value) and value.type is type:
        return value
    if isinstance(value, Weak):
        value = value.exact if type is f64 else value.value
    if isinstance(value, ir.Const):
        value = value.value
    if type is bool_ and is_scalar(value):
        holds = nonzero(cx, value)
        return ir.Const(bool_, int(holds)) if isinstance(holds, bool) else holds
    if isinstance(value, ir.Value):
        return cx.builder.cast(value, type)
    if not is_literal(value):
        advice = ": take its .real, or its abs()" if isinstance(value, Complex) else ""
        raise Refusal(
            f"a {'real ' * bool(advice)}number is needed here, not {describe(value)}{advice}"
        )
    if type.is_float:
        return ir.Const(type, _rounded(value, type))
    return ir.Const(type, type.wrap(int(value)) if math.isfinite(value) else 0)


def as_index(cx: Context, value: object, role: str) -> int | ir.Value:
    """An integer as a Python int if it is known now, and else as an i64."""
    if not is_scalar(value) or is_float(value):
        advice = ": convert it with int()" if is_float(value) else ""
        raise Refusal(f"{role} must be an integer, not {describe(value)}{advice}")
    known = known_integer(value)
    if known is not None and not i64.holds(known):
        raise Refusal(f"{role} must fit in i64, which {known} does not")
    return convert(cx, value, i64) if known is None else known


def nonzero(cx: Context, value: Scalar) -> bool | ir.Value:
    if is_literal(value):
        return bool(value)
    if isinstance(value, ir.Value) and is_truth(value):
        return value
    return compare(cx, "!=", value, 0)


def _rounded(value: Literal, type: ScalarType) -> float:
    if isinstance(value, int) and type is f32 and (extra := abs(value).bit_length() - 52) > 0:
        # Going through f64 would round twice, unless the lost bits leave an odd last digit.
        value = (value >> extra | bool(value % (1 << extra))) << extra
    return ctypes.c_float(value).value if type is f32 else float(value)


# Operators


def compare(cx: Context, symbol: str, a: Scalar, b: Scalar) -> bool | ir.Value:
    if is_literal(a) and is_literal(b):
        return bool(_ON_CONSTANTS[symbol](a, b))
    return apply(cx, COMPARISONS[symbol], common_type(cx, (a, b)), a, b)


def apply(cx: Context, opcode: str, type: ScalarType, *operands: Scalar) -> ir.Value:
    """One instruction, on operands converted to `type`."""
    return cx.builder.op(opcode, *[convert(cx, operand, type) for operand in operands])


def negate(cx: Context, value: Scalar) -> Scalar:
    return -value if is_literal(value) else apply(cx, "neg", common_type(cx, [value]), value)


def invert(cx: Context, value: Any) -> Scalar:
    if is_truth(value):
        return logical_not(cx, value)
    if is_float(value):
        raise Refusal("`~` needs an integer, not a float")
    return ~int(value) if is_literal(value) else apply(cx, "not", common_type(cx, [value]), value)


def logical_not(cx: Context, value: bool | ir.Value) -> bool | ir.Value:
    return not value if isinstance(value, bool) else cx.builder.op("not", value)


def binary(cx: Context, symbol: str, a: Scalar, b: Scalar) -> Scalar:
    """Any operator but `@`, and but `**`, `//` and `%` on run-time floats, which are functions."""
    if symbol in ("&", "|", "^", "<<", ">>") and (is_float(a) or is_float(b)):
        raise Refusal(f"`{symbol}` needs integers, not a float: convert it with int()")
    if is_literal(a) and is_literal(b):
        return _fold(symbol, a, b)
    if symbol in ("<<", ">>"):
        return _shift(cx, symbol, a, b)
    if symbol == "/":
        type = float_type(cx, (a, b)) if is_float(a) or is_float(b) else cx.defaults.quotient
        return apply(cx, "div", type, a, b)
    logical = symbol in ("&", "|", "^") and is_truth(a) and is_truth(b)
    type = bool_ if logical else common_type(cx, (a, b))
    x, y = convert(cx, a, type), convert(cx, b, type)
    if symbol in ("//", "%"):
        result = _floor_divide(cx.builder, symbol, x, y)
        cx.function.divisions[result] = symbol, x, y
        return result
    result = cx.builder.op(_INSTRUCTIONS[symbol], x, y)
    if symbol == "*" and type.is_float:
        cx.factors[result] = (x, y)
    return result


def chain(cx: Context, symbol: str, first: Scalar, rest: Iterable[Scalar]) -> Any:
    """One operator between all of these, from the left."""
    return functools.reduce(functools.partial(binary, cx, symbol), rest, first)


def fused_sum(
    cx: Context, symbol: str, a: Scalar, b: Scalar, products: tuple[bool, bool]
) -> Scalar:
    """`a + b` or `a - b`, fusing the first operand that `products` says is written as one."""
    for side, product in enumerate((a, b)):
        factors = cx.factors.get(product) if products[side] and cx.options.fma else None
        if factors and factors[0].type is common_type(cx, (a, b)):
            x, y = factors
            addend = convert(cx, (b, a)[side], x.type)
            if symbol == "-" and side == 0:
                addend = cx.builder.op("neg", addend)
            elif symbol == "-":
                x = cx.builder.op("neg", x)
            return cx.builder.op("fma", x, y, addend)
    return binary(cx, symbol, a, b)


def checked_literal(value: Literal) -> Literal:
    if isinstance(value, int) and value.bit_length() >= MAX_LITERAL_BITS:
        raise Refusal("this integer is too large for any type")
    return value


def _fold(symbol: str, a: Literal, b: Literal) -> Literal:
    """An operator on literals: exact for integers, in f64 for floats, and never raising."""
    if isinstance(a, int) and isinstance(b, int):
        if symbol in ("//", "%") and b == 0:
            return 0
        if symbol in ("<<", ">>") and b < 0:
            return -1 if symbol == ">>" and a < 0 else 0
        if symbol == "<<" or (symbol == "**" and abs(a) > 1):
            b = min(b, MAX_LITERAL_BITS)
        if not ((symbol == "/" and b == 0) or (symbol == "**" and b < 0)):
            return checked_literal(_ON_CONSTANTS[symbol](a, b))
    with np.errstate(all="ignore"):
        return float(_ON_CONSTANTS[symbol](f64(a), f64(b)))


def _shift(cx: Context, symbol: str, a: Scalar, count: Scalar) -> ir.Value:
    build = cx.builder
    type = common_type(cx, [a])
    if isinstance(a, int) and not is_truth(a) and common_type(cx, [count]).holds(a):
        type = common_type(cx, [count])
    elif isinstance(a, ir.Value) and a in cx.outside:
        own = common_type(cx, [count])
        type = own if own is i64 or outside.fits(cx, a, own) else type
    top = ir.Const(type, type.bits - 1)
    inside: ir.Value
    if (known := known_integer(count)) is not None:
        inside = ir.Const(bool_, int(0 <= known < type.bits))
    else:
        unsigned = TYPES_BY_NAME[f"u{common_type(cx, [count]).bits}"]
        inside = apply(cx, "lt", unsigned, count, type.bits)
    guarded = build.select(inside, convert(cx, count, type), top)
    shifted = apply(cx, "shl" if symbol == "<<" else "shr", type, a, guarded)
    if symbol == ">>" and type.is_signed:
        return shifted
    return build.select(inside, shifted, ir.Const(type, 0))


def _floor_divide(build: ir.Builder, symbol: str, a: ir.Value, b: ir.Value) -> ir.Value:
    type = a.type
    zero, one = ir.Const(type, 0), ir.Const(type, 1)
    known = known_integer(b) or 0
    if known > 0 and known.bit_count() == 1:
        if symbol == "%":
            return build.op("and", a, ir.Const(type, known - 1))
        return build.op("shr", a, ir.Const(type, known.bit_length() - 1))
    # Dividing by 0 or -1 could trap. Both leave no remainder, and their quotient is `a * b`.
    unsafe = ir.Const(bool_, 0) if known > 0 else build.op("eq", b, zero)
    if type.is_signed and known <= 0:
        unsafe = build.op("or", unsafe, build.op("eq", b, ir.Const(type, -1)))
    divisor = build.select(unsafe, one, b)
    quotient, remainder = build.op("div", a, divisor), build.op("rem", a, divisor)
    if type.is_signed:
        opposite = build.op("lt", build.op("xor", remainder, divisor), zero)
        rounded_up = build.op("and", build.op("ne", remainder, zero), opposite)
        quotient = build.op("sub", quotient, build.cast(rounded_up, type))
        remainder = build.op("add", remainder, build.select(rounded_up, divisor, zero))
    return remainder if symbol == "%" else build.select(unsafe, build.op("mul", a, b), quotient)
