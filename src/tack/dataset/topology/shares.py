"""Dividing among tasks a loop over rows that updates something at each of their ids.

A CPU's atomics cost many times a plain update. But neighbouring rows of most meshes have nearby
ids, so a task can own a band of the ids, and visit only the blocks of rows that reach into it.
"""

from __future__ import annotations

from typing import Any

from tack.algorithms.tiles import parts_in, takes_tiles
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.topology.lists import Lists
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import atomic_add
from tack.lang.tensors import vec2
from tack.lang.types import i64, u64
from tack.runtime.kernel import kernel

_BLOCK = constant(1024)
_OVERLAP = 0.125
"""The part of the rows that may be visited by two tasks."""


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
    def blocks(self) -> Any:
        return range(1)

    @func
    def rows(self, task: int, block: int) -> Any:
        return range(task, task + 1)

    @func
    def owns(self, task: int, id: Any) -> Any:
        return True

    @func
    def add(self, array: Array, index: Any, value: Any) -> Any:
        """Give the old value."""
        return atomic_add(array, index, value)


class _Bands(Shares):
    is_ordered = True

    def __init__(self, rows: int, extents: Array, tasks: int, count: int) -> None:
        self.num_rows, self.num_tasks, self.extents = rows, tasks, extents
        self.width = parts_in(max(count, 1), tasks)

    @func
    def blocks(self) -> Any:
        return range(len(self.extents))

    @func
    def rows(self, task: int, block: int) -> Any:
        lowest, highest = self.extents[block] - task * self.width
        stop = min((block + 1) * _BLOCK, self.num_rows)
        return range(block * _BLOCK, stop if highest >= 0 and lowest < self.width else 0)

    @func
    def owns(self, task: int, id: Any) -> Any:
        return u64(id - task * self.width) < u64(self.width)

    @func
    def add(self, array: Array, index: Any, value: Any) -> Any:
        old = array[index]
        array[index] = old + value
        return old


def shares_of(lists: Lists, count: int) -> Shares:
    """For rows whose ids are under `count`."""
    if takes_tiles(lists):
        return Shares(len(lists))
    extents = empty(parts_in(len(lists), _BLOCK), vec2(i64), device=lists.device)
    spans = _find_extents(lists, extents)
    tasks = min(int(_OVERLAP * count * len(extents) / max(spans, 1)), 256)
    is_worth = tasks >= 4 or len(extents) <= 64
    return _Bands(len(lists), extents, max(tasks, 1), count) if is_worth else Shares(len(lists))


@kernel(lanes=1)
def _find_extents(lists: Lists, extents: Array) -> int:
    spans = i64(0)
    for block in range(len(extents)):
        lowest, highest = lists.dtype(lists.dtype.max), lists.dtype(-1)
        for i in range(block * _BLOCK, min((block + 1) * _BLOCK, len(lists))):
            for j in range(lists.count(i)):
                lowest, highest = min(lowest, lists.item(i, j)), max(highest, lists.item(i, j))
        extents[block] = [lowest, highest]
        spans += max(i64(highest) - lowest, 0)
    return int(spans)
