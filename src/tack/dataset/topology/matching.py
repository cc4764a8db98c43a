"""Numbering the faces or edges that cells share.

A cell's own copy of a sub-entity is a *side*. Sides are put in buckets by their lowest point, and
each bucket is a small hash table in which equal sides meet. So the work is linear however many
cells share a point, and stays as local in memory as the mesh's numbering is. Sub-entities are
numbered in the order in which cells first have them, on any device and for any number of threads.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, atomic_add, atomic_max, device_class, full, func, kernel, vec2, zeros
from tack.algorithms.hash_set import insert
from tack.algorithms.ids import id_type
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.sub_entities import SubEntities
from tack.lang.types import i64


class Matching(NamedTuple):
    """The faces or edges of a mesh, each numbered once.

    Attributes:
        of_cells: Each cell's sub-entities, by their numbers.
        sides: The `side_code` of each sub-entity's first and last side, or of its one side and -1.
        shift: What `side_code` needs.
        is_non_manifold: Whether any sub-entity has more than two sides.
    """

    of_cells: CSR
    sides: Array
    shift: int
    is_non_manifold: bool


@func
def side_code(c: int, k: int, shift: int) -> Any:
    """Sub-entity `k` of cell `c` as one number."""
    return i64(c) << (shift & 63) | k


@func
def split_code(code: int, shift: int) -> tuple[Any, Any]:
    cell = i64(code) >> (shift & 63)
    return cell, code - (cell << (shift & 63))


def shift_for(most: int) -> int:
    return max(most - 1, 0).bit_length()


def match(entities: SubEntities, num_points: int) -> Matching:
    cells, device, shift = len(entities.points), entities.points.device, shift_for(entities.most())
    codes = id_type(cells << shift)
    # Each side's entry is first its slot in the table, and in the end its sub-entity's number.
    entries = entities.new_rows(i64 if entities.points.dtype is i64 else codes)

    buckets = zeros(num_points + 1, codes, device=device)
    _count_buckets(entities, buckets)
    buckets, total = to_offsets(buckets)
    table = full(total, -1, codes, device=device)
    _enter(_SideHashes(entities, shift), buckets, table, entries)

    firsts = new_counts(cells, device)
    _find_firsts(shift, table, entries, firsts)
    firsts, count = to_offsets(firsts)
    sides = full((count, 2), -1, codes, device=device)
    _number_firsts(shift, firsts, table, entries, sides)
    extra = _number_the_rest(shift, table, entries, sides)
    return Matching(entries, sides.view(vec2(codes)), shift, extra > 0)


@device_class
class _SideHashes:
    """The hash of each side's points, by the side's code."""

    def __init__(self, entities: SubEntities, shift: int) -> None:
        self.entities, self.shift = entities, shift

    @func
    def __getitem__(self, side: int) -> Any:
        return self.entities.signature(*split_code(side, self.shift))[1]


@kernel(lanes=1)
def _count_buckets(entities: SubEntities, buckets: Array) -> None:
    for c in range(len(entities.points)):
        for k in range(entities.count(c)):
            atomic_add(buckets, entities.signature(c, k)[0], 1)


@kernel(lanes=1)
def _enter(hashes: _SideHashes, buckets: Array, table: Array, entries: CSR) -> None:
    """Leave the lowest of equal sides in one slot, and tell each side which slot that is."""
    entities, shift = hashes.entities, hashes.shift
    for c in range(len(entries)):
        for k in range(entities.count(c)):
            side, (lowest, key) = side_code(c, k, shift), entities.signature(c, k)
            start, stop = i64(buckets[lowest]), i64(buckets[lowest + 1])
            entries.flat[entries.start(c) + k] = insert(table, start, stop, hashes, side, key, key)


@kernel(lanes=1)
def _find_firsts(shift: int, table: Array, entries: CSR, counts: Array) -> None:
    """Count the sub-entities that each cell is the first to have, and complement those entries."""
    for c in range(len(entries)):
        count = 0
        for k in range(entries.count(c)):
            slot = entries.item(c, k)
            is_first = table[slot] == side_code(c, k, shift)
            entries.flat[entries.start(c) + k] = ~slot if is_first else slot
            count += is_first
        counts[c] = count


@kernel(lanes=1)
def _number_firsts(shift: int, firsts: Array, table: Array, entries: CSR, sides: Array) -> None:
    for c in range(len(entries)):
        number = firsts[c]
        for k in range(entries.count(c)):
            if entries.item(c, k) < 0:
                table[~entries.item(c, k)] = number
                sides[number, 0] = side_code(c, k, shift)
                number += 1


@kernel(lanes=1)
def _number_the_rest(shift: int, table: Array, entries: CSR, sides: Array) -> int:
    """Give the number of sides that are neither first nor second."""
    extra = i64(0)
    for c in range(len(entries)):
        for k in range(entries.count(c)):
            slot = entries.item(c, k)
            number = table[~slot if slot < 0 else slot]
            entries.flat[entries.start(c) + k] = number
            if slot >= 0:
                extra += atomic_max(sides, (number, 1), side_code(c, k, shift)) != -1
    return int(extra)
