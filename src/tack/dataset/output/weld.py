"""Replacing points by others that stand for them."""

from __future__ import annotations

from tack import Array, bitcast, empty, kernel, vec3
from tack.algorithms import HashSet
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Relation
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import launch
from tack.lang.types import f32, i32, i64, u8


def first_at_each_position(points: AnyArray) -> Array:
    """For each point, the first that has exactly its position."""
    return first_of_each(position_keys(points))


def position_keys(points: AnyArray) -> Array:
    """Integers that are equal where positions are."""
    type = i32 if points.dtype.scalar is f32 else i64
    keys = empty(len(points), vec3(type), device=points.device)
    _bits_of(points, keys)
    return keys


def first_of_each(keys: Array) -> Array:
    """For each key, the first place that has it."""
    distinct = HashSet(keys)
    return take(distinct.firsts, distinct.numbers)


def weld_points(selection: FieldSelection, representatives: Array) -> DataSet:
    """Each point replaced by the one that stands for it, without the cells that this flattens."""
    topology = selection.data.topology
    rows = CSR(topology.offsets, take(representatives, topology.connectivity))
    is_kept = empty(len(rows), u8, device=rows.device)
    launch(_mark_uncollapsed, selection.data.mesh, "cells", rows, is_kept)
    cells = CellArray.of(topology)._replace(rows=rows).chosen(flagged(is_kept))
    return assemble(selection, [cells], Relation.WHOLE)


@kernel
def _bits_of(points: Array, keys: Array) -> None:
    for p in range(len(keys)):
        keys[p] = [bitcast(x, keys.dtype.scalar) if x != 0 else 0 for x in points[p]]


@kernel(lanes=1)
def _mark_uncollapsed(cells: CellView, rows: RaggedArray, is_kept: Array) -> None:
    for c in cells:
        distinct = j = 0
        while j < rows.count(c) and distinct <= cells.dimension:
            distinct += rows.find(c, rows.item(c, j)) == j
            j += 1
        is_kept[c] = distinct > cells.dimension
