"""A mesh's faces and edges. Their points are not stored: a cell that has them knows them."""

from __future__ import annotations

from typing import Any, Self

from tack import Array, func, vec2
from tack.arrays.computed import ComputedArray
from tack.dataset.topology.links import transposed
from tack.dataset.topology.matching import match, side_code, split_code
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sub_entities import SubEntities


class Faces(RaggedArray):
    """Each face's points, as its side 0 winds them.

    Attributes:
        of_cells: Each cell's faces.
        sides: Each face's sides, in the order of their cells, as `side_code` writes them.
    """

    def __init__(
        self, entities: SubEntities, of_cells: RaggedArray, sides: RaggedArray, shift: int
    ) -> None:
        self.entities, self.of_cells, self.sides, self.shift = entities, of_cells, sides, shift
        self.dtype, self.device = entities.points.dtype, entities.points.device

    @classmethod
    def matched(cls, entities: SubEntities, num_points: int) -> Self:
        of_cells, pairs, shift, is_non_manifold = match(entities, num_points)
        sides = transposed(of_cells, len(pairs), shift) if is_non_manifold else _Pairs(pairs)
        return cls(entities, of_cells, sides, shift)

    @func
    def __len__(self) -> int:
        return len(self.sides)

    @func
    def side(self, f: int, s: int) -> tuple[Any, Any]:
        """The cell on a side of a face, and which of that cell's faces it is."""
        return split_code(self.sides.item(f, s), self.shift)

    @func
    def side_of(self, c: int, k: int) -> int:
        """The side of its face `k` that a cell is on."""
        return self.sides.find(self.of_cells.item(c, k), side_code(c, k, self.shift))

    @func
    def count(self, i: int) -> int:
        return self.entities.size(*self.side(i, 0))

    @func
    def item(self, i: int, j: int) -> Any:
        c, k = self.side(i, 0)
        return self.entities.point(c, k, j)


class _Pairs(RaggedArray):
    """Sides where no face has more than two."""

    def __init__(self, pairs: Array) -> None:
        self.pairs, self.dtype, self.device = pairs, pairs.dtype.scalar, pairs.device

    @func
    def __len__(self) -> int:
        return len(self.pairs)

    @func
    def count(self, i: int) -> int:
        return 1 if self.pairs[i][1] < 0 else 2

    @func
    def item(self, i: int, j: int) -> Any:
        return self.pairs[i][j]


class Edges(RaggedArray):
    """Each edge's two points, the lower id first. `of_cells` has each cell's edges."""

    def __init__(self, entities: SubEntities, num_points: int) -> None:
        self.entities = entities
        self.of_cells, self.sides, self.shift, _ = match(entities, num_points)
        self.dtype, self.device = entities.points.dtype, entities.points.device

    @func
    def __len__(self) -> int:
        return len(self.sides)

    @func
    def count(self, i: int) -> int:
        return 2

    @func
    def item(self, i: int, j: int) -> Any:
        c, k = split_code(self.sides[i][0], self.shift)
        a, b = self.entities.point(c, k, 0), self.entities.point(c, k, 1)
        return max(a, b) if j else min(a, b)


class FaceCells(ComputedArray):
    def __init__(self, faces: Faces) -> None:
        self.faces = faces
        super().__init__(len(faces), vec2(faces.of_cells.dtype), faces.device)

    @func
    def element(self, index: int) -> Any:
        second = self.faces.side(index, 1)[0] if self.faces.sides.count(index) > 1 else -1
        return self.dtype.scalar([self.faces.side(index, 0)[0], second])


class EdgePoints(ComputedArray):
    def __init__(self, edges: Edges) -> None:
        self.edges = edges
        super().__init__(len(edges), vec2(edges.dtype), edges.device)

    @func
    def element(self, index: int) -> Any:
        return self.edges.row(index, 2)
