"""What a `for` can count through, reduced to a box of positions from 0 and an item for each."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tack.compiler import ir
from tack.compiler.dependencies import MISSING
from tack.compiler.frontend import array_expressions, numbers, objects, places
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    ArrayRef,
    Box,
    Fields,
    Indices,
    Instance,
    Lazy,
    Range,
    Refusal,
    View,
    describe,
)
from tack.lang.types import i64, u64


@dataclass
class Domain:
    """The positions that a loop counts through, as a box from 0.

    Attributes:
        counts: The number of positions along each axis. A negative count means none.
        item: What the loop's target gets at these positions.
    """

    counts: list[int | ir.Value]
    item: Callable[[Sequence[ir.Value]], Any]


def domain_of(cx: Context, node: ast.expr, iterable: Any) -> Domain:
    domain: Domain = cx.evaluate(node, lambda cx, _: _domain_of(cx, iterable))
    return domain


def side_by_side(cx: Context, iterables: Sequence[Any], make: Callable[..., Any]) -> Lazy:
    """What `zip` and `enumerate` give for arrays: `make` of a position and their items there."""
    domains = [_domain_of(cx, iterable) for iterable in iterables]
    if any(len(domain.counts) != 1 for domain in domains):
        raise Refusal("ndindex cannot be zipped or enumerated: compute the number from its indices")
    counts = [domain.counts[0] for domain in domains]
    count = functools.reduce(functools.partial(numbers.apply, cx, "min", i64), counts)

    def item(at: Sequence[Any]) -> Any:
        return make(at[0], *(domain.item(at) for domain in domains))

    return Lazy((count,), (count,), item)


def _domain_of(cx: Context, iterable: Any) -> Domain:
    match iterable:
        case Range():
            return _box(cx, [iterable], lambda indices: indices[0])
        case Box(axes=axes):
            return _box(cx, axes or [Range(0, 1)], Indices if axes else lambda _: ())
        case Lazy(shape=(extent,), reads=()):
            return _box(cx, [Range(0, extent)], iterable.item)
        case Lazy(shape=(_, *_)):
            return _domain_of(cx, array_expressions.stored(cx, iterable))
        case ArrayRef(shape=(extent, *_)) | View(shape=(extent, *_)) | Fields(shape=(extent, *_)):
            return _box(cx, [Range(0, extent)], lambda at: places.item(cx, iterable, at[0]))
        case Instance() if objects.member(cx, iterable, "__iter__") is not MISSING:
            inner = objects.special_method(cx, iterable, "__iter__")
            if inner is not iterable:
                return _domain_of(cx, inner)
        case Instance():
            length = numbers.as_index(cx, objects.special_method(cx, iterable, "__len__"), "len()")
            if objects.member(cx, iterable, "__getitem__") is MISSING:
                return _domain_of(cx, Range(0, length))
            return _box(cx, [Range(0, length)], lambda at: places.item(cx, iterable, at[0]))
    raise Refusal(f"cannot loop over {describe(iterable)} here: use range() or tack.ndindex()")


def _box(cx: Context, axes: Sequence[Range], item: Callable[[list[ir.Value]], Any]) -> Domain:
    def at(positions: Sequence[ir.Value]) -> Any:
        indices = [
            numbers.apply(cx, "add", i64, numbers.apply(cx, "mul", i64, k, axis.step), axis.start)
            for k, axis in zip(positions, axes, strict=True)
        ]
        return item(indices)

    return Domain([count_of(cx, axis) for axis in axes], at)


def count_of(cx: Context, axis: Range) -> int | ir.Value:
    """`len(range(...))`, with no overflow on the way. A run-time step of 0 gives no items."""
    start, stop, step = axis.start, axis.stop, axis.step
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return min(max(-((start - stop) // step), 0), i64.max)
    if start == 0 and step == 1:
        return stop
    op = functools.partial(numbers.apply, cx)
    zero = ir.Const(i64, 0)

    def forward(low: int | ir.Value, high: int | ir.Value, stride: int | ir.Value) -> ir.Value:
        count = op("sub", i64, high, low)
        if stride != 1:
            divisor = op("max", u64, stride, 1)
            count = op("add", i64, op("div", u64, op("sub", i64, count, 1), divisor), 1)
        return cx.builder.select(op("lt", i64, low, high), count, zero)

    if isinstance(step, int):
        return forward(start, stop, step) if step > 0 else forward(stop, start, -step)
    down = cx.builder.select(
        op("lt", i64, step, 0), forward(stop, start, op("neg", i64, step)), zero
    )
    return cx.builder.select(op("gt", i64, step, 0), forward(start, stop, step), down)
