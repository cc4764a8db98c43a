"""Turning lists around: from the points of each cell to the cells at each point."""

from __future__ import annotations

from typing import Any

from tack import Array, empty, func, kernel, zeros
from tack.algorithms.ids import id_type
from tack.dataset.topology.ids import to_offsets
from tack.dataset.topology.matching import side_code
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.topology.shares import Shares, shares_of


def transposed(lists: RaggedArray, count: int, shift: int = 0, shares: Shares | None = None) -> CSR:
    """For each id under `count`, the rows that have it, in rising order.

    With a `shift` it gives `side_code(row, place)` instead, so the place in the row is known too.
    """
    # Counted one place along, so that filling moves each row's start to where it belongs.
    ends = zeros(count + 1, id_type(len(lists) << shift), device=lists.device)
    shares = shares_of(lists, count) if shares is None else shares
    _count(shares, lists, ends[1:])
    starts, total = to_offsets(ends[1:])
    if starts.dtype is not ends.dtype:
        ends = zeros(count + 1, starts.dtype, device=lists.device)
        ends[1:] = starts
    rows = empty(total, id_type(len(lists) << shift), device=lists.device)
    _fill(shares, lists, shift, ends[1:], rows)
    if not shares.is_ordered:
        sort_rows(ends, rows)
    return CSR(ends, rows)


@kernel(lanes=1)
def _count(shares: Shares, lists: RaggedArray, counts: Array) -> None:
    for task in range(len(shares)):
        for block in shares.blocks():
            for i in shares.rows(task, block):
                for j in range(lists.count(i)):
                    if shares.owns(task, lists.item(i, j)):
                        shares.add(counts, lists.item(i, j), 1)


@kernel(lanes=1)
def _fill(shares: Shares, lists: RaggedArray, shift: int, cursors: Array, rows: Array) -> None:
    for task in range(len(shares)):
        for block in shares.blocks():
            for i in shares.rows(task, block):
                for j in range(lists.count(i)):
                    if shares.owns(task, lists.item(i, j)):
                        place = shares.add(cursors, lists.item(i, j), 1)
                        rows[place] = side_code(i, j if shift else 0, shift)


@kernel(lanes=1)
def sort_rows(offsets: Array, values: Array) -> None:
    """In place. Short rows go by insertion, and long ones by a heap."""
    for i in range(len(offsets) - 1):
        start, count = offsets[i], offsets[i + 1] - offsets[i]
        if count > 48:
            _heap_sort(values, start, count)
            continue
        for k in range(start + 1, start + count):
            value, place = values[k], k
            while place > start and values[place - 1] > value:
                values[place], place = values[place - 1], place - 1
            values[place] = value


@func
def _heap_sort(values: Array, start: Any, count: Any) -> None:
    for root in reversed(range(count // 2)):
        _sift(values, start, root, count)
    for last in reversed(range(1, count)):
        values[start], values[start + last] = values[start + last], values[start]
        _sift(values, start, 0, last)


@func
def _sift(values: Array, start: Any, root: Any, count: Any) -> None:
    value = values[start + root]
    while 2 * root + 1 < count:
        child = 2 * root + 1
        child += child + 1 < count and values[start + child] < values[start + child + 1]
        if values[start + child] <= value:
            break
        values[start + root], root = values[start + child], child
    values[start + root] = value
