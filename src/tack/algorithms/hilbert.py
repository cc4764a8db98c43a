"""Ordering positions along a Hilbert curve, so that neighbours in the order are so in space.

The curve has 2¹⁰ steps a side, and leaves out a few outliers, which take the steps nearest to them.
A step that holds many positions gets an inner curve through the cube around them, and so on. So
clusters of any size do not spoil the order.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.algorithms.bulk import bulk_bounds
from tack.algorithms.ids import id_type
from tack.algorithms.runs import find_runs
from tack.algorithms.scan import exclusive_scan
from tack.algorithms.search import count_under, count_up_to, searchsorted
from tack.algorithms.segments import segment_reduce
from tack.algorithms.selection import take
from tack.algorithms.sorting import argsort, sort_by_key
from tack.algorithms.streams import Stream, append, scatter
from tack.arrays import CountingArray, Transform
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import arange, concat, empty
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.tensors import vec
from tack.lang.types import i64, u32, u64
from tack.math import isfinite
from tack.runtime.kernel import kernel

_BITS, _STEPS = constant(10), constant(1024)
_CROWD = constant(8)
"""A step that holds more positions than this is crowded."""


@device_class
class HilbertCurve:
    """A curve through the cube around some bounds."""

    def __init__(self, bounds: npt.NDArray[Any]) -> None:
        lower, upper = np.nan_to_num(bounds, posinf=0, neginf=0)
        self.lower, self.upper = tuple(lower.tolist()), tuple(upper.tolist())
        self.scale = _STEPS / 2 / (float(max(upper / 2 - lower / 2)) or 1.0)
        self.inner: _InnerCurves | None = None

    @classmethod
    def through(cls, positions: AnyArray, bounds: npt.NDArray[Any]) -> tuple[HilbertCurve, Array]:
        """A curve that tells some positions apart, and their order along it."""
        curve, count = cls(bulk_bounds(positions, bounds)), len(positions)
        keys, order = curve._sort(positions)
        # Searching a crowd takes the square of its size, which this keeps in proportion.
        if _count_crowded(keys) > min(count // 64, 4 * math.isqrt(count)):
            curve.inner = _InnerCurves.of(positions, keys, order)
        return curve, order

    def order_of(self, others: AnyArray) -> Array:
        """An order of other positions, in which searches for them spare the cache."""
        if self.inner is None:
            return self._sort(others)[1]
        return self.through(others, np.array([self.lower, self.upper]))[1]

    def among(self, others: AnyArray, positions: AnyArray, order: Array) -> tuple[Array, Array]:
        """The order of other positions along the curve, and their `place_of` in that order."""
        if self.inner is None:
            keys, their_order = self._sort(others)
            return their_order, searchsorted(take(self._keys(positions), order), keys)
        places = empty(len(others), order.dtype, device=others.device)
        _find_places(self, others, positions, order, places)
        their_order = argsort(places)
        return their_order, take(places, their_order)

    @func
    def place_of(self, other: Any, positions: AnyArray, order: Array) -> Any:
        """Where another position would come in the order of the curve's own `positions`."""
        scalar = positions.dtype.scalar
        lower, scale, low, high = scalar(self.lower), scalar(self.scale), i64(0), len(order)
        key = _key(scalar(other), lower, scale)
        if self.inner is not None:
            curve = self.inner.within(-1, key)
            while curve >= 0:
                (lower, scale), (low, high) = self.inner.cube(curve), self.inner.spans[curve]
                key = _key(scalar(other), lower, scale)
                curve = self.inner.within(curve, key)
        while low < high:
            middle = (low + high) >> 1
            is_before = _key(positions[order[middle]], lower, scale) < key
            low, high = (middle + 1, high) if is_before else (low, middle)
        return low

    def _keys(self, positions: AnyArray) -> Array:
        keys = empty(len(positions), u32, device=positions.device)
        _find_keys(self.lower, self.scale, positions, keys)
        return keys

    def _sort(self, positions: AnyArray) -> tuple[Array, Array]:
        """The positions' keys on the outer curve in rising order, and the order itself."""
        count = len(positions)
        ids = CountingArray(count, dtype=id_type(count), device=positions.device)
        return sort_by_key(self._keys(positions), ids)


@device_class
class _InnerCurves:
    """The curves within crowded steps, numbered level by level.

    Attributes:
        steps: The `_step` that each curve is in. They rise.
        cubes: Each curve's lower corner, and then its steps in a unit of length.
        spans: The start and the stop of each curve's positions in the order.
    """

    def __init__(self, steps: Array, cubes: Array, spans: Array) -> None:
        self.steps, self.cubes, self.spans = steps, cubes, spans

    @classmethod
    def of(cls, positions: AnyArray, keys: Array, order: Array) -> _InnerCurves | None:
        """Sort each crowd in `order` along a curve of its own, and so the crowds in those."""
        levels: list[_InnerCurves] = []
        steps, places = keys.astype(u64), arange(len(keys), dtype=i64, device=keys.device)
        while len((level := cls._in_crowds(positions, order, steps, places)).steps):
            steps, places = level._sort(positions, order, sum(len(each.steps) for each in levels))
            levels.append(level)
        tables = zip(*((each.steps, each.cubes, each.spans) for each in levels), strict=True)
        return cls(*map(concat, tables)) if levels else None

    @classmethod
    def _in_crowds(
        cls, positions: AnyArray, order: Array, steps: Array, places: Array
    ) -> _InnerCurves:
        """A curve for each crowd among some places. Positions that coincide need none."""
        scalar, device = positions.dtype.scalar, order.device
        distinct, offsets = find_runs(steps)
        boxes = empty(len(places), vec(6, scalar), device=device)
        _find_boxes(positions, order, places, boxes)
        boxes, types = segment_reduce(boxes, offsets, "min"), (u64, vec(4, scalar), vec(2, i64))
        return cls(*scatter(_curve_if_crowded, len(boxes), types, distinct, boxes, offsets, places))

    def _sort(self, positions: AnyArray, order: Array, first: int) -> tuple[Array, Array]:
        """Sort the spans of one level, whose curves count from `first`. Gives steps and places."""
        offsets, total = exclusive_scan(Transform(self.spans, _length))
        steps, places, ids = (empty(total, t, device=order.device) for t in (u64, i64, order.dtype))
        _find_steps(self, first, offsets, positions, order, steps, places, ids)
        steps, ids = sort_by_key(steps, ids)
        _put(ids, places, order)
        return steps, places

    @func
    def cube(self, curve: int) -> tuple[Any, Any]:
        x, y, z, scale = self.cubes[curve]
        return [x, y, z], scale

    @func
    def within(self, curve: int, key: Any) -> Any:
        """The curve within a step of another, or -1 if there is none."""
        found = min(i64(count_under(self.steps, _step(curve, key))), len(self.steps) - 1)
        return found if self.steps[found] == _step(curve, key) else -1


@func
def _step(curve: int, key: Any) -> Any:
    """A number for each step of each curve. The outer curve is -1."""
    return u64(curve + 1) << 3 * _BITS | u64(key)


@func
def _key(position: Any, lower: Any, scale: Any) -> Any:
    """By Skilling's method (2004): undo the curve's turns from the top down, then Gray-code."""
    x, y, z = u32(min(max((position - lower) * scale, 0.0), _STEPS - 1))
    for level in reversed(range(1, _BITS)):
        bit = u32(1 << level)
        x ^= bit - 1 if x & bit else 0
        x, y = _turned(x, y, bit)
        x, z = _turned(x, z, bit)
    y ^= x
    z ^= y
    key, flip = u32(0), u32(0)
    for level in reversed(range(_BITS)):
        shift = u32(level) & 31
        key = key << 3 | ((x >> shift & 1) << 2 | (y >> shift & 1) << 1 | z >> shift & 1) ^ flip
        flip ^= 7 * (z >> shift & 1)
    return key


@func
def _turned(x: Any, other: Any, bit: Any) -> tuple[Any, Any]:
    """Under this bit: `x` reflected if the other has it, and else the two exchanged."""
    differing = (x ^ other) & (bit - 1)
    return (x ^ (bit - 1), other) if other & bit else (x ^ differing, other ^ differing)


@kernel
def _find_keys(lower: Any, scale: float, positions: AnyArray, keys: Array) -> None:
    for i in range(len(keys)):
        keys[i] = _key(positions[i], lower, scale)


@kernel
def _count_crowded(keys: Array) -> int:
    count = 0
    for i in range(_CROWD, len(keys)):
        count += keys[i] == keys[i - _CROWD]
    return count


@kernel(lanes=1)
def _find_boxes(positions: AnyArray, order: Array, places: Array, boxes: Array) -> None:
    """A box's upper corner is negated, so that one minimum joins both corners."""
    for i in range(len(boxes)):
        position = positions[order[places[i]]]
        boxes[i] = [*position, *-position] if all(isfinite(position)) else boxes.dtype(math.inf)


@func
def _curve_if_crowded(
    s: int, distinct: Array, boxes: Array, offsets: Array, places: Array, *streams: Stream
) -> None:
    steps, cubes, spans = streams
    box, first, count = boxes[s], places[offsets[s]], offsets[s + 1] - offsets[s]
    scale = _STEPS / 2 / max([-box[3 + k] / 2 - box[k] / 2 for k in range(3)])
    if count > _CROWD and 0 < scale < math.inf:
        append(steps, distinct[s])
        append(cubes, [box[0], box[1], box[2], scale])
        append(spans, [first, first + count])


@func
def _length(span: Any) -> Any:
    return span[1] - span[0]


@kernel(lanes=1)
def _find_steps(
    curves: _InnerCurves,
    first: int,
    offsets: Array,
    positions: AnyArray,
    order: Array,
    steps: Array,
    places: Array,
    ids: Array,
) -> None:
    for i in range(len(steps)):
        curve = count_up_to(offsets, i) - 1
        place = curves.spans[curve][0] + i - offsets[curve]
        steps[i] = _step(first + curve, _key(positions[order[place]], *curves.cube(curve)))
        places[i], ids[i] = place, order[place]


@kernel(lanes=1)
def _put(values: Array, places: Array, out: Array) -> None:
    for i in range(len(values)):
        out[places[i]] = values[i]


@kernel(lanes=1)
def _find_places(
    curve: HilbertCurve, others: AnyArray, positions: AnyArray, order: Array, places: Array
) -> None:
    for i in range(len(places)):
        places[i] = curve.place_of(others[i], positions, order)
