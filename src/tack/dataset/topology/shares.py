"""Dividing among tasks a loop over rows that updates something at each of their ids.

A CPU's atomics cost many times a plain update. But neighbouring rows of most meshes have nearby
ids, so a task can own a band of the ids, and visit only the chunks of rows that reach into it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, atomic_add, atomic_xor, constant, device_class, empty, func, kernel, vec2
from tack.algorithms.tiles import ceil_div, takes_tiles
from tack.arrays.computed import ComputedArray
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.lang.types import i64, u64

_CHUNK = constant(1024)
_OVERLAP = 0.125
"""The fraction of the rows that may be visited by two tasks."""


@device_class
class Shares:
    """Each row is a task, which updates all its ids with atomics."""

    is_ordered = False
    """Whether each id is updated in the order of the rows."""

    def __init__(self, rows: int) -> None:
        self.num_rows = self.num_tasks = rows

    @func
    def __len__(self) -> int:
        return self.num_tasks

    @func
    def chunks(self) -> range:
        return range(1)

    @func
    def rows(self, task: int, chunk: int) -> range:
        return range(task, task + 1)

    @func
    def owns(self, task: int, id: int) -> bool:
        return True

    @func
    def add(self, array: Array, index: int, value: Any) -> Any:
        """Give the old value."""
        return atomic_add(array, index, value)

    @func
    def xor(self, array: Array, index: int, value: int) -> None:
        atomic_xor(array, index, value)


class _Bands(Shares):
    is_ordered = True

    def __init__(self, rows: int, id_ranges: Array, tasks: int, count: int) -> None:
        self.num_rows, self.num_tasks, self.id_ranges = rows, tasks, id_ranges
        self.width = ceil_div(max(count, 1), tasks)

    @func
    def chunks(self) -> range:
        return range(len(self.id_ranges))

    @func
    def rows(self, task: int, chunk: int) -> range:
        lowest, highest = self.id_ranges[chunk] - task * self.width
        stop = min((chunk + 1) * _CHUNK, self.num_rows)
        return range(chunk * _CHUNK, stop if highest >= 0 and lowest < self.width else 0)

    @func
    def owns(self, task: int, id: int) -> Any:
        return u64(id - task * self.width) < u64(self.width)

    @func
    def add(self, array: Array, index: int, value: Any) -> Any:
        old = array[index]
        array[index] = old + value
        return old

    @func
    def xor(self, array: Array, index: int, value: int) -> None:
        array[index] ^= value


class Reach(NamedTuple):
    """Which ids some rows reach.

    Attributes:
        id_ranges: The lowest and the highest id in each chunk of rows.
        spans: The sum of the ranges' widths.
        lowest, highest: The extremes of all the ids, and of 0 and -1.
    """

    id_ranges: Array
    spans: int
    lowest: int
    highest: int

    @staticmethod
    def of(rows: RaggedArray) -> Reach:
        id_ranges = empty(ceil_div(len(rows), _CHUNK), vec2(i64), device=rows.device)
        return Reach(id_ranges, *_find_id_ranges(rows, id_ranges))


def shares_of(rows: RaggedArray, count: int, reach: Reach | None = None) -> Shares:
    """How to divide a loop over rows whose ids are under `count`."""
    if takes_tiles(rows):
        return Shares(len(rows))
    id_ranges, spans, _, _ = reach or Reach.of(rows)
    tasks = min(int(_OVERLAP * count * len(id_ranges) / max(spans, 1)), 256)
    is_worth = tasks >= 4 or len(id_ranges) <= 64
    return _Bands(len(rows), id_ranges, max(tasks, 1), count) if is_worth else Shares(len(rows))


@kernel(lanes=1)
def _find_id_ranges(rows: RaggedArray, id_ranges: Array) -> tuple[int, int, int]:
    spans, least, most = i64(0), i64(0), i64(-1)
    for chunk in range(len(id_ranges)):
        lowest, highest = rows.dtype(rows.dtype.max), rows.dtype(-1)
        first, count = chunk * _CHUNK, min(_CHUNK, len(rows) - chunk * _CHUNK)
        # A CSR array's rows run on into each other, and one long loop is quicker than many.
        is_flat = isinstance(rows, CSR) and not isinstance(rows.flat, ComputedArray)
        for i in range(first, first + (1 if is_flat else count)):
            for j in range(rows.count_in(first, count) if is_flat else rows.count(i)):
                id = rows.flat[rows.start(i) + j] if is_flat else rows.item(i, j)  # type: ignore[attr-defined]
                lowest, highest = min(lowest, id), max(highest, id)
        id_ranges[chunk] = [lowest, highest]
        spans += max(i64(highest) - lowest, 0)
        least = min(least, i64(lowest))
        most = max(most, i64(highest))
    return spans, least, most
