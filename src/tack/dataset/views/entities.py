"""The views of points, edges and faces, and what all views share.

Faces, edges and links are derived only for a kernel that uses them. A view first holds None for
each, and `launch` supplies one when the compiler reports that it is needed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from tack.dataset.topology.lists import Lists
from tack.dataset.views.mesh import Mesh
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import require
from tack.lang.types import i64

NEEDS = {f"this kernel needs the mesh's {name}": name for name in ("faces", "edges", "links")}
NEEDS_FACES, NEEDS_EDGES, NEEDS_LINKS = NEEDS


@func
def derived(part: Any, need: str) -> Any:
    require(part is not None, need)
    return part


@device_class
class Entities:
    """Those that one launch visits. A `for` gives their ids."""

    def __init__(self, count: int, ids: Any) -> None:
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
        """Its number in the whole mesh."""
        return entity


class PointView(Entities):
    def __init__(self, mesh: Mesh, ids: Any, needs: Collection[str]) -> None:
        super().__init__(mesh.num_points, ids)
        self.nodes = mesh.nodes
        self.links = mesh.topology.point_cells if "links" in needs else None

    @func
    def position(self, p: int) -> Any:
        return self.nodes[p]

    @func
    def num_cells(self, p: int) -> Any:
        return derived(self.links, NEEDS_LINKS).count(p)

    @func
    def cell_id(self, p: int, k: int) -> Any:
        """The cells at a point come in rising order."""
        return derived(self.links, NEEDS_LINKS).item(p, k)


class Cornered(Entities):
    """Entities that are lists of points."""

    def __init__(self, mesh: Mesh, points: Lists, ids: Any) -> None:
        super().__init__(len(points), ids)
        self.points, self.nodes = points, mesh.nodes

    @func
    def num_points(self, entity: int) -> int:
        return self.points.count(entity)

    @func
    def point_id(self, entity: int, j: int) -> Any:
        return self.points.item(entity, j)

    @func
    def corner_position(self, entity: int, j: int) -> Any:
        return self.nodes[self.point_id(entity, j)]


class EdgeView(Cornered):
    def __init__(self, mesh: Mesh, ids: Any, needs: Collection[str]) -> None:
        super().__init__(mesh, mesh.topology._edges, ids)


class FaceView(Cornered):
    points: Any

    def __init__(self, mesh: Mesh, ids: Any, needs: Collection[str]) -> None:
        super().__init__(mesh, mesh.topology._faces, ids)

    @func
    def num_sides(self, f: int) -> Any:
        """1 on the boundary, 2 inside, and more where more cells meet."""
        return self.points.sides.count(f)

    @func
    def side_cell(self, f: int, s: int) -> Any:
        """The cell on a side, or -1 if there is none."""
        return self.points.side(f, s)[0] if s < self.num_sides(f) else -1
