"""A kernel's stages as entry points. `layout` says how the runtime calls them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from tack.codegen.c import expressions, helpers
from tack.codegen.c.dialect import Dialect
from tack.codegen.c.expressions import literal
from tack.codegen.c.layout import Layout
from tack.codegen.c.names import Names
from tack.codegen.c.statements import Statements
from tack.codegen.c.unit import (
    ADDRESSES,
    ARGS,
    FAILED,
    OFFSETS,
    REPORTS,
    STATE,
    THREAD,
    TILE,
    TURN,
    K,
    Unit,
)
from tack.compiler import ir
from tack.compiler.ir.opcodes import identity
from tack.compiler.passes.effects import effects_of
from tack.compiler.passes.runs import accessed_in_runs
from tack.compiler.passes.stages import MAX_REDUCING_GROUPS, Stages
from tack.lang.types import bool_, i64


def emit_kernel(stages: Stages, dialect: Dialect, *, disjoint: bool) -> tuple[str, Layout]:
    """With `disjoint`, the host must check `stages.apart` and `alignments_of` before a launch."""
    emitter = _Emitter(stages, dialect, disjoint)
    return emitter.source(), emitter.layout


def alignments_of(stages: Stages, dialect: Dialect) -> dict[ir.Buffer, int]:
    """The arrays whose neighbouring accesses a device's compiler can merge, if they are aligned.

    Others get no such promise, since NVRTC would then stop treating their loads as read-only.
    """
    in_runs = accessed_in_runs([stages.loop]) if dialect.alignment else set()
    return {buffer: dialect.alignment for buffer in stages.buffers if buffer in in_runs}


class _Emitter:
    def __init__(self, stages: Stages, dialect: Dialect, disjoint: bool) -> None:
        self.stages, self.dialect, self.disjoint = stages, dialect, disjoint
        self.aligned = alignments_of(stages, dialect) if disjoint else {}
        self.unit = unit = Unit(dialect)
        self.code = Statements(unit, stages)
        loop, everything = stages.loop, list(ir.walk(stages.on_device))
        reports = [s for s in everything if isinstance(s, ir.Report)]
        self.outputs = [x for s in stages.after if isinstance(s, ir.Output) for x in s.operands]
        self.ready_at = len(self.outputs)
        self.kept_at = self.ready_at + 1
        self.partials_at = self.kept_at + len(stages.kept)
        has_after = bool(stages.after or loop.accumulators)
        state_words = self.partials_at + MAX_REDUCING_GROUPS * len(loop.results)
        state_words *= has_after or bool(stages.before)
        pointers = len(stages.buffers) + bool(state_words) + bool(reports)
        scalar_bytes = 8 * len(stages.passed)
        needed = pointers * (16 if dialect.offset_bits else 8) + scalar_bytes
        is_indirect = needed > dialect.most_parameter_bytes
        self.layout = Layout(
            name=stages.name,
            before=unit.names.of("before", f"tack_{stages.name}_before") if stages.before else "",
            loop=unit.names.of("loop", f"tack_{stages.name}"),
            after=unit.names.of("after", f"tack_{stages.name}_after") if has_after else "",
            threads=stages.threads,
            arrays=len(stages.buffers),
            pointers=pointers + is_indirect,
            scalar_bytes=scalar_bytes,
            is_indirect=is_indirect,
            outputs=len(self.outputs),
            state_words=state_words,
            has_reports=bool(reports),
            record_words=sorted({(s.message, 1 + len(s.operands)) for s in reports if not s.fatal}),
        )

    def source(self) -> str:
        for buffer in self.stages.buffers:
            self.code.array(buffer)
        self._structures()
        if self.layout.before:
            self._before()
        self._loop()
        if self.layout.after:
            self._after()
        parts = [self.dialect.preamble, *self.unit.definitions.values(), "", *self.unit.lines, ""]
        return "\n".join(parts)

    def _structures(self) -> None:
        unit, members = self.unit, Names(self.unit.reserved)
        with unit.braces("typedef struct", " Arguments;"):
            if self.dialect.signature and self.layout.pointers:
                unit.line(f"{self.dialect.in_global}u8* {ADDRESSES}[{self.layout.pointers}];")
            for value in self.stages.passed:
                name, size = members.of(value, value.name), value.type.itemsize
                padding = f" u8 {members.of((value, 'pad'), 'pad')}[{8 - size}];" * (size < 8)
                unit.line(f"{value.type.stored} {name};{padding}")
                member = f"{ARGS}{'->' if self.layout.is_indirect else '.'}{name}"
                self.code.spellings[value] = f"(bool){member}" if value.type is bool_ else member
        if self.dialect.offset_bits and self.layout.pointers:
            unit.line(f"typedef struct {{ u64 at[{self.layout.pointers}]; }} Offsets;")

    # What every stage has

    @contextmanager
    def _stage(self, name: str, threads: int, statements: ir.Body) -> Iterator[None]:
        unit, dialect, layout = self.unit, self.dialect, self.layout
        effects = effects_of(ir.Block(bodies=[statements]))
        written = {buffer for buffer in effects.arguments if effects.writes(buffer)}
        pointers = [("u64", STATE)] * bool(layout.state_words)
        pointers += [("u64", REPORTS)] * layout.has_reports
        pointers += [("const Arguments", ARGS)] * layout.is_indirect
        pointers += [
            (f"{'const ' * (buffer not in written)}{buffer.type}", self.code.array(buffer))
            for buffer in self.stages.buffers
        ]
        # A barrier lets other threads' writes be seen, which `restrict` would deny.
        has_barrier = any(isinstance(s, ir.Barrier) for s in ir.walk(statements))
        is_plain = {
            self.code.array(b)
            for b in effects.arguments
            if self.disjoint and not effects.has_atomics(b) and not (has_barrier and b in written)
        }
        parameters = [
            f"{dialect.in_global}{type}* {f'{dialect.restrict} ' * (pointer in is_plain)}{pointer}"
            for type, pointer in pointers
        ]
        parameters += [f"const Offsets {OFFSETS}"] * bool(dialect.offset_bits and pointers)
        parameters += [f"const Arguments {ARGS}"] * (not layout.is_indirect)
        signature = dialect.signature.format(f"Arguments& {ARGS}") or ", ".join(parameters)
        unit.line("")
        unit.line(dialect.kernel.format(threads=threads))
        with unit.braces(f"{name}({signature})"):
            self._declare_arrays(statements)
            for k, (type, pointer) in enumerate(pointers if dialect.signature else ()):
                typed = f"{dialect.in_global}{type}*"
                unit.line(f"{typed} {pointer} = ({typed}){ARGS}.{ADDRESSES}[{k}];")
            for k, (_, pointer) in enumerate(pointers if dialect.offset_bits else ()):
                mask = hex((1 << dialect.offset_bits) - 1)
                unit.line(f"{pointer} += ({OFFSETS}.at[{k}] & {mask}) / sizeof(*{pointer});")
            for buffer in self.aligned:
                array = self.code.array(buffer)
                promise = f"__builtin_assume_aligned({array}, {dialect.alignment})"
                unit.line(f"{array} = ({buffer.type}*){promise};")
            unit.line(f"const i64 {THREAD} = {dialect.thread_id};")
            yield

    def _declare_arrays(self, statements: ir.Body) -> None:
        unit, dialect, nested = self.unit, self.dialect, list(ir.walk(statements))
        for buffer in dict.fromkeys(
            s.buffer for s in nested if isinstance(s, ir.Access | ir.Clear)
        ):
            name, scalar = self.code.array(buffer), buffer.type
            if buffer.space is ir.Space.SCRATCH:
                unit.line(f"{scalar} {name}[{buffer.size}];")
            elif buffer.space is ir.Space.SHARED:
                # Atomics on narrow types touch the whole of an aligned word.
                padded = buffer.size + -buffer.size % max(4 // scalar.itemsize, 1)
                unit.line(
                    f"{dialect.shared} {scalar} {name}[{padded}] __attribute__((aligned(8)));"
                )
            elif buffer.space is ir.Space.TABLE:
                # By their bits, since not every language has a constant for NaN.
                bits = expressions.unsigned(scalar)
                entries = (literal(bits, expressions.bits_of(scalar, x)) for x in buffer.contents)
                unit.definitions[name] = (
                    f"{dialect.table} {bits} {name}[] = {{{', '.join(entries)}}};"
                )
        for each in self.stages.reduced_in(statements):
            unit.line(f"{dialect.shared} {each} {self.code.slots(each)}[{self.stages.threads}];")

    def _resume(self) -> None:
        """Take over from the first stage, if that ran to its end."""
        if self.layout.before:
            self.unit.line(f"if (!{STATE}[{self.ready_at}]) return;")
        for k, value in enumerate(self.stages.kept, self.kept_at):
            self.code.define(value, self.code.word(STATE, k, value.type))

    def _partial(self, number: int, group: str) -> str:
        start = self.partials_at + number * MAX_REDUCING_GROUPS
        return self.code.word(STATE, f"{start} + {group}", self.stages.loop.results[number].type)

    # The stages

    def _before(self) -> None:
        unit, code = self.unit, self.code
        with self._stage(self.layout.before, 1, self.stages.before):
            unit.line(f"{STATE}[{self.ready_at}] = 0;")
            code.body(self.stages.before)
            for k, value in enumerate(self.stages.kept, self.kept_at):
                unit.line(f"{code.word(STATE, k, value.type)} = {code.use(value)};")
            unit.line(f"{STATE}[{self.ready_at}] = 1;")

    def _loop(self) -> None:
        unit, code, stages, loop = self.unit, self.code, self.stages, self.stages.loop
        with self._stage(self.layout.loop, stages.threads, [loop]):
            self._resume()
            if stages.sizes is not None:
                unit.line(f"bool {FAILED} = false;")
                code.sizes = {buffer: f"(u64){code.use(n)}" for buffer, n in stages.sizes.items()}
            self._start_totals()
            unit.quote(loop.position)
            if loop.group_size:
                self._workgroups()
            else:
                self._tiles()
            code.sizes = None
            for number, value in enumerate(self._group_totals()):
                partial = self._partial(number, self.dialect.group_id)
                unit.line(f"if ({THREAD} == 0) {partial} = {code.use(value)};")

    def _tiles(self) -> None:
        """A group runs a tile of consecutive iterations, with its threads side by side.

        In a whole tile each thread's turns are a constant apart and need no test, so the device's
        compiler can issue the loads of all of them before the first store.
        """
        unit, stages, turns = self.unit, self.stages, self.stages.turns
        count, size = self.code.use(stages.count), turns * stages.threads
        start, step = f"(i64){self.dialect.group_id} * {size}", self.code.use(stages.groups)
        flat = self.code.use(index := self._flat_index())
        if turns == 1:
            bounds = f"{flat} = {start} + {THREAD}; {flat} < {count}; {flat} += {step} * {size}"
            with self._for(bounds):
                self._iteration(index)
            return
        with self._for(f"{TILE} = {start}; {TILE} < {count}; {TILE} += {step} * {size}"):
            with (
                unit.braces(f"if ({TILE} + {size} <= {count})"),
                self._for(f"{TURN} = 0; {TURN} < {turns}; {TURN}++", unroll=turns),
            ):
                self.code.define(index, f"{TILE} + {THREAD} + {TURN} * {stages.threads}")
                self._iteration(index)
            bounds = f"{flat} = {TILE} + {THREAD}; {flat} < {count}; {flat} += {stages.threads}"
            with unit.braces("else"), self._for(bounds):
                self._iteration(index)

    def _flat_index(self) -> ir.Value:
        indices = self.stages.loop.arguments
        return indices[0] if len(indices) == 1 else ir.Value(i64, "iteration")

    def _iteration(self, flat: ir.Value) -> None:
        unit, use, loop = self.unit, self.code.use, self.stages.loop
        rest = use(flat)
        for axis in range(len(loop.arguments) - 1, 0, -1):
            outer = loop.arguments[0] if axis == 1 else ir.Value(i64)
            extent = use(loop.operands[axis])
            self.code.define(outer, f"{helpers.quotient(unit)}({rest}, {extent})")
            self.code.define(loop.arguments[axis], f"{rest} - {use(outer)} * {extent}")
            rest = use(outer)
        self.code.breakable(loop)

    def _workgroups(self) -> None:
        unit, use, stages = self.unit, self.code.use, self.stages
        group = use(stages.loop.arguments[0])
        self.code.spellings[stages.loop.arguments[1]] = THREAD
        bounds = f"{group} = {self.dialect.group_id}; {group} < {use(stages.count)}"
        with self._for(f"{bounds}; {group} += {use(stages.groups)}"):
            self.code.breakable(stages.loop)
            unit.line(f"{self.dialect.barrier};")

    def _for(self, bounds: str, unroll: int = 1) -> AbstractContextManager[None]:
        if self.dialect.unroll:
            self.unit.line(self.dialect.unroll.format(unroll))
        return self.unit.braces(f"for (i64 {bounds})")

    def _after(self) -> None:
        unit, code, stages = self.unit, self.code, self.stages
        with self._stage(self.layout.after, stages.threads, stages.after):
            self._resume()
            self._start_totals()
            groups = code.use(stages.groups)
            with unit.braces(f"for (i64 {K} = {THREAD}; {K} < {groups}; {K} += {stages.threads})"):
                partials = (self._partial(number, K) for number in itertools.count())
                for accumulator in stages.loop.accumulators:
                    code.reduce(accumulator, [next(partials) for _ in accumulator.parts])
            self._group_totals()
            has_failed = f" || *({self.dialect.in_global}u32*){REPORTS}" * self.layout.has_reports
            unit.line(f"if ({THREAD} != 0{has_failed}) return;")
            code.body(stages.after)
            for k, value in enumerate(self.outputs):
                unit.line(f"{code.word(STATE, k, value.type)} = {code.use(value)};")

    # Reductions: a total in each thread, a partial for each group, and then one group over those

    def _start_totals(self) -> None:
        for accumulator in (x for each in self.stages.loop.accumulators for x in each.parts):
            type, (total, error) = accumulator.type, self.code.total(accumulator)
            empty = literal(type, identity(accumulator.opcode, type))
            compensation = f", {error} = 0" * accumulator.is_float_sum
            self.unit.line(f"{type} {total} = {empty}{compensation};")

    def _group_totals(self) -> list[ir.Value]:
        code, results = self.code, iter(self.stages.loop.results)
        for accumulator in self.stages.loop.accumulators:
            ties: list[str] = []
            for part, result in zip(accumulator.parts, results, strict=False):
                own, error = code.total(part)
                if part.is_float_sum:
                    # Once the sum is infinite or NaN, its error means nothing.
                    self.unit.line(f"if ({error} < 0 || {error} > 0) {own} += {error};")
                # Only the threads that have won so far take part in breaking the tie.
                empty = literal(part.type, identity(part.opcode, part.type))
                entry = f"{' && '.join(ties)} ? {own} : {empty}" if ties else own
                code.define(result, code.reduced(part.opcode, part.type, entry))
                ties.append(expressions.is_tie(part.type, own, code.use(result)))
        return self.stages.loop.results
