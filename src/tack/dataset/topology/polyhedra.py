"""Polyhedra's faces: checking them, winding them alike, and finding their edges.

Faces are kept as the numbers of their cell's corners, as a fixed shape's are, so renumbering the
points does not change them.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, constant, empty, func, kernel
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream, reserve
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import POLYHEDRON
from tack.dataset.topology.checks import check_offsets
from tack.dataset.topology.ids import as_ids
from tack.dataset.topology.ragged import CSR, FixedRows
from tack.dataset.topology.sub_entities import ListedSubEntities, SubEntities, hash64
from tack.lang.types import i64, u16, u64

MAX_CORNERS = constant(60_000)
"""The most corners in all of one polyhedron's faces. Winding the faces takes the square of this."""

_CODE = constant(POLYHEDRON.code)
_FAULTS = (
    "is not a polyhedron, but has faces in `polyhedra`",
    "is a polyhedron, but has no faces in `polyhedra`",
    f"is a polyhedron with over {MAX_CORNERS:,} corners in its faces, which is the limit",
    "is a polyhedron with a face of fewer than 3 points",
    "is a polyhedron with a face whose points are not all among its own",
    "is an open polyhedron: an edge of one of its faces belongs to no other",
    "is a polyhedron whose faces cannot all be wound the same way",
)
_STRAY_FACES, _NO_FACES, _TOO_LARGE, _SHORT_FACE, _FOREIGN_POINT, _OPEN, _ONE_SIDED = map(
    constant, range(len(_FAULTS))
)
_SOUND, _MISWOUND = constant(-1), constant(len(_FAULTS))
_KINDS = constant(_MISWOUND + 1)
"""A fault is reported as its cell times this, plus its place in `_FAULTS`."""


class Polyhedra(NamedTuple):
    """The faces of a mesh's polyhedra. A face that two share is listed by each.

    Attributes:
        cell_offsets: Cell `c` has the faces from `cell_offsets[c]` up to `cell_offsets[c + 1]`.
            Cells of other shapes have none.
        face_offsets: Where each face's points start in `face_points`, and where the last ends.
        face_points: Point ids, in turn around each face.
    """

    cell_offsets: Any
    face_offsets: Any
    face_points: Any


def from_nested(cells: Sequence[Any], types: Any) -> Polyhedra:
    """`Polyhedra` from a list of faces for each polyhedron, in the order of the cells."""
    is_polyhedron = np.asarray(types) == POLYHEDRON.code
    if len(cells) != is_polyhedron.sum():
        raise ValueError(
            f"polyhedra has the faces of {len(cells)} cells, "
            f"but {is_polyhedron.sum()} cells are polyhedra"
        )
    counts = np.zeros(len(is_polyhedron) + 1, int)
    try:
        counts[1:][is_polyhedron] = [len(cell) for cell in cells]
        faces = [face for cell in cells for face in cell]
        face_offsets = np.cumsum([0, *map(len, faces)])
    except TypeError:
        raise TypeError("each polyhedron is a list of faces, and each face a list of ids") from None
    return Polyhedra(counts.cumsum(), face_offsets, list(itertools.chain.from_iterable(faces)))


def checked_faces(given: Polyhedra, types: AnyArray, points: CSR) -> ListedSubEntities:
    """Closed polyhedra, each with all its faces wound as its first is."""
    cells, device = len(types), points.device
    starts, offsets, ids = (as_ids(*named, device) for named in given._asdict().items())
    check_offsets("face_offsets", offsets, max(len(offsets) - 1, 0), len(ids), "face")
    check_offsets("cell_offsets", starts, cells, len(offsets) - 1, "cell")
    faces = ListedSubEntities(points, starts, CSR(offsets, empty(len(ids), u16, device=device)))
    fault, miswound = _localize(types, faces, ids)
    if miswound and fault == cells * _KINDS:
        fault = _rewind(faces, empty(len(offsets) - 1, u16, device=device))
    if fault < cells * _KINDS:
        raise ValueError(f"cell {fault // _KINDS} {_FAULTS[fault % _KINDS]}")
    return faces


def with_point_ids(faces: ListedSubEntities) -> Polyhedra:
    ids = empty(len(faces.corners.values), faces.points.dtype, device=faces.points.device)
    _globalize(faces, ids)
    return Polyhedra(faces.starts, faces.corners.offsets, ids)


def edges_of(faces: ListedSubEntities) -> ListedSubEntities:
    """The faces have each edge once in each direction, so the rising ones are all of them."""
    dtypes = [id_type(len(faces.corners.values)), u16]
    starts, corners = scatter(_list_edges, len(faces.points), dtypes, faces)
    return ListedSubEntities(faces.points, starts, FixedRows(corners, 2))


@func
def side_of(faces: SubEntities, c: int, k: int, j: int) -> tuple[Any, Any]:
    """The corners at the ends of side `j` of a face."""
    return faces.corner(c, k, j), faces.corner(c, k, j + 1 if j + 1 < faces.size(c, k) else 0)


@kernel(lanes=1)
def _localize(types: Array, faces: ListedSubEntities, ids: Array) -> tuple[int, int]:
    """Fill in the corners. Give the first cell with a fault and which, and the miswound's count."""
    first, miswound = len(types) * _KINDS, 0
    for c in range(len(types)):
        fault = _localize_cell(types[c] == _CODE, faces, c, ids)
        miswound += fault == _MISWOUND
        if 0 <= fault < _MISWOUND:
            first = min(first, c * _KINDS + fault)
    return first, miswound


@func
def _localize_cell(is_polyhedron: bool, faces: ListedSubEntities, c: int, ids: Array) -> int:
    """The place in `_FAULTS` of what is wrong, or `_MISWOUND`, or `_SOUND`."""
    count, corners = faces.count(c), faces.corners
    if not (is_polyhedron and count):
        return _NO_FACES if is_polyhedron else _STRAY_FACES if count else _SOUND
    start, stop = corners.start(faces.starts[c]), corners.start(faces.starts[c + 1])
    if max(stop - start, faces.points.count(c)) > MAX_CORNERS:
        return _TOO_LARGE
    for k in range(count):
        if faces.size(c, k) < 3:
            return _SHORT_FACE
    for place in range(start, stop):
        corners.flat[place] = corner = faces.points.find(c, ids[place])
        if corner < 0:
            return _FOREIGN_POINT
    is_open, is_miswound = _judge(faces, c)
    return _OPEN if is_open else _MISWOUND if is_miswound else _SOUND


@func
def _judge(faces: ListedSubEntities, c: int) -> tuple[Any, Any]:
    """In a closed cell the edges' hashes cancel in pairs, and with their signs if it is wound."""
    unpaired = unbalanced = u64(0)
    for k in range(faces.count(c)):
        for j in range(faces.size(c, k)):
            a, b = side_of(faces, c, k, j)
            key = hash64(min(a, b) << 16 | max(a, b)) if a != b else 0
            unpaired ^= key
            unbalanced += key if a < b else -key
    return unpaired != 0, unbalanced != 0


@kernel(lanes=1)
def _rewind(faces: ListedSubEntities, queues: Array) -> int:
    first = len(faces.points) * _KINDS
    for c in range(len(faces.points)):
        if _judge(faces, c)[1]:
            _wind_alike(faces, c, queues)
            if _judge(faces, c)[1]:
                first = min(first, c * _KINDS + _ONE_SIDED)
    return first


@func
def _wind_alike(faces: ListedSubEntities, c: int, queues: Array) -> None:
    """Spread the first face's winding across edges. The queue holds the settled faces first."""
    start, count, settled = faces.starts[c], faces.count(c), i64(0)
    for k in range(count):
        queues[start + k] = k
    for head in range(count):
        settled = max(settled, head + 1)
        for place in range(settled, count):
            other = queues[start + place]
            direction = _shared_direction(faces, c, queues[start + head], other)
            if direction > 0:
                reverse_row(faces.corners, start + other)
            if direction:
                queues[start + place], queues[start + settled] = queues[start + settled], other
                settled += 1


@func
def _shared_direction(faces: ListedSubEntities, c: int, one: int, other: int) -> int:
    """1 if two faces run the same way along an edge, -1 if opposite ways, and 0 if along none."""
    for i in range(faces.size(c, one)):
        a, b = side_of(faces, c, one, i)
        for j in range(faces.size(c, other) if a != b else 0):
            side = side_of(faces, c, other, j)
            if side == (a, b) or side == (b, a):
                return 1 if side[0] == a else -1
    return 0


@func
def reverse_row(rows: CSR, i: int) -> None:
    """Turn a polygon around, keeping its first corner."""
    start, count, flat = rows.start(i), rows.count(i), rows.flat
    for j in range(1, (count + 1) // 2):
        flat[start + j], flat[start + count - j] = flat[start + count - j], flat[start + j]


@kernel(lanes=1)
def _globalize(faces: ListedSubEntities, ids: Array) -> None:
    for c in range(len(faces.points)):
        corners = faces.corners
        for place in range(corners.start(faces.starts[c]), corners.start(faces.starts[c + 1])):
            ids[place] = faces.points.item(c, corners.flat[place])


@func
def _list_edges(c: int, faces: SubEntities, starts: Stream, corners: Stream) -> None:
    if c == 0:
        append(starts, 0)
    for k in range(faces.count(c)):
        for j in range(faces.size(c, k)):
            a, b = side_of(faces, c, k, j)
            if a < b:
                append(corners, a)
                append(corners, b)
    append(starts, reserve(corners, 0) // 2)
