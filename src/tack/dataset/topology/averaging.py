"""Means over rows of values, such as those of the cells at each point."""

from __future__ import annotations

import math

from tack import Array, empty, kernel, zeros
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.shares import Shares
from tack.lang.types import ElementType, f32, shaped
from tack.math import isnan


def float_type(dtype: ElementType) -> ElementType:
    """The type of what is computed from a field: its own, or f32 for integers."""
    return dtype if dtype.scalar.is_float else shaped(dtype.shape, f32)


def mean_over(rows: RaggedArray, values: AnyArray) -> Array:
    """For each row, the mean of the values that it names, or NaN if it names none."""
    out = empty(len(rows), float_type(values.dtype), device=rows.device)
    _mean_over(rows, values, out)
    return out


def mean_at_ids(shares: Shares, rows: RaggedArray, values: AnyArray, count: int) -> Array:
    """`mean_over` the transposed rows, to the bit, with no need to store those.

    The shares must be ordered.
    """
    firsts, totals = (empty(count, float_type(values.dtype), device=rows.device) for _ in range(2))
    counts = zeros(count, id_type(len(rows)), device=rows.device)
    _add_at_ids(shares, rows, values, firsts, totals, counts)
    _finish_means(firsts, totals, counts)
    return firsts


def mean_over_highest(links: RaggedArray, dimensions: Array, values: AnyArray) -> Array:
    """For each point, the mean over its cells of the highest dimension that gives a number.

    So shells and beams leave a solid's values alone, and a field that only they have is kept.
    """
    out = empty(len(links), float_type(values.dtype), device=links.device)
    _mean_over_highest(links, dimensions, values, out)
    return out


@kernel(lanes=1)
def _mean_over_highest(links: RaggedArray, dimensions: Array, values: Array, out: Array) -> None:
    for p in range(len(out)):
        mean, dimension = out.dtype(math.nan), 3
        while dimension >= 0 and all(isnan(x) for x in numbers_in(mean)):
            first, total, count = mean, out.dtype(0), 0
            for k in range(links.count(p)):
                if dimensions[links.item(p, k)] == dimension:
                    value = out.dtype.scalar(values[links.item(p, k)])
                    first = first if count else value
                    total, count = total + (value - first), count + 1
            mean, dimension = first + total / max(count, 1), dimension - 1
        out[p] = mean


@kernel(lanes=1)
def _mean_over(rows: RaggedArray, values: Array, out: Array) -> None:
    for i in range(len(out)):
        count = rows.count(i)
        if count == 0:
            out[i] = out.dtype(math.nan)
            continue
        # Summing differences gives equal values back exactly.
        first, total = out.dtype.scalar(values[rows.item(i, 0)]), out.dtype(0)
        for k in range(1, count):
            total += out.dtype.scalar(values[rows.item(i, k)]) - first
        out[i] = first + total / count


@kernel(lanes=1)
def _add_at_ids(
    shares: Shares, rows: RaggedArray, values: Array, firsts: Array, totals: Array, counts: Array
) -> None:
    for task in range(len(shares)):
        for chunk in shares.chunks():
            for i in shares.rows(task, chunk):
                value = firsts.dtype.scalar(values[i])
                for j in range(rows.count(i)):
                    p = rows.item(i, j)
                    if shares.owns(task, p):
                        if counts[p]:
                            totals[p] += value - firsts[p]
                        else:
                            firsts[p], totals[p] = value, totals.dtype(0)
                        counts[p] += 1


@kernel
def _finish_means(firsts: Array, totals: Array, counts: Array) -> None:
    for p in range(len(firsts)):
        firsts[p] = firsts[p] + totals[p] / counts[p] if counts[p] else firsts.dtype(math.nan)
