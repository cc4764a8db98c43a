"""A parallel loop, and what its iterations may do with the locals around it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import (
    calls,
    expressions,
    extremes,
    iteration,
    memory,
    numbers,
    reductions,
    storage,
    workgroups,
)
from tack.compiler.frontend.context import Context, LoopScope, Workgroup, implements
from tack.compiler.frontend.joins import Join
from tack.compiler.frontend.syntax import changed_in_place
from tack.compiler.frontend.values import (
    ArrayRef,
    Complex,
    Refusal,
    Tensor,
    Unusable,
    is_array,
    is_scalar,
)
from tack.lang import intrinsics
from tack.lang.errors import IN_ORDER
from tack.lang.types import TensorType, i64, u32

_PRIVATE = Unusable("belongs to one iteration: to get a value out of the loop, reduce it")
_CARRIED = Unusable(
    "is a parameter that the parallel loop also assigns, but iterations run in any order, so none "
    f"can pass a value to the next. For a private value, use another name. {IN_ORDER}"
)
_ASSIGNED = Unusable(
    "is bound before the parallel loop and assigned in it, but iterations run in any order, so it "
    f"can only be reduced: by `+=`, or by assigning its `min` or `max` with a value. {IN_ORDER}"
)


def parallel_loop(cx: Context, node: ast.For, iterable: Any) -> None:
    builder, frame, outer_group = cx.builder, cx.frame, cx.group
    domain = iteration.domain_of(cx, node.iter, iterable)
    counts = [numbers.convert(cx, count, i64) for count in domain.counts]
    loop = ir.Parallel(operands=counts, arguments=[ir.Value(i64) for _ in counts], bodies=[[]])
    before, ends = dict(frame.names), Join(cx, loop, ())
    cx.in_iteration, cx.group, cx.state = True, Workgroup(), ()
    frame.loops.append(LoopScope(None, ends))
    try:
        _share_locals(cx, node, loop)
        entered = dict(frame.names)
        with builder.inside(loop.bodies[0]):
            expressions.assign(cx, node.target, domain.item(loop.arguments))
            cx.execute(node.body)
            ends.arrive()
        if cx.state:
            _start_state(cx, loop)
        fresh = storage.declared_outside(cx, loop, ir.Space.SCRATCH)
        loop.bodies[0][:0] = [ir.Clear(buffer, position=builder.position) for buffer in fresh]
        workgroups.regroup(cx, loop)
        kept = frame.shared
    finally:
        frame.loops.pop()
        cx.in_iteration, cx.group, frame.shared = False, outer_group, frozenset()
    ends.close()

    rebound = set(_bindings(node, before))
    for name in frame.definition.changed_names(node):
        is_private = name not in kept and (
            name in rebound or name not in before or entered[name] is _CARRIED
        )
        lost = _ASSIGNED if entered.get(name) is _ASSIGNED else _PRIVATE
        frame.names[name] = lost if is_private else before[name]
    for name, held in entered.items():
        if isinstance(held, reductions.Reduction):
            frame.names[name] = reductions.finish(cx, loop, held)
        elif isinstance(held, extremes.Extreme) and name == held.names[0]:
            frame.names.update(extremes.finish(cx, held))


@implements(intrinsics.iteration_state)
def _iteration_state(cx: Context, before: Any, start: Any) -> ArrayRef | None:
    if cx.in_iteration and not cx.state:
        buffer = storage.private_buffer(cx, "state", u32, 4)
        cx.state = ArrayRef(buffer, TensorType((4,), u32), (1,)), before, start
    return cx.state[0] if cx.in_iteration else None


def _start_state(cx: Context, loop: ir.Parallel) -> None:
    (array, before, start), build = cx.state, cx.builder
    cx.reachable = True
    key, number, opening = calls.call(cx, before, []), loop.arguments[0], ir.Body()
    with build.inside(opening):
        for index, count in zip(loop.arguments[1:], loop.operands[1:], strict=True):
            number = build.op("add", build.op("mul", number, count), index)
        memory.element_at(cx, array, [0]).set(cx, calls.call(cx, start, [number, key]))
    loop.bodies[0][:0] = opening


def _share_locals(cx: Context, node: ast.For, loop: ir.Parallel) -> None:
    """Protect the locals that are bound by now, and set up those that the loop reduces into."""
    frame, names = cx.frame, cx.frame.names
    parameters = cx.parameters if len(cx.frames) == 1 else {}
    untouched = {name for name, value in parameters.items() if names[name] is value}
    targets = frame.definition.changed_names(node.target)
    bound = {
        name: names[name]
        for name in frame.definition.changed_names(node)
        if name in names and name not in untouched and name not in targets
        if not isinstance(names[name], Unusable)
    }
    while private := [
        name for name in _bindings(node, bound, but_for_reductions=True) if name in bound
    ]:
        names.update(dict.fromkeys(private, _ASSIGNED))
        bound = {name: value for name, value in bound.items() if name not in private}
    frame.shared = frozenset(bound)
    for statement in ast.walk(node) if bound else ():
        if pattern := extremes.pattern_of(statement, bound):
            if all(names[name] is bound[name] for name in pattern.names):
                extreme = extremes.start(cx, pattern, loop, reductions.BEING_REDUCED)
                names.update(dict.fromkeys(pattern.names, extreme))
        elif (name := reductions.reduced_name(statement) or "") in bound:
            _start_reduction(cx, statement, name)
    rebound = set(_bindings(node, names))
    for name in untouched if cx.is_users else ():
        is_vector = isinstance(names[name], Tensor)
        if name in rebound or (is_vector and name in map(changed_in_place, ast.walk(node))):
            names[name] = _CARRIED


def _start_reduction(cx: Context, statement: ast.AST, name: str) -> None:
    value = cx.frame.names[name]
    is_part = not isinstance(getattr(statement, "target", ast.Name("")), ast.Name)
    if isinstance(value, tuple) and not is_part:
        raise Refusal(f"`{name}` is a tuple, which cannot be summed: use a vector, [x, y]")
    if isinstance(value, Tensor) or (
        not is_part and (is_scalar(value) or isinstance(value, Complex))
    ):
        cx.frame.names[name] = reductions.Reduction(reductions.BEING_REDUCED, value)


def _bindings(
    node: ast.AST, names: dict[str, Any], *, but_for_reductions: bool = False
) -> Iterator[str]:
    """The names that are bound anew within a node. `a += e` changes an array in place."""
    if but_for_reductions and (extremes.pattern_of(node, names) or reductions.reduced_name(node)):
        return
    match node:
        case ast.AugAssign(target=ast.Name(id=name)) if is_array(names.get(name)):
            pass
        case ast.Name(id=name, ctx=ast.Store()):
            yield name
        case ast.stmt() | ast.Tuple() | ast.List():
            for child in ast.iter_child_nodes(node):
                yield from _bindings(child, names, but_for_reductions=but_for_reductions)
