"""Arithmetic on whole arrays and slices, with NumPy's meaning.

An expression is `Lazy`: its elements are computed in the loop that stores or reduces them. It is
put in a new array when it is given a name, or when it reads what that loop would change. A short
row is a vector instead, whose length is compiled in.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import (
    calls,
    complexes,
    joins,
    memory,
    numbers,
    sizes,
    storage,
    tensors,
    views,
)
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import (
    AnyArray,
    ArrayRef,
    Box,
    Complex,
    Integer,
    Lazy,
    Range,
    Read,
    Refusal,
    Row,
    Scheduled,
    Tensor,
    View,
    describe,
    is_array,
    known_integer,
)
from tack.compiler.interface import Fragment, Message
from tack.lang import intrinsics
from tack.lang.prelude import arrays as prelude
from tack.lang.types import ElementType, bool_, i64, shaped

LONGEST_ROW = 16
"""A row with no more numbers than this is a vector or matrix."""

_LONGEST_VECTOR = 64
"""The same for any array that is used where only a vector will do."""


def lazy_of(cx: Context, value: AnyArray | Tensor) -> Lazy:
    if isinstance(value, Lazy):
        return value
    if isinstance(value, Tensor):

        def take(whole: Any, position: Integer) -> Any:
            """A position is out of range only after a test of the shapes that ends the launch."""
            return tensors.take(
                cx, whole, position % whole.shape[0] if isinstance(position, int) else position
            )

        return Lazy(
            value.shape, value.shape, lambda at: functools.reduce(take, at, value), (), True
        )
    view = views.view_of(value)
    item = lambda at: views.element_at(cx, view, at).get(cx)  # noqa: E731
    return Lazy(view.shape, views.bounds_of(view), item, (Read(view, True),), view.is_row)


def element_type(cx: Context, array: AnyArray | Tensor) -> ElementType:
    if isinstance(array, ArrayRef | View):
        return views.view_of(array).array.element
    checkpoint = cx.checkpoint()
    with cx.builder.inside([]):
        item = lazy_of(cx, array).item([ir.Value(i64) for _ in array.shape])
    cx.roll_back(checkpoint)
    if isinstance(item, Complex):
        return complexes.type_of(cx, item)
    return shaped(
        tensors.shape_of(item := tensors.numeric(cx, item)), tensors.type_of_items(cx, item)
    )


# Short arrays as vectors


def vector_shape(cx: Context, array: AnyArray, *, insists: bool = False) -> tuple[int, ...] | None:
    """The shape of the vector or matrix that an array acts as, if it does."""
    is_constant = all(isinstance(extent, int) for extent in array.shape)
    if not 0 < len(array.shape) <= 2 or not (
        insists or is_constant or getattr(array, "is_row", False)
    ):
        return None
    if (count := sizes.product_of(cx, array.shape)) is None:
        return None
    type = element_type(cx, array)
    if type.shape or type.scalar.is_complex:
        return None
    if not sizes.is_within(cx, count, 1, _LONGEST_VECTOR if insists else LONGEST_ROW):
        return None
    return tuple(sizes.pin(cx, sizes.formula_of(cx, extent) or 0) for extent in array.shape)


def as_vector(cx: Context, array: AnyArray, *, insists: bool = True) -> Tensor | None:
    if not (shape := vector_shape(cx, array, insists=insists)):
        return None
    if isinstance(array, ArrayRef | View) and (place := _as_one_element(cx, array, shape)):
        return Row(shape, place.get(cx).items)
    item = lazy_of(cx, array).item
    made = tensors.make(cx, shape, [item(at) for at in itertools.product(*map(range, shape))])
    return Row(shape, tensors.items_of(made))


def vector_if_short(cx: Context, value: Any) -> Any:
    return (is_array(value) and as_vector(cx, value, insists=False)) or value


def _as_one_element(
    cx: Context, array: ArrayRef | View, shape: tuple[int, ...]
) -> memory.Element | None:
    """A row whose numbers are neighbours is read and written in one piece."""
    view = views.view_of(array)
    base, lead = view.array, len(view.starts) - len(shape)
    is_last = view.axes == tuple((axis, 1) for axis in range(lead, len(view.starts)))
    is_whole = shape[1:] == () or (view.shape[-1] is base.shape[-1] and base.strides is None)
    has_unit_stride = base.strides is None or (base.strides[-1:] == (1,) and not base.buffer.grain)
    if not (is_last and is_whole and has_unit_stride and all(x == 0 for x in view.starts[lead:])):
        return None
    first = memory.element_at(cx, base, view.starts)
    return replace(first, type=shaped(shape, base.element.scalar), indices=first.indices[:lead])


# Expressions


def combine(cx: Context, function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """`function` of matching elements. Numbers, and arrays with fewer axes, broadcast."""
    values = [
        tensors.numeric(cx, x) if isinstance(x, tuple) else vector_if_short(cx, x) for x in operands
    ]
    ranks = {len(x.shape) for x in values if isinstance(x, Tensor)}
    if ranks and ranks == {len(x.shape) for x in values if is_array(x)}:
        values = [(is_array(x) and as_vector(cx, x)) or x for x in values]
    shapes = {x.shape for x in values if isinstance(x, Tensor)}
    if not any(map(is_array, values)) and len(shapes) == 1:
        return function(*values)
    has_vectors = bool(shapes) and any(element_type(cx, x).shape for x in values if is_array(x))
    spread = AnyArray if has_vectors else AnyArray | Tensor
    lazies = {k: lazy_of(cx, x) for k, x in enumerate(values) if isinstance(x, spread)}
    lazies = dict(zip(lazies, _with_ones_known(cx, list(lazies.values())), strict=True))
    shape, bounds = _broadcast_shape(cx, list(lazies.values()))
    lazies = {k: _broadcast(cx, lazy, shape) for k, lazy in lazies.items()}

    def item(at: Sequence[Integer]) -> Any:
        return function(*(lazies[k].item(at) if k in lazies else x for k, x in enumerate(values)))

    reads = tuple(read for lazy in lazies.values() for read in lazy.reads)
    is_costly = any(lazy.is_costly for lazy in lazies.values())
    return vector_if_short(cx, Lazy(shape, bounds, item, reads, is_costly=is_costly))


def _with_ones_known(cx: Context, lazies: list[Lazy]) -> list[Lazy]:
    """An argument's axis of length 1 is repeated where it meets another, so the code must know."""

    def known(extent: Integer, axis: int) -> Integer:
        meets_other = any(x.shape[axis] is not extent for x in lazies if len(x.shape) >= -axis)
        formula = meets_other and extent in cx.function.extents and sizes.formula_of(cx, extent)
        return 1 if formula and sizes.is_within(cx, formula, 1, 1) else extent

    return [replace(x, shape=tuple(map(known, x.shape, range(-len(x.shape), 0)))) for x in lazies]


def _broadcast_shape(cx: Context, lazies: list[Lazy]) -> tuple[tuple[Integer, ...], ...]:
    """With its bounds."""
    axes = []
    for axis in range(-max(len(lazy.shape) for lazy in lazies), 0):
        sides = [(x.shape[axis], x.bounds[axis]) for x in lazies if len(x.shape) >= -axis]
        axes.append(next((side for side in sides if side[0] != 1), sides[0]))
    return tuple(extent for extent, _ in axes), tuple(bound for _, bound in axes)


def _broadcast(cx: Context, lazy: Lazy, shape: tuple[Integer, ...]) -> Lazy:
    """An extent is repeated only if it is known by now to be 1."""
    if (added := len(shape) - len(lazy.shape)) < 0:
        raise Refusal(f"the shapes do not agree: {len(lazy.shape)} axes do not fit in {len(shape)}")
    for own, wanted in zip(lazy.shape, shape[added:], strict=True):
        if own != 1:
            require_equal(cx, own, wanted)
    if not added and 1 not in lazy.shape:
        return lazy
    inner = reusable(cx, lazy)

    def item(at: Sequence[Integer]) -> Any:
        return inner.item([0 if n == 1 else k for k, n in zip(at[added:], lazy.shape, strict=True)])

    return Lazy(shape, shape, item, unaligned(inner))


def unaligned(*lazies: Lazy) -> tuple[Read, ...]:
    return tuple(Read(view, False) for lazy in lazies for view, _ in lazy.reads)


def reusable(cx: Context, lazy: Lazy) -> Lazy:
    """The same elements, fit to be read many times each."""
    return lazy_of(cx, stored(cx, lazy)) if lazy.is_costly else lazy


def require_equal(cx: Context, a: Integer, b: Integer) -> None:
    if sizes.key_of(cx, a) == sizes.key_of(cx, b):
        return
    if isinstance(a, int) and isinstance(b, int):
        raise Refusal(f"the shapes do not agree: an axis of {a} meets one of {b}")
    advice = ". To repeat a slice of one, write a[:, k, None] for a[:, k : k + 1]"
    parts = "the shapes do not agree: an axis of ", " meets one of ", str(cx.error(advice))
    fail_if(cx, numbers.compare(cx, "!=", a, b), parts, a, b)


def fail_if(cx: Context, condition: Any, texts: Sequence[str], *shown: Integer) -> None:
    """End the launch with a ValueError, which has a number between each two texts."""
    fragments = [x for text in texts for x in (Fragment("", "i64"), Fragment(text))][1:]
    values = [numbers.convert(cx, number, i64) for number in shown]
    is_wrong = numbers.convert(cx, condition, bool_)
    joins.branch(cx, is_wrong, (), lambda: cx.fail(Message("value", fragments), values), dict)


def gather(cx: Context, view: View, indices: AnyArray) -> Lazy:
    """`view[indices]`."""
    type, picks = element_type(cx, indices), lazy_of(cx, indices)
    if type.shape or not type.scalar.is_integer:
        raise Refusal(f"an array that serves as an index holds integers, not {type}: use astype()")
    count = len(picks.shape)

    def item(at: Sequence[Integer]) -> Any:
        first = memory.checked_index(cx, picks.item(at[:count]), view.shape[0])
        return views.element_at(cx, view, [first, *at[count:]]).get(cx)

    shape, bounds = picks.shape + view.shape[1:], picks.bounds + views.bounds_of(view)[1:]
    return Lazy(shape, bounds, item, (*unaligned(picks), Read(view, False)), picks.is_row)


def regrouped(cx: Context, lazy: Lazy, shape: tuple[Integer, ...]) -> Lazy:
    """The same elements in C order, under a shape with as many."""

    def item(at: Sequence[Integer]) -> Any:
        flat: Any = 0
        for position, extent in zip(at, shape, strict=True):
            flat = views.compute(cx, "add", views.compute(cx, "mul", flat, extent), position)
        positions = [flat]
        for extent in lazy.shape[:0:-1]:
            positions[:1] = (numbers.binary(cx, op, positions[0], extent) for op in ("//", "%"))
        return lazy.item(positions[: len(lazy.shape)])

    return Lazy(shape, shape, item, unaligned(lazy), writable=False)


# Storing


def stored(cx: Context, lazy: Lazy) -> ArrayRef | View:
    """A new array with its elements."""
    array = storage.new_array(cx, element_type(cx, lazy), lazy.shape, lazy.bounds)
    calls.call(cx, prelude.assign, [array, lazy])
    if lazy.writable:
        return array
    view = views.view_of(array)
    return replace(view, array=replace(view.array, writable=False))


def settled(cx: Context, value: Any) -> Any:
    """A value that later stores cannot change. The library's helpers store nothing meanwhile."""
    if not isinstance(value, Lazy) or not value.reads or cx.frame.opaque:
        return value
    return as_vector(cx, value, insists=False) or stored(cx, value)


def unaffected_by(cx: Context, target: ArrayRef | View, value: Any) -> Any:
    """`value`, copied if storing it in `target` element by element could change it."""
    if not is_array(value := vector_if_short(cx, value)):
        return value
    lazy, view = lazy_of(cx, value), views.view_of(target)
    reads = lazy.reads if len(lazy.shape) == len(view.shape) else unaligned(lazy)
    return stored(cx, lazy) if any(_is_affected(cx, view, read) for read in reads) else value


def _is_affected(cx: Context, target: View, read: Read) -> bool:
    """Views that differ only in their integer indices are either the same or apart."""
    buffers = target.array.buffer, read.view.array.buffer
    if buffers[0] is not buffers[1]:
        are_given = all(x.space is ir.Space.ARGUMENT and not x.is_temporary for x in buffers)
        return are_given and not cx.options.disjoint
    if target.array is not read.view.array:
        return True
    moving = [along for along, _ in target.axes if along is not None]
    starts = [[sizes.key_of(cx, x.starts[along]) for along in moving] for x in (target, read.view)]
    return not (read.is_aligned and target.axes == read.view.axes and starts[0] == starts[1])


def store(cx: Context, target: ArrayRef | View, value: Any) -> None:
    """`target[...] = value`."""
    value = tensors.numeric(cx, value) if isinstance(value, tuple) else vector_if_short(cx, value)
    is_vector = isinstance(value, Tensor) and len(value.shape) == len(target.shape)
    shape = vector_shape(cx, target, insists=is_vector)
    if shape and len(getattr(value, "shape", shape)) == len(shape):
        vector = (is_array(value) and as_vector(cx, value)) or value
        if not is_array(vector) and getattr(vector, "shape", shape) == shape:
            _store_vector(cx, target, shape, tensors.numeric(cx, vector))
            return
    value = unaffected_by(cx, target, value)
    if is_array(value) or (isinstance(value, Tensor) and not element_type(cx, target).shape):
        source, whole = _with_ones_known(cx, [lazy_of(cx, value), lazy_of(cx, target)])
        source = _broadcast(cx, source, whole.shape)
    else:
        source = Lazy(target.shape, target.shape, lambda _: value)
    calls.call(cx, prelude.assign, [target, source])


def _store_vector(cx: Context, target: ArrayRef | View, shape: tuple[int, ...], value: Any) -> None:
    if place := _as_one_element(cx, target, shape):
        place.set(cx, value)
        return
    positions = itertools.product(*map(range, shape))
    for at, item in zip(positions, tensors.broadcast(value, shape), strict=True):
        views.element_at(cx, views.view_of(target), at).set(cx, item)


@implements(intrinsics.each_index)
def _each_index(cx: Context, array: Any) -> Any:
    known = [extent for extent in map(known_integer, array.shape) if extent is not None]
    if len(known) == len(array.shape) and math.prod(known) <= LONGEST_ROW:
        return tuple(itertools.product(*map(range, known)))
    return Scheduled(Box(tuple(Range(0, extent) for extent in array.shape)), is_parallel=True)


implements(intrinsics.element)(lambda cx, array, index: lazy_of(cx, array).item(index))


@implements(intrinsics.put)
def _put(cx: Context, array: Any, index: Any, value: Any) -> None:
    views.element_at(cx, views.view_of(array), index).set(cx, value)


def as_operand(cx: Context, value: Any) -> AnyArray | Tensor:
    """What a function of a whole array works on."""
    if is_array(value := vector_if_short(cx, value)):
        return value
    if isinstance(value, Tensor | tuple) and isinstance(
        vector := tensors.numeric(cx, value), Tensor
    ):
        return vector
    raise Refusal(f"an array or a vector is needed here, not {describe(value)}")
