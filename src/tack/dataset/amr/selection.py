"""Listing the leaves: all of them, or those that a cut may cross."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tack import Array, array, device_class, empty, func, kernel, vec3, vec4, zeros
from tack.algorithms.streams import Emitter, ScatterPlan, Stream, append
from tack.dataset.amr.boxes import Boxes, parts_of, shifted
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import NO_LEAF, TRANSITION, Leaves
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.values import BoxValues
from tack.dataset.topology.masks import flagged
from tack.lang.types import DTypeLike, i32, i64, u8


def scatter_jobs(
    emit: Emitter, jobs: Array, dtypes: Sequence[DTypeLike], *args: Any
) -> list[Array]:
    """`scatter` with a job as each item. A job that appends nothing runs only once."""
    plan = ScatterPlan([len(jobs)], len(dtypes), jobs.device, by_item=True)
    plan.count(0, emit, jobs, *args)
    sizes = zip(plan.totals(), dtypes, strict=True)
    outputs = [empty(size, dtype, device=jobs.device) for size, dtype in sizes]
    plan.write(0, emit, outputs, jobs, *args)
    return outputs


def listed_leaves(leaves: Leaves, mask: int = 0, bits: int = 0) -> Array:
    """The places of the leaves whose flags have these bits within a mask."""
    operands = leaves.flags, int(mask | NO_LEAF), int(bits)
    return scatter_jobs(_list, leaves.jobs, [vec4(i32)], *operands)[0]


def crossed_leaves(leaves: Leaves, cut: Cut) -> Array:
    """The places of the leaves that a cut may cross, but for the transitions."""
    marks = zeros(len(leaves.flags.flat), u8, device=leaves.boxes.device)
    _mark_crossed(leaves.jobs, leaves.flags, leaves.boxes.index, cut, marks)
    return packing_of(leaves.boxes, "cells").places_at(flagged(marks))


@device_class
class Cut:
    """Values at the boxes' points, and a test of whether a range of them is cut."""

    dtype: Any

    @func
    def cursor(self, place: Any) -> Any:
        """What `value` needs to know of a place."""
        raise NotImplementedError

    @func
    def value(self, cursor: Any, i: int, j: int, k: int) -> Any:
        """The value at the point that is so far from a place."""
        raise NotImplementedError

    @func
    def crosses(self, lowest: Any, highest: Any) -> bool:
        raise NotImplementedError

    @func
    def may_cross(self, cursor: Any, first: Any, dims: Any) -> bool:
        """A quick test of the points from `first` to so many further along each axis."""
        raise NotImplementedError


class AtLevels(Cut):
    """The cut of a contour, through packed values."""

    def __init__(self, values: BoxValues, levels: Sequence[float]) -> None:
        self._values, self.dtype = values, values.dtype
        with np.errstate(over="ignore"):
            rising = np.sort(np.array(levels or [math.inf], self.dtype.scalar.dtype))
        self._levels, self._ends = array(rising, device=values.flat.device), (rising[0], rising[-1])

    @func
    def cursor(self, place: Any) -> Any:
        return self._values.offset(place), self._values.strides(place)

    @func
    def value(self, cursor: Any, i: int, j: int, k: int) -> Any:
        offset, strides = cursor
        return self._values.flat[offset + i + j * strides.y + k * strides.z]

    @func
    def crosses(self, lowest: Any, highest: Any) -> bool:
        if not (lowest < self._ends[1] and self._ends[0] <= highest):
            return False
        low, high = 0, i32(len(self._levels) - 1)
        while low < high:
            middle = low + high >> 1
            low, high = (low, middle) if lowest < self._levels[middle] else (middle + 1, high)
        return self._levels[low] <= highest  # type: ignore[no-any-return]

    @func
    def may_cross(self, cursor: Any, first: Any, dims: Any) -> bool:
        """A job has whole rows, so its points in each layer are consecutive."""
        under = over = i64(0)
        for k in range(dims.z + 1):
            for i in range(dims.x + 1 + dims.y * cursor[1].y):
                value = self.value(cursor, i, first.y, first.z + k)
                under, over = under + (value < self._ends[1]), over + (value >= self._ends[0])
        return under > 0 and over > 0  # type: ignore[no-any-return]


class AtZero(Cut):
    """The cut of a slice. It takes in the cells that come near, since the filter rounds anew."""

    def __init__(self, function: Any, boxes: Boxes, *, is_linear: bool) -> None:
        self._function, self._index, self._lattice = function, boxes.index, boxes.lattice
        self.dtype, self._is_linear = boxes.lattice.dtype.scalar, is_linear or None

    @func
    def cursor(self, place: Any) -> Any:
        wide = self._lattice.wide
        return wide(self._index.point(place)), wide(self._index.scale(place[0]))

    @func
    def value(self, cursor: Any, i: int, j: int, k: int) -> Any:
        point, scale = cursor
        position = self._lattice.position(point + self._lattice.wide([i, j, k]) * scale)
        return self.dtype(self._function.value(position))

    @func
    def crosses(self, lowest: Any, highest: Any) -> bool:
        return max(lowest, -highest) <= (highest - lowest) / 256  # type: ignore[no-any-return]

    @func
    def may_cross(self, cursor: Any, first: Any, dims: Any) -> bool:
        lowest, highest = self.dtype(math.inf), self.dtype(-math.inf)
        step, count = (1, dims + 1) if self._is_linear is None else (dims, vec3(2))
        for k in range(count.z):
            for j in range(count.y):
                for i in range(count.x):
                    value = self.value(cursor, *(first + step * i64([i, j, k])))
                    lowest, highest = min(lowest, value), max(highest, value)
        return self.crosses(lowest, highest)


@func
def _list(n: int, jobs: Array, flags: BoxValues, mask: int, bits: int, out: Stream) -> None:
    place, _, (nx, ny, nz) = parts_of(jobs[n])
    start, (_, row, layer) = flags.offset(place), flags.strides(place)
    for k in range(nz):
        for j in range(ny):
            for i in range(nx):
                if flags.flat[start + i + j * row + k * layer] & mask == bits:
                    append(out, shifted(place, [i, j, k]))


@kernel(lanes=1)
def _mark_crossed(jobs: Array, flags: BoxValues, index: BoxIndex, cut: Cut, marks: Array) -> None:
    """A job's whole range rules out most jobs, and a row's most rows of the others."""
    thick = vec3(*index.thick)
    for n in range(len(jobs)):
        place, _, dims = parts_of(jobs[n])
        cursor, start, strides = cut.cursor(place), flags.offset(place), flags.strides(place)
        for k in range(dims.z if cut.may_cross(cursor, 0 * dims, dims * thick) else 0):
            for j in range(dims.y):
                if not cut.may_cross(cursor, i64([0, j, k]), thick * [dims.x, 1, 1]):
                    continue
                low = high = cut.dtype(0)
                for i in range(dims.x + 1):
                    a, b, c, d = (
                        cut.value(cursor, i * thick.x, j + y * thick.y, k + z * thick.z)
                        for y, z in ((0, 0), (1, 0), (0, 1), (1, 1))
                    )
                    # A value that is NaN leaves its cells out of the cut, whatever it does here.
                    least, most = (
                        _lower(_lower(a, b), _lower(c, d)),
                        _higher(_higher(a, b), _higher(c, d)),
                    )
                    cell = start + i - 1 + j * strides.y + k * strides.z
                    if i and cut.crosses(_lower(low, least), _higher(high, most)):
                        marks[cell] = not flags.flat[cell] & (NO_LEAF | TRANSITION)
                    low, high = least, most


@func
def _lower(a: Any, b: Any) -> Any:
    return a if a < b else b


@func
def _higher(a: Any, b: Any) -> Any:
    return a if a > b else b
