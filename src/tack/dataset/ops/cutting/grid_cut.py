"""The triangles that a cut leaves, before they become a dataset: tidying and joining them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tack.algorithms import exclusive_scan
from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import concat, empty, full, zeros
from tack.dataset.topology.ids import id_type
from tack.lang.decorators import func
from tack.lang.intrinsics import atomic_cas, atomic_min
from tack.lang.tensors import vec3
from tack.lang.types import DTypeLike, u8, u32
from tack.runtime.kernel import kernel


class Cut(NamedTuple):
    """
    Attributes:
        ends, weights: As in `Between`. A point that falls on one of the input has it at both ends.
        cells: Each triangle's parent.
    """

    positions: Array
    triangles: Array
    ends: Array
    weights: Array
    cells: Array


def tidy(cut: Cut, keep: Array, ties: int) -> Cut:
    """Weld the `ties` points that fall on input points, then drop what has no part in the surface.

    That is the triangles that repeat a point or whose `keep` is 0, and the points that none uses.
    """
    ids, device, count = cut.triangles.dtype.scalar, keep.device, len(cut.positions)
    table = full(1 << (2 * ties).bit_length(), -1, id_type(count, None), device=device)
    used = zeros(count, u8, device=device)
    _enter_coincident(cut.ends, table)
    _weld(cut.ends, table, cut.triangles, keep, used)
    new_ids, points = _number(used, ids)
    _, cells = _number(keep, ids)
    triangles = empty(len(cells), cut.triangles.dtype, device=device)
    _renumber(cut.triangles, cells, new_ids, triangles)
    positions, ends, weights = (take(x, points) for x in (cut.positions, cut.ends, cut.weights))
    return Cut(positions, triangles, ends, weights, take(cut.cells, cells))


def join(cuts: Sequence[Cut], id_dtype: DTypeLike | None) -> Cut:
    """Several cuts of one input as one, in order."""
    if len(cuts) == 1:
        return cuts[0]
    count = sum(len(cut.triangles) for cut in cuts)
    ids = id_type(max(3 * count, sum(len(cut.positions) for cut in cuts)), id_dtype)
    triangles = empty(count, vec3(ids), device=cuts[0].triangles.device)
    points_before = triangles_before = 0
    for cut in cuts:
        _shift(cut.triangles, points_before, triangles[triangles_before:])
        points_before += len(cut.positions)
        triangles_before += len(cut.triangles)
    positions, _, ends, weights, cells = zip(*cuts, strict=True)
    return Cut(concat(positions), triangles, concat(ends), concat(weights), concat(cells))


def _number(flags: Array, ids: Any) -> tuple[Array, Array]:
    """The new number of each flagged entry, and the old number of each new one."""
    new = flags.astype(ids)
    _, count = exclusive_scan(new, out=new)
    old = empty(int(count), ids, device=flags.device)
    _invert(flags, new, old)
    return new, old


@kernel
def _invert(flags: Array, new: Array, old: Array) -> None:
    for i in range(len(flags)):
        if flags[i]:
            old[new[i]] = i


@kernel
def _renumber(triangles: Array, chosen: Array, new_ids: Array, out: Array) -> None:
    for t in range(len(out)):
        out[t] = [new_ids[point] for point in triangles[chosen[t]]]


@kernel
def _shift(triangles: Array, by: int, out: Array) -> None:
    for t in range(len(triangles)):
        out[t] = triangles[t] + by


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
