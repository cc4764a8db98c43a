"""A cell's faces, edges or nodes, as kernels see them: each is a row of the cell's corners.

Each kind of shape has a class that answers `count`, `size` and `corner`. `sub_entities` picks one,
or combines several for a mixed mesh.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tack import Array, Device, array, device_class, empty, func, kernel
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import POLYGON, POLYHEDRON, POLYLINE, SHAPES, Shape
from tack.dataset.shapes.reference import SubEntity
from tack.dataset.shapes.tables import with_tables
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.ragged import CSR, PermutedRows, RaggedArray, even_offsets, fixed_rows
from tack.lang.types import ScalarType, i64, u8, u64

if TYPE_CHECKING:
    from tack.dataset.topology.base import Topology


@device_class
class SubEntities:
    """The faces, edges or nodes of each cell in `points`.

    Attributes:
        COUNT: How many sub-entities every cell has, or None if that varies.
    """

    COUNT: ClassVar[int | None] = None

    def __init__(self, points: RaggedArray) -> None:
        self.points = points

    @func
    def count(self, c: int) -> int:
        raise NotImplementedError

    @func
    def size(self, c: int, k: int) -> int:
        """The number of corners of sub-entity `k`."""
        return 2

    @func
    def corner(self, c: int, k: int, j: int) -> int:
        """Which of the cell's corners is corner `j` of sub-entity `k`."""
        raise NotImplementedError

    @func
    def point(self, c: int, k: int, j: int) -> Any:
        return self.points.item(c, self.corner(c, k, j))

    @func
    def signature(self, c: int, k: int, renamed: AnyArray | None = None) -> tuple[Any, Any]:
        """A sub-entity's lowest point id, and a 64-bit hash of its points in any order.

        A repeated point counts once, so a collapsed quad is the triangle that it looks like.
        `renamed` maps the ids first.
        """
        size = self.size(c, k)
        lowest = previous = _renamed(self.point(c, k, size - 1), renamed)
        total = u64(0)
        for j in range(size):
            point = _renamed(self.point(c, k, j), renamed)
            total += hash64(point) if point != previous else 0
            lowest, previous = min(lowest, point), point
        return lowest, total

    def most(self) -> int:
        """The most sub-entities that a cell has."""
        return _most(self) if self.COUNT is None else self.COUNT

    def offsets(self) -> tuple[Any, int]:
        """Where each cell's sub-entities start among all, and their total."""
        cells = len(self.points)
        if self.COUNT:
            return even_offsets(cells, self.COUNT, self.points), cells * self.COUNT
        counts = new_counts(cells, self.points.device)
        _count(self, counts)
        return to_offsets(counts)

    def new_rows(self, dtype: ScalarType) -> CSR:
        """Room for an id for each sub-entity of each cell."""
        offsets, total = self.offsets()
        values = empty(total, dtype, device=self.points.device)
        return fixed_rows(values, self.COUNT) if self.COUNT else CSR(offsets, values)


@func
def _renamed(point: int, names: AnyArray | None) -> Any:
    return point if names is None else names[point]


@func
def hash64(point: int) -> Any:
    bits = (u64(point) + 1) * 0x9E37_79B9_7F4A_7C15
    bits = (bits ^ bits >> 29) * 0xBF58_476D_1CE4_E5B9
    return bits ^ bits >> 32


class FixedSubEntities(SubEntities):
    """The sub-entities of one fixed shape. `MIDDLES` has their parametric middles."""

    COUNT: ClassVar[int]
    SIZES: ClassVar[Any]
    CORNERS: ClassVar[Any]
    MIDDLES: ClassVar[Any]

    @func
    def count(self, c: int) -> int:
        return self.COUNT

    @func
    def size(self, c: int, k: int) -> Any:
        return self.SIZES[0] if self.SIZES.min() == self.SIZES.max() else self.SIZES[k]

    @func
    def corner(self, c: int, k: int, j: int) -> Any:
        return self.CORNERS[k * (len(self.CORNERS) // len(self.SIZES)) + j]

    @func
    def rings(self, c: int) -> Any:
        """Each sub-entity's point ids, as a tuple of vectors."""
        ids = self.points.row(c, self.CORNERS.max() + 1)
        return tuple(
            [ids[self.corner(c, k, j)] for j in range(self.SIZES[k])] for k in range(self.COUNT)
        )


class WholeCells(SubEntities):
    """Each cell as its one sub-entity."""

    COUNT = 1

    @func
    def count(self, c: int) -> int:
        return 1

    @func
    def size(self, c: int, k: int) -> int:
        return self.points.count(c)

    @func
    def corner(self, c: int, k: int, j: int) -> int:
        return j


class _Ring(SubEntities):
    """A polygon's sides."""

    @func
    def count(self, c: int) -> int:
        return self.points.count(c)

    @func
    def corner(self, c: int, k: int, j: int) -> int:
        return 0 if k + j == self.count(c) else k + j


class _Chain(SubEntities):
    """A polyline's segments."""

    @func
    def count(self, c: int) -> int:
        return self.points.count(c) - 1

    @func
    def corner(self, c: int, k: int, j: int) -> int:
        return k + j


class _Ends(SubEntities):
    """A polyline's two ends."""

    COUNT = 2

    @func
    def count(self, c: int) -> int:
        return 2

    @func
    def size(self, c: int, k: int) -> int:
        return 1

    @func
    def corner(self, c: int, k: int, j: int) -> int:
        return k * (self.points.count(c) - 1)


class ListedSubEntities(SubEntities):
    """Polyhedra's faces or edges. Cell `c` has rows `starts[c]:starts[c + 1]` of `corners`."""

    def __init__(self, points: RaggedArray, starts: AnyArray, corners: CSR) -> None:
        super().__init__(points)
        self.starts, self.corners = starts, corners

    @func
    def count(self, c: int) -> Any:
        return i64(self.starts[c + 1] - self.starts[c])

    @func
    def size(self, c: int, k: int) -> int:
        return self.corners.count(self.starts[c] + k)

    @func
    def corner(self, c: int, k: int, j: int) -> Any:
        return i64(self.corners.item(self.starts[c] + k, j))


class PermutedSubEntities(SubEntities):
    """The sub-entities of some cells, by the cells' places in a list."""

    def __init__(self, entities: SubEntities, cells: Array) -> None:
        super().__init__(PermutedRows(entities.points, cells))
        self.entities, self.cells = entities, cells

    @func
    def count(self, c: int) -> int:
        return self.entities.count(self.cells[c])

    @func
    def size(self, c: int, k: int) -> int:
        return self.entities.size(self.cells[c], k)

    @func
    def corner(self, c: int, k: int, j: int) -> int:
        return self.entities.corner(self.cells[c], k, j)


class _MixedSubEntities(SubEntities):
    """The sub-entities of any cell, by its type code. One table serves all the fixed shapes.

    Attributes:
        table: For each code and sub-entity: the cell's count, the entity's size, and its corners.
        others: Pairs of a code and its `SubEntities`, for the shapes that are not fixed.
    """

    def __init__(self, topology: Topology, table: Array, others: tuple[Any, ...]) -> None:
        super().__init__(topology.cell_points)
        self.types, self.table, self.others = topology.types, table, others

    @func
    def count(self, c: int) -> Any:
        for code, entities in self.others:
            if self.types[c] == code:
                return entities.count(c)
        return i64(self.table[self.types[c], 0, 0])

    @func
    def size(self, c: int, k: int) -> Any:
        for code, entities in self.others:
            if self.types[c] == code:
                return entities.size(c, k)
        return i64(self.table[self.types[c], k, 1])

    @func
    def corner(self, c: int, k: int, j: int) -> Any:
        for code, entities in self.others:
            if self.types[c] == code:
                return entities.corner(c, k, j)
        return i64(self.table[self.types[c], k, 2 + j])


def sub_entities(topology: Topology, kind: str, shape: Shape | None = None) -> SubEntities:
    """The sub-entities of the cells of one shape, or by default of them all.

    `kind` is "faces", "edges" or "polygons", or for fixed shapes any such attribute of `Shape`.
    """
    shape, dimension = shape or topology.shape, topology.dimension
    if shape is None:
        variable = (s for s in topology.shapes if not s.is_fixed and _has(s, kind, dimension))
        others = tuple((s.code, sub_entities(topology, kind, s)) for s in variable)
        return _MixedSubEntities(topology, _table(kind, dimension, topology.device), others)
    if shape.is_fixed or not _has(shape, kind, dimension):
        return _fixed_class(shape, _listed(shape, kind, dimension), kind)(topology.cell_points)
    if shape is POLYHEDRON:
        return topology.polyhedron_entities(kind)
    classes: dict[Shape, type[SubEntities]] = {
        POLYGON: WholeCells if kind == "polygons" else _Ring,
        POLYLINE: _Ends if kind == "faces" else _Chain,
    }
    return classes[shape](topology.cell_points)


def _has(shape: Shape, kind: str, dimension: int) -> bool:
    """Faces belong to the cells of the highest dimension."""
    return shape.dimension >= {"faces": dimension, "polygons": 2}.get(kind, 0)


def _listed(shape: Shape, kind: str, dimension: int) -> tuple[SubEntity, ...]:
    return getattr(shape, kind) if shape.is_fixed and _has(shape, kind, dimension) else ()


@functools.cache
def _fixed_class(
    shape: Shape, entities: tuple[SubEntity, ...], kind: str
) -> type[FixedSubEntities]:
    # A kernel that indexes the tables must compile even where it would loop over no row.
    rows = entities or ((0,),)
    width = max(map(len, rows))
    return with_tables(
        FixedSubEntities,
        f"{len(entities)} {kind} of {shape}",
        COUNT=len(entities),
        SIZES=[len(row) for row in rows],
        CORNERS=[corner for row in rows for corner in (row * width)[:width]],
        MIDDLES=[(*shape.middle(row), 0.0, 0.0, 0.0)[:3] for row in entities] or [(0.0,) * 3],
    )


@functools.cache
def _table(kind: str, dimension: int, device: Device) -> Array:
    table = np.zeros((max(SHAPES) + 1, 27, 10), np.uint8)
    for code, shape in SHAPES.items():
        entities = _listed(shape, kind, dimension)
        for k, row in enumerate(entities):
            table[code, k, : 2 + len(row)] = len(entities), len(row), *row
    return array(table, u8, device=device)


@kernel
def _count(entities: SubEntities, counts: Array) -> None:
    for c in range(len(entities.points)):
        counts[c] = entities.count(c)


@kernel
def _most(entities: SubEntities) -> int:
    most = 0
    for c in range(len(entities.points)):
        most = max(most, entities.count(c))
    return most
