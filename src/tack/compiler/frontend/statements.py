"""The handlers of statements, apart from loops."""

from __future__ import annotations

import ast
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import (
    array_expressions,
    calls,
    expressions,
    extremes,
    joins,
    places,
    reductions,
    results,
    tensors,
)
from tack.compiler.frontend.context import Context, handles
from tack.compiler.frontend.syntax import changed_in_place
from tack.compiler.frontend.values import UNASSIGNED, ArrayRef, Refusal, Row, Tensor, View, is_float
from tack.lang.errors import IN_ORDER, CompileError
from tack.lang.types import ScalarType


@handles(ast.Pass)
def _pass(cx: Context, node: ast.Pass) -> None:
    pass


@handles(ast.Expr)
def _expression(cx: Context, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        cx.evaluate(node.value)


@handles(ast.Assign)
def _assign(cx: Context, node: ast.Assign) -> None:
    _refuse_lost_change(cx, node)
    if not (
        cx.frame.shared and (extremes.try_extreme(cx, node) or reductions.try_reduction(cx, node))
    ):
        value = cx.evaluate(node.value)
        value = array_expressions.settled(cx, value) if node.targets[1:] else value
        for target in node.targets:
            if (
                isinstance(value, Row)
                and isinstance(node.value, ast.Name)
                and isinstance(target, ast.Name)
            ):
                calls.refuse_alias(cx.frame.definition, node.value.id, target.id, node.value.id)
            expressions.assign(cx, target, value)


def _refuse_lost_change(cx: Context, node: ast.stmt) -> None:
    frame = cx.frame
    name = None if frame.definition.in_library else changed_in_place(node)
    if name and isinstance(frame.names.get(name), Tensor) and frame.definition.is_lost(node, name):
        raise Refusal(
            f"`{name}` is a copy, so this change is lost: store `{name}` back in its array, or "
            "return it from the helper"
        )


@handles(ast.AnnAssign)
def _annotated_assign(cx: Context, node: ast.AnnAssign) -> None:
    if node.value is not None:
        value, type = cx.evaluate(node.value), _scalar_annotation(cx, node.annotation)
        expressions.assign(cx, node.target, tensors.cast(cx, value, type) if type else value)


def _scalar_annotation(cx: Context, annotation: ast.expr) -> ScalarType | None:
    """As in Python, an annotation that means nothing at run time does no harm."""
    base = annotation
    while isinstance(base, ast.Attribute):
        base = base.value
    try:
        value = cx.evaluate(annotation) if isinstance(base, ast.Name) else None
    except CompileError:
        return None
    return value if isinstance(value, ScalarType) else None


@handles(ast.AugAssign)
def _augmented_assign(cx: Context, node: ast.AugAssign) -> None:
    _refuse_lost_change(cx, node)
    if not reductions.try_reduction(cx, node):
        place = places.locate(cx, node.target)
        old, operand = place.get(cx), cx.evaluate(node.value)
        products = (False, expressions.is_product(node.value))
        if isinstance(old, ArrayRef | View):
            operand = array_expressions.unaffected_by(cx, old, operand)
            array_expressions.store(
                cx, old, expressions.operate(cx, node.op, old, operand, products)
            )
        else:
            new = expressions.operate(cx, node.op, old, operand, products)
            place.set(cx, _in_place(cx, old, new) if isinstance(old, Row) else new)


def _in_place(cx: Context, old: Row, new: Any) -> Any:
    """An array keeps its type. Weak floats have none yet."""
    if not is_float(old.items[0]) and is_float(tensors.items_of(new)[0]):
        raise Refusal("an array of integers cannot take floats in place: write `a = a + e`")
    is_typed = isinstance(old.items[0], ir.Value)
    return tensors.cast(cx, new, tensors.type_of_items(cx, old)) if is_typed else new


@handles(ast.If)
def _if(cx: Context, node: ast.If) -> None:
    if cx.frame.shared and extremes.try_extreme(cx, node):
        return
    holds = expressions.condition(cx, node.test)
    if isinstance(holds, bool):
        cx.execute(node.body if holds else node.orelse)
        return
    names = cx.frame.names
    before = {name: names.get(name, UNASSIGNED) for name in cx.frame.definition.changed_names(node)}

    def arm(statements: list[ast.stmt]) -> dict[str, Any]:
        names.update(before)
        cx.execute(statements)
        return names

    names.update(joins.branch(cx, holds, before, lambda: arm(node.body), lambda: arm(node.orelse)))


@handles(ast.Return)
def _return(cx: Context, node: ast.Return) -> None:
    frame = cx.frame
    if any(scope.breaks is None for scope in frame.loops):
        raise Refusal(f"a parallel loop cannot `return`: use `continue`. {IN_ORDER}")
    value = array_expressions.settled(cx, cx.evaluate(node.value)) if node.value else None
    value = calls.annotated(cx, frame.function, "return", value)
    if len(cx.frames) == 1 and value is not None:
        value = results.as_result(cx, value)
    assert frame.returns
    frame.returns.arrive({joins.RESULT: value})
