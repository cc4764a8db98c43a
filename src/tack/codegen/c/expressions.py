"""Pure operations, as expressions that are defined for every operand."""

from __future__ import annotations

import math
import re

import numpy as np

from tack.codegen.c import library
from tack.codegen.c.unit import Unit
from tack.compiler.ir.opcodes import COMPARISONS
from tack.lang.types import TYPES_BY_NAME, ScalarType, bool_, f32, u32, u64

_COMPARISONS = dict(zip(COMPARISONS, ("==", "!=", "<", "<=", ">", ">="), strict=True))
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}
_SYMBOLS = (
    _COMPARISONS | _ARITHMETIC | {"shl": "<<", "shr": ">>", "and": "&", "or": "|", "xor": "^"}
)
_LOGICAL = {"and": "&&", "or": "||", "xor": "!="}
_FUNCTIONS = {"abs": "fabs", "round": "rint", "gamma": "tgamma"}


def unsigned(type: ScalarType) -> ScalarType:
    return TYPES_BY_NAME[f"u{type.bits}"]


def literal(type: ScalarType, value: int | float) -> str:
    if type is bool_:
        return "true" if value else "false"
    if type.is_float and not math.isfinite(value):
        return f"bits_{type}({literal(unsigned(type), bits_of(type, value))})"
    if type.is_float:
        text = f"{np.float32(value)!s}f" if type is f32 else repr(value)
    elif type.bits < 32 or type.name == "i32":
        text = str(value) if type.bits == 32 else f"({type}){value}"
    else:
        text = f"{value}u" if type is u32 else f"({type}){value}{'ul' if type is u64 else ''}"
    if type.is_signed and type.bits >= 32 and value == type.min:
        return f"({literal(type, value + 1)} - 1)"
    return f"({text})" if text.startswith("-") else text


def bare(expression: str) -> str:
    """An expression as it can stand where it is converted to its type, such as in an argument."""
    if re.fullmatch(r"\(i64\)-?\d{1,9}", expression):
        return expression.removeprefix("(i64)")
    depth = 0
    for place, character in enumerate(expression):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return expression[1:-1] if 0 < place == len(expression) - 1 else expression
    return expression


def bits_of(type: ScalarType, value: int | float) -> int:
    return int(type(value).view(unsigned(type).dtype))


def operation(unit: Unit, opcode: str, type: ScalarType, *operands: str) -> str:
    """The operands are of `type`. Like the result, they bind as tightly as a cast does."""
    a, b = operands[0], operands[-1]
    if opcode in ("min", "max"):
        prefers_b = f"b {'<' if opcode == 'min' else '>'} a{' || a != a' * type.is_float}"
        return f"{_define(unit, opcode, type, 2, f'{prefers_b} ? b : a')}({bare(a)}, {bare(b)})"
    if type is bool_:
        return f"!{a}" if opcode == "not" else f"({a} {_LOGICAL[opcode]} {b})"
    if opcode in COMPARISONS or (type.is_float and opcode in _SYMBOLS):
        return f"({a} {_SYMBOLS[opcode]} {b})"
    if opcode in unit.dialect.lacks:
        return f"{library.function(unit, opcode, type)}({', '.join(map(bare, operands))})"
    if type.is_float:
        suffix = unit.dialect.f32_suffix if type is f32 else ""
        name = _FUNCTIONS.get(opcode, opcode) + suffix
        return f"(-{a})" if opcode == "neg" else f"{name}({', '.join(map(bare, operands))})"
    return _on_integers(unit, opcode, type, *operands)


def _on_integers(unit: Unit, opcode: str, type: ScalarType, *operands: str) -> str:
    """Signed overflow is undefined, and narrow types are promoted to `int`, which is signed."""
    a, wide = operands[0], u64 if type.bits == 64 else u32
    if opcode == "abs" and not type.is_signed:
        return a
    if opcode in ("popcount", "trailing_zeros"):
        # Compilers know this idiom, and OpenCL 1.2 has no function for trailing zeros.
        bits = "a" if opcode == "popcount" else f"(~({wide})a & (({wide})a - 1))"
        count = f"({type}){unit.dialect.popcount[wide is u64]}(({wide})({unsigned(type)}){bits})"
        return f"{_define(unit, opcode, type, 1, count)}({a})"
    if opcode in ("neg", "abs"):
        negated = f"({type})(0 - ({wide})a)"
        body = negated if opcode == "neg" else f"a < 0 ? {negated} : a"
        return f"{_define(unit, opcode, type, 1, body)}({a})"
    if opcode in ("add", "sub", "mul", "shl") and type is not wide:
        wrapped = f"({type})(({wide})a {_SYMBOLS[opcode]} ({wide})b)"
        return f"{_define(unit, opcode, type, 2, wrapped)}({', '.join(map(bare, operands))})"
    text = f"(~{a})" if opcode == "not" else f"({a} {_SYMBOLS[opcode]} {operands[1]})"
    return text if type.bits >= 32 else f"({type}){text}"


def is_tie(type: ScalarType, a: str, b: str) -> str:
    """Whether two numbers are equal, or both NaN."""
    return f"({a} == {b}{f' || ({a} != {a} && {b} != {b})' * type.is_float})"


def cast(unit: Unit, value: str, source: ScalarType, result: ScalarType) -> str:
    if not source.is_float or result.is_float:
        return f"({result}){value}"
    # Out of range it is undefined. The lower limit itself is in range, and the upper is not.
    lower, upper = (literal(source, float(limit)) for limit in (result.min, result.max + 1))
    nearest = f"a < 0 ? {literal(result, result.min)} : {literal(result, result.max)}"
    body = f"return a >= {lower} && a < {upper} ? ({result})a : {nearest};"
    return f"{unit.helper(result, f'{result}_from_{source}', f'{source} a', body)}({value})"


def bitcast(value: str, source: ScalarType, result: ScalarType) -> str:
    if source is result:
        return value
    if result.is_float:
        return f"bits_{result}(({unsigned(result)}){value})"
    return f"({result}){source}_bits({value})" if source.is_float else f"({result}){value}"


def _define(unit: Unit, opcode: str, type: ScalarType, arity: int, expression: str) -> str:
    parameters = ", ".join(f"{type} {name}" for name in "ab"[:arity])
    return unit.helper(type, f"{opcode}_{type}", parameters, f"return {expression};")
