"""A field's values at the boxes' points, alike in all boxes that share a point."""

from __future__ import annotations

import numpy as np

from tack import Array, arange, array, empty, kernel, vec3
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.dataset.amr.boxes import Boxes, parts_of
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import Leaves
from tack.dataset.amr.overlaps import starts_of
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.stencils import apply_stencils, keep_sign, stencils_of
from tack.dataset.amr.values import BoxField, BoxValues
from tack.dataset.fields.field import widest_float
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.masks import flagged
from tack.lang.types import ElementType, i64, shaped, u8


def float_for(dtype: ElementType, boxes: Boxes) -> ElementType:
    """A float type that holds the values. f32 would round integers of over 24 bits."""
    if dtype.scalar.is_float or dtype.scalar.bits < 32:
        return float_type(dtype)
    return shaped(dtype.shape, widest_float(boxes.device))


def on_points(leaves: Leaves, field: BoxField) -> BoxField:
    """What a leaf mesh reads a field's values at its points from. It is collective."""
    return BoxField("points", at_owners(leaves, field), field.units)


def at_points(leaves: Leaves, field: BoxField) -> BoxValues:
    """A field as floats on the packed points. It is collective.

    A cell field is averaged in a way that keeps a linear one. Where boxes disagree on a point
    field, the finest box decides.
    """
    boxes = leaves.boxes
    points, dtype = packing_of(boxes, "points"), float_for(field.values.dtype, boxes)
    if field.on == "points":
        return settle(leaves, points.fill(points.empty(dtype), field.values))
    padded, out = packing_of(boxes, "cells", 1), points.empty(dtype)
    cells = padded.fill(padded.empty(dtype), field.values)
    _average(points.jobs, cells, boxes.index, out)
    apply_stencils(leaves.derived(stencils_of), cells.flat, out.flat)
    keep_sign(leaves, cells, out.flat)
    return points.fetch(out, out)


def at_owners(leaves: Leaves, field: BoxField) -> BoxValues:
    """As `at_points`, but right only at the points' owners, which may spare a copy."""
    boxes, dtype = leaves.boxes, float_for(field.values.dtype, leaves.boxes)
    if field.on == "cells":
        return at_points(leaves, field)
    if boxes.comm is None and dtype == field.values.dtype:
        return field.values
    points = packing_of(boxes, "points")
    return points.fill(points.empty(dtype), field.values)


def settle(leaves: Leaves, packed: BoxValues) -> BoxValues:
    """Give all copies of a packed point its owner's value."""
    _copy_within(*leaves.derived(_duplicates_of), packed.flat)
    return packed


def owners_of(leaves: Leaves) -> Array:
    """For each packed point, the offset of its copy in the first of its finest boxes."""
    boxes = leaves.boxes
    points, (one, other) = packing_of(boxes, "points"), boxes.pairs
    rank = np.argsort(np.lexsort((-boxes.numbers, boxes.levels)))
    one, other = one[rank[one] < rank[other]], other[rank[one] < rank[other]]
    starts = starts_of(np.bincount(one, minlength=len(rank)))
    others = other[np.lexsort((rank[other], one))]
    owners = arange(points.size, dtype=id_type(points.size), device=boxes.device)
    tables = (array(each, i64, device=boxes.device) for each in (starts, others))
    _find_owners(*tables, boxes.index, points.over(owners))
    return owners


def _duplicates_of(leaves: Leaves) -> tuple[Array, Array]:
    """The offsets of the copies that are not their point's owner, and those of their owners."""
    owners = leaves.derived(owners_of)
    is_duplicate = empty(len(owners), u8, device=owners.device)
    flag_duplicates(owners, is_duplicate)
    duplicates = flagged(is_duplicate)
    return duplicates, take(owners, duplicates)


@kernel
def flag_duplicates(owners: Array, flags: Array) -> None:
    for p in range(len(flags)):
        flags[p] = owners[p] != p


@kernel(lanes=1)
def _copy_within(targets: Array, sources: Array, values: Array) -> None:
    for n in range(len(targets)):
        values[targets[n]] = values[sources[n]]


@kernel(lanes=1)
def _average(jobs: Array, cells: BoxValues, index: BoxIndex, out: BoxValues) -> None:
    for n in range(len(jobs)):
        place, _, (nx, ny, nz) = parts_of(jobs[n])
        first, strides = cells.offset(place), cells.strides(place)
        start, (_, row, layer) = out.offset(place), out.strides(place)
        (x, y, z), u = strides * vec3(*index.thick), cells.flat
        for k in range(nz):
            for j in range(ny):
                for i in range(nx):
                    c = first + i + j * strides.y + k * strides.z
                    upper = (u[c] + u[c - x]) + (u[c - y] + u[c - y - x])
                    lower = (u[c - z] + u[c - z - x]) + (u[c - z - y] + u[c - z - y - x])
                    out.flat[start + i + j * row + k * layer] = (upper + lower) / 8


@kernel(lanes=1)
def _find_owners(starts: Array, others: Array, index: BoxIndex, owners: BoxValues) -> None:
    """Each box goes through those that outrank it, the highest last."""
    thick = vec3(*index.thick)
    for box in range(len(starts) - 1):
        scale, own = index.scale(box), index.first[box]
        for n in range(starts[box], starts[box + 1]):
            other = others[n]
            first = -(-max(own, index.first[other]) // scale) * scale
            last = min(index.stop[box], index.stop[other])
            nx, ny, nz = (last - first) // scale * thick + 1
            target, source = index.place(box, first), index.place(other, first)
            start, strides = owners.offset(target), owners.strides(target)
            offset = owners.offset(source)
            steps = owners.strides(source) * (scale // index.scale(other))
            for k in range(nz):
                for j in range(ny):
                    for i in range(nx):
                        owners.flat[start + strides.dot([i, j, k])] = offset + steps.dot([i, j, k])
