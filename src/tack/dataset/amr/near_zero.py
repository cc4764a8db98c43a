"""The leaves that a slice may cross, with those that come near, since the filter rounds anew."""

from __future__ import annotations

import math
from typing import Any

from tack import Array, device_class, empty, func, kernel, vec3, zeros
from tack.algorithms import nonzero
from tack.dataset.amr.boxes import Boxes, parts_of
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import NO_LEAF, TRANSITION, Leaves
from tack.dataset.amr.packing import Places, packing_of
from tack.dataset.amr.transitions import Transitions, transitions_of
from tack.dataset.amr.values import BoxValues
from tack.dataset.topology.masks import flagged
from tack.lang.types import i64, u8


def near_zero(leaves: Leaves, function: Any, *, is_linear: bool) -> tuple[Array, Array | None]:
    """The places of the plain leaves near a function's zeros, and the transitions' numbers."""
    boxes, cut = leaves.boxes, _AtZero(function, leaves.boxes, is_linear=is_linear)
    marks = zeros(len(leaves.flags.flat), u8, device=boxes.device)
    _mark_crossed(leaves.jobs, leaves.flags, boxes.index, cut, marks)
    cells = packing_of(boxes, "cells").places_at(flagged(marks))
    if not (transitions := leaves.derived(transitions_of)):
        return cells, None
    marks = empty(len(transitions.cells), u8, device=boxes.device)
    _mark_transitions(transitions, packing_of(boxes, "points").places, boxes.index, cut, marks)
    return cells, nonzero(marks, dtype=i64)


@device_class
class _AtZero:
    """A function's values at the boxes' points, and a test of whether a range of them is cut."""

    def __init__(self, function: Any, boxes: Boxes, *, is_linear: bool) -> None:
        self._function, self._index, self._lattice = function, boxes.index, boxes.lattice
        self.dtype, self.is_linear = boxes.lattice.dtype.scalar, is_linear or None

    @func
    def cursor(self, place: Any) -> Any:
        """What `value` needs to know of a place."""
        wide = self._lattice.wide
        return wide(self._index.point(place)), wide(self._index.scale(place[0]))

    @func
    def value(self, cursor: Any, i: int, j: int, k: int) -> Any:
        """The value at the point that is so far from a place."""
        point, scale = cursor
        position = self._lattice.position(point + self._lattice.wide([i, j, k]) * scale)
        return self.dtype(self._function.value(position))

    @func
    def crosses(self, lowest: Any, highest: Any) -> bool:
        return max(lowest, -highest) <= (highest - lowest) / 256  # type: ignore[no-any-return]

    @func
    def may_cross(self, cursor: Any, first: Any, dims: Any) -> bool:
        """A quick test of the points from `first` to so many further along each axis."""
        lowest, highest = self.dtype(math.inf), self.dtype(-math.inf)
        step, count = (1, dims + 1) if self.is_linear is None else (dims, vec3(2))
        for k in range(count.z):
            for j in range(count.y):
                for i in range(count.x):
                    value = self.value(cursor, *(first + step * i64([i, j, k])))
                    lowest, highest = min(lowest, value), max(highest, value)
        return self.crosses(lowest, highest)


@kernel(lanes=1)
def _mark_crossed(
    jobs: Array, flags: BoxValues, index: BoxIndex, cut: _AtZero, marks: Array
) -> None:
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


@kernel(lanes=1)
def _mark_transitions(
    transitions: Transitions, places: Places, index: BoxIndex, cut: _AtZero, marks: Array
) -> None:
    thick = vec3(*index.thick)
    for n in range(len(marks)):
        if cut.is_linear is not None:
            marks[n] = cut.may_cross(cut.cursor(i64(transitions.cells[n])), 0 * thick, thick)
        else:
            lowest, highest = cut.dtype(math.inf), cut.dtype(-math.inf)
            for m in range(transitions.point_starts[n], transitions.point_starts[n + 1]):
                value = cut.value(cut.cursor(places.of(transitions.points[m])), 0, 0, 0)
                lowest, highest = min(lowest, value), max(highest, value)
            marks[n] = cut.crosses(lowest, highest)


@func
def _lower(a: Any, b: Any) -> Any:
    return a if a < b else b


@func
def _higher(a: Any, b: Any) -> Any:
    return a if a > b else b
