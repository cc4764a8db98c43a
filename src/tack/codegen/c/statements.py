"""Control flow and memory.

A construct's results are variables that its exits assign. An exit becomes `break`, out of a loop
or a `do { } while (0)`. One that crosses several of those sets a flag that each of them tests.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tack.codegen.c import expressions, helpers, layout
from tack.codegen.c.expressions import bare, literal
from tack.codegen.c.unit import FAILED, REPORTS, THREAD, K, Unit
from tack.compiler import ir
from tack.compiler.passes.collectives import collectives_of
from tack.compiler.passes.stages import Stages
from tack.lang.types import ScalarType, u8, u32

_LONGEST_INLINED = 80
"""An expression that is used once is written where it is used, up to this many characters."""


@dataclass
class _Breakable:
    """`crossing` has the flags of the exits that pass through it on their way further out."""

    construct: ir.Construct
    crossing: dict[str, None] = field(default_factory=dict)


class Statements:
    """Writes the IR's statements into a unit.

    Attributes:
        spellings: The expression for each value that is not a variable of its own name.
        sizes: In a loop that cannot be given up, because of its barriers, each buffer's number of
            scalars. After a failed check it runs on, with every access guarded.
    """

    def __init__(self, unit: Unit, stages: Stages) -> None:
        self.unit, self.stages = unit, stages
        self.spellings: dict[ir.Value, str] = {}
        self.sizes: dict[ir.Buffer, str] | None = None
        everything = list(ir.walk(stages.on_device))
        self._uses = Counter(operand for s in everything for operand in s.operands)
        self._uses.update(stages.kept)
        self._collectives = collectives_of(stages.loop)
        self._breakables: list[_Breakable] = []

    def use(self, value: ir.Value) -> str:
        if isinstance(value, ir.Const):
            return literal(value.type, value.value)
        return self.spellings.get(value) or self.unit.names.of(value, value.name)

    def define(self, value: ir.Value, expression: str) -> None:
        self.unit.line(f"const {value.type} {self.use(value)} = {bare(expression)};")

    def array(self, buffer: ir.Buffer) -> str:
        # A table is at file scope, beside the language's own functions.
        return self.unit.names.of(buffer, buffer.name + "_table" * (buffer.space is ir.Space.TABLE))

    def slots(self, type: ScalarType) -> str:
        """The shared array through which a group reduces values of this type."""
        return f"slots_{type}"

    def reduced(self, opcode: str, type: ScalarType, value: str) -> str:
        function = helpers.group_reduction(self.unit, opcode, type, self.stages.threads)
        return f"{function}({value}, {THREAD}, {self.slots(type)})"

    def total(self, accumulator: ir.Accumulator) -> tuple[str, str]:
        """The variables of a thread's running total, and of a float sum's rounding error."""
        names = self.unit.names
        return names.of(accumulator, "total"), names.of((accumulator, "error"), "error")

    def body(self, statements: ir.Body, owner: ir.Construct | None = None) -> None:
        for statement, following in itertools.zip_longest(statements, statements[1:]):
            if not (isinstance(statement, ir.Exit) and statement.target is owner):
                self.unit.quote(statement.position)
            match statement:
                case ir.Op():
                    self._operation(statement)
                case ir.Access():
                    self._access(statement)
                case ir.Clear(buffer=buffer):
                    self._clear(buffer)
                    if _clears_shared(statement) and not _clears_shared(following):
                        self.unit.line(f"{self.unit.dialect.barrier};")
                case ir.Reduce(accumulator=accumulator, operands=values):
                    self.reduce(accumulator, [*map(self.use, values)])
                case ir.Subgroup():
                    self._subgroup(statement)
                case ir.Barrier():
                    self._barrier(statement)
                case ir.Report():
                    self._report(statement)
                case ir.If():
                    self._if(statement)
                case ir.Construct():
                    self.breakable(statement)
                case ir.Exit():
                    self._exit(statement, owner)
                case ir.Repeat():
                    self._repeat(statement)
                case ir.Abort():
                    self._abort()

    # Values and memory

    def _operation(self, op: ir.Op) -> None:
        unit, (result,), source = self.unit, op.results, op.operands[-1].type
        operands = [self.use(operand) for operand in op.operands]
        if op.opcode == "select":
            text = "({} ? {} : {})".format(*operands)
            text = f"({result.type}){text}" if 1 < result.type.bits < 32 else text
        elif op.opcode == "cast":
            text = expressions.cast(unit, operands[0], source, result.type)
        elif op.opcode == "bitcast":
            text = expressions.bitcast(operands[0], source, result.type)
        else:
            text = expressions.operation(unit, op.opcode, source, *operands)
        if self._uses[result] == 1 and not result.name and len(text) <= _LONGEST_INLINED:
            self.spellings[result] = text
        else:
            self.define(result, text)

    def _access(self, access: ir.Access) -> None:
        unit, buffer, (offset, *values) = self.unit, access.buffer, access.operands
        start = self.use(offset)
        width = len(values if isinstance(access, ir.Store) else access.results)
        if (width > 1 or self.sizes) and offset in self.spellings:
            self.define(offset := ir.Value(offset.type, "at"), start)
            start = self.use(offset)
        places = [
            f"{self.array(buffer)}[{f'{start} + {k}' if k else bare(start)}]" for k in range(width)
        ]
        is_guarded = self.sizes is not None and buffer.space is not ir.Space.TABLE
        if isinstance(access, ir.Store):
            for place, value in zip(places, values, strict=True):
                unit.line(f"{f'if (!{FAILED}) ' * is_guarded}{place} = {bare(self.use(value))};")
        elif isinstance(access, ir.Atomic):
            call = self._atomic(access, places[0])
            self.define(access.results[0], f"{FAILED} ? 0 : {call}" if is_guarded else call)
        else:
            # A failed thread must still see what the others see, to reach the same barriers.
            guard = f"(u64){start} < {self.sizes[buffer]} ? " if self.sizes and is_guarded else ""
            for place, result in zip(places, access.results, strict=True):
                if buffer.space is ir.Space.TABLE:
                    place = expressions.bitcast(
                        place, expressions.unsigned(buffer.type), buffer.type
                    )
                self.define(result, f"{guard}{place} : 0" if guard else place)

    def _atomic(self, atomic: ir.Atomic, place: str) -> str:
        buffer, values = atomic.buffer, atomic.operands[1:]
        only_reads = atomic.opcode == "or" and getattr(values[0], "value", None) == 0
        if only_reads and self.unit.dialect.volatile_is_atomic:
            return f"*(volatile {buffer.type}*)&{place}"
        function = helpers.atomic(self.unit, atomic.opcode, buffer.type, buffer.space)
        return f"{function}(&{', '.join([place, *map(self.use, values)])})"

    def _clear(self, buffer: ir.Buffer) -> None:
        is_shared = buffer.space is ir.Space.SHARED
        first, step = (f"(i32){THREAD}", self.stages.threads) if is_shared else (0, 1)
        loop = f"for (i32 {K} = {first}; {K} < {buffer.size}; {K} += {step})"
        self.unit.line(f"{loop} {self.array(buffer)}[{K}] = 0;")

    def reduce(self, accumulator: ir.Accumulator, values: list[str]) -> None:
        opcode, type, (total, error) = accumulator.opcode, accumulator.type, self.total(accumulator)
        value = values[0]
        if accumulator.tiebreakers:
            self._reduce_tuple(accumulator.parts, values)
        elif accumulator.is_float_sum:
            self.unit.line(
                f"{helpers.compensated_add(self.unit, type)}(&{total}, &{error}, {value});"
            )
        else:
            self.unit.line(
                f"{total} = {expressions.operation(self.unit, opcode, type, total, value)};"
            )

    def _reduce_tuple(self, parts: list[ir.Accumulator], values: list[str]) -> None:
        wins, totals = "false", [self.total(part)[0] for part in parts]
        for part, new, old in reversed([*zip(parts, values, totals, strict=True)]):
            beats = f"{new} {'<' if part.opcode == 'min' else '>'} {old}"
            beats += f" || {old} != {old}" * part.type.is_float
            wins = f"({expressions.is_tie(part.type, new, old)} ? {wins} : ({beats}))"
        with self.unit.braces(f"if {wins}"):
            for total, value in zip(totals, values, strict=True):
                self.unit.line(f"{total} = {value};")

    def _barrier(self, barrier: ir.Barrier) -> None:
        for operand, result in zip(barrier.operands, barrier.results, strict=True):
            self.define(result, self.reduced(barrier.opcode, result.type, self.use(operand)))
        if not barrier.results:
            self.unit.line(f"{self.unit.dialect.barrier};")

    def _subgroup(self, statement: ir.Subgroup) -> None:
        spelling = getattr(self.unit.dialect.subgroups, statement.opcode or "barrier")
        text = spelling.format(*(bare(self.use(operand)) for operand in statement.operands))
        if statement.results:
            self.define(statement.results[0], text)
        else:
            self.unit.line(f"{text};")

    def _report(self, report: ir.Report) -> None:
        unit, size = self.unit, 1 + len(report.operands)

        def update(opcode: str, word: int, value: int) -> str:
            function = helpers.atomic(unit, opcode, u32, ir.Space.ARGUMENT)
            return f"{function}(({unit.dialect.in_global}u32*){REPORTS} + {word}, {value}u)"

        def write(start: str) -> None:
            unit.line(f"{REPORTS}[{start}] = {report.message};")
            for k, value in enumerate(report.operands, 1):
                unit.line(
                    f"{self.word(REPORTS, f'{start} + {k}', value.type)} = {self.use(value)};"
                )

        if report.fatal:
            with unit.braces(f"if ({update('exchange', 0, 1)} == 0)"):
                write(str(layout.ERROR_AT))
            return
        with unit.braces("" if self.sizes is None else f"if (!{FAILED})"):
            unit.line(f"const u32 {K} = {update('add', 1, size)};")
            start = f"{layout.PRINTS_AT} + {K}"
            with unit.braces(f"if ({K} + {size} <= {layout.PRINT_WORDS})"):
                write(start)
            with unit.braces("else"):
                unit.line(f"if ({K} < {layout.PRINT_WORDS}) {REPORTS}[{start}] = ~(u64)0;")
                unit.line(f"{update('min', 1, layout.PRINT_WORDS + 1)};")

    def word(self, buffer: str, index: object, type: ScalarType) -> str:
        """A scalar at the start of one of a buffer's 8-byte words."""
        return f"*({self.unit.dialect.in_global}{type.stored}*)({buffer} + {index})"

    # Control

    def _declare(self, values: Sequence[ir.Value]) -> None:
        for value in values:
            self.unit.line(f"{value.type} {self.use(value)}{' = 0' * (self.sizes is not None)};")

    def _if(self, construct: ir.If) -> None:
        self._declare(construct.results)
        condition, (first, second) = self.use(construct.operands[0]), construct.bodies

        def is_empty(body: ir.Body) -> bool:
            end = body[0]
            return isinstance(end, ir.Exit) and end.target is construct and not end.operands

        if is_empty(first):
            condition, first, second = f"!{condition}", second, first
        with self.unit.braces(f"if ({bare(condition)})"):
            self.body(first, construct)
        if not is_empty(second):
            with self.unit.braces("else"):
                self.body(second, construct)

    def breakable(self, construct: ir.Construct) -> None:
        """A block, a loop, or one iteration of the parallel loop."""
        unit, is_loop = self.unit, isinstance(construct, ir.Loop)
        self._declare(construct.exit_values)
        for argument, operand in zip(
            construct.arguments, construct.operands if is_loop else (), strict=False
        ):
            unit.line(f"{argument.type} {self.use(argument)} = {bare(self.use(operand))};")
        opening = len(unit.lines)
        self._breakables.append(breakable := _Breakable(construct))
        with unit.braces("for (;;)" if is_loop else "do", "" if is_loop else " while (0);"):
            self.body(construct.bodies[0], None if is_loop else construct)
        self._breakables.pop()
        if unit.names.has(construct):
            unit.insert(opening, f"bool {unit.names.of(construct, '')} = false;")
        if breakable.crossing:
            unit.line(f"if ({' || '.join(breakable.crossing)}) break;")

    def _exit(self, exit: ir.Exit, owner: ir.Construct | None) -> None:
        for result, operand in zip(exit.target.exit_values, exit.operands, strict=True):
            self.unit.line(f"{self.use(result)} = {bare(self.use(operand))};")
        if exit.target is not owner:
            self._leave(exit.target)

    def _leave(self, target: ir.Construct) -> None:
        depth = [breakable.construct for breakable in self._breakables].index(target)
        if crossed := self._breakables[depth + 1 :]:
            flag = self.unit.names.of(target, "leaving")
            self.unit.line(f"{flag} = true;")
            for breakable in crossed:
                breakable.crossing[flag] = None
        self.unit.line("break;")

    def _repeat(self, repeat: ir.Repeat) -> None:
        """Every new value is computed before any variable changes."""
        pairs = zip(repeat.target.arguments, repeat.operands, strict=True)
        changes = {argument: operand for argument, operand in pairs if operand is not argument}
        for argument, operand in list(changes.items())[1:]:
            if operand in self.spellings or operand in changes:
                changes[argument] = ir.Value(argument.type, f"next_{argument.name}")
                self.define(changes[argument], self.use(operand))
        for argument, operand in changes.items():
            self.unit.line(f"{self.use(argument)} = {bare(self.use(operand))};")
        if self.sizes is None:
            return
        if repeat.target not in self._collectives:
            self.unit.line(f"if ({FAILED}) break;")
        elif not getattr(repeat.target, "is_counted", False):
            # What a failed thread reads could keep the group here for ever, so all leave together.
            self.unit.line(f"if (({FAILED} = {self.reduced('max', u8, FAILED)})) break;")

    def _abort(self) -> None:
        if self.sizes is not None:
            self.unit.line(f"{FAILED} = true;")
        elif self._breakables and self._breakables[0].construct is self.stages.loop:
            self._leave(self.stages.loop)
        else:
            self.unit.line("return;")


def _clears_shared(statement: ir.Statement | None) -> bool:
    return isinstance(statement, ir.Clear) and statement.buffer.space is ir.Space.SHARED
