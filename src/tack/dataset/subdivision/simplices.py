"""Cutting cells into triangles and tetrahedra that conform."""

from __future__ import annotations

from typing import Any

from tack import Array, constant, device_class, empty, func, kernel, vec
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream
from tack.arrays.computed import AnyArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import AppendedPoints, PointAverage, Relation
from tack.dataset.output.winding import inverted_among, wound_outward
from tack.dataset.shapes import LINE, POLYHEDRON, POLYLINE, QUAD, TETRAHEDRON
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.groups import ids_by_shape
from tack.dataset.topology.masks import Equals, flagged, mask_of
from tack.dataset.topology.sides import sides_where
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.dataset.triangulation.ear_clipping import triangulate_polygons
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.polygons import is_concave_quad, may_be_concave
from tack.dataset.views.vectors import unit
from tack.lang.types import f32, i64, u8

_POLYHEDRON = constant(POLYHEDRON.code)


def simplices(selection: FieldSelection, highest: int) -> DataSet:
    """Each cell of a dimension up to `highest` as simplices. The others are left as they are."""
    mesh, topology = selection.data.mesh, selection.data.topology
    arrays, cones, whole = [], None, CellArray.of(topology)
    for shape, ids in ids_by_shape(topology):
        if shape.dimension > highest or len(shape.corners) == shape.dimension + 1:
            cells = whole.chosen(ids)._replace(types=shape)
            is_turned = shape is TETRAHEDRON and highest == 3
            arrays.append(wound_outward(cells, inverted_among(mesh, ids)) if is_turned else cells)
        elif shape is POLYLINE:
            segments = sides_where(_always, None, sub_entities(topology, "edges", shape), ids)
            arrays.append(CellArray(LINE, segments, segments.cells))
        elif shape.dimension == 2:
            arrays.append(_triangles(mesh, sub_entities(topology, "polygons", shape), ids))
        else:
            cones = cones or _Cones(mesh, selection.data.global_ids.points)
            arrays.append(wound_outward(cones.tetrahedra(ids), inverted_among(mesh, ids)))
    if cones is None:
        return assemble(selection, arrays or [whole], Relation.CUT)
    points = AppendedPoints(mesh.num_points, PointAverage(cones.faces, topology.cell_points))
    return assemble(selection, arrays, Relation.CUT, points)


def split_polygons(selection: FieldSelection, chosen: Array) -> DataSet:
    """The dataset with these flat cells as triangles."""
    mesh, topology = selection.data.mesh, selection.data.topology
    others = CellArray.of(topology).chosen(flagged(Equals(mask_of(chosen, topology.num_cells), 0)))
    triangles = _triangles(mesh, sub_entities(topology, "polygons"), chosen)
    return assemble(selection, [others, triangles], Relation.CUT)


def without_concave_quads(selection: FieldSelection) -> FieldSelection:
    """The linear mesh, with its concave quads as triangles."""
    mesh, topology = selection.data.mesh, selection.data.topology
    if QUAD not in topology.shapes or not may_be_concave(mesh):
        return selection
    quads, polygons = dict(ids_by_shape(topology))[QUAD], sub_entities(topology, "polygons", QUAD)
    concave = sides_where(_is_concave, mesh.nodes, polygons, quads).cells
    return FieldSelection(split_polygons(selection, concave)) if len(concave) else selection


def _triangles(mesh: Mesh, polygons: SubEntities, ids: Array) -> CellArray:
    return triangulate_polygons(sides_where(_always, None, polygons, ids), ids, mesh.nodes)


@func
def _always(_: Any, entities: SubEntities, c: int, k: int) -> bool:
    return True


@func
def _is_concave(nodes: Array, quads: SubEntities, c: int, k: int) -> Any:
    a, b, d, e = (nodes[quads.point(c, k, j)] for j in range(4))
    return is_concave_quad(a, b, d, e)


@device_class
class _Cones:
    """Solids as tetrahedra from one tip to the triangles of their faces.

    A face is fanned from its lowest point, and a cell's tip is its lowest point too, so neighbours
    agree. A face that this would change, being warped or concave, gets a hub at the mean of its
    corners. A cell with such a face, and every polyhedron, has its own mean as its tip.

    Lowest is by the global ids, if there are any, so that pieces agree too.

    The hubs' ids follow the points', and the cells' means follow those.
    """

    def __init__(self, mesh: Mesh, ids: AnyArray | None) -> None:
        topology, self.ids = mesh.topology, ids
        self.faces, self.types, self.num_points = topology.faces, topology.types, mesh.num_points
        self.has_hub = empty(len(self.faces), u8, device=topology.device)
        _find_hubs(self.faces, mesh.nodes, self.has_hub)

    def tetrahedra(self, cells: Array) -> CellArray:
        ids = vec(4, id_type(self.num_points + len(self.faces) + len(self.types)))
        made = scatter(_list_cones, len(cells), [ids, cells.dtype], self, cells)
        return CellArray.of_shape(TETRAHEDRON, *made)

    @func
    def tip(self, c: int) -> int:
        faces, has_middle = self.faces, self.types[c] == _POLYHEDRON
        lowest = i64(faces.entities.points.item(c, 0))
        for k in range(0 if has_middle else faces.entities.count(c)):
            has_middle |= self.has_hub[faces.of_cells.item(c, k)] != 0
            lowest = self.lower(lowest, self.lowest(c, k))
        return self.num_points + len(faces) + c if has_middle else lowest

    @func
    def hub(self, c: int, k: int) -> Any:
        f = self.faces.of_cells.item(c, k)
        return self.num_points + f if self.has_hub[f] else self.lowest(c, k)

    @func
    def lowest(self, c: int, k: int) -> Any:
        faces = self.faces.entities
        lowest = i64(faces.point(c, k, 0))
        for j in range(1, faces.size(c, k)):
            lowest = self.lower(lowest, i64(faces.point(c, k, j)))
        return lowest

    @func
    def lower(self, p: int, q: int) -> int:
        return min(p, q) if self.ids is None else p if self.ids[p] <= self.ids[q] else q


@kernel(lanes=1)
def _find_hubs(faces: Faces, nodes: Array, has_hub: Array) -> None:
    tolerance = 1e-6 if nodes.dtype.scalar is f32 else 1e-14
    for f in range(len(faces)):
        has_hub[f] = faces.count(f) > 4
        if faces.count(f) == 4:
            ring = tuple(nodes[faces.item(f, j)] for j in range(4))
            normals = tuple(
                unit((ring[j - 1] - ring[j - 2]).cross(ring[j] - ring[j - 1])) for j in range(4)
            )
            is_flat = all(abs(normal - normals[0]).max() <= tolerance for normal in normals)
            is_collapsed = any(faces.item(f, j) == faces.item(f, (j + 1) % 4) for j in range(4))
            has_hub[f] = not (is_flat or is_collapsed)


@func
def _list_cones(i: int, cones: _Cones, cells: Array, corners: Stream, parents: Stream) -> None:
    faces, c, tip = cones.faces.entities, cells[i], cones.tip(cells[i])
    for k in range(faces.count(c)):
        hub, size = cones.hub(c, k), faces.size(c, k)
        for j in range(size if hub != tip else 0):
            a, b = faces.point(c, k, j), faces.point(c, k, j + 1 if j + 1 < size else 0)
            if a != b and hub not in (a, b):
                append(corners, (hub, b, a, tip))
                append(parents, c)
