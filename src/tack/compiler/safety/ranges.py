"""What is known of a kernel's integers at each place: their polynomials, bounds and sources."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from tack.compiler import ir
from tack.compiler.passes.effects import Effects, effects_of
from tack.compiler.safety import proofs
from tack.compiler.safety.polynomials import Bound, Facts, Polynomial, Unknown
from tack.compiler.safety.proofs import Condition
from tack.lang.types import bool_, i32, i64

_LARGEST = 2**40
"""A larger constant or factor is treated as unknown, so that polynomials do not overflow."""

_MOST_TERMS = 12
_LONGEST_STEP = 2**10

_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


class Place(NamedTuple):
    """Where a statement stands."""

    body: ir.Body
    facts: Facts


class Check(NamedTuple):
    """The conditions under which an `Index` is in range. Two with the same `key` are the same.

    Attributes:
        not_too_low: That of being in range when it counts from the end.
        is_small: That of the extent's fitting in an i32.
    """

    key: Hashable
    not_negative: Condition
    not_too_high: Condition
    not_too_low: Condition
    is_small: Condition


class Ranges:
    """One pass over a function, in program order.

    Attributes:
        loops: The same knowledge, once for each parallel loop. Only those have the next four.
        loop, effects: That loop, and what it touches.
        indices: The unknowns of its positions.
        counters: Those of its inner loops that count from 0.
        count_tests: The comparisons that end counted loops.
        sources: For each value in a parallel loop, the positions, loop arguments and written
            buffers that it is from. A value from outside is the same in every iteration.
    """

    loop: ir.Parallel

    def __init__(self, function: ir.Function, *, may_assume: bool) -> None:
        self.function, self.may_assume = function, may_assume
        self.loops: list[Ranges] = []
        self.effects, self._is_parallel = Effects(), False
        self.definitions: dict[ir.Value, ir.Statement] = {}
        self.exits = defaultdict[ir.Construct, list[ir.Exit]](list)
        self.users = defaultdict[ir.Value, list[ir.Statement]](list)
        for statement in ir.walk([function]):
            self.definitions.update(dict.fromkeys(statement.results, statement))
            for operand in statement.operands:
                self.users[operand].append(statement)
            if isinstance(statement, ir.Exit):
                self.exits[statement.target].append(statement)
        self.places: dict[ir.Statement, Place] = {}
        self.checks: dict[ir.Index, Check] = {}
        self.sources = defaultdict[ir.Value, frozenset[object]](frozenset)
        self.indices: list[Unknown] = []
        self.counters: set[Unknown] = set()
        self._invariants = {param for param in function.arguments if not param.type.is_float}
        self._polynomials: dict[ir.Value, Polynomial] = {}
        self._unknowns: dict[Hashable, Unknown] = {}
        self._keys: dict[ir.Value, Hashable] = {}
        self._firsts: dict[Hashable, ir.Value] = {}
        self._steps: dict[tuple[ir.Value, ir.Value], set[int] | None] = {}
        self._writes = 0
        self.count_tests: set[ir.Statement] = set()
        self._visit(function.bodies[0], Facts())

    def at_most_zero(self, polynomial: Polynomial, statement: ir.Statement) -> Condition:
        facts = self.places[statement].facts
        return proofs.at_most_zero(polynomial, facts, may_assume=self.may_assume)

    def is_invariant(self, value: ir.Value) -> bool:
        return value in self._invariants or (
            isinstance(value, ir.Const) and not value.type.is_float
        )

    def polynomial(self, value: ir.Value) -> Polynomial:
        """That of an i64 whose definition has been visited."""
        if isinstance(value, ir.Const) and abs(value.value) <= _LARGEST:
            return Polynomial.of(int(value.value))
        if value not in self._polynomials:
            self._polynomials[value] = Polynomial.of(self._unknown(value))
        return self._polynomials[value]

    def are_alike(self, a: ir.Value, b: ir.Value) -> bool:
        """Whether two values are computed alike, and so are equal."""
        return self._key_of(a) == self._key_of(b)

    def incoming(self, value: ir.Value) -> list[tuple[ir.Value, ir.Exit]]:
        """For the result of an `if`, a block or a loop, what each of its exits brings."""
        construct = self.definitions.get(value)
        if not isinstance(construct, ir.If | ir.Block | ir.Loop):
            return []
        place = construct.results.index(value)
        return [(exit.operands[place], exit) for exit in self.exits[construct]]

    def steps(self, value: ir.Value, start: ir.Value) -> set[int] | None:
        """The small constants by which a value may exceed `start`, or None if that is not known."""
        if value is start:
            return {0}
        parts: list[tuple[ir.Value, int]] = []
        match self.definitions.get(value):
            case ir.Op(opcode="add" | "sub" as opcode, operands=[other, ir.Const(value=step)]):
                parts = [(other, int(step if opcode == "add" else -step))]
            case ir.If() | ir.Block():
                parts = [(other, 0) for other, _ in self.incoming(value)]
        key = value, start
        if key not in self._steps:
            found = [self.steps(other, start) for other, _ in parts]
            pairs = zip(found, parts, strict=True)
            sums = {k + step for each, (_, step) in pairs for k in each or ()}
            is_known = parts and all(found) and max(map(abs, sums)) <= _LONGEST_STEP
            self._steps[key] = {min(sums), max(sums)} if is_known else None
        return self._steps[key]

    # The walk

    def _visit(self, body: ir.Body, facts: Facts) -> None:
        for statement in body:
            self.places[statement] = Place(body, facts)
            sources = self._sources_of(statement.operands)
            match statement:
                case ir.Op():
                    self._operation(statement, facts)
                case ir.Index():
                    self._index(statement)
                case ir.Access(buffer=buffer):
                    sources |= self._access(statement, buffer)
                case ir.Barrier():
                    sources |= {statement}
                case ir.Construct():
                    facts = self._construct(statement, facts)
                    if statement.results:
                        sources = self._sources_of(
                            x for inner in ir.walk([statement]) for x in inner.operands
                        )
            if self._is_parallel:
                self.sources.update(dict.fromkeys(statement.results, sources))

    def _construct(self, construct: ir.Construct, facts: Facts) -> Facts:
        """Gives what is known after it."""
        inside = [facts] * len(construct.bodies)
        if isinstance(construct, ir.If):
            inside = [self._assuming(construct.operands[0], each, facts) for each in (True, False)]
        elif isinstance(construct, ir.Parallel):
            self._parallel(construct)
        elif isinstance(construct, ir.Loop):
            self._loop(construct)
        for body, known in zip(construct.bodies, inside, strict=True):
            self._writes += isinstance(construct, ir.Loop | ir.Parallel)
            self._visit(body, known)
            self._writes += isinstance(construct, ir.Loop | ir.Parallel)
        if isinstance(construct, ir.Parallel):
            self.loops.append(copy.copy(self))
            self.effects, self._is_parallel, self.counters = Effects(), False, set()
        for result in construct.results:
            if result.type is i64 and (cases := self.incoming(result)):
                self._choice(result, [(x, self.places[exit].facts) for x, exit in cases])
        if isinstance(construct, ir.If) and len(exits := self.exits[construct]) == 1:
            facts = self.places[exits[0]].facts
        return facts

    def _parallel(self, loop: ir.Parallel) -> None:
        self.loop, self.effects, self._is_parallel = loop, effects_of(loop), True
        self.indices, self.counters = [], set()
        for position, count in zip(loop.arguments, loop.operands, strict=True):
            self.indices.append(unknown := self._counter(position))
            unknown.above.append(_just(self.polynomial(self._positive_part(count)) - 1))

    def _counter(self, value: ir.Value) -> Unknown:
        unknown = self._unknown(value, is_tame=True)
        unknown.below.append(_just(Polynomial()))
        self.sources[value] = frozenset([value] * self._is_parallel)
        return unknown

    def _loop(self, loop: ir.Loop) -> None:
        (body,), counter = loop.bodies, None
        test = body[0] if loop.is_counted and isinstance(body[0], ir.Op) else None
        if test and test.operands[0] in loop.arguments:
            self.counters.add(counter := self._counter(test.operands[0]))
            self.count_tests.add(test)
        repeated = body[-1].operands if isinstance(body[-1], ir.Repeat) else loop.arguments
        for argument, first, later in zip(loop.arguments, loop.operands, repeated, strict=True):
            self.sources[argument] = frozenset([argument] * self._is_parallel)
            if argument.type is not i64 or (counter and argument is counter.value):
                continue
            if steps := self.steps(later, argument):
                start = self.polynomial(first)
                unknown = self._unknown(argument, is_tame=_is_tame(start))
                for bounds, step, sign in (
                    (unknown.below, min(steps), 1),
                    (unknown.above, max(steps), -1),
                ):
                    if counter and unknown.is_tame:
                        bounds.append(_just(start + Polynomial.of(counter) * step))
                    elif unknown.is_tame and step * sign >= 0:
                        bounds.append(_just(start))

    def _access(self, access: ir.Access, buffer: ir.Buffer) -> set[object]:
        """Two loads of one element are one unknown, if no array is written between them."""
        self._writes += not isinstance(access, ir.Load)
        is_written = buffer in self.effects.accesses and self.effects.writes(buffer)
        if is_written or buffer.space in (ir.Space.SCRATCH, ir.Space.SHARED):
            return {buffer}
        for k, result in enumerate(access.results):
            self._keys[result] = buffer, self._writes, self.polynomial(access.operands[0]) + k
        return set()

    def _index(self, check: ir.Index) -> None:
        index, extent = map(self.polynomial, check.operands[:2])
        goals = -index, index - extent + 1, -index - extent, extent - i32.max
        conditions = [self.at_most_zero(goal, check) for goal in goals]
        self.checks[check] = Check((index, extent, check.wraps), *conditions)
        (result,) = check.results
        if conditions[0] is False and check.wraps:
            self._keys[result] = "wrapped", index, extent
            _bound(self._unknown(result, is_tame=True), Polynomial(), extent - 1)
        else:
            self._polynomials[result] = index

    # Operations

    def _operation(self, op: ir.Op, facts: Facts) -> None:
        (result,), operands = op.results, op.operands
        if not result.type.is_float and all(map(self.is_invariant, operands)):
            self._invariants.add(result)
        self._keys[result] = op.opcode, result.type, *map(self._key_of, operands)
        if result.type is not i64:
            return
        if result not in self._invariants and self._is_division(op):
            return
        if op.opcode in ("add", "sub", "mul", "neg"):
            self._arithmetic(op)
        elif result in self._invariants:
            return
        elif op.opcode == "select":
            cases = zip(operands[1:], (True, False), strict=True)
            self._choice(result, [(x, self._assuming(operands[0], t, facts)) for x, t in cases])
        elif op.opcode == "cast":
            self._cast(result, operands[0])
        elif op.opcode in ("min", "max"):
            sides = [self.polynomial(operand) for operand in operands]
            unknown = self._unknown(result, is_tame=all(map(_is_tame, sides)))
            each, either = (unknown.above, unknown.below)[:: 1 if op.opcode == "min" else -1]
            each[:], either[:] = map(_just, sides), [[(side, Facts()) for side in sides]]
        elif op.opcode == "and" and isinstance(mask := operands[1], ir.Const) and mask.value >= 0:
            _bound(
                self._unknown(result, is_tame=mask.value < _LARGEST),
                Polynomial(),
                self.polynomial(mask),
            )

    def _is_division(self, op: ir.Op) -> bool:
        """Whether it is the last step of a `//` or a `%` by an invariant, whose bounds it notes."""
        symbol, dividend, divisor = self.function.divisions.get(op.results[0], ("", None, None))
        if not (dividend and divisor and self.is_invariant(divisor)):
            return False
        a, d, zero = self.polynomial(dividend), self.polynomial(divisor), Polynomial()
        self._keys[op.results[0]] = symbol, a, d
        unknown = self._unknown(op.results[0], is_tame=symbol == "%" or _is_tame(a))
        if symbol == "%":
            unknown.below[:] = [[(zero, Facts()), (d + 1, Facts())]]
            unknown.above[:] = [[(zero, Facts()), (d - 1, Facts())]]
        elif _is_tame(a):
            unknown.quotient = a, d
        return True

    def _arithmetic(self, op: ir.Op) -> None:
        a, *others = map(self.polynomial, op.operands)
        b = others[0] if others else a
        if op.opcode == "mul" and a.newest and b.newest:
            return
        if op.opcode == "mul":
            found = a * b
        else:
            found = a + b if op.opcode == "add" else a - b if op.opcode == "sub" else -a
        is_small = all(abs(n) <= _LARGEST and len(m) < 5 for m, n in found.terms)
        if is_small and len(found.terms) <= _MOST_TERMS:
            self._polynomials[op.results[0]] = found

    def _cast(self, result: ir.Value, operand: ir.Value) -> None:
        """A wider type's range would say nothing of use, and make preconditions fail."""
        if operand.type is bool_:
            _bound(self._unknown(result, is_tame=True), Polynomial(), Polynomial.of(1))
        elif operand.type.is_integer and operand.type.bits < 64:
            unknown = self._unknown(result, is_tame=True)
            unknown.below[:] = [] if operand.type.is_signed else [_just(Polynomial())]

    def _choice(self, result: ir.Value, cases: list[tuple[ir.Value, Facts]]) -> None:
        bound = [(self.polynomial(value), facts) for value, facts in cases]
        self._keys.pop(result, None)  # Its cases hold facts of this place alone.
        unknown = self._unknown(result, is_tame=all(_is_tame(limit) for limit, _ in bound))
        unknown.above[:] = unknown.below[:] = [bound]

    def _key_of(self, value: ir.Value) -> Hashable:
        """Equal for two values that are computed alike."""
        if isinstance(value, ir.Const):
            return value.type, repr(value.value)
        if value.type is i64:
            return self.polynomial(value)
        return self._firsts.setdefault(self._keys.get(value, value), value)

    def _unknown(self, value: ir.Value, *, is_tame: bool = False) -> Unknown:
        key = self._keys.get(value, value)
        if key not in self._unknowns:
            is_invariant = self.is_invariant(value)
            rank = len(self._unknowns)
            self._unknowns[key] = Unknown(value, rank, is_invariant, is_tame or is_invariant)
        return self._unknowns[key]

    def _sources_of(self, values: Iterable[ir.Value]) -> frozenset[object]:
        return frozenset().union(*(self.sources[value] for value in values))

    # Conditions

    def _assuming(self, condition: ir.Value, truth: bool, facts: Facts) -> Facts:
        """The facts, and what follows from a truth value's being this."""
        if self.is_invariant(condition):
            return facts._replace(conditions=(*facts.conditions, (condition, truth)))
        match self.definitions.get(condition):
            case ir.Op(opcode="not", operands=[inner]):
                return self._assuming(inner, not truth, facts)
            case ir.Op(opcode="and" | "or" as opcode, operands=[a, b]) if truth == (
                opcode == "and"
            ):
                return self._assuming(b, truth, self._assuming(a, truth, facts))
            case ir.Op(opcode=opcode, operands=[a, b]) as op if (
                opcode in _OPPOSITES and a.type is i64
            ):
                if truth and op in self.count_tests:
                    b = self._positive_part(b)
                return self._comparing(opcode if truth else _OPPOSITES[opcode], a, b, facts)
        # `a and b` is an `if`, of which only one exit can bring True.
        possible = [
            (value, exit)
            for value, exit in self.incoming(condition)
            if not (isinstance(value, ir.Const) and value.value != truth)
        ]
        if len(possible) != 1:
            return facts
        value, exit = possible[0]
        both = facts.together_with(self.places[exit].facts)
        return both if isinstance(value, ir.Const) else self._assuming(value, truth, both)

    def _positive_part(self, count: ir.Value) -> ir.Value:
        """The length of a range is a choice between a difference and 0."""
        match self.definitions.get(count):
            case ir.Op(opcode="select", operands=[_, length, ir.Const(value=0)]):
                return length
        return count

    def _comparing(self, opcode: str, a: ir.Value, b: ir.Value, facts: Facts) -> Facts:
        left, right = self.polynomial(a), self.polynomial(b)
        if not (_cannot_wrap(left) and _cannot_wrap(right)):
            return facts
        excess = left - right
        learned = {
            "lt": [excess + 1],
            "le": [excess],
            "gt": [-excess + 1],
            "ge": [-excess],
            "eq": [excess, -excess],
        }.get(opcode) or [
            # What is at most another, and not equal to it, is less.
            side + 1
            for side in (excess, -excess)
            if proofs.at_most_zero(side, facts, may_assume=False)
        ]
        return facts._replace(at_most_zero=(*facts.at_most_zero, *learned))


def _just(limit: Polynomial) -> Bound:
    return [(limit, Facts())]


def _bound(unknown: Unknown, lowest: Polynomial, highest: Polynomial) -> None:
    unknown.below[:], unknown.above[:] = [_just(lowest)], [_just(highest)]


def _is_tame(polynomial: Polynomial) -> bool:
    return all(unknown.is_tame for unknown in polynomial.unknowns)


def _cannot_wrap(polynomial: Polynomial) -> bool:
    is_bare = [(len(monomial), factor) for monomial, factor in polynomial.terms] == [(1, 1)]
    return is_bare or _is_tame(polynomial)
