"""Faces of a concave cell that lie in a level which also passes through the cell.

A cup's floor is such a face. Signs cannot tell which side the cell is on, but the normal can.
"""

from __future__ import annotations

from typing import Any

from tack import device_class, func
from tack.dataset.cutting.cut_cells import CutCells
from tack.dataset.output.classify import ABOVE, BELOW
from tack.dataset.output.winding import cell_normals, inverted_among
from tack.dataset.topology.sub_entities import SubEntities
from tack.dataset.views.polygons import face_normal


@device_class
class Steps:
    """Tells the side for the faces of the cut cells that have the mesh's highest dimension."""

    def __init__(self, cut: CutCells) -> None:
        mesh, is_solid = cut.mesh, cut.mesh.topology.dimension == 3
        self.cut, self.nodes, self.dimension = cut, mesh.nodes, mesh.topology.dimension
        self.inverted = inverted_among(mesh, cut.cells) if is_solid else None
        self.normals = None if is_solid else cell_normals(mesh)

    @func
    def side_of_cell(self, faces: SubEntities, c: int, k: int) -> int:
        """`ABOVE` or `BELOW` if the face is such a step, and otherwise 0."""
        if self.cut.dimension(c) < self.dimension or not self.cut.lies_in_level(faces, c, k):
            return 0
        origin = self.nodes[faces.point(c, k, 0)]
        if self.normals is None:
            outward = face_normal(self.nodes, faces, c, k)
        else:
            side = self.nodes[faces.point(c, k, 1)] - origin
            outward = (side / abs(side).max()).cross(self.normals[self.cut.cells[c]])
        if self.inverted is not None and self.inverted[self.cut.cells[c]]:
            outward = -outward
        over, under = (
            outward.dot(self._corner(faces, c, sign) - origin) for sign in (ABOVE, BELOW)
        )
        return ABOVE if over < 0 < under else BELOW if under < 0 < over else 0

    @func
    def _corner(self, faces: SubEntities, c: int, sign: int) -> Any:
        """The position of a cell's first corner that is on one side of the level."""
        j = 0
        while j < faces.points.count(c) - 1 and self.cut.side(c, faces.points.item(c, j)) != sign:
            j += 1
        return self.nodes[faces.points.item(c, j)]
