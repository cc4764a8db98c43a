"""Integers that the host can compute from a call's flat arguments, before it picks the code.

A formula is a number, `["slot", k]`, or an operation's name, its type's name and its operands. So
JSON can hold it.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from tack.lang.types import TYPES_BY_NAME

Formula: TypeAlias = int | list[Any]
Evaluator: TypeAlias = Callable[[Sequence[Any]], int]

OPERATIONS: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "xor")},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "//": lambda a, b: a // b if b else 0,
    "%": lambda a, b: a % b if b else 0,
    "cast": int,
    "select": lambda holds, a, b: a if holds else b,
}


class Assumption(NamedTuple):
    """Code is right only for the calls in which a formula is from `low` to `high`."""

    formula: Formula
    low: float
    high: float


class Temporary(NamedTuple):
    """An array that the runtime allocates for each call. `size` is in scalars."""

    size: Formula
    type: str


def product(factors: Iterable[Formula]) -> Formula:
    """A size, which unlike a kernel's own product does not wrap around."""
    return ["product", "", *factors]


def evaluator(formula: Formula) -> Evaluator:
    if isinstance(formula, int):
        return lambda flat: formula
    if formula[0] == "slot":
        return operator.itemgetter(formula[1])
    name, type, *inner = formula
    operands = [evaluator(each) for each in inner]
    if name == "product":
        return lambda flat: math.prod([each(flat) for each in operands])
    operate, wrap = OPERATIONS[name], TYPES_BY_NAME[type].wrap
    return lambda flat: wrap(operate(*[each(flat) for each in operands]))


def test_of(assumptions: Iterable[Assumption]) -> Callable[[Sequence[Any]], bool]:
    """Whether all of them hold for a flat list."""
    bounds = [(low, evaluator(formula), high) for formula, low, high in assumptions]

    def hold(flat: Sequence[Any]) -> bool:
        for low, value, high in bounds:
            if not low <= value(flat) <= high:
                return False
        return True

    return hold
