"""Records: named tuples and frozen dataclasses as values, and the records of structured arrays."""

from __future__ import annotations

import collections
import dataclasses
import difflib
import functools
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

from tack.compiler import ir
from tack.compiler.dependencies import MISSING
from tack.compiler.frontend import array_expressions, calls, memory, objects, tensors, views
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import (
    ArrayRef,
    Fields,
    Instance,
    Lazy,
    Record,
    Refusal,
    Tensor,
    View,
    describe,
    is_array,
)
from tack.lang.decorators import is_record_class
from tack.lang.source import source_of
from tack.lang.types import u8


def members_of(value: Any) -> dict[str, Any] | None:
    """Those of a named tuple or a frozen dataclass."""
    if isinstance(value, Instance) and is_record_class(value.cls):
        return value.members
    names = getattr(value, "_fields", None) if isinstance(value, tuple) else None
    return None if names is None else dict(zip(names, value, strict=True))


def construct(cx: Context, cls: type, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """A field that is annotated with a scalar type converts its value, as a parameter does."""
    fields = cx.dependencies.look_up(cls, "fields", "")
    cx.dependencies.adopt_items(fields)
    parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name, _, _ in fields]
    defaults = {}
    for field in fields[len(args) :]:
        if field[0] not in keywords and field[2] is not MISSING:
            defaults[field[0]] = objects.admit(cx, field[2], field[0], is_constant=True)
    given = calls.bind(cls, Signature(parameters), args, {**keywords, **defaults})
    members = {}
    for name, type, _ in fields:
        value = array_expressions.settled(cx, given[name])
        members[name] = tensors.cast(cx, value, type) if type and value is not None else value
    if issubclass(cls, tuple):
        if "_fields" not in vars(next(base for base in cls.__mro__ if "__new__" in vars(base))):
            raise Refusal(f"{describe(cls)} has its own __new__: move that into a @tack.func")
        return tuple.__new__(cls, members.values())
    record = Record(cls, members)
    if (check := cx.dependencies.look_up(cls, "member", "__post_init__")) is not MISSING:
        if not source_of(check):
            raise Refusal(
                f"the __post_init__ of {describe(cls)} needs @tack.func to run in a kernel"
            )
        calls.call(cx, check, [record])
    return record


@implements(dataclasses.replace)
def _replace(cx: Context, record: Any, /, **changes: Any) -> Any:
    if (members := members_of(record)) is None:
        raise Refusal(
            f"only a named tuple or a frozen dataclass has fields, not {describe(record)}"
        )
    cls = record.cls if isinstance(record, Instance) else type(record)
    return construct(cx, cls, (), {**members, **changes})


# Structured arrays


def field_of(fields: Fields, name: str) -> Any:
    if name not in fields.members:
        near = difflib.get_close_matches(name, fields.members, 1)
        advice = f"is it `{near[0]}`?" if near else f"it has {', '.join(fields.members)}"
        raise Refusal(f"this structured array has no field `{name}`: {advice}")
    return objects.usable(fields.members[name], name)


def subscript(cx: Context, fields: Fields, key: Any) -> Fields:
    """One record, or a slice."""
    if fields.shape is None:
        raise Refusal('a record is indexed by the name of a field, as in p[i]["mass"]')
    members = {name: _part(cx, member, key) for name, member in fields.members.items()}
    model = ArrayRef(ir.Buffer("of records", u8, ir.Space.ARGUMENT), u8, fields.shape)
    found = views.subscript(cx, model, key)
    if isinstance(found, Lazy):
        raise Refusal("records are picked one at a time, or by a slice: loop over the indices")
    return Fields(members, found.shape if isinstance(found, View) else None)


def _part(cx: Context, member: Any, key: Any) -> Any:
    if isinstance(member, Fields):
        return subscript(cx, member, key)
    if not isinstance(member, ArrayRef | View):
        return member
    return views.subscript(cx, member, key)


@functools.lru_cache
def _copy_class(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("record", names, rename=True)


def read(cx: Context, value: Any) -> Any:
    """A copy of a record of a structured array, as a named tuple."""
    if isinstance(value, Fields):
        if value.shape is not None:
            raise Refusal("structured arrays are copied a record at a time: loop over them")
        items = [read(cx, field_of(value, name)) for name in value.members]
        return _copy_class(tuple(value.members))(*items)
    if is_array(value):
        return tensors.numeric(cx, value)
    return value.get(cx) if isinstance(value, memory.Element) else value


def write(cx: Context, target: Fields, value: Any) -> None:
    """A record with the same names is stored by name, and anything else in order, as in NumPy."""
    named = members_of(value)
    if named and named.keys() == target.members.keys():
        items: Any = [named[name] for name in target.members]
    elif named:
        items = [*named.values()]
    else:
        items = tensors.rows(value) if isinstance(value, Tensor) else read(cx, value)
    if not isinstance(items, list | tuple) or len(items) != len(target.members):
        raise Refusal(f"{describe(value)} does not have the fields {', '.join(target.members)}")
    for name, item in zip(target.members, items, strict=True):
        place = field_of(target, name)
        if isinstance(place, Fields):
            write(cx, place, item)
        elif isinstance(place, ArrayRef | View):
            array_expressions.store(cx, place, item)
        else:
            place.set(cx, item)
