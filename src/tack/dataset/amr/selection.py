"""Listing the leaves: all of them, or those that a cut may cross."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tack import Array, array, device_class, empty, func, vec3, vec4
from tack.algorithms.streams import Emitter, ScatterPlan, Stream, append
from tack.dataset.amr.boxes import Boxes, parts_of, shifted
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import NO_LEAF, TRANSITION, Leaves
from tack.dataset.amr.values import BoxValues
from tack.lang.types import DTypeLike, i32, i64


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
    return scatter_jobs(_list, leaves.jobs, [vec4(i32)], leaves.flags, mask | NO_LEAF, bits)[0]


def crossed_leaves(leaves: Leaves, cut: Cut) -> Array:
    """The places of the leaves that a cut may cross, but for the transitions."""
    operands = leaves.flags, leaves.boxes.index, cut
    return scatter_jobs(_list_crossed, leaves.jobs, [vec4(i32)], *operands)[0]


@device_class
class Cut:
    """Values at the boxes' points, and a test of whether a range of them is cut."""

    dtype: Any

    @func
    def value(self, place: Any, i: int, j: int, k: int) -> Any:
        """The value at the point that is so far from a place."""
        raise NotImplementedError

    @func
    def crosses(self, lowest: Any, highest: Any) -> bool:
        raise NotImplementedError

    @func
    def steps(self, dims: Any) -> Any:
        """How far apart the points may be that are looked at, to find the range in a box."""
        return vec3(i64(1))


class AtLevels(Cut):
    """The cut of a contour, through packed values."""

    def __init__(self, values: BoxValues, levels: Sequence[float]) -> None:
        self._values, self.dtype = values, values.dtype
        with np.errstate(over="ignore"):
            rising = np.sort(np.array([*levels, math.inf], self.dtype.scalar.dtype))
        self._levels = array(rising, device=values.flat.device)

    @func
    def value(self, place: Any, i: int, j: int, k: int) -> Any:
        _, row, layer = self._values.strides(place)
        return self._values.flat[self._values.offset(place) + i + j * row + k * layer]

    @func
    def crosses(self, lowest: Any, highest: Any) -> bool:
        low, high = 0, i32(len(self._levels) - 1)
        while low < high:
            middle = low + high >> 1
            low, high = (low, middle) if lowest < self._levels[middle] else (middle + 1, high)
        return self._levels[low] <= highest  # type: ignore[no-any-return]


class AtZero(Cut):
    """The cut of a slice. It takes in the cells that come near, since the filter rounds anew."""

    def __init__(self, function: Any, boxes: Boxes, *, is_linear: bool) -> None:
        self._function, self._index, self._lattice = function, boxes.index, boxes.lattice
        self.dtype, self._is_linear = boxes.lattice.dtype.scalar, is_linear

    @func
    def value(self, place: Any, i: int, j: int, k: int) -> Any:
        position = self._lattice.position(self._index.point(shifted(place, [i, j, k])))
        return self.dtype(self._function.value(position))

    @func
    def crosses(self, lowest: Any, highest: Any) -> bool:
        return max(lowest, -highest) <= (highest - lowest) / 32  # type: ignore[no-any-return]

    @func
    def steps(self, dims: Any) -> Any:
        return max(dims, 1) if self._is_linear else vec3(i64(1))


@func
def _list(n: int, jobs: Array, flags: BoxValues, mask: int, bits: int, out: Stream) -> None:
    place, _, (nx, ny, nz) = parts_of(jobs[n])
    start, (_, row, layer) = flags.offset(place), flags.strides(place)
    for k in range(nz):
        for j in range(ny):
            for i in range(nx):
                if flags.flat[start + i + j * row + k * layer] & mask == bits:
                    append(out, shifted(place, [i, j, k]))


@func
def _is_crossed(cut: Cut, place: Any, dims: Any) -> bool:
    """Whether the values are cut, at the points from a place to so many further along each axis."""
    lowest, highest, (x, y, z) = cut.dtype(math.inf), cut.dtype(-math.inf), cut.steps(dims)
    for k in range(dims.z // z + 1):
        for j in range(dims.y // y + 1):
            low, high = cut.dtype(math.inf), cut.dtype(-math.inf)
            for i in range(dims.x // x + 1):
                value = cut.value(place, i * x, j * y, k * z)
                low, high = value if value < low else low, value if value > high else high
            lowest, highest = min(lowest, low), max(highest, high)
    return cut.crosses(lowest, highest)


@func
def _list_crossed(
    n: int, jobs: Array, flags: BoxValues, index: BoxIndex, cut: Cut, out: Stream
) -> None:
    """A job's whole range rules out most jobs, and a row's most rows of the others."""
    place, _, dims = parts_of(jobs[n])
    thick = vec3(*index.thick)
    for k in range(dims.z if _is_crossed(cut, place, dims * thick) else 0):
        for j in range(dims.y):
            row = shifted(place, [0, j, k])
            for i in range(dims.x if _is_crossed(cut, row, thick * [dims.x, 1, 1]) else 0):
                values = [cut.value(row, *(index.corner(c) + [i, 0, 0])) for c in range(8)]  # noqa: RUF005
                cell = shifted(row, [i, 0, 0])
                is_plain = not flags.at(cell) & (NO_LEAF | TRANSITION)
                if is_plain and cut.crosses(values.min(), values.max()):  # type: ignore[attr-defined]
                    append(out, cell)
