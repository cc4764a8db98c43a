"""Debug mode's search for races, in a launch that runs one iteration after another.

Each scalar has a *shadow* of three tags, which say who wrote it last, and which two iterations
read it last. An access compares them with its own tag. Iterations are numbered on from one parallel
loop to the next, so that the tags of a finished loop are known to be stale.
"""

from __future__ import annotations

import functools
from collections.abc import Collection
from typing import TypeAlias

from tack.compiler import ir
from tack.compiler.interface import Fragment, Interface, Message, Tag
from tack.compiler.passes.dead_code import live_values
from tack.compiler.passes.effects import effects_of
from tack.lang.types import TYPES_BY_NAME, bool_, i64

_Shadows: TypeAlias = dict[ir.Buffer, tuple[ir.Buffer, ir.Value]]


def watch(function: ir.Function, interface: Interface, only: Collection[ir.Access] | None) -> None:
    """Watch every access to an array or to shared memory, or `only` some."""
    if only is None or only:
        shadows: _Shadows = {}
        finished = ir.Buffer("finished", i64, ir.Space.SCRATCH, size=1)
        for construct in list(ir.serial_statements([function])):
            for body in construct.bodies if isinstance(construct, ir.Construct) else ():
                for loop in [s for s in body if isinstance(s, ir.Parallel)]:
                    first = _number_iterations(body, loop, finished)
                    _Watcher(function, interface, only, loop, first, shadows).run()
        function.bodies[0].insert(0, ir.Clear(finished, position=function.position))


def _number_iterations(body: ir.Body, loop: ir.Parallel, finished: ir.Buffer) -> ir.Value:
    """Gives the number of a loop's first iteration."""
    build = ir.Builder([], loop.position)
    (first,), counts = (
        build.load(finished, _long(0)),
        [build.op("max", n, _long(0)) for n in loop.operands],
    )
    count = functools.reduce(functools.partial(build.op, "mul"), counts)
    build.store(finished, _long(0), build.op("add", first, count))
    at = body.index(loop)
    body[at:at] = build.body
    return first


def _long(value: int) -> ir.Value:
    return ir.Const(i64, value)


class _Watcher:
    def __init__(
        self,
        function: ir.Function,
        interface: Interface,
        only: Collection[ir.Access] | None,
        loop: ir.Parallel,
        first: ir.Value,
        shadows: _Shadows,
    ) -> None:
        self.function, self.interface, self.only = function, interface, only
        self.loop, self.first, self.shadows = loop, first, shadows
        self.build = ir.Builder([], self.loop.position)
        self.sites = {site: number for number, site in enumerate(interface.sites)}
        self.barriers = ir.Buffer("barriers", i64, ir.Space.SCRATCH, size=1)
        self.iteration = self.loop.arguments[0]

    def run(self) -> None:
        accesses = [a for each in effects_of(self.loop).accesses.values() for a in each]
        # The old value of an update that has become atomic is no longer read.
        live = live_values(list(ir.walk([self.function])))
        watched = {
            access: None
            for access in accesses
            if access.buffer.space in (ir.Space.ARGUMENT, ir.Space.SHARED)
            if not isinstance(access, ir.Load) or not live.isdisjoint(access.results)
            if self.only is None or access in self.only
        }
        build, opening = self.build, self.build.body
        for position, count in zip(self.loop.arguments[1:], self.loop.operands[1:], strict=True):
            self.iteration = build.op("add", build.op("mul", self.iteration, count), position)
        self.iteration = build.op("add", self.iteration, self.first)
        build.emit(ir.Clear(self.barriers))
        for buffer in dict.fromkeys(access.buffer for access in watched):
            if buffer not in self.shadows or buffer.space is ir.Space.SHARED:
                self.shadows[buffer] = self._shadow_of(buffer)
        for construct in list(ir.walk([self.loop])):
            for body in construct.bodies if isinstance(construct, ir.Construct) else ():
                statements, body[:], build.body = body[:], [], body
                for statement in statements:
                    build.position = statement.position
                    if isinstance(statement, ir.Access) and statement in watched:
                        self._watch(statement)
                    elif isinstance(statement, ir.Barrier):
                        passed = build.op("add", *build.load(self.barriers, _long(0)), _long(1))
                        build.store(self.barriers, _long(0), passed)
                    body.append(statement)
        self.loop.bodies[0][:0] = opening
        self.loop.is_serial = True
        self.interface.sites[:] = self.sites

    def _shadow_of(self, buffer: ir.Buffer) -> tuple[ir.Buffer, ir.Value]:
        """With its size in bytes, which is 0 if nothing in the launch writes the array."""
        if buffer.space is ir.Space.SHARED:
            shadow = ir.Buffer("shadow", i64, buffer.space, size=Tag.PER_SCALAR * buffer.size)
            return self.build.emit(ir.Clear(shadow)).buffer, _long(1)
        slot = self.interface.slots + 2 * len(self.interface.watched)
        self.interface.watched.append(buffer.slot)
        self.function.arguments.append(nbytes := ir.Param(i64, "", slot + 1))
        return ir.Buffer("shadow", i64, buffer.space, slot, small=False), nbytes

    def _watch(self, access: ir.Access) -> None:
        build, (shadow, nbytes) = self.build, self.shadows[access.buffer]
        test = build.emit(ir.If(operands=[build.op("ne", nbytes, _long(0))], bodies=[[], []]))
        with build.inside(test.bodies[0]):
            tag = self._tag(access)
            for k in range(
                max(len(access.results), isinstance(access, ir.Store) * len(access.operands[1:]))
            ):
                offset = build.op("add", access.operands[0], _long(k))
                self._watch_scalar(access, k, tag, shadow, offset)
            build.emit(ir.Exit(test))
        with build.inside(test.bodies[1]):
            build.emit(ir.Exit(test))

    def _watch_scalar(
        self, access: ir.Access, k: int, tag: ir.Value, shadow: ir.Buffer, offset: ir.Value
    ) -> None:
        build, op = self.build, self.build.op
        first = op("mul", offset, _long(Tag.PER_SCALAR))
        writer, reader, other_reader = build.load(shadow, first, Tag.PER_SCALAR)
        races = {
            earlier: self._may_race(earlier, tag) for earlier in (writer, reader, other_reader)
        }
        writes = self._changes(access, k, offset)
        reads = op("not", writes)
        displaced = build.select(op("and", reads, races[reader]), reader, other_reader)
        tags = build.select(writes, tag, writer), build.select(writes, reader, tag), displaced
        build.store(shadow, first, *tags)
        for earlier in reader, other_reader:
            races[earlier] = op("and", races[earlier], writes)
        if isinstance(access, ir.Store):
            races[writer] = op("and", races[writer], writes)
        elif isinstance(access, ir.Atomic):
            is_plain = op("eq", op("and", writer, _long(1)), _long(0))
            races[writer] = op("and", races[writer], is_plain)
        rival = _long(0)
        for earlier, race in reversed(races.items()):
            rival = build.select(race, earlier, rival)
        self._fail_if(op("ne", rival, _long(0)), access, [rival, tag])

    def _changes(self, access: ir.Access, k: int, offset: ir.Value) -> ir.Value:
        """A store of what is already there, as of a flag, is as harmless as a read."""
        if not isinstance(access, ir.Store) or self.only is not None:
            return ir.Const(bool_, int(not isinstance(access, ir.Load)))
        build, bits = self.build, TYPES_BY_NAME[f"u{access.buffer.type.bits}"]
        values = *build.load(access.buffer, offset), access.operands[1 + k]
        return build.op("ne", *(build.bitcast(value, bits) for value in values))

    def _tag(self, access: ir.Access) -> ir.Value:
        op, (passed,) = self.build.op, self.build.load(self.barriers, _long(0))
        verb = {ir.Load: "reads", ir.Store: "writes", ir.Atomic: "updates"}[type(access)]
        assert access.position
        site = self.sites.setdefault((verb, access.position.quote()), len(self.sites))
        who = op("shl", op("add", self.iteration, _long(1)), _long(Tag.ITERATION))
        when = op("shl", op("and", passed, _long(Tag.MOST_BARRIERS)), _long(Tag.BARRIERS))
        where = _long(min(site, Tag.MOST_SITES) << Tag.SITE | isinstance(access, ir.Atomic))
        return functools.reduce(functools.partial(op, "or"), (who, when, where))

    def _may_race(self, earlier: ir.Value, tag: ir.Value) -> ir.Value:
        """Whether two tags are of different iterations, with no barrier between them."""
        op = self.build.op
        who = [op("sub", op("shr", x, _long(Tag.ITERATION)), _long(1)) for x in (earlier, tag)]
        who = [op("sub", each, self.first) for each in who]
        may_race = op("and", op("ge", who[0], _long(0)), op("ne", *who))
        if not self.loop.group_size:
            return may_race
        groups = (op("div", each, _long(self.loop.group_size)) for each in who)
        when = (op("and", x, _long(Tag.MOST_BARRIERS << Tag.BARRIERS)) for x in (earlier, tag))
        return op("and", may_race, op("or", op("ne", *groups), op("eq", *when)))

    def _fail_if(self, condition: ir.Value, access: ir.Access, tags: list[ir.Value]) -> None:
        build, messages = self.build, self.interface.messages
        element = [x for _ in access.indices for x in (Fragment(", "), Fragment("", "i64"))][1:]
        fragments = [Fragment(f"{access.buffer.name}["), *element, Fragment("]")]
        messages.append(Message("race", fragments))
        test = build.emit(ir.If(operands=[condition], bodies=[[], []]))
        with build.inside(test.bodies[0]):
            before = build.op("shl", self.first, _long(Tag.ITERATION))
            operands = [
                *access.indices,
                *(build.op("sub", tag, before) for tag in tags),
                *self.loop.operands[1:] * (not self.loop.group_size),
            ]
            build.emit(ir.Report(len(messages) - 1, fatal=True, operands=operands))
            build.emit(ir.Abort(self.function))
        with build.inside(test.bodies[1]):
            build.emit(ir.Exit(test))
