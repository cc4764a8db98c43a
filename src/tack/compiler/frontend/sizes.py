"""Sizes that the code must know, such as a row's length, which differ from call to call.

The front end looks at the call that it is compiling, and notes the widest assumption that gives the
same code. The runtime tests that before each launch, and compiles again for a call that fails it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence

from tack.compiler import formulas, ir
from tack.compiler.formulas import Assumption, Formula
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import Integer, known_integer

_LARGEST_FORMULA = 400


def formula_of(cx: Context, value: Integer) -> Formula | None:
    """None unless the value comes from the call's integers and shapes alone."""
    return _formula(cx, value, itertools.count())


def product_of(cx: Context, extents: Sequence[Integer]) -> Formula | None:
    factors = [x for x in (formula_of(cx, extent) for extent in extents) if x is not None]
    if len(factors) < len(extents):
        return None
    return factors[0] if len(factors) == 1 else formulas.product(factors)


def _formula(cx: Context, value: Integer, visits: Iterator[int]) -> Formula | None:
    if (known := known_integer(value)) is not None:
        return known
    assert isinstance(value, ir.Value)
    if isinstance(value, ir.Param):
        is_given = value.slot < len(cx.example) and not value.type.is_float
        return ["slot", value.slot] if is_given else None
    op = cx.builder.definitions.get(value)
    name, *operands = cx.function.divisions.get(value) or (
        [op.opcode, *op.operands] if op else [""]
    )
    if name not in formulas.OPERATIONS or next(visits) > _LARGEST_FORMULA:
        return None
    inner = [_formula(cx, operand, visits) for operand in operands]  # type: ignore[arg-type]
    return None if None in inner else [name, value.type.name, *inner]


def peek(cx: Context, formula: Formula) -> int:
    """Its value in this call. Whatever is decided by that needs an assumption."""
    return formulas.evaluator(formula)(cx.example)


def assume(cx: Context, formula: Formula, low: float, high: float) -> None:
    if isinstance(formula, list) and "slot" in (text := repr(formula)):
        known = cx.assumptions.get(text, Assumption(formula, low, high))
        cx.assumptions[text] = Assumption(formula, max(low, known.low), min(high, known.high))


def is_within(cx: Context, formula: Formula, low: float, high: float) -> bool:
    """The answer for this call, which the code then assumes."""
    value = peek(cx, formula)
    if value < low:
        assume(cx, formula, -math.inf, low - 1)
    elif value > high:
        assume(cx, formula, high + 1, math.inf)
    else:
        assume(cx, formula, low, high)
    return low <= value <= high


def pin(cx: Context, formula: Formula) -> int:
    """Its value, which is compiled in."""
    value = peek(cx, formula)
    assume(cx, formula, value, value)
    return value


def compile_in_pinned(cx: Context) -> None:
    """An extent that is pinned anywhere is a constant everywhere, so that rows load densely."""
    pinned: dict[ir.Value, ir.Value] = {}
    for param in cx.function.arguments if cx.assumptions else ():
        assumed = isinstance(param, ir.Param) and cx.assumptions.get(repr(["slot", param.slot]))
        if assumed and assumed.low == assumed.high:
            pinned[param] = ir.Const(param.type, int(assumed.low))
    if pinned:
        ir.substitute([cx.function], pinned)
        for result, (symbol, a, b) in cx.function.divisions.items():
            cx.function.divisions[result] = symbol, pinned.get(a, a), pinned.get(b, b)


def key_of(cx: Context, value: Integer, depth: int = 12) -> Hashable:
    """Equal for two integers that are computed alike."""
    if (known := known_integer(value)) is not None:
        return known
    assert isinstance(value, ir.Value)
    if not depth or not (op := cx.builder.definitions.get(value)):
        return value
    return op.opcode, value.type, *(key_of(cx, operand, depth - 2) for operand in op.operands)
