"""Numbering the nodes of elements above order 1: the points, then edges, faces and interiors.

Cells that share an entity must agree on the order of its nodes. Each cell turns the entity so that
its point ids are the least in dictionary order, and numbers the nodes as they lie then.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tack import Array, Device, array, empty, func, kernel
from tack.algorithms.ids import id_type
from tack.dataset.shapes import SHAPES
from tack.dataset.shapes.elements import SHARED_ENTITIES, element
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.matching import match
from tack.dataset.topology.ragged import CSR, RaggedArray, even_offsets, fixed_rows
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.lang.types import i32, i64

if TYPE_CHECKING:
    from tack.dataset.topology.base import Topology


class Nodes(NamedTuple):
    of_cells: CSR
    size: int


class _Shared(NamedTuple):
    """One kind of entity, whose nodes are numbered from `first`. See `Element.orientations`."""

    entities: SubEntities
    of_cells: RaggedArray
    first: int
    ways: Array
    numbers: Array


def check_fixed(topology: Topology, order: int) -> None:
    for shape in topology.shapes:
        if not shape.is_fixed:
            raise ValueError(
                f"order {order} needs cells of fixed shapes, but this mesh has a {shape}"
            )


def node_offsets(topology: Topology, order: int) -> tuple[Any, int]:
    """Where each cell's nodes start among all cells' own, and their total."""
    return _offsets(topology, {shape.code: len(element(shape, order)) for shape in topology.shapes})


def number_nodes(topology: Topology, order: int) -> Nodes:
    """The points keep their ids. The nodes within each further kind of entity follow."""
    check_fixed(topology, order)
    kinds, size = [], topology.num_points
    for kind, own in SHARED_ENTITIES.items():
        count = len(element(own, order).inner)
        if count and any(getattr(shape, kind) for shape in topology.shapes):
            entities = sub_entities(topology, kind)
            matching = topology.edges if kind == "edges" else match(entities, topology.num_points)
            tables = _orientations(kind, order, topology.device)
            kinds.append(_Shared(entities, matching.of_cells, size, *tables))
            size += count * len(matching.sides)
    solids = (shape for shape in topology.shapes if shape.dimension == 3)
    inner, count = _offsets(topology, {s.code: len(element(s, order).inner) for s in solids})
    offsets, total = node_offsets(topology, order)
    ids = i64 if topology.id_dtype is i64 else id_type(size + count)
    values = empty(total, ids, device=topology.device)
    # Kernels are compiled for the length of fixed rows, and one kernel is to serve higher orders.
    shape = topology.shape if order == 2 else None
    nodes = fixed_rows(values, len(element(shape, order))) if shape else CSR(offsets, values)
    _join(topology.cell_points, tuple(kinds), inner, size, nodes)
    return Nodes(nodes, size + count)


def _offsets(topology: Topology, counts: dict[int, int]) -> tuple[Any, int]:
    """The scan of a count for each cell, by its type code."""
    cells = topology.num_cells
    if topology.shape and (count := counts.get(topology.shape.code)):
        return even_offsets(cells, count, topology.cell_points), cells * count
    table = [counts.get(code, 0) for code in range(max(SHAPES) + 1)]
    each = new_counts(cells, topology.device)
    _look_up(topology.types, array(table, i32, device=topology.device), each)
    return to_offsets(each)


@functools.cache
def _orientations(kind: str, order: int, device: Device) -> tuple[Array, ...]:
    tables = element(SHARED_ENTITIES[kind], order).orientations
    return tuple(array(table.astype(np.int32), device=device) for table in tables)


@kernel
def _look_up(types: Array, table: Array, counts: Array) -> None:
    for c in range(len(types)):
        counts[c] = table[types[c]]


@func
def _least_way(entities: SubEntities, c: int, k: int, ways: Array) -> int:
    best = 0
    for way in range(1, ways.shape[0]):
        for j in range(ways.shape[1]):
            point, least = entities.point(c, k, ways[way, j]), entities.point(c, k, ways[best, j])
            if point != least:
                best = way if point < least else best
                break
    return best


@kernel(lanes=1)
def _join(
    corners: RaggedArray, kinds: tuple[_Shared, ...], inner: Array, first_inner: int, nodes: CSR
) -> None:
    for c in range(len(nodes)):
        place = nodes.start(c)
        for j in range(corners.count(c)):
            nodes.flat[place + j] = corners.item(c, j)
        place += corners.count(c)
        for entities, of_cells, first, ways, numbers in kinds:
            count = numbers.shape[1]
            for k in range(of_cells.count(c)):
                way = _least_way(entities, c, k, ways) if count > 1 else 0
                for n in range(count):
                    nodes.flat[place + n] = first + count * of_cells.item(c, k) + numbers[way, n]
                place += count
        for n in range(inner[c + 1] - inner[c]):
            nodes.flat[place + n] = first_inner + inner[c] + n
