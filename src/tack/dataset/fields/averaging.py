"""Means over lists of values, such as those of the cells at each point."""

from __future__ import annotations

import math
from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.topology.lists import Lists
from tack.lang.types import ElementType, f32, shaped
from tack.runtime.kernel import kernel


def float_type(dtype: ElementType) -> ElementType:
    """The type of what is computed from a field: its own, or f32 for integers."""
    return dtype if dtype.scalar.is_float else shaped(dtype.shape, f32)


def mean_over(lists: Lists, values: Any) -> Array:
    """For each row, the mean of the values that it names, or NaN if it names none."""
    out = empty(len(lists), float_type(values.dtype), device=lists.device)
    _mean_over(lists, values, out)
    return out


@kernel(lanes=1)
def _mean_over(lists: Lists, values: Array, out: Array) -> None:
    for i in range(len(out)):
        count = lists.count(i)
        if count == 0:
            out[i] = out.dtype(math.nan)
            continue
        # Summing differences gives equal values back exactly.
        first, total = out.dtype.scalar(values[lists.item(i, 0)]), out.dtype(0)
        for k in range(1, count):
            total += out.dtype.scalar(values[lists.item(i, k)]) - first
        out[i] = first + total / count
