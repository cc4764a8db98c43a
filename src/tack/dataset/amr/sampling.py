"""Sampling fields in the finest box at each position."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from tack import Array, empty, func, kernel, vec3, vec4
from tack.arrays.computed import AnyArray
from tack.dataset.amr.boxes import Lattice
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import NO_LEAF, Leaves
from tack.dataset.amr.point_values import float_for
from tack.dataset.amr.values import BoxField, BoxValues
from tack.dataset.locate.cells import extra_margin, rounding_margin
from tack.dataset.locate.sampling import Samples
from tack.lang.types import ElementType, i32, i64, u8
from tack.math import floor


def sampled_type(leaves: Leaves, field: BoxField) -> ElementType:
    dtype = field.values.dtype
    return dtype if field.on == "cells" else float_for(dtype, leaves.boxes)


def sample_boxes(leaves: Leaves, fields: Mapping[str, BoxField], positions: AnyArray) -> Samples:
    """The fields at those positions that are in this rank's leaves."""
    boxes, count = leaves.boxes, len(positions)
    lattice, device = boxes.lattice, boxes.device
    margin = rounding_margin(lattice.bounds, lattice.dtype.scalar)
    margin += extra_margin(margin, lattice.dtype.scalar, positions)
    places, is_valid = empty(count, vec4(i32), device=device), empty(count, u8, device=device)
    operands = boxes.index, lattice, leaves.flags, boxes.count, lattice.wide(margin)
    _locate(positions, *operands, places, is_valid)
    samples = {}
    for name, field in fields.items():
        samples[name] = out = empty(count, sampled_type(leaves, field), device=device)
        within = (positions, boxes.index, lattice) if field.on == "points" else None
        _sample(field.values, places, within, out)
    return Samples(samples, is_valid)


@func
def _on_lattice(lattice: Lattice, position: Any) -> Any:
    return (lattice.wide(position) - vec3(*lattice.origin)) / vec3(*lattice.spacing)


@kernel(lanes=1)
def _locate(
    positions: AnyArray,
    index: BoxIndex,
    lattice: Lattice,
    flags: BoxValues,
    own_boxes: int,
    margin: float,
    places: Array,
    is_valid: Array,
) -> None:
    """A position that is in no leaf tries the corners of the box that rounding puts around it."""
    thick, reach = vec3(*index.thick), margin / vec3(*lattice.spacing)
    for n in range(len(places)):
        at, found = _on_lattice(lattice, positions[n]), vec4(i64(-1))
        is_near = all(abs(at) <= reach + thick * lattice.wide(2.0**60))
        for attempt in range(9 if is_near else 0):
            nudge = lattice.wide(2 * index.corner(attempt - 1) - 1) * reach * min(attempt, 1)
            point = i64(floor(at + nudge)) * thick
            box = index.find(point, -1)
            if box >= 0:
                place = index.place(box, point)
                if not flags.at(place) & NO_LEAF:
                    found = place if box < own_boxes else found
                    break
        places[n], is_valid[n] = found, found[0] >= 0


@kernel(lanes=1)
def _sample(values: BoxValues, places: Array, within: Any, out: Array) -> None:
    """A cell's value, or `within` it the blend of its corners' values."""
    scalar = out.dtype.scalar
    for n in range(len(out)):
        place = places[n]
        if place[0] < 0:
            out[n] = out.dtype(math.nan if scalar.is_float else 0)
        elif within is None:
            out[n] = values.at(place)
        else:
            positions, index, lattice = within
            arm = _on_lattice(lattice, positions[n]) - lattice.wide(index.point(place))
            t = scalar(min(max(arm / lattice.wide(index.scale(place[0])), 0), 1))
            first, strides = values.offset(place), values.strides(place)
            u = tuple(
                scalar(values.read(place, first + strides.dot(index.corner(c)))) for c in range(8)
            )
            x = tuple(u[c] + t.x * (u[c + 1] - u[c]) for c in (0, 2, 4, 6))
            y = tuple(x[c] + t.y * (x[c + 1] - x[c]) for c in (0, 2))
            out[n] = y[0] + t.z * (y[1] - y[0])
