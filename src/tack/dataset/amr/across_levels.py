"""The leaves that a contour crosses: those whose points have not all reached the same levels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tack import Array, array, constant, device_class, empty, func, kernel, vec3, vec4
from tack.algorithms import nonzero
from tack.algorithms.streams import Stream, append
from tack.dataset.amr.boxes import parts_of, shifted
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import NO_LEAF, TRANSITION, Leaves
from tack.dataset.amr.packing import packing_of, run_of
from tack.dataset.amr.point_values import settle
from tack.dataset.amr.selection import scatter_jobs
from tack.dataset.amr.transitions import Transitions, transitions_of
from tack.dataset.amr.values import BoxValues
from tack.lang.types import i32, i64, u8, u32
from tack.math import trailing_zeros

_WORD = constant(16)
"""So many cells are tested at once."""


def across_levels(
    leaves: Leaves, values: BoxValues, levels: Sequence[float], *, is_settled: bool
) -> tuple[Array, Array | None]:
    """The places of the crossed plain leaves, and the numbers of the crossed transitions.

    It is collective.

    Args:
        values: Floats on the points.
        is_settled: Whether all copies of a point have the same value. Else its owner's counts.
    """
    boxes, reached = leaves.boxes, _Reached(values, levels)
    points = packing_of(boxes, "points")
    # A row's last word may reach past the last point.
    room = empty(points.size + int(_WORD), reached.dtype, device=boxes.device)
    classes = points.fill(points.over(room), reached)
    if not is_settled:
        settle(leaves, classes)
    operands = classes, leaves.flags, boxes.index
    (cells,) = scatter_jobs(_list_crossed, leaves.jobs, [vec4(i32)], *operands)
    if not (transitions := leaves.derived(transitions_of)):
        return cells, None
    marks = empty(len(transitions.cells), u8, device=boxes.device)
    _mark_transitions(transitions, classes.flat, marks)
    return cells, nonzero(marks, dtype=i64)


@device_class
class _Reached:
    """How many levels each value has reached, read as `BoxValues` are. NaN reaches none."""

    def __init__(self, values: BoxValues, levels: Sequence[float]) -> None:
        with np.errstate(over="ignore"):
            rising = np.sort(np.array(levels or [math.inf], values.dtype.scalar.dtype))
        self._values, self.dtype = values, u8 if len(rising) <= u8.max else u32
        self._lowest, self._highest = rising[0], rising[-1]
        self._rising = array(rising, device=values.flat.device) if len(rising) > 1 else None

    @func
    def offset(self, place: Any) -> int:
        return self._values.offset(place)

    @func
    def strides(self, place: Any) -> Any:
        return self._values.strides(place)

    @func
    def read(self, place: Any, offset: int) -> Any:
        value = self._values.read(place, offset)
        if self._rising is None:
            return self.dtype(value >= self._lowest)
        if value >= self._highest:
            return self.dtype(len(self._rising))
        if value >= self._lowest:
            return self.dtype(run_of(self._rising, value, 0, len(self._rising) - 1) + 1)
        return self.dtype(0)


@func
def _list_crossed(
    n: int, jobs: Array, classes: BoxValues, flags: BoxValues, index: BoxIndex, out: Stream
) -> None:
    place, _, dims = parts_of(jobs[n])
    start, strides = classes.offset(place), classes.strides(place)
    x, y, z = strides * vec3(*index.thick)
    # A job's points are one run, or on a large box two, which are mostly all alike.
    own, count = classes.flat[start], strides.dot(dims - 1) + 1 + x + y
    if _are_all(own, classes.flat, start, count) and _are_all(own, classes.flat, start + z, count):
        return
    for k in range(dims.z):
        for j in range(dims.y):
            for i in range(0, dims.x, _WORD):
                bits = _crossed_bits(classes.flat, start + strides.dot([i, j, k]), x, y, z)
                bits &= (u32(1) << min(dims.x - i, _WORD)) - 1
                while bits:
                    cell = shifted(place, [i + trailing_zeros(bits), j, k])
                    if not flags.at(cell) & (NO_LEAF | TRANSITION):
                        append(out, cell)
                    bits &= bits - 1


@func
def _are_all(own: int, classes: Array, first: int, count: int) -> bool:
    differences = classes.dtype(0)
    for m in range(count):
        differences |= classes[first + m] ^ own
    return differences == 0  # type: ignore[no-any-return]


@func
def _crossed_bits(classes: Array, first: int, x: int, y: int, z: int) -> int:
    """A bit for each of the cells from a point on whose corners are not all of one class."""
    bits = u32(0)
    for m in range(_WORD):
        differences = classes.dtype(0)
        for step in x, y, x + y, z, x + z, y + z, x + y + z:
            differences |= classes[first + m] ^ classes[first + m + step]
        bits |= u32(differences != 0) << (u32(m) & 31)
    return bits  # type: ignore[no-any-return]


@kernel(lanes=1)
def _mark_transitions(transitions: Transitions, classes: Array, marks: Array) -> None:
    for n in range(len(marks)):
        start, differences = transitions.point_starts[n], classes.dtype(0)
        for m in range(start + 1, transitions.point_starts[n + 1]):
            differences |= classes[transitions.points[m]] ^ classes[transitions.points[start]]
        marks[n] = differences != 0
