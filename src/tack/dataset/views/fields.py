"""What a field with a basis offers beside the cells or the faces that a kernel visits."""

from __future__ import annotations

from typing import Any

from tack import Array, func
from tack.arrays.computed import AnyArray
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sub_entities import SubEntities
from tack.dataset.views.cells import CellView
from tack.dataset.views.entities import Cornered, FaceView
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.nodal import FieldView, Nodal
from tack.dataset.views.vectors import outer


class NodalOnCells(Nodal):
    """Without `pc`, or if the shape is not fixed, values and gradients are those in the middle."""

    def __init__(
        self, values: AnyArray, dofs: RaggedArray, order: int, cells: CellView, mesh: Mesh
    ) -> None:
        super().__init__(values, dofs, order, cells.SHAPE, mesh)
        self.cells = cells

    @func
    def value(self, c: int, pc: Any = None) -> Any:
        """The field's value at parametric coordinates."""
        return self.cells.interpolate(c, self, pc)

    @func
    def gradient(self, c: int, pc: Any = None) -> Any:
        """For a vector field, `[i, j]` is ∂uᵢ/∂xⱼ."""
        return self.cells.differentiate(c, self, pc)

    @func
    def mean(self, c: int) -> Any:
        """The field's mean over the cell."""
        return self.cells.scaled_moments(c, self)[2]

    @func
    def integral(self, c: int) -> Any:
        """The field's integral over the cell."""
        measure, side, mean = self.cells.scaled_moments(c, self)
        return abs(self.cells.unscaled(measure, side)) * mean

    @func
    def entity_value(self, c: int, entities: SubEntities, k: int) -> Any:
        return self.cells.entity_value(c, self, entities, k)


class ConstantOnCells(FieldView):
    def __init__(self, values: AnyArray, cells: CellView) -> None:
        super().__init__(values)
        self.cells = cells

    @func
    def corner_value(self, c: int, j: int) -> Any:
        return self.values[c]

    @func
    def value(self, c: int, pc: Any = None) -> Any:
        return float(self.values[c])

    @func
    def gradient(self, c: int, pc: Any = None) -> Any:
        return outer(self.value(c) - self.value(c), self.cells.nodes.dtype(0))

    @func
    def mean(self, c: int) -> Any:
        return self.value(c)

    @func
    def integral(self, c: int) -> Any:
        return self.cells.measure(c) * self.value(c)

    @func
    def entity_value(self, c: int, entities: SubEntities, k: int) -> Any:
        return self.value(c)


class PointsOnEntities(FieldView):
    """A continuous field, beside faces or edges."""

    def __init__(self, values: AnyArray, entities: Cornered) -> None:
        super().__init__(values)
        self.points = entities.points

    @func
    def corner_value(self, part: int, j: int) -> Any:
        return self.values[self.points.item(part, j)]

    @func
    def side_value(self, f: int, s: int, j: int) -> Any:
        return self.corner_value(f, j)


class CellsOnFaces(FieldView):
    """A field that jumps between cells. With no `dofs`, it has one value for each cell."""

    def __init__(self, values: AnyArray, dofs: RaggedArray | None, faces: FaceView) -> None:
        super().__init__(values)
        self.dofs, self.faces = dofs, faces.points

    @func
    def side_value(self, f: int, s: int, j: int) -> Any:
        """What the cell on side `s`, which must exist, has at the face's corner `j`."""
        c = self.faces.side(f, s)[0]
        if self.dofs is None:
            return self.values[c]
        return self.values[
            self.dofs.item(c, self.faces.entities.points.find(c, self.faces.item(f, j)))
        ]


class TracesOnFaces(FieldView):
    def __init__(self, values: AnyArray, offsets: Array) -> None:
        super().__init__(values)
        self.offsets = offsets

    @func
    def side_value(self, f: int, s: int, j: int) -> Any:
        start = self.offsets[f]
        return self.values[start + s * ((self.offsets[f + 1] - start) // 2) + j]
