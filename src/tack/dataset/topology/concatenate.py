"""Putting arrays of ids end to end, each shifted past those before it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from tack import Array, empty, kernel
from tack.lang.types import ElementType


def run_starts(counts: Sequence[int]) -> list[int]:
    """Where each of some runs starts if they follow each other, and then where the last ends."""
    return list(itertools.accumulate(counts, initial=0))


def concat_shifted(arrays: Sequence[Any], dtype: ElementType, shifts: Sequence[int] = ()) -> Array:
    """Arrays end to end, each plus its shift."""
    starts = run_starts([len(values) for values in arrays])
    out = empty(starts[-1], dtype, device=arrays[0].device)
    for values, start, shift in zip(arrays, starts, shifts or itertools.repeat(0), strict=False):
        _shift(values, shift, out[start:])
    return out


@kernel
def _shift(values: Array, by: int, out: Array) -> None:
    for i in range(len(values)):
        out[i] = values[i] + by
