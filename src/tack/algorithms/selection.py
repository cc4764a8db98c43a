"""Taking elements by their indices, or by a mask: count in each chunk, scan and write."""

from __future__ import annotations

from typing import Any

from tack.algorithms import inputs
from tack.algorithms.scan import scan_counts
from tack.algorithms.tiles import (
    ITEMS_PER_THREAD,
    THREADS,
    TILE,
    ceil_div,
    item_of_thread,
    takes_tiles,
)
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty
from tack.arrays.reductions import extent
from tack.lang.compaction import block_compress
from tack.lang.constants import constant
from tack.lang.intrinsics import block_sum, group_id, local_array, thread_id
from tack.lang.types import DTypeLike, bool_, i64, scalar_type
from tack.runtime.kernel import kernel

_CHUNK = constant(4096)


def gather(values: Any, indices: Any, *, out: Array | None = None) -> Array:
    """Take elements by their indices.

    Args:
        values: Numbers, vectors or matrices in one dimension.
        indices: Integers in one dimension. A negative one counts from the end.
        out: An array to fill, in place of a new one.

    Returns:
        An array that has `values[indices[i]]` at `i`.

    Raises:
        IndexError: An index is out of range. Nothing has been written then.
        ValueError: The indices are not integers, or `out` does not suit the result.

    Examples:
        >>> tack.algorithms.gather([10, 20, 30], [2, 0, -1]).numpy().tolist()
        [30, 10, 30]
    """
    values, indices = inputs.on_one_device(values=values, indices=indices)
    inputs.check_one_dimension("values", values)
    indices = inputs.as_integers("indices", indices)
    out = inputs.output(out, len(indices), values.dtype, values)
    for index in extent(indices) if len(indices) else ():
        if not -len(values) <= index < len(values):
            raise IndexError(f"indices holds {index:,}, but values has {len(values):,} elements")
    _gather(inputs.unaliased(values, out), inputs.unaliased(indices, out), out)
    return out


def take(values: AnyArray, indices: AnyArray) -> Array:
    """`gather`, with no check and no wait, for indices that are known to be in range."""
    out = empty(len(indices), values.dtype, device=indices.device)
    if len(out):
        _gather(values, indices, out)
    return out


def compress(mask: Any, values: Any) -> Array:
    """Take the elements that a mask chooses.

    Args:
        mask: A number for each value. A computed array, such as a `Transform`, takes no memory.
        values: Numbers, vectors or matrices in one dimension.

    Returns:
        The values whose number in `mask` is not zero, in order.

    Raises:
        ValueError: The arrays differ in length or device.

    Examples:
        >>> tack.algorithms.compress([1, 0, 1], [10, 20, 30]).numpy().tolist()
        [10, 30]
    """
    mask, values = inputs.on_one_device(mask=mask, values=values)
    inputs.check_numbers("mask", mask)
    inputs.check_one_dimension("values", values)
    inputs.check_lengths(mask=mask, values=values)
    if not len(mask):
        return empty(0, values.dtype, device=mask.device)
    chunk, count, write = (
        (TILE, _count_tiles, _write_tiles)
        if takes_tiles(mask)
        else (_CHUNK, _count_chunks, _write_chunks)
    )
    ends = empty(ceil_div(len(mask), chunk), i64, device=mask.device)
    count(mask, ends)
    scan_counts(ends, ends, inclusive=True)
    out = empty(ends[-1], values.dtype, device=mask.device)
    write(mask, values, ends, out)
    return out


def nonzero(mask: Any, *, dtype: DTypeLike | None = None) -> Array:
    """Find the numbers that are not zero.

    Args:
        mask: Numbers in one dimension.
        dtype: The type of the indices. By default i32, unless the length needs i64.

    Returns:
        Their indices, in rising order.

    Raises:
        ValueError: `mask` is not numbers in one dimension, or `dtype` cannot hold its indices.

    Examples:
        >>> tack.algorithms.nonzero([0, 5, 0, -1]).numpy().tolist()
        [1, 3]
    """
    (mask,) = inputs.on_one_device(mask=mask)
    inputs.check_numbers("mask", mask)
    type = inputs.index_type(len(mask)) if dtype is None else scalar_type(dtype)
    if not type.is_integer or not type.holds(max(len(mask) - 1, 0)):
        raise ValueError(f"dtype is {type}, which cannot index {len(mask):,} elements")
    return compress(mask, CountingArray(len(mask), dtype=type, device=mask.device))


@kernel
def _gather(values: AnyArray, indices: AnyArray, out: Array) -> None:
    for i in range(len(out)):
        index = i64(indices[i])
        out[i] = values[index + len(values) if index < 0 else index]


@kernel(lanes=1)
def _count_chunks(mask: AnyArray, counts: Array) -> None:
    for c in range(len(counts)):
        count = 0
        for i in range(c * _CHUNK, min((c + 1) * _CHUNK, len(mask))):
            count += mask[i] != 0
        counts[c] = count


@kernel(lanes=1)
def _write_chunks(mask: AnyArray, values: AnyArray, ends: Array, out: Array) -> None:
    for c in range(len(ends)):
        i, place = c * _CHUNK, ends[c - 1] if c else 0
        # Every value is written, and stays only if it is chosen, so there is no branch to guess.
        while place < ends[c]:
            out[place] = values[i]
            place += mask[i] != 0
            i += 1


@kernel
def _count_tiles(mask: AnyArray, counts: Array) -> None:
    for _ in range(len(counts) * THREADS):
        own = 0
        for turn in range(ITEMS_PER_THREAD):
            i = item_of_thread(turn)[1]
            own += i < len(mask) and mask[i] != 0
        count = block_sum(own)
        if thread_id() == 0:
            counts[group_id()] = count


@kernel
def _write_tiles(mask: AnyArray, values: AnyArray, ends: Array, out: Array) -> None:
    for _ in range(len(ends) * THREADS):
        start = ends[group_id() - 1] if group_id() else 0
        # All the loads are under way before the first barrier.
        keeps, held = (local_array(type, ITEMS_PER_THREAD) for type in (bool_, out.dtype))
        for turn in range(ITEMS_PER_THREAD):
            i = item_of_thread(turn)[1]
            keeps[turn] = i < len(mask) and mask[i] != 0
        for turn in range(ITEMS_PER_THREAD):
            if keeps[turn]:
                held[turn] = values[item_of_thread(turn)[1]]
        for turn in range(ITEMS_PER_THREAD):
            start += block_compress(out, start, held[turn], keeps[turn])
