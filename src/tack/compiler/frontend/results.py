"""What a kernel gives back to the host."""

from __future__ import annotations

from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import array_expressions, numbers, records, tensors
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    Complex,
    Fields,
    Instance,
    Record,
    Refusal,
    Tensor,
    Weak,
    describe,
    is_array,
)
from tack.compiler.interface import ResultLayout


def as_result(cx: Context, value: Any) -> Any:
    """A value made of numbers alone, in tuples, vectors and records."""
    value = records.read(cx, value) if isinstance(value, Fields) else value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [as_result(cx, item) for item in value])
    if isinstance(value, Instance) and (members := records.members_of(value)) is not None:
        return Record(value.cls, {name: as_result(cx, item) for name, item in members.items()})
    if is_array(value := array_expressions.vector_if_short(cx, value)):
        raise Refusal(
            f"a kernel returns numbers, vectors and records, not {describe(value)}: make an array "
            "before the call, pass it as `out`, and write `out[:] = ...`"
        )
    return value if isinstance(value, Complex) else tensors.numeric(cx, value)


def emit_result(cx: Context, value: Any) -> ResultLayout:
    """End the function with `value` as its output, and say how the scalars are grouped."""
    outputs: list[ir.Value] = []

    def flatten(part: Any) -> ResultLayout:
        if isinstance(part, Complex):
            return {"items": {"real": flatten(part.real), "imag": flatten(part.imag)}}
        if (members := records.members_of(part)) is not None:
            items = {name: flatten(member) for name, member in members.items()}
            number = cx.dependencies.number_of(
                part.cls if isinstance(part, Instance) else type(part)
            )
            return [*items.values()] if number is None else {"class": number, "items": items}
        if isinstance(part, tuple | Tensor):
            return [
                flatten(item) for item in (part if isinstance(part, tuple) else tensors.rows(part))
            ]
        is_exact = isinstance(part, Weak) and cx.options.has_f64
        type_ = part.value.type if is_exact else numbers.own_type(cx, part)
        outputs.append(numbers.convert(cx, part, type_))
        return type_.name

    layout = None if value is None else flatten(value)
    if outputs:
        cx.builder.emit(ir.Output(operands=outputs))
    cx.builder.emit(ir.Exit(cx.function))
    cx.reachable = False
    return layout
