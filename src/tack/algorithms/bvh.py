"""A bounding volume hierarchy: boxes or points in order along a Hilbert curve, under a tree."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from tack.algorithms import inputs
from tack.algorithms.box_tree import BoxTree, empty_box, in_box, on_ray
from tack.algorithms.hilbert import HilbertCurve
from tack.algorithms.tiles import ceil_div
from tack.arrays import Transform
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import array
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import prefetch, shape_of
from tack.lang.tensors import vec
from tack.lang.types import f32, i64, shaped
from tack.math import isfinite
from tack.runtime.kernel import kernel

POINTS_PER_LEAF = constant(4)


@device_class
class BVH:
    """A bounding volume hierarchy, in which kernels find boxes or points by where they are.

    A search takes a cursor from `start`. Each `next_...` call then gives an item's index and a new
    cursor, until the index is -1. Items come once each, in no special order. The query may shrink
    between calls, as in a search for the nearest hit. Boxes include their sides.

    Args:
        items: Boxes of the shape `(n, 2, 3)`, each a lower and an upper corner, or points of the
            shape `(n, 3)`. An item that is not finite, or whose
            lower corner is above its upper one, is never found.
        exact: If False, the hierarchy takes under half the memory, but a search also gives some
            items that it should not. That suits a caller who tests each item anyway.

    Raises:
        ValueError: The items have another shape.

    Examples:
        >>> @tack.kernel
        ... def count_boxes(tree, points, counts):
        ...     for i in range(len(points)):
        ...         box, cursor = tree.next_containing(tree.start(), points[i])
        ...         while box >= 0:
        ...             counts[i] += 1
        ...             box, cursor = tree.next_containing(cursor, points[i])
        >>> tree = tack.algorithms.BVH([[[0, 0, 0], [2, 2, 2]], [[1, 1, 1], [3, 3, 3]]])
        >>> points = tack.array([[0, 1, 0], [2, 1, 1], [3, 0, 0]], tack.vec3())
        >>> counts = tack.zeros(3, tack.i32)
        >>> count_boxes(tree, points, counts)
        >>> counts.numpy().tolist()
        [1, 2, 0]
    """

    def __init__(self, items: Any, *, exact: bool = True) -> None:
        items = _as_items(items)
        self._build(items, np.array(_bounds(items), float), exact=exact)

    def _build(self, items: AnyArray, bounds: npt.NDArray[Any], *, exact: bool) -> None:
        are_points = items.dtype.shape == (3,)
        centres = items if are_points else Transform(items, _centre)
        self._curve, self._order = HilbertCurve.through(centres, bounds)
        leaves = _Leaves(items, self._order, POINTS_PER_LEAF if are_points and not exact else 1)
        self._tree = BoxTree(leaves, items.dtype.scalar, items.device, exact=exact)
        self._leaf_size = leaves.size
        self._vector: Any = vec(3, items.dtype.scalar)

    @func
    def start(self) -> Any:
        """In a kernel, the cursor for a new search."""
        return i64(0), i64(0), self._tree.start()

    @func
    def next_containing(self, cursor: Any, point: Any) -> tuple[Any, Any]:
        """In a kernel, the next item whose box contains a point or else -1, and the new cursor."""
        return self.next_overlapping(cursor, point, point)

    @func
    def next_overlapping(self, cursor: Any, lower: Any, upper: Any) -> tuple[Any, Any]:
        """In a kernel, the next item that overlaps a box or else -1, and the new cursor."""
        scalar = self._vector.scalar
        return self._next(cursor, in_box, (scalar(lower), scalar(upper)))

    @func
    def next_hit(self, cursor: Any, origin: Any, direction: Any, limit: Any) -> tuple[Any, Any]:
        """In a kernel, the next item whose box a ray hits or else -1, and the new cursor.

        The ray is `origin + t * direction` for `t` from 0 to `limit`, which may be infinite.
        """
        scalar = self._vector.scalar
        origin, direction = scalar(origin), scalar(direction)
        is_ray = all(isfinite(origin) & isfinite(direction)) and limit >= 0
        limit = min(scalar(limit), scalar.max) if is_ray else scalar(-1)
        return self._next(cursor, on_ray, (origin, 1 / direction, limit))

    @func
    def _next(self, cursor: Any, children: Any, query: Any) -> tuple[Any, Any]:
        """A cursor has the range of the order that is left in its leaf, and the traversal."""
        place, stop, walk = cursor
        if place == stop:
            leaf, walk = self._tree.next(walk, children, query)
            if leaf < 0:
                return leaf, (stop, stop, walk)
            place = leaf * self._leaf_size
            stop = min(place + self._leaf_size, len(self._order))
        return i64(self._order[place]), (place + 1, stop, walk)


def _as_items(given: Any) -> AnyArray:
    items: AnyArray = inputs.on_one_device(items=given)[0]
    shape, scalar = (*items.shape, *items.dtype.shape), items.dtype.scalar
    if shape == (0,):
        return array(np.empty((0, 3)), vec(3, f32), device=items.device)
    if shape[1:] not in ((3,), (2, 3)):
        raise ValueError(f"items must have the shape (n, 2, 3) or (n, 3), not {shape}")
    type = shaped(shape[1:], scalar if scalar.is_float else f32)
    return items if items.dtype == type else items.astype(type.scalar).view(type)


@func
def _corners(item: Any) -> tuple[Any, Any]:
    return (item[0], item[1]) if len(shape_of(item)) == 2 else (item, item)


@func
def _centre(box: Any) -> Any:
    return (box[0] + box[1]) / 2


@func
def _is_valid(lower: Any, upper: Any) -> Any:
    return all(isfinite(lower) & isfinite(upper) & (lower <= upper))


@device_class
class _Leaves:
    def __init__(self, items: AnyArray, order: Array, size: int) -> None:
        self.items, self.order, self.size = items, order, i64(size)
        self.stored = items if isinstance(items, Array) else None

    @func
    def __len__(self) -> int:
        return ceil_div(len(self.order), self.size)

    @func
    def box(self, i: int) -> tuple[Any, Any]:
        lower, upper = empty_box(vec(3, self.items.dtype.scalar))
        if len(self.items.dtype.shape) == 2:
            if self.stored is not None:
                prefetch(self.stored, self.order[min(i + 16, len(self.order) - 1)])
            low, high = self.items[self.order[i]]
            return (low, high) if _is_valid(low, high) else (lower, upper)
        for place in range(self.size * i, min(self.size * (i + 1), len(self.order))):
            point = self.items[self.order[place]]
            if all(isfinite(point)):
                lower, upper = min(lower, point), max(upper, point)
        return lower, upper


@kernel
def _bounds(items: AnyArray) -> tuple[Any, Any]:
    lower, upper = empty_box(vec(3, items.dtype.scalar))
    for i in range(len(items)):
        low, high = _corners(items[i])
        if _is_valid(low, high):
            lower = min(lower, low)
            upper = max(upper, high)
    return lower, upper
