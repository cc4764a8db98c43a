"""Points that repeated cuts make, each kept as a weighted sum of the points that came first."""

from __future__ import annotations

from typing import Any

from tack import Array, Device, arange, concat, empty, func, kernel, ones, vec2
from tack.arrays.computed import AnyArray
from tack.dataset.model.global_ids import made_id
from tack.dataset.output.origins import PointOrigins
from tack.dataset.topology.cell_tables import CellTables
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.ragged import CSR, Spans
from tack.dataset.topology.sub_entities import hash64
from tack.lang.types import ScalarType, i64, u64


class Blends(PointOrigins):
    """All the points of `base`, and then one for each row of `terms`.

    The first rows are the `chosen` ones of those points, as they are.

    Attributes:
        terms: Points of `base`.
        weights: The weight of each term.
    """

    def __init__(self, base: PointOrigins, chosen: Array, scalar: ScalarType) -> None:
        spans = empty(len(chosen), vec2(i64), device=chosen.device)
        _list_singly(spans)
        self.base, self.chosen = base, chosen.astype(i64)
        self.terms = Spans(spans, self.chosen)
        self.weights = ones(len(chosen), scalar, device=chosen.device)

    def add(self, groups: CSR, shares: Array) -> None:
        """A new row for each group of rows. `shares` has a weight for each of their values."""
        device, old = groups.device, self.terms
        counts = new_counts(len(groups), device)
        _count_terms(old, groups, counts)
        starts, size = to_offsets(counts)
        new = Spans(empty(len(groups), vec2(i64), device=device), empty(size, i64, device=device))
        weights = empty(size, self.weights.dtype, device=device)
        _sum_terms(self, groups, shares, starts, CellTables(size, device), new, weights)
        self.terms = Spans(concat([old.spans, new.spans]), concat([old.flat, new.flat]))
        self.weights = concat([self.weights, weights])

    def ids(self) -> Array:
        """The point that stands for each row."""
        own = arange(len(self.base) + len(self.chosen), len(self), dtype=i64, device=self.device)
        return concat([self.chosen, own])

    @property
    def device(self) -> Device:
        return self.chosen.device

    @func
    def __len__(self) -> int:
        return len(self.base) + len(self.terms)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        row = i64(p) - len(self.base)
        point = i64(p) if row < 0 else self.terms.item(row, 0)
        first = self.base.interpolate(point, source, context)
        if not source.dtype.scalar.is_float:
            return first
        total = source.dtype(0)
        for j in range(1, 0 if row < 0 else self.terms.count(row)):
            value = self.base.interpolate(self.terms.item(row, j), source, context)
            total += source.dtype.scalar(self._weight(row, j)) * (value - first)
        return first + total

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        row, bits = i64(p) - len(self.base), u64(0)
        if row < 0:
            return self.base.global_id(p, ids)
        for j in range(self.terms.count(row)):
            own = hash64(self.base.global_id(self.terms.item(row, j), ids))
            bits += hash64(own + u64(self._weight(row, j) * 2.0**40))
        return made_id(bits)

    @func
    def _weight(self, row: int, j: int) -> Any:
        return self.weights[self.terms.spans[row][0] + j]


@kernel
def _list_singly(spans: Array) -> None:
    for i in range(len(spans)):
        spans[i] = [i, 1]


@kernel(lanes=1)
def _count_terms(terms: Spans, groups: CSR, counts: Array) -> None:
    for i in range(len(groups)):
        count = i64(0)
        for j in range(groups.count(i)):
            count += terms.count(groups.item(i, j))
        counts[i] = count


@kernel(lanes=1)
def _sum_terms(
    old: Blends,
    groups: CSR,
    shares: Array,
    starts: Array,
    tables: CellTables,
    new: Spans,
    weights: Array,
) -> None:
    for i in range(len(groups)):
        run, stop = (starts[i], starts[i + 1] - starts[i]), i64(starts[i])
        tables.clear(run)
        for j in range(groups.count(i)):
            start, count = old.terms.spans[groups.item(i, j)]
            for term in range(start, start + count):
                point = old.terms.flat[term]
                slot = tables.first(run, point)
                while tables.slots[slot] >= 0 and new.flat[tables.slots[slot]] != point:
                    slot = tables.next(run, slot)
                if tables.slots[slot] < 0:
                    tables.slots[slot], new.flat[stop], weights[stop] = stop, point, 0
                    stop += 1
                weights[tables.slots[slot]] += shares[groups.start(i) + j] * old.weights[term]
        new.spans[i] = [len(old.weights) + starts[i], stop - starts[i]]
