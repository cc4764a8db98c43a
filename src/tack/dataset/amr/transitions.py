"""The leaves that touch finer ones, as polyhedra or polygons that have those cells' points too."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, empty, func, kernel, vec2, vec3
from tack.algorithms import HashSet
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, append, reserve, scatter
from tack.dataset.amr.boxes import Lattice
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import TRANSITION, Leaves
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.selection import listed_leaves
from tack.dataset.amr.values import BoxValues
from tack.dataset.topology.polyhedra import MAX_CORNERS
from tack.lang.types import i64, u16


class Transitions(NamedTuple):
    """Each array of starts has one more item, at which the last run ends.

    Attributes:
        cells: Their places.
        points: Offsets among the packed points, in a run for each cell. A polygon's are in turn.
        corners: For each face, a run of numbers among its cell's points. A polygon has one face.
    """

    cells: Array
    point_starts: Array
    points: Array
    face_starts: Array
    corner_starts: Array
    corners: Array


def transitions_of(leaves: Leaves) -> Transitions | None:
    boxes, cells = leaves.boxes, listed_leaves(leaves, TRANSITION, TRANSITION)
    if not len(cells):
        return None
    packing = packing_of(boxes, "points")
    types: list[Any] = [i64, i64, id_type(packing.size), vec2(i64)]
    operands = cells, boxes.index, boxes.lattice, packing.over(leaves.flags.flat)
    face_starts, corner_starts, offsets, keys = scatter(_trace, len(cells), types, *operands)
    distinct = HashSet(keys)
    point_starts = empty(len(cells) + 1, i64, device=boxes.device)
    corners = empty(len(keys), u16, device=boxes.device)
    points = take(offsets, distinct.firsts)
    made = Transitions(cells, point_starts, points, face_starts, corner_starts, corners)
    if (most := _number_corners(made, distinct.numbers)) > MAX_CORNERS:
        raise ValueError(
            f"a cell touches cells that are so much finer that its faces have {most:,} corners, "
            f"and the limit is {MAX_CORNERS:,}: add boxes of the levels between"
        )
    return made


@func
def _unit(axis: int) -> Any:
    return [i64(a == axis % 3) for a in range(3)]


@func
def _trace(
    n: int, cells: Array, index: BoxIndex, lattice: Lattice, packed: BoxValues, *streams: Stream
) -> None:
    """Each side of a cell becomes the faces of the finer leaves beyond it, wound outward."""
    face_starts, corner_starts, offsets, keys = streams
    box, thick = cells[n][0], vec3(*index.thick)
    level, is_solid = index.levels[box], thick.sum() == 3
    if n == 0:
        append(face_starts, 0)
        append(corner_starts, 0)
    for face in range(6 if is_solid else 1):
        axis, side = face >> 1, face & 1
        if not is_solid:
            axis = 0 if not thick.x else 1 if not thick.y else 2
        # A pixel in the plane of x and z turns from x to z.
        turns = side if is_solid else axis != 1
        normal, u, v = _unit(axis), _unit(axis + 2 - turns), _unit(axis + 1 + turns)
        corner, depth = index.point(cells[n]) + side * normal * index.scale(box), level
        while True:
            holder = index.find(corner - (1 - side) * normal, box) if is_solid else box
            holder = holder if holder >= 0 and index.levels[holder] > level else box
            depth = max(depth, index.levels[holder])
            size, point = index.scales[depth], corner
            for edge in range(4):
                along = (v if edge & 1 else u) * (-1 if edge & 2 else 1)
                left = size.dot(abs(along))
                while left:
                    finest, step = _next_point(index, point, along, holder, left)
                    append(offsets, packed.offset(index.place(finest, point)))
                    append(keys, [i64(n), lattice.global_id(point)])
                    point, left = point + step * along, left - step
            append(corner_starts, reserve(offsets, 0))
            corner, depth = _next_face(index, corner, u, v, depth, level)
            if depth == level:
                break
    append(face_starts, reserve(corner_starts, 0) - 1)


@func
def _next_point(index: BoxIndex, point: Any, along: Any, box: int, most: int) -> tuple[Any, Any]:
    """The finest of the boxes around the edge ahead of a point, and how far its cell reaches."""
    finest = box
    for c in range(8 if index.levels[box] < len(index.scales) - 1 else 0):
        behind = index.corner(c)
        if behind.dot(abs(along)) == (along.sum() < 0) and behind.dot([1, 2, 4]) == c:
            other = index.find(point - behind, box)
            if other >= 0 and index.levels[other] > index.levels[finest]:
                finest = other
    size = index.scale(finest).dot(abs(along))
    return finest, min(most, size - point.dot(along) % size)


@func
def _next_face(index: BoxIndex, corner: Any, u: Any, v: Any, depth: int, level: int) -> Any:
    """The next face within the same coarser one, or else the face after that coarser one."""
    while depth > level:
        size, whole = index.scales[depth], index.scales[depth - 1]
        within = corner % whole
        if (within + size - whole).dot(u) < 0:
            return corner + u * size, depth
        if (within + size - whole).dot(v) < 0:
            return corner - u * within + v * size, depth
        corner, depth = corner - (u + v) * within, depth - 1
    return corner, depth


@kernel(lanes=1)
def _number_corners(made: Transitions, numbers: Array) -> int:
    """Give the most corners in one cell's faces."""
    most = i64(0)
    for n in range(len(made.cells)):
        start, stop = (made.corner_starts[made.face_starts[n + end]] for end in (0, 1))
        made.point_starts[n] = numbers[start]
        for m in range(start, stop):
            made.corners[m] = numbers[m] - numbers[start]
        if n == 0:
            made.point_starts[len(made.cells)] = len(made.points)
        most = max(most, stop - start)
    return most  # type: ignore[no-any-return]
