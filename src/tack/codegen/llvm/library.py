"""Calls into the math library. Each function is compiled into the module that first needs it.

An `if` at the top level of a library function is for rare arguments, and has no `else`. A gang
that has none of them pays for one test. If it holds a loop it becomes a function of its own, which
is compiled once however many calls are inlined.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable

from tack.codegen.llvm import control
from tack.codegen.llvm.elementary import translated
from tack.codegen.llvm.gang import Gang
from tack.codegen.llvm.target import Target
from tack.codegen.llvm.writer import Module, Reg, element_of
from tack.compiler import ir
from tack.compiler.passes.effects import effects_of
from tack.compiler.passes.uniformity import Uniformity
from tack.lang.types import ScalarType

_ALWAYS_INLINED = 60
"""LLVM would inline a function this short anyway, but only after optimizing it by itself."""


def call(gang: Gang, opcode: str, type: ScalarType, operands: list[Reg]) -> Reg:
    first = operands[0]
    name = f"tack.{opcode}.{first.suffix}"
    gang.writer.module.definitions.update(_compiled(name, opcode, type, first.lanes, gang.target))
    # An inactive lane may hold anything, and must not send the gang down a rare path.
    masks = gang.masks
    active = masks.truths(masks.active) if first.lanes == gang.lanes else Reg("i1", 1, "1")
    return gang.writer.call(first.element, first.lanes, name, active, *operands)


@functools.cache
def _compiled(
    name: str, opcode: str, type: ScalarType, lanes: int, target: Target
) -> dict[str, str]:
    """The definitions that make up one function. It takes the active lanes, then its arguments."""
    function = translated(opcode, type, target.fma)
    varying = dict.fromkeys(function.arguments if lanes > 1 else ())
    gang = Gang(Module(), target, lanes, Uniformity(function if varying else None, varying))
    active = Reg("i1", lanes, "%active")
    parameters = _parameters(gang, function.arguments)
    *body, output, _ = function.bodies[0]
    for number, statement in enumerate(body):
        if isinstance(statement, ir.If):
            gang.special[statement] = functools.partial(
                _emit_rare, gang, statement, active, f"{name}.rare{number}"
            )
    control.Control(gang).statements(body)
    inlining = "alwaysinline" if len(body) <= _ALWAYS_INLINED else "inlinehint"
    _finish(gang, name, [active, *parameters], gang.vector(output.operands[0]), inlining)
    return gang.writer.module.definitions


def _emit_rare(gang: Gang, rare: ir.If, active: Reg, name: str) -> None:
    w, (otherwise,) = gang.writer, rare.bodies[1]
    results = [w.variable(gang.vector(value)) for value in otherwise.operands]
    needed = w.binary("and", active, gang.vector(rare.operands[0]))
    has_loop = any(isinstance(statement, ir.Loop) for statement in ir.walk([rare]))
    with w.when(gang.masks.any(needed), rarely=True):
        values = _out_of_line(gang, rare, name) if has_loop else _in_line(gang, rare)
        for result, value in zip(results, values, strict=True):
            w.set(result, value)
    gang.registers.update(zip(rare.results, map(w.get, results), strict=True))


def _in_line(gang: Gang, rare: ir.If) -> list[Reg]:
    """Run the body in all lanes, and keep its results in those that take the `if`."""
    (*body, taken), (otherwise,) = rare.bodies
    control.Control(gang).statements(body)
    condition = gang.vector(rare.operands[0])
    pairs = zip(taken.operands, otherwise.operands, strict=True)
    return [gang.writer.select(condition, *map(gang.vector, pair)) for pair in pairs]


def _out_of_line(caller: Gang, rare: ir.If, name: str) -> list[Reg]:
    inputs = effects_of(rare).captured
    gang = Gang(caller.writer.module, caller.target, caller.lanes, caller.uniformity)
    parameters = _parameters(gang, inputs)
    control.Control(gang).construct(rare)
    results = [gang.vector(result) for result in rare.results]
    structure = Reg(f"{{{', '.join(result.type for result in results)}}}", 1, "poison")
    for k, result in enumerate(results):
        structure = gang.writer.define(structure.type, 1, f"insertvalue {structure}, {result}, {k}")
    _finish(gang, name, parameters, structure, "cold noinline optsize")
    w = caller.writer
    outcome = w.call(structure.type, 1, name, *map(caller.vector, inputs))
    return [
        w.define(result.element, result.lanes, f"extractvalue {outcome}, {k}")
        for k, result in enumerate(results)
    ]


def _parameters(gang: Gang, values: Iterable[ir.Value]) -> list[Reg]:
    registers = {x: Reg(element_of(x.type), gang.lanes, f"%x{k}") for k, x in enumerate(values)}
    gang.registers.update(registers)
    return list(registers.values())


def _finish(gang: Gang, name: str, parameters: list[Reg], result: Reg, attributes: str) -> None:
    gang.writer.line(f"ret {result}")
    head = f"internal {result.type} @{name}({', '.join(map(str, parameters))})"
    gang.writer.finish(name, f"{head} {attributes} {gang.target.attributes}")
