"""Places: what names, subscripts and attributes refer to, for reading and for assigning."""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from tack.compiler import ir
from tack.compiler.frontend import (
    array_expressions,
    calls,
    memory,
    numbers,
    objects,
    records,
    sizes,
    tensors,
    views,
)
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    AnyArray,
    ArrayRef,
    Complex,
    Fields,
    Indices,
    Instance,
    Lazy,
    Method,
    Refusal,
    Row,
    Scalar,
    Tensor,
    View,
    describe,
    known_integer,
)
from tack.lang.errors import IN_ORDER
from tack.lang.host_vectors import component_indices
from tack.lang.types import TensorType, bool_

_PARTS = ast.Subscript | ast.Attribute
_SHAPED = memory.Element | Tensor | View | ArrayRef


class Place(Protocol):
    def get(self, cx: Context) -> Any: ...
    def set(self, cx: Context, value: Any) -> None: ...


@dataclass
class Name:
    name: str

    def get(self, cx: Context) -> Any:
        return objects.read_name(cx, self.name)

    def set(self, cx: Context, value: Any) -> None:
        frame, name = cx.frame, self.name
        if name in frame.shared:
            raise Refusal(
                f"`{name}` is bound before the parallel loop, whose iterations run in any order, "
                f"so it can only be reduced: `{name} += e`, `{name} = min({name}, e)` or `max`. "
                + IN_ORDER
            )
        if name not in frame.names and name not in frame.definition.locals:
            raise Refusal(f"`{name}` is a constant: copy it to a local before changing it")
        value = array_expressions.settled(cx, value)
        if isinstance(value, ir.Value) and not value.name:
            value.name = name
        elif isinstance(value, ArrayRef | View):
            buffer = views.view_of(value).array.buffer
            buffer.name = name if buffer.name == buffer.space.value else buffer.name
        frame.names[name] = value


@dataclass
class _Temporary:
    """A value that is stored nowhere that a kernel could change."""

    value: Any
    why_fixed: str = "this is a temporary value: assign it to a name first"

    def get(self, cx: Context) -> Any:
        return self.value

    def set(self, cx: Context, value: Any) -> None:
        raise Refusal(self.why_fixed)


@dataclass
class _Holder:
    value: Tensor

    def get(self, cx: Context) -> Any:
        return self.value

    def set(self, cx: Context, value: Any) -> None:
        self.value = value


@dataclass
class _Component:
    """A number or row of `tensor`, which was read from `whole`. Setting it rewrites the whole."""

    whole: Place
    tensor: Tensor
    index: int | ir.Value

    def get(self, cx: Context) -> Any:
        return tensors.take(cx, self.tensor, self.index)

    def set(self, cx: Context, value: Any) -> None:
        self.whole.set(cx, tensors.replaced(cx, self.tensor, self.index, value))


@dataclass
class _Swizzle:
    """Several components of a vector, such as `v.zy`."""

    whole: Place
    vector: Any
    indices: list[int]

    def get(self, cx: Context) -> Any:
        parts = [_subscript(cx, self.whole, self.vector, k) for k in self.indices]
        return tensors.like([self.vector], tensors.stack(cx, [part.get(cx) for part in parts]))

    def set(self, cx: Context, value: Any) -> None:
        if len(set(self.indices)) < len(self.indices):
            raise Refusal("a component cannot be assigned twice at once: name each one only once")
        items, vector = (
            tensors.broadcast(tensors.numeric(cx, value), (len(self.indices),)),
            self.vector,
        )
        for index, item in zip(self.indices, items, strict=True):
            if isinstance(vector, Tensor):
                vector = tensors.replaced(cx, vector, index, item)
            else:
                _subscript(cx, self.whole, vector, index).set(cx, item)
        if isinstance(vector, Tensor):
            self.whole.set(cx, vector)


@dataclass
class _Region:
    """A view of an array, or a record or field of a structured one. Reading it copies nothing."""

    region: ArrayRef | View | Fields

    def get(self, cx: Context) -> Any:
        return self.region

    def set(self, cx: Context, value: Any) -> None:
        if isinstance(self.region, Fields):
            records.write(cx, self.region, value)
        else:
            array_expressions.store(cx, self.region, value)


@dataclass
class _Masked:
    array: ArrayRef | View
    mask: Any

    def get(self, cx: Context) -> Any:
        raise Refusal(
            "a mask cannot pick elements to read: write np.where(mask, a, b), or "
            "np.where(mask, a, 0).sum() and mask.sum() in one expression, or test in a loop"
        )

    def set(self, cx: Context, value: Any) -> None:
        if not isinstance(value, Scalar | Complex) or len(self.mask.shape) != len(self.array.shape):
            raise Refusal(
                "only a number goes to a whole array's mask: write a[:] = np.where(mask, b, a)"
            )
        kept = tensors.cast(cx, value, array_expressions.element_type(cx, self.array).scalar)
        array_expressions.store(
            cx, self.array, calls.call(cx, np.where, [self.mask, kept, self.array])
        )


def _is_mask(cx: Context, key: Any) -> bool:
    return isinstance(key, AnyArray | Row) and array_expressions.element_type(cx, key) is bool_


def _place_of(found: Any) -> Place:
    if isinstance(found, Lazy):
        return _Temporary(found, "elements that an array picks cannot be assigned: write a loop")
    return found if isinstance(found, memory.Element) else _Region(found)


@dataclass
class _Item:
    instance: Instance
    key: Any

    def get(self, cx: Context) -> Any:
        return objects.special_method(cx, self.instance, "__getitem__", self.key)

    def set(self, cx: Context, value: Any) -> None:
        objects.special_method(cx, self.instance, "__setitem__", self.key, value)


def locate(cx: Context, node: ast.expr) -> Place:
    """Evaluate the operands of a name, subscript or attribute, but do not read it yet."""
    if isinstance(node, ast.Name):
        return Name(node.id)
    place: Place = cx.evaluate(node, locate_here)
    return place


def item(cx: Context, container: Any, key: Any) -> Any:
    """`container[key]`."""
    return _subscript(cx, _Temporary(container), container, key).get(cx)


def only_part(cx: Context, shape: tuple[int, ...], key: Any, value: Any) -> Tensor:
    """A vector or matrix that has `value` at `key`, and zeros elsewhere."""
    holder = _Holder(Tensor(shape, (0,) * math.prod(shape)))
    _subscript(cx, holder, holder.value, key).set(cx, value)
    return holder.value


def locate_here(cx: Context, node: ast.expr) -> Place:
    """The same, for the node that is being evaluated."""
    if isinstance(node, ast.Name):
        return Name(node.id)
    if not isinstance(node, _PARTS):
        return _Temporary(cx.evaluate(node))
    owner = locate(cx, node.value)
    # Part of an element is reached by its address, without loading the rest.
    in_memory = isinstance(owner, memory.Element) and bool(owner.shape)
    is_complex = isinstance(owner, memory.Element) and owner.type.scalar.is_complex
    if is_complex and (part := getattr(node, "attr", "")) in ("real", "imag"):
        return owner.part(cx, int(part == "imag"))  # type: ignore[attr-defined, no-any-return]
    value = owner if in_memory else _read(cx, node.value, owner)
    if isinstance(node, ast.Subscript):
        return _subscript(cx, owner, value, cx.evaluate(node.slice))
    if isinstance(value, Indices):
        value = tensors.numeric(cx, value)
    if isinstance(value, _SHAPED) and len(value.shape) == 1:
        indices, size = component_indices(node.attr), value.shape[0]
        if indices and not (isinstance(size, int) and max(indices) >= size):
            if indices[1:]:
                return _Swizzle(owner, value, indices)
            return _subscript(cx, owner, value, indices[0])
    if isinstance(value, Fields):
        if node.attr == "copy" and node.attr not in value.members:
            return _Temporary(Method(np.copy, value))
        if value.shape is None or node.attr not in ("shape", "size", "ndim"):
            return _place_of(records.field_of(value, node.attr))
        value = Lazy(value.shape, value.shape, tuple)
    found = objects.attribute(cx, owner.get(cx) if in_memory else value, node.attr)
    advice = "keep it in an array"
    if records.members_of(value):
        advice = f"make another record, with ._replace({node.attr}=...) or dataclasses.replace"
    return _Temporary(found, f"a kernel cannot assign to `.{node.attr}`: {advice}")


def _read(cx: Context, node: ast.expr, place: Place) -> Any:
    if isinstance(place, _Temporary):
        return place.value
    return cx.evaluate(node, None if isinstance(place, Name) else lambda cx, _: place.get(cx))


def _known_item(cx: Context, items: tuple[Any, ...], key: Any) -> int | None:
    """Only numbers can be picked at run time, so the index of anything else is compiled in."""
    if known_integer(key) is not None or all(isinstance(x, Scalar | Tensor | tuple) for x in items):
        return known_integer(key)
    formula = sizes.formula_of(cx, numbers.as_index(cx, key, "an index"))
    if formula is None:
        raise Refusal(
            f"the index of {describe(items[0])} in a tuple must be a constant or an argument: "
            "loop over the tuple itself, or choose with an `if`"
        )
    return sizes.pin(cx, formula)


def _pinned(cx: Context, part: slice, size: int) -> range | None:
    """The positions in a slice, if its bounds come from the call's integers."""
    bounds: list[int | None] = []
    for bound in part.start, part.stop, part.step:
        index = None if bound is None else numbers.as_index(cx, bound, "a bound of a slice")
        if (
            formula := None if index is None else sizes.formula_of(cx, index)
        ) is None and bound is not None:
            return None
        bounds.append(None if formula is None else sizes.pin(cx, formula))
    return range(size)[slice(*bounds)] if bounds[2] != 0 else None


def _constant(part: slice) -> slice:
    bounds = part.start, part.stop, part.step
    if any(bound is not None and known_integer(bound) is None for bound in bounds):
        raise Refusal("a slice of a vector or a tuple needs constant bounds: loop over a range")
    if known_integer(part.step) == 0:
        raise Refusal("the step of a slice must not be zero")
    return slice(*map(known_integer, bounds))


def _subscript(cx: Context, owner: Place, value: Any, key: Any) -> Place:
    match value:
        case ArrayRef() | View() if _is_mask(cx, key):
            return _Masked(value, key)
        case ArrayRef() | View():
            return _place_of(views.subscript(cx, value, key))
        case Lazy():
            whole = array_expressions.as_vector(cx, value, insists=False)
            return _Temporary(item(cx, whole or array_expressions.stored(cx, value), key))
        case Fields() if isinstance(key, str):
            return _place_of(records.field_of(value, key))
        case Fields():
            return _Region(records.subscript(cx, value, key))
        case tuple() if isinstance(key, str) and key in getattr(value, "_fields", ()):
            return _Temporary(getattr(value, key), "a copy of a record cannot be changed")
        case Row(shape=(size,)) if isinstance(key, slice) and (picked := _pinned(cx, key, size)):
            return _Swizzle(owner, value, [*picked])
        case Row() if any(x is None or isinstance(x, slice) for x in memory.index_list(key)):
            copy = replace(array_expressions.lazy_of(cx, value), writable=False)
            return _subscript(cx, owner, array_expressions.stored(cx, copy), key)
        case tuple() if isinstance(key, slice):
            return _Temporary(value[_constant(key)], "a tuple cannot be changed")
        case Tensor(shape=(size,)) | memory.Element(type=TensorType(shape=(size,))) if isinstance(
            key, slice
        ):
            return _Swizzle(owner, value, [*range(size)[_constant(key)]])
        case Instance():
            return _Item(value, key)
        case tuple():
            if (known := _known_item(cx, value, key)) is None:
                chosen = item(cx, tensors.numeric(cx, value), key)
            else:
                memory.checked_index(cx, known, len(value))
                chosen = objects.usable(value[known], f"item {known}")
            return _Temporary(chosen, "a tuple cannot be changed: use a vector, as in [x, y]")
        case Tensor() | memory.Element():
            indices = memory.index_list(key)
            if not 0 < len(indices) <= len(value.shape):
                raise Refusal(f"this takes up to {len(value.shape)} indices, not {len(indices)}")
            index = memory.checked_index(cx, indices[0], value.shape[0])
            if isinstance(value, memory.Element):
                part = value.part(cx, index)
                return _subscript(cx, part, part, indices[1]) if indices[1:] else part
            row = _Component(owner, value, index)
            return _subscript(cx, row, row.get(cx), indices[1]) if indices[1:] else row
    raise Refusal(f"{describe(value)} cannot be indexed")
