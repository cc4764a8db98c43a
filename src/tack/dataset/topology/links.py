"""Transposing a ragged array: from the points of each cell to the cells at each point."""

from __future__ import annotations

from tack import Array, empty, func, kernel, zeros
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray
from tack.dataset.topology.ids import to_offsets
from tack.dataset.topology.matching import side_code
from tack.dataset.topology.ragged import CSR, RaggedArray, fixed_rows
from tack.dataset.topology.shares import Shares, shares_of


def transposed(rows: RaggedArray, count: int, shift: int = 0, shares: Shares | None = None) -> CSR:
    """For each id under `count`, the rows that have the id, in rising order.

    With a `shift`, an entry is `side_code(row, place)`, so the place in the row is known too.
    """
    # Counted one place along, so that filling moves each row's start to where it belongs.
    ends = zeros(count + 1, id_type(len(rows) << shift), device=rows.device)
    shares = shares_of(rows, count) if shares is None else shares
    _count(shares, rows, ends[1:])
    starts, total = to_offsets(ends[1:])
    if starts.dtype is not ends.dtype:
        ends = zeros(count + 1, starts.dtype, device=rows.device)
        ends[1:] = starts
    out = empty(total, id_type(len(rows) << shift), device=rows.device)
    _fill(shares, rows, shift, ends[1:], out)
    if not shares.is_ordered:
        sort_rows(ends, out)
    return CSR(ends, out)


def grouped(labels: AnyArray, count: int) -> CSR:
    """For each label under `count`, the places that have the label, in rising order."""
    return transposed(fixed_rows(labels, 1), count)


@kernel(lanes=1)
def _count(shares: Shares, rows: RaggedArray, counts: Array) -> None:
    for task in range(len(shares)):
        for chunk in shares.chunks():
            for i in shares.rows(task, chunk):
                for j in range(rows.count(i)):
                    if shares.owns(task, rows.item(i, j)):
                        shares.add(counts, rows.item(i, j), 1)


@kernel(lanes=1)
def _fill(shares: Shares, rows: RaggedArray, shift: int, cursors: Array, out: Array) -> None:
    for task in range(len(shares)):
        for chunk in shares.chunks():
            for i in shares.rows(task, chunk):
                for j in range(rows.count(i)):
                    if shares.owns(task, rows.item(i, j)):
                        place = shares.add(cursors, rows.item(i, j), 1)
                        out[place] = side_code(i, j if shift else 0, shift)


@kernel(lanes=1)
def sort_rows(offsets: Array, values: Array) -> None:
    """Sort each row in place. Short rows go by insertion, and long ones by a heap."""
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
def _heap_sort(values: Array, start: int, count: int) -> None:
    for root in reversed(range(count // 2)):
        _sift(values, start, root, count)
    for last in reversed(range(1, count)):
        values[start], values[start + last] = values[start + last], values[start]
        _sift(values, start, 0, last)


@func
def _sift(values: Array, start: int, root: int, count: int) -> None:
    value = values[start + root]
    while 2 * root + 1 < count:
        child = 2 * root + 1
        child += child + 1 < count and values[start + child] < values[start + child + 1]
        if values[start + child] <= value:
            break
        values[start + root], root = values[start + child], child
    values[start + root] = value
