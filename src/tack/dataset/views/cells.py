"""What the view of every shape's cells offers."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, ClassVar

from tack import Array, func
from tack.dataset.shapes import Shape
from tack.dataset.topology.faces import Edges, Faces
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.dataset.views.entities import Cornered
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.nodal import Nodal, geometry_of
from tack.dataset.views.vectors import length, rounding_of, unit
from tack.lang.intrinsics import require

_NOT_FIXED = (
    "polylines, polygons and polyhedra have no parametric coordinates: "
    "use them only under `if cells.is_fixed`"
)


class CellView(Cornered):
    """Cells of one shape.

    Attributes:
        code, dimension, is_fixed: The shape's properties, as constants.
    """

    SHAPE: ClassVar[Shape]
    code: ClassVar[int]
    dimension: ClassVar[int]
    is_fixed: ClassVar[bool]

    def __init__(self, mesh: Mesh, ids: Array | None) -> None:
        topology, shape = mesh.topology, self.SHAPE
        super().__init__(mesh, topology.cell_points, ids)
        self.geometry = geometry_of(mesh, shape)
        self.face_entities = sub_entities(topology, "faces", shape)
        self._topology = topology

    @cached_property
    def faces(self) -> Faces:
        return self._topology.faces

    @cached_property
    def edges(self) -> Edges:
        return self._topology.edges

    @cached_property
    def edge_entities(self) -> SubEntities:
        return sub_entities(self._topology, "edges", self.SHAPE)

    @func
    def num_faces(self, c: int) -> int:
        """The number of faces. Only the cells of the mesh's highest dimension have any."""
        return self.face_entities.count(c)

    @func
    def face_size(self, c: int, k: int) -> int:
        """The number of corners of the cell's face `k`."""
        return self.face_entities.size(c, k)

    @func
    def face_corner(self, c: int, k: int, j: int) -> int:
        """Which of the cell's corners is corner `j` of its face `k`."""
        return self.face_entities.corner(c, k, j)

    @func
    def face_id(self, c: int, k: int) -> Any:
        """The mesh's id for the cell's face `k`."""
        return self.faces.of_cells.item(c, k)

    @func
    def face_side(self, c: int, k: int) -> Any:
        """The side of its face `k` that the cell is on. The face's normal leaves side 0."""
        return self.faces.side_of(c, k)

    @func
    def num_edges(self, c: int) -> int:
        """The number of the cell's edges."""
        return self.edge_entities.count(c)

    @func
    def edge_corner(self, c: int, k: int, j: int) -> int:
        """Which of the cell's corners is end `j` of its edge `k`."""
        return self.edge_entities.corner(c, k, j)

    @func
    def edge_id(self, c: int, k: int) -> Any:
        """The mesh's id for the cell's edge `k`."""
        return self.edges.of_cells.item(c, k)

    @func
    def measure(self, c: int) -> Any:
        """The cell's length, area or volume."""
        return abs(self.signed_measure(c))

    @func
    def signed_measure(self, c: int) -> Any:
        """The measure, but negative for a solid that is inside out."""
        measure, side = self.scaled_measure(c)
        return self.unscaled(measure, side)

    @func
    def scaled_measure(self, c: int) -> tuple[Any, Any]:
        """The signed measure in cubes of some side, and that side.

        Unlike a volume, both are in range for a cell of any size.
        """
        measure, side, _ = self.scaled_moments(c, self.geometry)
        return measure, side

    @func
    def unscaled(self, measure: Any, side: Any) -> Any:
        for _ in tuple(axis for axis in range(self.dimension)):
            measure *= side
        return measure

    @func
    def orientation(self, c: int) -> Any:
        """A number that has the sign of the measure."""
        return self.scaled_measure(c)[0]

    @func
    def is_inverted(self, c: int) -> Any:
        """Whether a solid is inside out."""
        return self.orientation(c) < 0

    @func
    def centroid(self, c: int) -> Any:
        """The cell's centre of mass."""
        return self.scaled_moments(c, self.geometry)[2]

    @func
    def face_vector(self, c: int, k: int) -> Any:
        """A face's area times its normal, which points outward unless the cell is inside out."""
        size, relative = self.face_size(c, k), self.geometry.relative
        start = relative(c, self.face_corner(c, k, 0))
        if self.dimension == 3:
            total, previous = start * 0, start * 0
            for j in range(1, size):
                corner = relative(c, self.face_corner(c, k, j)) - start
                total, previous = total + previous.cross(corner), corner
            return total / 2
        if self.dimension == 2:
            side = relative(c, self.face_corner(c, k, 1)) - start
            size = length(side)
            return side if size == 0 else size * unit(side.cross(self.normal(c)))
        return unit(start - relative(c, self.num_points(c) - 2 if k else 1))

    @func
    def position(self, c: int, pc: Any = None) -> Any:
        """The position at parametric coordinates, or by default in the middle."""
        require(self.is_fixed or pc is None, _NOT_FIXED)
        return self.interpolate(c, self.geometry, pc)

    @func
    def jacobian(self, c: int, pc: Any = None) -> Any:
        """The derivatives of position by the parametric coordinates, for a fixed shape."""
        require(False, _NOT_FIXED)

    @func
    def normal(self, c: int) -> Any:
        """A flat cell's unit normal, by the order of its corners."""
        require(False, "only a cell of two dimensions has a normal")

    @func
    def _unless_flat(self, c: int, thickness: Any) -> Any:
        """1, or NaN for a cell that is no thicker than the rounding of its coordinates."""
        reach = max(abs(self.geometry.first(c)).max(), abs(self.geometry.relative(c, 1)).max())
        return 1.0 if thickness > 2 * rounding_of(self.nodes.dtype.scalar) * reach else math.nan

    # What a field's view asks of the cells that it is on.

    @func
    def scaled_moments(self, c: int, u: Nodal) -> tuple[Any, Any, Any]:
        """What `scaled_measure` gives, and the mean of a field over the cell."""
        raise NotImplementedError

    @func
    def interpolate(self, c: int, u: Nodal, pc: Any) -> Any:
        return u.first(c) + u.mean_relative(c)

    @func
    def differentiate(self, c: int, u: Nodal, pc: Any) -> Any:
        raise NotImplementedError

    @func
    def entity_value(self, c: int, u: Nodal, entities: SubEntities, k: int) -> Any:
        """A field's value in the middle of a face, an edge or another sub-entity."""
        return u.first(c) + u.entity_relative(c, entities, k)
