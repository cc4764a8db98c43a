"""Refuses a kernel in which two iterations are certain to race for an element."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from tack.compiler import ir
from tack.compiler.safety.certainty import Certainty, last_of
from tack.compiler.safety.polynomials import Polynomial, Unknown
from tack.compiler.safety.ranges import Ranges
from tack.compiler.safety.triangles import Triangles
from tack.compiler.safety.updates import Update, is_one
from tack.lang.errors import IN_ORDER, CompileError

_NEAR = 4
"""Iterations that are further apart than this may not both exist."""

_MOST_ACCESSES = 64
"""Accesses are compared in pairs, so only an array's first few are."""

_ORDERS = "lt", "le", "gt", "ge"

_SAME = (
    "every iteration of the parallel loop {verbs} the same element of `{name}`, but iterations "
    f"run in any order. {IN_ORDER}. To combine their values, use +=, min, max or an atomic"
)
_NEIGHBOURS = (
    "one iteration of the parallel loop writes an element of `{name}` that another {verb}, but "
    "iterations run in any order. Write to a second array, or for a running sum use "
    f"tack.algorithms.inclusive_scan. {IN_ORDER}"
)
_PIVOT = (
    "one iteration of the parallel loop changes an element of `{name}` that the others read, but "
    "iterations run in any order. Read that element before the loop, or write to a second array"
)
_RUNNING_EXTREME = (
    "iterations compare with this element of `{name}` and then replace it, but they run at the "
    "same time. Keep the extreme and its place in locals, and store them after the loop"
)


def refuse_conflicts(ranges: Ranges, updates: Sequence[Update]) -> None:
    """Only accesses that all but the edges make count. Barriers may order a workgroup's."""
    if ranges.loop.group_size:
        return
    old_values = {update.load for update in updates}
    atomic = {update.store for update in updates}
    reached, unguarded = (
        set(Certainty(ranges, skips_edges).reached(ranges.loop.bodies[0])) - old_values
        for skips_edges in (True, False)
    )
    for buffer in ranges.effects.arguments:
        _refuse_running_extreme(ranges, ranges.effects.accesses[buffer])
        certain = [
            access
            for access in ranges.effects.accesses[buffer]
            if access in reached and not isinstance(access, ir.Atomic)
            if isinstance(access, ir.Store) or any(ranges.users[x] for x in access.results)
        ][:_MOST_ACCESSES]
        _refuse_carried(ranges, buffer, certain, atomic)
        for store in (access for access in certain if isinstance(access, ir.Store)):
            for other in sorted(certain, key=lambda access: isinstance(access, ir.Store)):
                message = None if {store, other} <= atomic else _conflict(ranges, store, other)
                if not message and store in unguarded and _changes_pivot(ranges, store, other):
                    message = _PIVOT.format(name=buffer.name)
                if message:
                    places = (access.position for access in (store, other) if access.position)
                    raise CompileError(message, [*dict.fromkeys(places)])
    if ranges.counters:
        _refuse_triangles(ranges, old_values)


def _refuse_carried(
    ranges: Ranges, buffer: ir.Buffer, certain: Sequence[ir.Access], atomic: set[ir.Store]
) -> None:
    """Even under a test, a store may not advance an element that all iterations read."""
    stores = [
        store
        for store in ranges.effects.accesses[buffer][:_MOST_ACCESSES]
        if isinstance(store, ir.Store) and store not in certain and store not in atomic
        if buffer in ranges.sources[store.operands[1]] and _is_arithmetic(ranges, store.operands[1])
        if ranges.sources[store.operands[0]].isdisjoint(ranges.loop.arguments)
    ]
    for store, load in itertools.product(stores, certain):
        if isinstance(load, ir.Load) and (message := _conflict(ranges, store, load)):
            raise CompileError(message, [x.position for x in (store, load) if x.position])


def _refuse_triangles(ranges: Ranges, old_values: set[ir.Load]) -> None:
    """As in `x[i] -= L[i, j] * x[j]` for each `j` under `i`, whose last is the iteration before."""
    triangles = Triangles(ranges)
    reached = set(Certainty(ranges, True, triangles).reached(ranges.loop.bodies[0])) - old_values
    for buffer in filter(ranges.effects.writes, ranges.effects.arguments):
        certain = [x for x in ranges.effects.accesses[buffer] if x in reached][:_MOST_ACCESSES]
        corners = {access: list(triangles.corners(access)) for access in certain}
        stores = [x for x in certain if isinstance(x, ir.Store) and ranges.sources[x.operands[1]]]
        loads = [
            x for x in certain if isinstance(x, ir.Load) and any(ranges.users[r] for r in x.results)
        ]
        for store, load in itertools.product(stores, loads):
            for written, read in itertools.product(corners[store], corners[load]):
                distances = _distances(ranges, [*zip(written, read, strict=False)])
                if distances and any(distances.values()):
                    places = (access.position for access in (store, load) if access.position)
                    message = _NEIGHBOURS.format(verb="reads", name=buffer.name)
                    raise CompileError(message, [*dict.fromkeys(places)])


def _refuse_running_extreme(ranges: Ranges, accesses: Sequence[ir.Access]) -> None:
    """As in `if x[i] > peak[0]: peak[0] = x[i]`."""
    shared = [access for access in accesses if not ranges.sources[access.operands[0]]]
    for load, store in itertools.permutations(shared[:_MOST_ACCESSES], 2):
        if not (isinstance(load, ir.Load) and isinstance(store, ir.Store) and load.results):
            continue
        new = store.operands[1]
        tests = [x for x in ranges.users[load.results[0]] if getattr(x, "opcode", "") in _ORDERS]
        is_tested = any(ranges.are_alike(new, x) for test in tests for x in test.operands)
        if (
            is_tested
            and ranges.sources[new]
            and ranges.are_alike(load.operands[0], store.operands[0])
        ):
            places = [access.position for access in (load, store) if access.position]
            raise CompileError(_RUNNING_EXTREME.format(name=store.buffer.name), places)


def _conflict(ranges: Ranges, store: ir.Store, other: ir.Access) -> str | None:
    is_read, name = isinstance(other, ir.Load), store.buffer.name
    stored = [*store.operands[1:], *other.operands[1:]]
    sources = frozenset().union(*(ranges.sources[value] for value in stored))
    if not is_read and not sources:
        return None
    pairs = zip(store.indices, other.indices, strict=False)
    axes = [(_inside(ranges, a), _inside(ranges, b)) for a, b in pairs]
    distances = _distances(ranges, axes)
    if distances is None:
        return None
    for position, count in zip(ranges.indices, ranges.loop.operands, strict=True):
        distance = distances.get(position)
        if distance is None and not is_one(count) and (is_read or position.value in sources):
            return _SAME.format(verbs="reads and writes" if is_read else "writes", name=name)
    if any(distances.values()):
        return _NEIGHBOURS.format(verb="reads" if is_read else "writes too", name=name)
    return None


def _changes_pivot(ranges: Ranges, store: ir.Store, other: ir.Access) -> bool:
    """As in `u[i] /= u[0]`. A copy, a `min` or a choice may leave the element as it is."""
    changes = any(_is_arithmetic(ranges, value) for value in store.operands[1:])
    if not (changes and isinstance(other, ir.Load)):
        return False
    pairs = zip(store.indices, other.indices, strict=False)
    axes = [(_inside(ranges, a), _inside(ranges, b)) for a, b in pairs]
    differing = [(a, b) for a, b in axes if a != b]
    shared = [x for a, b in axes if a == b for x in a.unknowns if ranges.sources[x.value]]
    swept = [a.newest for a, _ in differing]
    return (
        bool(differing)
        and all(x in ranges.indices or x in ranges.counters for x in shared)
        and len({*swept} - {*shared}) == len(swept)
        and all(_passes_at_an_end(ranges, a, b) for a, b in differing)
    )


def _is_arithmetic(ranges: Ranges, value: ir.Value) -> bool:
    match ranges.definitions.get(value):
        case ir.Op(opcode="cast", operands=[inner]):
            return _is_arithmetic(ranges, inner)
        case ir.Op(opcode="add" | "sub" | "mul" | "div" | "fma"):
            return True
    return False


def _passes_at_an_end(ranges: Ranges, moving: Polynomial, fixed: Polynomial) -> bool:
    """Whether an index that follows a position is the fixed one in the first or last iteration."""
    position = moving.newest
    if position not in ranges.indices or fixed.newest:
        return False
    stride, first = moving.factor_of(position), moving.without(position)
    is_only = is_one(ranges.loop.operands[ranges.indices.index(position)])
    return not is_only and fixed in (first, first + stride * last_of(position))


def _inside(ranges: Ranges, index: ir.Value) -> Polynomial:
    """An index away from the edges, where it neither wraps around nor is clamped."""
    definition = ranges.definitions.get(index)
    if isinstance(definition, ir.Index):
        return _inside(ranges, definition.operands[0])
    symbol, dividend, divisor = ranges.function.divisions.get(index, ("", None, None))
    if symbol == "%" and dividend and divisor and ranges.is_invariant(divisor):
        a, period = ranges.polynomial(dividend), ranges.polynomial(divisor)
        for candidate in (a, a - period) if not _is_small(period) else ():
            if _is_near_a_position(ranges, candidate):
                return candidate
    elif isinstance(definition, ir.Op) and definition.opcode in ("min", "max"):
        for x, limit in itertools.permutations(definition.operands):
            is_open = _is_small(ranges.polynomial(limit)) == (definition.opcode == "max")
            is_clamp = is_open and ranges.is_invariant(limit)
            if is_clamp and _is_near_a_position(ranges, candidate := _inside(ranges, x)):
                return candidate
    return ranges.polynomial(index)


def _is_near_a_position(ranges: Ranges, index: Polynomial) -> bool:
    return any(_is_small(index - Polynomial.of(position)) for position in ranges.indices)


def _is_small(polynomial: Polynomial) -> bool:
    return not polynomial.unknowns and abs(polynomial.constant) <= _NEAR


def _distances(
    ranges: Ranges, axes: Sequence[tuple[Polynomial, Polynomial]]
) -> dict[Unknown, int] | None:
    """How far apart two iterations are that meet, along each axis that matters. None if unsure."""
    distances: dict[Unknown, int] = {}
    is_everywhere = not any(
        x in ranges.indices for pair in axes for each in pair for x in each.unknowns
    )
    for a, b in axes:
        varying = {x for x in a.unknowns | b.unknowns if ranges.sources[x.value]}
        positions, counters = varying.intersection(ranges.indices), varying & ranges.counters
        if varying != positions | counters or len(positions) > 1 or (positions and counters):
            return None
        if counters:
            if not _sweep_alike(ranges, a, b, _NEAR * is_everywhere):
                return None
            continue
        gap = (b - a).number
        if not positions:
            if gap != 0:
                return None
            continue
        (position,) = positions
        stride, count = (
            a.factor_of(position).number,
            ranges.loop.operands[ranges.indices.index(position)],
        )
        if gap is None or not stride or gap % stride:
            return None
        distance = gap // stride
        is_near = abs(distance) < (count.value if isinstance(count, ir.Const) else _NEAR + 1)
        if not is_near or distances.setdefault(position, distance) != distance:
            return None
    return distances


def _sweep_alike(ranges: Ranges, a: Polynomial, b: Polynomial, slack: int) -> bool:
    """Whether two indices start at the same element, or step by one from within `slack` of it."""
    starts = [each.where(ranges.counters.isdisjoint) for each in (a, b)]
    steps = [x.factor_of(k).number for x in (a, b) for k in x.unknowns & ranges.counters]
    gap = (starts[0] - starts[1]).number
    return gap == 0 or (gap is not None and abs(gap) <= slack and steps == [1, 1])
