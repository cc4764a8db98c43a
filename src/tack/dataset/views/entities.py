"""The views of points, edges and faces, and what all views share.

Faces, edges and links are cached properties of a view, so they are derived only if the compiler
reports that the kernel reads them.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tack import Array, device_class, func
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64


@device_class
class Entities:
    """The entities that one launch visits. A `for` gives their ids."""

    def __init__(self, count: int, ids: Array | None) -> None:
        self.count, self.ids = count if ids is None else len(ids), ids

    @func
    def __len__(self) -> int:
        return self.count

    @func
    def __getitem__(self, index: int) -> Any:
        return index if self.ids is None else i64(self.ids[index])

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[int]: ...

    @func
    def entity_id(self, entity: int) -> int:
        """The entity's number in the whole mesh."""
        return entity


class PointView(Entities):
    def __init__(self, mesh: Mesh, ids: Array | None) -> None:
        super().__init__(mesh.num_points, ids)
        self.nodes, self._topology = mesh.nodes, mesh.topology

    @cached_property
    def links(self) -> RaggedArray:
        return self._topology.point_cells

    @func
    def position(self, p: int) -> Any:
        """Where the point is."""
        return self.nodes[p]

    @func
    def num_cells(self, p: int) -> int:
        """The number of cells at the point."""
        return self.links.count(p)

    @func
    def cell_id(self, p: int, k: int) -> Any:
        """The cells at a point come in rising order."""
        return self.links.item(p, k)


class Cornered(Entities):
    """Entities that are rows of points."""

    def __init__(self, mesh: Mesh, points: RaggedArray, ids: Array | None) -> None:
        super().__init__(len(points), ids)
        self.points, self.nodes = points, mesh.nodes

    @func
    def num_points(self, entity: int) -> int:
        """The number of the entity's corners."""
        return self.points.count(entity)

    @func
    def point_id(self, entity: int, j: int) -> Any:
        """The point at the entity's corner `j`."""
        return self.points.item(entity, j)

    @func
    def corner_position(self, entity: int, j: int) -> Any:
        """Where the entity's corner `j` is."""
        return self.nodes[self.point_id(entity, j)]


class EdgeView(Cornered):
    def __init__(self, mesh: Mesh, ids: Array | None) -> None:
        super().__init__(mesh, mesh.topology.edges, ids)


class FaceView(Cornered):
    points: Faces

    def __init__(self, mesh: Mesh, ids: Array | None) -> None:
        super().__init__(mesh, mesh.topology.faces, ids)

    @func
    def num_sides(self, f: int) -> int:
        """1 on the boundary, 2 inside, and more where more cells meet."""
        return self.points.sides.count(f)

    @func
    def side_cell(self, f: int, s: int) -> Any:
        """The cell on a side, or -1 if there is none."""
        return self.points.side(f, s)[0] if s < self.num_sides(f) else -1
