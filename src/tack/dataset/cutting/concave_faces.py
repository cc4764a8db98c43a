"""Triangulating the concave faces and flat cells that signs alone would cut wrongly.

Signs cannot tell which crossings of such a polygon are joined within it, and a wrong choice bridges
its hollow. A triangle leaves no choice. The two cells at a face must decide alike, also in
different pieces, so nothing here depends on the corner that a face is listed from.
"""

from __future__ import annotations

from typing import Any

from tack import Array, device_class, func
from tack.algorithms.selection import take
from tack.arrays import CountingArray
from tack.dataset.cutting.cut_cells import CutCells
from tack.dataset.cutting.steps import Steps
from tack.dataset.output.classify import ABOVE, BELOW, TIE
from tack.dataset.topology.links import grouped
from tack.dataset.topology.sides import sides_where
from tack.dataset.topology.sub_entities import SubEntities
from tack.dataset.triangulation.ear_clipping import triangulate_faces
from tack.dataset.views.polygons import face_normal, is_concave_quad, is_lower
from tack.dataset.views.vectors import unit


@device_class
class Ambiguity:
    """Tells which polygons of some cut cells must be split.

    With `is_contour`, a solid's quad may be crossed twice. A contour's table serves for that,
    since only a curved level could join the two crossings outside the face.
    """

    def __init__(self, cut: CutCells, is_contour: bool) -> None:
        self.cut, self.nodes, self.is_contour = cut, cut.mesh.nodes, is_contour

    @func
    def __call__(self, faces: SubEntities, c: int, k: int) -> Any:
        """A polygon needs corners on both sides, so that every cell that has it is cut."""
        size, classes, crossings, entry, exit = faces.size(c, k), 0, 0, 0, 0
        before = self.cut.side(c, faces.point(c, k, size - 1))
        for j in range(size if size > 3 else 0):
            here = self.cut.side(c, faces.point(c, k, j))
            # A step from below to above counts twice, and one to or from a tie once.
            crossings += (here == BELOW) != (before == BELOW)
            crossings += (here == ABOVE) != (before == ABOVE)
            entry = j if before == BELOW and here != BELOW else entry
            exit = j if before != BELOW and here == BELOW else exit
            classes, before = classes | here, here
        fewest = 3 if self.is_contour and self.cut.dimension(c) == 3 else 2
        if classes | TIE != BELOW | TIE | ABOVE or (size == 4 and crossings < 2 * fewest):
            return False
        if size == 4:
            a, b, d, e = (self.nodes[faces.point(c, k, j)] for j in range(4))
            return is_concave_quad(a, b, d, e)
        if crossings == 4 and not self._strays(faces, c, k, entry, exit):
            return False
        return _is_concave(self.nodes, faces, c, k)

    @func
    def _strays(self, faces: SubEntities, c: int, k: int, entry: int, exit: int) -> bool:
        """Whether the line through the two crossings has some corner on the wrong side."""
        size = faces.size(c, k)
        ends = [
            [faces.point(c, k, entry - 1 if entry else size - 1), faces.point(c, k, entry)],
            [faces.point(c, k, exit), faces.point(c, k, exit - 1 if exit else size - 1)],
        ]
        p, q = (self._crossing(c, under, over) for under, over in ends)
        under = self.nodes[ends[1][0] if is_lower(q, p) else ends[0][0]]
        p, q = (q, p) if is_lower(q, p) else (p, q)
        scale = 1 / abs(q - p).max()
        downward = ((q - p) * scale).cross((under - p) * scale).cross((q - p) * scale)
        for j in range(size):
            point = faces.point(c, k, j)
            depth = downward.dot((self.nodes[point] - p) * scale)
            if self.cut.side(c, point) == (BELOW if depth < 0 else ABOVE if depth > 0 else 0):
                return True
        return False

    @func
    def _crossing(self, c: int, under: int, over: int) -> Any:
        cut = self.cut
        t = cut.levels.fraction(cut.level(c), cut.values[under], cut.values[over])
        return self.nodes[under] + t * (self.nodes[over] - self.nodes[under])


@device_class
class SplitFaces:
    """Like `SubEntities`. A cell has the faces that stay whole, and then the others' triangles.

    With `steps`, the faces in the level that have their cell below them are left out.
    """

    def __init__(self, ambiguity: Ambiguity, steps: Steps | None, faces: SubEntities) -> None:
        cells = CountingArray(len(faces.points), device=faces.points.device)
        self.whole = sides_where(_is_plain, (ambiguity, steps), faces, cells)
        split = sides_where(_is_ambiguous, ambiguity, faces, cells)
        triangles = triangulate_faces(split, ambiguity.nodes)
        self.triangles = triangles.rows
        self.whole_of, self.triangles_of = (
            grouped(owners, len(faces.points))
            for owners in (self.whole.cells, take(split.cells, triangles.parents))
        )

    @func
    def count(self, c: int) -> int:
        return self.whole_of.count(c) + self.triangles_of.count(c)

    @func
    def size(self, c: int, k: int) -> int:
        return self.whole.count(self.whole_of.item(c, k)) if k < self.whole_of.count(c) else 3

    @func
    def point(self, c: int, k: int, j: int) -> Any:
        if k < self.whole_of.count(c):
            return self.whole.item(self.whole_of.item(c, k), j)
        return self.triangles.item(self.triangles_of.item(c, k - self.whole_of.count(c)), j)


@func
def _is_ambiguous(ambiguity: Ambiguity, faces: SubEntities, c: int, k: int) -> Any:
    return ambiguity(faces, c, k)


@func
def _is_plain(context: tuple[Ambiguity, Steps | None], faces: SubEntities, c: int, k: int) -> bool:
    ambiguity, steps = context
    if steps is not None and steps.side_of_cell(faces, c, k) == BELOW:
        return False
    return not ambiguity(faces, c, k)


@func
def _is_concave(nodes: Array, faces: SubEntities, c: int, k: int) -> bool:
    """Whether the corners turn against the polygon by over a thousandth of a radian in all.

    No one corner need turn by much, where a hollow has many.
    """
    size, normal, total = faces.size(c, k), unit(face_normal(nodes, faces, c, k)), 0.0
    first = before = normal * 0
    for j in range(size):
        side = nodes[faces.point(c, k, j + 1 if j + 1 < size else 0)] - nodes[faces.point(c, k, j)]
        if any(side != 0):
            total, before = total + min(before.cross(unit(side)).dot(normal), 0.0), unit(side)
            first = before if all(first == 0) else first
    return total + min(before.cross(first).dot(normal), 0.0) < -1e-3
