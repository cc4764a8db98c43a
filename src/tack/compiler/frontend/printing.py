"""`print` and f-strings. The text stays on the host, and only the numbers come from the device."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import array_expressions, numbers, records, tensors
from tack.compiler.frontend.context import Context, handles, implements
from tack.compiler.frontend.values import (
    Complex,
    Fields,
    Instance,
    Refusal,
    Tensor,
    Text,
    Weak,
    describe,
    is_literal,
)
from tack.compiler.interface import Fragment, Message
from tack.lang.types import ScalarType, TensorType

_CONVERSIONS = {ord("r"): repr, ord("a"): ascii}


@handles(ast.JoinedStr)
def _f_string(cx: Context, node: ast.JoinedStr) -> Text | str:
    parts: list[str | tuple[Any, str]] = []
    for piece in node.values:
        if not isinstance(piece, ast.FormattedValue):
            parts.append(cx.evaluate(piece))
            continue
        value = cx.evaluate(piece.value)
        if isinstance(value, str) and piece.conversion in _CONVERSIONS:
            value = _CONVERSIONS[piece.conversion](value)
        spec = cx.evaluate(piece.format_spec) if piece.format_spec else ""
        if not isinstance(spec, str):
            raise Refusal("a format must be constant text, as in {x:.3f}")
        parts.append(_format(value, spec) if is_literal(value) else (value, spec))
    texts = [part for part in parts if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(parts) else Text(tuple(parts))


@implements(print)
def _print(cx: Context, *values: Any, sep: Any = " ", end: Any = "\n", flush: Any = False) -> None:
    if not isinstance(sep, str) or not isinstance(end, str):
        raise Refusal("`sep` and `end` must be constant text")
    pieces = [*_joined(cx, values, sep, ""), (Fragment(end), None)]
    message = Message("print", [fragment for fragment, _ in pieces])
    cx.report(message, [value for _, value in pieces if value])


Pieces = Iterator[tuple[Fragment, ir.Value | None]]


def _pieces(cx: Context, value: Any, spec: str) -> Pieces:
    match value := array_expressions.vector_if_short(cx, value):
        case ir.Value() | Weak():
            type = value.value.type if isinstance(value, Weak) else value.type
            for sample in (type.min, type.max):
                _format(type.dtype.type(sample), spec)
            yield Fragment(spec, type.name), numbers.convert(cx, value, type)
        case Complex(real=real, imag=imag):
            yield Fragment("("), None
            yield from _pieces(cx, real, spec)
            yield from _pieces(cx, imag, f"+{spec}" if spec[:1] in ("", ".") else spec)
            yield Fragment("j)"), None
        case Instance(cls=cls, members=members) if records.members_of(value):
            for k, (name, member) in enumerate(members.items()):
                yield Fragment(f", {name}=" if k else f"{cls.__name__}({name}="), None
                yield from _pieces(cx, member, spec)
            yield Fragment(")"), None
        case Fields():
            yield from _pieces(cx, records.read(cx, value), spec)
        case Text(parts=parts):
            for part in parts:
                yield from _pieces(cx, *(part if isinstance(part, tuple) else (part, "")))
        case Tensor() | tuple():
            is_tuple = isinstance(value, tuple)
            items = value if isinstance(value, tuple) else tensors.rows(value)
            yield Fragment("(" if is_tuple else "["), None
            yield from _joined(cx, items, ", ", spec)
            yield Fragment("," * (len(items) == 1) + ")" if is_tuple else "]"), None
        case int() | float() | str() | None | ScalarType() | TensorType():
            yield Fragment(_format(value, spec)), None
        case _:
            raise Refusal(f"{describe(value)} cannot be printed: print numbers, vectors or text")


def _joined(cx: Context, values: Sequence[Any], separator: str, spec: str) -> Pieces:
    for k, value in enumerate(values):
        if k:
            yield Fragment(separator), None
        yield from _pieces(cx, value, spec)


def _format(value: object, spec: str) -> str:
    try:
        return format(value, spec)
    except (TypeError, ValueError, OverflowError) as error:
        raise Refusal(f"the format {spec!r} does not suit this value: {error}") from None
