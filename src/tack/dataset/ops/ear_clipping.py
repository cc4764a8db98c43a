"""Cutting polygons into triangles by clipping ears, which serves concave ones too."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.ops.assemble import Block
from tack.dataset.shapes import TRIANGLE
from tack.dataset.topology.ids import id_type
from tack.dataset.topology.lists import Lists, Packed, even_lists
from tack.lang.decorators import device_class, func
from tack.lang.tensors import vec2
from tack.runtime.kernel import kernel


def triangulate_polygons(
    polygons: Lists, parents: Array, positions: Any, walls: Lists | None = None
) -> Block:
    """Each polygon of `n` corners as `n - 2` triangles that are wound as it is.

    Args:
        walls: For the loops in polyhedra, the face that each side lies in. No diagonal is laid in
            such a face, where the neighbour could lay the same one, unless nothing else is left.
    """
    rings, device = polygons.packed(), polygons.device
    count = len(rings.values) - 2 * len(rings)
    triangles = empty(3 * count, polygons.dtype, device=device)
    owners = empty(count, parents.dtype, device=device)
    _clip_ears(_Rings(rings, positions, walls), parents, triangles, owners)
    return Block(TRIANGLE, even_lists(triangles, 3), owners)


@device_class
class _Rings:
    """Polygons that are being clipped, as linked lists of their corners.

    Attributes:
        flat: Each corner in its polygon's plane, in which the polygon runs anticlockwise.
        after: The next corner that is not yet clipped.
    """

    def __init__(self, rings: Packed, positions: Any, walls: Lists | None) -> None:
        size, device = len(rings.values), rings.device
        self.rings, self.positions, self.walls = rings, positions, walls
        self.flat = empty(size, vec2(positions.dtype.scalar), device=device)
        self.after = empty(size, id_type(size), device=device)

    @func
    def lay_flat(self, i: int) -> None:
        start, count = self.rings.start(i), self.rings.count(i)
        origin, reach = self.positions[self.rings.item(i, 0)], 0.0
        for j in range(count):
            reach = max(reach, abs(self.positions[self.rings.item(i, j)] - origin).max())
        normal = previous = origin * 0
        for j in range(count):
            arm = (self.positions[self.rings.item(i, j)] - origin) / reach
            normal, previous = normal + previous.cross(arm), arm
        # Dropping the axis that is most along the normal keeps points on a line exactly on it.
        x, y, z = abs(normal)
        axis = 2 if z >= max(x, y) else 1 if y >= x else 0
        for j in range(count):
            arm = (self.positions[self.rings.item(i, j)] - origin) / reach
            u, v = arm[(axis + 1) % 3], arm[(axis + 2) % 3]
            self.flat[start + j] = [v, u] if normal[axis] < 0 else [u, v]
            self.after[start + j] = start + (j + 1) % count

    @func
    def is_ear(self, a: int, b: int, c: int) -> Any:
        """Whether the corner `b` is convex, and no other lies in or on its triangle."""
        p, q, r = self.flat[a], self.flat[b], self.flat[c]
        if not _turn(p, q, r) > 1e-6 * (q - p).norm() * (r - q).norm():
            return False
        other, margin = self.after[c], -1e-6 * (p - r).norm_sqr()
        while other != a:
            s = self.flat[other]
            is_corner = all(s == p) or all(s == q) or all(s == r)
            if (
                _turn(p, q, s) >= 0
                and _turn(q, r, s) >= 0
                and _turn(r, p, s) >= margin
                and not is_corner
            ):
                return False
            other = self.after[other]
        return True

    @func
    def lies_in_wall(self, i: int, a: int, c: int) -> Any:
        if self.walls is None:
            return False
        ours, theirs = self._walls_at(i, a), self._walls_at(i, c)
        return ours[0] in theirs or ours[1] in theirs

    @func
    def _walls_at(self, i: int, corner: int) -> Any:
        j, count = corner - self.rings.start(i), self.rings.count(i)
        walls: Any = self.walls
        return [walls.item(i, j), walls.item(i, (j + count - 1) % count)]


@func
def _turn(p: Any, q: Any, r: Any) -> Any:
    """Positive if `r` is to the left of the line from `p` to `q`. The products round alike."""
    left, right = (q.x - p.x) * (r.y - p.y), (q.y - p.y) * (r.x - p.x)
    return left - right


@kernel(lanes=1)
def _clip_ears(polygons: _Rings, parents: Array, triangles: Array, owners: Array) -> None:
    rings, after = polygons.rings, polygons.after
    for i in range(len(rings)):
        polygons.lay_flat(i)
        a, left, new, misses = rings.start(i), rings.count(i), rings.start(i) - 2 * i, 0
        while left >= 3:
            b = after[a]
            c = after[b]
            # Each lap without an ear asks less: first of the shape, and then of the walls.
            is_allowed = misses >= 2 * left or not polygons.lies_in_wall(i, a, c)
            if left == 3 or (is_allowed and (misses >= left or polygons.is_ear(a, b, c))):
                for k, corner in enumerate((a, b, c)):
                    triangles[3 * new + k] = rings.flat[corner]
                owners[new], after[a] = parents[i], c
                a, left, new, misses = c, left - 1, new + 1, 0
            else:
                a, misses = b, misses + 1
