"""The test of a launch's arguments, before anything runs, on which its code may rest."""

from __future__ import annotations

import functools

from tack.compiler import ir
from tack.compiler.safety import proofs
from tack.compiler.safety.polynomials import Polynomial
from tack.compiler.safety.proofs import Condition
from tack.compiler.safety.ranges import Ranges
from tack.lang.types import bool_, f64, i64

_EXACT = ir.Const(f64, 2.0**48)
"""In f64 nothing wraps around, and a few dozen terms under this have an exact sum."""


class Precondition:
    def __init__(self, ranges: Ranges) -> None:
        self._function, self._definitions = ranges.function, ranges.definitions
        first: ir.Statement = next(iter(ranges.function.parallel_loops), ranges.function)
        self._builder = ir.Builder([], first.position)
        self._required: dict[ir.Value, None] = {}
        self._copies: dict[ir.Value, ir.Value] = {}
        self._values: dict[Condition, ir.Value] = {}

    def require(self, condition: Condition) -> bool:
        """Whether the code may now rest on a condition, which it may unless that is False."""
        if not isinstance(condition, bool):
            holds = self._value(condition)
            self._required[holds] = None
        return condition is not False

    def insert(self) -> None:
        if self._required:
            build = self._builder
            holds = functools.reduce(functools.partial(build.op, "and"), self._required)
            test = build.emit(ir.If(operands=[holds], bodies=[[], []]))
            jumps = ir.Exit(test), ir.Abort(self._function, declines=True)
            for body, jump in zip(test.bodies, jumps, strict=True):
                ir.Builder(body, test.position).emit(jump)
            self._function.bodies[0][:0] = build.body

    def _value(self, condition: Condition) -> ir.Value:
        if condition not in self._values:
            match condition:
                case proofs.Junction(opcode, parts):
                    join = functools.partial(self._builder.op, opcode)
                    value = functools.reduce(join, map(self._value, parts))
                case proofs.Is(given, truth):
                    value = (
                        self._copy(given) if truth else self._builder.op("not", self._copy(given))
                    )
                case Polynomial():
                    value = self._is_at_most_zero(condition)
                case _:
                    value = ir.Const(bool_, int(condition))
            self._values[condition] = value
        return self._values[condition]

    def _is_at_most_zero(self, polynomial: Polynomial) -> ir.Value:
        """Most are sums of extents, which cannot overflow."""
        build, terms = self._builder, sorted(polynomial.terms, key=lambda t: [x.rank for x in t[0]])
        is_plain = all(x.value in self._function.extents for x in polynomial.unknowns) and all(
            len(monomial) < 2 and abs(factor) < 2**10 for monomial, factor in terms
        )
        type = i64 if is_plain else f64
        sides: list[ir.Value] = [ir.Const(type, type(0).item())] * 2
        for monomial, factor in terms:
            term: ir.Value = ir.Const(type, type(abs(factor)).item())
            for unknown in monomial:
                term = build.op("mul", term, build.cast(self._copy(unknown.value), type))
            sides[factor < 0] = build.op("add", sides[factor < 0], term)
            if not is_plain:
                self._required[build.op("lt", build.op("abs", term), _EXACT)] = None
        return build.op("le", *sides)

    def _copy(self, value: ir.Value) -> ir.Value:
        """An invariant, computed again at the function's start."""
        op = self._definitions.get(value)
        if isinstance(op, ir.Op) and value not in self._copies:
            operands, result = [*map(self._copy, op.operands)], ir.Value(value.type)
            self._builder.emit(ir.Op(op.opcode, operands=operands, results=[result]))
            self._copies[value] = result
        return self._copies.get(value, value)
