"""How a mesh lies on one that has the same connectivity and other positions."""

from __future__ import annotations

import enum
import math
from typing import Any

import numpy as np

from tack import Array, constant, empty, func, kernel
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.filters.probe import probe
from tack.dataset.model.dataset import DataSet
from tack.dataset.sources.grids import point_cloud
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.vectors import length

_CREEP = constant(0.25)
"""Two cells of one mesh are further apart than this much of the least gap between corners."""

_ROUNDING = constant(1e-3)
"""Centres that differ by less than this much of that gap are in one place."""

_FIRST_LOOK = 4096
"""In most moving meshes, one of so many cells shows the motion."""

_SAMPLES = 16


class Overlap(enum.Enum):
    """`TOO_THIN` is for points, lines and surfaces, which leave their place with any motion."""

    IN_PART = enum.auto()
    CELL_ON_CELL = enum.auto()
    NONE = enum.auto()
    TOO_THIN = enum.auto()


def overlap_of(old: DataSet, new: DataSet) -> Overlap:
    """How most of the cells that have moved lie on the old cells."""
    corners, before, after = old.topology.cell_points, old.mesh.points, new.mesh.points
    if not (dimension := old.topology.dimension):
        return _overlap_of_points(before, after)
    strides = dict.fromkeys([len(corners) // _FIRST_LOOK + 1, 1])
    if any(_count_creeping(corners, stride, before, after) for stride in strides):
        return Overlap.IN_PART
    centres = [empty(len(corners), x.dtype, device=x.device) for x in (before, after)]
    _find_centres(corners, before, centres[0])
    _find_centres(corners, after, centres[1])
    holder = old.with_members({})
    holder.fields["centre"] = Field(Constant(holder), centres[0])
    found = probe(holder, point_cloud(centres[1])).fields["centre"].values
    on, off = _count_landings(corners, before, after, centres[1], found)
    if on or off:
        return Overlap.CELL_ON_CELL if on >= off else Overlap.IN_PART
    axes = np.count_nonzero(np.ptp(np.vstack([old.bounds, new.bounds]), axis=0))
    has_moved = _count_moved(corners, before, after)
    return Overlap.NONE if has_moved and axes == dimension else Overlap.TOO_THIN


def _overlap_of_points(before: AnyArray, after: AnyArray) -> Overlap:
    """One particle may well come to where another was, but most of them will not."""
    samples = range(0, len(after), math.ceil(len(after) / _SAMPLES) or 1)
    landings = [x for k in samples if (x := _count_at(before, after, k)) >= 0]
    is_on = 2 * np.count_nonzero(landings) >= len(landings) > 0
    return Overlap.CELL_ON_CELL if is_on else Overlap.TOO_THIN


@kernel(lanes=1)
def _count_at(before: AnyArray, after: AnyArray, k: int) -> int:
    """How many points were where point `k` is now. It is negative if that has not moved."""
    count = 0
    for i in range(len(before)):
        if length(before[i] - after[k]) == 0:
            count += 1 - (i == k) * (len(before) + 1)
    return count


@kernel(lanes=1)
def _count_creeping(corners: RaggedArray, stride: int, before: AnyArray, after: AnyArray) -> int:
    count = 0
    for k in range((len(corners) + stride - 1) // stride):
        c = k * stride
        travel = _travel(corners, c, before, after)
        if travel > 0:
            count += travel < _CREEP * _least_gap(corners, c, before)
    return count


@kernel(lanes=1)
def _count_moved(corners: RaggedArray, before: AnyArray, after: AnyArray) -> int:
    count = 0
    for c in range(len(corners)):
        count += _travel(corners, c, before, after) > 0
    return count


@kernel(lanes=1)
def _find_centres(corners: RaggedArray, points: AnyArray, out: Array) -> None:
    for c in range(len(corners)):
        first, total = points[corners.item(c, 0)], out.dtype(0)
        for j in range(corners.count(c)):
            total += points[corners.item(c, j)] - first
        out[c] = first + total / corners.count(c)


@kernel(lanes=1)
def _count_landings(
    corners: RaggedArray, before: AnyArray, after: AnyArray, centres: Array, found: Array
) -> tuple[int, int]:
    """How many moved cells have their centres on an old cell's, and how many elsewhere in one."""
    on, off = 0, 0
    for c in range(len(corners)):
        if _travel(corners, c, before, after) > 0:
            miss, slack = length(centres[c] - found[c]), _ROUNDING * _least_gap(corners, c, after)
            on += miss <= slack
            off += miss > slack
    return on, off


@func
def _travel(corners: RaggedArray, c: int, before: AnyArray, after: AnyArray) -> Any:
    furthest = 0.0
    for j in range(corners.count(c)):
        furthest = max(furthest, length(after[corners.item(c, j)] - before[corners.item(c, j)]))
    return furthest


@func
def _least_gap(corners: RaggedArray, c: int, points: AnyArray) -> Any:
    """The least distance between corners that are not in one place, or 0 if all are."""
    least = 0.0
    for j in range(corners.count(c)):
        for k in range(j):
            gap = length(points[corners.item(c, j)] - points[corners.item(c, k)])
            if gap > 0 and (least == 0 or gap < least):
                least = gap
    return least
