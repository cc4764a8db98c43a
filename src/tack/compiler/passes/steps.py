"""Cuts a kernel with several parallel loops into *steps*, which the host has a device run in turn.

Each step is a function that `stages` can divide: some serial statements and at most one parallel
loop. The host keeps the control flow around the loops. It waits for the device only where it needs
a value, such as a reduction's total or a bound that is in an array.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tack.compiler import ir
from tack.compiler.passes.effects import effects_of
from tack.compiler.passes.stages import touches_memory
from tack.lang.types import i64


class Program(NamedTuple):
    """A kernel in steps.

    Attributes:
        host: Has an `ir.Step` wherever a step runs.
        inputs: For each step, the types of the values that it takes from the host.
        slots: The length of the kernel's own flat list. A step's inputs follow it.
    """

    host: ir.Function
    steps: list[ir.Function]
    inputs: list[list[str]]
    slots: int


def is_one_step(function: ir.Function) -> bool:
    (body,), loops = function.bodies, function.parallel_loops
    if len(loops) != 1 or loops[0] not in body:
        return not loops
    remote: set[ir.Value] = set()
    for statement in body[: body.index(loops[0])]:
        if _needs_device(statement, remote):
            remote.update(statement.results)
    return remote.isdisjoint(loops[0].operands)


def cut_into_steps(function: ir.Function) -> Program:
    """The function is taken apart, and becomes the host's part."""
    ends = [param.slot + 1 for param in function.arguments if isinstance(param, ir.Param)]
    ends += [buffer.slot + 2 for buffer in effects_of(function).arguments]
    program = Program(function, [], [], max(ends, default=0))
    _Cutter(program).cut(function.bodies[0])
    return program


def _needs_device(statement: ir.Statement, remote: set[ir.Value]) -> bool:
    operands = (operand for inner in ir.walk([statement]) for operand in inner.operands)
    return touches_memory(statement) or not remote.isdisjoint(operands)


def _escapes(statements: ir.Body) -> list[ir.Exit]:
    """The exits that lead out of these statements."""
    nested = dict.fromkeys(ir.walk(statements))
    return [s for s in nested if isinstance(s, ir.Exit) and s.target not in nested]


def _uses(statements: ir.Body) -> Counter[ir.Value]:
    return Counter(operand for statement in ir.walk(statements) for operand in statement.operands)


def _sort(statements: ir.Body) -> tuple[ir.Body, ir.Body]:
    """Those that the host can run first, and the device's. Effects keep their order."""
    on_host: ir.Body = []
    on_device: ir.Body = []
    remote: set[ir.Value] = set()
    for statement in statements:
        is_pure = not _escapes([statement]) and not any(
            isinstance(s, ir.Report | ir.Loop) for s in ir.walk([statement])
        )
        if _needs_device(statement, remote) or (on_device and not is_pure):
            on_device.append(statement)
            remote.update(statement.results)
        else:
            on_host.append(statement)
    return on_host, on_device


class _Cutter:
    def __init__(self, program: Program) -> None:
        self.program, self.uses = program, _uses([program.host])

    def cut(self, body: ir.Body) -> None:
        statements, body[:] = body[:], []
        serial: ir.Body = []
        for statement in statements:
            has_loop = any(isinstance(s, ir.Parallel) for s in ir.serial_statements([statement]))
            if not (has_loop or isinstance(statement, ir.Jump | ir.Output)):
                serial.append(statement)
                continue
            if isinstance(statement, ir.Parallel):
                body += self.with_loop(serial, statement)
            else:
                body += [*self.without_loop(serial), statement]
                for inner in statement.bodies if isinstance(statement, ir.Construct) else ():
                    self.cut(inner)
            serial = []

    def with_loop(self, serial: ir.Body, loop: ir.Parallel) -> ir.Body:
        """The statements before a loop share its step, unless the host needs them to launch it."""
        on_host, on_device = _sort(serial)
        remote = {value for statement in on_device for value in statement.results}
        if remote.isdisjoint(loop.operands) and not _escapes(on_device):
            return [*on_host, *self.step([*on_device, loop])]
        return [*self.without_loop(serial), *self.step([loop])]

    def without_loop(self, serial: ir.Body) -> ir.Body:
        end = max((k + 1 for k, each in enumerate(serial) if touches_memory(each)), default=0)
        on_host, on_device = _sort(serial[:end])
        return [*on_host, *(self.step(on_device) if on_device else ()), *serial[end:]]

    def step(self, statements: ir.Body) -> ir.Body:
        """Make a step of some statements. Gives what the host does in their place."""
        inside, at = _uses(statements), statements[-1].position
        results = [x for s in statements for x in s.results if self.uses[x] > inside[x]]
        outputs, afterwards = results, ir.Body()
        if _escapes(statements):
            block, afterwards = _catch_exits(statements, results)
            statements, outputs = [block], block.results
        function = ir.Function(name=self.program.host.name, position=at)
        endings = [ir.Output(operands=outputs[:], position=at)] * bool(outputs)
        function.bodies = [[*statements, *endings, ir.Exit(function, position=at)]]
        for statement in ir.walk(statements):
            if isinstance(statement, ir.Abort):
                statement.target = function
        captured = list(effects_of(function).captured)
        inputs = [value for value in captured if not isinstance(value, ir.Param)]
        params: dict[ir.Value, ir.Value] = {
            value: ir.Param(value.type, value.name, slot)
            for slot, value in enumerate(inputs, self.program.slots)
        }
        ir.substitute([function], params)
        function.arguments = [params.get(value, value) for value in captured]
        call = ir.Step(len(self.program.steps), operands=inputs, results=outputs[:], position=at)
        self.program.steps.append(function)
        self.program.inputs.append([value.type.name for value in inputs])
        return [call, *afterwards]


def _catch_exits(statements: ir.Body, results: list[ir.Value]) -> tuple[ir.Block, ir.Body]:
    """A block that gives which exit was taken, if any, and the statements that then take it."""
    at, exits = statements[-1].position, _escapes(statements)
    block = ir.Block(bodies=[statements[:]], position=at)
    exits.insert(0, ir.Exit(block, operands=results, position=at))
    inner: dict[ir.Value, ir.Value] = {x: ir.Value(x.type, x.name) for x in results}
    received = [results, *([ir.Value(x.type) for x in exit.operands] for exit in exits[1:])]
    block.results = [taken := ir.Value(i64, "exit"), *(x for each in received for x in each)]
    block.bodies[0].append(exits[0])
    build = ir.Builder([], at)
    for number, exit in enumerate(exits):
        if number:
            test = ir.If(operands=[build.op("eq", taken, ir.Const(i64, number))])
            leave = ir.Exit(exit.target, operands=received[number], position=at)
            test.bodies = [[leave], [ir.Exit(test, position=at)]]
            build.emit(test)
        groups = [[ir.Const(x.type, x.type(0).item()) for x in each] for each in received]
        brought = [exit.operands if k == number else zeros for k, zeros in enumerate(groups)]
        exit.target = block
        exit.operands = [ir.Const(i64, number), *(x for each in brought for x in each)]
    ir.substitute([block], inner)
    for statement in statements:
        statement.results = [inner.get(x, x) for x in statement.results]
    return block, build.body
