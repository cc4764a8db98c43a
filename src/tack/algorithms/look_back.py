"""A scan of integers that reads them once, by decoupled look-back (Merrill and Garland, 2016).

Each tile publishes its own sum at once, and its sum with all earlier tiles once it knows that.
Workgroups take tiles in the order in which they start, so none waits for one that has not started.
"""

from __future__ import annotations

from typing import Any

from tack.algorithms.tiles import THREADS, ceil_div
from tack.arrays.array import Array
from tack.arrays.creation import zeros
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import (
    atomic_add,
    atomic_exchange,
    atomic_or,
    block_max,
    block_min,
    block_sum,
    thread_id,
)
from tack.lang.subgroups import block_scan
from tack.lang.types import i32, i64
from tack.runtime.kernel import kernel

MAX_SUM = 2**61 - 1
"""A tile's status is one word: a sum, and under it two bits for the sum's kind."""

_OWN, _WITH_EARLIER = constant(1), constant(2)

_RUN, _ROWS = constant(4), constant(4)
"""A thread has a run of neighbours, which is one wide load, in each row of its tile."""

TILE = constant(THREADS * _RUN * _ROWS)


def scan_in_one_pass(values: Array, out: Array, inclusive: bool) -> Array:
    """Scan into `out`, and give an array that holds the total. No sum may pass `MAX_SUM`."""
    words = zeros(2 + ceil_div(len(values), TILE), i64, device=values.device)
    _scan_tiles(None if values is out else values, out, inclusive, words)
    return words[:1]  # type: ignore[no-any-return]


@kernel
def _scan_tiles(values: Array | None, out: Array, inclusive: bool, words: Array) -> None:
    """`words` has the total, the number of tiles that are taken, and each tile's status."""
    source, type = out if values is None else values, out.dtype.scalar
    for _ in range((len(words) - 2) * THREADS):
        tile = block_max(i32(atomic_add(words, 1, 1)) if thread_id() == 0 else 0)
        firsts = tuple(i64(tile) * TILE + (k * THREADS + thread_id()) * _RUN for k in range(_ROWS))
        runs = tuple(_load_run(source, first) for first in firsts)
        own = block_sum(sum(i64(run).sum() for run in runs))
        _publish(words, tile, own, _OWN)
        before, row_sums = block_scan([type(run).sum() for run in runs])
        earlier = _sum_before(words, tile)
        _publish(words, tile, earlier + own, _WITH_EARLIER)
        if thread_id() == 0 and tile == len(words) - 3:
            words[0] = earlier + own
        start = type(earlier)
        for k, run in enumerate(runs):
            ends: Any = [
                start + type(before[k] + sum(type(run[i]) for i in range(j + 1)))
                for j in range(_RUN)
            ]
            _store_run(out, firsts[k], ends if inclusive else ends - type(run))
            start += type(row_sums[k])


@func
def _publish(words: Array, tile: int, total: int, kind: int) -> None:
    if thread_id() == 0:
        atomic_exchange(words, 2 + tile, total << 2 | kind)


@func
def _sum_before(words: Array, tile: int) -> Any:
    """Each thread waits for one earlier tile. The nearest that knows all before it ends the sum."""
    total, back, nearest = i64(0), i32(thread_id()), i32(THREADS)
    while nearest == THREADS:
        status = i64(0 if back < tile else _WITH_EARLIER)
        while not status:
            status = atomic_or(words, 1 + tile - back, 0)
        nearest = block_min(i32(thread_id() if status & _WITH_EARLIER else THREADS))
        total += block_sum(status >> 2 if thread_id() <= nearest else 0)
        tile -= THREADS
    return total


@func
def _load_run(values: Array, first: int) -> Any:
    if first + _RUN <= len(values):
        return [values[first + j] for j in range(_RUN)]
    return [values[first + j] if first + j < len(values) else 0 for j in range(_RUN)]


@func
def _store_run(out: Array, first: int, run: Any) -> None:
    if first + _RUN <= len(out):
        for j, value in enumerate(tuple(run)):
            out[first + j] = value
    else:
        for j, value in enumerate(tuple(run)):
            if first + j < len(out):
                out[first + j] = value
