"""Elements in memory: offsets, bounds checks, loads, stores and atomics."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import complexes, numbers, tensors, views
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import (
    ArrayRef,
    Complex,
    Indices,
    Integer,
    Refusal,
    Scalar,
    Tensor,
    View,
    describe,
    is_array,
    is_float,
)
from tack.compiler.ir.opcodes import ATOMICS
from tack.lang import intrinsics
from tack.lang.types import ElementType, RecordType, bool_, element_type, i64, shaped

_SHARED_RULE = "shared memory can only be used"
_ATOMICS = {id(getattr(intrinsics, f"atomic_{opcode}")): opcode for opcode in ATOMICS}


@dataclass(frozen=True)
class Element:
    """A place in memory: an element of an array, or a row or component of one."""

    array: ArrayRef
    offset: ir.Value
    type: ElementType
    indices: tuple[ir.Value, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.type.shape

    def get(self, cx: Context) -> Any:
        if self.array.buffer.space is ir.Space.SHARED:
            require_iteration(cx, _SHARED_RULE)
        items = cx.builder.load(self.array.buffer, self.offset, scalars_in(self.type), self.indices)
        return self.from_memory(cx, items)

    def from_memory(self, cx: Context, items: Sequence[ir.Value]) -> Any:
        type = self.type.scalar
        if type.is_complex:
            return Complex(*items)
        return tensors.make(cx, self.shape, [numbers.convert(cx, item, type) for item in items])

    def set(self, cx: Context, value: Any) -> None:
        cx.builder.store(
            self.array.buffer, self.offset, *self.to_write(cx, value), indices=self.indices
        )

    def to_write(self, cx: Context, value: Any) -> list[ir.Value]:
        """The scalars that `value` puts here, if this place may be written."""
        buffer, type = self.array.buffer, self.type.scalar
        if buffer.space is ir.Space.SHARED:
            require_iteration(cx, _SHARED_RULE)
        if not self.array.writable:
            raise ValueError(str(cx.error(f"{buffer.name} is read-only, but the kernel writes it")))
        if buffer.space is ir.Space.ARGUMENT and not buffer.is_temporary:
            cx.record(cx.written, buffer.slot)
        if is_array(value) and not self.shape:
            raise Refusal(
                f"a number is needed here, not {describe(value)}: index it to get an element"
                + ", as in a[()]" * (not value.shape)
            )
        if type.is_complex and isinstance(value, Scalar | Complex):
            return [numbers.convert(cx, part, type.real) for part in complexes.parts_of(value)]
        value = tensors.numeric(cx, value)
        if tensors.shape_of(value) not in ((), self.shape):
            raise Refusal(
                f"the shapes do not agree: {describe(value)} cannot be stored in {buffer.name}, "
                f"which takes {self.type} here"
            )
        items = [numbers.convert(cx, item, type) for item in tensors.broadcast(value, self.shape)]
        return [numbers.convert(cx, item, buffer.type) for item in items]

    def part(self, cx: Context, index: Integer) -> Element:
        """One row or component, or a complex number's part, by an index that has been checked."""
        type, buffer = shaped(self.shape[1:], self.type.scalar.real), self.array.buffer
        step = numbers.apply(cx, "mul", i64, index, type.size * buffer.pieces)
        indices = *self.indices, numbers.convert(cx, index, i64)
        return Element(self.array, cx.builder.op("add", self.offset, step), type, indices)


def scalars_in(type: ElementType) -> int:
    return type.size << type.scalar.is_complex


def element_at(cx: Context, array: ArrayRef, positions: Iterable[Integer]) -> Element:
    """The element at positions that are known to be in range, one for each axis."""
    offset, indices = numbers.convert(cx, array.first, i64), []
    for axis, position in enumerate(positions):
        indices.append(term := numbers.convert(cx, position, i64))
        if array.strides is not None:
            term = numbers.apply(cx, "mul", i64, term, array.strides[axis])
        elif axis:
            offset = numbers.apply(cx, "mul", i64, offset, array.shape[axis])
        offset = numbers.apply(cx, "add", i64, offset, term)
    if array.strides is None:
        offset = numbers.apply(cx, "mul", i64, offset, scalars_in(array.element))
    return Element(array, offset, array.element, tuple(indices))


def index_list(key: Any) -> Sequence[Any]:
    """The indices in a subscript: one integer, a vector, or a tuple of either."""
    if isinstance(key, Tensor):
        return tensors.rows(key)
    if not isinstance(key, tuple):
        return [key]
    return [
        x
        for item in key
        for x in (index_list(item) if isinstance(item, Tensor | Indices) else [item])
    ]


@implements(intrinsics.check_index)
def checked_index(cx: Context, index: Any, extent: Any) -> int | ir.Value:
    if is_float(index):
        raise Refusal(
            "an index must be an integer, not a float: convert it with int(). A loop over an array "
            "gives its values, so for its indices loop over range(len(a))"
        )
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
    if not cx.in_iteration:
        raise Refusal(f"{rule} inside the parallel loop")


def as_element_type(dtype: Any) -> ElementType:
    try:
        if isinstance(element := element_type(dtype), RecordType):
            raise Refusal("a kernel cannot make a structured array: pass it as an argument")
        return element
    except (TypeError, ValueError):
        raise Refusal(f"a type such as tack.f32 is needed here, not {describe(dtype)}") from None


def _atomic(cx: Context, opcode: str, array: Any, index: Any, *values: Any) -> Any:
    if not isinstance(array, ArrayRef | View):
        raise Refusal(
            f"an atomic takes an array, an index and a value, not {describe(array)} first"
        )
    place = views.subscript(cx, array, index)
    if not isinstance(place, Element):
        raise Refusal(f"an atomic takes one integer for each axis of {describe(array)}")
    return update_atomically(cx, opcode, place, values)


def atomic_on_element(callee: object, call: ast.Call) -> str | None:
    """The opcode, if this is an atomic that is written as `atomic_add(a[i], value)`."""
    if not (opcode := _ATOMICS.get(id(callee))):
        return None
    is_plain = not (call.keywords or any(isinstance(x, ast.Starred) for x in call.args))
    return opcode if is_plain and len(call.args) == 1 + ATOMICS[opcode] else None


def update_atomically(cx: Context, opcode: str, place: Element, values: Sequence[Any]) -> Any:
    array, buffer = place.array, place.array.buffer
    if opcode in ("or", "xor") and buffer.type.is_float:
        raise Refusal(f"atomic_{opcode} needs integers, but {describe(array)} holds {place.type}")
    if opcode != "add" and place.type.scalar.is_complex:
        raise Refusal(f"atomic_{opcode} does not work on complex numbers: only atomic_add does")
    if opcode == "add" and place.type.scalar is bool_:
        opcode = "or"  # As in NumPy, and a byte that counted would wrap to false.
    old = []
    for k, items in enumerate(zip(*[place.to_write(cx, value) for value in values], strict=True)):
        old.append(ir.Value(buffer.type))
        offset = numbers.apply(cx, "add", i64, place.offset, k)
        cx.builder.emit(
            ir.Atomic(
                buffer,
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
