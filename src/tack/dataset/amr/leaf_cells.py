"""Some of a rank's leaves as an unstructured mesh, with one point at each lattice point."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tack import Array, arange, array, concat, empty, func, kernel, vec3
from tack.algorithms import HashSet
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, append, reserve, scatter
from tack.arrays.frozen import frozen
from tack.dataset.amr.boxes import Lattice
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import TRANSITION, Leaves
from tack.dataset.amr.packing import Places, packing_of
from tack.dataset.amr.selection import Cut, crossed_leaves, listed_leaves
from tack.dataset.amr.transitions import Transitions, crossed_transitions, transitions_of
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
        points: For each point, the offset of one of its copies among the packed points.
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


def leaves_along(leaves: Leaves, cut: Cut) -> LeafCells:
    transitions = leaves.derived(transitions_of)
    chosen = crossed_transitions(leaves, transitions, cut) if transitions else None
    return _mesh_of(leaves, crossed_leaves(leaves, cut), transitions, chosen)


def _mesh_of(
    leaves: Leaves, cells: Array, transitions: Transitions | None, chosen: Any
) -> LeafCells:
    """The plain cells, and then the chosen transitions."""
    boxes, device = leaves.boxes, leaves.boxes.device
    packing, axes = packing_of(boxes, "points"), np.flatnonzero(boxes.thick)
    shape = (LINE, QUAD, HEXAHEDRON)[len(axes) - 1]
    steps = np.zeros((len(shape.corners), 3), np.int64)
    steps[:, axes] = np.array(shape.corners)[:, : len(axes)]
    count, ids = len(cells), id_type(max(packing.size, 2 * len(steps) * len(cells)))
    offsets = empty(count * len(steps), ids, device=device)
    _list_corners(cells, array(steps, vec3(i64), device=device), packing.over(offsets))
    is_mixed = transitions is not None and len(chosen) > 0
    if transitions and is_mixed:
        ids = id_type(max(packing.size, len(offsets) + len(transitions.corners)))
        kinds = shape.code, (POLYHEDRON if len(axes) == 3 else POLYGON).code, len(steps)
        types = [u8, ids, ids, ids, ids, u16]
        operands = count, kinds, transitions, chosen
        codes, starts, more, *faces = scatter(_list_mixed, count + len(chosen), types, *operands)
        cells = concat([cells, take(transitions.cells, chosen)])
        offsets = concat([offsets.astype(ids), more])

    # Only the copies that cells use are hashed, each once.
    used = flagged(mask_of(offsets, packing.size))
    keys = empty(len(used), i64, device=device)
    positions = empty(len(used), boxes.lattice.dtype, device=device)
    _describe_points(used, packing.places, boxes.index, boxes.lattice, keys, positions)
    distinct, numbers = HashSet(keys), empty(packing.size, ids, device=device)
    _put(distinct.numbers, used, numbers)
    connectivity, size = take(numbers, offsets), len(distinct)
    if is_mixed:
        held = faces[0], CSR(*faces[1:])
        topology = UnstructuredTopology.unchecked(codes, CSR(starts, connectivity), size, held)
    else:
        topology = UnstructuredTopology.of_shape(shape, connectivity, size)
    bare = DataSet(topology, frozen(take(positions, distinct.firsts)))
    bare.global_ids.points = take(keys, distinct.firsts)
    bare.global_ids.cells = cell_ids = empty(len(cells), i64, device=device)
    shifts = boxes.first_cells - packing_of(boxes, "cells").starts[: boxes.count]
    _number_cells(cells, leaves.flags, array(shifts, i64, device=device), cell_ids)
    return LeafCells(bare, cells, take(used, distinct.firsts))


@kernel(lanes=1)
def _list_corners(cells: Array, steps: Array, out: BoxValues) -> None:
    for c in range(len(cells)):
        first, strides = out.offset(cells[c]), out.strides(cells[c])
        for j in range(len(steps)):
            out.flat[c * len(steps) + j] = first + strides.dot(steps[j])


@func
def _list_mixed(
    c: int, count: int, kinds: Any, transitions: Transitions, chosen: Array, *streams: Stream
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
            append(points, transitions.points[m])
        for face in range(transitions.face_starts[n], transitions.face_starts[n + 1]):
            for m in range(transitions.corner_starts[face], transitions.corner_starts[face + 1]):
                append(corners, transitions.corners[m])
            append(corner_starts, reserve(corners, 0))
    append(codes, plain if c < count else other)
    append(starts, i64(min(c + 1, count)) * width + reserve(points, 0))
    append(face_starts, reserve(corner_starts, 0) - 1)


@kernel(lanes=1)
def _describe_points(
    used: Array, places: Places, index: BoxIndex, lattice: Lattice, keys: Array, positions: Array
) -> None:
    for p in range(len(used)):
        point = index.point(places.of(used[p]))
        keys[p], positions[p] = lattice.global_id(point), lattice.position(point)


@kernel(lanes=1)
def _put(values: Array, offsets: Array, out: Array) -> None:
    for n in range(len(values)):
        out[offsets[n]] = values[n]


@kernel(lanes=1)
def _number_cells(cells: Array, packed: BoxValues, shifts: Array, ids: Array) -> None:
    for c in range(len(cells)):
        ids[c] = packed.offset(cells[c]) + shifts[cells[c][0]]
