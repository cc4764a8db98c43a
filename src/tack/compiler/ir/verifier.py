"""Checks that a function obeys the rules that `nodes` and `opcodes` state."""

from __future__ import annotations

from collections.abc import Iterable

from tack.compiler.ir import nodes as ir
from tack.compiler.ir.opcodes import ATOMICS, COMPARISONS, OPCODES
from tack.lang.types import ScalarType, bool_, i32, i64, u32


class InvalidIR(Exception):
    """The compiler has a fault: no kernel, however wrong, should lead here."""


def verify(function: ir.Function) -> None:
    _Verifier().statement(function)


def _types(values: Iterable[ir.Value]) -> list[ScalarType]:
    return [value.type for value in values]


class _Verifier:
    def __init__(self) -> None:
        self.defined: set[ir.Value] = set()
        self.visible: set[ir.Value] = set()
        self.enclosing: list[ir.Construct] = []
        self.exited: set[ir.Construct] = set()

    def statement(self, statement: ir.Statement) -> None:
        _expect(statement, statement.position is not None, "has no source position")
        for operand in statement.operands:
            if isinstance(operand, ir.Const):
                _expect(statement, _is_exact(operand), f"has the bad constant {operand.value!r}")
            else:
                _expect(statement, operand in self.visible, "reads a value that is not visible")
        _expect(statement, _is_well_typed(statement), "has operands or results of the wrong types")
        _expect(statement, self.is_well_placed(statement), "is not allowed where it stands")
        if isinstance(statement, ir.Construct):
            self.enclosing.append(statement)
            for body in statement.bodies:
                self.body(statement, body)
            self.enclosing.pop()
        self.define(statement, statement.results)

    def body(self, owner: ir.Construct, body: ir.Body) -> None:
        jumps = [statement for statement in body if isinstance(statement, ir.Jump)]
        _expect(
            owner, bool(body) and jumps == body[-1:], "has a body that does not end in one jump"
        )
        self.define(owner, owner.arguments)
        for statement in body:
            self.statement(statement)
        self.visible.difference_update(owner.arguments, *(inner.results for inner in body))

    def define(self, statement: ir.Statement, values: list[ir.Value]) -> None:
        _expect(statement, self.defined.isdisjoint(values), "defines a value a second time")
        self.defined.update(values)
        self.visible.update(values)

    def is_well_placed(self, statement: ir.Statement) -> bool:
        if isinstance(statement, ir.Op | ir.Access):
            return True
        loops = [c for c in self.enclosing if isinstance(c, ir.Parallel | ir.Threads)]
        match statement:
            case ir.Repeat(target=target):
                return isinstance(target, ir.Loop) and target is self.enclosing[-1]
            case ir.Abort(target=target):
                return target is self.enclosing[0]
            case ir.Unreachable(target=target):
                return target not in self.exited
            case ir.Exit(target=target):
                self.exited.add(target)
                return target in self.enclosing[self.enclosing.index(loops[-1]) if loops else 0 :]
            case ir.Reduce(accumulator=accumulator):
                return any(accumulator in loop.accumulators for loop in loops)
            case ir.Barrier() | ir.Threads():
                return (
                    bool(loops) and isinstance(loops[-1], ir.Parallel) and loops[-1].group_size > 0
                )
            case ir.Parallel():
                return not loops
            case ir.Output():
                return len(self.enclosing) == 1
        return True


def _is_exact(constant: ir.Const) -> bool:
    value, type = constant.value, constant.type
    if type.is_float:
        return isinstance(value, float) and (value != value or float(type(value)) == value)
    return isinstance(value, int) and type.holds(value)


def _is_well_typed(statement: ir.Statement) -> bool:
    operands, results = _types(statement.operands), _types(statement.results)
    match statement:
        case ir.Op(opcode=opcode):
            return len(results) == 1 and _is_operation(opcode, operands, results[0])
        case ir.Prefetch():
            return operands == [i64] and not results
        case ir.Load(buffer=buffer):
            return operands == [i64] and set(results) == {buffer.type}
        case ir.Store(buffer=buffer):
            return operands[:1] == [i64] and set(operands[1:]) == {buffer.type}
        case ir.Atomic(buffer=buffer, opcode=opcode):
            return operands == [i64] + [buffer.type] * ATOMICS[opcode] and results == [buffer.type]
        case ir.Reduce(accumulator=accumulator):
            return operands == [part.type for part in accumulator.parts]
        case ir.Subgroup(opcode="shuffle"):
            return operands == [*results, i32]
        case ir.Subgroup(opcode="ballot"):
            return operands == [bool_] and results == [u32]
        case ir.Barrier():
            return operands == results
        case ir.Threads(arguments=indices, accumulators=accumulators):
            return _types(indices) == [i64] and results == [each.type for each in accumulators]
        case ir.If(bodies=bodies):
            return operands == [bool_] and len(bodies) == 2
        case ir.Loop(arguments=arguments):
            return operands == _types(arguments)
        case ir.Parallel(arguments=indices, accumulators=accumulators):
            totals = [part.type for accumulator in accumulators for part in accumulator.parts]
            return operands == _types(indices) and set(operands) == {i64} and results == totals
        case ir.Repeat(target=target):
            return operands == _types(target.arguments)
        case ir.Exit(target=target):
            return operands == _types(target.exit_values)
    return True


def _is_operation(opcode: str, operands: list[ScalarType], result: ScalarType) -> bool:
    if opcode == "select":
        return operands == [bool_, result, result]
    if opcode == "cast":
        return len(operands) == 1 and result is not bool_
    if opcode == "bitcast":
        return len(operands) == 1 and operands[0].bits == result.bits
    if opcode not in OPCODES or not operands:
        return False
    arity, kinds = OPCODES[opcode]
    expected = bool_ if opcode in COMPARISONS else operands[0]
    return operands == operands[:1] * arity and operands[0].kind in kinds and result is expected


def _expect(statement: ir.Statement, holds: bool, complaint: str) -> None:
    if not holds:
        name = getattr(statement, "opcode", type(statement).__name__)
        where = f"\n{statement.position.quote()}" if statement.position else ""
        raise InvalidIR(f"{name} {complaint}{where}")
