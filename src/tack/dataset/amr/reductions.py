"""Reductions that count each place once, at its finest level."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import Array, array, empty, func, kernel, vec3
from tack.arrays.computed import ComputedArray
from tack.arrays.reductions import numbers_in
from tack.dataset.amr.boxes import parts_of, shifted
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaf_mesh import LeafMesh
from tack.dataset.amr.leaves import NO_LEAF, Leaves, leaves_of, unflagged_counts
from tack.dataset.amr.overlaps import starts_of
from tack.dataset.amr.packing import packing_of, run_of
from tack.dataset.amr.point_values import flag_duplicates, owners_of
from tack.dataset.amr.values import BoxValues, box_field
from tack.dataset.fields.field import Field, widest_float
from tack.dataset.fields.spaces import Constant
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.reductions.totals import as_python, exact_sum
from tack.dataset.sources.grids import vertices
from tack.lang.types import i64, shaped, u8
from tack.math import isnan


def counted_once(data: Any, where: Any, *fields: Any) -> tuple[Any, ...]:
    """A reduction's dataset, set and fields. For AMR they hold only the values that count.

    Without a set, those are the values of a cloud of vertices, which costs one copy of them.
    """
    if not (leaves := leaves_of(data)):
        return data, where, *fields
    found = [box_field(data, leaves.boxes, each) for each in fields if each is not None]
    places = {each and each.on for each in found}
    if where is not None or places not in ([{"cells"}] + [{"points"}] * (not leaves.has_hidden)):
        return on_leaf_mesh(data, leaves, where, *fields)
    counted, device = leaves.derived(_Counted, places.pop()), leaves.boxes.device
    cloud, own = DataSet(vertices(len(counted), device), counted), []
    for each in filter(None, found):
        out = empty(len(counted), each.values.dtype, device=device)
        _gather(counted, each.values, out)
        own.append(PerPiece([Field(Constant(cloud), out)]))
    moved = (None if each is None else own.pop(0) for each in fields)
    return PartitionedDataSet([cloud], data.comm), None, *moved


def on_leaf_mesh(data: Any, leaves: Leaves, *members: Any) -> tuple[Any, ...]:
    """The leaf mesh, and some fields and sets or their names on it."""
    mesh = LeafMesh(data, leaves)
    whole = mesh.with_members([each for each in members if isinstance(each, str)])
    return whole, *map(mesh.restricted, members)


def box_integral(data: Any, leaves: Leaves, given: Any, skip_nan: bool) -> Any:
    """The integral over the leaves, or their measure. Its bits do not depend on the ranks.

    It is None for a field that is neither on the cells nor on the points.
    """
    boxes, sums = leaves.boxes, leaves.counts.astype(float)
    if given is not None:
        if not (field := box_field(data, boxes, given)):
            return None
        dtype = shaped(field.values.dtype.shape, widest_float(boxes.device))
        out = empty(len(leaves.jobs), dtype, device=boxes.device)
        corners = boxes.index if field.on == "points" else None
        _add_up(leaves.jobs, leaves.flags, field.values, corners, skip_nan or None, out)
        sums = out.numpy().astype(float)
    sizes = boxes.scale[leaves.host_jobs[:, 0]] * np.array(boxes.lattice.spacing, float)
    terms = np.concatenate(data.allgather([(sums.T * sizes.prod(axis=1)).T]))
    return as_python(np.apply_along_axis(lambda x: exact_sum(x.tolist()), 0, terms))


class _Counted(ComputedArray):
    """The positions of the "cells" or "points" that count. Only a few are ever read.

    Attributes:
        flags: `NO_LEAF` bits for those that do not count.
        starts: How many count before each job.
    """

    def __init__(self, leaves: Leaves, on: str) -> None:
        boxes = leaves.boxes
        self.jobs, self.flags, counts = leaves.jobs, leaves.flags, leaves.counts
        if on == "points":
            points = packing_of(boxes, on)
            self.jobs, self.flags = points.jobs.copy(), points.empty(u8)
            flag_duplicates(leaves.derived(owners_of), self.flags.flat)
            _trim(self.jobs, self.flags)
            counts = unflagged_counts(self.jobs, self.flags)[0]
        self.starts = array(starts_of(counts), i64, device=boxes.device)
        self._index, self._lattice, self._middle = boxes.index, boxes.lattice, int(on == "cells")
        super().__init__(int(counts.sum()), boxes.lattice.dtype, boxes.device)

    @func
    def element(self, index: int) -> Any:
        n = run_of(self.starts, index, 0, len(self.jobs))
        first, _, (nx, ny, _) = parts_of(self.jobs[n])
        place, left, m = first, index - self.starts[n], i64(0)
        while left >= 0:
            place = shifted(first, [m % nx, m // nx % ny, m // (nx * ny)])
            left, m = left - (self.flags.at(place) & NO_LEAF == 0), m + 1
        lattice, boxes = self._lattice, self._index
        half = lattice.wide(self._middle * boxes.scale(place[0]) * vec3(*boxes.thick)) / 2
        return lattice.position(lattice.wide(boxes.point(place)) + half)


@kernel(lanes=1)
def _trim(jobs: Array, flags: BoxValues) -> None:
    """Shrink each job to the box around what counts. Most then hold nothing else."""
    for n in range(len(jobs)):
        place, _, dims = parts_of(jobs[n])
        first, stop = dims, 0 * dims
        for k in range(dims.z):
            for j in range(dims.y):
                for i in range(dims.x):
                    item = i64([i, j, k])
                    if not flags.at(shifted(place, item)):
                        first, stop = min(first, item), max(stop, item + 1)
        place, dims = shifted(place, first), max(stop - first, 0 * dims)
        jobs[n] = [*place, *place, *dims]


@kernel(lanes=1)
def _gather(counted: _Counted, values: BoxValues, out: Array) -> None:
    flags = counted.flags
    for n in range(len(counted.jobs)):
        place, _, (nx, ny, nz) = parts_of(counted.jobs[n])
        first, (x, y, z) = values.offset(place), values.strides(place)
        start, (_, row, layer) = flags.offset(place), flags.strides(place)
        m = counted.starts[n]
        is_whole = counted.starts[n + 1] - m == nx * ny * nz
        for k in range(nz):
            for j in range(ny):
                for i in range(nx if is_whole else 0):
                    out[m + i] = values.read(place, first + i * x + j * y + k * z)
                m += nx if is_whole else 0
                for i in range(0 if is_whole else nx):
                    if not flags.flat[start + i + j * row + k * layer] & NO_LEAF:
                        out[m] = values.read(place, first + i * x + j * y + k * z)
                        m += 1


@kernel(lanes=1)
def _add_up(
    jobs: Array,
    flags: BoxValues,
    values: BoxValues,
    corners: BoxIndex | None,
    skips_nan: bool | None,
    sums: Array,
) -> None:
    """Add up the leaves' values, or with `corners` the means of their points' values."""
    scalar = sums.dtype.scalar
    for n in range(len(jobs)):
        place, _, (nx, ny, nz) = parts_of(jobs[n])
        first, strides = values.offset(place), values.strides(place)
        start, (_, row, layer) = flags.offset(place), flags.strides(place)
        total = sums.dtype(0)
        steps = strides if corners is None else strides * vec3(*corners.thick)
        for k in range(nz):
            for j in range(ny):
                in_row, offset = sums.dtype(0), first + j * strides.y + k * strides.z
                if corners is not None:
                    behind = _sum_on_face(values, place, offset, steps, scalar)
                for i in range(nx):
                    if corners is None:
                        value = scalar(values.read(place, offset + i * strides.x))
                    else:
                        ahead = _sum_on_face(
                            values, place, offset + (i + 1) * steps.x, steps, scalar
                        )
                        value, behind = (behind + ahead) / 8, ahead
                    counts = not flags.flat[start + i + j * row + k * layer] & NO_LEAF
                    if skips_nan is not None:
                        counts = counts and not any(isnan(x) for x in numbers_in(value))
                    if counts:
                        in_row += value
                total += in_row
        sums[n] = total


@func
def _sum_on_face(values: BoxValues, place: Any, offset: int, steps: Any, scalar: Any) -> Any:
    """The sum of the four values on a face across x, which two cells share."""
    _, y, z = steps
    a, b, c, d = (scalar(values.read(place, offset + step)) for step in (0, y, z, y + z))
    return (a + b) + (c + d)
