"""Prefix sums: sum each chunk, scan those sums, then scan each chunk from where it starts."""

from __future__ import annotations

import math
from typing import Any

from tack.algorithms import inputs
from tack.algorithms.look_back import MAX_SUM, OnePassScan
from tack.algorithms.tiles import (
    ITEMS_PER_THREAD,
    THREADS,
    TILE,
    ceil_div,
    load_run,
    store_run,
    takes_tiles,
    threads_for,
)
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import barrier, block_sum, group_id, select, shared, thread_id, type_of
from tack.lang.types import ScalarType, bool_, i64, u32
from tack.runtime.devices import backend_of
from tack.runtime.kernel import kernel

_SHORTEST_CHUNK = 1024

_BAND = constant(16)
"""A workgroup has so many bands, of so many threads."""


def exclusive_scan(values: Any, out: Array | None = None) -> tuple[Array, Any]:
    """Sum the values before each one, as is done to turn counts into offsets.

    Integers narrower than 32 bits sum in i32. The scan wraps, but an integer total is exact.

    Args:
        values: Numbers in one dimension.
        out: An array to fill. It may be `values`, or have a wider type to sum in.

    Returns:
        The pair `(scanned, total)`. `scanned[i]` is the sum of `values[:i]`, and `total` is the
            whole sum, as a Python number.

    Raises:
        ValueError: The values are not numbers in one dimension, or `out` does not suit them.

    Examples:
        >>> offsets, total = tack.algorithms.exclusive_scan(tack.array([3, 0, 2, 4]))
        >>> offsets.numpy().tolist(), total
        ([0, 3, 3, 5], 9)
    """
    return _scan(values, out, inclusive=False)


def inclusive_scan(values: Any, out: Array | None = None) -> tuple[Array, Any]:
    """Sum the values up to and including each one. Types are as in `exclusive_scan`.

    Args:
        values: Numbers in one dimension.
        out: An array to fill. It may be `values`, or have a wider type to sum in.

    Returns:
        The pair `(scanned, total)`. `scanned[i]` is the sum of `values[: i + 1]`, and `total` is
            the whole sum, as a Python number.

    Raises:
        ValueError: The values are not numbers in one dimension, or `out` does not suit them.

    Examples:
        >>> tack.algorithms.inclusive_scan(tack.array([3, 0, 2, 4]))[0].numpy().tolist()
        [3, 3, 5, 9]
    """
    return _scan(values, out, inclusive=True)


def _scan(values: Any, out: Array | None, inclusive: bool) -> tuple[Array, Any]:
    (values,) = inputs.on_one_device(values=values)
    inputs.check_numbers("values", values)
    type: ScalarType = values.dtype
    if out is None:
        out = empty(len(values), inputs.sum_type(type), device=values.device)
    else:
        inputs.check_out(out, len(values), values)
        if out.dtype.shape or out.dtype is bool_ or out.dtype.scalar.is_float != type.is_float:
            raise ValueError(f"out holds {out.dtype}, which cannot take sums of {type}")
        values = values if values is out else inputs.unaliased(values, out)
    if not len(values):
        return out, 0.0 if type.is_float else 0
    if type.is_float:
        carrier = max(type, out.dtype.scalar, key=lambda type: type.bits)
        return out, scan_into(values, out, carrier, inclusive=inclusive)[-1]
    if len(values) * (type.max + 1) <= MAX_SUM:
        return out, scan_counts(values, out, inclusive=inclusive)[-1]
    total = None if i64.holds(len(values) * type.max) else values.sum()
    ends = scan_into(values, out, i64, inclusive=inclusive)
    return out, ends[-1] if total is None else total


def scan_counts(values: AnyArray, out: Array, *, inclusive: bool) -> Array:
    """`scan_into` for integers whose sums stay under `MAX_SUM`. The result ends with the total."""
    # A computed array's index check could stop a workgroup that others are waiting for.
    if isinstance(values, Array) and backend_of(values.device).guarantees_progress:
        scan = OnePassScan(1, len(values), out)
        scan.words.fill(0)
        return scan.run(values, inclusive=inclusive)
    return scan_into(values, out, i64, inclusive=inclusive)


def scan_into(values: AnyArray, out: Array, carrier: ScalarType, *, inclusive: bool) -> Array:
    """Scan into `out`, with no check and no wait.

    The result has the sums up to the end of each chunk or tile, in the type `carrier`.
    """
    if takes_tiles(values):
        ends = empty(ceil_div(len(values), TILE), carrier, device=values.device)
        _sum_tiles(values, ends)
        if len(ends) > 1:
            scan_into(ends, ends, carrier, inclusive=True)
        _scan_tiles(values, ends, out, inclusive)
        return ends
    chunk = max(math.isqrt(len(values)), _SHORTEST_CHUNK)
    ends = sums = empty(ceil_div(len(values), chunk), carrier, device=values.device)
    _sum_chunks(values, chunk, sums)
    if len(sums) > 1:
        ends = empty(len(sums), carrier, device=values.device)
        _scan_chunks(sums, len(sums), sums, ends, True)
    _scan_chunks(values, chunk, ends, out, inclusive)
    return ends


@kernel(lanes=1)
def _sum_chunks(values: AnyArray, chunk: int, sums: Array) -> None:
    for c in range(len(sums)):
        running = sums.dtype(0)
        for i in range(c * chunk, min((c + 1) * chunk, len(values))):
            running += sums.dtype(values[i])
        sums[c] = running


@kernel(lanes=1)
def _scan_chunks(values: AnyArray, chunk: int, ends: Array, out: Array, inclusive: bool) -> None:
    """`ends[c]` is the sum up to the end of chunk `c`. The first chunk does not read it."""
    for c in range(ceil_div(len(values), chunk)):
        start = ends[c - 1] if c else ends.dtype(0)
        # Adding `start` last keeps small floats from vanishing beside it.
        running = ends.dtype(0)
        for i in range(c * chunk, min((c + 1) * chunk, len(values))):
            before = running
            running += ends.dtype(values[i])
            out[i] = start + (running if inclusive else before)


@func
def _run_of_thread(values: AnyArray, type: ScalarType) -> tuple[int, Any]:
    first = (group_id() * THREADS + thread_id()) * ITEMS_PER_THREAD
    return first, type(load_run(values, first, ITEMS_PER_THREAD, len(values)))


@kernel
def _sum_tiles(values: AnyArray, sums: Array) -> None:
    for _ in range(len(sums) * THREADS):
        total = block_sum(_run_of_thread(values, sums.dtype.scalar)[1].sum())
        if thread_id() == 0:
            sums[group_id()] = total


@kernel
def _scan_tiles(values: AnyArray, ends: Array, out: Array, inclusive: bool) -> None:
    # The carrier of integers is wider only for the total's sake.
    type = ends.dtype.scalar if ends.dtype.scalar.is_float else out.dtype.scalar
    for _ in range(threads_for(len(values))):
        first, run = _run_of_thread(values, type)
        start, end = type(ends[group_id() - 1]) if group_id() else type(0), type(ends[group_id()])
        own = type(0)
        for j, value in enumerate(tuple(run)):
            run[j] = own + value if inclusive else own
            own += value
        before_band, in_band, whole = _offsets_in_order(own)
        within = before_band + (in_band + run)
        # The next tile starts from `end`, which was rounded otherwise. Meet it, and stay under.
        stop = min((group_id() + 1) * TILE, len(values))
        is_last = [inclusive and first + j + 1 == stop for j in range(ITEMS_PER_THREAD)]
        is_over = (within <= whole) & (start + within > end) & type.is_float
        store_run(out, first, select(is_last | is_over, end, start + within), stop)


@func
def _offsets_in_order(own: Any) -> tuple[Any, Any, Any]:
    """The sums of the earlier bands of threads, of the earlier threads in this band, and of all.

    Each is summed in order. So if they are added from the inside out, rounding never makes a rising
    sum fall, as it could in a tree.
    """
    type, (band, place) = type_of(own), divmod(u32(thread_id()), _BAND)
    of_threads, of_bands = shared(type, (_BAND, _BAND)), shared(type, _BAND)
    of_threads[place, band] = own
    barrier()
    before_band = in_band = whole = type(0)
    for k in range(_BAND):
        in_band += of_threads[k, band] if k < place else 0
    if place == _BAND - 1:
        of_bands[band] = in_band + own
    barrier()
    for k in range(_BAND):
        before_band = whole if k == band else before_band
        whole += of_bands[k]
    return before_band, in_band, whole
