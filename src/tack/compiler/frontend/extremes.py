"""Reductions that give the place of an extreme, or whatever else goes with it.

There are two spellings, and both give what a sequential loop would:

    best = min(best, (x[i], i))

    if x[i] < low:
        low, place = x[i], i
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tack.compiler import ir
from tack.compiler.frontend import expressions, joins, mathematics, numbers, storage, tensors
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import Refusal, Scalar, Unusable, is_float, is_truth
from tack.compiler.ir.opcodes import identity
from tack.lang.types import i64

_OPCODES = {ast.Lt: "min", ast.LtE: "min", ast.Gt: "max", ast.GtE: "max"}


class Pattern(NamedTuple):
    """A statement that is written like such a reduction.

    Attributes:
        names: Those that it changes. In an `if`, the first is the one that is compared.
        values: For an `if`, what each name gets. For a call, the other tuple.
        opcodes: For an `if`, how it orders its first value, and then the iterations that tie.
    """

    names: tuple[str, ...]
    values: list[ast.expr]
    opcodes: tuple[str, ...] = ()


class _Entry(NamedTuple):
    items: list[Scalar]
    opcodes: list[str]
    block: ir.Block


@dataclass(frozen=True, eq=False)
class Extreme(Unusable):
    """What each of its names holds during the loop.

    Attributes:
        turn: For an `if`, scratch that counts an iteration's entries, so that they have an order.
    """

    names: tuple[str, ...]
    initial: list[Any]
    loop: ir.Parallel
    indices: list[ir.Value]
    turn: ir.Buffer | None
    entries: list[_Entry] = field(default_factory=list)

    __eq__ = object.__eq__
    __hash__ = object.__hash__


def pattern_of(node: ast.AST, names: dict[str, Any]) -> Pattern | None:
    """`names` has the locals that the loop may reduce into."""
    match node:
        case ast.Assign(targets=[target], value=ast.Call(args=[a, b], keywords=[])):
            changed = _names_in(target)
            is_tuple = isinstance(target, ast.Tuple) or all(
                isinstance(names.get(x), tuple) for x in changed
            )
            others = [x for x in (a, b) if ast.unparse(x) != ast.unparse(target)]
            found = Pattern(changed, others) if is_tuple and len(others) == 1 else None
        case ast.If(test=test, body=body, orelse=[]):
            found = _conditional(test.values[-1] if _is_and(test) else test, body)  # type: ignore[attr-defined]
        case _:
            return None
    return found if found and found.names and all(name in names for name in found.names) else None


def _is_and(test: ast.expr) -> bool:
    return isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)


def _names_in(target: ast.expr) -> tuple[str, ...]:
    items = target.elts if isinstance(target, ast.Tuple) else [target]
    names = tuple(item.id for item in items if isinstance(item, ast.Name))
    return names if len(names) == len(items) else ()


def _conditional(test: ast.expr, body: list[ast.stmt]) -> Pattern | None:
    assigned: dict[str, ast.expr] = {}
    for statement in body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name not in assigned:
                assigned[name] = value
            case ast.Assign(targets=[ast.Tuple() as target], value=ast.Tuple(elts=values)) if (
                0 < len(_names_in(target)) == len(values)
            ):
                assigned.update(zip(_names_in(target), values, strict=True))
            case _:
                return None
    if not (isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _OPCODES):
        return None
    opcode, is_strict = _OPCODES[type(test.ops[0])], isinstance(test.ops[0], ast.Lt | ast.Gt)
    sides = test.left, test.comparators[0]
    for (new, old), way in (sides, opcode), (sides[::-1], "max" if opcode == "min" else "min"):
        if isinstance(old, ast.Name) and ast.dump(assigned.get(old.id, old)) == ast.dump(new):
            ordered = {old.id: new, **assigned}
            return Pattern(
                tuple(ordered), [*ordered.values()], (way, "min" if is_strict else "max")
            )
    return None


def start(cx: Context, pattern: Pattern, loop: ir.Parallel, reason: str) -> Extreme:
    turn = storage.private_buffer(cx, "turn", i64, 1) if pattern.opcodes else None
    return Extreme(
        reason,
        pattern.names,
        [cx.frame.names[x] for x in pattern.names],
        loop,
        loop.arguments[:],
        turn,
    )


def try_extreme(cx: Context, node: ast.Assign | ast.If) -> bool:
    """Translate the statement if it contributes to such a reduction, and say whether it did."""
    names = cx.frame.names
    held = {x: names[x] for x in cx.frame.shared if isinstance(names.get(x), Extreme)}
    tuples = {x: () if len(each.names) == 1 and not each.turn else None for x, each in held.items()}
    if not (pattern := pattern_of(node, tuples) if held else None):
        return False
    extreme = held[pattern.names[0]]
    if pattern.names != extreme.names or bool(pattern.opcodes) != bool(extreme.turn):
        raise Refusal(
            f"`{pattern.names[0]}` is reduced in two ways: use the same statement for both"
        )
    if isinstance(node, ast.If):
        _contribute_if(cx, node, pattern, extreme)
        return True
    assert isinstance(node.value, ast.Call)
    items = _flat(cx, cx.evaluate(pattern.values[0]))
    opcode = mathematics.extreme_opcode(cx.evaluate(node.value.func), pattern.names[0])
    _contribute(cx, extreme, items, [opcode] * len(items))
    return True


def _contribute_if(cx: Context, node: ast.If, pattern: Pattern, extreme: Extreme) -> None:
    """Whatever beats the value from before the loop is an entry, and its iteration breaks ties."""
    names, build, first = cx.frame.names, cx.builder, ir.Const(i64, 0)
    *guards, test = node.test.values if _is_and(node.test) else [node.test]  # type: ignore[attr-defined]

    def beats() -> Any:
        names[pattern.names[0]] = extreme.initial[0]
        holds = expressions.condition(cx, test)
        names[pattern.names[0]] = extreme
        return holds

    def passes(k: int) -> Any:
        if k == len(guards):
            return beats()
        holds = expressions.condition(cx, guards[k])
        return joins.either(cx, holds, lambda: passes(k + 1), lambda: False)

    def enter() -> None:
        assert extreme.turn
        key, *rest = _flat(cx, tuple(map(cx.evaluate, pattern.values)))
        (turn,) = build.load(extreme.turn, first)
        build.store(extreme.turn, first, build.op("add", turn, ir.Const(i64, 1)))
        ranks = [*extreme.indices, turn]
        opcodes = [pattern.opcodes[0], *[pattern.opcodes[1]] * (len(ranks) + len(rest))]
        _contribute(cx, extreme, [key, *ranks, *rest], opcodes)

    joins.either(cx, passes(0), enter, lambda: None)


def _contribute(cx: Context, extreme: Extreme, items: list[Scalar], opcodes: list[str]) -> None:
    if len(items) != len(_flat(cx, tuple(extreme.initial))) + _num_ranks(extreme):
        raise Refusal(
            f"this does not have the shape that `{extreme.names[-1]}` has before the loop"
        )
    if any(entry.opcodes != opcodes for entry in extreme.entries):
        raise Refusal(
            f"`{extreme.names[0]}` is reduced in two ways: use the same comparison for both"
        )
    cx.record(extreme.entries, _Entry(items, opcodes, cx.builder.emit(ir.Block(bodies=[[]]))))


def _num_ranks(extreme: Extreme) -> int:
    return 1 + len(extreme.indices) if extreme.turn else 0


def _flat(cx: Context, value: Any) -> list[Scalar]:
    if isinstance(value, tuple):
        return [item for part in value for item in _flat(cx, part)]
    return list(tensors.items_of(tensors.numeric(cx, value)))


def _shaped_like(cx: Context, model: Any, items: list[Scalar]) -> Any:
    """It takes its items from the front of the list."""
    if isinstance(model, tuple):
        return tuple.__new__(type(model), [_shaped_like(cx, part, items) for part in model])
    shape = tensors.shape_of(model := tensors.numeric(cx, model))
    return tensors.make(cx, shape, [items.pop(0) for _ in tensors.items_of(model)])


def finish(cx: Context, extreme: Extreme) -> dict[str, Any]:
    """Settle the types, fill in the entries, and give each name's final value."""
    if not extreme.entries:
        return dict(zip(extreme.names, extreme.initial, strict=True))
    key, *rest = _flat(cx, tuple(extreme.initial))
    ranks, opcodes = _num_ranks(extreme), extreme.entries[0].opcodes
    columns = list(
        zip([key, *[0] * ranks, *rest], *(x.items for x in extreme.entries), strict=True)
    )
    types = [numbers.common_type(cx, column, at_join=True) for column in columns]
    accumulator, *others = map(ir.Accumulator, opcodes, types)
    accumulator.tiebreakers = others
    for items, _, block in extreme.entries:
        with cx.builder.inside(block.bodies[0]):
            operands = [*map(functools.partial(numbers.convert, cx), items, types)]
            cx.builder.emit(ir.Reduce(accumulator, operands=operands))
            cx.builder.emit(ir.Exit(block))
    totals = [ir.Value(type) for type in types]
    extreme.loop.accumulators.append(accumulator)
    extreme.loop.results += totals
    found = [totals[0], *totals[1 + ranks :]]
    if ranks:
        wins = numbers.compare(cx, "!=", totals[1], identity(opcodes[1], i64))
    else:
        wins = precedes(cx, opcodes[0], found, [key, *rest])
    chosen = [
        tensors.choose(cx, wins, new, old) for new, old in zip(found, [key, *rest], strict=True)
    ]
    for k, column in enumerate([columns[0], *columns[1 + ranks :]]):
        chosen[k] = numbers.nonzero(cx, chosen[k]) if all(map(is_truth, column)) else chosen[k]
    return dict(zip(extreme.names, _shaped_like(cx, tuple(extreme.initial), chosen), strict=True))


def precedes(cx: Context, opcode: str, a: Sequence[Scalar], b: Sequence[Scalar]) -> Any:
    """Whether `min` or `max` prefers the first tuple. NaN comes last for both."""
    wins: Any = False
    beats: Any
    is_tie: Any
    for x, y in reversed([*zip(a, b, strict=True)]):
        beats, is_tie = (
            numbers.compare(cx, op, x, y) for op in ("<" if opcode == "min" else ">", "==")
        )
        if is_float(x) or is_float(y):
            x_is_nan, y_is_nan = (numbers.compare(cx, "!=", z, z) for z in (x, y))
            beats = numbers.binary(cx, "|", beats, y_is_nan)
            is_tie = numbers.binary(cx, "|", is_tie, numbers.binary(cx, "&", x_is_nan, y_is_nan))
        wins = tensors.choose(cx, is_tie, wins, beats)
    return wins


def pick_tuple(cx: Context, opcode: str, a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    """`min` or `max` of two tuples, which Python orders item by item."""
    old, new = _flat(cx, a), _flat(cx, b)
    if len(old) != len(new):
        raise Refusal(f"{opcode} takes tuples of one length")
    wins = precedes(cx, opcode, new, old)
    return _shaped_like(
        cx, a, [tensors.choose(cx, wins, x, y) for x, y in zip(new, old, strict=True)]
    )
