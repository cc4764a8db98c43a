"""Sums, minima and maxima of a parallel loop."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from tack.compiler import ir
from tack.compiler.frontend import complexes, mathematics, numbers, places, tensors
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import Complex, Refusal, Scalar, Tensor, Unusable, is_literal

BEING_REDUCED = "is being reduced, so it has no value until the parallel loop ends"


_Term: TypeAlias = Tensor | Scalar | Complex


class _Contribution(NamedTuple):
    """One `+=`, `min` or `max`. `block` is filled in when the reduction's type is known."""

    opcode: str
    value: _Term
    block: ir.Block


@dataclass(frozen=True, eq=False)
class Reduction(Unusable):
    """What a name holds while the parallel loop reduces into it."""

    initial: Any
    contributions: list[_Contribution] = field(default_factory=list)

    __eq__ = object.__eq__
    __hash__ = object.__hash__


def reduced_name(node: ast.AST) -> str | None:
    """The name that a statement updates, if it is written like a reduction."""
    match node:
        case ast.AugAssign(target=target, op=ast.Add() | ast.Sub()):
            whole = target.value if isinstance(target, ast.Subscript | ast.Attribute) else target
            return whole.id if isinstance(whole, ast.Name) else None
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if _other_operands(value, name):
            return name
    return None


def _other_operands(value: ast.expr, name: str) -> list[ast.expr]:
    """The `e` of `name + e`, `e + name`, `name - e`, `f(name, e)` or `f(e, name)`."""
    match value:
        case ast.BinOp(left=ast.Name(id=left), op=ast.Sub(), right=right) if left == name:
            return [right]
        case ast.BinOp(left=a, op=ast.Add(), right=b):
            operands = [a, b]
        case ast.Call(args=operands, keywords=[]):
            pass
        case _:
            return []
    others = [x for x in operands if not (isinstance(x, ast.Name) and x.id == name)]
    is_plain = not any(isinstance(operand, ast.Starred) for operand in others)
    return others if is_plain and len(others) == len(operands) - 1 else []


def try_reduction(cx: Context, node: ast.Assign | ast.AugAssign) -> bool:
    """Translate the statement if it contributes to a reduction, and say whether it did."""
    name = reduced_name(node) if cx.frame.shared else None
    reduction = cx.frame.names.get(name or "")
    if not name or not isinstance(reduction, Reduction):
        return False
    op: ast.operator | None
    if isinstance(node, ast.AugAssign):
        op, operands = node.op, [node.value]
    else:
        op, operands = getattr(node.value, "op", None), _other_operands(node.value, name)
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
        opcode = mathematics.extreme_opcode(cx.evaluate(node.value.func), name)
    else:
        opcode = "sub" if isinstance(op, ast.Sub) else "add"
    key = _part_key(cx, node.target) if isinstance(node, ast.AugAssign) else None
    for operand in operands:
        value = as_term(cx, cx.evaluate(operand))
        if key is not None:
            value = places.only_part(cx, tensors.shape_of(reduction.initial), key, value)
        _contribute(cx, reduction, opcode, value)
    return True


def as_term(cx: Context, value: Any) -> Any:
    return value if isinstance(value, Complex) else tensors.numeric(cx, value)


def _part_key(cx: Context, target: ast.expr) -> Any:
    """The index of the component that `total[k] += e` or `total.x += e` adds to, if one does."""
    if isinstance(target, ast.Attribute):
        if target.attr not in tensors.COMPONENT_NAMES:
            raise Refusal(f"a vector has no component `{target.attr}`")
        return tensors.COMPONENT_NAMES[target.attr]
    return cx.evaluate(target.slice) if isinstance(target, ast.Subscript) else None


def _contribute(cx: Context, reduction: Reduction, opcode: str, value: Any) -> None:
    if opcode in ("min", "max") and Complex in (type(value), type(reduction.initial)):
        raise Refusal("complex numbers have no order: reduce their abs(), or their .real")
    for earlier in reduction.contributions[:1]:
        if earlier.opcode.replace("sub", "add") != opcode.replace("sub", "add"):
            raise Refusal("a name can be reduced by only one of +, min and max")
    for other in (reduction.initial, *(earlier.value for earlier in reduction.contributions)):
        if isinstance(other, Tensor):
            tensors.broadcast(tensors.numeric(cx, value), other.shape)
            break
    block = cx.builder.emit(ir.Block(bodies=[[]]))
    cx.record(reduction.contributions, _Contribution(opcode, value, block))


def finish(cx: Context, loop: ir.Parallel, reduction: Reduction) -> Any:
    """Settle a reduction's type, fill in its contributions, and give its final value."""
    if not reduction.contributions:
        return reduction.initial
    values: list[Any] = [reduction.initial, *(part.value for part in reduction.contributions)]
    if is_complex := any(isinstance(value, Complex) for value in values):
        values = [
            Tensor((2,), complexes.parts_of(x if isinstance(x, Complex) else _real(x)))
            for x in values
        ]
    shape = max(map(tensors.shape_of, values), key=len)
    type = numbers.common_type(cx, [x for v in values for x in tensors.items_of(v)], at_join=True)
    opcode = reduction.contributions[0].opcode.replace("sub", "add")
    initial = tensors.broadcast(values[0], shape)
    if opcode == "add" and type.is_integer and type.bits < 64 and all(map(is_literal, initial)):
        type = numbers.promote(type, cx.defaults.integer) if cx.is_users else type
    accumulators = [ir.Accumulator(opcode, type) for _ in initial]
    for part, value in zip(reduction.contributions, values[1:], strict=True):
        builder = ir.Builder(part.block.bodies[0], part.block.position)
        for accumulator, item in zip(accumulators, tensors.broadcast(value, shape), strict=True):
            with cx.builder.inside(builder.body):
                operand = numbers.convert(cx, item, type)
            operand = builder.op("neg", operand) if part.opcode == "sub" else operand
            builder.emit(ir.Reduce(accumulator, operands=[operand]))
        builder.emit(ir.Exit(part.block))
    totals = [ir.Value(type) for _ in accumulators]
    loop.accumulators += accumulators
    loop.results += totals
    pairs = zip(initial, totals, strict=True)
    items = [numbers.apply(cx, opcode, type, a, b) for a, b in pairs]
    return Complex(*items) if is_complex else tensors.make(cx, shape, items)


def _real(value: Tensor | Scalar) -> Scalar:
    if isinstance(value, Tensor):
        raise Refusal("a vector cannot be added to a complex number")
    return value
