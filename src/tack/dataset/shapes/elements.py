"""Lagrange elements: which of a cell's entities have nodes, how many, and where those lie."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from tack.dataset.shapes.reference import Shape, SubEntity

ORDERS = (1, 2)
"""The orders that there are elements of. A higher one has nodes on triangles and in simplices too,
and two cells must agree on the order of the nodes along an entity that they share."""

_DIMENSIONS = {"vertices": 0, "edges": 1, "quads": 2, "interiors": 3}


def nodes_per_entity(order: int) -> dict[str, int]:
    """How many nodes lie within one entity of each kind that has any, in the order of the nodes."""
    counts = {kind: (order - 1) ** dimension for kind, dimension in _DIMENSIONS.items()}
    return {kind: count for kind, count in counts.items() if count}


@dataclass(frozen=True)
class Element:
    """The nodes that a polynomial of some order has on a shape, numbered as VTK does."""

    shape: Shape
    order: int

    @property
    def nodes(self) -> tuple[SubEntity, ...]:
        """The entity that each node lies in the middle of."""
        kinds = nodes_per_entity(self.order)
        return tuple(entity for kind in kinds for entity in getattr(self.shape, kind))

    @property
    def coordinates(self) -> npt.NDArray[np.float64]:
        """Each node's parametric coordinates, padded to three."""
        middles = [self.shape.middle(entity) for entity in self.nodes]
        return np.pad(np.array(middles, float), ((0, 0), (0, 3 - self.shape.dimension)))
