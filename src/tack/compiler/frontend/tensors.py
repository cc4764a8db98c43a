"""Vectors and matrices, taken apart into operations on their components."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import array_expressions, complexes, numbers
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    AnyArray,
    Complex,
    Refusal,
    Row,
    Scalar,
    Tensor,
    describe,
    is_array,
    is_float,
    is_literal,
    is_scalar,
    is_truth,
)
from tack.lang.decorators import annotations_of_record
from tack.lang.tensors import MAX_COMPONENTS
from tack.lang.types import ScalarType, bool_, i64

COMPONENT_NAMES = {"x": 0, "y": 1, "z": 2, "w": 3}

_SMALLEST_TABLE = 5
"""From this many constants on, a run-time index reads a table instead of comparing with each."""


def make(cx: Context, shape: tuple[int, ...], items: Sequence[Scalar]) -> Tensor | Scalar:
    """A value of this shape, with the items brought to one type."""
    if not shape:
        return items[0]
    if not 0 < len(items) <= MAX_COMPONENTS:
        raise Refusal(f"a vector or matrix has 1 to {MAX_COMPONENTS} components")
    if any(isinstance(item, Complex) for item in items):
        raise Refusal("a vector or matrix holds real numbers: use a tuple of complex numbers")
    if all(isinstance(x, int) or x in cx.outside for x in items) and not any(map(is_float, items)):
        is_mask = all(map(is_truth, items))
        items = [int(x) if is_literal(x) and not is_mask else x for x in items]
    elif any(isinstance(item, ir.Value) for item in items):
        type = bool_ if all(map(is_truth, items)) else numbers.common_type(cx, items)
        items = [numbers.convert(cx, item, type) for item in items]
    else:
        items = [float(item) if is_literal(item) else item for item in items]
    return Tensor(shape, tuple(items))


def stack(cx: Context, parts: Sequence[Any]) -> Tensor:
    """Numbers as a vector, or vectors as the rows of a matrix."""
    values = [numeric(cx, part) for part in parts]
    shapes = {shape_of(value) for value in values}
    if len(shapes) != 1 or len(shape := shapes.pop()) > 1:
        raise Refusal("a list holds numbers, to make a vector, or equal vectors, to make a matrix")
    stacked = make(cx, (len(values), *shape), [x for value in values for x in items_of(value)])
    assert isinstance(stacked, Tensor)
    return stacked


def construct(cx: Context, shape: tuple[int, ...], args: Sequence[Any]) -> Tensor | Scalar:
    """A vector or matrix from one number, from its components, or from its rows."""
    parts = [numeric(cx, arg) for arg in args]
    if len(parts) == 1:
        return make(cx, shape, broadcast(parts[0], shape))
    items = [item for part in parts for item in items_of(part)]
    ragged = len(shape) == 2 and {*map(shape_of, parts)} not in ({()}, {shape[1:]})
    if len(items) != math.prod(shape) or ragged:
        given = ", ".join(map(describe, parts)) or "nothing"
        raise Refusal(f"{describe(Tensor(shape, (0,)))} cannot be made of {given}")
    return make(cx, shape, items)


def stack_if_regular(
    cx: Context, parts: Sequence[Any], kind: type = tuple
) -> Tensor | tuple[Any, ...]:
    """A tuple from outside the kernel: a vector or matrix if it can be one.

    A named tuple keeps its names, and each item its type, unless the names are a vector's own and
    have one annotation.
    """
    names = getattr(kind, "_fields", ())
    is_mixed = len({*map(str, annotations_of_record(kind).values())}) > 1
    if is_mixed or names != tuple(COMPONENT_NAMES)[: len(names)]:
        return tuple.__new__(kind, parts)
    if all(is_scalar(part) or isinstance(part, Tensor) for part in parts):
        shapes = {shape_of(part) for part in parts}
        if len(shapes) == 1 and len(shapes.pop()) < 2:
            return stack(cx, parts)
    return tuple(parts)


def numeric(cx: Context, value: object) -> Tensor | Scalar:
    """A number, vector or matrix. A tuple of numbers or a short array serves as a vector."""
    if is_scalar(value) or isinstance(value, Tensor):
        return value
    if isinstance(value, tuple) and value:
        return stack(cx, value)
    if is_array(value) and (vector := array_expressions.as_vector(cx, value)):
        return vector
    advice = ": index it to get an element" if is_array(value) else ""
    advice += ", as in a[()]" if is_array(value) and not value.shape else ""
    if isinstance(value, Complex):
        advice = ", since this takes real numbers: use its .real, or its abs()"
    advice = ": does the function return a value?" if value is None else advice
    raise Refusal(f"a number, vector or matrix is needed here, not {describe(value)}{advice}")


def shape_of(value: Tensor | Scalar) -> tuple[int, ...]:
    return value.shape if isinstance(value, Tensor) else ()


def items_of(value: Tensor | Scalar) -> tuple[Scalar, ...]:
    return value.items if isinstance(value, Tensor) else (value,)


def broadcast(value: Tensor | Scalar, shape: tuple[int, ...]) -> tuple[Scalar, ...]:
    """The items of `value`, or a number repeated to fill `shape`."""
    if not isinstance(value, Tensor):
        return (value,) * math.prod(shape)
    if value.shape != shape:
        wanted = describe(Tensor(shape, (0,))) if shape else "a number"
        raise Refusal(f"the shapes do not agree: {describe(value)} meets {wanted}")
    return value.items


def by_component(
    cx: Context,
    function: Callable[..., Any],
    *operands: object,
    on_complex: Callable[..., Any] | None = None,
) -> Any:
    """`function` of numbers, or of matching components or elements, with numbers broadcast."""
    if all(map(is_scalar, operands)):
        return function(*operands)
    if any(map(is_array, operands)):
        again = functools.partial(by_component, cx, function, on_complex=on_complex)
        return array_expressions.combine(cx, again, operands)
    if on_complex and all(is_scalar(x) or isinstance(x, Complex) for x in operands):
        return on_complex(*operands)
    values = [numeric(cx, operand) for operand in operands]
    if any(isinstance(x, Row) for x in values) and len({*map(shape_of, values)} - {()}) > 1:
        again = functools.partial(by_component, cx, function)
        return array_expressions.combine(cx, again, values)
    shape = max(map(shape_of, values), key=len)
    columns = [broadcast(value, shape) for value in values]
    return like(values, make(cx, shape, [function(*items) for items in zip(*columns, strict=True)]))


def like(operands: Sequence[object], result: Any) -> Any:
    """What is computed from an array would be an array in NumPy too."""
    is_row = isinstance(result, Tensor) and any(isinstance(x, Row | AnyArray) for x in operands)
    return Row(result.shape, result.items) if is_row else result


def cast(cx: Context, value: object, type: ScalarType) -> Any:
    if type.is_complex:
        convert = functools.partial(complexes.cast, cx, type=type)
        return by_component(cx, convert, value, on_complex=convert)
    if type is bool_ and isinstance(value, Complex):
        value = complexes.compare(cx, "!=", value, 0)
    return by_component(cx, lambda item: _typed(cx, item, type), value)


def _typed(cx: Context, item: Scalar, type: ScalarType) -> ir.Value:
    """An integer from an outside name is weak until it is cast, even to its own type."""
    value = numbers.convert(cx, item, type)
    is_weak = type is i64 and value in cx.outside
    return cx.builder.op("or", value, ir.Const(type, 0)) if is_weak else value


def rows(tensor: Tensor) -> list[Any]:
    """What iteration gives: a vector's numbers, or a matrix's rows."""
    if len(tensor.shape) == 1:
        return list(tensor.items)
    width = tensor.shape[1]
    return [
        type(tensor)((width,), tensor.items[k : k + width])
        for k in range(0, len(tensor.items), width)
    ]


def choose(cx: Context, condition: Scalar, a: Any, b: Any) -> Any:
    """`a` or `b`, in the type that the two would have at a join."""
    if isinstance(a, Complex) or isinstance(b, Complex):
        pairs = zip(complexes.parts_of(a), complexes.parts_of(b), strict=True)
        return complexes.make(cx, *(choose(cx, condition, x, y) for x, y in pairs))
    holds = numbers.nonzero(cx, condition)
    if isinstance(holds, bool) and is_literal(a) and is_literal(b):
        return a if holds else b
    both = is_truth(a) and is_truth(b)
    type = bool_ if both else numbers.common_type(cx, (a, b), at_join=True)

    def pick(type: ScalarType) -> ir.Value:
        x, y = numbers.convert(cx, a, type), numbers.convert(cx, b, type)
        return cx.builder.select(numbers.convert(cx, holds, bool_), x, y)

    return numbers.picked(type, numbers.is_weak(cx, (a, b)), pick)


def take(cx: Context, tensor: Tensor, index: int | ir.Value) -> Any:
    """`tensor[index]`, for an index that has been checked."""
    choices = rows(tensor)
    if isinstance(index, int):
        return choices[index]
    known = all(isinstance(item, int | float | ir.Const) for item in tensor.items)
    if known and len(choices) >= _SMALLEST_TABLE and not is_truth(tensor.items[0]):
        return _look_up(cx, tensor, index)
    result = choices[0]
    for k, choice in enumerate(choices[1:], 1):
        result = _replace_if(cx, numbers.compare(cx, "==", index, k), choice, result)
    return result


def replaced(cx: Context, tensor: Tensor, index: int | ir.Value, value: object) -> Tensor:
    """`tensor` with one number or row replaced, promoted if the new one needs it."""
    if isinstance(tensor, Row):
        value = cast(cx, value, type_of_items(cx, tensor))
    new = make(cx, tensor.shape[1:], broadcast(numeric(cx, value), tensor.shape[1:]))
    parts = rows(tensor)
    if isinstance(index, int):
        parts[index] = new
    else:
        hits = [numbers.compare(cx, "==", index, k) for k in range(len(parts))]
        parts = [_replace_if(cx, hit, new, old) for hit, old in zip(hits, parts, strict=True)]
    return like([tensor], stack(cx, parts))  # type: ignore[no-any-return]


def type_of_items(cx: Context, value: Tensor | Scalar) -> ScalarType:
    items = items_of(value)
    return bool_ if all(map(is_truth, items)) else numbers.common_type(cx, items)


def matmul(cx: Context, left: object, right: object) -> Tensor | Scalar:
    a, b = numeric(cx, left), numeric(cx, right)
    if not (isinstance(a, Tensor) and isinstance(b, Tensor) and a.shape[-1] == b.shape[0]):
        raise Refusal(f"`@` cannot multiply {describe(a)} by {describe(b)}")
    inner, width = b.shape[0], len(b.items) // b.shape[0]
    items = [
        _dot(cx, a.items[start : start + inner], b.items[column::width])
        for start in range(0, len(a.items), inner)
        for column in range(width)
    ]
    return like((a, b), make(cx, a.shape[:-1] + b.shape[1:], items))  # type: ignore[no-any-return]


def _dot(cx: Context, a: Sequence[Scalar], b: Sequence[Scalar]) -> Scalar:
    """The same instructions as `a[0] * b[0] + a[1] * b[1] + ...` written out."""
    cx.check_size()
    total, *products = (numbers.binary(cx, "*", x, y) for x, y in zip(a, b, strict=True))
    for k, product in enumerate(products):
        total = numbers.fused_sum(cx, "+", total, product, (k == 0, True))
    return total


def _replace_if(cx: Context, condition: Scalar, new: object, old: object) -> Any:
    return by_component(cx, lambda a, b: choose(cx, condition, a, b), new, old)


def _look_up(cx: Context, tensor: Tensor, index: ir.Value) -> Tensor | Scalar:
    width, last = math.prod(tensor.shape[1:]), tensor.shape[0] - 1
    # A component index never reaches outside the value, even unchecked.
    row = numbers.apply(cx, "min", i64, numbers.apply(cx, "max", i64, index, 0), last)
    offset = numbers.apply(cx, "mul", i64, row, width)

    @functools.cache
    def row_in(type: ScalarType) -> list[ir.Value]:
        entries = [numbers.convert(cx, item, type) for item in tensor.items]
        contents = tuple(entry.value for entry in entries if isinstance(entry, ir.Const))
        table = ir.Buffer("table", type, ir.Space.TABLE, size=len(contents), contents=contents)
        return cx.builder.load(table, offset, width)

    def item(k: int) -> Scalar:
        return numbers.picked(type, weak, lambda type: row_in(type)[k])

    type, weak = (
        numbers.common_type(cx, tensor.items, at_join=True),
        numbers.is_weak(cx, tensor.items),
    )
    return make(cx, tensor.shape[1:], [item(k) for k in range(width)])
