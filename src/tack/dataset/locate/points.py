"""Finding the points near a position."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tack import Array, constant, device_class, empty, full, func, kernel
from tack.algorithms.box_tree import in_ball
from tack.algorithms.bvh import BVH
from tack.algorithms.bvh import POINTS_PER_LEAF as _LEAF
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.numbers import count_in, not_negative
from tack.dataset.locate.locator import Source, as_dataset
from tack.dataset.model.dataset import DataSet
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.links import sort_rows
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.views.vectors import length
from tack.lang.types import f32, f64, i64
from tack.math import isfinite, sqrt
from tack.runtime.devices import backend_of

MAX_NEAREST = 1024
_LEAST_SQUARE = constant(1e-30)
"""Over this, a sum of squares has lost nothing to underflow, even in f32."""


class Nearest(NamedTuple):
    """Arrays of the shape `(n, k)`, nearest first, with -1 and infinity for missing points."""

    ids: Array
    distances: Array


@device_class
class PointLocator:
    """Finds a dataset's points by their distance from a position.

    It is a device class, so kernels can take one and call `closest`. Distances are compared in f64,
    or in f32 on a device that has none. Points that are not finite are never found. A locator
    cannot tell when positions are changed in place, so make a new one then.

    Args:
        data: One `DataSet`, or one piece of a dataset. Its cells do not matter.

    Raises:
        ValueError: It is used after the dataset's `geometry` has been replaced.

    Examples:
        >>> import tack.dataset as td
        >>> locator = td.PointLocator(td.point_cloud([[0, 0], [1, 0], [3, 0]]))
        >>> [row.tolist() for row in locator.neighbors(1.5)]
        [[0, 1], [0, 1], [2]]
        >>> locator.nearest(2, where=[[2.5, 0, 0]]).ids.numpy().tolist()
        [[2, 1]]
    """

    def __init__(self, data: DataSet) -> None:
        self._search = PointSearch(data)

    def neighbors(self, radius: float, *, where: Any = None) -> RaggedArray:
        """Find the points that are at most `radius` from each position.

        Args:
            radius: A distance.
            where: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset for its points. By
                default the locator's own points, each of which is then among its neighbours.

        Returns:
            A row of point ids for each position, in rising order. Indexing and iteration give rows
                as NumPy arrays. `offsets` and `values` hold them all, on the device.

        Raises:
            ValueError: `radius` is negative or not finite, or `where` has another shape.
        """
        return self._search.neighbors(not_negative("radius", radius), where)

    def nearest(self, k: int, *, where: Any = None) -> Nearest:
        """Find the `k` points that are nearest to each position.

        Args:
            k: From 1 to 1,024.
            where: The positions, as for `neighbors`.

        Returns:
            A named tuple of two arrays of the shape `(n, k)`, `ids` and `distances`, nearest first.
                Where there are too few points they have -1 and infinity.

        Raises:
            ValueError: `k` is out of range, or `where` has another shape.
        """
        return self._search.nearest(count_in("k", k, 1, MAX_NEAREST), where)

    @func
    def closest(self, position: Any) -> Any:
        """In a kernel, the id of the point that is nearest to a position, or -1 if none is."""
        return self._search.closest(position)


class PointSearch(BVH):
    """The hierarchy behind a `PointLocator`. A *place* is an index into the order of its points."""

    def __init__(self, data: DataSet) -> None:
        self.source, self.points = Source(data), data.mesh.points
        self._build(self.points, data.bounds, exact=False)
        self._wide = f64 if backend_of(data.device).supports_f64 else f32

    def neighbors(self, radius: float, where: Any) -> RaggedArray:
        positions, order = self.points, self._order
        if where is not None:
            positions = self._positions(where)
            order = self._curve.order_of(positions)
        counts = new_counts(len(positions), positions.device)
        _within(self, positions, order, radius, counts, None)
        offsets, total = to_offsets(counts)
        found = CSR(offsets, empty(total, self._order.dtype, device=positions.device))
        _within(self, positions, order, radius, offsets, found.values)
        sort_rows(found.offsets, found.values)
        return found

    def nearest(self, k: int, where: Any) -> Nearest:
        positions, order, places = self.points, self._order, None
        if where is not None:
            positions = self._positions(where)
            order, places = self._curve.among(positions, self.points, self._order)
        ids = full((len(positions), k), -1, self._order.dtype, device=positions.device)
        distances = full(ids.shape, math.inf, self._wide, device=positions.device)
        _nearest(self, positions, order, places, ids, distances)
        is_wide = self.points.dtype.scalar is self._wide
        return Nearest(ids, distances if is_wide else distances.astype(self.points.dtype.scalar))

    @func
    def closest(self, position: Any) -> Any:
        best, least = i64(-1), self._wide(math.inf)
        walk = self._tree.start()
        for place in self._around(self._curve.place_of(position, self.points, self._order), 4):
            if self._distance(place, position) < least:
                best, least = i64(self._order[place]), self._distance(place, position)
        while (best >= 0 and least > 0) or (best < 0 and all(isfinite(position))):
            leaf, walk = self._tree.next(walk, in_ball, self._ball(position, least))
            if leaf < 0:
                break
            for place in self._in_leaf(leaf):
                if self._distance(place, position) < least:
                    best, least = i64(self._order[place]), self._distance(place, position)
        return best

    @func
    def _distance(self, place: int, position: Any) -> Any:
        """The distance to the point at a place. No one scale would keep all squares in range."""
        offset = self._wide(self.points[self._order[place]]) - self._wide(position)
        square = offset.norm_sqr()
        return length(offset) if square < _LEAST_SQUARE or square == math.inf else sqrt(square)

    @func
    def _ball(self, position: Any, radius: Any) -> tuple[Any, Any, Any, Any]:
        centre, reach, scalar = self._wide(position), radius * (1 + 1e-6), self.points.dtype.scalar
        return scalar(centre - reach), scalar(centre + reach), centre, radius

    @func
    def _in_leaf(self, leaf: int) -> range:
        return range(_LEAF * leaf, min(_LEAF * (leaf + 1), len(self._order)))

    @func
    def _around(self, place: int, count: int) -> range:
        """At least so many places on each side, in whole leaves. They give a first bound."""
        first = max(min(place - count, len(self._order) - 2 * count), 0) // _LEAF * _LEAF
        return range(first, min(first + (2 * count // _LEAF + 1) * _LEAF, len(self._order)))

    def _positions(self, where: Any) -> Any:
        return as_dataset("where", where, self.source.data).mesh.points


@kernel(lanes=1)
def _within(
    locator: PointSearch,
    positions: AnyArray,
    order: Array,
    radius: float,
    starts: Array,
    out: Array | None,
) -> None:
    """With no `out`, only count the neighbours, into `starts`."""
    reach = locator._wide(radius)
    for i in range(len(order)):
        position, count = positions[order[i]], i64(0)
        walk, ball = locator._tree.start(), locator._ball(position, reach)
        while all(isfinite(position)):
            leaf, walk = locator._tree.next(walk, in_ball, ball)
            if leaf < 0:
                break
            for place in locator._in_leaf(leaf):
                is_near = locator._distance(place, position) <= reach
                if out is not None and is_near:
                    out[starts[order[i]] + count] = locator._order[place]
                count += is_near
        if out is None:
            starts[order[i]] = count


@func
def _offer(
    locator: PointSearch, places: range, position: Any, row: int, ids: Array, distances: Array
) -> None:
    """Put each point of `places` in a sorted row, if it is nearer than the row's last."""
    for place in places:
        distance, k = locator._distance(place, position), ids.shape[1] - 1
        if distance < distances[row, k]:
            while k > 0 and distance < distances[row, k - 1]:
                ids[row, k], distances[row, k] = ids[row, k - 1], distances[row, k - 1]
                k -= 1
            ids[row, k], distances[row, k] = locator._order[place], distance


@kernel(lanes=1)
def _nearest(
    locator: PointSearch,
    positions: AnyArray,
    order: Array,
    places: Array | None,
    ids: Array,
    distances: Array,
) -> None:
    last = ids.shape[1] - 1
    for i in range(len(order)):
        row, position = order[i], positions[order[i]]
        seen = locator._around(i if places is None else places[i], last + 1)
        _offer(locator, seen, position, row, ids, distances)
        walk = locator._tree.start()
        while distances[row, last] > 0 and all(isfinite(position)):
            ball = locator._ball(position, distances[row, last])
            leaf, walk = locator._tree.next(walk, in_ball, ball)
            if leaf < 0:
                break
            if _LEAF * leaf not in seen:
                _offer(locator, locator._in_leaf(leaf), position, row, ids, distances)
