"""Splitting a dataset into many by its cells' labels, with no launch for each."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from tack import Array, arange, empty, kernel
from tack.algorithms import HashSet, argsort, searchsorted
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.assemble import concat_cells
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, PointPermutation, Relation
from tack.dataset.output.take import take_cells
from tack.dataset.shapes import POLYHEDRON
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import ScalarType, i64


def split_by_labels(data: DataSet, labels: Array, count: int) -> Iterator[DataSet]:
    """For each label under `count`, the dataset that `take_cells` gives for the cells with it."""
    cells, ends = argsort(labels), arange(count + 1, dtype=labels.dtype, device=data.device)
    first_cells = searchsorted(take(labels, cells), ends)
    kinds = {field.space.kind for field in (data.geometry, *data.fields.values())}
    if data.sets or not kinds <= {(H1, 1), (Constant,)}:
        spans = itertools.pairwise(first_cells.numpy().tolist())
        return (take_cells(FieldSelection(data), cells[a:b]) for a, b in spans)

    # Each label gets its own copy of a point, and so its points and cells lie together.
    ordered, ids = CellArray.of(data.topology).chosen(cells), data.topology.id_dtype
    topology = concat_cells([ordered], [None], data.num_points, ids)
    keys = empty(len(topology.connectivity), i64, device=data.device)
    _key_corners(topology.cell_points, take(labels, cells), data.num_points, keys)
    copies = HashSet(keys)
    order = argsort(take(keys, copies.firsts))
    points = take(topology.connectivity, take(copies.firsts, order))
    corners = take(argsort(order), copies.numbers)
    apart = _with_corners(topology, corners, len(points))
    whole = FieldSelection(data).map_onto(
        apart, Origins(PointPermutation(points), cells, Relation.WHOLE)
    )
    return _slices(whole, first_cells, ids)


def _with_corners(topology: Topology, corners: Array, count: int) -> UnstructuredTopology:
    faces, rows = topology.polyhedron_faces, CSR(topology.offsets, corners)
    held = (faces.starts, faces.corners) if faces else None
    return UnstructuredTopology.unchecked(topology.types, rows, count, held, shapes=topology.shapes)


class _Local(NamedTuple):
    """A topology's arrays, counted from each label's start. Each label has its own last offset."""

    connectivity: Array
    offsets: Array
    first_faces: Array
    face_offsets: Array


def _slices(data: DataSet, first_cells: Array, ids: ScalarType) -> Iterator[DataSet]:
    """The datasets of some runs of cells, each of which has a run of the points to itself."""
    topology, count, device = data.topology, len(first_cells) - 1, data.device
    faces = topology.polyhedron_faces
    type = id_type(max(len(topology.connectivity), len(faces.corners.values) if faces else 0))
    sizes = topology.num_cells, topology.num_cells * bool(faces), len(faces.corners) if faces else 0
    local = _Local(
        empty(len(topology.connectivity), ids, device=device),
        *(empty(size + count, type, device=device) for size in sizes),
    )
    table = empty((count, 11), i64, device=device)
    _localize(topology.cell_points, topology.types, faces, first_cells, local, table)
    marks = [
        (kind, on, getattr(getattr(data, kind), on))
        for kind in ("ghosts", "global_ids")
        for on in ("points", "cells")
    ]
    for k, (codes, *ends) in enumerate(table.numpy().tolist()):
        cells, points, corners, held, face_corners = map(slice, ends[::2], ends[1::2])
        shapes = tuple(shape for shape in topology.shapes if codes >> shape.code & 1)
        if not codes and topology.shape and topology.shape.is_fixed:
            shapes = topology.shapes
        own = slice(cells.start + k, cells.stop + k + 1)
        stored = None
        if faces and POLYHEDRON in shapes:
            offsets = local.face_offsets[held.start + k : held.stop + k + 1]
            stored = local.first_faces[own], CSR(offsets, faces.corners.values[face_corners])
        types = None if len(shapes) == 1 else topology.types[cells]
        rows, size = (
            CSR(local.offsets[own], local.connectivity[corners]),
            points.stop - points.start,
        )
        part = DataSet(
            UnstructuredTopology.unchecked(types, rows, size, stored, shapes=shapes),
            data.mesh.nodes[points],
        )
        spans = {"points": points, "cells": cells}
        for name, field in data.fields.items():
            part.fields[name] = Field(
                field.space.on_mesh(part),
                field.values[spans[field.space.entities]],
                units=field.units,
            )
        for kind, on, values in marks:
            if values is not None:
                setattr(getattr(part, kind), on, values[spans[on]])
        yield part


@kernel(lanes=1)
def _key_corners(cells: CSR, labels: Array, num_points: int, keys: Array) -> None:
    for c in range(len(cells)):
        for j in range(cells.count(c)):
            keys[cells.start(c) + j] = i64(labels[c]) * num_points + cells.item(c, j)


@kernel(lanes=1)
def _localize(
    cells: CSR, types: Array, faces: Any, first_cells: Array, local: _Local, table: Array
) -> None:
    """Fill in a row of the table for each label.

    The row has a bit for each of the label's type codes, and then the start and the stop of its
    cells, points, corners, faces and faces' corners.
    """
    for k in range(len(table)):
        first, stop, codes = i64(first_cells[k]), i64(first_cells[k + 1]), i64(0)
        start, end = cells.start(first), cells.start(stop)
        lowest, highest = i64(cells.flat[start] if end > start else 0), i64(-1)
        for j in range(start, end):
            lowest, highest = min(lowest, cells.flat[j]), max(highest, cells.flat[j])
        for j in range(start, end):
            local.connectivity[j] = cells.flat[j] - lowest
        for c in range(first, stop):
            codes |= i64(1) << types[c]
        for c in range(first, stop + 1):
            local.offsets[c + k] = cells.start(c) - start
        spans = [i64(0), i64(0), i64(0), i64(0)]
        if faces is not None:
            f, g = i64(faces.starts[first]), i64(faces.starts[stop])
            spans = [f, g, faces.corners.start(f), faces.corners.start(g)]
            for c in range(first, stop + 1):
                local.first_faces[c + k] = faces.starts[c] - f
            for face in range(f, g + 1):
                local.face_offsets[face + k] = faces.corners.start(face) - spans[2]
        for n, number in enumerate((codes, first, stop, lowest, highest + 1, start, end, *spans)):
            table[k, n] = number
