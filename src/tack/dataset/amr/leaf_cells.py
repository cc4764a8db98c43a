"""Some of a rank's leaves as an unstructured mesh, with one point at each lattice point."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tack import Array, arange, array, concat, empty, func, kernel, vec3
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, append, reserve, scatter
from tack.arrays.frozen import frozen
from tack.dataset.amr.boxes import Lattice
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import TRANSITION, Leaves
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.point_values import owners_of
from tack.dataset.amr.selection import listed_leaves
from tack.dataset.amr.transitions import Transitions, transitions_of
from tack.dataset.amr.values import BoxValues
from tack.dataset.model.dataset import DataSet
from tack.dataset.shapes import HEXAHEDRON, LINE, POLYGON, POLYHEDRON, QUAD
from tack.dataset.topology.masks import flagged, mask_of
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import i64, u8, u16


class LeafCells(NamedTuple):
    """A mesh of leaves, with global ids and no fields.

    Attributes:
        cells: Each cell's place.
        points: The place of each point's owner.
    """

    bare: DataSet
    cells: Array
    points: Array


def all_leaves(leaves: Leaves, conforms: bool) -> LeafCells:
    """Unless the mesh `conforms`, it has only hexahedra, and their faces need not match."""
    if not (conforms and (transitions := leaves.derived(transitions_of))):
        return _mesh_of(leaves, listed_leaves(leaves), None, None)
    every = arange(len(transitions.cells), dtype=i64, device=leaves.boxes.device)
    return _mesh_of(leaves, listed_leaves(leaves, TRANSITION), transitions, every)


def some_leaves(leaves: Leaves, cells: Array, chosen: Array | None) -> LeafCells:
    """The plain leaves at some places, and the transitions that have some numbers."""
    made = _mesh_of(leaves, cells, leaves.derived(transitions_of), chosen)
    made.bare.mesh.declare_boxes()
    return made


def _mesh_of(
    leaves: Leaves, cells: Array, transitions: Transitions | None, chosen: Any
) -> LeafCells:
    """The plain cells, and then the chosen transitions. A point's owner stands for its copies."""
    boxes, device = leaves.boxes, leaves.boxes.device
    packing, axes = packing_of(boxes, "points"), np.flatnonzero(boxes.thick)
    shape = (LINE, QUAD, HEXAHEDRON)[len(axes) - 1]
    steps = np.zeros((len(shape.corners), 3), np.int64)
    steps[:, axes] = np.array(shape.corners)[:, : len(axes)]
    count, ids = len(cells), id_type(max(packing.size, 2 * len(steps) * len(cells)))
    owners, offsets = leaves.derived(owners_of), empty(count * len(steps), ids, device=device)
    _list_corners(cells, array(steps, vec3(i64), device=device), packing.over(owners), offsets)
    is_mixed = transitions is not None and len(chosen) > 0
    if transitions and is_mixed:
        ids = id_type(max(packing.size, len(offsets) + len(transitions.corners)))
        kinds = shape.code, (POLYHEDRON if len(axes) == 3 else POLYGON).code, len(steps)
        types = [u8, ids, ids, ids, ids, u16]
        operands = count, kinds, transitions, chosen, owners
        codes, starts, more, *faces = scatter(_list_mixed, count + len(chosen), types, *operands)
        cells = concat([cells, take(transitions.cells, chosen)])
        offsets = concat([offsets.astype(ids), more])

    used, numbers = flagged(mask_of(offsets, packing.size)), empty(packing.size, ids, device=device)
    places, keys = packing.places_at(used), empty(len(used), i64, device=device)
    positions = empty(len(used), boxes.lattice.dtype, device=device)
    _describe_points(used, places, boxes.index, boxes.lattice, numbers, keys, positions)
    connectivity, size = take(numbers, offsets), len(used)
    if is_mixed:
        held = faces[0], CSR(*faces[1:])
        topology = UnstructuredTopology.unchecked(codes, CSR(starts, connectivity), size, held)
    else:
        topology = UnstructuredTopology.of_shape(shape, connectivity, size)
    bare = DataSet(topology, frozen(positions))
    bare.global_ids.points = keys
    bare.global_ids.cells = cell_ids = empty(len(cells), i64, device=device)
    shifts = boxes.first_cells - packing_of(boxes, "cells").starts[: boxes.count]
    _number_cells(cells, leaves.flags, array(shifts, i64, device=device), cell_ids)
    return LeafCells(bare, cells, places)


@kernel(lanes=1)
def _list_corners(cells: Array, steps: Array, owners: BoxValues, out: Array) -> None:
    for c in range(len(cells)):
        first, strides = owners.offset(cells[c]), owners.strides(cells[c])
        for j in range(len(steps)):
            out[c * len(steps) + j] = owners.flat[first + strides.dot(steps[j])]


@func
def _list_mixed(
    c: int,
    count: int,
    kinds: Any,
    transitions: Transitions,
    chosen: Array,
    owners: Array,
    *streams: Stream,
) -> None:
    """The arrays of a topology, but for the points of its first `count` cells, which are plain."""
    codes, starts, points, face_starts, corner_starts, corners = streams
    plain, other, width = kinds
    if c == 0:
        for each in starts, face_starts, corner_starts:
            append(each, 0)
    if c >= count:
        n = chosen[c - count]
        for m in range(transitions.point_starts[n], transitions.point_starts[n + 1]):
            append(points, owners[transitions.points[m]])
        for face in range(transitions.face_starts[n], transitions.face_starts[n + 1]):
            for m in range(transitions.corner_starts[face], transitions.corner_starts[face + 1]):
                append(corners, transitions.corners[m])
            append(corner_starts, reserve(corners, 0))
    append(codes, plain if c < count else other)
    append(starts, i64(min(c + 1, count)) * width + reserve(points, 0))
    append(face_starts, reserve(corner_starts, 0) - 1)


@kernel(lanes=1)
def _describe_points(
    used: Array,
    places: Array,
    index: BoxIndex,
    lattice: Lattice,
    numbers: Array,
    keys: Array,
    positions: Array,
) -> None:
    for p in range(len(used)):
        point = index.point(places[p])
        keys[p], positions[p] = lattice.global_id(point), lattice.position(point)
        numbers[used[p]] = p


@kernel(lanes=1)
def _number_cells(cells: Array, packed: BoxValues, shifts: Array, ids: Array) -> None:
    for c in range(len(cells)):
        ids[c] = packed.offset(cells[c]) + shifts[cells[c][0]]
