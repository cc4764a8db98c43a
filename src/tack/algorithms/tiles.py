"""The two ways to divide an array, and what the threads of a tile share.

A CPU's thread does best with a long *chunk* to itself. A GPU's threads do best side by side, a
workgroup to each *tile*. Either way the division depends on the length alone, so floats round
alike for any number of threads.
"""

from __future__ import annotations

from typing import Any

from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import group_id, thread_id
from tack.lang.types import i32
from tack.runtime.devices import backend_of

THREADS = constant(256)
"""The threads in a workgroup, as kernels have by default."""

ITEMS_PER_THREAD = constant(8)
"""The elements of a tile for each thread."""

TILE = constant(THREADS * ITEMS_PER_THREAD)

_LONG = 2**21
"""The length from which larger tiles are still enough to fill a GPU."""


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
def load_run(values: Any, first: int, count: int, stop: int) -> Any:
    """So many neighbours, a constant, as a vector. They take few loads, and are 0 from `stop`."""
    if first + count <= stop:
        return [values[first + j] for j in range(count)]
    return [values[first + j] if first + j < stop else 0 for j in range(count)]


@func
def store_run(out: Any, first: int, run: Any, stop: int) -> None:
    if first + len(run) <= stop:
        for j, value in enumerate(tuple(run)):
            out[first + j] = value
    else:
        for j, value in enumerate(tuple(run)):
            if first + j < stop:
                out[first + j] = value


def turns_for(length: int, most: int) -> tuple[None, ...]:
    """Stands for a thread's elements, as a tuple's length is a constant. Short arrays get fewer."""
    return (None,) * (most if length > _LONG else min(most, ITEMS_PER_THREAD))
