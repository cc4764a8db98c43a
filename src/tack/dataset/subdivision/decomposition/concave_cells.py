"""Finding the solids whose faces cannot all be seen from the mean of their corners."""

from __future__ import annotations

import math
from typing import Any

from tack import Array, empty, func, kernel, zeros
from tack.algorithms import compress
from tack.dataset.shapes import TETRAHEDRON, VOXEL
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.polygons import is_folded, may_be_concave
from tack.dataset.views.vectors import rounding_of
from tack.lang.types import u8


def concave_cells(mesh: Mesh, is_halved: bool) -> Array | None:
    """1 for each concave solid, or None if there is none.

    With `is_halved`, fixed shapes will be halved, which only a folded face spoils.
    """
    topology = mesh.topology
    if topology.dimension < 3 or not may_be_concave(mesh):
        return None
    marks = zeros(topology.num_cells, u8, device=topology.device)
    found = False
    for shape, ids in topology.cells_by_shape.items():
        if shape.dimension == 3 and shape not in (TETRAHEDRON, VOXEL):
            faces = sub_entities(topology, "faces", shape)
            if shape.is_fixed:
                count = topology.num_cells if ids is None else len(ids)
                is_suspect = empty(count, u8, device=marks.device)
                if not _screen(mesh.nodes, faces, ids, is_suspect):
                    continue
                ids = flagged(is_suspect) if ids is None else compress(is_suspect, ids)
            needs_fold = is_halved and shape.is_fixed
            found |= bool(_mark_concave(mesh.nodes, faces, ids, needs_fold, marks))
    return marks if found else None


@kernel
def _screen(nodes: Array, faces: SubEntities, cells: Array | None, is_suspect: Array) -> int:
    found = 0
    for i in range(len(is_suspect)):
        fails = not _is_well_shaped(nodes, faces, i if cells is None else cells[i])
        is_suspect[i] = fails
        found = max(found, fails)
    return found


@kernel(lanes=1)
def _mark_concave(
    nodes: Array, faces: SubEntities, cells: Array | None, needs_fold: bool, marks: Array
) -> int:
    found = 0
    for i in range(len(faces.points if cells is None else cells)):
        c = i if cells is None else cells[i]
        if _hides_a_face(nodes, faces, c):
            is_marked = not needs_fold
            for k in range(faces.count(c) if needs_fold else 0):
                is_marked |= is_folded(nodes, faces, c, k)
            marks[c] = is_marked
            found = max(found, is_marked)
    return found


@func
def _is_well_shaped(nodes: Array, faces: Any, c: int) -> Any:
    """A quick test that nearly all cells pass: the tetrahedra about the mean are of like sizes."""
    corners = tuple(nodes[point] for point in faces.points.row(c, faces.CORNERS.max() + 1))
    middle: Any = sum(corner - corners[0] for corner in corners) / len(corners)
    scale = 1 / abs(middle).max()
    arms = tuple((corner - corners[0] - middle) * scale for corner in corners)
    rings: Any = tuple(
        tuple(arms[faces.corner(c, k, j)] for j in range(faces.SIZES[k]))
        for k in range(faces.COUNT)
    )
    volumes = tuple(
        ring[j - 1].cross(ring[j]).dot(sum(ring)) for ring in rings for j in range(len(ring))
    )
    least, most = min(*volumes), max(*volumes)
    return least > 1e-3 * most or most < 1e-3 * least


@func
def _hides_a_face(nodes: Array, faces: SubEntities, c: int) -> bool:
    """Whether the mean is on or behind a triangle of some face's fan. Flat cells hide none."""
    points, origin = faces.points, nodes[faces.points.item(c, 0)]
    middle, reach = origin * 0, 0.0
    for j in range(points.count(c)):
        arm = nodes[points.item(c, j)] - origin
        middle, reach = middle + arm, max(reach, abs(arm).max())
    scale = 1 / reach
    middle *= scale / points.count(c)
    noise = rounding_of(nodes.dtype.scalar) * (abs(origin).max() * scale + 1)
    volume, area, nearest, furthest = 0.0, 0.0, math.inf, -math.inf
    for k in range(faces.count(c)):
        size, hub, a = faces.size(c, k), origin * 0, origin * 0
        for j in range(size):
            a = (nodes[faces.point(c, k, j)] - origin) * scale
            hub += a
        hub /= size
        for j in range(size):
            b = (nodes[faces.point(c, k, j)] - origin) * scale
            normal = (a - hub).cross(b - a)
            cone, weight = normal.dot(hub - middle), abs(normal).sum()
            if weight > 8 * noise * abs(b - a).sum():
                nearest, furthest = min(nearest, cone / weight), max(furthest, cone / weight)
            volume, area, a = volume + cone, area + weight, b
    depth = abs(volume) / area
    return depth > 4 * noise and (nearest if volume > 0 else -furthest) < 1e-5 * depth
