"""Where paths of control meet: after an `if`, a loop or an inlined call, and at a loop's head.

What a name holds after a join is described by a *form*: a value in which each scalar that depends
on the path taken is a `Slot`. Every path converts its own scalars to fill the slots, and passes
them as the operands of its jump.
"""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tack.compiler import ir
from tack.compiler.frontend import (
    array_expressions,
    complexes,
    memory,
    numbers,
    records,
    tensors,
    views,
)
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import (
    UNASSIGNED,
    ArrayRef,
    Chosen,
    Complex,
    Fields,
    Instance,
    Lazy,
    Record,
    Refusal,
    Row,
    Tensor,
    Unusable,
    View,
    describe,
    is_array,
    is_literal,
    is_scalar,
    is_truth,
)
from tack.lang.errors import Position
from tack.lang.types import ScalarType, bool_, f64, i32

RESULT = "<result>"
"""The name under which a call's or a conditional expression's value passes through a join."""

_CASE = "<case>"
_UNNAMED = "is one of several arrays: assign it to a name in a statement of its own"
_ARRAYS = Unusable(
    "is a different array on each path, which is possible only for arrays that were made before "
    "the paths parted, and in a loop only if each turn swaps them: copy instead, as in a[:] = b"
)


@dataclass(frozen=True)
class Slot:
    type: ScalarType
    weak: bool = False


class _Edge(NamedTuple):
    body: ir.Body
    position: Position | None
    values: dict[str, Any]


class Join:
    """The end of one construct. Make it before anything inside the construct is evaluated."""

    def __init__(self, cx: Context, construct: ir.Construct, names: Iterable[str]) -> None:
        self.cx = cx
        self.construct = construct
        self.names = list(names)
        self.edges: list[_Edge] = []
        self.birth = ir.Value(bool_).serial

    def arrive(self, values: Mapping[str, Any] | None = None) -> None:
        """End the current body with a jump here, bringing `values`: by default, the locals."""
        cx = self.cx
        if cx.reachable:
            values = cx.frame.names if values is None else values
            brought = {name: values.get(name, UNASSIGNED) for name in self.names}
            if isinstance(self.construct, ir.If) and isinstance(brought.get(RESULT), Lazy):
                brought[RESULT] = array_expressions.vector_if_short(cx, brought[RESULT])
            cx.record(self.edges, _Edge(cx.builder.body, cx.builder.position, brought))
            cx.reachable = False

    def close(self) -> dict[str, Any]:
        """Emit the construct, and give what each name holds after it."""
        cx, construct, builder = self.cx, self.construct, self.cx.builder
        cx.reachable = bool(self.edges)
        if isinstance(construct, ir.Block) and len(self.edges) == 1:
            (edge,) = self.edges
            if edge.body is construct.bodies[0]:
                builder.body += edge.body
                return edge.values
        builder.emit(construct)
        if not self.edges:
            builder.emit(ir.Unreachable(construct))
            return {}
        forms = {
            name: common_form(cx, [edge.values[name] for edge in self.edges], self.birth)
            for name in self.names
        }
        chosen = [
            name for name, form in forms.items() if form is _ARRAYS and self._may_choose(name)
        ]
        cases: dict[tuple[Any, ...], int] = {}
        for edge in self.edges if chosen else ():
            arrays = tuple(edge.values[name] for name in chosen)
            edge.values[_CASE], forms[_CASE] = cases.setdefault(arrays, len(cases)), Slot(i32)
        for edge in self.edges:
            with builder.inside(edge.body):
                jump = builder.emit(ir.Exit(construct, operands=fill(cx, forms, edge.values)))
                jump.position = edge.position
        values = instantiate(forms, construct.results)
        case = values.pop(_CASE, None)
        for name, arrays in zip(chosen, zip(*cases, strict=True), strict=True):
            values[name], cx.has_choices = Chosen(_UNNAMED, case, arrays), True
        return values

    def _may_choose(self, name: str) -> bool:
        arrays = [edge.values[name] for edge in self.edges]
        return all(
            isinstance(x, ArrayRef | View) and _is_visible(x, self.birth) for x in arrays
        ) and (
            self.cx.in_iteration
            or all(views.view_of(x).array.buffer.space is ir.Space.ARGUMENT for x in arrays)
        )


def for_each_case(cx: Context, statement: ast.stmt) -> bool:
    """Translate a statement once for each of the arrays that a name in it may hold, if one may.

    The names that one join has chosen change together, so `a, b = b, a` makes only two cases.
    """
    names = cx.frame.names
    read = (names.get(node.id) for node in ast.walk(statement) if isinstance(node, ast.Name))
    if not (first := next((value for value in read if isinstance(value, Chosen)), None)):
        return False
    chosen = {
        x: held for x, held in names.items() if isinstance(held, Chosen) and held.case is first.case
    }
    changed = [*cx.frame.definition.changed_names(statement), *chosen]
    before, block = {name: names.get(name, UNASSIGNED) for name in changed}, ir.Block(bodies=[[]])
    join = Join(cx, block, before)

    def run(number: int) -> dict[str, Any]:
        names.update(before | {name: held.arrays[number] for name, held in chosen.items()})
        cx.execute([statement])
        join.arrive()
        return {}

    with cx.builder.inside(block.bodies[0]):
        for number in range(1, len(first.arrays)):
            is_this = cx.builder.op("eq", first.case, ir.Const(i32, number))
            branch(cx, is_this, (), functools.partial(run, number), dict)
        run(0)
    names.update(join.close())
    return True


def branch(
    cx: Context, condition: ir.Value, names: Iterable[str], *arms: Callable[[], Mapping[str, Any]]
) -> dict[str, Any]:
    """An `if` with two arms, each of which gives the values that it leaves in `names`."""
    construct = ir.If(operands=[condition], bodies=[[], []])
    join = Join(cx, construct, names)
    for body, arm in zip(construct.bodies, arms, strict=True):
        cx.reachable = True
        with cx.builder.inside(body):
            join.arrive(arm())
    return join.close()


def either(
    cx: Context, condition: bool | ir.Value, a: Callable[[], Any], b: Callable[[], Any]
) -> Any:
    """`a() if condition else b()`, evaluating only the one that is chosen."""
    if isinstance(condition, bool):
        return a() if condition else b()
    return result_of(branch(cx, condition, [RESULT], lambda: {RESULT: a()}, lambda: {RESULT: b()}))


def result_of(joined: Mapping[str, Any]) -> Any:
    result = joined[RESULT]
    if isinstance(result, Unusable) and not isinstance(result, Chosen):
        raise Refusal(f"the result {result.reason}")
    return result


def common_form(cx: Context, values: Sequence[Any], birth: int) -> Any:
    """The form that holds each of `values`. Run-time values from before `birth` stay visible."""
    first = values[0]
    if _is_visible(first, birth) and all(same(first, value) for value in values[1:]):
        return first
    if unusable := next((value for value in values if isinstance(value, Unusable)), None):
        return _ARRAYS if isinstance(unusable, Chosen) else unusable
    if all(is_scalar(value) or isinstance(value, Slot) for value in values):
        return _slot_for(cx, values)
    if all(is_scalar(value) or isinstance(value, Slot | Complex) for value in values):
        slot = _slot_for(
            cx, [part for value in values for part in complexes.parts_of(value)] + [0.0]
        )
        return slot if isinstance(slot, Unusable) else Complex(slot, slot)
    if isinstance(first, Instance | View) and all(_is_alike(first, value) for value in values):
        return _rebuilt(first, common_form(cx, [*map(parts_of, values)], birth))
    if any(isinstance(value, Tensor) for value in values) or all(
        isinstance(x, View) for x in values
    ):
        values = [_as_vector(_form_of_row(cx, value)) for value in values]
        first = values[0]
    if all(isinstance(value, Tensor) and value.shape == first.shape for value in values):
        slot = _slot_for(cx, [item for value in values for item in value.items])
        form = (
            slot if isinstance(slot, Unusable) else Tensor(first.shape, (slot,) * len(first.items))
        )
        return tensors.like(values, form)
    if all(isinstance(value, tuple) and len(value) == len(first) for value in values):
        items = tuple(common_form(cx, column, birth) for column in zip(*values, strict=True))
        named = _like(first, items) if len(set(map(type, values))) == 1 else items
        return next((item for item in items if isinstance(item, Unusable)), named)
    if all(map(is_array, values)):
        return _ARRAYS
    other = next((value for value in values if _describe(value) != _describe(first)), values[-1])
    mixes_ranks = any(map(is_scalar, values)) and any(isinstance(x, Tensor) for x in values)
    return Unusable(
        f"is {_describe(first)} on one path and {_describe(other)} on another: only numbers, "
        "and vectors, matrices or tuples of one shape, can be chosen at run time"
        + (". For a vector of one number, write tack.vec3(0)" if mixes_ranks else "")
    )


def parts_of(value: Complex | Instance | View) -> tuple[Any, ...]:
    """What may differ between two values of one kind."""
    if isinstance(value, Instance):
        return tuple(value.members.values())
    return (value.real, value.imag) if isinstance(value, Complex) else value.starts + value.shape


def _is_alike(a: Instance | View, b: Any) -> bool:
    if isinstance(a, View):
        return isinstance(b, View) and a.array is b.array and a.axes == b.axes
    is_record = isinstance(b, Instance) and records.members_of(b) is not None
    return is_record and a.cls is b.cls and list(a.members) == list(b.members)


def _rebuilt(model: Complex | Instance | View, parts: Any) -> Any:
    if isinstance(parts, Unusable):
        return parts
    if isinstance(model, Instance):
        return Record(model.cls, dict(zip(model.members, parts, strict=True)))
    if isinstance(model, Complex):
        return Complex(*parts)
    count = len(model.starts)
    return replace(model, starts=tuple(parts[:count]), shape=tuple(parts[count:]))


def _form_of_row(cx: Context, value: Any) -> Any:
    """A short row is read as a vector where it meets one, or a row of another array."""
    is_known = is_array(value) and not any(isinstance(extent, Slot) for extent in value.shape)
    if not (is_known and (shape := array_expressions.vector_shape(cx, value))):
        return value
    slot: Any = Slot(array_expressions.element_type(cx, value).scalar)
    return Row(shape, (slot,) * math.prod(shape))


def loosened(cx: Context, form: Any) -> Any:
    """`form` with a slot for each of its literals."""
    if isinstance(form, Tensor):
        return type(form)(form.shape, (_slot_for(cx, form.items),) * len(form.items))
    if isinstance(form, Complex):
        return Complex(*[_slot_for(cx, parts_of(form))] * 2)
    return _slot_for(cx, [form]) if is_literal(form) else form


def fill(cx: Context, forms: Mapping[str, Any], values: Mapping[str, Any]) -> list[ir.Value]:
    """The operands with which a path that holds `values` fills the slots of `forms`."""
    return [x for name, form in forms.items() for x in _fill(cx, form, values.get(name))]


def instantiate(forms: Mapping[str, Any], defined: list[ir.Value]) -> dict[str, Any]:
    """The forms with a new value in each slot. Those values are appended to `defined`."""

    def define(name: str, type: ScalarType) -> ir.Value:
        defined.append(ir.Value(type, name.strip("<>")))
        return defined[-1]

    def build(form: Any, name: str) -> Any:
        match form:
            case Slot(type=type, weak=weak):
                return numbers.picked(type, weak, functools.partial(define, name))
            case Tensor(shape=shape, items=(Slot(), *_) as items):
                return form.__class__(shape, tuple(build(item, name) for item in items))
            case Complex() | Record() | View() if _has_slots(form):
                return _rebuilt(form, build(parts_of(form), name))
            case tuple():
                return _like(form, [build(item, name) for item in form])
        return form

    return {name: build(form, name) for name, form in forms.items()}


def same(a: Any, b: Any) -> bool:
    """Whether two values or forms are interchangeable. 1, 1.0 and True are not."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, Tensor):
        return a.shape == b.shape and same(a.items, b.items)
    if isinstance(a, Complex) or (isinstance(a, Record | View) and _is_alike(a, b)):
        return same(parts_of(a), parts_of(b))
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return repr(a) == repr(b) if is_literal(a) else bool(a == b)


def _fill(cx: Context, form: Any, value: Any) -> Iterator[ir.Value]:
    if isinstance(form, Slot):
        yield numbers.convert(cx, value, form.type)
        if form.weak and form.type is not f64:
            yield numbers.convert(cx, value, f64)
    elif isinstance(form, Tensor):
        yield from _fill(
            cx, form.items, _as_vector(array_expressions.vector_if_short(cx, value)).items
        )
    elif isinstance(form, Complex):
        yield from _fill(cx, parts_of(form), complexes.parts_of(value))
    elif isinstance(form, Record | View):
        yield from _fill(cx, parts_of(form), parts_of(value))
    elif isinstance(form, tuple):
        for inner, item in zip(form, value, strict=True):
            yield from _fill(cx, inner, item)


def _has_slots(form: Any) -> bool:
    if isinstance(form, Complex | Record | View):
        return _has_slots(parts_of(form))
    if isinstance(form, Tensor | tuple):
        return any(map(_has_slots, form.items if isinstance(form, Tensor) else form))
    return isinstance(form, Slot)


def _like(model: tuple[Any, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    """A tuple with the same names as `model`, if that has any."""
    return tuple.__new__(type(model), items)


def _as_vector(value: Any) -> Any:
    """A tuple of numbers serves as a vector where it meets one."""
    is_flat = isinstance(value, tuple) and all(is_scalar(x) or isinstance(x, Slot) for x in value)
    return Tensor((len(value),), value) if is_flat and value else value


def _slot_for(cx: Context, items: Sequence[Any]) -> Any:
    scalars = [_stand_in(item) for item in items]
    if all(map(is_truth, scalars)):
        return Slot(bool_)
    try:
        type = numbers.common_type(cx, scalars, at_join=True)
    except Refusal as refusal:
        return Unusable(f"has different types on the paths that lead here, and {refusal}")
    return Slot(type, numbers.is_weak(cx, scalars))


def _stand_in(form: Any) -> Any:
    return instantiate({"": form}, [])[""]


def _describe(form: Any) -> str:
    return describe(_stand_in(form))


def _is_visible(value: Any, birth: int) -> bool:
    """Whether `value` holds no run-time scalar that was defined after `birth`."""
    if isinstance(value, ir.Value):
        return isinstance(value, ir.Const) or value.serial < birth
    if isinstance(value, tuple):
        return all(_is_visible(item, birth) for item in value)
    if isinstance(value, Record | Fields):
        return _is_visible(tuple(value.members.values()), birth)
    if isinstance(value, Lazy):
        return False
    is_composite = type(value).__module__ == Tensor.__module__ or isinstance(value, memory.Element)
    return not is_composite or _is_visible(tuple(vars(value).values()), birth)
