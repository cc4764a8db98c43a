"""Divides a function with one parallel loop, or none, between the host and a device with a queue.

The host runs what needs no array, which includes the loop's bounds. The device runs up to three
stages in turn: the rest of what is before the loop, the loop, and what is after it.
"""

from __future__ import annotations

from dataclasses import dataclass

from tack.compiler import ir
from tack.compiler.passes.effects import assumed_apart, effects_of
from tack.lang.types import ScalarType, f64, i64, u8, u64

MAX_GROUPS = 1 << 21
"""Every device can launch this many. Beyond it, each group takes several turns."""

MAX_REDUCING_GROUPS = 1024
"""The same for a loop with reductions, where each group leaves a partial result."""

_LARGEST_LIGHT_BODY = 64


@dataclass
class Stages:
    """A kernel's parts, and what passes between them.

    Attributes:
        host: Gives 1, the address of each of `buffers`, and then the values of `passed`.
        apart: The pairs of arguments of which at least one is written.
        buffers: The arguments that the device touches.
        passed: The values that the device gets from the host, starting with `groups` and `count`.
        kept: The values that `before` computes for the later stages.
        sizes: Only if the loop has workgroups and checks that can fail, each buffer's scalars.
        after: Ends with an `Output` if the kernel has one.
        groups: How many groups the loop is launched with.
        count: How many iterations it has, or with workgroups how many of those.
        threads, turns: The threads in a group, and how many iterations each runs at a time.
    """

    name: str
    host: ir.Function
    apart: list[tuple[ir.Buffer, ir.Buffer]]
    buffers: list[ir.Buffer]
    passed: list[ir.Value]
    kept: list[ir.Value]
    sizes: dict[ir.Buffer, ir.Value] | None
    before: ir.Body
    loop: ir.Parallel
    after: ir.Body
    groups: ir.Value
    count: ir.Value
    threads: int
    turns: int

    def reduced_in(self, statements: ir.Body) -> list[ScalarType]:
        """The types that a group reduces in a stage, each through a shared slot for each thread."""
        nested = list(ir.walk(statements))
        values = [x for s in nested if type(s) is ir.Barrier for x in s.results]
        values += self.loop.results if statements is not self.before else ()
        is_endless = any(isinstance(s, ir.Loop) and not s.is_counted for s in nested)
        failures = [u8] if self.sizes is not None and is_endless else []
        return [*dict.fromkeys([*(value.type for value in values), *failures])]

    @property
    def on_device(self) -> ir.Body:
        return [*self.before, self.loop, *self.after]


def divide(function: ir.Function) -> Stages:
    """The function is taken apart, and becomes the host's part."""
    (body,), apart = function.bodies, assumed_apart(function)
    loop = next(iter(function.parallel_loops), None) or _add_empty_loop(function)
    place = body.index(loop)
    on_host, before = _sort_prologue(body[:place], loop.operands)
    after, build = body[place + 1 : -1], ir.Builder(on_host, loop.position)
    device = ir.Block(bodies=[[*before, loop, *after]])
    known = {*function.arguments, *(value for s in on_host for value in s.results)}
    _narrow_on_host(device, on_host, known)
    before, after = (_still_in(part, device) for part in (before, after))

    threads, turns = _tile_of(loop)
    groups, count = _launch_size(build, loop, 1 if loop.group_size else threads * turns)
    effects = effects_of(device)
    can_fail = any(isinstance(statement, ir.Abort) for statement in ir.walk([loop]))
    sizes = _sizes(build, function, loop) if can_fail and loop.group_size else None
    passed = [groups, count, *effects.captured]
    passed += [size for size in (sizes or {}).values() if not isinstance(size, ir.Const)]
    addresses = [ir.Param(u64, buffer.name, buffer.slot) for buffer in effects.arguments]
    function.arguments += addresses
    build.emit(ir.Output(operands=[ir.Const(i64, 1), *addresses, *passed]))
    build.emit(ir.Exit(function))
    function.bodies = [on_host]

    later = effects_of(ir.Block(bodies=[[loop, *after]])).captured
    kept = [value for statement in before for value in statement.results if value in later]
    return Stages(
        function.name,
        function,
        apart,
        effects.arguments,
        passed,
        kept,
        sizes,
        before,
        loop,
        after,
        groups,
        count,
        threads,
        turns,
    )


def _add_empty_loop(function: ir.Function) -> ir.Parallel:
    (body,), at = function.bodies, function.position
    loop = ir.Parallel(operands=[ir.Const(i64, 0)], arguments=[ir.Value(i64)], position=at)
    loop.bodies = [[ir.Exit(loop, position=at)]]
    body.insert(-1 - any(isinstance(statement, ir.Output) for statement in body), loop)
    return loop


def touches_memory(statement: ir.Statement) -> bool:
    """Whether it, or anything in it, touches an array or scratch."""
    return any(
        isinstance(s, ir.Access | ir.Clear) and s.buffer.space is not ir.Space.TABLE
        for s in ir.walk([statement])
    )


def _tile_of(loop: ir.Parallel) -> tuple[int, int]:
    """The threads in a group, and how many iterations each should run at a time.

    Light ones wait for memory, and a device's full bandwidth takes several loads in each thread.
    Heavy ones go in small groups, which spread evenly and waste few registers on finished threads.
    """
    nested = list(ir.walk([loop]))
    if loop.group_size:
        return loop.group_size, 1
    if len(nested) <= _LARGEST_LIGHT_BODY and not any(isinstance(s, ir.Loop) for s in nested):
        return 256, 4
    return 256 if loop.accumulators else 128, 1


def _sort_prologue(prologue: ir.Body, bounds: list[ir.Value]) -> tuple[ir.Body, ir.Body]:
    """The host's statements and the device's. Prints stay in order unless a bound needs one."""
    needed = set(bounds)
    for statement in reversed(prologue):
        if not needed.isdisjoint(statement.results):
            needed.update(operand for inner in ir.walk([statement]) for operand in inner.operands)
    on_host: ir.Body = []
    on_device: ir.Body = []
    remote: set[ir.Value] = set()
    for statement in prologue:
        nested = list(ir.walk([statement]))
        reads = touches_memory(statement) or any(
            operand in remote for s in nested for operand in s.operands
        )
        prints = any(isinstance(s, ir.Report) and not s.fatal for s in nested)
        if reads or (prints and on_device and needed.isdisjoint(statement.results)):
            on_device.append(statement)
            remote.update(statement.results)
        else:
            on_host.append(statement)
    return on_host, on_device


def _narrow_on_host(device: ir.Block, on_host: ir.Body, known: set[ir.Value]) -> None:
    """A Python float arrives as an f64, which the device may lack. Its casts move to the host."""
    for construct in ir.walk([device]):
        for body in construct.bodies if isinstance(construct, ir.Construct) else ():
            casts = {
                s: None
                for s in body
                if isinstance(s, ir.Op) and s.opcode == "cast"
                if s.operands[0].type is f64 and s.operands[0] in known
            }
            on_host += casts
            for cast in casts:
                cast.results[0].name = cast.operands[0].name
            body[:] = [statement for statement in body if statement not in casts]


def _still_in(statements: ir.Body, device: ir.Block) -> ir.Body:
    left = set(device.bodies[0])
    return [statement for statement in statements if statement in left]


def _sizes(build: ir.Builder, host: ir.Function, loop: ir.Parallel) -> dict[ir.Buffer, ir.Value]:
    sizes: dict[ir.Buffer, ir.Value] = {}
    for buffer in effects_of(loop).accesses:
        sizes[buffer] = ir.Const(i64, buffer.size)
        if buffer.space is ir.Space.ARGUMENT:
            host.arguments.append(nbytes := ir.Param(i64, "", buffer.slot + 1))
            sizes[buffer] = build.op("div", nbytes, ir.Const(i64, buffer.type.itemsize))
    return sizes


def _launch_size(build: ir.Builder, loop: ir.Parallel, tile: int) -> tuple[ir.Value, ir.Value]:
    def constant(value: int) -> ir.Value:
        return ir.Const(i64, value)

    extents = loop.operands[:1] if loop.group_size else loop.operands
    count, *others = (build.op("max", extent, constant(0)) for extent in extents)
    for extent in others:
        count = build.op("mul", count, extent)
    needed = build.op("div", build.op("add", count, constant(tile - 1)), constant(tile))
    groups = build.op(
        "min", needed, constant(MAX_REDUCING_GROUPS if loop.accumulators else MAX_GROUPS)
    )
    groups.name, count.name = "groups", "count"
    return groups, count
