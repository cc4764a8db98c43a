"""The two ways to divide an array, and what the threads of a tile share.

A CPU's thread does best with a long *chunk* to itself. A GPU's threads do best side by side, a
workgroup to each *tile*. Either way the division depends on the length alone, so floats round
alike for any number of threads.
"""

from __future__ import annotations

from typing import Any

from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import barrier, group_id, shared, thread_id
from tack.lang.types import i32
from tack.runtime.devices import backend_of

THREADS = constant(256)
"""The threads in a workgroup, as kernels have by default."""

ITEMS_PER_THREAD = constant(8)
"""The elements of a tile for each thread."""

TILE = constant(THREADS * ITEMS_PER_THREAD)

_BAND = constant(16)


def takes_tiles(values: Any) -> bool:
    return backend_of(values.device).prefers_workgroups


@func
def ceil_div(length: int, divisor: int) -> int:
    return (length + divisor - 1) // divisor


@func
def threads_for(length: int) -> int:
    """The bound of a parallel loop that has a workgroup for each tile."""
    return ceil_div(length, TILE) * THREADS


@func
def item_of_thread(turn: int) -> tuple[int, int]:
    """A thread's place in its tile and in the array. Threads lie side by side."""
    place = i32(turn) * THREADS + i32(thread_id())
    return place, group_id() * TILE + place


@func
def padded(place: int) -> int:
    """Where a place is in shared memory. The gaps keep threads' runs out of each other's banks."""
    return place + (place >> 5)


@func
def scan_shared(values: Any, run: int) -> None:
    """Make an inclusive scan, in place, of a padded shared array with `run` values for each thread.

    It begins and ends with a barrier. Values are summed in order, then a band's runs, then bands,
    and the three are added from the inside out, so rounding never makes a rising sum fall.
    """
    own, zero = i32(thread_id()), values.dtype(0)
    run_sums, band_sums = shared(values.dtype, THREADS), shared(values.dtype, THREADS // _BAND)
    barrier()
    running = zero
    for k in range(run):
        running += values[padded(own * run + i32(k))]
    run_sums[own] = running
    barrier()
    in_band = _sum_of(run_sums, own - own % _BAND, own)
    if own % _BAND == _BAND - 1:
        band_sums[own // _BAND] = in_band + running
    barrier()
    before_band, running = _sum_of(band_sums, 0, own // _BAND), zero
    for k in range(run):
        place = padded(own * run + i32(k))
        running += values[place]
        values[place] = before_band + (in_band + running)
    barrier()


@func
def _sum_of(values: Any, start: int, stop: int) -> Any:
    total = values.dtype(0)
    for k in range(start, stop):
        total += values[k]
    return total
