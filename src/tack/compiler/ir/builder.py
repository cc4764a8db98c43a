"""Appends statements to a body, stamping each with the current source position."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from tack.compiler.ir.nodes import Body, Buffer, Const, Load, Op, Statement, Store, Value
from tack.compiler.ir.opcodes import COMPARISONS
from tack.lang.errors import Position
from tack.lang.types import ScalarType, bool_

S = TypeVar("S", bound=Statement)


class Builder:
    """`definitions` has the operation behind each integer and truth value that it has made."""

    def __init__(self, body: Body, position: Position | None = None) -> None:
        self.body = body
        self.position = position
        self.emitted = 0
        self.definitions: dict[Value, Op] = {}

    @contextmanager
    def inside(self, body: Body) -> Iterator[None]:
        """Append to another body for a while."""
        outer, self.body = self.body, body
        try:
            yield
        finally:
            self.body = outer

    def emit(self, statement: S) -> S:
        statement.position = self.position
        self.body.append(statement)
        self.emitted += 1
        return statement

    def op(self, opcode: str, *operands: Value) -> Value:
        """An operation on operands of one type."""
        first, last = operands[0], operands[-1]
        if first.type.is_integer and len(operands) == 2:
            # Offsets are full of these.
            if _is_neutral(opcode, last):
                return first
            if opcode != "sub" and _is_neutral(opcode, first):
                return last
        return self._define(opcode, bool_ if opcode in COMPARISONS else first.type, *operands)

    def cast(self, value: Value, type: ScalarType) -> Value:
        """`value` as a number of another type. A float out of an integer's range is unspecified."""
        return value if value.type is type else self._define("cast", type, value)

    def bitcast(self, value: Value, type: ScalarType) -> Value:
        return value if value.type is type else self._define("bitcast", type, value)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if isinstance(condition, Const):
            return if_true if condition.value else if_false
        return self._define("select", if_true.type, condition, if_true, if_false)

    def load(
        self, buffer: Buffer, offset: Value, count: int = 1, indices: tuple[Value, ...] = ()
    ) -> list[Value]:
        results = [Value(buffer.type) for _ in range(count)]
        self.emit(Load(buffer, indices=indices, operands=[offset], results=list(results)))
        return results

    def store(
        self, buffer: Buffer, offset: Value, *values: Value, indices: tuple[Value, ...] = ()
    ) -> None:
        self.emit(Store(buffer, indices=indices, operands=[offset, *values]))

    def _define(self, opcode: str, type: ScalarType, *operands: Value) -> Value:
        result = Value(type)
        op = self.emit(Op(opcode, operands=list(operands), results=[result]))
        if not type.is_float:
            self.definitions[result] = op
        return result


_NEUTRAL = {"add": 0, "sub": 0, "mul": 1}


def _is_neutral(opcode: str, operand: Value) -> bool:
    return isinstance(operand, Const) and operand.value == _NEUTRAL.get(opcode)
