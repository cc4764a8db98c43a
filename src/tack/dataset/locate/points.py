"""Finding the points near a position."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from tack.algorithms import searchsorted
from tack.algorithms.selection import take
from tack.algorithms.tiles import parts_in
from tack.arrays.array import Array
from tack.arrays.creation import empty, full
from tack.dataset.core.dataset import DataSet
from tack.dataset.locate.curve import Curve
from tack.dataset.locate.locator import Locator, as_dataset
from tack.dataset.locate.tree import Tree, no_box
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.links import sort_rows
from tack.dataset.topology.lists import Lists, Packed
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.math import isfinite, sqrt
from tack.lang.types import f32, f64, i64
from tack.runtime.devices import backend_of
from tack.runtime.kernel import kernel

MOST_NEAREST = 1024
_LEAF = constant(4)


class Nearest(NamedTuple):
    """Each is `(n, k)`, nearest first. Where there are too few points, it has -1 and infinity."""

    ids: Array
    distances: Array


class PointLocator(Locator):
    """A device class that finds a dataset's points by their distance from a position.

    Its methods ask about each of those points, which then counts among its own neighbours, or about
    the positions or the dataset `where`. In a kernel, `closest(position)` gives one id, or -1.

    >>> import tack.dataset as td
    >>> locator = td.PointLocator(td.point_cloud([[0, 0], [1, 0], [3, 0]]))
    >>> [row.tolist() for row in locator.neighbors(1.5)]
    [[0, 1], [0, 1], [2]]
    >>> locator.nearest(2, [[2.5, 0, 0]]).ids.numpy().tolist()
    [[2, 1]]
    """

    def __init__(self, data: DataSet) -> None:
        super().__init__(data)
        self.points, bounds = data._mesh.points, data.bounds
        self.curve, self.order = Curve.through(self.points, bounds)
        self.tree = Tree(_Leaves(self.points, self.order), self.points.dtype.scalar, data.device)
        self.wide = f64 if backend_of(data.device).supports_f64 else f32
        # A power of two keeps squares in range.
        self.scale = 2.0 ** -min(
            max(math.frexp(np.nan_to_num(np.ptp(bounds, axis=0)).max())[1], -120), 120
        )

    def neighbors(self, radius: float, where: Any = None) -> Lists:
        """For each position, the points at most `radius` from it, in rising order."""
        if not 0 <= radius < math.inf:
            raise ValueError(f"radius must be finite and not negative, but is {radius!r}")
        positions, order, _ = self._queries(where)
        counts = new_counts(len(positions), positions.device)
        _within(self, positions, order, float(radius), counts, None)
        offsets, total = to_offsets(counts)
        found = Packed(offsets, empty(total, self.order.dtype, device=positions.device))
        _within(self, positions, order, float(radius), offsets, found.values)
        sort_rows(found.offsets, found.values)
        return found

    def nearest(self, k: int, where: Any = None) -> Nearest:
        """For each position, the `k` points that are nearest to it."""
        if not 1 <= operator.index(k) <= MOST_NEAREST:
            raise ValueError(f"k must be from 1 to {MOST_NEAREST:,}, but is {k}")
        positions, order, keys = self._queries(where)
        places = (
            None
            if keys is None
            else searchsorted(take(self.curve.keys(self.points), self.order), keys)
        )
        ids = full((len(positions), k), -1, self.order.dtype, device=positions.device)
        distances = full(ids.shape, math.inf, self.wide, device=positions.device)
        _nearest(self, positions, order, places, ids, distances)
        is_wide = self.points.dtype.scalar is self.wide
        return Nearest(ids, distances if is_wide else distances.astype(self.points.dtype.scalar))

    @func
    def closest(self, position: Any) -> Any:
        best, least = i64(-1), self.wide(math.inf)
        lower, upper = self._box(position, least)
        walk = self.tree.start(lower, upper)
        for place in self._around(self._place_of(position), 4):
            if self._squared(place, position) < least:
                best, least = i64(self.order[place]), self._squared(place, position)
        while (best >= 0 and least > 0) or (best < 0 and all(isfinite(position))):
            lower, upper = self._box(position, sqrt(least) / self.scale)
            leaf, walk = self.tree.next(walk, lower, upper)
            if leaf < 0:
                break
            for place in self._in_leaf(leaf):
                if self._squared(place, position) < least:
                    best, least = i64(self.order[place]), self._squared(place, position)
        return best

    @func
    def _squared(self, place: int, position: Any) -> Any:
        """The scaled distance of the point at a place in the order, squared."""
        return (
            (self.wide(self.points[self.order[place]]) - self.wide(position)) * self.scale
        ).norm_sqr()

    @func
    def _box(self, position: Any, radius: Any) -> tuple[Any, Any]:
        reach, scalar = radius * (1 + 1e-6), self.points.dtype.scalar
        return scalar(self.wide(position) - reach), scalar(self.wide(position) + reach)

    @func
    def _in_leaf(self, leaf: int) -> Any:
        return range(_LEAF * leaf, min(_LEAF * (leaf + 1), len(self.order)))

    @func
    def _around(self, place: int, count: int) -> Any:
        """At least so many places on each side, in whole leaves. They give a first bound."""
        first = max(min(place - count, len(self.order) - 2 * count), 0) // _LEAF * _LEAF
        return range(first, min(first + (2 * count // _LEAF + 1) * _LEAF, len(self.order)))

    @func
    def _place_of(self, position: Any) -> Any:
        low, high, key = i64(0), len(self.order), self.curve.key(position)
        while low < high:
            middle = (low + high) >> 1
            is_before = self.curve.key(self.points[self.order[middle]]) < key
            low, high = (middle + 1, high) if is_before else (low, middle)
        return low

    def _queries(self, where: Any) -> tuple[Any, Array, Array | None]:
        """The positions, an order in which neighbours follow each other, and others' keys in it."""
        if where is None:
            return self.points, self.order, None
        positions = as_dataset("where", where, self._source.data)._mesh.points
        keys, order = self.curve.sort(positions)
        return positions, order, keys


@device_class
class _Leaves:
    def __init__(self, points: Any, order: Array) -> None:
        self.points, self.order = points, order

    @func
    def __len__(self) -> int:
        return parts_in(len(self.order), _LEAF)

    @func
    def box(self, i: int) -> tuple[Any, Any]:
        lower, upper = no_box(self.points.dtype)
        for place in range(_LEAF * i, min(_LEAF * (i + 1), len(self.order))):
            point = self.points[self.order[place]]
            if all(isfinite(point)):
                lower, upper = min(lower, point), max(upper, point)
        return lower, upper


@kernel(lanes=1)
def _within(
    locator: PointLocator,
    positions: Array,
    order: Array,
    radius: float,
    starts: Array,
    out: Array | None,
) -> None:
    """With no `out`, only count them, into `starts`."""
    reach = locator.wide(radius)
    for i in range(len(order)):
        position, count, most = positions[order[i]], i64(0), (reach * locator.scale) ** 2
        lower, upper = locator._box(position, reach)
        walk = locator.tree.start(lower, upper)
        while all(isfinite(position)):
            leaf, walk = locator.tree.next(walk, lower, upper)
            if leaf < 0:
                break
            for place in locator._in_leaf(leaf):
                is_near = locator._squared(place, position) <= most
                if out is not None and is_near:
                    out[starts[order[i]] + count] = locator.order[place]
                count += is_near
        if out is None:
            starts[order[i]] = count


@func
def _offer(
    locator: PointLocator, places: Any, position: Any, row: int, ids: Array, squares: Array
) -> None:
    """Put each of these points in a sorted row, if it is nearer than the last there."""
    for place in places:
        square, k = locator._squared(place, position), ids.shape[1] - 1
        if square < squares[row, k]:
            while k > 0 and square < squares[row, k - 1]:
                ids[row, k], squares[row, k] = ids[row, k - 1], squares[row, k - 1]
                k -= 1
            ids[row, k], squares[row, k] = locator.order[place], square


@kernel(lanes=1)
def _nearest(
    locator: PointLocator, positions: Array, order: Array, places: Any, ids: Array, distances: Array
) -> None:
    last = ids.shape[1] - 1
    for i in range(len(order)):
        row, position = order[i], positions[order[i]]
        seen = locator._around(i if places is None else places[i], last + 1)
        _offer(locator, seen, position, row, ids, distances)
        lower, upper = locator._box(position, sqrt(distances[row, last]) / locator.scale)
        walk = locator.tree.start(lower, upper)
        while distances[row, last] > 0 and all(isfinite(position)):
            leaf, walk = locator.tree.next(walk, lower, upper)
            if leaf < 0:
                break
            if _LEAF * leaf not in seen:
                _offer(locator, locator._in_leaf(leaf), position, row, ids, distances)
                lower, upper = locator._box(position, sqrt(distances[row, last]) / locator.scale)
        for k in range(last + 1):
            distances[row, k] = sqrt(distances[row, k]) / locator.scale
