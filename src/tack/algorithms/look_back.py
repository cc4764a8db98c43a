"""A scan of integers that reads them once, by decoupled look-back (Merrill and Garland, 2016).

Each tile publishes its own sum at once, and its sum with all earlier tiles once it knows that.
Workgroups take tiles in the order in which they start, so none waits for one that has not started.
"""

from __future__ import annotations

from typing import Any

from tack.algorithms.tiles import THREADS, ceil_div, load_run, store_run, turns_for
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

OWN, WITH_EARLIER = constant(1), constant(2)

_RUN = constant(4)
"""A thread has a run of neighbours, which is one wide load, in each row of its tile."""


def scan_in_one_pass(values: Array, out: Array, inclusive: bool) -> Array:
    """Scan into `out`, and give an array that holds the total. No sum may pass `MAX_SUM`."""
    turns = turns_for(len(values), 16 if out.dtype.itemsize <= 4 else 8)
    words = zeros(2 + ceil_div(len(values), THREADS * len(turns)), i64, device=values.device)
    _scan_tiles(None if values is out else values, out, inclusive, turns, words)
    return words[:1]  # type: ignore[no-any-return]


@kernel
def _scan_tiles(
    values: Array | None, out: Array, inclusive: bool, turns: Any, words: Array
) -> None:
    """`words` has the total, the number of tiles that are taken, and each tile's status."""
    source, type, rows = out if values is None else values, out.dtype.scalar, len(turns) // _RUN
    for _ in range((len(words) - 2) * THREADS):
        tile = block_max(i32(atomic_add(words, 1, 1)) if thread_id() == 0 else 0)
        firsts = tuple(((i64(tile) * rows + k) * THREADS + thread_id()) * _RUN for k in range(rows))
        runs = tuple(load_run(source, first, _RUN) for first in firsts)
        own = block_sum(sum(i64(run).sum() for run in runs))
        _publish(words, tile, own, OWN)
        before, row_sums = block_scan([type(run).sum() for run in runs])
        earlier = _sum_before(words, tile)
        _publish(words, tile, earlier + own, WITH_EARLIER)
        if thread_id() == 0 and tile == len(words) - 3:
            words[0] = earlier + own
        start = type(earlier)
        for k, run in enumerate(runs):
            ends: Any = [
                start + type(before[k] + sum(type(run[i]) for i in range(j + 1)))
                for j in range(_RUN)
            ]
            store_run(out, firsts[k], ends if inclusive else ends - type(run))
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
        status = i64(0 if back < tile else WITH_EARLIER)
        while not status:
            status = atomic_or(words, 1 + tile - back, 0)
        nearest = block_min(i32(thread_id() if status & WITH_EARLIER else THREADS))
        total += block_sum(status >> 2 if thread_id() <= nearest else 0)
        tile -= THREADS
    return total
