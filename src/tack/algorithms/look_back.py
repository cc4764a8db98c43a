"""A scan of integers that reads them once, by decoupled look-back (Merrill and Garland, 2016).

Each tile publishes its own sum at once, and its sum with all earlier tiles once it knows that.
Workgroups take tiles in the order in which they start, so none waits for one that has not started.
"""

from __future__ import annotations

from typing import Any

from tack.algorithms.tiles import THREADS, ceil_div, load_run, store_run, turns_for
from tack.arrays.array import Array
from tack.arrays.creation import empty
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
from tack.lang.types import i32, i64, u32
from tack.runtime.kernel import kernel

MAX_SUM = 2**61 - 1
"""A tile's status is one word: a sum, and under it two bits for the sum's kind."""

OWN, WITH_EARLIER = constant(1), constant(2)

_RUN = constant(4)
"""A thread has a run of neighbours, which is one wide load, in each stripe of its tile."""


class OnePassScan:
    """Scans each of some rows of one length into `out`. No sum may pass `MAX_SUM`.

    Attributes:
        words: Each row's total, the number of tiles that are taken, and each tile's status. They
            must be zeros when the scan runs.
    """

    def __init__(self, rows: int, length: int, out: Array) -> None:
        """In `out`, each row but the last is padded to `padded(length)`."""
        self._rows, self._length, self._out = rows, length, out
        self._turns = turns_for(length, 16 if out.dtype.itemsize <= 4 else 8)
        tiles = ceil_div(length, THREADS * len(self._turns))
        self.words = empty(rows + 1 + rows * tiles, i64, device=out.device)

    def run(self, values: Array | None = None, *, inclusive: bool) -> Array:
        """Scan the values, or `out` in place, and give the rows' totals."""
        source = None if values is self._out else values
        _scan_tiles(source, self._out, inclusive, self._turns, self._rows, self._length, self.words)
        return self.words[: self._rows]  # type: ignore[no-any-return]


def padded(length: int) -> int:
    """A row's length with the padding that keeps the next row aligned."""
    return ceil_div(length, _RUN) * _RUN


@kernel
def _scan_tiles(
    values: Array | None,
    out: Array,
    inclusive: bool,
    turns: Any,
    rows: int,
    length: int,
    words: Array,
) -> None:
    source, type = out if values is None else values, out.dtype.scalar
    size = THREADS * len(turns)
    tiles = i32(ceil_div(length, size))
    for _ in range(i64(rows) * tiles * THREADS):
        ticket = block_max(u32(atomic_add(words, rows, 1)) if thread_id() == 0 else 0)
        row, tile = (i32(x) for x in divmod(ticket, u32(tiles)))
        first_run, statuses = ceil_div(i64(length), _RUN) * row, rows + 1 + row * tiles
        stop, own_run = (
            first_run * _RUN + length,
            first_run + i64(tile) * (size // _RUN) + thread_id(),
        )
        # As multiples of a constant, these are known to be aligned.
        firsts = tuple((own_run + k * THREADS) * _RUN for k in range(len(turns) // _RUN))
        runs = tuple(load_run(source, first, _RUN, stop) for first in firsts)
        own = block_sum(sum(i64(run).sum() for run in runs))
        _publish(words, statuses + tile, own, OWN)
        before, sums = block_scan([type(run).sum() for run in runs])
        earlier = _sum_before(words, statuses, tile)
        _publish(words, statuses + tile, earlier + own, WITH_EARLIER)
        if thread_id() == 0 and tile == tiles - 1:
            words[row] = earlier + own
        start = type(earlier)
        for k, run in enumerate(runs):
            ends, end = type(run), start + type(before[k])
            for j in range(_RUN):
                ends[j] = end = end + ends[j]
            store_run(out, firsts[k], ends if inclusive else ends - type(run), stop)
            start += type(sums[k])


@func
def _publish(words: Array, place: int, total: int, kind: int) -> None:
    if thread_id() == 0:
        atomic_exchange(words, place, total << 2 | kind)


@func
def _sum_before(words: Array, statuses: int, tile: int) -> Any:
    """Each thread waits for one earlier tile. The nearest that knows all before it ends the sum."""
    total, back, nearest = i64(0), i32(thread_id()), i32(THREADS)
    while nearest == THREADS:
        status = i64(0 if back < tile else WITH_EARLIER)
        while not status:
            status = atomic_or(words, statuses + tile - 1 - back, 0)
        nearest = block_min(i32(thread_id() if status & WITH_EARLIER else THREADS))
        total += block_sum(status >> 2 if thread_id() <= nearest else 0)
        tile -= THREADS
    return total
