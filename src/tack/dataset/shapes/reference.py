"""The reference cells, with VTK's type codes, corner order and parametric coordinates.

A shape is its corners and its faces. Its edges, its quadratic nodes and its bases follow from them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

SubEntity: TypeAlias = tuple[int, ...]
"""A face, an edge or another sub-entity of a cell, as the numbers of its corners."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A kind of cell.

    Attributes:
        corners: Each corner's parametric coordinates. Empty if the number of corners varies.
        faces: What bounds the cell: a solid's polygons, each anticlockwise as seen from outside,
            a flat shape's sides in turn, and a line's ends.
        apex: The corner into which a cube's top collapses, for the pyramid.
    """

    name: str
    code: int
    dimension: int
    corners: tuple[tuple[int, ...], ...] = ()
    faces: tuple[SubEntity, ...] = ()
    apex: int | None = None

    @property
    def is_fixed(self) -> bool:
        """Whether every cell of this shape has the same number of corners."""
        return bool(self.corners)

    @property
    def simplex_axes(self) -> int:
        """How many of the first parametric coordinates sum to at most 1."""
        sums = (
            [sum(corner[: axis + 1]) for corner in self.corners] for axis in range(self.dimension)
        )
        return sum(max(each) <= 1 for each in sums)

    @property
    def axis_ends(self) -> SubEntity:
        """The corner that each parametric axis leads to from corner 0."""
        axes = range(self.dimension)
        return tuple(self.corners.index(tuple(int(a == b) for b in axes)) for a in axes)

    @property
    def whole(self) -> SubEntity:
        """All the corners. A flat shape's come in turn around it."""
        if self.dimension == 2:
            return tuple(first for first, _ in self.faces)
        return tuple(range(len(self.corners)))

    @cached_property
    def edges(self) -> tuple[SubEntity, ...]:
        """The edges, each from its lower corner: around the base, around the top, and upward."""
        if self.dimension < 3:
            sides = self.faces if self.dimension == 2 else [(0, 1)] * self.dimension
            return tuple(tuple(sorted(side)) for side in sides)

        def place(edge: SubEntity) -> tuple[bool, int, SubEntity]:
            a, b = edge
            rises = self.corners[a][2] != self.corners[b][2]
            return rises, a if rises or b == a + 1 else b, edge

        edges = {tuple(sorted(side)) for face in self.faces for side in sides_of(face)}
        return tuple(sorted(edges, key=place))

    @property
    def polygons(self) -> tuple[SubEntity, ...]:
        """The faces of a solid, or a flat shape itself."""
        return self.faces if self.dimension == 3 else (self.whole,) * (self.dimension == 2)

    @cached_property
    def triangles(self) -> tuple[SubEntity, ...]:
        """The `polygons` that have three corners."""
        return tuple(polygon for polygon in self.polygons if len(polygon) == 3)

    @cached_property
    def quads(self) -> tuple[SubEntity, ...]:
        """The `polygons` that have four corners."""
        return tuple(polygon for polygon in self.polygons if len(polygon) == 4)

    @property
    def interiors(self) -> tuple[SubEntity, ...]:
        """The cell itself, if it is a cube, which alone has a quadratic node inside."""
        return (self.whole,) if len(self.corners) == 8 else ()

    @property
    def vertices(self) -> tuple[SubEntity, ...]:
        """Each corner as a sub-entity."""
        return tuple((corner,) for corner in range(len(self.corners)))

    @property
    def nodes(self) -> tuple[SubEntity, ...]:
        """The sub-entities that have a quadratic node in their middle, in VTK's order."""
        return self.vertices + self.edges + self.quads + self.interiors

    def middle(self, entity: SubEntity) -> tuple[float, ...]:
        """The parametric point that a linear cell maps to the mean of these corners."""
        # An apex has no place of its own along the axes that collapse into it.
        placed = [corner for corner in entity if corner != self.apex] or entity
        return tuple(
            _mean([self.corners[corner][axis] for corner in (placed if axis < 2 else entity)])
            for axis in range(self.dimension)
        )

    @cached_property
    def mirror(self) -> SubEntity:
        """The order of the corners that turns a solid inside out, or another shape around."""
        if self.dimension < 2:
            return self.whole[::-1]
        return tuple(self.corners.index((y, x, *rest)) for x, y, *rest in self.corners)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


def sides_of(face: SubEntity) -> list[tuple[int, int]]:
    """Each corner of a polygon with the next."""
    return list(zip(face, face[1:] + face[:1], strict=True))


def _mean(numbers: Sequence[int]) -> float:
    return sum(numbers) / len(numbers)


def _layer(flat: Shape, z: int) -> tuple[tuple[int, ...], ...]:
    return tuple((x, y, z) for x, y in flat.corners)


VERTEX = Shape("vertex", 1, 0, ((),))
LINE = Shape("line", 3, 1, ((0,), (1,)), faces=((0,), (1,)))
TRIANGLE = Shape("triangle", 5, 2, ((0, 0), (1, 0), (0, 1)), tuple(sides_of((0, 1, 2))))
PIXEL = Shape("pixel", 8, 2, ((0, 0), (1, 0), (0, 1), (1, 1)), tuple(sides_of((0, 1, 3, 2))))
QUAD = Shape("quad", 9, 2, ((0, 0), (1, 0), (1, 1), (0, 1)), tuple(sides_of((0, 1, 2, 3))))
TETRAHEDRON = Shape(
    "tetrahedron",
    10,
    3,
    (*_layer(TRIANGLE, 0), (0, 0, 1)),
    faces=((0, 1, 3), (1, 2, 3), (2, 0, 3), (0, 2, 1)),
)
VOXEL = Shape(
    "voxel",
    11,
    3,
    _layer(PIXEL, 0) + _layer(PIXEL, 1),
    faces=((0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6)),
)
HEXAHEDRON = Shape(
    "hexahedron",
    12,
    3,
    _layer(QUAD, 0) + _layer(QUAD, 1),
    faces=((0, 4, 7, 3), (1, 2, 6, 5), (0, 1, 5, 4), (3, 7, 6, 2), (0, 3, 2, 1), (4, 5, 6, 7)),
)
WEDGE = Shape(
    "wedge",
    13,
    3,
    _layer(TRIANGLE, 0) + _layer(TRIANGLE, 1),
    faces=((0, 2, 1), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)),
)
PYRAMID = Shape(
    "pyramid",
    14,
    3,
    (*_layer(QUAD, 0), (0, 0, 1)),
    faces=((0, 3, 2, 1), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)),
    apex=4,
)
POLYLINE = Shape("polyline", 4, 1)
POLYGON = Shape("polygon", 7, 2)
POLYHEDRON = Shape("polyhedron", 42, 3)

SHAPES = {
    shape.code: shape
    for shape in (
        *(VERTEX, LINE, POLYLINE, TRIANGLE, POLYGON, PIXEL, QUAD),
        *(TETRAHEDRON, VOXEL, HEXAHEDRON, WEDGE, PYRAMID, POLYHEDRON),
    )
}
