"""Makes workgroups fit for a processor that runs a group's threads one after another.

The parallel loop becomes one over groups. Its collective statements stay as they are and run once
for the group, and each stretch of code between them becomes a `Threads` loop, whose end is the
barrier. A value that is uniform or affine in the thread is *regular*: the group holds it as thread
0 has it. Any other value that outlives its stretch is kept in each thread's scratch.

A thread may leave a collective construct early once no barrier is left in it. It then *waits*: it
notes the construct's depth, and sits out the stretches up to that construct's end.
"""

from __future__ import annotations

from collections.abc import Iterable

from tack.compiler import ir
from tack.compiler.passes.collectives import across_group, collectives_of
from tack.lang.types import i32, i64

_ZERO = ir.Const(i64, 0)
_RUNNING = ir.Const(i32, 0)


def split_at_barriers(loop: ir.Parallel) -> None:
    """Rewrite a loop over groups and their threads, in place."""
    splitter = _Splitter(loop)
    body = splitter.body(loop, loop.bodies[0])
    if splitter.awaited or splitter.has_woken:
        opening = _Stretch(loop.group_size, splitter.group)
        opening.emit(ir.Clear(splitter.waiting))
        body.insert(0, opening.loop)
        splitter.stretches.append(opening)
    for stretch in splitter.stretches:
        if not (stretch.body and isinstance(stretch.body[-1], ir.Jump)):
            stretch.emit(ir.Exit(stretch.loop))
    loop.bodies = [body]
    del loop.operands[-1], loop.arguments[-1]


class _Stretch(ir.Builder):
    """Fills one `Threads` loop. `local` has its own copy of each value that it has met."""

    def __init__(self, size: int, group: ir.Builder) -> None:
        super().__init__([], group.position)
        self.thread = ir.Value(i64, "thread")
        self.loop = ir.Threads(
            size=size, arguments=[self.thread], bodies=[self.body], position=self.position
        )
        self.local: dict[ir.Value, ir.Value] = {}

    def shifted(self, value: ir.Value, stride: int | None) -> ir.Value:
        """`value + stride * thread`."""
        if not stride:
            return value
        return self.op("add", value, self.op("mul", self.thread, ir.Const(i64, i64.wrap(stride))))


class _Splitter:
    """Rewrites one loop.

    Attributes:
        group: Appends what runs once for the group. The open stretch goes after all of that.
        homes: The stretch that computes each value, where one does.
        cells: The memory through which a value reaches other stretches, where it must.
        awaited: The enclosing constructs at whose end some threads may be waiting.
    """

    def __init__(self, loop: ir.Parallel) -> None:
        self.size, self.thread = loop.group_size, loop.arguments[-1]
        self.stride = across_group(loop).stride
        self.collectives = collectives_of(loop)
        self.group = ir.Builder([], loop.position)
        self.stretches: list[_Stretch] = []
        self.current: _Stretch | None = None
        self.enclosing: list[ir.Construct] = []
        self.homes: dict[ir.Value, _Stretch] = {}
        self.cells: dict[ir.Value, ir.Buffer] = {}
        self.waiting = ir.Buffer("waiting", i32, ir.Space.SCRATCH, size=1)
        self.awaited: set[ir.Construct] = set()
        self.has_woken = False

    # Statements

    def body(self, construct: ir.Construct, statements: ir.Body) -> ir.Body:
        rewritten: ir.Body = []
        self.enclosing.append(construct)
        with self.group.inside(rewritten):
            for statement in statements:
                self.group.position = statement.position
                self.statement(statement)
        self.enclosing.pop()
        return rewritten

    def statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Barrier():
                self.barrier(statement)
            case ir.Jump():
                self.jump(statement)
            case ir.Construct() if statement in self.collectives:
                self.construct(statement)
            case ir.Clear(buffer=ir.Buffer(space=ir.Space.SHARED)):
                self.group.emit(statement)
            case ir.Op(results=[result]) if self.is_for_group(result, statement.operands):
                statement.operands = [self.for_group(operand) for operand in statement.operands]
                self.group.emit(statement)
            case _:
                self.in_each_thread(statement)

    def is_for_group(self, result: ir.Value, operands: list[ir.Value]) -> bool:
        needs_current = self.current and self.current in map(self.homes.get, operands)
        return self.stride(result) is not None and not needs_current

    def barrier(self, barrier: ir.Barrier) -> None:
        for operand, result in zip(barrier.operands, barrier.results, strict=True):
            accumulator, stretch = ir.Accumulator(barrier.opcode, result.type), self.open()
            stretch.emit(ir.Reduce(accumulator, operands=[self.for_thread(operand)]))
            stretch.loop.accumulators.append(accumulator)
            stretch.loop.results.append(result)
        self.close()

    def construct(self, construct: ir.Construct) -> None:
        if isinstance(construct, ir.Loop):
            construct.operands = self.enter(construct, construct.operands)
            construct.is_counted = False
        else:
            self.close()
            construct.operands = [self.for_group(operand) for operand in construct.operands]
        # Results go by memory, since threads that leave early bring theirs at another time.
        for result in construct.results:
            self.cell(result)
        construct.bodies = [self.body(construct, body) for body in construct.bodies]
        construct.arguments = [x for x in construct.arguments if self.stride(x) is not None]
        construct.results = []
        self.group.position = construct.position
        self.group.emit(construct)
        if construct in self.awaited:
            self.awaited.remove(construct)
            self.open(waking=len(self.enclosing) + 1)

    def enter(self, loop: ir.Construct, operands: list[ir.Value]) -> list[ir.Value]:
        """Pass each thread's values to a loop's head, and give those that the group passes."""
        pairs = list(zip(operands, loop.arguments, strict=True))
        self.hand_over((x, to) for x, to in pairs if self.stride(to) is None)
        return [self.for_group(x) for x, to in pairs if self.stride(to) is not None]

    def jump(self, jump: ir.Jump) -> None:
        innermost, target = self.enclosing[-1], jump.target
        if isinstance(jump, ir.Repeat):
            self.group.emit(ir.Repeat(target, operands=self.enter(target, jump.operands)))
        elif isinstance(jump, ir.Exit) and (jump in self.collectives or target is innermost):
            self.hand_over(zip(jump.operands, target.exit_values, strict=True))
            self.group.emit(ir.Exit(target))
        else:
            # The threads leave one by one, and the group goes on with all of them waiting.
            if not isinstance(jump, ir.Unreachable):
                self.in_each_thread(jump)
            self.close()
            self.group.emit(ir.Exit(innermost))

    def in_each_thread(self, statement: ir.Statement) -> None:
        stretch, nested = self.open(), list(ir.walk([statement]))
        for inner in nested:
            inner.operands = [self.for_thread(operand) for operand in inner.operands]
            for value in (*inner.results, *getattr(inner, "arguments", ())):
                stretch.local[value] = value
        stretch.body.append(statement)
        self.homes.update(dict.fromkeys(statement.results, stretch))
        for body in (stretch.body, *(body for s in nested for body in getattr(s, "bodies", ()))):
            if isinstance(body[-1], ir.Exit) and body[-1].target in self.enclosing:
                with stretch.inside(body):
                    self.depart(stretch, body.pop())

    def depart(self, stretch: _Stretch, exit: ir.Statement) -> None:
        assert isinstance(exit, ir.Exit)
        for value, result in zip(exit.operands, exit.target.exit_values, strict=True):
            self.put(stretch, value, result)
        stretch.store(self.waiting, _ZERO, ir.Const(i32, self.enclosing.index(exit.target) + 1))
        stretch.emit(ir.Exit(stretch.loop))
        self.awaited.add(exit.target)

    # Stretches

    def open(self, waking: int = 0) -> _Stretch:
        """The open stretch. A new one first wakes the threads that wait at the depth `waking`."""
        if self.current is None:
            self.current = stretch = _Stretch(self.size, self.group)
            self.stretches.append(stretch)
            if waking or self.awaited:
                (depth,) = stretch.load(self.waiting, _ZERO)
                if waking:
                    is_due = stretch.op("eq", depth, ir.Const(i32, waking))
                    depth = stretch.select(is_due, _RUNNING, depth)
                    stretch.store(self.waiting, _ZERO, depth)
                    self.has_woken = True
                sit_out = stretch.emit(ir.If(operands=[stretch.op("ne", depth, _RUNNING)]))
                targets = stretch.loop, sit_out
                sit_out.bodies = [[ir.Exit(to, position=stretch.position)] for to in targets]
        self.current.position = self.group.position
        return self.current

    def close(self) -> None:
        if self.current:
            self.group.body.append(self.current.loop)
        self.current = None

    # Values

    def for_group(self, value: ir.Value) -> ir.Value:
        """A regular value, as thread 0 has it."""
        if value in self.homes or value in self.cells:
            return self.group.load(self.cell(value), _ZERO)[0]
        return _ZERO if value is self.thread else value

    def for_thread(self, value: ir.Value) -> ir.Value:
        """Any value, in the open stretch."""
        stretch = self.open()
        if value not in stretch.local:
            if (stride := self.stride(value)) is None:
                (stretch.local[value],) = stretch.load(self.cell(value), _ZERO)
            else:
                stretch.local[value] = stretch.shifted(self.for_group(value), stride)
        return stretch.local[value]

    def hand_over(self, pairs: Iterable[tuple[ir.Value, ir.Value]]) -> None:
        """End the stretch by giving values to their receivers, all read before any is written."""
        for value, receiver in [(self.for_thread(x), to) for x, to in pairs]:
            self.put(self.open(), value, receiver)
        self.close()

    def put(self, stretch: _Stretch, value: ir.Value, receiver: ir.Value) -> None:
        as_in_first = stretch.shifted(value, -(self.stride(receiver) or 0))
        stretch.store(self.cell(receiver), _ZERO, as_in_first)

    def cell(self, value: ir.Value) -> ir.Buffer:
        if value not in self.cells:
            space = ir.Space.SCRATCH if self.stride(value) is None else ir.Space.SHARED
            self.cells[value] = ir.Buffer(value.name or "kept", value.type, space, size=1)
            if value in self.homes:
                self.put(self.homes[value], value, value)
        return self.cells[value]
