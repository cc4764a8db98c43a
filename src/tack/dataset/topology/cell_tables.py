"""A small hash table for each cell, so that a search in a large cell takes no longer."""

from __future__ import annotations

from typing import Any

from tack import Device, device_class, empty, func
from tack.algorithms.ids import id_type
from tack.lang.types import i64, u32, u64


@device_class
class CellTables:
    """Hash tables of indices, with linear probing. The caller keeps and compares the keys.

    A `run` is the start and the length of a cell's own range of the `size` items, and names the
    table that has room for so many.

    Attributes:
        slots: An index, or -1 where a search ends.
    """

    def __init__(self, size: int, device: Device) -> None:
        self.slots = empty(2 * size, id_type(size), device=device)

    @func
    def clear(self, run: tuple[int, int]) -> None:
        for slot in range(2 * run[0], 2 * (run[0] + run[1])):
            self.slots[slot] = -1

    @func
    def add(self, run: tuple[int, int], key: int, index: int) -> None:
        slot = self.first(run, key)
        while self.slots[slot] >= 0:
            slot = self.next(run, slot)
        self.slots[slot] = index

    @func
    def first(self, run: tuple[int, int], key: int) -> Any:
        return 2 * i64(run[0]) + i64(u64(u32(key) * 0x9E37_79B1) * u64(run[1]) >> 31)

    @func
    def next(self, run: tuple[int, int], slot: int) -> int:
        return slot + 1 if slot + 1 < 2 * (run[0] + run[1]) else 2 * i64(run[0])


@func
def pair_key(a: int, b: int) -> Any:
    mixed = u32(a) * 0x85EB_CA6B
    return (mixed ^ mixed >> 15) + u32(b)
