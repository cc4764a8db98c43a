"""Reading a field's values, or the geometry's, cell by cell."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import device_class, func
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import Shape
from tack.dataset.shapes.basis import basis_of
from tack.dataset.shapes.tabulated import Polynomial
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.sub_entities import SubEntities
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.modes import Modes
from tack.dataset.views.vectors import difference


@device_class
class FieldView:
    """Any field: its values, by their place in its space."""

    def __init__(self, values: AnyArray) -> None:
        self.values, self.dtype = values, values.dtype

    @func
    def __len__(self) -> int:
        return len(self.values)

    @func
    def at(self, index: int) -> Any:
        """The value at an index of the space."""
        return self.values[index]

    @func
    def __getitem__(self, index: int) -> Any:
        return self.values[index]

    @func
    def __setitem__(self, index: int, value: Any) -> None:
        self.values[index] = value


class Nodal(FieldView):
    """Values at the nodes of cells of one shape.

    Values relative to the first corner lose no digits to a large offset, such as a distant origin.
    """

    def __init__(
        self, values: AnyArray, dofs: RaggedArray, order: int, shape: Shape, mesh: Mesh
    ) -> None:
        super().__init__(values)
        self.dofs, self.rule = dofs, mesh.rule(shape, order, values.dtype.scalar)
        self.modes: Any = None
        self.basis: Any = None
        if order > 2:
            self.modes = Modes(values, dofs, order, shape, mesh.topology)
            self.basis = self.modes.basis
        elif shape.is_fixed:
            self.basis = basis_of(shape, order)

    @func
    def corner_value(self, c: int, j: int) -> Any:
        """The value at the cell's corner `j`."""
        return self.values[self.dofs.item(c, j)]

    @func
    def node_values(self, c: int) -> Any:
        """The field in a cell of a fixed shape, as its basis takes it."""
        if self.basis.IS_TABULATED:
            return Polynomial(self.modes, c, self.first(c), 1.0)
        return tuple(float(self.values[dof]) for dof in self.dofs.row(c, self.basis.COUNT))

    @func
    def relatives(self, c: int) -> Any:
        """The same, less the value at the first corner."""
        if self.basis.IS_TABULATED:
            return Polynomial(self.modes, c, self.modes.zero(), 1.0)
        values = tuple(self.values[dof] for dof in self.dofs.row(c, self.basis.COUNT))
        return tuple(difference(value, values[0]) for value in values)

    @func
    def first(self, c: int) -> Any:
        return float(self.corner_value(c, 0))

    @func
    def relative(self, c: int, j: int) -> Any:
        return difference(self.corner_value(c, j), self.corner_value(c, 0))

    @func
    def mean_relative(self, c: int) -> Any:
        """The mean relative value over the corners of a cell whose shape is not fixed."""
        total = self.relative(c, 0)
        for j in range(1, self.dofs.count(c)):
            total += self.relative(c, j)
        return total / self.dofs.count(c)

    @func
    def entity_relative(self, c: int, entities: SubEntities, k: int) -> Any:
        """The mean relative value over the corners of a face or an edge."""
        total = self.relative(c, entities.corner(c, k, 0))
        for j in range(1, entities.size(c, k)):
            total += self.relative(c, entities.corner(c, k, j))
        return total / entities.size(c, k)


class _UniformGeometry(Nodal):
    """Every cell has the same relative corners, which are then as exact as the spacing is."""

    def __init__(self, mesh: Mesh, grid: StructuredTopology, shape: Shape) -> None:
        super().__init__(mesh.nodes, grid.cell_points, 1, shape, mesh)
        steps = np.array(mesh.nodes.steps)[:, np.array(grid.point_dims) != 1]
        corners = np.array(grid.lattice.corners, steps.dtype)[:, : steps.shape[1]]
        self.steps = tuple(map(tuple, corners @ steps.T))

    @func
    def relatives(self, c: int) -> Any:
        return tuple(step for step in self.steps)

    @func
    def relative(self, c: int, j: int) -> Any:
        return self.steps[j]

    @func
    def node_values(self, c: int) -> Any:
        return tuple(self.first(c) + step for step in self.steps)


def geometry_of(mesh: Mesh, shape: Shape) -> Nodal:
    if mesh.is_uniform and (grid := mesh.topology.grid):
        return _UniformGeometry(mesh, grid, shape)
    return Nodal(mesh.nodes, mesh.cell_nodes(mesh.order), mesh.order, shape, mesh)
