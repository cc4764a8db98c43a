"""What every topology gives."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from tack import Array, Device
from tack.arrays import ConstantArray
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.frozen import WriteOnce, frozen
from tack.dataset.shapes import Shape
from tack.dataset.topology.averaging import mean_at_ids, mean_over, mean_over_highest
from tack.dataset.topology.faces import EdgePoints, Edges, FaceCells, Faces
from tack.dataset.topology.groups import cell_dimensions, group_by_shape
from tack.dataset.topology.links import transposed
from tack.dataset.topology.nodes import Nodes, number_nodes
from tack.dataset.topology.outer_faces import unshared_faces
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.topology.shares import Reach, Shares, shares_of
from tack.dataset.topology.sides import Sides
from tack.dataset.topology.sub_entities import ListedSubEntities, sub_entities
from tack.lang.types import ScalarType, u8

if TYPE_CHECKING:
    from tack.dataset.topology.structured import StructuredTopology


class Topology(WriteOnce):
    """Cells as rows of points. The cells never change, so many datasets may share them.

    Faces, edges and links are derived on first need, and kept.

    Attributes:
        types: Each cell's VTK type code. Like every array here, it is stored or computed.
        cell_points: Each cell's corners.
        shapes: The shapes that the cells have.
        num_points: How many points the cells are numbered among.
        polyhedron_faces: The faces of the polyhedra, as their corners, or None if there are none.
    """

    types: Any
    cell_points: CSR
    shapes: tuple[Shape, ...]
    num_points: int
    polyhedron_faces: ListedSubEntities | None
    _reach: Reach | None = None
    _least_dimension = 0
    """A piece reports the whole dataset's dimension. Cells of a lower one have no faces."""

    @property
    def offsets(self) -> Any:
        """Where each cell's points start in `connectivity`, and then where the last ends."""
        return self.cell_points.offsets

    @property
    def connectivity(self) -> Any:
        """The ids of the cells' corners."""
        return self.cell_points.values

    @property
    def num_cells(self) -> int:
        """How many cells there are."""
        return len(self.types)

    @property
    def num_faces(self) -> int:
        """How many faces there are. One that cells share counts once."""
        return len(self.faces)

    @property
    def num_edges(self) -> int:
        """How many edges there are. One that cells share counts once."""
        return len(self.edges)

    @property
    def shape(self) -> Shape | None:
        """The shape that all cells have, or None if they differ."""
        return self.shapes[0] if len(self.shapes) == 1 else None

    @property
    def dimension(self) -> int:
        """The highest of the cells' dimensions."""
        return max([self._least_dimension, *(shape.dimension for shape in self.shapes)])

    @property
    def device(self) -> Device:
        """Where the arrays are."""
        return self.cell_points.device

    @property
    def id_dtype(self) -> ScalarType:
        """The type of the point ids: i32 or i64."""
        return self.cell_points.dtype

    @property
    def face_points(self) -> RaggedArray:
        """Each face's points, as its side 0 winds them. Only the highest dimension has faces."""
        return self.faces

    @property
    def face_cells(self) -> ComputedArray:
        """The cells on each face's sides 0 and 1, in rising order, or one cell and -1."""
        return FaceCells(self.faces)

    @property
    def edge_points(self) -> ComputedArray:
        """Each edge's two points, the lower id first."""
        return EdgePoints(self.edges)

    @cached_property
    def point_cells(self) -> RaggedArray:
        """The cells at each point, in rising order."""
        return frozen(transposed(self.cell_points, self.num_points, shares=self.shares))

    @property
    def grid(self) -> StructuredTopology | None:
        """This topology if it is a grid, and otherwise None."""
        return None

    def array_shape(self, on: str) -> tuple[int, ...]:
        """The axes that a NumPy array of a grid's values on "points" or "cells" may have."""
        return ()

    def outer_faces(self) -> Sides:
        """The faces that only one solid has, in the order of their cells."""
        return unshared_faces(self)

    def mean_at_points(self, values: AnyArray) -> Array:
        """For each point, the mean of some values on cells over the cells that have the point."""
        if (dimensions := cell_dimensions(self)) is not None:
            return mean_over_highest(self.point_cells, dimensions, values)
        if "point_cells" not in vars(self) and self.shares.is_ordered:
            return mean_at_ids(self.shares, self.cell_points, values, self.num_points)
        return mean_over(self.point_cells, values)

    def to_device(self, device: str | Device) -> Self:
        """These cells if they are on that device, and else a copy there."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """What is derived and kept is left out of a pickle."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def for_points(self, count: int) -> Self:
        """These cells, numbered among `count` points. Too few points raise ValueError."""
        raise NotImplementedError

    def polyhedron_entities(self, kind: str) -> ListedSubEntities:
        """The "edges" of the polyhedra, or for any other kind their faces."""
        raise NotImplementedError

    @cached_property
    def faces(self) -> Faces:
        """The faces, each numbered once, with the cells on their sides."""
        return frozen(Faces.matched(sub_entities(self, "faces"), self.num_points))

    @cached_property
    def edges(self) -> Edges:
        """The edges, each numbered once, with each cell's edges."""
        return frozen(Edges(sub_entities(self, "edges"), self.num_points))

    def nodes(self, order: int) -> Nodes:
        """The nodes of each cell's element of some order, and how many there are in all."""
        if order == 1:
            return Nodes(self.cell_points, self.num_points)
        if order not in self._nodes:
            self._nodes[order] = frozen(number_nodes(self, order))
        return self._nodes[order]

    @cached_property
    def _nodes(self) -> dict[int, Nodes]:
        return {}

    @cached_property
    def memory(self) -> dict[str, tuple[Any, Any]]:
        """Where `Mesh.kept` keeps its things."""
        return {}

    @cached_property
    def shares(self) -> Shares:
        """How tasks divide a loop over the cells that updates their points."""
        return shares_of(self.cell_points, self.num_points, self._reach)

    @cached_property
    def cells_by_shape(self) -> dict[Shape, Array | None]:
        """The ids of each shape's cells, or None if that is all of them."""
        return group_by_shape(self, None)

    def _set_one_shape(self, shape: Shape, cell_points: CSR) -> None:
        """Cells of one shape need no stored types."""
        self.shapes, self.cell_points = (shape,), frozen(cell_points)
        self.types = ConstantArray(len(cell_points), shape.code, u8, device=self.device)
