"""From a call's specs to the values that its parameters and outside names hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from types import MethodType
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import sizes, tensors
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    ArrayRef,
    Closure,
    Complex,
    Fields,
    HeldText,
    Instance,
    Method,
    Unusable,
    Weak,
)
from tack.compiler.signature import ArraySpec, Captures, NumberSpec, Records, Spec, type_in
from tack.lang.decorators import is_device_class
from tack.lang.types import ScalarType, bool_, i64


class Arguments:
    """Takes the specs in the order of the flat list.

    Attributes:
        slots: How much of that list has been taken.
        integers: The outside names that hold integers or truth values.
    """

    def __init__(self, cx: Context, pinned: set[str]) -> None:
        self.cx, self.pinned, self.slots = cx, pinned, 0
        self.integers: list[str] = []
        self._types: list[tuple[tuple[int, str] | None, ScalarType | None]] = []
        self._member: tuple[int, str] | None = None

    def types_in_use(self) -> set[ScalarType | None]:
        """Those of the data, but for what is in the attributes that the kernel has not read."""
        return {
            type for member, type in self._types if not member or member in self.cx.members_read
        }

    def take(self, name: str, spec: Spec, *, is_outside: bool = False) -> Any:
        self._types.append((self._member, type_in(spec)))
        match spec:
            case NumberSpec(is_text=True):
                return HeldText(self._param(i64, name).slot)
            case NumberSpec():
                return self._number(name, spec, is_outside)
            case ArraySpec():
                return self._array(name, spec)
            case ("tuple", *items):
                parts = self.items(name, items, is_outside=is_outside)
                return tensors.stack_if_regular(self.cx, parts)
            case ("object", cls, names, *specs):
                return self._object(name, cls, dict(zip(names, specs, strict=True)), is_outside)
            case ("refused", _, reason):
                return Unusable(reason)
        return spec[1]

    def items(self, name: str, specs: Sequence[Spec], *, is_outside: bool) -> list[Any]:
        return [self.take(f"{name}[{k}]", x, is_outside=is_outside) for k, x in enumerate(specs)]

    def _param(self, type: ScalarType, name: str) -> ir.Param:
        self.cx.function.arguments.append(param := ir.Param(type, name, self.slots))
        self.slots += 1
        return param

    def _number(self, name: str, spec: NumberSpec, is_outside: bool) -> Any:
        number = self._param(spec.type, name)
        if is_outside and spec.type in (i64, bool_):
            self.integers.append(whole := name.partition("[")[0])
            if whole in self.pinned:
                value = sizes.pin(self.cx, ["slot", number.slot])
                return bool(value) if spec.type is bool_ else value
        if is_outside and (spec.weak or spec.is_python):
            self.cx.outside.add(number)
        return Weak(number, number) if spec.weak else number

    def _array(self, name: str, spec: ArraySpec) -> ArrayRef:
        stored, space = spec.element.scalar.stored, ir.Space.ARGUMENT
        buffer = ir.Buffer(name, stored, space, self.slots, small=spec.small, grain=spec.grain)
        self.slots += 2
        shape = tuple(self._param(i64, f"{name}.shape{axis}") for axis in range(spec.ndim))
        self.cx.shapes.append(shape)
        self.cx.function.extents.update(shape)
        if spec.strides is None:
            return ArrayRef(buffer, spec.element, shape, spec.writable)
        first = self._param(i64, f"{name}.first")
        given = [self._param(i64, f"{name}.stride{axis}") for axis in range(spec.ndim)]
        strides = tuple(known or x for known, x in zip(spec.strides, given, strict=True))
        return ArrayRef(buffer, spec.element, shape, spec.writable, strides, first)

    def _object(self, name: str, cls: type, specs: dict[str, Spec], is_outside: bool) -> Any:
        is_outside = cls is Captures or (is_outside and cls is complex)
        members: dict[str, Any] = {}
        outer, is_object = self._member, is_device_class(cls) and not issubclass(cls, tuple)
        for member, spec in specs.items():
            self._member = (id(members), member) if is_object else outer
            members[member] = self.take(f"{name}.{member}", spec, is_outside=is_outside)
        self._member = outer
        if cls is Records:
            return _records(members)
        if cls is Captures:
            return Closure(members.pop(""), members)
        if issubclass(cls, tuple):
            return tensors.stack_if_regular(self.cx, list(members.values()), cls)
        made: Any = {MethodType: Method, complex: Complex}.get(cls)
        return made(*members.values()) if made else Instance(cls, members)


def _records(members: dict[str, Any]) -> Fields | Unusable:
    """The fields all take the first one's shape, so one check serves all."""
    shapes = [x.shape for x in members.values() if isinstance(x, ArrayRef | Fields)]
    if not shapes:
        return Unusable("has no field that holds numbers")
    fields: Fields = _with_shape(Fields(members, shapes[0]), shapes[0], object())
    return fields


def _with_shape(member: Any, shape: Any, records: object) -> Any:
    """A field's own axes follow the array's, as in NumPy."""
    if isinstance(member, Fields):
        return Fields({k: _with_shape(x, shape, records) for k, x in member.members.items()}, shape)
    if not isinstance(member, ArrayRef):
        return member
    member.buffer.records, own = records, member.element.shape
    steps = [math.prod(own[k + 1 :]) * member.buffer.pieces for k in range(len(own))]
    strides = *(member.strides or ()), *steps
    element, whole = member.element.scalar, shape + member.shape[len(shape) :] + own
    return replace(member, element=element, shape=whole, strides=strides)
