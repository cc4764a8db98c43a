"""Each `Index` becomes nothing, a part of the precondition, or a test where it stands."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from tack.compiler import ir
from tack.compiler.interface import Fragment, Message
from tack.compiler.passes.effects import effects_of
from tack.compiler.safety import proofs
from tack.compiler.safety.preconditions import Precondition
from tack.compiler.safety.ranges import Ranges
from tack.lang.errors import CompileError
from tack.lang.types import ScalarType, i32, i64, u32, u64


def lower_indices(
    ranges: Ranges, precondition: Precondition, messages: list[Message], *, may_retry: bool
) -> None:
    """With `may_retry`, a launch that can be run again leaves a negative index to other code."""
    retries = may_retry and _is_repeatable(ranges)
    _Lowering(ranges, precondition, messages, retries).rewrite(ranges.function.bodies[0], {})


def _is_repeatable(ranges: Ranges) -> bool:
    """Whether a part of a launch, and then the whole, does what the whole alone would."""
    arguments = effects_of(ranges.function).arguments
    kinds = {buffer: set[type]() for buffer in arguments}
    for statement in ir.walk([ranges.function]):
        if isinstance(statement, ir.Report) and not statement.fatal:
            return False
        if isinstance(statement, ir.Access) and statement.buffer in kinds:
            kinds[statement.buffer].add(type(statement))
    return all(each in ({ir.Load}, {ir.Store}) for each in kinds.values())


def _walks_in(loop: ir.Construct) -> dict[ir.Index, tuple[ir.Value, ...]]:
    """The indices that a loop always counts up by one, each with its start, count and extent."""
    if not (isinstance(loop, ir.Loop) and loop.is_counted):
        return {}
    body, nested = loop.bodies[0], list(ir.walk(loop.bodies[0]))
    exits = [s for s in nested if isinstance(s, ir.Exit) and s.target not in nested]
    inner = {*loop.arguments, *(value for s in nested for value in s.results)}
    if len(exits) > 1 or not isinstance(body[0], ir.Op) or body[0].opcode != "lt":
        return {}
    counter, count = body[0].operands
    firsts: dict[ir.Value, ir.Value] = {counter: ir.Const(i64, 0)}
    for op in body:
        if isinstance(op, ir.Op) and op.opcode == "add" and counter in op.operands:
            firsts[op.results[0]] = op.operands[op.operands[0] is counter]
    walks = {
        s: (firsts[s.operands[0]], count, s.operands[1])
        for s in body
        if isinstance(s, ir.Index) and s.operands[0] in firsts and counter.type is i64
    }
    return {check: walk for check, walk in walks.items() if inner.isdisjoint(walk)}


@dataclass
class _Lowering:
    ranges: Ranges
    precondition: Precondition
    messages: list[Message]
    retries: bool
    replaced: dict[ir.Value, ir.Value] = field(default_factory=dict)
    walks: dict[ir.Index, tuple[ir.Value, ...]] = field(default_factory=dict)
    enclosing: list[ir.Body] = field(default_factory=list)
    """The bodies on the way here, each of which ends so far with the construct that is entered."""

    def rewrite(self, body: ir.Body, tested: dict[Hashable, ir.Value]) -> None:
        """`tested` has the positions of the indices that have been tested on the way here."""
        statements, body[:], tested = body[:], [], dict(tested)
        for statement in statements:
            statement.operands = [self.replaced.get(x, x) for x in statement.operands]
            if isinstance(statement, ir.Index):
                if (key := self.ranges.checks[statement].key) not in tested:
                    tested[key] = self.position(ir.Builder(body, statement.position), statement)
                self.replaced[statement.results[0]] = tested[key]
                continue
            body.append(statement)
            if isinstance(statement, ir.Construct):
                self.enclosing.append(body)
                self.walks.update(_walks_in(statement) if self.retries else {})
                for inner in statement.bodies:
                    self.rewrite(inner, tested)
                self.enclosing.pop()

    def position(self, build: ir.Builder, check: ir.Index) -> ir.Value:
        (index, extent, _), known = check.operands, self.ranges.checks[check]
        require = self.precondition.require
        if require(known.not_negative):
            if not require(known.not_too_high) and not self.tested_before_loop(check):
                self.fail_unless_inside(build, check, index)
            return index
        if not check.wraps:
            self.fail_unless_inside(build, check, index)
            return index
        if require(proofs.every([known.not_too_low, known.not_too_high])):
            # The emitter loads whole vectors wherever this choice goes one way.
            is_negative = build.op("lt", index, ir.Const(i64, 0))
            return build.select(is_negative, build.op("add", index, extent), index)
        if self.tested_before_loop(check):
            return index
        match self.ranges.definitions.get(index):
            case ir.Op(opcode="cast", operands=[narrow]) if narrow.type is i32 and require(
                known.is_small
            ):
                # A gather by 32-bit offsets takes half the instructions.
                return build.cast(self.tested(build, check, i32), i64)
        return self.tested(build, check, i64)

    def tested_before_loop(self, check: ir.Index) -> bool:
        """An index that walks along, as in a sparse row, is tested at the walk's two ends."""
        if check not in self.walks:
            return False
        body, build = self.enclosing[-1], ir.Builder([], check.position)
        first, count, extent = (self.replaced.get(x, x) for x in self.walks[check])
        fits = build.op("le", count, build.op("sub", extent, first))
        is_inside = build.op("and", _is_inside(build, first, extent), fits)
        is_empty = build.op("le", count, ir.Const(i64, 0))
        self.stop_unless(build, build.op("or", is_inside, is_empty), Message("retry", []), [])
        body[-1:-1] = build.body
        return True

    def tested(self, build: ir.Builder, check: ir.Index, type: ScalarType) -> ir.Value:
        """Unlike a choice, a branch that is seldom taken adds nothing to a load's latency."""
        index, extent = (build.cast(value, type) for value in check.operands[:2])
        if self.retries:
            # The index keeps its stride, which either would hide.
            self.stop_unless(build, _is_inside(build, index, extent), Message("retry", []), [])
            return index
        position = ir.Value(type, index.name)
        test = ir.If(
            is_check=True,
            operands=[_is_inside(build, index, extent)],
            bodies=[[], []],
            results=[position],
        )
        with build.inside(test.bodies[0]):
            build.emit(ir.Exit(test, operands=[index]))
        with build.inside(test.bodies[1]):
            from_end = build.op("add", *check.operands[:2])
            self.fail_unless_inside(build, check, from_end)
            build.emit(ir.Exit(test, operands=[build.cast(from_end, type)]))
        build.emit(test)
        return position

    def fail_unless_inside(self, build: ir.Builder, check: ir.Index, position: ir.Value) -> None:
        assert check.position
        number, where = Fragment("", "i64"), Fragment(str(CompileError("", check.calls)))
        complaint = Fragment(f" in `{check.position.span}` is out of bounds for extent ")
        message = Message("index", [Fragment("index "), number, complaint, number, where])
        is_inside = _is_inside(build, position, check.operands[1])
        self.stop_unless(build, is_inside, message, check.operands[:0:-1])

    def stop_unless(
        self, build: ir.Builder, is_inside: ir.Value, message: Message, values: list[ir.Value]
    ) -> None:
        self.messages.append(message)
        test = build.emit(ir.If(is_check=True, operands=[is_inside], bodies=[[], []]))
        with build.inside(test.bodies[0]):
            build.emit(ir.Exit(test))
        with build.inside(test.bodies[1]):
            build.emit(ir.Report(len(self.messages) - 1, fatal=True, operands=values))
            build.emit(ir.Abort(self.ranges.function))


def _is_inside(build: ir.Builder, position: ir.Value, extent: ir.Value) -> ir.Value:
    """As an unsigned number, a negative position is too high."""
    unsigned = u64 if position.type is i64 else u32
    return build.op("lt", build.cast(position, unsigned), build.cast(extent, unsigned))
