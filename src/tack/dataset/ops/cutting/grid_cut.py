"""The triangles that flying edges leave: welding those that touch the level, and joining cuts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tack.algorithms import compress, exclusive_scan
from tack.arrays.array import Array
from tack.arrays.creation import concat, empty, full, zeros
from tack.dataset.ops.concatenate import concat_shifted, run_starts
from tack.dataset.topology.ids import id_type
from tack.lang.decorators import func
from tack.lang.intrinsics import atomic_cas, atomic_min
from tack.lang.tensors import vec3
from tack.lang.types import DTypeLike, u8, u32
from tack.runtime.kernel import kernel


class GridCut(NamedTuple):
    """A triangle surface, and where in a grid it came from.

    Attributes:
        ends, weights: As in `Between`. A point that falls on one of the input has it at both ends.
        cells: Each triangle's parent.
    """

    positions: Array
    triangles: Array
    ends: Array
    weights: Array
    cells: Array


def weld_ties(parts: list[Array], keep: Array, ties: int) -> GridCut:
    """Weld the `ties` points that fall on input points, then drop what has no part in the surface.

    That is the triangles that repeat a point or whose `keep` is 0, and the points that none uses.
    `parts` are a cut's arrays, and each is replaced in turn so that the old one can be freed.
    """
    used = _welded_in_place(GridCut(*parts), keep, ties)
    for k, mask in ((1, keep), (0, used), (2, used), (3, used), (4, keep)):
        parts[k] = compress(mask, parts[k]) if len(parts[k]) else parts[k]
    return GridCut(*parts)


def _welded_in_place(cut: GridCut, keep: Array, ties: int) -> Array:
    """Give the triangles their points' final numbers, and say which points are used."""
    device, count = keep.device, len(cut.positions)
    table = full(1 << (2 * ties).bit_length(), -1, id_type(count), device=device)
    used = zeros(count, u8, device=device)
    _enter_coincident(cut.ends, table)
    _weld(cut.ends, table, cut.triangles, keep, used)
    new_ids, _ = exclusive_scan(used, out=empty(count, cut.triangles.dtype.scalar, device=device))
    _renumber(new_ids, cut.triangles)
    return used


def join_cuts(cuts: Sequence[GridCut], id_dtype: DTypeLike | None) -> GridCut:
    """Several cuts of one input as one, in order."""
    if len(cuts) == 1:
        return cuts[0]
    positions, triangles, ends, weights, cells = zip(*cuts, strict=True)
    starts = run_starts([*map(len, positions)])
    ids = id_type(max(3 * sum(map(len, triangles)), starts[-1]), id_dtype)
    joined = concat_shifted(triangles, vec3(ids), starts)
    return GridCut(concat(positions), joined, concat(ends), concat(weights), concat(cells))


@kernel(lanes=1)
def _renumber(new_ids: Array, triangles: Array) -> None:
    for t in range(len(triangles)):
        triangles[t] = [new_ids[point] for point in triangles[t]]


@func
def _first_slot(table: Array, key: int) -> int:
    mixed = u32(key) * 0x9E37_79B1
    return int(mixed ^ mixed >> 15) & (len(table) - 1)


@kernel
def _enter_coincident(ends: Array, table: Array) -> None:
    """Fill a hash table with the lowest of the new points that fall on each input point."""
    for point in range(len(ends)):
        key, other = ends[point]
        if key == other:
            slot = _first_slot(table, key)
            while True:
                held = atomic_cas(table, slot, -1, point)
                if held == -1 or ends[held][0] == key:
                    break
                slot = (slot + 1) & (len(table) - 1)
            atomic_min(table, slot, point)


@func
def _welded(ends: Array, table: Array, point: int) -> Any:
    key, other = ends[point]
    if key != other:
        return point
    slot = _first_slot(table, key)
    while ends[table[slot]][0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return table[slot]


@kernel
def _weld(ends: Array, table: Array, triangles: Array, keep: Array, used: Array) -> None:
    for t in range(len(triangles)):
        a, b, c = (_welded(ends, table, point) for point in triangles[t])
        triangles[t] = [a, b, c]
        if keep[t] and a != b and b != c and c != a:
            used[a] = used[b] = used[c] = 1
        else:
            keep[t] = 0
