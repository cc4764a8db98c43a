"""Numbering the nodes of elements above order 1: the points, then edges, faces and interiors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from tack import kernel
from tack.algorithms.ids import id_type
from tack.dataset.shapes.elements import nodes_per_entity
from tack.dataset.topology.matching import match
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.topology.sub_entities import sub_entities
from tack.lang.types import i64

if TYPE_CHECKING:
    from tack.dataset.topology.base import Topology


class Nodes(NamedTuple):
    of_cells: CSR
    size: int


def check_fixed(topology: Topology) -> None:
    for shape in topology.shapes:
        if not shape.is_fixed:
            raise ValueError(f"order 2 needs cells of fixed shapes, but this mesh has a {shape}")


def number_nodes(topology: Topology, order: int) -> Nodes:
    """The points keep their ids. The nodes within each further kind of entity follow."""
    check_fixed(topology)
    kinds, size = [(topology.cell_points, 0)], topology.num_points
    for kind in [*nodes_per_entity(order)][1:]:
        if kind == "edges":
            of_cells, count = topology.edges.of_cells, topology.num_edges
        elif any(getattr(shape, kind) for shape in topology.shapes):
            matching = match(sub_entities(topology, kind), topology.num_points)
            of_cells, count = matching.of_cells, len(matching.sides)
        else:
            continue
        kinds.append((of_cells, size))
        size += count
    ids = i64 if topology.id_dtype is i64 else id_type(size)
    nodes = sub_entities(topology, "nodes").new_rows(ids)
    _join(tuple(kinds), nodes)
    return Nodes(nodes, size)


@kernel(lanes=1)
def _join(kinds: tuple[tuple[RaggedArray, Any], ...], nodes: CSR) -> None:
    for c in range(len(nodes)):
        place = nodes.start(c)
        for numbers, first in kinds:
            for k in range(numbers.count(c)):
                nodes.flat[place] = first + numbers.item(c, k)
                place += 1
