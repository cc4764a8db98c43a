"""Updates of an element, such as `a[k] += e`, which are atomic unless they need not be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tack.compiler import ir
from tack.compiler.safety import proofs
from tack.compiler.safety.polynomials import Monomial, Polynomial, Unknown
from tack.compiler.safety.preconditions import Precondition
from tack.compiler.safety.proofs import Condition
from tack.compiler.safety.ranges import Ranges
from tack.lang.errors import CompileError
from tack.lang.types import i64

_ATOMIC_OF = {"add": "add", "sub": "add", "fma": "add", "min": "min", "max": "max", "or": "or"}


class Step(NamedTuple):
    """One operation of an update, whose operand number `place` is the value so far."""

    op: ir.Op
    place: int


class Update(NamedTuple):
    """A store of what some steps make of an element, whose old value has no other use.

    Attributes:
        changes: The steps for each scalar. They are all of one kind, such as additions.
    """

    load: ir.Load
    store: ir.Store
    changes: list[list[Step]]


def find_updates(ranges: Ranges) -> list[Update]:
    """However they are spelled, and through whichever helpers."""
    found: list[Update] = []
    for buffer, accesses in ranges.effects.accesses.items():
        loads: list[ir.Load] = []
        for access in accesses if buffer.space is not ir.Space.SCRATCH else ():
            if isinstance(access, ir.Load):
                loads.append(access)
                continue
            if isinstance(access, ir.Store):
                found += filter(None, (_update(ranges, load, access) for load in loads))
            loads = [load for load in loads if _are_other_components(ranges, load, access)]
    return found


def _are_other_components(ranges: Ranges, a: ir.Access, b: ir.Access) -> bool:
    """A row whose components are not neighbours is read whole, and then written one by one."""
    pairs = zip(a.indices, b.indices, strict=False)
    gaps = [(ranges.polynomial(x) - ranges.polynomial(y)).number for x, y in pairs]
    return any(gaps) and None not in gaps and len(a.indices) > 1


def make_atomic(ranges: Ranges, updates: Sequence[Update], precondition: Precondition) -> None:
    for buffer in dict.fromkeys(update.store.buffer for update in updates):
        writes = [a for a in ranges.effects.accesses[buffer] if not isinstance(a, ir.Load)]
        if not precondition.require(_are_private(ranges, writes)):
            for update in updates:
                if update.store.buffer is buffer:
                    _replace(ranges, update)


def _update(ranges: Ranges, load: ir.Load, store: ir.Store) -> Update | None:
    offset, *stored = store.operands
    is_same = ranges.polynomial(load.operands[0]) == ranges.polynomial(offset)
    if not is_same or len(stored) != len(load.results):
        return None
    if ranges.places[load].body is not ranges.places[store].body:
        return None
    changes = [_change(ranges, *pair, store) for pair in zip(load.results, stored, strict=True)]
    return Update(load, store, changes) if all(changes) else None


def _change(ranges: Ranges, old: ir.Value, new: ir.Value, store: ir.Store) -> list[Step]:
    """The operations on the way from `old` to `new`, apart from conversions, if they will do."""
    steps: list[Step] = []
    value = old
    while len(users := ranges.users[value]) == 1 and isinstance(op := users[0], ir.Op):
        place = op.operands.index(value)
        if op.opcode in _ATOMIC_OF and place == {"sub": 0, "fma": 2}.get(op.opcode, place):
            steps.append(Step(op, place))
        elif not _is_conversion(op, is_to_truth=not steps):
            return []
        value = op.results[0]
    is_one_kind = len({_ATOMIC_OF[step.op.opcode] for step in steps}) == 1
    return steps if is_one_kind and value is new and users == [store] else []


def _is_conversion(op: ir.Op, *, is_to_truth: bool) -> bool:
    """An array holds truth values as bytes, which a comparison with zero turns back."""
    last = op.operands[-1]
    is_zero = isinstance(last, ir.Const) and last.value == 0
    return op.opcode == "cast" or (is_to_truth and op.opcode == "ne" and is_zero)


def _are_private(ranges: Ranges, writes: Sequence[ir.Access]) -> Condition:
    """Whether an element that these write tells which iteration wrote it."""
    is_shared = writes[0].buffer.space is ir.Space.SHARED
    told = set(ranges.indices[:1]) if is_shared else set()
    told |= {p for p, n in zip(ranges.indices, ranges.loop.operands, strict=True) if is_one(n)}
    axes = list(zip(*([*map(ranges.polynomial, w.indices)] for w in writes), strict=False))
    conditions: list[Condition] = []
    while left := [position for position in ranges.indices if position not in told]:
        ways = ((p, _tells(ranges, writes, axis, p, told)) for p in left for axis in axes)
        if not (way := next((way for way in ways if way[1] is not False), None)):
            return False
        told.add(way[0])
        conditions.append(way[1])
    return proofs.every(conditions)


def is_one(count: ir.Value) -> bool:
    return isinstance(count, ir.Const) and count.value <= 1


def _tells(
    ranges: Ranges,
    writes: Sequence[ir.Access],
    indices: Sequence[Polynomial],
    position: Unknown,
    told: set[Unknown],
) -> Condition:
    """Whether each index is `stride * position + base + rest`, with `rest` within one stride."""
    known = {unknown.value for unknown in told}

    def is_base(monomial: Monomial) -> bool:
        return bool(monomial) and all(ranges.sources[x.value] <= known for x in monomial)

    strides = {index.factor_of(position) for index in indices}
    bases = {index.where(is_base) for index in indices}
    if len(strides) > 1 or len(bases) > 1 or (stride := strides.pop()).number == 0:
        return False
    width = -stride if stride.constant < 0 and stride.number else stride
    lowest = bases.pop() + min(index.constant for index in indices)
    rests = [index.without(position) - lowest for index in indices]

    def conditions() -> Iterator[Condition]:
        for write, rest in zip(writes, rests, strict=True):
            yield from (ranges.at_most_zero(x, write) for x in (-rest, rest - width + 1))

    # With a constant stride, a rest that depends on the arguments is seldom within it.
    condition = proofs.every(conditions())
    return condition if stride.number is None else condition is True


def _replace(ranges: Ranges, update: Update) -> None:
    store, body = update.store, ranges.places[update.store].body
    buffer, build = store.buffer, ir.Builder([], store.position)
    for k, (op, place) in [(k, s) for k, steps in enumerate(update.changes) for s in steps]:
        opcode, type = _ATOMIC_OF[op.opcode], op.results[0].type
        others = op.operands[:place] + op.operands[place + 1 :]
        operand = build.op("mul", *others) if op.opcode == "fma" else others[0]
        operand = build.op("neg", operand) if op.opcode == "sub" else operand
        if buffer.type.is_integer and type.is_float:
            raise CompileError(
                f"several iterations may update this element of `{buffer.name}`, which holds "
                "integers, by a float: convert the float with int(), or use an array of floats",
                [store.position] if store.position else [],
            )
        if opcode in ("min", "max") and buffer.type.is_integer and type is not buffer.type:
            # What is too large for the array must not wrap around to become the least.
            limit = buffer.type.max if opcode == "min" else buffer.type.min
            operand = build.op(opcode, operand, ir.Const(type, limit))
        offset = build.op("add", store.operands[0], ir.Const(i64, k))
        operands, old = [offset, build.cast(operand, buffer.type)], ir.Value(buffer.type)
        build.emit(
            ir.Atomic(
                buffer,
                opcode,
                indices=store.indices,
                operands=operands,
                results=[old],
                is_update=True,
            )
        )
    at = body.index(store)
    body[at : at + 1] = build.body
