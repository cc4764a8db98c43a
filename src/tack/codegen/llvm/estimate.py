"""What lanes would gain: rough costs, in simple instructions, from the IR alone."""

from __future__ import annotations

import copy
import math

from tack.codegen.llvm.access import is_dense, is_usually_dense, width_of
from tack.codegen.llvm.target import Target
from tack.compiler import ir
from tack.compiler.ir.opcodes import TRANSCENDENTALS, is_cheap
from tack.compiler.passes.uniformity import Uniformity
from tack.lang.types import i64

_ASSUMED_TRIPS = 16
_INSTRUCTIONS_PER_CYCLE = 3
_TINY_BODY = 8
_MASKED = 3
"""What a gang with idle lanes costs, in whole gangs."""

_PLAIN_UPDATE, _LOCKED_UPDATE = 4, 100

_LONG_FUNCTIONS = {"erf": 2, "erfc": 2, "lgamma": 4, "gamma": 5}
"""How many times as long as the usual math function these are, by their instructions."""

_DIVISION = 10
_GATHER_LATENCY = 40
"""In cycles, for the slowest of a gang's loads."""

_MISPREDICTION = 24
"""What a branch costs that is guessed wrong half of the time."""


class Estimate:
    """Costs come in pairs: of one iteration alone, and of one whole gang."""

    def __init__(self, uniformity: Uniformity, target: Target, lanes: int) -> None:
        self.uniformity, self.target, self.lanes = uniformity, target, lanes
        self._update_cost = _PLAIN_UPDATE

    def gain(self, loop: ir.Parallel) -> float:
        """How many times quicker lanes are than one."""
        alone, together = self.body(loop.bodies[0])
        row = ir.Const(i64, loop.group_size) if loop.group_size else loop.operands[-1]
        useful = min(self.lanes, row.value) if isinstance(row, ir.Const) else self.lanes
        return alone * useful / max(together, 1)

    def pays(self, loop: ir.Parallel) -> bool:
        # Updates take their turns lane by lane, and that keeps the rest from overlapping.
        return self.gain(loop) > (2 if _has_updates(loop) else 1)

    def shortest_gang(self, loop: ir.Parallel) -> int:
        """How many iterations, one after another, cost as much as a gang with a mask."""
        alone, together = self.body(loop.bodies[0])
        return min(math.ceil(_MASKED * together / max(alone, 1)), self.lanes)

    def slowdown(self, loop: ir.Parallel, *, in_lanes: bool) -> int:
        """The cost with locked updates over that with plain ones, rounded down."""
        if not _has_updates(loop):
            return 1
        locking = copy.copy(self)
        locking._update_cost = _LOCKED_UPDATE
        locked, plain = (each.body(loop.bodies[0])[in_lanes] for each in (locking, self))
        return max(int(locked / max(plain, 1)), 1)

    def gangs_at_a_time(self, loop: ir.Parallel) -> int:
        """How many gangs it takes to keep the processor busy.

        A step of a recurrence must wait for the step before, but other gangs' steps need not.
        """
        loops = [s for s in ir.walk([loop]) if isinstance(s, ir.Loop)]
        if not loops and len(loop.arguments) == 1:
            # The loop's own counting would take a good part of the time.
            return 4 if self.body(loop.bodies[0])[1] <= _TINY_BODY else 1
        wanted = 1
        for inner in loops:
            if not any(isinstance(s, ir.Loop) for s in ir.walk(inner.bodies[0])):
                wanted = max(wanted, self._gangs_for(inner))
        carried = max((sum(map(self._registers, each.arguments)) for each in loops), default=0)
        while wanted > 1 and wanted * carried > self.target.registers // 2:
            wanted //= 2
        return wanted

    def _gangs_for(self, loop: ir.Loop) -> int:
        if loop.trips is not None and loop.trips < _ASSUMED_TRIPS:
            return 1
        work = [s for s in ir.walk(loop.bodies[0]) if any(map(self._registers, s.results))]
        cost = sum(self.statement(s)[1] for s in work if not isinstance(s, ir.Construct))
        slack = self._recurrence(loop) / max(cost, 1)
        # Where lanes leave at different times, a wider gang also waits longer for its slowest.
        return 4 if slack >= 4 and loop not in self.uniformity.divergent else 2 if slack >= 2 else 1

    def _recurrence(self, loop: ir.Loop) -> float:
        """How many instructions could run while one step of a loop waits for the step before."""
        ready = {value: 0.0 for value in loop.arguments if self._registers(value)}

        def run(body: ir.Body, decided: list[float]) -> None:
            for statement in body:
                waits = decided + [ready[x] for x in statement.operands if x in ready]
                results = statement.results
                if isinstance(statement, ir.Construct):
                    for inner in statement.bodies:
                        run(inner, waits)
                elif isinstance(statement, ir.Exit):
                    results = statement.target.exit_values
                for result in results if waits else ():
                    ready[result] = max(ready.get(result, 0), max(waits) + _latency(statement))

        run(loop.bodies[0], [])
        repeated = loop.bodies[0][-1].operands
        return _INSTRUCTIONS_PER_CYCLE * max((ready.get(x, 0) for x in repeated), default=0)

    def _registers(self, value: ir.Value) -> int:
        return 0 if self.uniformity.stride(value) is not None else max(value.type.bits // 32, 1)

    def body(self, body: ir.Body) -> tuple[float, float]:
        costs = [self.statement(statement) for statement in body]
        return sum(cost[0] for cost in costs), sum(cost[1] for cost in costs)

    def statement(self, statement: ir.Statement) -> tuple[float, float]:
        match statement:
            case ir.Op():
                return self.operation(statement)
            case ir.Atomic(is_update=True):
                return self._update_cost, (self._update_cost + 10) * self.lanes
            case ir.Atomic():
                return 20, 20 * self.lanes
            case ir.Access():
                width = width_of(statement)
                if is_dense(statement, self.uniformity.stride(statement.operands[0])):
                    return width, width * (1 if width == 1 else 3)
                if is_usually_dense(statement, self.uniformity):
                    return width, 5 + 3 * width
                if self.uniformity.is_evenly_spaced(statement.operands[0]):
                    return width, self.lanes * width * 1.25
                return width, self.lanes * (1 + width * (0.5 if self.target.predicated else 1.5))
            case ir.Construct():
                return self.construct(statement)
        return 0, 0

    def operation(self, op: ir.Op) -> tuple[float, float]:
        type, to = op.operands[-1].type, op.results[0].type
        if op.opcode == "cast" and type.is_integer and to.is_integer and type.bits == to.bits:
            return 0, 0
        cost = 1 if is_cheap(op.opcode) else 20 if op.opcode in TRANSCENDENTALS else 4
        cost *= _LONG_FUNCTIONS.get(op.opcode, 1)
        if op.opcode in ("div", "sqrt") and type.is_float:
            cost = _DIVISION
        if self.uniformity.stride(op.results[0]) is not None:
            return cost, cost
        if op.opcode in ("div", "rem") and type.is_integer:
            return 2 * cost, 2 * self.lanes
        return cost, cost * max(type.bits // 32, 1)

    def construct(self, construct: ir.Construct) -> tuple[float, float]:
        if isinstance(construct, ir.If) and construct.is_check:
            # With its comparison it is free beside the load that it guards, unless lanes differ.
            return -1, 3 if construct in self.uniformity.divergent else -1
        costs = [self.body(body) for body in construct.bodies]
        alone, together = (sum(column) / len(costs) for column in zip(*costs, strict=True))
        diverges = construct in self.uniformity.divergent
        if diverges:
            # A gang runs every arm that any lane takes, and as often as its slowest lane.
            together = together * (1.5 if isinstance(construct, ir.Loop) else len(costs)) + 3
        if isinstance(construct, ir.If):
            return alone + 1 + _MISPREDICTION * self._is_unpredictable(construct), together + 1
        if isinstance(construct, ir.Loop):
            trips = _ASSUMED_TRIPS if construct.trips is None else construct.trips
            if self._has_lanes_of_its_own(construct):
                alone /= self.lanes / 2
            return alone * trips, together * trips
        return alone, together

    def _is_unpredictable(self, branch: ir.If) -> bool:
        """Whether it chooses by data between two arms that both do something."""
        return branch in self.uniformity.divergent and all(len(body) > 1 for body in branch.bodies)

    def _has_lanes_of_its_own(self, loop: ir.Loop) -> bool:
        """Whether LLVM would vectorize this loop of a lone iteration, as for a row of an array."""
        if not loop.is_counted or (loop.trips or _ASSUMED_TRIPS) < _ASSUMED_TRIPS:
            return False
        inner = list(ir.walk(loop.bodies[0]))
        if any(x.type.is_float for x in loop.arguments) or any(
            isinstance(s, ir.Loop | ir.Atomic) or getattr(s, "opcode", "") in TRANSCENDENTALS
            for s in inner
        ):
            return False
        if any(isinstance(s, ir.Jump) and s.target not in (loop, *inner) for s in inner):
            return False
        stored = {s.buffer: s.operands[0] for s in inner if isinstance(s, ir.Store)}
        loads = (s for s in inner if isinstance(s, ir.Load) and s.buffer in stored)
        if any(load.operands[0] is not stored[load.buffer] for load in loads):
            return False  # A step may read what the step before has written.
        *others, counter = loop.arguments
        along = Uniformity(loop, {counter: 1, **dict.fromkeys(others)})
        return all(
            is_dense(s, along.stride(s.operands[0])) for s in inner if isinstance(s, ir.Access)
        )


def _has_updates(loop: ir.Parallel) -> bool:
    return any(isinstance(s, ir.Atomic) and s.is_update for s in ir.walk([loop]))


def _latency(statement: ir.Statement) -> float:
    """In cycles."""
    if not isinstance(statement, ir.Op):
        return _GATHER_LATENCY if isinstance(statement, ir.Load) else 1
    if statement.opcode in TRANSCENDENTALS:
        return 40 * _LONG_FUNCTIONS.get(statement.opcode, 1)
    if not statement.operands[0].type.is_float:
        return 1
    return 4 if is_cheap(statement.opcode) else 14
