"""Making one point of those that coincide."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import on_pieces
from tack.dataset.ops.distinct import Distinct
from tack.dataset.ops.reducing import finite_range
from tack.dataset.ops.unions import Unions
from tack.dataset.ops.weld import first_at_each_position, welded
from tack.dataset.topology.links import transposed
from tack.dataset.topology.lists import Lists, even_lists
from tack.dataset.views.vectors import length, rounding_of
from tack.lang.intrinsics import ndindex
from tack.lang.math import floor, isfinite
from tack.lang.tensors import vec3
from tack.lang.types import i64
from tack.runtime.kernel import kernel


@on_pieces(DataSet)
def merge_points(
    data: DataSet, tolerance: float = 0, *, fields: Iterable[str] | None = None
) -> DataSet:
    """Points that are at most `tolerance` apart, or linked by such steps, as the first of them.

    A cell that is left with too few points to have any extent is dropped.

    >>> import tack.dataset as td
    >>> halves = [td.uniform_grid((3, 3), origin=(x, 0)) for x in (0, 2)]
    >>> td.merge_points(td.merge_pieces(td.PartitionedDataSet(halves))).num_points
    15
    """
    if not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance is a distance, finite and not negative, not {tolerance!r}")
    cargo, points = Cargo(data, fields), data._mesh.points
    if tolerance == 0 or not data.num_points:
        return welded(cargo, first_at_each_position(points))
    # Any two points in a bin are within the tolerance, and others are at most two bins apart.
    # But bins must be wider than the rounding of positions, and then each pair is checked.
    lowest, highest = np.nan_to_num(finite_range(points))
    size = max(
        tolerance / 1.75, 4 * rounding_of(points.dtype.scalar) * float(max(highest - lowest))
    )
    keys = empty(len(points), vec3(i64), device=data.device)
    _find_bins(points, tuple(lowest.tolist()), size, keys)
    bins, unions = Distinct(keys), Unions(len(points), data.device)
    members = transposed(even_lists(bins.numbers, 1), len(bins.firsts))
    _join_bins(points, bins, members, tolerance, size <= tolerance / 1.75, unions)
    return welded(cargo, unions.roots())


@kernel
def _find_bins(points: Array, lowest: Any, size: float, keys: Array) -> None:
    for p in range(len(keys)):
        place = floor((points[p] - lowest) / size)
        keys[p] = i64(place) if all(isfinite(points[p])) else vec3(-3 - 3 * p)


@kernel(lanes=1)
def _join_bins(
    points: Array, bins: Any, members: Lists, tolerance: float, are_small: bool, unions: Unions
) -> None:
    for b in range(len(members)):
        first = members.item(b, 0)
        for k in range(1, members.count(b) if are_small else 0):
            unions.join(first, members.item(b, k))
        for x, y, z in ndindex((-2, 3), (-2, 3), (0, 3)):
            is_wanted = 25 * z + 5 * y + x >= are_small
            other = bins.find(bins.keys[first] + vec3(x, y, z)) if is_wanted else -1
            pair, count = i64(0), members.count(other) if other >= 0 else 0
            while pair < count * members.count(b):
                p, q = members.item(b, pair // count), members.item(other, pair % count)
                pair += 1
                if length(points[p] - points[q]) <= tolerance:
                    unions.join(p, q)
                    if are_small:
                        break
