"""Cells and where they are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tack.arrays import CartesianProduct, UniformCoordinates
from tack.arrays.frozen import is_frozen
from tack.dataset.shapes import Shape
from tack.dataset.shapes.quadrature import rule_for
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ragged import CSR
from tack.lang.types import ScalarType, f64

T = TypeVar("T")


@dataclass(eq=False)
class Mesh:
    """What a dataset shares with its spaces, so that they follow when its geometry is replaced.

    Attributes:
        nodes: The positions of the points, and for a higher `order` then those of the other nodes.
    """

    topology: Topology
    nodes: Any
    num_points: int
    order: int = 1

    @property
    def points(self) -> Any:
        return self.nodes if self.order == 1 else self.nodes[: self.num_points]

    @property
    def is_uniform(self) -> bool:
        """Whether the mesh is a grid of equal boxes."""
        return self.is_rectilinear and isinstance(self.nodes, UniformCoordinates)

    @property
    def is_rectilinear(self) -> bool:
        """Whether the mesh is a grid of boxes, whose positions are computed from its axes."""
        grid, nodes = self.topology.grid, self.nodes
        is_computed = isinstance(nodes, UniformCoordinates | CartesianProduct)
        return grid is not None and is_computed and nodes.dims == grid.point_dims

    @property
    def is_of_boxes(self) -> bool:
        """Whether `declare_boxes` was called while the mesh had these nodes."""
        return self.topology.memory.get("box nodes", False) is self.nodes

    def declare_boxes(self) -> None:
        """Vouch that at these frozen nodes every cell is a box, right side out."""
        self.topology.memory["box nodes"] = self.nodes

    def cell_nodes(self, order: int) -> CSR:
        return self.topology.nodes(order).of_cells

    def rule(self, shape: Shape, order: int, scalar: ScalarType | None = None) -> Any:
        """A quadrature rule for a field of some order and float type, if the shape is fixed."""
        scalar = f64 if scalar is f64 else self.nodes.dtype.scalar
        device = self.topology.device
        return rule_for(shape, self.order, order, scalar, device) if shape.is_fixed else None

    def count(self, entities: str) -> int:
        """How many "points", "cells", "faces" or "edges" there are."""
        count: int = getattr(self if entities == "points" else self.topology, f"num_{entities}")
        return count

    def kept(self, topic: str, make: Callable[[], T], *, with_nodes: bool = True) -> T:
        """What follows from the mesh alone. It is kept if the nodes are frozen, as in a series.

        The topology keeps it, since that is what the steps of a series share.

        Args:
            with_nodes: Whether it follows from the positions too, and not only from the cells.
        """
        if not is_frozen(self.nodes):
            return make()
        cause, memory = self.nodes if with_nodes else None, self.topology.memory
        if (held := memory.get(topic)) is None or held[0] is not cause:
            memory[topic] = held = cause, make()
        return held[1]

    def is_like(self, other: Mesh) -> bool:
        """Whether the two number everything alike, wherever their points are."""
        return self.topology is other.topology and self.num_points == other.num_points
