"""Grouping cells by their shape, so that a kernel can be compiled for each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tack import Array, arange, array, constant, func
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.dataset.shapes import SHAPES, Shape
from tack.lang.types import u8

if TYPE_CHECKING:
    from tack.dataset.topology.base import Topology

DIMENSIONS = constant(
    tuple(SHAPES[code].dimension if code in SHAPES else 0 for code in range(max(SHAPES) + 1))
)
"""The dimension of each type code."""


def groups_of(topology: Topology, ids: Array | None) -> dict[Shape, Array | None]:
    """Each shape with its cells among `ids`. None stands for all cells."""
    return topology.cells_by_shape if ids is None else group_by_shape(topology, ids)


def group_by_shape(topology: Topology, ids: Array | None) -> dict[Shape, Array | None]:
    count, shapes = topology.num_cells if ids is None else len(ids), topology.shapes
    if len(shapes) == 1 or not count:
        return dict.fromkeys(shapes if count else (), ids)
    codes, type = tuple(shape.code for shape in shapes), id_type(topology.num_cells)
    groups = scatter(_sort_cell, count, [type] * len(shapes), ids, topology.types, codes)
    return {shape: cells for shape, cells in zip(shapes, groups, strict=True) if len(cells)}


def ids_by_shape(topology: Topology) -> Iterator[tuple[Shape, Array]]:
    """Each shape with its cells, which are listed even if they are all."""
    count, device = topology.num_cells, topology.device
    for shape, ids in topology.cells_by_shape.items():
        yield shape, arange(count, dtype=id_type(count), device=device) if ids is None else ids


def cell_dimensions(topology: Topology) -> Array | None:
    """Each cell's dimension, or None if they all have the same."""
    if len({shape.dimension for shape in topology.shapes}) < 2:
        return None
    return take(array(DIMENSIONS, u8, device=topology.device), topology.types)


@func
def _sort_cell(
    i: int, ids: Array | None, types: Array, codes: tuple[int, ...], *groups: Stream
) -> None:
    c = i if ids is None else ids[i]
    for code, group in zip(codes, groups, strict=True):
        if types[c] == code:
            append(group, c)
