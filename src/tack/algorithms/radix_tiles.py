"""One pass of a radix sort on a GPU, with a workgroup for each tile and a thread for each digit.

A tile must know how many keys of each digit the earlier tiles have. Where a workgroup may wait for
another it looks back at them, and the keys are read once (Onesweep: Adinets and Merrill, 2022).
Elsewhere they are counted first.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tack.algorithms import inputs
from tack.algorithms.look_back import OWN, WITH_EARLIER
from tack.algorithms.scan import scan_counts
from tack.algorithms.tiles import THREADS, TILE, ceil_div, turns_for
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty, zeros
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import (
    atomic_add,
    atomic_exchange,
    atomic_or,
    barrier,
    block_max,
    group_id,
    local_array,
    shared,
    thread_id,
    type_of,
)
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
from tack.runtime.devices import backend_of
from tack.runtime.kernel import kernel

_DIGITS = constant(256)

WIDEST_VALUE = 8
"""The most bytes that a value may have, to move through shared memory with its key."""

_SHARED_BYTES = 24 * 1024


def tile_passes(keys: AnyArray, digits: list[Any]) -> list[Callable[..., None]]:
    """For each digit, a function of the keys, the values, and the two outputs or None."""
    if not backend_of(keys.device).guarantees_progress:
        return [partial(_move, digit, None) for digit in digits]
    totals = zeros((len(digits), _DIGITS), inputs.index_type(len(keys)), device=keys.device)
    _count_all_digits(keys, digits[0], totals)
    return [partial(_move, digit, totals[k : k + 1]) for k, digit in enumerate(digits)]


def _move(digit: Any, totals: Array | None, keys: Any, values: Any, *outputs: Any) -> None:
    width = keys.dtype.itemsize + (0 if values is None else values.dtype.itemsize)
    turns = turns_for(len(keys), min(_SHARED_BYTES // (width * THREADS), 16))
    tiles = ceil_div(len(keys), len(turns) * THREADS)
    if totals is None:
        _move_tiles(keys, values, digit, turns, _Counted(keys, digit, turns, tiles), *outputs)
        return
    # A computed array's index check could stop a workgroup that others are waiting for.
    if values is not None and not isinstance(values, CountingArray):
        values = values.materialized()
    _move_tiles(keys, values, digit, turns, _LookingBack(len(keys), totals, tiles), *outputs)


@device_class
class _Counted:
    """Says where each tile's keys of each digit start, from a scan of all their counts."""

    def __init__(self, keys: AnyArray, digit: Any, turns: Any, tiles: int) -> None:
        self.starts = empty((_DIGITS, tiles), inputs.index_type(len(keys)), device=keys.device)
        _count_tiles(keys, digit, turns, self.starts)
        scan_counts(flat := self.starts.reshape(-1), flat, inclusive=False)

    @func
    def take_tile(self) -> int:
        return group_id()

    @func
    def publish(self, tile: int, count: int) -> None:
        pass

    @func
    def start(self, tile: int, count: int) -> Any:
        return self.starts[thread_id(), tile]


@device_class
class _LookingBack:
    """The same, from a status for each tile and digit. The last row counts the tiles taken."""

    def __init__(self, length: int, totals: Array, tiles: int) -> None:
        type = inputs.index_type(4 * (length + 16 * THREADS))
        self.totals, self.words = totals, zeros((tiles + 1, _DIGITS), type, device=totals.device)

    @func
    def take_tile(self) -> Any:
        last = len(self.words) - 1
        return i64(block_max(i32(atomic_add(self.words, (last, 0), 1)) if thread_id() == 0 else 0))

    @func
    def publish(self, tile: int, count: int) -> None:
        if tile:
            atomic_exchange(self.words, (tile, thread_id()), count << 2 | OWN)

    @func
    def start(self, tile: int, count: int) -> Any:
        start, earlier = self.words.dtype(0), tile - 1
        if tile == 0:
            start = self.words.dtype(block_scan(self.totals[0, thread_id()])[0])
        while earlier >= 0:
            status = atomic_or(self.words, (earlier, thread_id()), 0)
            start += status >> 2
            earlier = -1 if status & WITH_EARLIER else earlier - (status & OWN)
        atomic_exchange(self.words, (tile, thread_id()), start + count << 2 | WITH_EARLIER)
        return start


@kernel
def _count_all_digits(keys: AnyArray, lowest_digit: Any, totals: Array) -> None:
    groups = min(ceil_div(len(keys), TILE), 1024)
    for _ in range(groups * THREADS):
        own = shared(i32, (keys.dtype.scalar.bits // 8, _DIGITS))
        for first in range(group_id() * TILE, len(keys), groups * TILE):
            last = i32(min(len(keys) - first, TILE)) - 1
            held = _held(keys, first, i32(thread_id()), THREADS, last, TILE // THREADS)
            for turn in range(len(held)):
                digits = lowest_digit.and_higher(held[turn])
                for k in range(own.shape[0]):
                    if k < len(totals) and turn * THREADS + thread_id() <= last:
                        atomic_add(own, (k, i32(digits) & _DIGITS - 1), 1)
                    digits >>= 8
        barrier()
        for k in range(len(totals)):
            if own[k, thread_id()]:
                atomic_add(totals, (k, thread_id()), own[k, thread_id()])


@kernel
def _count_tiles(keys: AnyArray, digit: Any, turns: Any, counts: Array) -> None:
    for _ in range(counts.shape[1] * THREADS):
        own, first = shared(i32, _DIGITS), group_id() * (len(turns) * THREADS)
        last = i32(min(len(keys) - first, len(turns) * THREADS)) - 1
        held = _held(keys, first, i32(thread_id()), THREADS, last, len(turns))
        for turn in range(len(turns)):
            if turn * THREADS + thread_id() <= last:
                atomic_add(own, digit(held[turn]), 1)
        barrier()
        counts[thread_id(), group_id()] = own[thread_id()]


@kernel
def _move_tiles(
    keys: Any, values: Any, digit: Any, turns: Any, earlier: Any, key_out: Any, value_out: Any
) -> None:
    """The tile is first sorted in shared memory, so that neighbouring threads write neighbours."""
    size = len(turns) * THREADS
    for _ in range(ceil_div(len(keys), size) * THREADS):
        tile = earlier.take_tile()
        last = i32(min(len(keys) - tile * size, size)) - 1
        # Each subgroup has consecutive keys. Those past the end rank last, and are not written.
        home = subgroup_id() * (len(turns) * SUBGROUP) + lane_id()
        held = _held(keys, tile * size, home, SUBGROUP, last, len(turns))
        counts, ranks = shared(u16, (THREADS // SUBGROUP, _DIGITS)), local_array(i32, len(turns))
        for turn in range(len(turns)):
            d = digit(held[turn]) if home + i32(turn) * SUBGROUP <= last else _DIGITS - 1
            ranks[turn] = d << 16 | _rank_in_subgroup(counts, d)
        first, count = _scan_counts(counts)
        earlier.publish(tile, count)

        sorted_keys = shared(keys.dtype, size)
        for turn in range(len(turns)):
            ranks[turn] = counts[subgroup_id(), ranks[turn] >> 16] + (ranks[turn] & 0xFFFF)
            sorted_keys[ranks[turn]] = held[turn]
        if value_out is not None:
            sorted_values = shared(value_out.dtype, size)
            held_values = _held(values, tile * size, home, SUBGROUP, last, len(turns))
            for turn in range(len(turns)):
                sorted_values[ranks[turn]] = held_values[turn]
        start = earlier.start(tile, count)
        shifts = shared(type_of(start), _DIGITS)
        shifts[thread_id()] = start - first
        barrier()

        for turn in range(len(turns)):
            place = i32(turn) * THREADS + i32(thread_id())
            if place <= last:
                target = shifts[digit(sorted_keys[place])] + place
                if key_out is not None:
                    key_out[target] = sorted_keys[place]
                if value_out is not None:
                    value_out[target] = sorted_values[place]


@func
def _held(values: Any, first: int, home: int, step: int, last: int, turns: int) -> Any:
    """A thread's values from a tile, all loaded at once. Past the end, the last value repeats."""
    held = local_array(values.dtype, turns)
    for turn in range(turns):
        held[turn] = values[first + min(home + i32(turn) * step, last)]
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
def _scan_counts(counts: Any) -> tuple[Any, Any]:
    """Turn subgroups' counts into places in the tile. Give the thread's digit's start and count."""
    barrier()
    own = tuple(i32(counts[k, thread_id()]) for k in range(THREADS // SUBGROUP))
    place = first = block_scan(sum(own))[0]
    for k, count in enumerate(own):
        counts[k, thread_id()] = place
        place += count
    barrier()
    return first, place - first
