"""Leaving out of an integral the cells in which a field is NaN."""

from __future__ import annotations

from tack import Array, empty, kernel
from tack.algorithms import compress
from tack.algorithms.selection import take
from tack.arrays.reductions import numbers_in
from tack.dataset.fields.field import Field
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import u8
from tack.math import isnan


def cells_without_nan(field: Field, ids: Array | None) -> Array:
    """The cells among `ids`, or among all, in which no component of any value is NaN."""
    is_whole = empty(field.space.topology.num_cells, u8, device=field.values.device)
    _mark_whole(field.space.cell_dofs(), field.values, is_whole)
    return flagged(is_whole) if ids is None else compress(take(is_whole, ids), ids)


@kernel(lanes=1)
def _mark_whole(dofs: RaggedArray, values: Array, is_whole: Array) -> None:
    for c in range(len(is_whole)):
        has_nan = False
        for n in range(dofs.count(c)):
            has_nan = has_nan or any(isnan(x) for x in numbers_in(values[dofs.item(c, n)]))
        is_whole[c] = not has_nan
