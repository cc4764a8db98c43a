"""Finding equal keys with a hash table. The first of them stands for all, on every run."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import empty, full
from tack.dataset.topology.ids import id_type, new_counts, to_offsets
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import atomic_cas, atomic_min
from tack.lang.types import i64, u64
from tack.runtime.kernel import kernel


@device_class
class Distinct:
    """The distinct ones among vectors of integers, numbered in the order of their first places.

    Attributes:
        numbers: Each key's number.
        firsts: Each number's first place among the keys.
    """

    def __init__(self, keys: Any) -> None:
        count, device = len(keys), keys.device
        self.keys = keys
        self.table = full(1 << (count + count // 2).bit_length(), -1, id_type(count), device=device)
        numbers = empty(count, id_type(len(self.table)), device=device)
        _enter(self, numbers)
        before = new_counts(count, device)
        _find_firsts(self.table, numbers, before)
        before, total = to_offsets(before)
        firsts = empty(total, id_type(count), device=device)
        _number(before, numbers, firsts)
        self.numbers, self.firsts = numbers, firsts

    @func
    def find(self, key: Any) -> Any:
        """A key's number, or -1."""
        slot = self.first_slot(key)
        while self.table[slot] >= 0 and any(self.keys[self.table[slot]] != key):
            slot = self.next_slot(slot)
        return self.numbers[self.table[slot]] if self.table[slot] >= 0 else -1

    @func
    def first_slot(self, key: Any) -> Any:
        bits = u64(0)
        for part in key:
            bits = (bits ^ bits >> 32 ^ u64(part)) * 0x9E37_79B9_7F4A_7C15
        return i64((bits ^ bits >> 32) * 0xBF58_476D_1CE4_E5B9 >> 24) & (len(self.table) - 1)

    @func
    def next_slot(self, slot: Any) -> Any:
        return (slot + 1) & (len(self.table) - 1)


@kernel(lanes=1)
def _enter(distinct: Distinct, slots: Array) -> None:
    for i in range(len(slots)):
        key, table = distinct.keys[i], distinct.table
        slot = distinct.first_slot(key)
        while True:
            # A slot that is taken never changes its key, so reading it needs no atomic.
            held = table[slot] if table[slot] >= 0 else atomic_cas(table, slot, -1, i)
            if held == -1 or all(distinct.keys[held] == key):
                break
            slot = distinct.next_slot(slot)
        if held > i:
            atomic_min(table, slot, i)
        slots[i] = slot


@kernel
def _find_firsts(table: Array, slots: Array, is_first: Array) -> None:
    """Each slot gives way to the first place of its key."""
    for i in range(len(slots)):
        first = table[slots[i]]
        slots[i], is_first[i] = first, first == i


@kernel(lanes=1)
def _number(before: Array, places: Array, firsts: Array) -> None:
    for i in range(len(places)):
        if places[i] == i:
            firsts[before[i]] = i
        places[i] = before[places[i]]
