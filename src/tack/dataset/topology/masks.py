"""Converting between masks, which have a flag for each entity, and arrays of ids."""

from __future__ import annotations

from typing import Any

from tack import Array, func, kernel, zeros
from tack.algorithms import nonzero
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray, ComputedArray
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import u8


class Equals(ComputedArray):
    """1 where an array has this value, and 0 elsewhere."""

    def __init__(self, values: AnyArray, value: int) -> None:
        self.values, self.value = values, values.dtype(value)
        super().__init__(len(values), u8, values.device)

    @func
    def element(self, index: int) -> Any:
        return u8(self.values[index] == self.value)


def flagged(mask: AnyArray) -> Array:
    return nonzero(mask, dtype=id_type(len(mask)))


def mask_of(ids: AnyArray, count: int) -> Array:
    mask = zeros(count, u8, device=ids.device)
    _mark(ids, mask)
    return mask


def mask_of_rows(rows: RaggedArray, chosen: AnyArray | None, count: int) -> Array:
    """1 for each id under `count` that is in the chosen rows, or with None in any row."""
    mask = zeros(count, u8, device=rows.device)
    mark_rows(rows, chosen, mask)
    return mask


@kernel(lanes=1)
def _mark(ids: Array, mask: Array) -> None:
    for i in range(len(ids)):
        mask[ids[i]] = 1


@kernel(lanes=1)
def mark_rows(rows: RaggedArray, chosen: Array | None, mask: Array) -> None:
    for i in range(len(rows if chosen is None else chosen)):
        row = i if chosen is None else chosen[i]
        for j in range(rows.count(row)):
            if rows.item(row, j) >= 0:
                mask[rows.item(row, j)] = 1
