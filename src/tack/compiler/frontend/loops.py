"""Sequential loops.

The types of the names that a loop changes depend on what its body does to them, so the body is
translated until they stop growing. A first pass, the *probe*, only gathers types, and treats
nested loops as running at most once. That keeps a nest of loops from costing 2^depth passes.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import expressions, iteration, joins, numbers, parallel
from tack.compiler.frontend.context import Context, LoopScope, handles
from tack.compiler.frontend.joins import Join
from tack.compiler.frontend.values import (
    UNASSIGNED,
    Complex,
    Record,
    Refusal,
    Scheduled,
    Tensor,
    Unusable,
    Weak,
    is_array,
    is_literal,
)
from tack.lang.errors import IN_ORDER, CompileError
from tack.lang.types import bool_, i64

_MOST_TURNS = 3

_AFTER_ITS_LOOP = Unusable("is a loop variable, read after its loop: copy it to another name")


@handles(ast.Break)
def _break(cx: Context, node: ast.Break) -> None:
    breaks = cx.frame.loops[-1].breaks
    if breaks is None:
        raise Refusal(
            f"a parallel loop has no order, so it cannot `break`: use `continue`. {IN_ORDER}"
        )
    breaks.arrive()


@handles(ast.Continue)
def _continue(cx: Context, node: ast.Continue) -> None:
    cx.frame.loops[-1].continues.arrive()


@handles(ast.While)
def _while(cx: Context, node: ast.While) -> None:
    names = cx.frame.definition.changed_names(node)

    def body(exits: Join) -> None:
        _leave_unless(cx, expressions.condition(cx, node.test), exits)
        if cx.reachable:
            _run_once(cx, node, exits)

    _loop(cx, names, body).is_counted = False


@handles(ast.For)
def _for(cx: Context, node: ast.For) -> None:
    iterable = cx.evaluate(node.iter)
    is_parallel = len(cx.frames) == 1
    if isinstance(iterable, Scheduled):
        is_parallel, iterable = iterable.is_parallel, iterable.items
    if isinstance(iterable, tuple | Tensor):
        _unroll(cx, node, expressions.unrolled(cx, iterable))
    elif is_parallel and not cx.in_iteration:
        parallel.parallel_loop(cx, node, iterable)
    else:
        _count(cx, node, iteration.domain_of(cx, node.iter, iterable), [], None)
    for target in ast.walk(node.target):
        if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Store):
            cx.frame.names[target.id] = _AFTER_ITS_LOOP


def _unroll(cx: Context, node: ast.For, items: Sequence[Any]) -> None:
    block = ir.Block(bodies=[[]])
    exits = Join(cx, block, cx.frame.definition.changed_names(node))
    with cx.builder.inside(block.bodies[0]):
        for item in items:
            if cx.reachable:
                expressions.assign(cx, node.target, item)
                _run_once(cx, node, exits)
        exits.arrive()
    cx.frame.names.update(exits.close())


def _count(
    cx: Context, node: ast.For, domain: iteration.Domain, outer: list[ir.Value], breaks: Join | None
) -> None:
    """One loop for each axis of `domain` after the `outer` ones. A `break` leaves them all."""
    if len(outer) == len(domain.counts):
        expressions.assign(cx, node.target, domain.item(outer))
        assert breaks is not None
        _run_once(cx, node, breaks)
        return
    count = domain.counts[len(outer)]
    counter = f"<count{len(cx.frame.loops)}.{len(outer)}>"
    names = cx.frame.names
    names[counter] = ir.Const(i64, 0)

    def body(exits: Join) -> None:
        position = names[counter]
        position.name = ""  # It takes the name of the loop's target, if it is that.
        _leave_unless(cx, numbers.compare(cx, "<", position, count), exits)
        _count(cx, node, domain, [*outer, position], breaks or exits)
        if cx.reachable:
            names[counter] = numbers.binary(cx, "+", position, 1)

    loop = _loop(cx, [*cx.frame.definition.changed_names(node), counter], body)
    loop.trips = max(count, 0) if isinstance(count, int) else None
    del names[counter]


def _run_once(cx: Context, node: ast.For | ast.While, breaks: Join) -> None:
    """The statements of a loop, in a block that `continue` leaves."""
    frame = cx.frame
    block = ir.Block(bodies=[[]])
    continues = Join(cx, block, frame.definition.changed_names(node))
    frame.loops.append(LoopScope(breaks, continues))
    try:
        with cx.builder.inside(block.bodies[0]):
            cx.execute(node.body)
            continues.arrive()
    finally:
        frame.loops.pop()
    frame.names.update(continues.close())


def _leave_unless(cx: Context, holds: bool | ir.Value, exits: Join) -> None:
    def leave() -> dict[str, Any]:
        exits.arrive()
        return {}

    if holds is False:
        leave()
    elif holds is not True:
        joins.branch(cx, holds, (), dict, leave)


def _loop(cx: Context, changed: Iterable[str], body: Callable[[Join], None]) -> ir.Loop:
    """A loop that repeats `body`, which leaves it through the join that it is given."""
    names = cx.frame.names
    entry = {name: names.get(name, UNASSIGNED) for name in changed}
    birth, returns = ir.Value(bool_).serial, _returns_so_far(cx)
    forms = {name: _slots_if_typed(value) for name, value in entry.items()}
    if not cx.probing and any(map(_is_unsettled, forms.values())):
        forms = _probe(cx, forms, body, birth)
    while True:
        checkpoint = cx.checkpoint()
        loop, exits = _attempt(cx, forms, body)
        grown = _grown(cx, forms, birth)
        if cx.probing or all(joins.same(forms[name], grown[name]) for name in forms):
            break
        cx.roll_back(checkpoint)
        forms = grown
    with cx.builder.inside(loop.bodies[0]):
        if cx.probing:
            exits.arrive()
        elif cx.reachable:
            if not exits.edges and _returns_so_far(cx) == returns:
                # Nothing leaves this loop, but what follows it must still be translated.
                _leave_unless(cx, ir.Const(bool_, 1), exits)
            cx.builder.emit(ir.Repeat(loop, operands=joins.fill(cx, forms, names)))
    loop.operands = joins.fill(cx, forms, entry)
    names.update(exits.close())
    return loop


def _returns_so_far(cx: Context) -> int:
    return len(cx.frame.returns.edges) if cx.frame.returns else 0


def _attempt(
    cx: Context, forms: Mapping[str, Any], body: Callable[[Join], None]
) -> tuple[ir.Loop, Join]:
    """Translate the body from names of these forms. The loop is counted if that takes one turn."""
    loop = ir.Loop(bodies=[[]])
    exits = Join(cx, loop, [name for name in forms if name.isidentifier()])
    cx.frame.names.update(joins.instantiate(forms, loop.arguments))
    cx.reachable = True
    arrays = {name: id(cx.frame.names[name]) for name in forms if is_array(forms[name])}
    with cx.builder.inside(loop.bodies[0]):
        body(exits)
        loop.is_counted = True
        for _ in range(_MOST_TURNS):
            # Arrays that a turn swaps are back in their places after a few turns.
            now = [id(cx.frame.names[name]) for name in arrays]
            if not (cx.reachable and now != [*arrays.values()] and {*now} == {*arrays.values()}):
                break
            loop.is_counted = False
            body(exits)
    return loop, exits


def _grown(cx: Context, forms: dict[str, Any], birth: int) -> dict[str, Any]:
    """The forms that also hold what the names are at the end of the body."""
    if not cx.reachable:
        return forms
    names = cx.frame.names
    return {name: joins.common_form(cx, [form, names[name]], birth) for name, form in forms.items()}


def _probe(
    cx: Context, forms: dict[str, Any], body: Callable[[Join], None], birth: int
) -> dict[str, Any]:
    checkpoint, outer = cx.checkpoint(), dict(cx.frame.names)
    cx.probing = True
    try:
        # In this pass literals still have their first values, which can make a sound index
        # look out of range. A real fault comes up again in the next pass.
        with contextlib.suppress(CompileError):
            _attempt(cx, forms, body)
            return _grown(cx, forms, birth)
        return {name: joins.loosened(cx, form) for name, form in forms.items()}
    finally:
        cx.probing = False
        cx.roll_back(checkpoint)
        cx.frame.names.update(outer)


def _slots_if_typed(value: Any) -> Any:
    """A typed scalar that the loop assigns is a slot whatever else happens."""
    if isinstance(value, Tensor) and all(isinstance(item, ir.Value) for item in value.items):
        return type(value)(value.shape, _slots_if_typed(value.items))
    if type(value) is tuple and not _is_unsettled(slots := tuple(map(_slots_if_typed, value))):
        return slots
    return joins.Slot(value.type) if isinstance(value, ir.Value) else value


def _is_unsettled(form: Any) -> bool:
    if isinstance(form, Complex | Record):
        return _is_unsettled(joins.parts_of(form))
    if isinstance(form, Tensor | tuple):
        return any(map(_is_unsettled, form.items if isinstance(form, Tensor) else form))
    return is_literal(form) or isinstance(form, Weak)
