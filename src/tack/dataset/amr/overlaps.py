"""Finding the pairs of index boxes that overlap, on the host."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
import numpy.typing as npt

Integers: TypeAlias = npt.NDArray[np.int64]


class BoxTree:
    """Boxes from `first` up to `stop`, under a binary tree that halves them along each axis."""

    def __init__(self, first: Integers, stop: Integers) -> None:
        count, depth = len(first), max(len(first) - 1, 0).bit_length()
        order, places = np.arange(count), np.arange(count)
        axes = np.flatnonzero((first != first[:1]).any(axis=0))
        for level in range(depth if len(axes) else 0):
            keys = first[order, axes[level % len(axes)]]
            order = order[np.lexsort((keys, places >> depth - level))]
        # A node's last three numbers are negated, so that both tests are one comparison.
        nodes = np.full((2**depth, 6), np.iinfo(np.int64).max)
        nodes[:count] = np.hstack([first, -stop])[order]
        self._order, self._rows = order, [nodes]
        while len(nodes) > 1:
            self._rows.insert(0, nodes := np.minimum(nodes[::2], nodes[1::2]))

    def meeting(self, first: Integers, stop: Integers) -> tuple[Integers, Integers]:
        """Pairs of a given box and one of the tree that overlaps it, in the given boxes' order."""
        limits, asked = np.hstack([stop, -first]), np.arange(len(first))
        nodes = np.zeros_like(asked)
        for depth, row in enumerate(self._rows):
            if depth:
                asked, nodes = asked.repeat(2), (2 * nodes[:, None] + (0, 1)).ravel()
            meets = (row[nodes] < limits[asked]).all(axis=1)
            asked, nodes = asked[meets], nodes[meets]
        return asked, self._order[nodes]


def starts_of(sizes: Integers) -> Integers:
    """Where each of some runs starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def enumerated(counts: Integers) -> tuple[Integers, Integers]:
    """For rows of three counts, each row's number with each of its indices. x is fastest."""
    sizes = counts.prod(axis=1)
    rows = np.arange(len(counts)).repeat(sizes)
    rest, i = np.divmod(np.arange(len(rows)) - starts_of(sizes)[rows], counts[rows, 0])
    k, j = np.divmod(rest, counts[rows, 1])
    return rows, np.column_stack([i, j, k])
