"""The surface net of any mesh of solids or flat cells.

With labels on cells, it is the faces between them. With labels on points, it is the faces between
their median dual cells, which join the middles of edges, faces and cells.
"""

from __future__ import annotations

from typing import Any

from tack import Array, arange, constant, device_class, empty, func, kernel, vec2, zeros
from tack.algorithms import HashSet, append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.dataset.cutting.nets import OUTSIDE, Labels, Net, are_parted
from tack.dataset.output.mapping import interpolated
from tack.dataset.output.origins import PointAverage
from tack.dataset.output.winding import inverted_among
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.ragged import CSR, RaggedArray, fixed_rows
from tack.dataset.topology.sides import Sides, sides_where
from tack.dataset.triangulation.ear_clipping import triangulate_polygons
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.vectors import length
from tack.lang.types import i64, u8

_FACE, _CELL = constant(-1), constant(-2)
"""A node's key is one of these and an id, or the two ends of an edge, or one point twice."""


def mesh_net(mesh: Mesh, labels: Labels, is_on_points: bool) -> Net:
    topology = mesh.topology
    faces, width, device = topology.faces, topology.dimension, topology.device
    inverted = inverted_among(mesh, None) if width == 3 else None
    inverted = zeros(topology.num_cells, u8, device=device) if inverted is None else inverted
    ids = id_type(max(mesh.num_points, len(faces), topology.num_cells))
    types = [vec2(ids), vec2(i64), vec2(ids)]
    given = faces, labels, inverted, width
    if is_on_points:
        keys, sides, parents = scatter(_list_duals, topology.num_cells, types, *given)
    else:
        cells = arange(topology.num_cells, dtype=ids, device=device)
        chosen = sides_where(_is_higher, (faces, labels), faces.entities, cells)
        rows, sources = _simplices(mesh, chosen)
        keys, sides, parents = scatter(_list_faces, len(rows), types, rows, sources, chosen, *given)
    distinct = HashSet(keys)
    nodes = PointAverage(_Middles(take(keys, distinct.firsts), faces))
    places = interpolated(mesh.points, nodes)
    return Net(fixed_rows(distinct.numbers, width), sides, parents, places, nodes)


def _simplices(mesh: Mesh, faces: Sides) -> tuple[RaggedArray, Array]:
    """Segments or triangles, and the face that each is from."""
    numbers = arange(len(faces), dtype=id_type(len(faces)), device=faces.device)
    if mesh.topology.dimension == 2:
        return faces, numbers
    triangles = triangulate_polygons(faces, numbers, mesh.nodes)
    return triangles.rows, triangles.parents


class _Middles(RaggedArray):
    """The points of what each key names."""

    def __init__(self, keys: Array, faces: Faces) -> None:
        self.keys, self.faces, self.dtype, self.device = keys, faces, faces.dtype, faces.device

    @func
    def __len__(self) -> int:
        return len(self.keys)

    @func
    def count(self, i: int) -> Any:
        a, b = self.keys[i]
        if a >= 0:
            return i64(1 + (a != b))
        return i64(self.faces.count(b) if a == _FACE else self.faces.entities.points.count(b))

    @func
    def item(self, i: int, j: int) -> Any:
        a, b = self.keys[i]
        if a >= 0:
            return i64(b if j else a)
        return i64(self.faces.item(b, j) if a == _FACE else self.faces.entities.points.item(b, j))


@func
def _across(faces: Faces, c: int, k: int) -> Any:
    """The cell across a face, or -1. Where three cells share a face, each ends there."""
    f = faces.of_cells.item(c, k)
    if faces.sides.count(f) != 2:
        return i64(-1)
    return i64(faces.side(f, 0)[0]) + i64(faces.side(f, 1)[0]) - c


@func
def _is_higher(context: Any, _: Any, c: int, k: int) -> bool:
    faces, labels = context
    other = _across(faces, c, k)
    beyond = i64(OUTSIDE) if other < 0 else labels.of(other)
    return labels.of(c) > beyond and are_parted(labels.of(c), beyond)


@func
def _emit(keys: Any, width: int, is_reversed: bool, labels: Any, cells: Any, out: Any) -> None:
    """A triangle, or the segment of the first two keys, that faces away from the first label."""
    a, b, c = keys
    if are_parted(labels[0], labels[1]):
        is_swapped = labels[0] < labels[1]
        append(out[0], b if is_reversed != is_swapped else a)
        append(out[0], a if is_reversed != is_swapped else b)
        if width == 3:
            append(out[0], c)
        append(out[1], (max(labels[0], labels[1]), min(labels[0], labels[1])))
        append(out[2], cells)


@func
def _key(a: int, b: int) -> Any:
    return vec2(i64(a), i64(b))


@func
def _list_faces(
    i: int,
    rows: RaggedArray,
    sources: Array,
    chosen: Sides,
    faces: Faces,
    labels: Labels,
    inverted: Array,
    width: int,
    *out: Stream,
) -> None:
    cell = i64(chosen.cells[sources[i]])
    other = _across(faces, cell, chosen.places[sources[i]])
    a, b, c = rows.item(i, 0), rows.item(i, 1), rows.item(i, width - 1)
    if a != b and a != c and (b != c or width == 2):
        sides = labels.of(cell), i64(OUTSIDE) if other < 0 else labels.of(other)
        keys = _key(a, a), _key(b, b), _key(c, c)
        _emit(keys, width, inverted[cell] != 0, sides, (cell, max(other, 0)), out)


@func
def _list_duals(
    c: int, faces: Faces, labels: Labels, inverted: Array, width: int, *out: Stream
) -> None:
    """For each edge of each face: the wall across it, and on the outside a lid on each end."""
    entities, is_reversed, cell = faces.entities, inverted[c] != 0, _key(_CELL, c)
    for k in range(entities.count(c)):
        size, face = entities.size(c, k), _key(_FACE, faces.of_cells.item(c, k))
        is_outer = _across(faces, c, k) < 0
        for j in range(size if width == 3 else 1):
            a, b = entities.point(c, k, j), entities.point(c, k, (j + 1) % size)
            if a != b:
                edge, own, other = _key(min(a, b), max(a, b)), labels.of(a), labels.of(b)
                _emit((edge, cell, face), width, is_reversed, (own, other), (c, c), out)
                if is_outer:
                    first, second = (_key(a, a), edge, face), (edge, _key(b, b), face)
                    _emit(first, width, is_reversed, (own, i64(OUTSIDE)), (c, c), out)
                    _emit(second, width, is_reversed, (other, i64(OUTSIDE)), (c, c), out)


@device_class
class MeshLimits:
    """A node moves by at most half a cell, and one on the mesh's outside stays where it is."""

    def __init__(self, net: Net, links: CSR, shift: int, is_on_points: bool) -> None:
        self.reach = empty(len(net.places), net.places.dtype.scalar, device=net.places.device)
        # A dual cell's edges are half as long as a cell's.
        share = 0.9 if is_on_points else 0.45
        _find_reach(net.polygons, net.labels, net.places, links, shift, share, self.reach)

    @func
    def limited(self, p: int, move: Any) -> Any:
        return move * (self.reach[p] / length(move)) if length(move) > self.reach[p] else move


@kernel(lanes=1)
def _find_reach(
    polygons: CSR, labels: Array, places: Array, links: CSR, shift: int, share: float, reach: Array
) -> None:
    for p in range(len(reach)):
        total, is_outer = reach.dtype(0), False
        for k in range(links.count(p)):
            q = links.item(p, k) >> shift
            is_outer = is_outer or labels[q][1] == OUTSIDE
            for j in range(polygons.count(q)):
                total += length(places[polygons.item(q, j)] - places[p]) / (polygons.count(q) - 1)
        reach[p] = 0 if is_outer else share * total / links.count(p)
