"""A parallel loop's body as functions of their own.

    void chunk(job, context, own, begin, end)    runs some iterations, on any thread

`own` is a word that belongs to the calling thread for the launch, and starts as null. If a chunk
sets it, the thread's last call has an empty range, which is for cleaning up.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable

from tack.codegen.llvm import private, rivals, streaming, words, workgroups
from tack.codegen.llvm.control import Control
from tack.codegen.llvm.fuel import TANK, Fuel, is_brief, most_trips, row_loops
from tack.codegen.llvm.gang import JOB, Gang
from tack.codegen.llvm.plan import Plan
from tack.codegen.llvm.reductions import PARTIAL_WORDS, Total
from tack.codegen.llvm.target import Target
from tack.codegen.llvm.writer import Module, Reg, Variable, Writer, constant, element_of, long
from tack.compiler import ir
from tack.compiler.passes.effects import effects_of

_CONTEXT, _OWN, _PARTIAL = (Reg("ptr", 1, f"%{name}") for name in ("context", "own", "partial"))
_BEGIN, _END = Reg("i64", 1, "%begin"), Reg("i64", 1, "%end")


class Outlined:
    """Writes `chunk`, and the function `iterations` that it calls.

    Attributes:
        suffix: What sets this loop's names apart from those of the kernel's other loops.
        targets: The buffers that threads may accumulate in copies, with their opcodes.
        updated: The buffers whose atomics can be plain updates while the launch has one thread.
        streamed: The stores that may bypass the cache.
        context: What each word of the context holds: the iterations in a reduction's "block", the
            address of the "partials", whether to "stream", each buffer's address, each captured
            value, and the size of each ("copy", target).
    """

    def __init__(
        self,
        module: Module,
        target: Target,
        loop: ir.Parallel,
        plan: Plan,
        disjoint: bool,
        suffix: str,
    ) -> None:
        self.module, self.target, self.loop, self.plan = module, target, loop, plan
        self.disjoint, self.suffix = disjoint, suffix
        self.effects = effects = effects_of(loop)
        self.buffers, self.captured = effects.arguments, list(effects.captured)
        self.partial_words = PARTIAL_WORDS * len(loop.results)
        self.targets = private.private_targets(loop, effects) if disjoint else {}
        self.updated = private.updated_arguments(loop, effects)
        self.unshared = [*dict.fromkeys([*self.targets, *self.updated])]
        self.streamed = (
            streaming.streamed_stores(loop, effects, plan.uniformity) if disjoint else set()
        )
        keys = ["block", "partials", "stream", *self.buffers, *self.captured]
        keys += [("copy", buffer) for buffer in self.targets]
        self.context: dict[Hashable, int] = {key: place for place, key in enumerate(keys)}

    @property
    def grain(self) -> int:
        """The fewest iterations worth handing to a thread."""
        if self.loop.is_serial:
            return 2**50
        trips = most_trips(self.loop.bodies[0])
        grain = 4096 if trips == 1 else 64 if trips <= 64 else 1
        widest = max(self.plan.widest, (self.plan.rival or self.plan).widest)
        return grain if self.loop.group_size else max(grain, widest)

    def emit(self) -> None:
        self._iterations("iterations", self.plan)
        if self.plan.rival:
            self._iterations("rival", self.plan.rival)
        if self.updated:
            self._iterations("iterations_unshared", self.plan, is_unshared=True)
        self._chunk()

    def call_directly(
        self, w: Writer, context: Reg, count: Reg, partial: Reg, addresses: dict[ir.Buffer, Reg]
    ) -> Reg:
        """Run a whole launch that has no atomics and at most one block. Gives 1 if stopped."""
        arguments = JOB, context, long(0), count, partial, *map(addresses.__getitem__, self.buffers)
        is_empty = w.binary("icmp eq", count, 0)
        (stopped,) = w.either(
            is_empty,
            lambda: [constant("i1", 0)],
            lambda: [w.call("i1", 1, f"iterations{self.suffix}", *arguments)],
        )
        return w.convert("zext", stopped, "i32")

    def _word(self, w: Writer, key: Hashable, element: str) -> Reg:
        return words.load(w, _CONTEXT, self.context[key], element)

    def _chunk(self) -> None:
        w = Writer(self.module)
        done, flags = w.label(), dict.fromkeys(self.unshared, constant("i1", 0))
        addresses = {buffer: self._word(w, buffer, "ptr") for buffer in self.buffers}
        if self.updated:
            is_alone = w.binary("icmp ne", w.call("i32", 1, "tack_skip_locks", JOB), 0)
            flags |= dict.fromkeys(self.updated, is_alone)
        if self.targets:
            sizes = [self._word(w, ("copy", buffer), "i64") for buffer in self.targets]
            copies = private.Copies(w, _OWN, self.targets, sizes)
            is_last = w.binary("icmp eq", _BEGIN, _END)
            with w.when(is_last):
                copies.merge(addresses)
            w.jump_if(is_last, done)
            all_updated = set(self.targets) <= set(self.updated)
            needs_none = flags[next(iter(self.targets))] if all_updated else constant("i1", 0)
            with w.when(w.binary("xor", needs_none, 1)):
                copies.allocate()
            for buffer in self.targets:
                has_copy, addresses[buffer] = copies.choose(buffer, addresses[buffer])
                flags[buffer] = w.binary("or", has_copy, flags[buffer])
        block, partials = self._word(w, "block", "i64"), self._word(w, "partials", "ptr")

        def run(begin: Reg, end: Reg, partial: Reg) -> Reg:
            rest = (*addresses.values(), *flags.values())

            def call(name: str, begin: Reg = begin, end: Reg = end) -> list[Reg]:
                return [
                    w.call("i1", 1, name + self.suffix, JOB, _CONTEXT, begin, end, partial, *rest)
                ]

            if self.plan.rival:
                first, second = (functools.partial(call, name) for name in ("iterations", "rival"))
                return rivals.run_quicker(w, first, second, begin, end, self.grain, self.suffix)
            if not self.updated:
                return call("iterations")[0]
            is_unshared = functools.reduce(functools.partial(w.binary, "and"), flags.values())
            return w.either(
                is_unshared, lambda: call("iterations_unshared"), lambda: call("iterations")
            )[0]

        if not self.loop.accumulators:
            run(_BEGIN, _END, partials)
        else:
            with w.count(_BEGIN, _END, block) as begin:
                end = w.intrinsic("smin", w.binary("add", begin, block), _END)
                place = w.binary("mul", w.binary("udiv", begin, block), self.partial_words)
                w.jump_if(run(begin, end, w.offset(partials, "i64", place)), done)
        w.fall_into(done)
        if self.updated:
            with w.when(is_alone):
                w.call("void", 1, "tack_resume_locks")
        if self.streamed:
            with w.when(self._word(w, "stream", "i1")):
                w.line("fence seq_cst")  # Streaming stores are ordered by nothing less.
        w.line("ret void")
        head = f"internal void @chunk{self.suffix}({JOB}, {_CONTEXT}, {_OWN}, {_BEGIN}, {_END})"
        w.finish(f"chunk{self.suffix}", f"{head} {self.target.attributes}")

    def _iterations(self, name: str, plan: Plan, *, is_unshared: bool = False) -> None:
        """The function that runs a range of the flattened iterations. It gives true if stopped.

        Args:
            is_unshared: Whether it is for the chunks in which no atomic needs a lock.
        """
        gang = Gang(self.module, self.target, plan.lanes, plan.uniformity)
        gang.is_disjoint = self.disjoint
        w, stop = gang.writer, gang.writer.label()
        gang.fuel = Fuel(w, stop, row_loops(self.loop))
        pointers = [Reg("ptr", 1, f"%array{k}") for k in range(len(self.buffers))]
        gang.addresses.update(zip(self.buffers, pointers, strict=True))
        flags = [Reg("i1", 1, f"%private{k}") for k in range(len(self.unshared))]
        if is_unshared:
            gang.is_private = dict.fromkeys(self.unshared)
        elif len(self.unshared) > 1 or not self.updated:
            gang.is_private = dict(zip(self.unshared, flags, strict=True))
        gang.streams = dict.fromkeys(self.streamed, self._word(w, "stream", "i1"))
        for value in self.captured:
            gang.registers[value] = self._word(w, value, element_of(value.type))
        gang.totals = {each: Total(w, each, gang.lanes) for each in self.loop.accumulators}
        workgroups.allocate_kept(gang, self.loop)
        self._rows(gang, gang.fuel, plan)
        partial = _PARTIAL
        for total in map(gang.totals.__getitem__, self.loop.accumulators):
            total.save(partial)
            partial = w.offset(partial, "i64", total.size)
        w.line("ret i1 0")
        w.place(stop)
        w.line("ret i1 1")
        arrays = [f"ptr {'noalias ' * self.disjoint}{pointer.text}" for pointer in pointers]
        parameters = (JOB, _CONTEXT, _BEGIN, _END, _PARTIAL, *arrays, *flags)
        head = f"internal i1 @{name}{self.suffix}({', '.join(map(str, parameters))})"
        tuning = self.target.without_gathers if plan.widest == 1 else ""
        w.finish(name + self.suffix, f"{head} noinline {self.target.attributes} {tuning}")

    def _rows(self, gang: Gang, fuel: Fuel, plan: Plan) -> None:
        """Walk from `begin` to `end` a row at a time, dividing only once to find the first."""
        w, loop = gang.writer, self.loop
        extents = [gang.scalar(count) for count in loop.operands]
        indices: list[Variable] = []
        rest = _BEGIN
        for extent in extents[:0:-1]:
            indices.insert(0, w.variable(w.binary("urem", rest, extent)))
            rest = w.binary("udiv", rest, extent)
        indices.insert(0, w.variable(rest))
        left = w.variable(w.binary("sub", _END, _BEGIN))
        with w.while_(lambda: w.binary("icmp sgt", w.get(left), 0)):
            gang.registers.update(zip(loop.arguments, map(w.get, indices), strict=True))
            start = w.get(indices[-1])
            run = w.intrinsic("smin", w.get(left), TANK)
            if len(extents) > 1:
                run = w.intrinsic("smin", run, w.binary("sub", extents[-1], start))
            self._gangs(gang, fuel, plan, start, w.binary("add nsw", start, run))
            w.set(left, w.binary("sub", w.get(left), run))
            carry = run
            for index, extent in zip(indices[:0:-1], extents[:0:-1], strict=True):
                advanced = w.binary("add", w.get(index), carry)
                wraps = w.binary("icmp eq", advanced, extent)
                w.set(index, w.select(wraps, long(0), advanced))
                carry = w.convert("zext", wraps, "i64")
            w.set(indices[0], w.binary("add", w.get(indices[0]), carry))
            fuel.burn(run)
            fuel.check()

    def _is_repeatable(self) -> bool:
        """Whether running an iteration twice is the same as running it once."""
        kinds = [set(map(type, self.effects.accesses[buffer])) for buffer in self.buffers]
        has_effects = any(isinstance(s, ir.Reduce | ir.Report) for s in ir.walk([self.loop]))
        return (
            self.disjoint and not has_effects and all(k in ({ir.Load}, {ir.Store}) for k in kinds)
        )

    def _gangs(self, gang: Gang, fuel: Fuel, plan: Plan, start: Reg, stop: Reg) -> None:
        """Run the last index from `start` to `stop`: in whole gangs, and the rest under a mask."""
        w, loop = gang.writer, self.loop
        # A row's last gang can step back to be whole, which costs less than a mask.
        overlaps = len(loop.arguments) > 1 and plan.lanes > 1 and self._is_repeatable()

        def run(start: Reg, stop: Reg, step: int, *, masked: bool) -> None:
            with w.count(start, stop, step) as first:
                if overlaps and not masked and step > 1:
                    first = w.intrinsic("smin", first, w.binary("sub nsw", stop, step))
                gang.registers[loop.arguments[-1]] = first
                gang.masks.current = gang.masks.under(first, stop) if masked else None
                Control(gang).construct(loop)
                if not is_brief(loop.bodies[0]):
                    fuel.check()

        if loop.group_size or plan.lanes == 1:
            run(start, stop, 1, masked=False)
            return
        if plan.duplicates:
            rest = w.binary("and", w.binary("sub", stop, start), plan.widest - 1)
            tail = w.binary("sub", stop, rest)
            if overlaps:
                tail = w.select(w.binary("icmp eq", tail, start), start, stop)
            with gang.widened(plan.widest):
                run(start, tail, plan.widest, masked=False)
            start = tail
        if plan.shortest_gang == 1:
            run(start, stop, plan.lanes, masked=True)
            return
        rest = w.binary("and", w.binary("sub", stop, start), plan.lanes - 1)
        is_short = w.binary("icmp slt", rest, plan.shortest_gang)
        tail = w.binary("sub", stop, w.select(is_short, rest, long(0)))
        run(start, tail, plan.lanes, masked=True)
        with gang.on_one_lane():
            run(tail, stop, 1, masked=False)
