"""Indexing an array, with NumPy's rules: an element, or a view of some rows and slices."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import array_expressions, memory, numbers, sizes
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    ArrayRef,
    Axis,
    Integer,
    Lazy,
    Refusal,
    Row,
    View,
    describe,
    is_array,
    known_integer,
)
from tack.lang.types import i64


def view_of(array: ArrayRef | View) -> View:
    if isinstance(array, View):
        return array
    axes = tuple(map(Axis, range(len(array.shape))))
    return View(array, (0,) * len(axes), axes, array.shape)


def bounds_of(view: View) -> tuple[Integer, ...]:
    return tuple(1 if along is None else view.array.shape[along] for along, _ in view.axes)


def transposed(array: ArrayRef | View) -> View:
    view = view_of(array)
    return replace(view, axes=view.axes[::-1], shape=view.shape[::-1])


def part_of(cx: Context, array: ArrayRef | View, is_imag: bool) -> View:
    """The real or the imaginary parts of complex numbers."""
    view = view_of(array)
    base = view.array
    strides: list[Integer] = [2]
    for extent in base.shape[:0:-1]:
        strides.insert(0, compute(cx, "mul", strides[0], extent))
    first = compute(cx, "add", base.first, is_imag * base.buffer.pieces)
    own = base.strides or tuple(strides[: len(base.shape)])
    return replace(
        view, array=replace(base, element=base.element.scalar.real, strides=own, first=first)
    )


def reshaped(cx: Context, array: ArrayRef | View, shape: tuple[Integer, ...]) -> View | Lazy:
    """The same number of elements in another shape. If they are not contiguous, it is read-only."""
    view = view_of(array)
    base, lead = view.array, len(view.starts) - len(view.shape)
    added = [extent == 1 for extent in shape]
    kept = [sizes.key_of(cx, extent) for extent in shape if extent != 1]
    if kept == [sizes.key_of(cx, extent) for extent in view.shape]:
        return _sliced(cx, view, [None if is_added else slice(None) for is_added in added])
    is_last = view.axes == tuple((axis, 1) for axis in range(lead, len(view.starts)))
    if not (is_last and view.shape == base.shape[lead:] and base.strides is None):
        return array_expressions.regrouped(cx, array_expressions.lazy_of(cx, view), shape)
    axes = tuple(map(Axis, range(lead, lead + len(shape))))
    whole = replace(base, shape=base.shape[:lead] + shape)
    return View(whole, view.starts[:lead] + (0,) * len(shape), axes, shape, view.is_row)


def element_at(cx: Context, view: View, positions: Sequence[Integer]) -> memory.Element:
    """The element at positions that are known to be in range."""
    starts = list(view.starts)
    for axis, position in zip(view.axes, positions, strict=True):
        _advance(cx, starts, axis, position)
    return memory.element_at(cx, view.array, starts)


def subscript(cx: Context, array: ArrayRef | View, key: Any) -> memory.Element | View | Lazy:
    if type(key) is ir.Value and type(array) is ArrayRef and len(array.shape) == 1:
        return memory.element_at(cx, array, [memory.checked_index(cx, key, array.shape[0])])
    indices = list(
        memory.index_list(array_expressions.lazy_of(cx, key) if isinstance(key, Row) else key)
    )
    if key is None and not array.shape:
        indices = []
    rest = len(array.shape) - sum(index is not None and index is not ... for index in indices)
    if rest < 0:
        element = (array.array if isinstance(array, View) else array).element
        raise Refusal(
            f"{describe(array)} has {len(array.shape)} dimension(s), and takes at most one index "
            f"for each, not {len(array.shape) - rest}"
            + (": components take their own, as in a[i][k]" if element.shape else "")
        )
    if not rest and not any(
        x is None or x is ... or isinstance(x, slice) or is_array(x) for x in indices
    ):
        pairs = zip(indices, array.shape, strict=True)
        positions = (memory.checked_index(cx, index, extent) for index, extent in pairs)
        if isinstance(array, ArrayRef):
            return memory.element_at(cx, array, positions)
        return element_at(cx, array, list(positions))
    gaps = [k for k, index in enumerate(indices) if index is ...] or [len(indices)]
    if gaps[1:]:
        raise Refusal("an index can have only one `...`")
    indices[gaps[0] : gaps[0] + 1] = [slice(None)] * rest
    if is_array(indices[0]):
        return array_expressions.gather(
            cx, _sliced(cx, view_of(array), [slice(None), *indices[1:]]), indices[0]
        )
    return _sliced(cx, view_of(array), indices)


def _sliced(cx: Context, view: View, indices: list[Any]) -> View:
    starts, is_row = list(view.starts), view.is_row
    axes: list[Axis] = []
    shape: list[Integer] = []
    old = iter(zip(view.axes, view.shape, strict=True))
    for index in indices:
        if index is None:
            axes.append(Axis(None))
            shape.append(1)
            continue
        axis, extent = next(old)
        if is_array(index):
            raise Refusal("only the first index can be an array: index the others in a loop")
        if isinstance(index, slice):
            first, count, step = _range_of(cx, index, extent)
            axes.append(Axis(axis.along, axis.step * step))
            shape.append(count)
        else:
            first, is_row = memory.checked_index(cx, index, extent), True
        _advance(cx, starts, axis, first)
    return View(view.array, tuple(starts), tuple(axes), tuple(shape), is_row)


def _advance(cx: Context, starts: list[Integer], axis: Axis, position: Integer) -> None:
    if axis.along is not None:
        distance = compute(cx, "mul", position, axis.step)
        starts[axis.along] = compute(cx, "add", starts[axis.along], distance)


_ON_CONSTANTS: dict[str, Any] = {
    "add": int.__add__,
    "sub": int.__sub__,
    "mul": int.__mul__,
    "min": min,
    "max": max,
}


def compute(cx: Context, opcode: str, a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) and isinstance(b, int):
        return i64.wrap(_ON_CONSTANTS[opcode](a, b))
    return numbers.apply(cx, opcode, i64, a, b)


def _range_of(cx: Context, part: slice, extent: Integer) -> tuple[Integer, Integer, int]:
    """A slice's first position, count and step. The position means nothing if the count is 0."""
    step = 1 if part.step is None else known_integer(numbers.as_index(cx, part.step, "a step"))
    if not step:
        raise Refusal("the step of a slice must be a constant that is not zero: loop over a range")
    op = functools.partial(compute, cx)

    def position(bound: Any, default: Integer) -> Integer:
        """Counted from the start, and not yet brought into range."""
        if bound is None:
            return default
        index = numbers.as_index(cx, bound, "a bound of a slice")
        if isinstance(index, int):
            return op("add", extent, index) if index < 0 else index
        is_negative = cx.builder.op("lt", index, ir.Const(i64, 0))
        return cx.builder.select(is_negative, numbers.apply(cx, "add", i64, index, extent), index)

    def is_from_start(bound: Any) -> bool:
        return bound is None or (isinstance(bound, int) and bound >= 0)

    if step > 0:
        first, end = position(part.start, 0), position(part.stop, extent)
        first = first if is_from_start(part.start) else op("max", first, 0)
        is_inside = part.stop is None or (isinstance(part.stop, int) and part.stop < 0)
        if part.start is None and part.stop is None and step == 1:
            return 0, extent, 1
        end = end if is_inside else op("min", end, extent)
        span = op("sub", op("max", end, first), first)
    else:
        last = op("sub", extent, 1)
        if part.start is None and part.stop is None and step == -1:
            return last, extent, -1
        first = op("min", position(part.start, last), last)
        span = op("sub", first, op("min", op("max", position(part.stop, -1), -1), first))
    if (
        isinstance(part.start, int)
        and isinstance(part.stop, int)
        and part.stop - part.start == step
    ):
        # It is one element, which broadcasts, unless the axis is too short.
        formula = sizes.formula_of(cx, span)
        span = 1 if formula and sizes.is_within(cx, formula, 1, 1) else span
    if abs(step) > 1:
        whole = numbers.binary(cx, "//", op("add", span, abs(step) - 1), abs(step))
        span = numbers.as_index(cx, whole, "a count")
    return first, span, step
