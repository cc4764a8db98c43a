"""Cutting polygons into triangles by clipping ears, which serves concave ones too.

A small polygon is walked around, and each ear is held against all its corners. A large one keeps a
queue of the corners that may be ears, and a tree that finds the corners near one.
"""

from __future__ import annotations

from typing import Any

from tack import Array, arange, constant, device_class, empty, func, kernel, vec2
from tack.algorithms.ids import id_type
from tack.dataset.output.cells import CellArray
from tack.dataset.output.winding import wound_outward
from tack.dataset.shapes import TRIANGLE
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.topology.sides import Sides
from tack.dataset.triangulation.corner_tree import CornerTree
from tack.dataset.views.polygons import flattened, ring_normal, turn, walk
from tack.lang.types import i64, u8

_SMALL = constant(100)
"""The most corners that a small polygon has."""

_SLACK = constant(1e-6)
"""An ear that is flatter than this, or passes closer to a corner, waits until no other is left."""

_SETTLED, _QUEUED, _PUT_OFF = (constant(state) for state in range(3))


def triangulate_polygons(
    polygons: RaggedArray, parents: Array, positions: Array, walls: RaggedArray | None = None
) -> CellArray:
    """Each polygon of `n` corners as `n - 2` triangles that are wound as it is.

    For the loops in polyhedra, `walls` has the face that each side lies in. No diagonal is laid in
    such a face, where the neighbour could lay the same one, unless nothing else is left.
    """
    rings = _Rings(polygons.packed(), parents, positions, walls)
    if _clip_ears(rings, None):
        _clip_ears(rings, _Queues(rings.flat))
    return CellArray.of_shape(TRIANGLE, rings.triangles, rings.owners)


def triangulate_faces(faces: Sides, positions: Array) -> CellArray:
    """Triangles that are alike from both sides of a face, in any piece. Parents index `faces`."""
    rings, is_reversed = faces.packed(), empty(len(faces), u8, device=faces.device)
    _list_in_order(faces, positions, rings, is_reversed)
    numbers = arange(len(faces), dtype=faces.cells.dtype, device=faces.device)
    return wound_outward(triangulate_polygons(rings, numbers, positions), is_reversed)


@device_class
class _Rings:
    """Polygons that are being clipped, as linked lists of their corners, and their triangles.

    Attributes:
        flat: Each corner in its polygon's plane, in which the polygon runs anticlockwise.
        after: The next corner that is not yet clipped, or -1 for one that is.
    """

    def __init__(
        self, rings: CSR, parents: Array, positions: Array, walls: RaggedArray | None
    ) -> None:
        size, device = len(rings.values), rings.device
        self.rings, self.parents, self.positions, self.walls = rings, parents, positions, walls
        self.flat = empty(size, vec2(positions.dtype.scalar), device=device)
        self.after = empty(size, id_type(size), device=device)
        self.owners = empty(size - 2 * len(rings), parents.dtype, device=device)
        self.triangles = empty(3 * len(self.owners), rings.dtype, device=device)

    @func
    def lay_flat(self, i: int) -> None:
        start, count = self.rings.start(i), self.rings.count(i)
        normal, reach = ring_normal(self.positions, self.rings, i)
        origin = self.positions[self.rings.item(i, 0)]
        for j in range(count):
            arm = (self.positions[self.rings.item(i, j)] - origin) / reach
            self.flat[start + j] = flattened(arm, normal)
            self.after[start + j] = start + (j + 1) % count

    @func
    def clip(self, i: int, a: int, left: int) -> None:
        """Cut off the corner after `a`, from a polygon that has so many left."""
        rings, b = self.rings, self.after[a]
        new = rings.start(i + 1) - 2 * i - left
        for k, corner in enumerate((a, b, self.after[b])):
            self.triangles[3 * new + k] = rings.flat[corner]
        self.owners[new], self.after[a], self.after[b] = self.parents[i], self.after[b], -1

    @func
    def is_ear(self, i: int, a: int, slack: float, tree: CornerTree | None) -> Any:
        """Whether the corner after `a` is convex, and no other lies in or on its triangle."""
        c = self.after[self.after[a]]
        p, q, r = self.flat[a], self.flat[self.after[a]], self.flat[c]
        if not turn(p, q, r) > slack * (q - p).norm() * (r - q).norm():
            # A repeated corner or a spike goes, since it would hide the ears beside it.
            return turn(p, q, r) == 0 and (q - p).dot(r - q) <= 0
        if tree is None:
            other = self.after[c]
            while other != a and not _obstructs(self.flat[other], p, q, r, slack):
                other = self.after[other]
            return other == a
        node, stop, margin = self.rings.start(i), self.rings.start(i + 1), slack * (p - r).norm()
        while node < stop:
            is_near, other = tree.is_near(node, p, q, r, margin), tree.corners[node]
            if is_near and self.after[other] >= 0 and _obstructs(self.flat[other], p, q, r, slack):
                return False
            node = node + 1 if is_near else tree.ends[node]
        return True

    @func
    def lies_in_wall(self, i: int, a: int) -> bool:
        """Whether the diagonal that cuts off the corner after `a` lies in a wall."""
        if self.walls is None:
            return False
        ours, theirs = self._walls_at(i, a), self._walls_at(i, self.after[self.after[a]])
        return ours[0] in theirs or ours[1] in theirs

    @func
    def _walls_at(self, i: int, corner: int) -> Any:
        j, count = corner - self.rings.start(i), self.rings.count(i)
        walls: Any = self.walls
        return [walls.item(i, j), walls.item(i, (j + count - 1) % count)]


@func
def _obstructs(s: Any, p: Any, q: Any, r: Any, slack: float) -> bool:
    """Whether a point is in a triangle or on it, other than at a corner."""
    margin = slack * (p - r).norm_sqr() if (s - p).dot(s - r) < 0 else 0.0
    is_within = turn(p, q, s) >= 0 and turn(q, r, s) >= 0 and turn(r, p, s) >= -margin
    return is_within and not (all(s == p) or all(s == q) or all(s == r))


@device_class
class _Queues:
    """For each large polygon, a ring buffer of the corners to try.

    Clipping an ear changes only its two neighbours, so no other corner is tried again. A neighbour
    that is already in the queue is put off, or the triangles would form one long fan.
    """

    def __init__(self, flat: Array) -> None:
        size, device = len(flat), flat.device
        self.tree, self.states = CornerTree(flat), empty(size, u8, device=device)
        self.before, self.queue = (empty(size, id_type(size), device=device) for _ in range(2))

    @func
    def clip_ears(self, polygons: _Rings, i: int) -> tuple[Any, Any]:
        """Give a corner that is left, and how many are."""
        start, count, after = polygons.rings.start(i), polygons.rings.count(i), polygons.after
        self.tree.build(start, start + count)
        kept, left = start, count
        for attempt in range(2):
            head, tail = i64(0), left
            for j in range(left):
                self.queue[start + j], self.states[kept] = kept, _QUEUED
                self.before[after[kept]], kept = kept, after[kept]
            while head < tail and left > 3:
                b = self.queue[start + head % count]
                a, c, state = self.before[b], after[b], self.states[b]
                head, self.states[b] = head + 1, _SETTLED
                if state == _PUT_OFF:
                    tail = self._push(b, start + tail % count, tail)
                elif not polygons.lies_in_wall(i, a) and polygons.is_ear(
                    i, a, 0.0 if attempt else _SLACK, self.tree
                ):
                    polygons.clip(i, a, left)
                    self.before[c], kept, left = a, a, left - 1
                    for corner in (a, c):
                        tail = self._push(corner, start + tail % count, tail)
        return kept, left

    @func
    def _push(self, corner: int, place: int, tail: int) -> int:
        if self.states[corner] != _SETTLED:
            self.states[corner] = _PUT_OFF
            return tail
        self.queue[place], self.states[corner] = corner, _QUEUED
        return tail + 1


@kernel(lanes=1)
def _clip_ears(polygons: _Rings, queues: _Queues | None) -> int:
    """Clip the small polygons, or with `queues` the large ones. Give whether any is large."""
    rings, after, has_large = polygons.rings, polygons.after, 0
    for i in range(len(rings)):
        a, left = rings.start(i), rings.count(i)
        has_large = max(has_large, left > _SMALL)
        if (left > _SMALL) == (queues is None):
            continue
        polygons.lay_flat(i)
        if queues is not None:
            a, left = queues.clip_ears(polygons, i)
        tree, misses, patience = None if queues is None else queues.tree, 0, _SMALL * left
        while left >= 3:
            # Each lap without an ear asks less: of the slack, of the shape, and then of the walls.
            is_allowed = misses >= 3 * left or not polygons.lies_in_wall(i, a)
            slack = _SLACK if misses < left else 0.0
            if left == 3 or (
                is_allowed and (misses >= 2 * left or polygons.is_ear(i, a, slack, tree))
            ):
                polygons.clip(i, a, left)
                # A polygon that crosses itself could take laps for every corner.
                left, misses = left - 1, 0 if patience > 0 else misses
            else:
                misses, patience = misses + 1, patience - 1
            a = after[a]
    return has_large


@kernel(lanes=1)
def _list_in_order(sides: Sides, positions: Array, rings: CSR, is_reversed: Array) -> None:
    for i in range(len(sides)):
        first, step = walk(positions, sides.entities, sides.cells[i], sides.places[i])
        for j in range(sides.count(i)):
            rings.flat[rings.start(i) + j] = sides.item(i, (first + j * step) % sides.count(i))
        is_reversed[i] = step < 0
