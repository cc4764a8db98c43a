"""A kernel as an LLVM module.

    i32 tack_kernel(job, arguments, outputs)    runs all that is outside the parallel loops

It hands each outlined loop to the runtime's `tack_run`, with a context of what the loop captures.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

from tack.codegen.llvm import atomics, private, streaming, words
from tack.codegen.llvm.control import Control
from tack.codegen.llvm.fuel import Fuel, is_brief, most_trips
from tack.codegen.llvm.gang import JOB, Gang
from tack.codegen.llvm.outlined import Outlined
from tack.codegen.llvm.plan import make_plan
from tack.codegen.llvm.reductions import MAX_BLOCKS, Total
from tack.codegen.llvm.target import Target
from tack.codegen.llvm.writer import Module, Reg, constant, element_of, long
from tack.compiler import ir
from tack.compiler.passes.effects import assumed_apart, effects_of
from tack.compiler.passes.split_barriers import split_at_barriers
from tack.compiler.passes.uniformity import Uniformity

_ARGUMENTS, _OUTPUTS = Reg("ptr", 1, "%arguments"), Reg("ptr", 1, "%outputs")

_MOST_TRIPS_PAID = 16
"""A small launch does not poll, so a serial loop around it burns fuel for its iterations."""

_SHORT_LAUNCH = 6000.0
"""In nanoseconds. It is half of what threads that are awake need to gain."""

Pairs: TypeAlias = list[tuple[ir.Buffer, ir.Buffer]]


@dataclass
class Emitted:
    """A module, and what the runtime must know to call it.

    Attributes:
        source: The module, as LLVM's text.
        slots: A letter for each flat argument: "p" an address, "i" an integer, "f" a float, "o" a
            Python object, and "-" one that is not used.
        outputs: How many words the kernel returns.
    """

    source: str
    slots: str
    outputs: int

    @property
    def facts(self) -> tuple[str, int]:
        return self.slots, self.outputs


def emit_kernel(
    function: ir.Function,
    target: Target,
    *,
    lanes: int | None,
    disjoint: bool,
    most_iterations: int | None = None,
) -> Emitted:
    """The code declines a launch by returning 1 before it does anything.

    It does so for over `most_iterations`, and with `disjoint` if an array that it writes overlaps
    another.
    """
    module, notes = Module(), ""
    entry, apart = _Entry(module, target, function), assumed_apart(function) if disjoint else []
    for number, loop in enumerate(function.parallel_loops):
        if loop.group_size:
            split_at_barriers(loop)
        plan = make_plan(loop, target, 1 if loop.is_serial else lanes)
        outlined = Outlined(module, target, loop, plan, disjoint, f".{number}" if number else "")
        outlined.emit()
        entry.gang.special[loop] = functools.partial(entry.launch, outlined, most_iterations)
        notes += "".join(f"; {x}\n" if x.isprintable() else f"; {x!a}\n" for x in plan.explain())
    entry.emit(apart)
    notes = notes or "; no parallel loop\n"
    return Emitted(f"{notes}\n{module}", entry.letters, entry.outputs)


def emit_host_part(
    function: ir.Function, target: Target, apart: Pairs, aligned: dict[ir.Buffer, int]
) -> Emitted:
    """A function with no parallel loop. Its first output is 0 if it gives up."""
    module = Module()
    entry = _Entry(module, target, function)
    entry.writer.store(_OUTPUTS, long(0))
    for buffer, nbytes in aligned.items():
        entry.require_aligned(buffer, nbytes)
    entry.emit(apart)
    return Emitted(str(module), entry.letters, entry.outputs)


def emit_driver(
    function: ir.Function, target: Target, apart: Pairs, aligned: dict[ir.Buffer, int], slot: int
) -> Emitted:
    """A function that has a device run its steps, through the Python function at `slot`."""
    module = Module()
    entry = _Entry(module, target, function)
    for buffer, nbytes in aligned.items():
        entry.require_aligned(buffer, nbytes)
    for step in ir.walk([function]):
        if isinstance(step, ir.Step):
            entry.gang.special[step] = functools.partial(entry.run_step, step, slot)
    entry.emit(apart)
    return Emitted(str(module), entry.letters, entry.outputs)


class _Entry:
    """The kernel's own function, which runs once and on one lane."""

    def __init__(self, module: Module, target: Target, function: ir.Function) -> None:
        self.gang = Gang(module, target, 1, Uniformity(None, {}))
        self.writer = self.gang.writer
        self.function = function
        self.slots: dict[int, str] = {}
        self.outputs = 0
        loops = [s for s in ir.serial_statements([function]) if isinstance(s, ir.Loop)]
        self.repeated = set(ir.serial_statements(loops))
        self.done, self.declined = self.writer.label(), self.writer.label()

    @property
    def letters(self) -> str:
        return "".join(self.slots.get(k, "-") for k in range(max(self.slots, default=-1) + 1))

    def emit(self, apart: Pairs) -> None:
        """The function gives 1 at once if any of the pairs in `apart` overlap."""
        gang, w, function = self.gang, self.writer, self.function
        effects = effects_of(function)
        used = {operand for statement in ir.walk([function]) for operand in statement.operands}
        for param in function.arguments:
            if param in used and isinstance(param, ir.Param):
                wide = self._argument(param.slot, "f" if param.type.is_float else "i")
                narrowing = "fptrunc" if param.type.is_float else "trunc"
                gang.registers[param] = w.convert(narrowing, wide, element_of(param.type))
        for buffer in effects.arguments:
            gang.addresses[buffer] = self._argument(buffer.slot, "p")
        for a, b in apart:
            w.jump_if(w.binary("and", self._reaches(a, b), self._reaches(b, a)), self.declined)
        gang.fuel = Fuel(w, self.done)
        for statement in ir.serial_statements(function.bodies[0]):
            if isinstance(statement, ir.Output):
                gang.special[statement] = functools.partial(self._output, statement)
            elif isinstance(statement, ir.Atomic):
                gang.special[statement] = functools.partial(self._atomic, statement)
        Control(gang).construct(function)
        w.fall_into(self.done)
        w.line("ret i32 0")
        w.place(self.declined)
        w.line("ret i32 1")
        w.finish(
            "tack_kernel",
            f"i32 @tack_kernel({JOB}, {_ARGUMENTS}, {_OUTPUTS}) {gang.target.attributes}",
        )

    def require_aligned(self, buffer: ir.Buffer, nbytes: int) -> None:
        """The function gives 1 at once unless an array starts at a multiple of a power of two."""
        w = self.writer
        address = w.convert("ptrtoint", self._argument(buffer.slot, "p"), "i64")
        w.jump_if(w.binary("icmp ne", w.binary("and", address, nbytes - 1), 0), self.declined)

    def _argument(self, slot: int, letter: str) -> Reg:
        self.slots[slot] = letter
        return words.load(
            self.writer, _ARGUMENTS, slot, {"i": "i64", "f": "double"}.get(letter, "ptr")
        )

    def _reaches(self, a: ir.Buffer, b: ir.Buffer) -> Reg:
        """Whether `a` ends after `b` starts."""
        w = self.writer
        end = w.offset(self._argument(a.slot, "p"), "i8", self._argument(a.slot + 1, "i"))
        return w.binary("icmp ugt", end, self._argument(b.slot, "p"))

    def _output(self, output: ir.Output) -> None:
        self.outputs = len(output.operands)
        words.store_all(self.writer, _OUTPUTS, map(self.gang.scalar, output.operands))

    def _atomic(self, atomic: ir.Atomic) -> None:
        """Like a loop with atomics, it waits for any launch that skips its locks."""
        w = self.writer
        is_stopped = w.binary("icmp ne", w.call("i32", 1, "tack_join", JOB), 0)
        with w.when(is_stopped, rarely=True):
            w.call("void", 1, "tack_leave")
        w.jump_if(is_stopped, self.done, rarely=True)
        atomics.emit_atomic(self.gang, atomic)
        w.call("void", 1, "tack_leave")

    def run_step(self, step: ir.Step, slot: int) -> None:
        gang, w = self.gang, self.writer
        size = 1 + len(step.operands)
        held = w.stack("i64", max(size, len(step.results)))
        words.store_all(w, held, [long(step.number), *map(gang.scalar, step.operands)])
        stopped = w.call(
            "i32", 1, "tack_call", JOB, self._argument(slot, "o"), held, long(8 * size)
        )
        w.jump_if(w.binary("icmp ne", stopped, 0), self.done)
        for k, result in enumerate(step.results):
            gang.registers[result] = words.load(w, held, k, element_of(result.type))

    def _choices(self, outlined: Outlined, count: Reg) -> dict[Hashable, Reg]:
        """The words of the context that tune the loop to this launch's size."""
        w = self.writer
        choices: dict[Hashable, Reg] = {"stream": constant("i1", 0)}
        if outlined.streamed:
            traffic = streaming.bytes_per_iteration(outlined.effects, outlined.plan.uniformity)
            choices["stream"] = w.binary("icmp sgt", count, streaming.CACHE_BYTES // traffic)
        for buffer in outlined.targets:
            each = len(outlined.effects.accesses[buffer]) * most_trips(outlined.loop.bodies[0])
            updates = w.binary("mul", count, int(min(each, 256)))
            nbytes = self._argument(buffer.slot + 1, "i")
            choices["copy", buffer] = private.size_of_copy(w, buffer, nbytes, updates)
            choices["updates", buffer] = updates
        return choices

    def _slowdown(self, outlined: Outlined, choices: dict[Hashable, Reg]) -> Reg:
        """How many times slower an iteration runs, by locks or copies, on several threads."""
        w, slowdown = self.writer, long(1)
        for buffer in outlined.updated:
            own = long(outlined.plan.slowdown)
            if buffer in outlined.targets:
                by_copy = private.slowdown(w, choices["copy", buffer], choices["updates", buffer])
                own = w.intrinsic("smin", own, by_copy)
            slowdown = w.intrinsic("smax", slowdown, own)
        return slowdown

    def _is_short(self, outlined: Outlined, count: Reg, cost_at: Reg) -> Reg:
        """Whether a time step's loop had better run at once, with no clock and no threads."""
        w = self.writer
        is_short = w.binary("icmp sle", count, outlined.grain)
        if outlined.loop.accumulators or not is_brief(outlined.loop.bodies[0]):
            return is_short
        cost = w.define("double", 1, f"load atomic double, {cost_at} monotonic, align 8")
        expected = w.binary("fmul", cost, w.convert("sitofp", count, "double"))
        return w.binary("or", is_short, w.binary("fcmp olt", expected, _SHORT_LAUNCH))

    def launch(self, outlined: Outlined, most_iterations: int | None) -> None:
        gang, w, loop = self.gang, self.writer, outlined.loop
        count, *others = (w.intrinsic("smax", gang.scalar(extent), 0) for extent in loop.operands)
        for extent in others:
            count = w.intrinsic("smul.fix.sat", count, extent, Reg("i32", 1, "0"))
        if most_iterations is not None:
            w.jump_if(w.binary("icmp sgt", count, most_iterations), self.declined)
        grain = long(outlined.grain)
        if loop.accumulators:
            grains = w.binary("udiv", count, MAX_BLOCKS * outlined.grain)
            grain = w.binary("mul", w.binary("add", grains, 1), grain)
        partials = w.stack("i64", MAX_BLOCKS * outlined.partial_words)
        context = w.stack("i64", len(outlined.context))
        choices = self._choices(outlined, count)
        contents = {"block": grain, "partials": partials, **choices}
        contents |= {buffer: gang.addresses[buffer] for buffer in outlined.buffers}
        contents |= {value: gang.scalar(value) for value in outlined.captured}
        words.store_all(w, context, map(contents.__getitem__, outlined.context))
        trips = min(most_trips(loop.bodies[0]), 1e5)
        cost = w.module.variable(f"cost{outlined.suffix}", constant("double", trips))
        chunk, slowdown = (
            Reg("ptr", 1, f"@chunk{outlined.suffix}"),
            self._slowdown(outlined, choices),
        )
        run = JOB, chunk, context, count, grain, slowdown, cost
        if any(map(outlined.effects.has_atomics, outlined.buffers)):
            (stopped,) = w.either(
                w.binary("icmp eq", w.call("i32", 1, "tack_join", JOB), 0),
                lambda: [w.call("i32", 1, "tack_run", *run)],
                lambda: [constant("i32", 1)],
            )
            w.call("void", 1, "tack_leave")
        elif loop in self.repeated:
            (stopped,) = w.either(
                self._is_short(outlined, count, cost),
                lambda: [outlined.call_directly(w, context, count, partials, gang.addresses)],
                lambda: [w.call("i32", 1, "tack_run", *run)],
            )
        else:
            stopped = w.call("i32", 1, "tack_run", *run)
        w.jump_if(w.binary("icmp ne", stopped, 0), self.done)
        assert gang.fuel
        gang.fuel.burn(w.binary("mul", count, int(min(trips, _MOST_TRIPS_PAID))))
        totals = [Total(w, accumulator, 1) for accumulator in loop.accumulators]
        if totals:
            partial = w.variable(partials)
            with w.count(long(0), count, grain):
                for total in totals:
                    total.add_partial(w.get(partial))
                    w.set(partial, w.offset(w.get(partial), "i64", total.size))
        gang.registers.update(
            zip(loop.results, [x for total in totals for x in total.results()], strict=True)
        )
