"""Finding equal keys with a hash table. The first of equal keys stands for all, on every run."""

from __future__ import annotations

from typing import Any

from tack.algorithms import inputs
from tack.algorithms.ids import id_type
from tack.algorithms.streams import ScatterPlan, Stream, append, is_counting
from tack.arrays.array import Array
from tack.arrays.creation import empty, full
from tack.arrays.reductions import numbers_in
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import atomic_cas, atomic_min, prefetch
from tack.lang.types import i64, u64
from tack.runtime.kernel import kernel


@device_class
class HashSet:
    """The distinct keys in an array, numbered in the order in which they first appear.

    Pass it to a kernel, which can look keys up with `find`.

    Args:
        keys: Integers, or vectors of integers, in one dimension. They must not change afterwards.

    Attributes:
        keys: The keys that were given.
        numbers: For each key, the number of its distinct value.
        firsts: For each distinct value, the index of its first key.

    Raises:
        ValueError: The keys are not integers in one dimension.

    Examples:
        >>> colors = tack.algorithms.HashSet(tack.array([70, 30, 70, 50]))
        >>> colors.numbers.numpy().tolist(), colors.firsts.numpy().tolist()
        ([0, 1, 0, 2], [0, 1, 3])
    """

    def __init__(self, keys: Any) -> None:
        (keys,) = inputs.on_one_device(keys=keys)
        inputs.check_one_dimension("keys", keys)
        if len(keys) and not keys.dtype.scalar.is_integer:
            raise ValueError(f"keys must hold integers, not {keys.dtype}: bitcast() floats first")
        count, device = len(keys), keys.device
        table = full(count + count // 2 + 1, -1, id_type(count), device=device)
        numbers = empty(count, id_type(len(table)), device=device)
        if count:
            _insert_all(keys, table, numbers)
        plan, ranks = ScatterPlan([count], 1, device), empty(count, table.dtype, device=device)
        plan.count(0, _list_firsts, table, numbers, ranks)
        firsts = empty(plan.totals()[0], table.dtype, device=device)
        plan.write(0, _list_firsts, [firsts], table, numbers, ranks)
        _renumber(ranks, numbers)
        self.keys, self.numbers, self.firsts, self._table = keys, numbers, firsts, table

    @func
    def __len__(self) -> int:
        """The number of distinct keys."""
        return len(self.firsts)

    @func
    def find(self, key: Any) -> int:
        """In a kernel, the number of a key, or -1 if the set does not have that key."""
        key, table = self.keys.dtype.scalar(key), self._table
        slot = _first_slot(hash_of(key), 0, len(table))
        while table[slot] >= 0 and not _are_equal(self.keys[table[slot]], key):
            slot = slot + 1 if slot + 1 < len(table) else 0
        return self.numbers[table[slot]] if table[slot] >= 0 else -1


@func
def insert(table: Array, start: int, stop: int, keys: Any, index: int, key: Any, bits: int) -> int:
    """Enter `key`, which is `keys[index]`, in a range of a table's slots, and give its slot.

    The slot ends up with the lowest index of that key. `bits` is the key's 64-bit hash.
    """
    slot = _first_slot(bits, start, stop)
    while True:
        # A slot that is taken never changes its key, so reading the slot needs no atomic.
        held = table[slot] if table[slot] >= 0 else atomic_cas(table, slot, -1, index)
        if held == -1 or _are_equal(keys[held], key):
            break
        slot = slot + 1 if slot + 1 < stop else start
    if held > index:
        atomic_min(table, slot, index)
    return slot


@func
def hash_of(key: Any) -> Any:
    """A 64-bit hash of an integer, or of a vector of integers."""
    bits = u64(0)
    for number in numbers_in(key):
        bits = (bits ^ bits >> 32 ^ u64(number)) * 0x9E37_79B9_7F4A_7C15
    return (bits ^ bits >> 32) * 0xBF58_476D_1CE4_E5B9


@func
def _first_slot(bits: int, start: int, stop: int) -> int:
    return start + i64((bits >> 32) * u64(stop - start) >> 32)  # type: ignore[no-any-return]


@func
def _are_equal(one: Any, other: Any) -> bool:
    differences = 0
    for a, b in zip(numbers_in(one), numbers_in(other), strict=True):
        differences |= a ^ b
    return differences == 0


@kernel(lanes=1)
def _insert_all(keys: Array, table: Array, slots: Array) -> None:
    for i in range(len(slots)):
        prefetch(table, _first_slot(hash_of(keys[min(i + 16, len(slots) - 1)]), 0, len(table)))
        key = keys[i]
        slots[i] = insert(table, 0, len(table), keys, i, key, hash_of(key))


@func
def _list_firsts(i: int, table: Array, places: Array, ranks: Array, firsts: Stream) -> None:
    """Counting replaces each key's slot by the index of the first equal key."""
    if is_counting(firsts):
        places[i] = table[places[i]]
    if places[i] == i:
        rank = append(firsts, i)
        if not is_counting(firsts):
            ranks[i] = rank


@kernel(lanes=1)
def _renumber(ranks: Array, places: Array) -> None:
    for i in range(len(places)):
        places[i] = ranks[places[i]]
