"""The level set in cells that no table serves, and the outer faces that lie in a level."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tack import Array, empty, func, kernel, vec2
from tack.algorithms import append, scatter
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.arrays import CountingArray
from tack.dataset.cutting.by_face import Fragments, Keep
from tack.dataset.cutting.cut_cells import CutCells
from tack.dataset.cutting.holes import take_holed_loops
from tack.dataset.cutting.loops import Loops
from tack.dataset.cutting.steps import Steps
from tack.dataset.output.cells import EMPTY, CellArray
from tack.dataset.output.classify import ABOVE, BELOW, TIE, Having, select_cells
from tack.dataset.output.winding import inverted_among, wound_outward
from tack.dataset.shapes import LINE, VERTEX
from tack.dataset.topology.ragged import CSR, PermutedRows, RaggedArray, Spans
from tack.dataset.topology.sides import Sides, sides_where, unmatched
from tack.dataset.topology.sub_entities import SubEntities
from tack.dataset.triangulation.ear_clipping import triangulate_polygons
from tack.dataset.views.mesh import Mesh


class FaceContour:
    """Contours cells face by face: triangles in solids, lines in flat cells, vertices in lines.

    Attributes:
        edges: The edges of the crossings, for `merge_edges`.
    """

    def __init__(self, cut: CutCells) -> None:
        self._fragments = Fragments(cut, Keep.LEVEL)
        self.edges = self._fragments.edges

    def cells(self, numbers: Array, positions: Callable[[], Array]) -> Iterator[CellArray]:
        """The cells, given the numbers of the edges."""
        fragments, polygons = self._fragments, self._fragments.polygons
        fragments.resolve(numbers, 0, Keep.LEVEL)
        cut, holed = fragments.cut, None
        if cut.mesh.topology.dimension == 3 and fragments.entities is not None:
            loops = Loops(fragments, False)
            holed = take_holed_loops(fragments, loops, positions)
        types = [
            polygons.dtype,
            cut.cells.dtype,
            vec2(polygons.dtype),
            cut.cells.dtype,
            polygons.dtype,
        ]
        *lower, plain = scatter(_list_cells, len(cut), types, fragments)
        if len(plain):
            walls = PermutedRows(Spans(polygons.spans, loops.walls), plain)
            rings, parents = PermutedRows(polygons, plain), take(fragments.parents, plain)
            yield _outward(triangulate_polygons(rings, parents, positions(), walls), cut.mesh)
        if holed:
            yield _outward(holed._replace(parents=take(cut.cells, holed.parents)), cut.mesh)
        yield CellArray.of_shape(LINE, *lower[2:])
        yield CellArray.of_shape(VERTEX, *lower[:2])


class FacesInLevel:
    """The outer faces that lie in the one level with their cell above them, which no loop has.

    It is used as a `FaceContour` is.
    """

    def __init__(self, cut: CutCells, faces: Sides) -> None:
        self._mesh, self._rings = cut.mesh, faces.packed()
        self._parents = take(cut.cells, faces.cells)
        self.edges = empty(len(self._rings.values), cut.edge_type, device=faces.device)
        _points_as_edges(self._rings.values, self.edges)

    @classmethod
    def of(cls, cut: CutCells, classes: Array) -> FacesInLevel | None:
        """The faces of some cells that touch the level. `classes` are for all cells."""
        mesh, pairs = cut.mesh, CountingArray(len(cut), device=classes.device)
        faces = sides_where(_lies_in_level, cut, cut.entities("faces"), pairs)
        if not len(faces):
            return None
        faces = unmatched(faces)
        classes = take(take(classes, cut.cells), faces.cells)
        (steps,) = select_cells(classes, Having(BELOW, also=ABOVE))
        if len(steps) and mesh.topology.dimension > 1:
            _classify_steps(Steps(cut), faces, steps, classes)
        faces = faces.chosen(*select_cells(classes, Having(ABOVE, none=BELOW)))
        return cls(cut, faces) if len(faces) else None

    def cells(self, numbers: Array, positions: Callable[[], Array]) -> Iterator[CellArray]:
        rings = CSR(self._rings.offsets, numbers)
        if self._mesh.topology.dimension == 3:
            cells = _outward(triangulate_polygons(rings, self._parents, positions()), self._mesh)
        else:
            cells = CellArray(
                (VERTEX, LINE)[self._mesh.topology.dimension - 1], rings, self._parents
            )
        types = cells.type_codes().copy()
        _drop_collapsed(cells.rows, types)
        yield cells._replace(types=types)


def _outward(triangles: CellArray, mesh: Mesh) -> CellArray:
    return wound_outward(triangles, inverted_among(mesh, triangles.parents))


@func
def _list_cells(i: int, fragments: Fragments, *streams: Stream) -> None:
    vertices, vertex_parents, lines, line_parents, loops = streams
    polygons, cell, dimension = (
        fragments.polygons,
        fragments.cut.cells[i],
        fragments.cut.dimension(i),
    )
    for f in range(fragments.starts[0][i], fragments.starts[0][i + 1]):
        if dimension == 1:
            append(vertices, polygons.item(f, 0))
            append(vertex_parents, cell)
        elif polygons.count(f):
            append(loops, f)
    for s in range(fragments.starts[2][i], fragments.starts[2][i + 1]):
        start, end, _ = fragments.segments[s]
        if dimension == 2 and start != end:
            append(lines, [end, start])
            append(line_parents, cell)


@func
def _lies_in_level(cut: CutCells, faces: SubEntities, i: int, k: int) -> bool:
    return cut.lies_in_level(faces, i, k)


@kernel(lanes=1)
def _classify_steps(steps: Steps, faces: Sides, chosen: Array, classes: Array) -> None:
    for i in range(len(chosen)):
        f = chosen[i]
        classes[f] = TIE | steps.side_of_cell(faces.entities, faces.cells[f], faces.places[f])


@kernel
def _points_as_edges(points: Array, edges: Array) -> None:
    for i in range(len(edges)):
        edges[i] = [points[i], points[i]]


@kernel(lanes=1)
def _drop_collapsed(rows: RaggedArray, types: Array) -> None:
    for i in range(len(rows)):
        count = rows.count(i)
        for j in range(count if count > 1 else 0):
            if rows.item(i, j) == rows.item(i, j - 1 if j else count - 1):
                types[i] = EMPTY
