"""Triangulating the concave faces of polyhedra that a level crosses more than twice.

Signs alone cannot tell which of such a face's crossings are joined within it, and a wrong choice
bridges its hollow. A triangle leaves no choice. The two cells at a face must split it alike, also
in different pieces, so each walks it in an order that follows from the positions alone.

A face of four corners is never split, since a fixed shape, which has a table, may share it.
"""

from __future__ import annotations

from typing import Any

from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import arange, empty
from tack.dataset.ops.classify import ABOVE, BELOW
from tack.dataset.ops.cutting.crossings import Signs
from tack.dataset.ops.ear_clipping import triangulate_polygons
from tack.dataset.ops.sides import Sides, sides_where
from tack.dataset.ops.winding import wound_outward
from tack.dataset.topology.links import transposed
from tack.dataset.topology.lists import Packed, even_lists
from tack.dataset.topology.parts import Parts
from tack.dataset.views.vectors import unit
from tack.lang.decorators import device_class, func
from tack.lang.types import u8
from tack.runtime.kernel import kernel


def unambiguous_faces(signs: Signs, faces: Parts, cells: Array) -> Any:
    """The faces of these cells, with triangles in place of any that is ambiguous."""
    context = signs.points, signs.mesh.nodes
    if signs.mesh.topology._shells is None or not _any_is_ambiguous(context, faces, cells):
        return faces
    whole, split = (sides_where(test, context, faces, cells) for test in (_is_plain, _is_ambiguous))
    return _SplitFaces(whole, split, signs.mesh.nodes)


@device_class
class _SplitFaces:
    """Like `Parts`. A cell has the faces that stay whole, and then the others' triangles."""

    def __init__(self, whole: Sides, split: Sides, positions: Any) -> None:
        rings, is_reversed = split.packed(), empty(len(split), u8, device=split.device)
        _list_in_order(split, positions, rings, is_reversed)
        numbers = arange(len(split), dtype=split.cells.dtype, device=split.device)
        block = wound_outward(triangulate_polygons(rings, numbers, positions), is_reversed)
        self.whole, self.triangles = whole, block.rows
        self.whole_of, self.triangles_of = (
            transposed(even_lists(cells, 1), len(whole.parts.points))
            for cells in (whole.cells, take(split.cells, block.parents))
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
def _is_ambiguous(context: Any, faces: Parts, c: int, k: int) -> Any:
    """It must have a corner over the level, so that a clip cuts the cells on both its sides."""
    (signs, positions), size = context, faces.size(c, k)
    crossings = classes = 0
    for j in range(size if size > 4 else 0):
        here, before = (signs[faces.point(c, k, n)] for n in (j, j - 1 if j else size - 1))
        crossings += (here == BELOW) != (before == BELOW)
        classes |= here
    return crossings > 2 and classes & ABOVE != 0 and _is_concave(positions, faces, c, k)


@func
def _is_plain(context: Any, faces: Parts, c: int, k: int) -> Any:
    return not _is_ambiguous(context, faces, c, k)


@func
def _is_concave(positions: Array, faces: Parts, c: int, k: int) -> Any:
    """Whether some corner turns against the others, by more than rounding could make it."""
    size, (first, step) = faces.size(c, k), _walk(positions, faces, c, k)
    normal = positions.dtype(0)
    # The first corner that turns gives the normal.
    for j in range(size):
        p, q, r = (
            positions[faces.point(c, k, (first + (j + n) * step) % size)] for n in (-1, 0, 1)
        )
        turn = unit(q - p).cross(unit(r - q))
        if normal.dot(turn) < -1e-3:
            return True
        if all(normal == 0) and turn.norm() > 1e-3:
            normal = turn.normalized()
    return False


@func
def _walk(positions: Array, faces: Parts, c: int, k: int) -> tuple[int, int]:
    """A face's lowest corner, and the step from there to the lower of its neighbours: 1 or -1."""
    size, first = faces.size(c, k), 0
    for j in range(1, size):
        if _is_lower(positions[faces.point(c, k, j)], positions[faces.point(c, k, first)]):
            first = j
    before, after = (positions[faces.point(c, k, (first + n) % size)] for n in (-1, 1))
    return first, -1 if _is_lower(before, after) else 1


@func
def _is_lower(p: Any, q: Any) -> Any:
    return p.x < q.x if p.x != q.x else p.y < q.y if p.y != q.y else p.z < q.z


@kernel(lanes=1)
def _any_is_ambiguous(context: Any, faces: Parts, cells: Array) -> int:
    found = 0
    for i in range(len(cells)):
        for k in range(faces.count(cells[i])):
            found = max(found, _is_ambiguous(context, faces, cells[i], k))
    return found


@kernel(lanes=1)
def _list_in_order(sides: Sides, positions: Array, rings: Packed, is_reversed: Array) -> None:
    for i in range(len(sides)):
        first, step = _walk(positions, sides.parts, sides.cells[i], sides.places[i])
        for j in range(sides.count(i)):
            rings.flat[rings.start(i) + j] = sides.item(i, (first + j * step) % sides.count(i))
        is_reversed[i] = step < 0
