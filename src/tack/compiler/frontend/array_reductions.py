"""Sums, extremes and products of whole arrays, with NumPy's meaning."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from tack.compiler.frontend import array_expressions as arrays
from tack.compiler.frontend import calls, complexes, mathematics, numbers, tensors
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    Complex,
    Integer,
    Lazy,
    Refusal,
    Tensor,
    is_array,
    is_scalar,
    known_integer,
)
from tack.lang import math as tack_math
from tack.lang.prelude import arrays as prelude
from tack.lang.types import ScalarType, bool_, i64, u64

Reducer = Callable[[Context, Any], Any]


def reduced(cx: Context, reducer: Reducer, array: Any, axis: Any, *, keepdims: Any) -> Any:
    """`reducer` of a whole array, or of each line along one axis."""
    array = arrays.as_operand(cx, (array,) if is_scalar(array) else array)
    if not isinstance(keepdims, bool):
        raise Refusal("`keepdims` must be True or False")
    if axis is None or (axis_of(array, axis) == 0 and len(array.shape) == 1):
        result, ones = reducer(cx, array), (1,) * len(array.shape)
        return Lazy(ones, ones, lambda _: result) if keepdims else result
    lazy, along = arrays.lazy_of(cx, array), axis_of(array, axis)
    shape, bounds = (
        (*x[:along], *[1] * keepdims, *x[along + 1 :]) for x in (lazy.shape, lazy.bounds)
    )

    def item(at: Sequence[Integer]) -> Any:
        return reducer(cx, _line(lazy, along, [*at[:along], *at[along + keepdims :]]))

    reads = arrays.unaligned(lazy)
    return arrays.vector_if_short(cx, Lazy(shape, bounds, item, reads, is_costly=True))


def axis_of(array: Any, axis: Any) -> int:
    rank, known = len(array.shape), known_integer(axis)
    if known is None or not -rank <= known < rank:
        raise Refusal(f"`axis` must be a constant from {-rank} to {rank - 1}, or None")
    return known % rank


def _line(lazy: Lazy, axis: int, others: Sequence[Integer]) -> Lazy:
    item = lambda at: lazy.item([*others[:axis], *at, *others[axis:]])  # noqa: E731
    return Lazy(lazy.shape[axis : axis + 1], lazy.bounds[axis : axis + 1], item, lazy.reads)


def _mapped(cx: Context, function: Callable[[Any], Any], array: Any) -> Any:
    return tensors.by_component(cx, function, array, on_complex=function)


def _type_of(cx: Context, array: Any, *, is_ordered: bool = False) -> ScalarType:
    type = arrays.element_type(cx, array)
    if type.shape:
        raise Refusal(f"this reduces numbers, not elements of {type}: add them up in a loop")
    if is_ordered and type.scalar.is_complex:
        raise Refusal("complex numbers have no order: reduce their abs(), or their .real")
    return type.scalar


def _start(cx: Context, array: Any, number: int) -> Any:
    """Integers add and multiply in 64 bits."""
    type = _type_of(cx, array)
    return tensors.cast(cx, number, {"u": u64, "i": i64, "b": i64}.get(type.kind, type))


def total(cx: Context, array: Any) -> Any:
    return calls.call(cx, prelude.total, [array, _start(cx, array, 0)])


def product(cx: Context, array: Any) -> Any:
    return calls.call(cx, prelude.product, [array, _start(cx, array, 1)])


def size_of(cx: Context, array: Any) -> Any:
    return numbers.chain(cx, "*", 1, array.shape)


def mean(cx: Context, array: Any) -> Any:
    return mathematics.arithmetic(cx, "/", total(cx, array), size_of(cx, array))


def variance(cx: Context, array: Any, ddof: Any = 0) -> Any:
    compute = functools.partial(mathematics.arithmetic, cx)
    squares = total(cx, _squares(cx, compute("-", array, mean(cx, array))))
    return compute("/", squares, compute("-", size_of(cx, array), ddof))


def deviation(cx: Context, array: Any, ddof: Any = 0) -> Any:
    return calls.call(cx, tack_math.sqrt, [variance(cx, array, ddof)])


def norm(cx: Context, array: Any) -> Any:
    return calls.call(cx, tack_math.sqrt, [total(cx, _squares(cx, array))])


def _squares(cx: Context, array: Any) -> Any:
    def square(x: Any) -> Any:
        parts = complexes.parts_of(x) if isinstance(x, Complex) else [mathematics.as_float(cx, x)]
        first, *rest = (numbers.binary(cx, "*", part, part) for part in parts)
        return numbers.chain(cx, "+", first, rest)

    return _mapped(cx, square, array)


def count_nonzero(cx: Context, array: Any) -> Any:
    return total(cx, _mapped(cx, lambda x: tensors.cast(cx, x, bool_), array))


def has_any(cx: Context, array: Any) -> Any:
    return numbers.compare(cx, "!=", count_nonzero(cx, array), 0)


def has_all(cx: Context, array: Any) -> Any:
    return numbers.compare(cx, "==", count_nonzero(cx, array), size_of(cx, array))


def _worst(cx: Context, array: Any, sign: int) -> Any:
    """What any element beats, as the least for a sign of 1 and else as the greatest."""
    if (is_empty := numbers.compare(cx, "==", size_of(cx, array), 0)) is not False:
        arrays.fail_if(
            cx, is_empty, [str(cx.error("an empty array has no least or greatest element"))]
        )
    type = _type_of(cx, array, is_ordered=True)
    limit = sign * math.inf if type.is_float else type.max if sign > 0 else type.min
    return numbers.convert(cx, limit, type)


def least(cx: Context, array: Any) -> Any:
    return calls.call(cx, prelude.extreme, [array, _worst(cx, array, 1), min])


def greatest(cx: Context, array: Any) -> Any:
    return calls.call(cx, prelude.extreme, [array, _worst(cx, array, -1), max])


def place_of_least(cx: Context, array: Any) -> Any:
    return calls.call(cx, prelude.place_of_least, [_flat(cx, array), _worst(cx, array, 1)])


def place_of_greatest(cx: Context, array: Any) -> Any:
    return calls.call(cx, prelude.place_of_greatest, [_flat(cx, array), _worst(cx, array, -1)])


def _flat(cx: Context, array: Any) -> Lazy:
    return arrays.regrouped(cx, arrays.lazy_of(cx, array), (size_of(cx, array),))


def matmul(cx: Context, left: Any, right: Any) -> Any:
    """`@`, for any mix of arrays, vectors and matrices."""
    if not (is_array(left) or is_array(right)):
        return tensors.matmul(cx, left, right)
    operands = [arrays.as_operand(cx, x) for x in (left, right)]
    if any(isinstance(x, Tensor) for x in operands):
        operands = [(is_array(x) and arrays.as_vector(cx, x)) or x for x in operands]
    if not any(map(is_array, operands)):
        return tensors.matmul(cx, *operands)
    a, b = (arrays.reusable(cx, arrays.lazy_of(cx, x)) for x in operands)
    if not {len(a.shape), len(b.shape)} <= {1, 2}:
        raise Refusal("`@` multiplies arrays of one or two dimensions: loop over the other axes")
    arrays.require_equal(cx, a.shape[-1], b.shape[0])
    rows = len(a.shape) - 1

    def item(at: Sequence[Integer]) -> Any:
        row, column = _line(a, rows, at[:rows]), _line(b, 0, at[rows:])
        term = lambda k: mathematics.arithmetic(cx, "*", row.item(k), column.item(k))  # noqa: E731
        return total(cx, Lazy(row.shape, row.bounds, term))

    shape, bounds = a.shape[:-1] + b.shape[1:], a.bounds[:-1] + b.bounds[1:]
    return Lazy(shape, bounds, item, arrays.unaligned(a, b), is_costly=True) if shape else item(())
