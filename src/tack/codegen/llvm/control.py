"""Constructs and jumps.

Uniform control flow is ordinary branches. Where lanes part, each group runs in turn under a mask.
Lanes that leave a divergent construct record their results, and wait at its end while control
*resumes* with whatever lanes of the innermost divergent construct have yet to run.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, field

from tack.codegen.llvm import (
    access,
    atomics,
    coherence,
    library,
    operations,
    rows,
    words,
    workgroups,
)
from tack.codegen.llvm.fuel import is_brief, most_trips
from tack.codegen.llvm.gang import JOB, Gang
from tack.codegen.llvm.writer import FLOATS, Reg, Variable, constant, long
from tack.compiler import ir
from tack.compiler.ir.opcodes import TRANSCENDENTALS
from tack.compiler.passes.flatten import is_speculable
from tack.lang.source import PACKAGE_FOLDER
from tack.lang.types import bool_

DECLINED = 2
"""What a kernel returns if its precondition fails."""

_MAX_BLENDS = 4
"""An exit with more results than this is worth a branch, to skip it when no lane takes it."""

_LARGEST_COHERENT = 120
"""The most statements in an arm that is worth a second copy."""

_LARGEST_UNROLLED = 1500


@dataclass
class _Region:
    """A construct that is being emitted.

    Attributes:
        resume: Where to go when the running lanes are done with it: its next arm, or its end.
        arrived: The lanes that have reached its end. Only a leaky construct needs to know.
        written: Whether some lanes may already have stored their results.
    """

    construct: ir.Construct
    divergent: bool
    resume: str
    results: list[Variable]
    arrived: Variable | None
    written: bool = False
    head: str = ""
    carried: list[Variable] = field(default_factory=list)
    running: Variable | None = None

    @property
    def vectors(self) -> list[Variable]:
        """The variables that a loop changes and that are in vector registers."""
        changed = [*self.carried, *(self.results if self.divergent else ()), self.running]
        return [x for x in changed if x and (x.lanes > 1 or x.element in FLOATS)]


def _is_over_components(loop: ir.Loop) -> bool:
    """Whether a user's loop has so few turns that its indices had better be constants."""
    is_users = loop.position and not loop.position.file.startswith(PACKAGE_FOLDER)
    if not is_users or (loop.trips or math.inf) > 4:
        return False
    return most_trips([loop]) * sum(1 for _ in ir.walk([loop])) <= _LARGEST_UNROLLED


class Control:
    def __init__(self, gang: Gang) -> None:
        self.gang, self.writer, self.masks = gang, gang.writer, gang.masks
        self.regions: list[_Region] = []

    def statements(self, body: ir.Body) -> None:
        gang = self.gang
        for statement in body:
            if statement in gang.special:
                gang.special[statement]()
                continue
            match statement:
                case ir.Op(opcode=opcode, results=[result]) if opcode in TRANSCENDENTALS:
                    operands = [gang.like(operand, result) for operand in statement.operands]
                    gang.registers[result] = library.call(gang, opcode, result.type, operands)
                case ir.Op(results=[result]) if coherence.is_made_of_indices(gang, result):
                    gang.deferred[result] = functools.partial(operations.result_of, gang, statement)
                case ir.Op(results=[result]):
                    gang.registers[result] = operations.result_of(gang, statement)
                case ir.Prefetch():
                    access.emit_prefetch(gang, statement)
                case ir.Load():
                    access.emit_load(gang, statement)
                case ir.Store():
                    access.emit_store(gang, statement)
                case ir.Clear():
                    access.emit_clear(gang, statement)
                case ir.Atomic():
                    atomics.emit_atomic(gang, statement)
                case ir.Reduce(accumulator=accumulator, operands=values):
                    gang.totals[accumulator].add([*map(gang.vector, values)], self.masks)
                case ir.Report():
                    self._report(statement)
                case ir.Threads():
                    workgroups.emit_threads(gang, statement, self.construct)
                case ir.Construct():
                    self.construct(statement)
                case ir.Exit():
                    self._exit(statement)
                case ir.Repeat():
                    self._repeat(statement)
                case ir.Abort(declines=True):
                    self.writer.line(f"ret i32 {DECLINED}")
                case ir.Abort():
                    assert gang.fuel
                    self.writer.jump(gang.fuel.stop)
                case _:
                    assert isinstance(statement, ir.Unreachable)
                    self.writer.line("unreachable")

    def construct(self, construct: ir.Construct) -> None:
        """Emit any construct. For a loop over iterations or threads, that is one gang's run."""
        gang, w, masks = self.gang, self.writer, self.masks
        entered = masks.current
        results = construct.exit_values
        region = _Region(
            construct,
            divergent=construct in gang.uniformity.divergent,
            resume=w.label(),
            results=[w.variable(self._stored(gang.zero(result))) for result in results],
            arrived=w.variable(masks.nobody) if construct in gang.uniformity.leaky else None,
        )
        self.regions.append(region)
        if isinstance(construct, ir.If):
            (self._varying_if if region.divergent else self._uniform_if)(construct, region)
        else:
            if isinstance(construct, ir.Loop):
                self._enter_loop(construct, region)
            self.statements(construct.bodies[0])
        self.regions.pop()
        w.place(region.resume)
        self._define(results, region.results)
        masks.current = w.get(region.arrived) if region.arrived else entered
        if region.arrived and region.divergent:
            w.jump_unless(masks.any(masks.active), self._resume_point())

    def _stored(self, value: Reg) -> Reg:
        """What a variable holds for a value. A varying truth value is held as a mask."""
        return self.masks.of(value) if value.element == "i1" and value.lanes > 1 else value

    def _passed(self, values: list[ir.Value], receivers: list[ir.Value]) -> list[Reg]:
        return [self._stored(value) for value in map(self.gang.like, values, receivers)]

    def _define(self, values: list[ir.Value], variables: list[Variable]) -> None:
        for value, held in zip(values, map(self.writer.get, variables), strict=True):
            self.gang.registers[value] = self.masks.truths(held) if value.type is bool_ else held

    def _resume_point(self) -> str:
        return next(region.resume for region in reversed(self.regions) if region.divergent)

    def _uniform_if(self, construct: ir.If, region: _Region) -> None:
        w, entered = self.writer, self.masks.current
        labels = [w.label(), w.label()]
        condition = self.gang.scalar(construct.operands[0])
        if construct.is_check:
            w.branch(w.binary("xor", condition, constant("i1", 1)), *labels[::-1], rarely=True)
        else:
            w.branch(condition, *labels)
        for label, body in zip(labels, construct.bodies, strict=True):
            w.place(label)
            self.masks.current = entered
            self.statements(body)

    def _varying_if(self, construct: ir.If, region: _Region) -> None:
        w, masks = self.writer, self.masks
        end = region.resume
        if masks.current is None and coherence.is_made_of_indices(self.gang, construct.operands[0]):
            self._coherent_arms(construct)
        arms = masks.parted(self.gang.vector(construct.operands[0]))
        for number, (mask, body) in enumerate(zip(arms, construct.bodies, strict=True)):
            if number:
                w.place(region.resume)
            region.resume = end if number else w.label()
            if not is_speculable(body[:-1]) or len(body[-1].operands) > _MAX_BLENDS:
                w.jump_unless(masks.any(mask), region.resume)
            masks.current = mask
            self.statements(body)

    def _coherent_arms(self, construct: ir.If) -> None:
        """A copy of each arm with no mask, for the gangs that are seen to take it whole."""
        w = self.writer
        for outcome, body in zip((True, False), construct.bodies, strict=True):
            if sum(1 for _ in ir.walk(body)) <= _LARGEST_COHERENT:
                otherwise = w.label()
                w.jump_unless(
                    coherence.surely(self.gang, construct.operands[0], outcome), otherwise
                )
                self.statements(body)
                w.place(otherwise)
                self.masks.current = None

    def _enter_loop(self, loop: ir.Loop, region: _Region) -> None:
        w = self.writer
        region.carried = list(map(w.variable, self._passed(loop.operands, loop.arguments)))
        if region.divergent or region.arrived:
            region.running = w.variable(self.masks.active)
        for outer in self.regions:
            outer.written = True
        region.head = w.label()
        if loop.is_counted and is_brief(loop.bodies[0]) and not is_brief([loop]):
            self._poll_in_strips(loop, region)
        w.fall_into(region.head)
        if not region.running and (loads := rows.row_loads(self.gang, loop)):
            self._several_steps(loop, region, loads)
        self._define(loop.arguments, region.carried)
        if region.running:
            self.masks.current = w.get(region.running)

    def _several_steps(self, loop: ir.Loop, region: _Region, loads: list[ir.Load]) -> None:
        """A loop that comes first, while all lanes are active and enough steps are left."""
        gang, w, mask = self.gang, self.writer, self.masks.current
        (test, _, *step, repeat), count = loop.bodies[0], rows.steps_at_a_time(loads)

        def has_room() -> Reg:
            self._define(loop.arguments, region.carried)
            counter = test.operands[0]
            gang.registers[counter] = w.binary("add", gang.scalar(counter), count - 1)
            self.statements([test])
            holds = gang.scalar(test.results[0])
            return w.binary("and", holds, self.masks.all(mask)) if mask else holds

        with w.while_(has_room):
            self.masks.current = None
            gang.special |= {load: rows.emitter_of(gang, load, count) for load in loads}
            for _ in range(count):
                self._define(loop.arguments, region.carried)
                self.statements(step)
                self._carry(repeat.operands, loop, region)
        self.masks.current = mask
        for load in loads:
            del gang.special[load]

    def _carry(self, operands: list[ir.Value], loop: ir.Construct, region: _Region) -> None:
        values = self._passed(operands, loop.arguments)
        for variable, value in zip(region.carried, values, strict=True):
            self.writer.set(variable, value)

    def _poll_in_strips(self, loop: ir.Loop, region: _Region) -> None:
        gang, w, fuel = self.gang, self.writer, self.gang.fuel
        match loop.bodies[0]:
            case [ir.Op(results=[holds]) as test, ir.If(bodies=[_, [ir.Exit() as exit]]), *_] if (
                fuel and gang.stride(holds) == 0
            ):
                counter, bound = test.operands[0], gang.scalar(test.operands[1])
            case _:
                return
        if loop in fuel.rows:
            return fuel.pay_for_row(loop, bound)
        limit = fuel.first_strip(loop, bound)

        def emit_test() -> None:
            gang.registers[holds] = w.binary("icmp slt", gang.scalar(counter), w.get(limit))

        def emit_exit() -> None:
            fuel.next_strip(loop, bound, limit, region.head, region.vectors)
            self._exit(exit)

        gang.special.update({test: emit_test, exit: emit_exit})

    def _repeat(self, repeat: ir.Repeat) -> None:
        gang, w, region = self.gang, self.writer, self.regions[-1]
        assert isinstance(repeat.target, ir.Loop)
        # Lanes that have left never look at these again, so there is nothing to blend.
        self._carry(repeat.operands, repeat.target, region)
        if region.running:
            w.set(region.running, self.masks.active)
        if gang.fuel:
            gang.fuel.repeat(repeat.target, region.vectors)
        w.jump(region.head, unrolls=_is_over_components(repeat.target))

    def _exit(self, exit: ir.Exit) -> None:
        w, masks = self.writer, self.masks
        region = next(r for r in reversed(self.regions) if r.construct is exit.target)
        values = self._passed(exit.operands, exit.target.exit_values)
        for variable, value in zip(region.results, values, strict=True):
            keep_others = region.divergent and region.written
            w.set(variable, masks.blend(value, w.get(variable)) if keep_others else value)
        region.written = True
        if region.arrived:
            w.set(region.arrived, w.binary("or", w.get(region.arrived), masks.active))
        w.jump(self._resume_point() if region.divergent else region.resume)

    def _report(self, report: ir.Report) -> None:
        gang, w = self.gang, self.writer
        size = 1 + len(report.operands)
        record = w.stack("i64", size)
        with gang.each_lane(report.operands) as lane:
            values: list[Reg] = [gang.lane(operand, lane) for operand in report.operands]
            words.store_all(w, record, [long(report.message), *values])
            fatal = constant("i32", report.fatal)
            w.call("void", 1, "tack_report", JOB, record, long(8 * size), fatal)
