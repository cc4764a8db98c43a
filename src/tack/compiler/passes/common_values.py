"""Common subexpression elimination: inlining often computes or loads one value many times.

A device's compiler would do this too, but only after each copy had been spelled out for it, and a
gather is a lot to spell out.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias

from tack.compiler import ir

_Known: TypeAlias = dict[Hashable, list[ir.Value]]


def reuse_common_values(function: ir.Function) -> None:
    """Only within parallel loops, since what crosses into one may have to be sent to a device."""
    for statement in ir.walk([function]):
        if isinstance(statement, ir.Parallel) and not statement.group_size:
            _Reuser(statement).visit(statement.bodies[0], {})


class _Reuser:
    def __init__(self, loop: ir.Parallel) -> None:
        self.replaced: dict[ir.Value, ir.Value] = {}
        self.writes = 0
        """How many statements that may write have been passed. A load holds until the next."""
        self.writing: set[ir.Statement] = set()
        self._find_writing(loop)

    def visit(self, body: ir.Body, known: _Known) -> None:
        kept, learned = [], []
        for statement in body:
            statement.operands = [self.replaced.get(value, value) for value in statement.operands]
            if (key := self._key(statement)) in known:
                self.replaced.update(zip(statement.results, known[key], strict=True))
                continue
            if key:
                known[key] = statement.results
                learned.append(key)
            kept.append(statement)
            # A loop's next turn comes after the writes of this one.
            self.writes += statement in self.writing and not isinstance(statement, ir.If | ir.Block)
            for inner in statement.bodies if isinstance(statement, ir.Construct) else ():
                self.visit(inner, known)
        body[:] = kept
        for key in learned:
            del known[key]

    def _key(self, statement: ir.Statement) -> Hashable:
        if not isinstance(statement, ir.Op | ir.Load):
            return None
        operands = [
            (x.type, repr(x.value)) if isinstance(x, ir.Const) else x for x in statement.operands
        ]
        if isinstance(statement, ir.Op):
            return statement.opcode, statement.results[0].type, *operands
        return statement.buffer, self.writes, len(statement.results), *operands

    def _find_writing(self, statement: ir.Statement) -> bool:
        bodies = statement.bodies if isinstance(statement, ir.Construct) else ()
        found = [self._find_writing(inner) for body in bodies for inner in body]
        if any(found) or isinstance(statement, ir.Store | ir.Atomic | ir.Clear | ir.Barrier):
            self.writing.add(statement)
        return statement in self.writing
