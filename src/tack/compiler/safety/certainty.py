"""Which statements every iteration reaches, unless it is near an end of the parallel loop."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass

from tack.compiler import ir
from tack.compiler.ir.opcodes import COMPARISONS
from tack.compiler.safety.polynomials import Polynomial, Unknown
from tack.compiler.safety.ranges import Ranges
from tack.compiler.safety.triangles import Triangles
from tack.lang.types import i64

_WIDEST_EDGE = 4


@dataclass
class Certainty:
    """With `skips_edges`, a test that only leaves out the first or last few iterations passes.

    With `triangles`, an inner loop also runs if it follows the iteration and is not left early.
    """

    ranges: Ranges
    skips_edges: bool
    triangles: Triangles | None = None

    def reached(self, body: ir.Body) -> Iterator[ir.Statement]:
        """An inner loop is taken to run if it is as long in one iteration as in any other."""
        for statement in body:
            yield statement
            if not isinstance(statement, ir.Construct):
                continue
            taken = self._body_taken(statement)
            if taken is not None:
                yield from self.reached(taken)
            inner = list(ir.walk([statement] if taken is None else taken))
            own = {statement, *inner}
            if any(isinstance(s, ir.Exit) and s.target not in own for s in inner):
                return

    def _body_taken(self, construct: ir.Construct) -> ir.Body | None:
        first, ranges = construct.bodies[0], self.ranges
        if isinstance(construct, ir.If):
            holds = self._truth(construct.operands[0])
            return None if holds is None else construct.bodies[not holds]
        if isinstance(construct, ir.Loop):
            is_steady = first[0] in ranges.count_tests and not ranges.sources[first[0].operands[1]]
            if self.triangles and first[0] in ranges.count_tests:
                is_linear = is_steady or self.triangles.is_linear(first[0].operands[1])
                return first if is_linear and _has_one_exit(construct) else None
            return first if is_steady else None
        return first

    def _truth(self, condition: ir.Value) -> bool | None:
        """That of a test of the edges, in the middle of the loop. None for any other test."""
        if isinstance(condition, ir.Const):
            return bool(condition.value)
        ranges = self.ranges
        match ranges.definitions.get(condition):
            case test if test in ranges.count_tests:
                return True
            case ir.Op(opcode="not", operands=[inner]):
                return None if (holds := self._truth(inner)) is None else not holds
            case ir.If() as test if taken := self._body_taken(test):
                if isinstance(last := taken[-1], ir.Exit) and last.target is test:
                    return self._truth(last.operands[test.results.index(condition)])
            case ir.Op(opcode=opcode, operands=[a, b]) if opcode in COMPARISONS and a.type is i64:
                sign = _sign(ranges, ranges.polynomial(a) - ranges.polynomial(b))
                if sign and self.skips_edges:
                    return bool(getattr(operator, opcode)(sign, 0))
        return None


def _has_one_exit(loop: ir.Loop) -> bool:
    inner = set(ir.walk(loop.bodies[0]))
    return sum(isinstance(s, ir.Exit) and s.target not in inner for s in inner) == 1


def _sign(ranges: Ranges, excess: Polynomial) -> int:
    """That of `position - 1` or of `position - count`, say. It is 0 if it is not known."""
    position = excess.newest
    if position not in ranges.indices or (factor := excess.factor_of(position).number) is None:
        return 0
    rest = excess.without(position)
    if abs(factor) != 1 or abs(rest.constant) > _WIDEST_EDGE:
        return 0
    if not rest.unknowns:
        return factor
    return 0 if (rest + last_of(position) * factor).unknowns else -factor


def last_of(position: Unknown) -> Polynomial:
    (((last, _),),) = position.above
    return last
