"""The accesses in inner loops whose length follows the iteration, as in a triangular solve."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tack.compiler import ir
from tack.compiler.safety.polynomials import Polynomial, Unknown
from tack.compiler.safety.ranges import Ranges
from tack.lang.types import i64

_DEEPEST = 3


class Triangles:
    """Gives indices as they are away from the edges, where no slice is cut short or empty."""

    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self._inner: dict[ir.Value, Polynomial] = {}
        counters = {unknown.value: unknown for unknown in ranges.counters}
        self.counts = {
            counters[test.operands[0]]: test.operands[1]
            for test in ranges.count_tests
            if test.operands[0] in counters
        }

    def is_linear(self, count: ir.Value) -> bool:
        """Whether a count comes from positions and counters alone, and may be taken as positive."""
        ranges, polynomial = self.ranges, self.inner(count)
        varying = {x for x in polynomial.unknowns if ranges.sources[x.value]}
        return bool(varying) and varying <= {*ranges.indices, *ranges.counters}

    def corners(self, access: ir.Access) -> Iterator[list[Polynomial]]:
        """Its indices in the first and the last pass of each inner loop around it."""
        pending = [[self.inner(index) for index in access.indices]]
        for indices in itertools.islice(pending, 2 ** (_DEEPEST + 1)):
            counters = [x for index in indices for x in index.unknowns if x in self.counts]
            if not counters:
                yield indices
                continue
            counter = max(counters, key=lambda unknown: unknown.rank)
            for end in Polynomial(), self.inner(self.counts[counter]) - 1:
                pending.append([_with(index, counter, end) for index in indices])

    def inner(self, value: ir.Value) -> Polynomial:
        if value not in self._inner:
            self._inner[value] = self._simplified(value)
        return self._inner[value]

    def _simplified(self, value: ir.Value) -> Polynomial:
        ranges = self.ranges
        match ranges.definitions.get(value) if ranges.sources[value] else None:
            case ir.Index(operands=[index, *_]):
                return self.inner(index)
            case ir.Op(opcode="add", operands=[a, b]):
                return self.inner(a) + self.inner(b)
            case ir.Op(opcode="sub", operands=[a, b]):
                return self.inner(a) - self.inner(b)
            case ir.Op(opcode="min" | "max", operands=[a, b]):
                moving = [x for x in (a, b) if ranges.sources[x]]
                if len(moving) == 1:
                    return self.inner(moving[0])
            case ir.Op(opcode="select", operands=[test, a, b]):
                match ranges.definitions.get(test):
                    case ir.Op(opcode="lt", operands=[index, ir.Const(value=0)]) if index is b:
                        return self.inner(b)  # An index that may count from the end.
                    case ir.Op(opcode="lt", operands=[low, high]) if low.type is i64:
                        if self.inner(a) == self.inner(high) - self.inner(low):
                            return self.inner(a)  # The length of a range.
        return ranges.polynomial(value)


def _with(index: Polynomial, counter: Unknown, value: Polynomial) -> Polynomial:
    return index.without(counter) + index.factor_of(counter) * value
