"""Merging points that coincide."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tack import Array, arange, empty, func, kernel, ndindex, vec3
from tack.algorithms import HashSet, UnionFind
from tack.algorithms.selection import take
from tack.arrays import Transform
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.numbers import not_negative
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.ghosts import HIDDEN_POINT
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.weld import first_at_each_position, first_of_each, weld_points
from tack.dataset.pieces.labels import Groups, least_labels
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.nearby_points import NearbyPoints, with_values_of
from tack.dataset.pieces.stars import as_keys
from tack.dataset.topology.links import grouped
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.vectors import length, rounding_of
from tack.lang.types import i64
from tack.math import floor, isfinite


@collective
@on_visible_cells
def merge_points(data: D, tolerance: float = 0, *, fields: Iterable[str] | None = None) -> D | Any:
    """Merge points that coincide, or nearly.

    Points merge if they are at most `tolerance` apart, or are linked by such steps. The first of
    them stands for all, with its position and its values. They merge across pieces too. A
    hidden point merges with none, since it would hide the cells of the others.

    Args:
        tolerance: A distance. With 0, only identical positions merge.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        An unstructured mesh, without the cells that are left with too few points to have any
            extent.

    Raises:
        ValueError: `tolerance` is negative or not finite.

    Examples:
        >>> import tack.dataset as td
        >>> td.merge_points(td.shrink(td.uniform_grid((3, 3)), 1)).num_points
        9
    """
    tolerance = not_negative("tolerance", tolerance)
    if isinstance(data, PartitionedDataSet):
        return _across_pieces(data, tolerance, fields)
    check_dataset(data)
    return weld_points(FieldSelection(data, fields), _representatives(data, tolerance))


def _across_pieces(
    data: PartitionedDataSet, tolerance: float, fields: Iterable[str] | None
) -> PartitionedDataSet:
    """Each point takes the id and the values of its representative, in whichever piece that is."""
    names = data.schema().chosen(fields)
    pieces = data.with_pieces(
        FieldSelection(piece, names).as_dataset() for piece in completed(data, names)
    )
    nearby = NearbyPoints(data, tolerance)
    groups = [
        Groups(_representatives(c, tolerance), c.num_points, c.ghosts.duplicates("points"))
        for c in nearby.clouds([FieldSelection(piece, ()) for piece in data])
    ]

    def least(labels: Sequence[Array]) -> list[Array]:
        found = least_labels(nearby.among(), "points", groups, labels)
        return [take(each, group.numbers) for each, group in zip(found, groups, strict=True)]

    keys = least(nearby.keys)
    addresses = least([*map(_values_where_equal, keys, nearby.keys, nearby.addresses)])
    keys, addresses = (nearby.back().moved("points", each) for each in (keys, addresses))
    outputs = with_values_of(nearby.from_pieces([p.mesh for p in data], addresses), pieces)
    for output, ids in zip(outputs, keys, strict=True):
        output.global_ids.points, output.ghosts.points = ids, output.ghosts.blanking("points")
    return data.with_pieces(
        weld_points(FieldSelection(output), first_of_each(as_keys(ids)))
        for output, ids in zip(outputs, keys, strict=True)
    )


def _values_where_equal(one: Array, other: Array, values: Array) -> Array:
    out = empty(len(values), i64, device=values.device)
    _keep_equal(one, other, values, out)
    return out


def _representatives(data: DataSet, tolerance: float) -> Array:
    """For each point, the first of the points that it is merged with."""
    points, flags = data.mesh.points, data.ghosts.blanking("points")
    if flags is None:
        return _first_within(points, tolerance)
    shown = flagged(Transform(flags, _is_shown))
    representatives = arange(len(points), dtype=shown.dtype, device=points.device)
    _put_among(shown, _first_within(take(points, shown), tolerance), representatives)
    return representatives


def _first_within(points: AnyArray, tolerance: float) -> Array:
    device = points.device
    if tolerance == 0 or not len(points):
        return first_at_each_position(points)
    # Any two points in a bin are within the tolerance, and others are at most two bins apart.
    # But bins must be wider than the rounding of positions, and then each pair is checked.
    lowest, highest = np.nan_to_num(finite_range(points))
    rounding = rounding_of(points.dtype.scalar) * float(max(highest - lowest))
    size = max(tolerance / 1.75, 4 * rounding)
    keys = empty(len(points), vec3(i64), device=device)
    _find_bins(points, tuple(lowest.tolist()), size, keys)
    bins, unions = HashSet(keys), UnionFind(len(points), device)
    members = grouped(bins.numbers, len(bins.firsts))
    _join_bins(points, bins, members, tolerance, size <= tolerance / 1.75, unions)
    return unions.roots()


@func
def _is_shown(flags: int) -> bool:
    return not flags & HIDDEN_POINT


@kernel(lanes=1)
def _put_among(ids: Array, places: Array, out: Array) -> None:
    for i in range(len(ids)):
        out[ids[i]] = ids[places[i]]


@kernel
def _keep_equal(one: Array, other: Array, values: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = values[i] if one[i] == other[i] else i64.max


@kernel
def _find_bins(points: Array, lowest: Any, size: float, keys: Array) -> None:
    for p in range(len(keys)):
        place = floor((points[p] - lowest) / size)
        keys[p] = i64(place) if all(isfinite(points[p])) else vec3(-3 - 3 * p)


@kernel(lanes=1)
def _join_bins(
    points: Array,
    bins: HashSet,
    members: RaggedArray,
    tolerance: float,
    are_small: bool,
    unions: UnionFind,
) -> None:
    """Join the points of each bin with the points near them, in that bin and in later ones.

    If the bins `are_small`, a bin's points are all joined at once, and one pair links two bins.
    """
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
