"""Device functions on polygons: their normals, their planes, and an order for their corners."""

from __future__ import annotations

from typing import Any

from tack import Array, func
from tack.dataset.topology.sub_entities import SubEntities
from tack.dataset.views.mesh import Mesh


def may_be_concave(mesh: Mesh) -> bool:
    """Simplices are convex, and so are the boxes of a uniform or rectilinear grid."""
    shapes = () if mesh.is_rectilinear else mesh.topology.shapes
    return any(s.dimension > 1 and (s.quads or not s.is_fixed) for s in shapes)


@func
def turn(p: Any, q: Any, r: Any) -> Any:
    """Positive if `r` is to the left of the line from `p` to `q`. The products round alike."""
    left, right = (q.x - p.x) * (r.y - p.y), (q.y - p.y) * (r.x - p.x)
    return left - right


@func
def flattened(arm: Any, normal: Any) -> Any:
    """A vector in the plane in which a polygon with this normal runs anticlockwise.

    Dropping the axis that is most along the normal keeps points on a line exactly on it.
    """
    x, y, z = abs(normal)
    axis = 2 if z >= max(x, y) else 1 if y >= x else 0
    u, v = arm[(axis + 1) % 3], arm[(axis + 2) % 3]
    return [v, u] if normal[axis] < 0 else [u, v]


@func
def ring_normal(positions: Array, rings: Any, i: int) -> tuple[Any, Any]:
    """Twice a row's area vector, in units of its reach from its first corner, and that reach."""
    origin, reach = positions[rings.item(i, 0)], 0.0
    for j in range(rings.count(i)):
        reach = max(reach, abs(positions[rings.item(i, j)] - origin).max())
    normal = previous = origin * 0
    for j in range(rings.count(i)):
        arm = (positions[rings.item(i, j)] - origin) / reach
        normal, previous = normal + previous.cross(arm), arm
    return normal, reach


@func
def face_normal(positions: Array, faces: SubEntities, c: int, k: int) -> Any:
    """Some positive multiple of a face's area vector, which is near 1 at any scale."""
    origin, reach = positions[faces.point(c, k, 0)], 0.0
    for j in range(faces.size(c, k)):
        reach = max(reach, abs(positions[faces.point(c, k, j)] - origin).max())
    normal = previous = origin * 0
    for j in range(faces.size(c, k)):
        arm = (positions[faces.point(c, k, j)] - origin) / reach
        normal, previous = normal + previous.cross(arm), arm
    return normal


@func
def is_folded(positions: Array, faces: SubEntities, c: int, k: int) -> Any:
    """Whether some triangle of the fan about a face's mean is flat, or turned over."""
    size, origin = faces.size(c, k), positions[faces.point(c, k, 0)]
    hub, reach = origin * 0, 0.0
    for j in range(size):
        arm = positions[faces.point(c, k, j)] - origin
        hub, reach = hub + arm / size, max(reach, abs(arm).max())
    normal = face_normal(positions, faces, c, k)
    for j in range(size):
        a, b = ((positions[faces.point(c, k, n % size)] - origin - hub) / reach for n in (j, j + 1))
        if a.cross(b).dot(normal) < 1e-4 * normal.norm_sqr() / size:
            return True
    return False


@func
def is_concave_quad(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Whether the diagonals miss each other. The answer is the same from every corner."""
    return not _is_clearly_convex(c - a, d - b, a - b + (c - d)) and _diagonals_miss(a, b, c, d)


@func
def _is_clearly_convex(one: Any, other: Any, apart: Any) -> Any:
    """A test that nearly all quads pass. `apart` is twice the gap between diagonals' middles."""
    ones, others, both = one.norm_sqr(), other.norm_sqr(), one.dot(other)
    along, across = apart.dot(one), apart.dot(other)
    miss = max(abs(along * others - across * both), abs(across * ones - along * both))
    return 1e-30 < 1.01 * miss + both * both + 1e-4 * ones * others < ones * others


@func
def _diagonals_miss(a: Any, b: Any, c: Any, d: Any) -> Any:
    p, q = (c, a) if is_lower(c, a) else (a, c)
    r, s = (d, b) if is_lower(d, b) else (b, d)
    if is_lower(r, p):
        p, q, r, s = r, s, p, q
    scale = 1 / max(abs(q - p).max(), abs(s - r).max())
    one, other, apart = (q - p) * scale, (s - r) * scale, (r - p) * scale
    normal = one.cross(other)
    size = normal.norm_sqr()
    along = [apart.cross(other).dot(normal), apart.cross(one).dot(normal)]
    return any(abs(along - size / 2) > 0.5001 * size)


@func
def is_lower(p: Any, q: Any) -> Any:
    """An order of points that needs no ids, and so is the same in every piece."""
    return p.x < q.x if p.x != q.x else p.y < q.y if p.y != q.y else p.z < q.z


@func
def walk(positions: Array, faces: SubEntities, c: int, k: int) -> tuple[int, int]:
    """A face's lowest corner, and the step from there to the lower of its neighbours: 1 or -1."""
    size, first = faces.size(c, k), 0
    for j in range(1, size):
        if is_lower(positions[faces.point(c, k, j)], positions[faces.point(c, k, first)]):
            first = j
    before, after = (positions[faces.point(c, k, (first + n) % size)] for n in (-1, 1))
    return first, -1 if is_lower(before, after) else 1
