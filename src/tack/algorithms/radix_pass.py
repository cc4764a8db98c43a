"""One pass of a radix sort: count each chunk's digits, scan the counts, and move the keys.

The counts are by digit and then by chunk or tile, which is the order of their places.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from tack.algorithms import inputs
from tack.algorithms.scan import scan_counts
from tack.algorithms.tiles import THREADS, ceil_div, takes_tiles
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import atomic_add, barrier, group_id, local_array, shared, thread_id
from tack.lang.math import popcount
from tack.lang.subgroups import (
    SUBGROUP,
    block_scan,
    lane_id,
    match_byte,
    subgroup_id,
    synchronize_subgroup,
)
from tack.lang.types import i32, i64, u16, u32
from tack.runtime.kernel import kernel

Digit: TypeAlias = Callable[[Any], int]

DIGITS = constant(256)

WIDEST_IN_TILES = 8
"""The most bytes that a value may have, to move through shared memory with its key."""

_SHORTEST_CHUNK, _MAX_CHUNKS = 16_384, 256


def move_by_digit(keys: Any, values: Any, digit: Digit, key_out: Any, value_out: Any) -> None:
    """Move keys and values into the order of the keys' digits. Either output may be None."""
    if takes_tiles(keys):
        chunk, count, move = _turns(keys, value_out) * THREADS, _count_tiles, _move_tiles
    else:
        chunk = max(ceil_div(len(keys), _MAX_CHUNKS), _SHORTEST_CHUNK)
        count, move = _count_chunks, _move_chunks
    type = inputs.index_type(len(keys))
    starts = empty((DIGITS, ceil_div(len(keys), chunk)), type, device=keys.device)
    count(keys, digit, chunk, starts)
    scan_counts(flat := starts.reshape(-1), flat, inclusive=False)
    move(keys, values, digit, chunk, starts, key_out, value_out)


# A chunk for each thread


@func
def _carry(source: Any, i: int, target: Any, place: int) -> None:
    if target is not None:
        target[place] = source[i]


@kernel(lanes=1)
def _count_chunks(keys: AnyArray, digit: Digit, chunk: int, counts: Array) -> None:
    for c in range(counts.shape[1]):
        own = local_array(counts.dtype, DIGITS)
        for i in range(c * chunk, min((c + 1) * chunk, len(keys))):
            own[digit(keys[i])] += 1
        for d in range(DIGITS):
            counts[d, c] = own[d]


@kernel(lanes=1)
def _move_chunks(
    keys: Any, values: Any, digit: Digit, chunk: int, starts: Any, key_out: Any, value_out: Any
) -> None:
    for c in range(starts.shape[1]):
        places = local_array(starts.dtype, DIGITS)
        for d in range(DIGITS):
            places[d] = starts[d, c]
        for i in range(c * chunk, min((c + 1) * chunk, len(keys))):
            d = digit(keys[i])
            place = places[d]
            places[d] = place + 1
            _carry(keys, i, key_out, place)
            _carry(values, i, value_out, place)


# A tile for each workgroup, which has a thread for each digit


@func
def _turns(keys: Any, values: Any) -> int:
    """The keys for each thread. With their values, a tile's take at most 24 KiB."""
    bits = keys.dtype.bits + (0 if values is None else values.dtype.scalar.bits * values.dtype.size)
    return min(768 // bits, 16)


@kernel
def _count_tiles(keys: AnyArray, digit: Digit, tile: int, counts: Array) -> None:
    for _ in range(counts.shape[1] * THREADS):
        own, stop = shared(i32, DIGITS), min((group_id() + 1) * tile, len(keys))
        for first in range(group_id() * tile + thread_id(), stop, 4 * THREADS):
            places = tuple(first + k * THREADS for k in range(4))
            for i, key in zip(places, tuple(keys[min(i, stop - 1)] for i in places), strict=True):
                if i < stop:
                    atomic_add(own, digit(key), 1)
        barrier()
        counts[thread_id(), group_id()] = own[thread_id()]


@kernel
def _move_tiles(
    keys: Any, values: Any, digit: Digit, _tile: int, starts: Any, key_out: Any, value_out: Any
) -> None:
    """The tile is first sorted in shared memory, so that neighbouring threads write neighbours."""
    turns = _turns(keys, value_out)
    for _ in range(starts.shape[1] * THREADS):
        own, first = i32(thread_id()), group_id() * (turns * THREADS)
        last = i32(min(len(keys) - first, turns * THREADS)) - 1
        start = starts[own, group_id()]
        # Each subgroup has consecutive keys. Those past the end rank last, and are not written.
        home = subgroup_id() * (turns * SUBGROUP) + lane_id()
        held = _held(keys, first, home, last, turns)
        counts, ranks = shared(u16, (THREADS // SUBGROUP, DIGITS)), local_array(i32, turns)
        for turn in range(turns):
            d = digit(held[turn]) if home + i32(turn) * SUBGROUP <= last else DIGITS - 1
            ranks[turn] = d << 16 | _rank_in_subgroup(counts, d)
        shifts = shared(starts.dtype, DIGITS)
        if value_out is not None:
            held_values = _held(values, first, home, last, turns)
        shifts[own] = start - _scan_counts(counts)
        barrier()

        sorted_keys = shared(keys.dtype, turns * THREADS)
        if value_out is not None:
            sorted_values = shared(value_out.dtype, turns * THREADS)
        for turn in range(turns):
            place = counts[subgroup_id(), ranks[turn] >> 16] + (ranks[turn] & 0xFFFF)
            sorted_keys[place] = held[turn]
            if value_out is not None:
                sorted_values[place] = held_values[turn]
        barrier()
        for turn in range(turns):
            place = i32(turn) * THREADS + own
            if place <= last:
                target = i64(shifts[digit(sorted_keys[place])]) + place
                _carry(sorted_keys, place, key_out, target)
                if value_out is not None:
                    value_out[target] = sorted_values[place]


@func
def _held(values: Any, first: int, home: int, last: int, turns: int) -> Any:
    held = local_array(values.dtype, turns)
    for turn in range(turns):
        held[turn] = values[first + min(home + i32(turn) * SUBGROUP, last)]
    return held


@func
def _rank_in_subgroup(counts: Any, digit: int) -> Any:
    """How many earlier keys of the subgroup have this digit. `counts` has that of earlier turns."""
    peers, seen = match_byte(digit), i32(counts[subgroup_id(), digit])
    rank = i32(popcount(peers & (u32(1) << (u32(lane_id()) & 31)) - 1))
    synchronize_subgroup()
    if rank == 0:
        counts[subgroup_id(), digit] = seen + i32(popcount(peers))
    synchronize_subgroup()
    return seen + rank


@func
def _scan_counts(counts: Any) -> Any:
    """Turn subgroups' counts into their first places in the tile. Give the thread's digit's."""
    barrier()
    own = tuple(i32(counts[k, thread_id()]) for k in range(THREADS // SUBGROUP))
    place = first = block_scan(sum(own))[0]
    for k, count in enumerate(own):
        counts[k, thread_id()] = place
        place += count
    return first
