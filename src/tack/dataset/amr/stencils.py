"""The weights that give a cell field's value at a point where the levels meet or the boxes end.

The value is that of a linear function, fitted by least squares to the leaves around the point. It
follows from the point's position alone, so every box that has the point finds the same bits.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, constant, full, func, kernel, local_array, vec3, vec4
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream, append, reserve, scatter
from tack.dataset.amr.boxes import parts_of, shifted
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import NO_LEAF, Leaves
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.selection import scatter_jobs
from tack.dataset.amr.values import BoxValues
from tack.dataset.fields.field import widest_float
from tack.dataset.ranks import all_reduce_max
from tack.lang.types import ScalarType, i32, i64, u8

_ABSENT = constant(128)
"""The flag of a cell that no box of its level has."""

_MOST = constant(20)
"""A stencil has at most a cell for each of the eight octants, and one for each pair of those."""


class Stencils(NamedTuple):
    """For some points, rows of cells and weights.

    Attributes:
        points: Their offsets among the packed points.
        ends: Where each row ends.
        cells: Offsets among the cells that are packed with one layer.
    """

    points: Array
    ends: Array
    cells: Array
    weights: Array


def stencils_of(leaves: Leaves) -> Stencils:
    """The stencils of the points that are not in the middle of eight leaves of one level."""
    boxes = leaves.boxes
    padded, points = packing_of(boxes, "cells", 1), packing_of(boxes, "points")
    flags = padded.over(full(padded.size, _ABSENT, u8, device=boxes.device))
    padded.fill(flags, leaves.flags)
    (places,) = scatter_jobs(_list_irregular, points.jobs, [vec4(i32)], flags, boxes.index)
    ids, wide = id_type(max(padded.size, _MOST * len(places))), widest_float(boxes.device)
    operands = places, boxes.index, flags, points.over(flags.flat), wide
    return Stencils(*scatter(_list_weights, len(places), [ids, ids, ids, wide], *operands))


@kernel(lanes=1)
def apply_stencils(stencils: Stencils, cells: Array, out: Array) -> None:
    """Values are taken relative to the first, so that a constant field stays just that."""
    scalar = out.dtype.scalar
    for n in range(len(stencils.points)):
        start = stencils.ends[n - 1] if n else 0
        value = out.dtype(0) / scalar(0)
        if start < stencils.ends[n]:
            first, change = cells[stencils.cells[start]], out.dtype(0)
            for m in range(start + 1, stencils.ends[n]):
                change += scalar(stencils.weights[m]) * (cells[stencils.cells[m]] - first)
            value = first + change
        out[stencils.points[n]] = value


def keep_sign(leaves: Leaves, cells: BoxValues, out: Array) -> None:
    """If no leaf's value is negative, as with a density, let none be extrapolated below zero."""
    points, comm = leaves.derived(stencils_of).points, leaves.boxes.comm
    if out.dtype.shape or not all_reduce_max(comm, _count_negative(points, out, False)):
        return
    if not all_reduce_max(comm, _has_negative(leaves.jobs, leaves.flags, cells)):
        _count_negative(points, out, True)


@kernel(lanes=1)
def _count_negative(points: Array, values: Array, clears: bool) -> int:
    count = 0
    for n in range(len(points)):
        if values[points[n]] < 0:
            count += 1
            if clears:
                values[points[n]] = 0
    return count


@kernel(lanes=1)
def _has_negative(jobs: Array, flags: BoxValues, cells: BoxValues) -> int:
    found = 0
    for n in range(len(jobs)):
        first, _, (nx, ny, nz) = parts_of(jobs[n])
        for m in range(nx * ny * nz):
            place = shifted(first, [m % nx, m // nx % ny, m // (nx * ny)])
            found = max(found, int(cells.at(place) < 0 and not flags.at(place) & NO_LEAF))
    return found


@func
def _list_irregular(n: int, jobs: Array, flags: BoxValues, index: BoxIndex, out: Stream) -> None:
    """A point among covered cells alone keeps their mean, which no leaf reads."""
    place, _, (nx, ny, nz) = parts_of(jobs[n])
    start, strides = flags.offset(place), flags.strides(place)
    for k in range(nz):
        for j in range(ny):
            for i in range(nx):
                some, every, offset = u8(0), u8(255), start + strides.dot([i, j, k])
                for own in (flags.flat[offset - strides.dot(index.corner(c))] for c in range(8)):
                    some, every = some | own, every & own
                if some & _ABSENT or (some & NO_LEAF and not every & NO_LEAF):
                    append(out, shifted(place, [i, j, k]))


@func
def _leaf_at(index: BoxIndex, flags: BoxValues, point: Any, hint: int) -> Any:
    """The place of the leaf above a lattice point. Its box is -1 if there is none."""
    box = index.find(point, hint)
    if box >= 0:
        place = index.place(box, point)
        if not flags.at(place) & NO_LEAF:
            return place
    return vec4(i64(-1))


@func
def _list_weights(
    n: int,
    places: Array,
    index: BoxIndex,
    flags: BoxValues,
    packed_points: BoxValues,
    wide: ScalarType,
    *streams: Stream,
) -> None:
    points, ends, cells, weights = streams
    point, hint, thick = index.point(places[n]), places[n][0], vec3(*index.thick)
    offsets, arms = local_array(i64, _MOST), local_array(vec3(wide), _MOST)
    found, count, present = local_array(vec4(i64), 8), 0, 0
    for octant in range(8):
        found[octant] = _leaf_at(index, flags, point - index.corner(octant), hint)
        present |= i32(found[octant][0] >= 0) << octant
    flat_axes = 7 - thick.dot([1, 2, 4])
    # After each octant's leaf come the leaves behind it, along the axes on which it has none ahead.
    for m in range(32):
        octant, axis = m >> 2, (m & 3) - 1
        place = found[octant]
        if place[0] < 0 or octant & flat_axes:
            continue
        if axis >= 0:
            if flat_axes >> axis & 1 or present >> (octant ^ 1 << axis) & 1:
                continue
            along = i64([a == axis for a in range(3)])
            behind = index.point(place) + (-along if octant >> axis & 1 else index.scale(place[0]))
            beside = point - index.corner(octant)
            place = _leaf_at(index, flags, along * behind + (1 - along) * beside, hint)
        if place[0] >= 0:
            offsets[count] = flags.offset(place)
            arms[count] = wide((2 * (index.point(place) - point) + index.scale(place[0])) * thick)
            count += 1

    total, mean = wide(0), vec3(wide(0))
    for m in range(count):
        total += 1 / arms[m].dot(arms[m])
        mean += arms[m] / arms[m].dot(arms[m])
    mean /= total
    x = y = z = vec3(wide(0))
    for m in range(count):
        d = arms[m] - mean
        share = d / (arms[m].dot(arms[m]) * total)
        x, y, z = x + d.x * share, y + d.y * share, z + d.z * share
    tilt = _solved(x, y, z, mean)
    for m in range(count):
        append(cells, offsets[m])
        append(weights, (1 - tilt.dot(arms[m] - mean)) / (arms[m].dot(arms[m]) * total))
    append(points, packed_points.offset(places[n]))
    append(ends, reserve(cells, 0))


@func
def _solved(x: Any, y: Any, z: Any, right: Any) -> Any:
    """Solve by the rows of a covariance matrix. An axis on which the cells do not spread gets 0."""
    least = 1e-4 * vec3(x.x, y.y, z.z) + 1e-9 * (x.x + y.y + z.z)
    a = 1 / x.x if x.x > least.x else 0
    ry, rz = right.y - y.x * a * right.x, right.z - z.x * a * right.x
    y, z = y - y.x * a * x, z - z.x * a * x
    b = 1 / y.y if y.y > least.y else 0
    rz, z = rz - z.y * b * ry, z - z.y * b * y
    third = rz / z.z if z.z > least.z else 0
    second = (ry - y.z * third) * b
    return [(right.x - x.y * second - x.z * third) * a, second, third]
