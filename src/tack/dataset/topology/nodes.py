"""Numbering the nodes of quadratic cells: the points, then edges, quad faces and interiors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from tack.algorithms.ids import id_type
from tack.dataset.topology.matching import match
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.topology.sub_entities import sub_entities
from tack.lang.types import i64
from tack.runtime.kernel import kernel

if TYPE_CHECKING:
    from tack.dataset.topology.base import Topology


class Nodes(NamedTuple):
    of_cells: CSR
    size: int


def check_fixed(topology: Topology) -> None:
    for shape in topology.shapes:
        if not shape.is_fixed:
            raise ValueError(f"order 2 needs cells of fixed shapes, but this mesh has a {shape}")


def quadratic_nodes(topology: Topology) -> Nodes:
    check_fixed(topology)
    edges, num_points = topology.edges, topology.num_points
    kinds, size = [(topology.cell_points, 0), (edges.of_cells, num_points)], num_points + len(edges)
    for kind in ("quads", "interiors"):
        if any(getattr(shape, kind) for shape in topology.shapes):
            matching = match(sub_entities(topology, kind), num_points)
            kinds.append((matching.of_cells, size))
            size += len(matching.sides)
    nodes = sub_entities(topology, "nodes").new_rows(
        i64 if topology.id_dtype is i64 else id_type(size)
    )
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
