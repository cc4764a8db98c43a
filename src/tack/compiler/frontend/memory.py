"""Arrays and scratch: offsets, bounds checks, loads, stores and atomics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import numbers, tensors
from tack.compiler.frontend.context import Context, Phase, implements
from tack.compiler.frontend.values import ArrayRef, Refusal, Tensor, describe, known_integer
from tack.lang import intrinsics
from tack.lang.types import ElementType, bool_, element_type, i64, shaped

MAX_SCRATCH_BYTES = 256 * 1024
"""The most scratch that one iteration may have. It lives on a thread's stack."""

_DECLARED_RULE = "scratch and shared memory can only be used"


@dataclass(frozen=True)
class Element:
    """A place in memory: an element of an array, or a row or component of one."""

    array: ArrayRef
    offset: ir.Value
    shape: tuple[int, ...]
    indices: tuple[ir.Value, ...]

    def get(self, cx: Context) -> Any:
        if self.array.buffer.space is not ir.Space.ARGUMENT:
            require_iteration(cx, _DECLARED_RULE)
        items = cx.builder.load(self.array.buffer, self.offset, math.prod(self.shape), self.indices)
        return self.from_memory(cx, items)

    def from_memory(self, cx: Context, items: Sequence[ir.Value]) -> Any:
        type = self.array.element.scalar
        return tensors.make(cx, self.shape, [numbers.convert(cx, item, type) for item in items])

    def set(self, cx: Context, value: Any) -> None:
        cx.builder.store(
            self.array.buffer, self.offset, *self.to_write(cx, value), indices=self.indices
        )

    def to_write(self, cx: Context, value: Any) -> list[ir.Value]:
        """The scalars that `value` puts here, if this place may be written."""
        buffer, type = self.array.buffer, self.array.element.scalar
        is_argument = buffer.space is ir.Space.ARGUMENT
        require_iteration(cx, "arrays can only be written" if is_argument else _DECLARED_RULE)
        if not self.array.writable:
            raise ValueError(str(cx.error(f"{buffer.name} is read-only, but the kernel writes it")))
        if is_argument:
            cx.record(cx.written, buffer.slot)
        value = tensors.numeric(cx, value)
        if tensors.shape_of(value) not in ((), self.shape):
            held = shaped(self.shape, type)
            raise Refusal(
                f"the shapes do not agree: {describe(value)} cannot be stored in {buffer.name}, "
                f"which takes {held} here"
            )
        items = [numbers.convert(cx, item, type) for item in tensors.broadcast(value, self.shape)]
        return [numbers.convert(cx, item, buffer.type) for item in items]

    def part(self, cx: Context, index: int | ir.Value) -> Element:
        """One row or component, by an index that has been checked."""
        step = numbers.apply(cx, "mul", i64, index, math.prod(self.shape[1:]))
        indices = *self.indices, numbers.convert(cx, index, i64)
        return Element(self.array, cx.builder.op("add", self.offset, step), self.shape[1:], indices)


def element_at(cx: Context, array: ArrayRef, key: Any) -> Element:
    indices = index_list(key)
    if len(indices) != len(array.shape):
        raise Refusal(
            f"{describe(array)} has {len(array.shape)} dimension(s), and takes one index for "
            f"each, not {len(indices)}"
            + (": components take their own, as in a[i][k]" if array.element.shape else "")
        )
    offset: ir.Value = ir.Const(i64, 0)
    positions = []
    for axis, (index, extent) in enumerate(zip(indices, array.shape, strict=True)):
        positions.append(numbers.convert(cx, checked_index(cx, index, extent), i64))
        scaled = numbers.apply(cx, "mul", i64, offset, extent) if axis else offset
        offset = numbers.apply(cx, "add", i64, scaled, positions[-1])
    offset = numbers.apply(cx, "mul", i64, offset, array.element.size)
    return Element(array, offset, array.element.shape, tuple(positions))


def index_list(key: Any) -> Sequence[Any]:
    """The indices in a subscript: one integer, a tuple of them, or a vector."""
    if isinstance(key, Tensor):
        return tensors.rows(key)
    return key if isinstance(key, tuple) else [key]


@implements(intrinsics.check_index)
def checked_index(cx: Context, index: Any, extent: Any) -> int | ir.Value:
    position = numbers.as_index(cx, index, "an index")
    size = numbers.as_index(cx, extent, "an extent")
    if isinstance(position, int) and isinstance(size, int):
        if not -size <= position < size:
            raise Refusal(f"index {position} is out of bounds for extent {size}")
        return position % size
    is_checked, written = cx.is_checked, position
    if isinstance(position, int) and position < 0:
        position = numbers.apply(cx, "add", i64, size, position)
    if not (is_checked or cx.options.debug):
        return position
    operands = [numbers.convert(cx, x, i64) for x in (position, size, written)]
    calls, wraps, result = cx.error("").positions, is_checked and position is written, ir.Value(i64)
    cx.builder.emit(ir.Index(calls, wraps, operands=operands, results=[result]))
    return result


def require_iteration(cx: Context, rule: str) -> None:
    if cx.phase is not Phase.INSIDE:
        raise Refusal(f"{rule} inside the parallel loop, not {cx.phase.value} it")


def as_element_type(dtype: Any) -> ElementType:
    try:
        return element_type(dtype)
    except (TypeError, ValueError):
        raise Refusal(f"a type such as tack.f32 is needed here, not {describe(dtype)}") from None


def declare(space: ir.Space, dtype: Any, size: Any) -> ArrayRef:
    """New scratch or shared memory."""
    element = as_element_type(dtype)
    shape = tuple(known_integer(extent) or 0 for extent in index_list(size))
    if min(shape, default=0) < 1:
        raise Refusal(
            f"the size of a {space.value} array must be a positive constant: see tack.constant"
        )
    count = math.prod(shape) * element.size
    buffer = ir.Buffer(space.value, element.scalar.stored, space, size=count)
    return ArrayRef(buffer, element, shape)


@implements(intrinsics.local_array)
def _local_array(cx: Context, dtype: Any, size: Any) -> ArrayRef:
    array = declare(ir.Space.SCRATCH, dtype, size)
    cx.builder.emit(ir.Clear(array.buffer))
    return array


def _atomic(cx: Context, opcode: str, array: Any, index: Any, *values: Any) -> Any:
    if not isinstance(array, ArrayRef):
        raise Refusal(
            f"an atomic takes an array, an index and a value, not {describe(array)} first"
        )
    if opcode in ("or", "xor") and array.buffer.type.is_float:
        held = f"{describe(array)} holds {array.element}"
        raise Refusal(f"atomic_{opcode} needs integers, but {held}")
    if opcode == "add" and array.element.scalar is bool_:
        opcode = "or"  # As in NumPy, and a byte that counted would wrap to false.
    place = element_at(cx, array, index)
    old = []
    for k, items in enumerate(zip(*[place.to_write(cx, value) for value in values], strict=True)):
        old.append(ir.Value(array.buffer.type))
        offset = numbers.apply(cx, "add", i64, place.offset, k)
        cx.builder.emit(
            ir.Atomic(
                array.buffer,
                opcode,
                indices=place.indices,
                operands=[offset, *items],
                results=old[-1:],
            )
        )
    return place.from_memory(cx, old)


def _register_atomic(opcode: str) -> None:
    @implements(getattr(intrinsics, f"atomic_{opcode}"))
    def update(cx: Context, array: Any, index: Any, value: Any) -> Any:
        return _atomic(cx, opcode, array, index, value)


for _opcode in ("add", "min", "max", "or", "xor", "exchange"):
    _register_atomic(_opcode)


@implements(intrinsics.atomic_cas)
def _compare_and_swap(cx: Context, array: Any, index: Any, expected: Any, value: Any) -> Any:
    return _atomic(cx, "cas", array, index, expected, value)


@implements(intrinsics.prefetch)
def _prefetch(cx: Context, array: Any, index: Any) -> None:
    if isinstance(array, ArrayRef) and cx.options.prefetches:
        offset = numbers.apply(cx, "mul", i64, index, array.element.size)
        cx.builder.emit(ir.Prefetch(array.buffer, operands=[offset]))
