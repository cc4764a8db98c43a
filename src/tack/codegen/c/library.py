"""The math functions that a language lacks, as helpers made from the CPU's math library."""

from __future__ import annotations

from collections.abc import Iterator

from tack.codegen.c import expressions
from tack.codegen.c.names import Names
from tack.codegen.c.unit import Unit
from tack.codegen.llvm.elementary import translated
from tack.compiler import ir
from tack.lang.types import ScalarType


def function(unit: Unit, opcode: str, type: ScalarType) -> str:
    """Define the helper, and give its name."""
    name = f"{opcode}_{type}"
    if name in unit.definitions:
        return name
    source, writer = translated(opcode, type, fma=True), _Writer(unit)
    parameters = ", ".join(f"{type} {writer.use(x)}" for x in source.arguments)
    return unit.helper(type, name, parameters, *writer.lines(source.bodies[0][:-1]))


class _Writer:
    """Writes a pure function that has only operations and `if`s."""

    def __init__(self, unit: Unit) -> None:
        self.unit, self.names = unit, Names(unit.reserved)

    def use(self, value: ir.Value) -> str:
        if isinstance(value, ir.Const):
            return expressions.literal(value.type, value.value)
        return self.names.of(value, value.name)

    def lines(self, body: ir.Body) -> Iterator[str]:
        for statement in body:
            operands = [self.use(operand) for operand in statement.operands]
            match statement:
                case ir.Op(results=[result]):
                    text = expressions.bare(self._expression(statement, operands))
                    yield f"const {result.type} {self.use(result)} = {text};"
                case ir.If(results=results, bodies=bodies):
                    yield from (f"{result.type} {self.use(result)};" for result in results)
                    for head, arm in zip((f"if ({operands[0]})", "else"), bodies, strict=True):
                        yield from (f"{head} {{", *(f"    {line}" for line in self.lines(arm)), "}")
                case ir.Exit(target=ir.If(results=results)):
                    for result, operand in zip(results, operands, strict=True):
                        yield f"{self.use(result)} = {operand};"
                case ir.Output():
                    yield f"return {operands[0]};"
                case _:
                    raise AssertionError(f"a math helper cannot hold a {type(statement).__name__}")

    def _expression(self, op: ir.Op, operands: list[str]) -> str:
        source, result = op.operands[-1].type, op.results[0].type
        if op.opcode == "select":
            return "{} ? {} : {}".format(*operands)
        if op.opcode == "cast":
            return expressions.cast(self.unit, operands[0], source, result)
        if op.opcode == "bitcast":
            return expressions.bitcast(operands[0], source, result)
        return expressions.operation(self.unit, op.opcode, source, *operands)
