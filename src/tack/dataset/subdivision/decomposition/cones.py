"""Replacing concave solids, and those around them, by cones that do not overlap.

Each concave solid is cut by the planes of its own faces, until every fragment sees all its faces
from its middle. A cut adds points to faces and edges, so cells that share those are replaced too.
"""

from __future__ import annotations

from typing import Any

from tack import Array, constant, device_class, empty, func, kernel, vec3, zeros
from tack.algorithms import append, exclusive_scan, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection, interpolated
from tack.dataset.output.origins import AppendedPoints, PointAverage, PointSubset, Relation
from tack.dataset.shapes import POLYHEDRON, TETRAHEDRON
from tack.dataset.subdivision.decomposition.blends import Blends
from tack.dataset.subdivision.decomposition.caps import split_shells
from tack.dataset.subdivision.decomposition.concave_cells import concave_cells
from tack.dataset.subdivision.decomposition.planes import Planes
from tack.dataset.subdivision.decomposition.shells import Shells
from tack.dataset.topology.masks import Equals, flagged, mask_of, mask_of_rows
from tack.dataset.topology.ragged import CSR, RaggedArray, ranges
from tack.dataset.topology.sides import Sides, sides_where
from tack.dataset.topology.sub_entities import SubEntities
from tack.dataset.triangulation.ear_clipping import triangulate_faces
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.polygons import is_folded
from tack.lang.types import i64, u8, u16

_WHOLE, _FANNED, _CLIPPED = (constant(kind) for kind in range(3))
"""A face stays as it is, or becomes the fan about its mean, or has its ears clipped."""

_CUTS = constant(1024)
"""A cell's budget of cuts for each triangle. No number would finish a tangled one."""


def star_shaped(selection: FieldSelection, *, is_halved: bool = False) -> FieldSelection:
    """The linear mesh, such that each solid sees all its faces from the mean of its corners.

    `is_halved` is as for `concave_cells`.
    """
    mesh, topology = selection.data.mesh, selection.data.topology
    if (is_concave := concave_cells(mesh, is_halved)) is None:
        return selection
    walls = _Walls(mesh, is_concave)
    shells = walls.shells()
    _set_budgets(shells, is_concave)
    while len((planes := Planes(shells)).shells):
        shells.split_edges(planes)
        split_shells(shells, planes)
    others = CellArray.of(topology).chosen(flagged(Equals(walls.is_replaced, 0)))
    cells = [others, walls.cones_on_triangles(shells), walls.cones_on_whole_faces()]
    return FieldSelection(assemble(selection, cells, Relation.CUT, shells.points))


def needs_for_star_shapes(data: DataSet, *, is_halved: bool = False) -> Needs:
    """What `star_shaped` needs."""
    if (is_concave := concave_cells(data.mesh, is_halved)) is None:
        return Needs()
    return Needs(max(2, _layers_needed(data, is_concave)), is_provisional=True)


def _layers_needed(data: DataSet, is_concave: Array) -> int:
    """The layers of ghosts that hold every chain of concave cells from a piece's own cells.

    The cuts in one such cell decide those in the next, so pieces agree only if they see it all.
    The number is a power of two, so that a long chain takes few exchanges.
    """
    if (is_own := data.ghosts.is_original("cells")) is None:
        return 0
    cells, is_reached, length = data.topology.cell_points, is_own.copy(), 0
    while _extend_chains(
        cells, mask_of_rows(cells, flagged(is_reached), data.num_points), is_concave, is_reached
    ):
        length += 1
    return 1 << length.bit_length()


@device_class
class _Walls:
    """The faces of the cells that are replaced. A face that a cut could reach becomes triangles.

    The ids of the faces' means follow the points', and those of the cells' means follow those.
    """

    def __init__(self, mesh: Mesh, is_concave: Array) -> None:
        topology = mesh.topology
        self.faces, self.nodes, self.is_concave = topology.faces, mesh.nodes, is_concave
        self.first_face, self.first_cell = mesh.num_points, mesh.num_points + len(self.faces)
        self.kinds = empty(len(self.faces), u8, device=topology.device)
        self.is_replaced = zeros(topology.num_cells, u8, device=topology.device)
        _sort_faces(self, mask_of_rows(topology.cell_points, flagged(is_concave), mesh.num_points))
        self.cells = flagged(self.is_replaced)

    def shells(self) -> Shells:
        """A shell for each replaced cell, in which points are numbered afresh."""
        fanned, clipped = self._sides(_FANNED), self._sides(_CLIPPED)
        ears = triangulate_faces(clipped, self.nodes)
        args = self, fanned, ears.rows, take(clipped.cells, ears.parents)
        corners, parents = scatter(_list_triangles, len(fanned) + len(ears.rows), [i64, i64], *args)
        base = AppendedPoints(self.first_face, PointAverage(self.faces, self.faces.entities.points))
        is_used = mask_of(corners, len(base))
        used, triangles = flagged(is_used), take(_ranks(is_used), corners).reshape(-1, 3)
        return Shells(
            Blends(base, used, self.nodes.dtype.scalar),
            interpolated(self.nodes, PointSubset(base, used)),
            triangles.view(vec3(i64)),
            take(_ranks(self.is_replaced), parents),
            self.cells,
        )

    def cones_on_triangles(self, shells: Shells) -> CellArray:
        first = len(shells.points)
        shells.add_middles()
        corners = empty(4 * len(shells.triangles), i64, device=shells.device)
        _list_tetrahedra(self, shells, shells.points.ids(), first, corners)
        return CellArray.of_shape(TETRAHEDRON, corners, take(shells.cells, shells.owners))

    def cones_on_whole_faces(self) -> CellArray:
        """Polyhedra, each with as many faces as points, and four times its base's corners."""
        bases, device = self._sides(_WHOLE), self.cells.device
        starts = bases.offsets
        size, ids = starts[-1] + len(bases), id_type(4 * starts[-1])
        rows = CSR(empty(len(bases) + 1, ids, device=device), empty(size, i64, device=device))
        faces = CSR(empty(size + 1, ids, device=device), empty(4 * starts[-1], u16, device=device))
        rows.offsets[-1], faces.offsets[-1] = size, len(faces.values)
        _list_polyhedra(self, bases, starts, rows, faces)
        of_cells = ranges(rows.offsets, size)
        return CellArray(POLYHEDRON, rows, bases.cells, (of_cells, faces) if len(bases) else None)

    def _sides(self, kind: int) -> Sides:
        return sides_where(_is_of_kind, (self, int(kind)), self.faces.entities, self.cells)


def _ranks(mask: Array) -> Array:
    return exclusive_scan(mask, out=empty(len(mask), i64, device=mask.device))[0]


@func
def _is_of_kind(context: tuple[_Walls, int], faces: SubEntities, c: int, k: int) -> Any:
    walls, kind = context
    return walls.kinds[walls.faces.of_cells.item(c, k)] == kind


@kernel(lanes=1)
def _extend_chains(cells: CSR, is_touched: Array, is_concave: Array, is_reached: Array) -> int:
    """Mark the concave cells at the touched points, and give whether any is new."""
    found = 0
    for c in range(len(cells)):
        for j in range(cells.count(c) if is_concave[c] and not is_reached[c] else 0):
            if is_touched[cells.item(c, j)]:
                is_reached[c] = 1
                found = max(found, 1)
    return found


@kernel(lanes=1)
def _sort_faces(walls: _Walls, is_reached: Array) -> None:
    faces = walls.faces
    for f in range(len(faces)):
        size, reached, repeats = faces.count(f), 0, 0
        for j in range(size):
            reached += is_reached[faces.item(f, j)]
            repeats += faces.item(f, j) == faces.item(f, j - 1 if j else size - 1)
        walls.kinds[f] = _WHOLE
        if reached > 1:
            # A cell that is not cut has been found to see the fan, so that must stay.
            is_free = True
            for s in range(faces.sides.count(f)):
                walls.is_replaced[faces.side(f, s)[0]] = 1
                is_free &= walls.is_concave[faces.side(f, s)[0]] != 0
            c, k = faces.side(f, 0)
            is_clipped = size - repeats <= 3 or (
                is_free and is_folded(walls.nodes, faces.entities, c, k)
            )
            walls.kinds[f] = _CLIPPED if is_clipped else _FANNED


@func
def _list_triangles(
    i: int, walls: _Walls, fanned: Sides, ears: RaggedArray, cells: Array, *streams: Stream
) -> None:
    """The items are the fanned sides, and then the ears, which belong to these `cells`."""
    if i >= len(fanned):
        _append_triangle(ears.row(i - len(fanned), 3), cells[i - len(fanned)], *streams)
        return
    hub = walls.first_face + walls.faces.of_cells.item(fanned.cells[i], fanned.places[i])
    for j in range(fanned.count(i)):
        triangle = hub, fanned.item(i, j), fanned.item(i, (j + 1) % fanned.count(i))
        _append_triangle(triangle, fanned.cells[i], *streams)


@func
def _append_triangle(triangle: Any, cell: int, corners: Stream, parents: Stream) -> None:
    a, b, c = triangle
    if a != b and b != c and c != a:
        for point in triangle:
            append(corners, point)
        append(parents, cell)


@kernel(lanes=1)
def _set_budgets(shells: Shells, is_concave: Array) -> None:
    for i in range(len(shells)):
        shells.budgets[i] = _CUTS * shells.members.count(i) if is_concave[shells.cells[i]] else 0


@kernel(lanes=1)
def _list_tetrahedra(walls: _Walls, shells: Shells, ids: Array, first: int, corners: Array) -> None:
    """The shells' middles are the points from `first` on. A cell that is not cut keeps its mean."""
    for t in range(len(shells.triangles)):
        cell = shells.cells[shells.owners[t]]
        tip = first + shells.owners[t] if walls.is_concave[cell] else walls.first_cell + cell
        for j in range(3):
            corners[4 * t + j] = ids[shells.triangles[t][2 - j]]
        corners[4 * t + 3] = tip


@kernel(lanes=1)
def _list_polyhedra(walls: _Walls, bases: Sides, starts: Array, rows: CSR, faces: CSR) -> None:
    for i in range(len(bases)):
        first, place, size = starts[i] + i, 4 * i64(starts[i]), bases.count(i)
        rows.starts[i], faces.starts[first] = first, place
        rows.flat[first + size] = walls.first_cell + bases.cells[i]
        for j in range(size):
            rows.flat[first + j], faces.flat[place + j] = bases.item(i, j), j
            faces.starts[first + 1 + j] = side = place + size + 3 * j
            for k, corner in enumerate(((j + 1) % size, j, size)):
                faces.flat[side + k] = corner
