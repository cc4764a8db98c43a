"""Sums and extremes over ranges of an array.

A long range is not left to one thread. The array's aligned chunks are reduced first, then chunks of
those, and so on. Any range is then a few loose values at each level of that pyramid.
"""

from __future__ import annotations

import math
from typing import Any

from tack.algorithms import inputs
from tack.algorithms.search import count_up_to
from tack.algorithms.tiles import ceil_div, takes_tiles
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import select
from tack.lang.math import isnan
from tack.lang.types import ElementType, i64
from tack.runtime.kernel import kernel

_CHUNK = constant(32)
_LONGEST_DIRECT = constant(128)
"""A range up to this long is read value by value."""

_CPU_RUN, _GPU_RUN = 2048, 64
"""How many values one iteration of a scan takes, on a CPU and on a GPU."""


def segment_reduce(
    values: Any, offsets: Any, op: str = "sum", *, out: Array | None = None
) -> Array:
    """Reduce each of some ranges of an array.

    Vectors reduce by component, and NaN spreads within its range. Threads share a long range, so
    the work stays balanced when one holds nearly everything.

    Args:
        values: Numbers or vectors in one dimension.
        offsets: Integers that do not decrease. Range `k` is `values[offsets[k] : offsets[k + 1]]`.
        op: "sum", "min" or "max". Integers narrower than 32 bits sum in i32.
        out: An array to fill, in place of a new one.

    Returns:
        One result for each range. An empty range's sum is 0. Its minimum or maximum is NaN, or
            for integers the opposite end of their type.

    Raises:
        ValueError: The offsets decrease, `op` is unknown, or `out` does not suit the result.
        IndexError: The offsets reach outside the values.

    Examples:
        >>> tack.algorithms.segment_reduce([1, 2, 3, 4], [0, 1, 1, 4]).numpy().tolist()
        [1, 0, 9]
    """
    values, offsets, longest = _checked(values, offsets)
    operation = _operation(op, values.dtype)
    out = inputs.output(out, len(offsets) - 1, operation.dtype, values)
    values, offsets = inputs.unaliased(values, out), inputs.unaliased(offsets, out)
    _reduce_ranges(_Pyramid(values, operation, longest), offsets, out)
    return out


def segment_scan(
    values: Any, offsets: Any, op: str = "sum", *, exclusive: bool = False, out: Array | None = None
) -> Array:
    """Keep a running sum, minimum or maximum that starts again in each range.

    Args:
        values: Numbers or vectors in one dimension.
        offsets: Where each range starts, and then where the last ends. They run from 0 to the
            number of values.
        op: "sum", "min" or "max".
        exclusive: Leave each value out of its own result. A range then starts with what
            `segment_reduce` gives for an empty one.
        out: An array to fill. It may be `values`.

    Returns:
        One result for each value.

    Raises:
        ValueError: The offsets decrease or do not cover the values, `op` is unknown, or `out` does
            not suit the result.
        IndexError: The offsets reach outside the values.

    Examples:
        >>> tack.algorithms.segment_scan([1, 2, 3, 4], [0, 1, 4]).numpy().tolist()
        [1, 2, 5, 9]
    """
    values, offsets, longest = _checked(values, offsets, covering=True)
    operation = _operation(op, values.dtype)
    out = inputs.output(out, len(values), operation.dtype, values)
    values = values if values is out else inputs.unaliased(values, out)
    offsets = inputs.unaliased(offsets, out)
    run = _GPU_RUN if takes_tiles(values) else _CPU_RUN
    carries = empty(ceil_div(len(values), run), operation.dtype, device=values.device)
    _find_carries(_Pyramid(values, operation, longest), offsets, run, carries)
    _scan_runs(values, offsets, operation, run, carries, bool(exclusive), out)
    return out


def _checked(values: Any, offsets: Any, *, covering: bool = False) -> tuple[Any, Any, int]:
    """The values and the offsets as arrays, and the length of the longest range."""
    values, offsets = inputs.on_one_device(values=values, offsets=offsets)
    inputs.check_one_dimension("values", values)
    offsets = inputs.as_integers("offsets", offsets)
    if not len(offsets):
        raise ValueError(
            "offsets is empty, but must hold each range's start and then the last's end"
        )
    first, last, longest, fall = _survey(offsets)
    if fall < len(offsets):
        raise ValueError(
            f"offsets must not decrease, but offsets[{fall}] is {offsets[fall]:,} "
            f"after {offsets[fall - 1]:,}"
        )
    if first < 0 or last > len(values):
        raise IndexError(f"offsets runs from {first:,} to {last:,}, but values has {len(values):,}")
    if covering and (first, last) != (0, len(values)):
        raise ValueError(f"offsets runs from {first:,} to {last:,}, not from 0 to {len(values):,}")
    return values, offsets, longest


@kernel
def _survey(offsets: AnyArray) -> tuple[int, int, int, int]:
    """The first and last offsets, the largest step, and the first place where they fall."""
    longest, fall = i64(0), len(offsets)
    for k in range(1, len(offsets)):
        longest = max(longest, i64(offsets[k] - offsets[k - 1]))
        fall = min(fall, k if offsets[k] < offsets[k - 1] else len(offsets))
    return offsets[0], offsets[len(offsets) - 1], longest, fall


@func
def _add(a: Any, b: Any) -> Any:
    return a + b


@func
def _lower(a: Any, b: Any) -> Any:
    return select(isnan(b) | (b < a), b, a)


@func
def _higher(a: Any, b: Any) -> Any:
    return select(isnan(b) | (b > a), b, a)


@device_class
class _Operation:
    """Combining with `neutral` changes no value, and `nothing` is an empty range's result."""

    def __init__(self, combine: Any, dtype: ElementType, neutral: float, nothing: float) -> None:
        self.combine = combine
        self.dtype: Any = dtype
        self.neutral, self.nothing = dtype.scalar(neutral), dtype.scalar(nothing)

    @func
    def over(self, values: Any, start: int, stop: int) -> Any:
        result = self.dtype(self.neutral)
        for i in range(start, stop):
            result = self.combine(result, self.dtype.scalar(values[i]))
        return result


def _operation(op: str, dtype: ElementType) -> _Operation:
    type = dtype.scalar
    if op == "sum":
        return _Operation(_add, inputs.sum_type(dtype), 0, 0)
    if op not in ("min", "max"):
        raise ValueError(f"op must be 'sum', 'min' or 'max', not {op!r}")
    lowest, highest = (-math.inf, math.inf) if type.is_float else (type.min, type.max)
    combine, neutral = (_lower, highest) if op == "min" else (_higher, lowest)
    return _Operation(combine, dtype, neutral, math.nan if type.is_float else neutral)


@device_class
class _Pyramid:
    """Reduces any range up to `longest`. `levels` has the chunks' results, level after level."""

    def __init__(self, values: Any, operation: _Operation, longest: int) -> None:
        self.values, self.operation = values, operation
        sizes = [len(values)]
        while longest > _LONGEST_DIRECT:
            sizes.append(sizes[-1] // _CHUNK)
            longest //= _CHUNK
        self.levels = empty(sum(sizes[1:]), operation.dtype, device=values.device)
        below, start = values, 0
        for size in sizes[1:]:
            _reduce_chunks(below, operation, below := self.levels[start : start + size])
            start += size

    @func
    def over(self, start: int, stop: int) -> Any:
        op = self.operation
        if stop - start <= _LONGEST_DIRECT:
            return op.over(self.values, start, stop)
        result, start, stop = self._loose_ends(self.values, 0, start, stop)
        level, size = i64(0), len(self.values) // _CHUNK
        while stop - start > _LONGEST_DIRECT:
            ends, start, stop = self._loose_ends(self.levels, level, start, stop)
            result, level, size = op.combine(result, ends), level + size, size // _CHUNK
        return op.combine(result, op.over(self.levels, level + start, level + stop))

    @func
    def _loose_ends(self, values: Any, level: int, start: int, stop: int) -> Any:
        """The result for what lies outside a range's whole chunks, and those chunks."""
        op, first, last = self.operation, ceil_div(start, _CHUNK), stop // _CHUNK
        before = op.over(values, level + start, level + first * _CHUNK)
        return op.combine(before, op.over(values, level + last * _CHUNK, level + stop)), first, last


@kernel(lanes=1)
def _reduce_chunks(values: AnyArray, operation: _Operation, out: Array) -> None:
    """A chunk is folded in half until one value is left, so that few steps wait on another."""
    for b in range(len(out)):
        chunk = tuple(operation.dtype.scalar(values[b * _CHUNK + k]) for k in range(_CHUNK))
        for half in 16, 8, 4, 2, 1:
            chunk = tuple(operation.combine(chunk[k], chunk[half + k]) for k in range(half))
        out[b] = chunk[0]


@kernel
def _reduce_ranges(pyramid: _Pyramid, offsets: AnyArray, out: Array) -> None:
    for k in range(len(out)):
        start, stop = i64(offsets[k]), i64(offsets[k + 1])
        out[k] = pyramid.over(start, stop) if start < stop else out.dtype(pyramid.operation.nothing)


@func
def _range_holding(offsets: AnyArray, i: int) -> int:
    return count_up_to(offsets, offsets.dtype(i)) - 1


@kernel
def _find_carries(pyramid: _Pyramid, offsets: AnyArray, run: int, carries: Array) -> None:
    """What each run inherits from the earlier values of the range that it starts in."""
    for r in range(len(carries)):
        carries[r] = pyramid.over(i64(offsets[_range_holding(offsets, r * run)]), r * run)


@kernel(lanes=1)
def _scan_runs(
    values: AnyArray,
    offsets: AnyArray,
    op: _Operation,
    run: int,
    carries: Array,
    exclusive: bool,
    out: Array,
) -> None:
    for r in range(len(carries)):
        start, end = r * run, min((r + 1) * run, len(values))
        k, carry = _range_holding(offsets, start), carries[r]
        while start < end:
            if i64(offsets[k + 1]) <= start:  # Any number of empty ranges may lie here.
                k = _range_holding(offsets, start)
            stop, running = min(i64(offsets[k + 1]), end), op.dtype(op.neutral)
            for i in range(start, stop):
                before = running
                running = op.combine(running, op.dtype.scalar(values[i]))
                out[i] = op.combine(carry, before if exclusive else running)
            if exclusive and start == i64(offsets[k]):
                out[start] = op.dtype(op.nothing)
            start, k, carry = stop, k + 1, op.dtype(op.neutral)
