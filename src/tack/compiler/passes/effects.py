"""Which buffers a piece of IR reads and writes, and which outside values it uses."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from tack.compiler import ir


@dataclass
class Effects:
    """Each collection is in program order, so that generated code is the same in every process.

    Attributes:
        accesses: For each buffer, the statements that touch it.
        captured: The values that are read but defined outside.
    """

    accesses: dict[ir.Buffer, list[ir.Access]] = field(default_factory=dict)
    captured: dict[ir.Value, None] = field(default_factory=dict)

    @property
    def arguments(self) -> list[ir.Buffer]:
        return [buffer for buffer in self.accesses if buffer.space is ir.Space.ARGUMENT]

    def writes(self, buffer: ir.Buffer) -> bool:
        return not all(isinstance(access, ir.Load) for access in self.accesses[buffer])

    def has_atomics(self, buffer: ir.Buffer) -> bool:
        return any(isinstance(access, ir.Atomic) for access in self.accesses[buffer])

    def pairs_with_a_write(self) -> list[tuple[ir.Buffer, ir.Buffer]]:
        """The pairs of arguments whose overlapping would matter."""
        written = set(filter(self.writes, self.arguments))
        pairs = itertools.combinations([x for x in self.arguments if not x.is_temporary], 2)
        return [
            (a, b)
            for a, b in pairs
            if (a in written or b in written) and not (a.records and a.records is b.records)
        ]


def effects_of(construct: ir.Construct) -> Effects:
    effects = Effects()
    defined: set[ir.Value] = set()
    for statement in ir.walk([construct]):
        for operand in statement.operands:
            if operand not in defined and not isinstance(operand, ir.Const):
                effects.captured[operand] = None
        defined.update(statement.results)
        if isinstance(statement, ir.Construct):
            defined.update(statement.arguments)
        elif isinstance(statement, ir.Access):
            effects.accesses.setdefault(statement.buffer, []).append(statement)
    return effects


def assumed_apart(function: ir.Function) -> list[tuple[ir.Buffer, ir.Buffer]]:
    """The pairs of arguments that must not overlap, if the code is for disjoint arrays.

    A kernel that writes in only one loop has read whatever it reads before that loop starts.
    """
    writers = [
        statement
        for statement in ir.serial_statements(function.bodies[0])
        if isinstance(statement, ir.Parallel | ir.Store | ir.Atomic)
    ]
    match writers:
        case [ir.Parallel() as loop]:
            return effects_of(loop).pairs_with_a_write()
    return effects_of(function).pairs_with_a_write()
