"""Polling, so that Ctrl-C can stop a launch even inside one endless iteration.

Loops burn fuel, one unit for each repeat. When it runs out the runtime is asked whether to stop.
An innermost counted loop pays for a whole strip of repeats at a time, so that LLVM sees a plain
loop that it can unroll. A loop over one row of a ragged array pays and is not stopped, since
most rows are short and none is longer than its array.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from tack.codegen.llvm.gang import JOB
from tack.codegen.llvm.writer import Reg, Variable, Writer, long
from tack.compiler import ir

TANK = 1 << 16

_FREE_TRIPS = 4096
"""A nest of loops that is known to repeat no more than this burns nothing."""


def most_trips(statements: ir.Body) -> float:
    """How often the innermost statements can run, at most, for one run of these."""
    most = 1.0
    for statement in statements:
        if isinstance(statement, ir.Construct):
            trips = statement.trips if isinstance(statement, ir.Loop) else 1
            trips = statement.size if isinstance(statement, ir.Threads) else trips
            trips = None if isinstance(statement, ir.Parallel) else trips
            inner = max(map(most_trips, statement.bodies))
            most = max(most, math.inf if trips is None else trips * inner)
    return most


def is_brief(statements: ir.Body) -> bool:
    return most_trips(statements) <= _FREE_TRIPS


def row_loops(parallel: ir.Parallel) -> set[ir.Loop]:
    """The counted loops whose length is read from memory, and whose steps move in an array."""
    from_memory: set[ir.Value] = set()
    loops = set()
    for statement in ir.walk([parallel]):
        if isinstance(statement, ir.Load) or not from_memory.isdisjoint(statement.operands):
            from_memory.update(statement.results)
        if isinstance(statement, ir.Loop) and statement.is_counted:
            loops.add(statement)
    return {
        loop
        for loop in loops
        if not from_memory.isdisjoint(loop.bodies[0][0].operands) and _walks_an_array(loop)
    }


def _walks_an_array(loop: ir.Loop) -> bool:
    body = loop.bodies[0]
    moving = set(body[0].operands[:1])
    for statement in body:
        if isinstance(statement, ir.Load | ir.Store) and statement.operands[0] in moving:
            return True
        if isinstance(statement, ir.Op) and statement.opcode in ("add", "cast", "mul"):
            others = [x for x in statement.operands if x not in moving]
            scales = statement.opcode != "mul" or all(getattr(x, "value", 0) for x in others)
            if len(others) < len(statement.operands) and scales:
                moving.update(statement.results)
        elif isinstance(statement, ir.If) and statement.is_check:
            # It passes an index on, or counts that from the end.
            pairs = zip(statement.bodies[0][-1].operands, statement.results, strict=True)
            moving.update([position for index, position in pairs if index in moving])
    return False


class Fuel:
    def __init__(self, writer: Writer, stop: str, rows: Collection[ir.Loop] = ()) -> None:
        """`stop` labels the code that abandons the function."""
        self.rows = rows
        self.writer = writer
        self.stop = stop
        self.left = writer.variable(long(TANK))
        self._in_strips: set[ir.Loop] = set()

    def repeat(self, loop: ir.Loop, busy: Sequence[Variable]) -> None:
        if not is_brief([loop]) and loop not in self._in_strips:
            self.burn(1)
            self.check(busy)

    def pay_for_row(self, loop: ir.Loop, bound: Reg) -> None:
        self._in_strips.add(loop)
        self.burn(self.writer.binary("mul", bound, int(most_trips(loop.bodies[0]))))

    def first_strip(self, loop: ir.Loop, bound: Reg) -> Variable:
        """Pay for the start of a counted loop, and give the counter's limit in place of `bound`."""
        w, trips = self.writer, int(most_trips(loop.bodies[0]))
        self._in_strips.add(loop)
        limit = w.intrinsic("smin", bound, TANK // trips)
        self.burn(w.binary("mul", w.intrinsic("smax", limit, 0), trips))
        return w.variable(limit)

    def next_strip(
        self, loop: ir.Loop, bound: Reg, limit: Variable, head: str, busy: Sequence[Variable]
    ) -> None:
        """With the counter at its limit, go back to the loop's head unless that is the bound."""
        w, done = self.writer, self.writer.label()
        w.jump_if(w.binary("icmp sge", w.get(limit), bound), done)
        left = w.binary("sub", bound, w.get(limit))
        strip = w.intrinsic("smin", left, TANK // int(most_trips(loop.bodies[0])))
        w.set(limit, w.binary("add", w.get(limit), strip))
        self._poll(busy)
        w.jump(head)
        w.place(done)

    def burn(self, amount: Reg | int) -> None:
        w = self.writer
        w.set(self.left, w.binary("sub", w.get(self.left), amount))

    def check(self, busy: Sequence[Variable] = ()) -> None:
        w = self.writer
        with w.when(w.binary("icmp slt", w.get(self.left), 0), rarely=True):
            self._poll(busy)

    def _poll(self, busy: Sequence[Variable]) -> None:
        """`busy` are the variables that the loop changes."""
        w = self.writer
        w.set(self.left, long(TANK))
        with w.parked(busy):
            stopped = w.call("i32", 1, "tack_poll", JOB, attributes="cold")
        w.jump_if(w.binary("icmp ne", stopped, 0), self.stop)
