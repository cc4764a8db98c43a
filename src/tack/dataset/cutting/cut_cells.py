"""The cells that a cut goes through, each with the level that it is cut at."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tack import Array, concat, device_class, func
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.algorithms.tiles import ceil_div
from tack.arrays.computed import AnyArray
from tack.dataset.cutting.levels import Intervals, Levels, Span
from tack.dataset.output.classify import WORD, append_set_bits, classify, classify_cells, passing
from tack.dataset.output.edges import merge_edges
from tack.dataset.output.origins import EdgeInterpolation, level_of
from tack.dataset.output.tables import ShapeTables
from tack.dataset.topology.groups import DIMENSIONS
from tack.dataset.topology.sub_entities import PermutedSubEntities, SubEntities, sub_entities
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i32
from tack.math import popcount


@device_class
class CutCells:
    """Pairs of a cell and a level, which kernels know by their index `i`.

    Attributes:
        cells: Each pair's cell.
        numbers: Each pair's level among the `levels`, or None if there is only one level.
    """

    def __init__(
        self,
        mesh: Mesh,
        values: AnyArray,
        levels: Levels,
        cells: Array,
        numbers: Array | None = None,
    ) -> None:
        self.mesh, self.values, self.levels = mesh, values, levels
        self.cells, self.numbers, self.types = cells, numbers, mesh.topology.types
        self.edge_type = levels.edge_type(mesh.topology.id_dtype)

    @classmethod
    def crossed(cls, mesh: Mesh, values: AnyArray, levels: Levels, span: Span) -> CutCells:
        """The cells with points under a level and points that reach it, level after level."""
        corners, intervals = mesh.topology.cell_points, Intervals(levels, values.device)
        classes = classify_cells(
            corners, classify(values, intervals.classify, dtype=intervals.dtype)
        )
        words, types = ceil_div(len(classes), WORD), [id_type(len(classes)), i32]
        count = words * len(levels.given)
        given = words, classes, intervals.masks, levels.outermost()
        cells, numbers, under, over = scatter(_select_pairs, count, [*types, i32, i32], *given)
        if intervals.are_exact:
            span.add(len(under), len(over))
        return cls(mesh, values, levels, cells, numbers)

    def chosen(self, pairs: Array) -> CutCells:
        numbers = None if self.numbers is None else take(self.numbers, pairs)
        return CutCells(self.mesh, self.values, self.levels, take(self.cells, pairs), numbers)

    def entities(self, kind: str) -> SubEntities:
        """The "faces" or "polygons" of each pair's cell."""
        return PermutedSubEntities(sub_entities(self.mesh.topology, kind), self.cells)

    def merged(self, edges: Sequence[Array]) -> tuple[EdgeInterpolation, Array]:
        """The crossings on some arrays of edges, and the number of each edge's crossing."""
        every, levels = edges[0] if len(edges) == 1 else concat(edges), self.levels
        return merge_edges(
            every, _fraction, levels, self.values, levels=levels.given, dtype=levels.precision
        )

    @func
    def __len__(self) -> int:
        return len(self.cells)

    @func
    def level(self, i: int) -> int:
        return 0 if self.numbers is None else self.numbers[i]

    @func
    def dimension(self, i: int) -> int:
        return DIMENSIONS[self.types[self.cells[i]]]  # type: ignore[no-any-return]

    @func
    def side(self, i: int, point: int) -> int:
        """The class of a point at a pair's level."""
        return self.levels.side(self.values[point], self.level(i))

    @func
    def edge(self, i: int, under: int, over: int) -> Any:
        """An edge for `merge_edges`."""
        return [under, over] if self.numbers is None else [under, over, self.numbers[i]]

    @func
    def case(self, i: int, tables: ShapeTables) -> tuple[int, bool]:
        """The case of a cell that has a table, and whether any of its corners is on the level."""
        c, k, corners, has_tie = self.cells[i], self.level(i), 0, False
        for j in range(tables.num_points(c)):
            value = self.values[tables.point_id(c, j)]
            corners |= self.levels.reaches(k, value) << (j & 31)
            has_tie |= self.levels.equals(k, value)
        return tables.case(c, corners), has_tie

    @func
    def lies_in_level(self, faces: SubEntities, i: int, k: int) -> bool:
        for j in range(faces.size(i, k)):
            if not self.levels.equals(self.level(i), self.values[faces.point(i, k, j)]):
                return False
        return True


@func
def _fraction(edge: Any, levels: Levels, values: Array) -> Any:
    return levels.fraction(level_of(edge), values[edge[0]], values[edge[1]])


@func
def _select_pairs(
    item: int,
    words: int,
    classes: Array,
    masks: Array,
    outermost: tuple[int, int],
    *streams: Stream,
) -> None:
    """The last two streams tell whether the lowest and the highest level cross any cell."""
    cells, numbers, at_lowest, at_highest = streams
    level, word = divmod(item, words)
    bits = passing(classes, word, masks[level, 0], masks[level, 1], 0)
    append_set_bits(cells, word * WORD, bits)
    for _ in range(popcount(bits)):
        append(numbers, level)
    if bits and level == outermost[0]:
        append(at_lowest, level)
    if bits and level == outermost[1]:
        append(at_highest, level)
