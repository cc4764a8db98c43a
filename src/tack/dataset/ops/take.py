"""Making a dataset of some cells, or of some of their faces, with no unused points."""

from __future__ import annotations

from typing import Any

from tack.algorithms import exclusive_scan
from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.origins import Origins, Relation, Taken
from tack.dataset.fields.sets import flagged, mask_of_rows
from tack.dataset.shapes import LINE, POLYGON, QUAD, TRIANGLE, VERTEX, Shape
from tack.dataset.topology.ids import id_type
from tack.dataset.topology.lists import Chosen, Lists, Packed, even_lists, ranges
from tack.dataset.topology.parts import ListedParts, Parts, parts_of
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.types import i64, u8
from tack.runtime.kernel import kernel

_FACE_SHAPES = (VERTEX, LINE, TRIANGLE, QUAD, POLYGON)
_FACE_CODES = constant(tuple(shape.code for shape in _FACE_SHAPES))


def take_cells(cargo: Cargo, ids: Any) -> DataSet:
    """These cells, in this order."""
    data, topology = cargo.data, cargo.data.topology
    cells, points = _compacted(Chosen(topology.cell_points, ids), topology.shape, data.num_points)
    shells = topology._shells
    taken = UnstructuredTopology._trusted(
        topology.shape or take(topology.types, ids),
        cells,
        len(points),
        None if shells is None else take_shells(shells, ids),
    )
    return cargo.onto(taken, Origins(Taken(points), ids, Relation.WHOLE))


def take_shells(shells: ListedParts, ids: Any) -> tuple[Any, Packed]:
    faces = Chosen(ranges(shells.starts, len(shells.corners)), ids).packed()
    return faces.offsets, Chosen(shells.corners, faces.values).packed()


def take_sides(cargo: Cargo, cells: Array, sides: Array) -> DataSet:
    """For each `i`, face `sides[i]` of the cell `cells[i]`, as that cell winds it."""
    data, topology = cargo.data, cargo.data.topology
    rows = _Sides(parts_of(topology, "faces"), cells, sides)
    sizes = {len(face) for shape in topology.shapes for face in shape.faces or [()]}
    types: Any = _FACE_SHAPES[min(sizes) - 1] if len(sizes) == 1 and min(sizes) else None
    faces, points = _compacted(rows, types, data.num_points)
    if types is None:
        types = empty(len(faces), u8, device=data.device)
        _face_types(faces, types)
    taken = UnstructuredTopology._trusted(types, faces, len(points))
    return cargo.onto(taken, Origins(Taken(points), cells, Relation.REARRANGED, sides))


def take_faces(cargo: Cargo, ids: Array) -> DataSet:
    """These faces, as their sides 0 wind them."""
    topology = cargo.data.topology
    cells, sides = (empty(len(ids), id_type(topology.num_cells), device=ids.device) for _ in "ck")
    _first_sides(topology._faces, ids, cells, sides)
    return take_sides(cargo, cells, sides)


def _compacted(rows: Lists, shape: Shape | None, num_points: int) -> tuple[Packed, Array]:
    """The rows with their points renumbered, and the old id of each new point."""
    is_used, device = mask_of_rows(rows, None, num_points), rows.device
    type = i64 if rows.dtype is i64 else id_type(num_points)
    numbers = exclusive_scan(is_used, out=empty(num_points, type, device=device))[0]
    if shape and shape.is_fixed:
        width = len(shape.corners)
        out = even_lists(empty(len(rows) * width, type, device=device), width)
    else:
        offsets = rows.offsets
        out = Packed(offsets, empty(offsets[-1], type, device=device))
    _renumber(rows, numbers, out)
    return out, flagged(is_used)


class _Sides(Lists):
    def __init__(self, parts: Parts, cells: Array, sides: Array) -> None:
        self.parts, self.cells, self.sides = parts, cells, sides
        self.dtype, self.device = parts.points.dtype, cells.device

    @func
    def __len__(self) -> int:
        return len(self.cells)

    @func
    def count(self, i: int) -> int:
        return self.parts.size(self.cells[i], self.sides[i])

    @func
    def item(self, i: int, j: int) -> Any:
        return self.parts.point(self.cells[i], self.sides[i], j)


@kernel(lanes=1)
def _renumber(rows: Lists, numbers: Array, out: Packed) -> None:
    for i in range(len(out)):
        for j in range(out.count(i)):
            out.flat[out.start(i) + j] = numbers[rows.item(i, j)]


@kernel
def _face_types(faces: Packed, types: Array) -> None:
    for f in range(len(types)):
        types[f] = _FACE_CODES[min(faces.count(f), len(_FACE_CODES)) - 1]


@kernel(lanes=1)
def _first_sides(faces: Any, ids: Array, cells: Array, sides: Array) -> None:
    for i in range(len(ids)):
        cells[i], sides[i] = faces.side(ids[i], 0)
