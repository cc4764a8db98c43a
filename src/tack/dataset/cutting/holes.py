"""Cuts with holes in them, as through a cup-shaped cell.

A loop is a hole in another if it lies within it, runs the other way, and encloses what is outside
the cell. Each hole is joined to its outline by a bridge, which leaves one polygon to triangulate.
Loops that touch would not give a simple one, so there a front advances from all of them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tack import Array, concat, device_class, empty, full, func, kernel, zeros
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.dataset.cutting.bridges import Bridges
from tack.dataset.cutting.by_face import Fragments
from tack.dataset.cutting.loops import Loops
from tack.dataset.output.cells import CellArray
from tack.dataset.shapes import TRIANGLE
from tack.dataset.topology.ids import to_offsets
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import CSR, PermutedRows
from tack.dataset.triangulation.advancing_front import ROOM, Fronts
from tack.dataset.triangulation.ear_clipping import triangulate_polygons
from tack.dataset.views.polygons import face_normal, flattened, ring_normal, turn
from tack.dataset.views.vectors import unit
from tack.lang.types import i64


def take_holed_loops(
    fragments: Fragments, loops: Loops, positions: Callable[[], Array]
) -> CellArray | None:
    """Empty the loops that have holes or are holes, and give the triangles that stand for them.

    The triangles face the side below, and are the same if the loops are reversed. Their parents
    index the fragments' cells.
    """
    if loops.most < 2 or fragments.cut.mesh.topology.polyhedron_faces is None:
        return None
    nest, device = _Nest(fragments, loops, positions()), loops.cells.device
    sizes = tuple(zeros(len(loops.polygons) + 1, i64, device=device) for _ in range(2))
    if not _find_holes(nest, sizes):
        return None
    fills = zip((_bridged, _advanced), sizes, strict=True)
    corners, owners = zip(*(fill(nest, each) for fill, each in fills if each.max()), strict=True)
    return CellArray.of_shape(TRIANGLE, concat(corners), concat(owners))


def _bridged(nest: _Nest, sizes: Array) -> tuple[Array, Array]:
    outlines, (offsets, total) = flagged(sizes), to_offsets(sizes)
    rings = CSR(offsets, empty(total, nest.loops.polygons.dtype, device=sizes.device))
    _join_holes(nest, Bridges(total, nest.positions, rings.dtype), rings)
    polygons, owners = PermutedRows(rings, outlines), take(nest.owners, outlines)
    triangles = triangulate_polygons(polygons, owners, nest.positions)
    return triangles.rows.values, triangles.parents


def _advanced(nest: _Nest, sizes: Array) -> tuple[Array, Array]:
    offsets, total = to_offsets(sizes)
    fronts = Fronts(ROOM * total, nest.positions.dtype.scalar, sizes.device)
    owners = empty(ROOM * total, nest.owners.dtype, device=sizes.device)
    _advance(nest, fronts, offsets, owners)
    made = flagged(fronts.is_made)
    corners = take(fronts.triangles, made).view(i64).reshape(-1)
    return corners.astype(nest.loops.polygons.dtype), take(owners, made)


@device_class
class _Nest:
    """Which loops lie in which. As rows, the loops run as if they were not reversed.

    Attributes:
        outlines: The loop that each loop is a hole in, or -1.
        owners: The index of each loop's cell.
        normals, reaches: What `ring_normal` gives for each loop.
    """

    def __init__(self, fragments: Fragments, loops: Loops, positions: Array) -> None:
        count, device = len(loops.polygons), positions.device
        self.loops, self.positions = loops, positions
        self.faces, self.nodes = fragments.entities, fragments.cut.mesh.nodes
        self.outlines = full(count, -1, id_type(count), device=device)
        self.owners = zeros(count, loops.cells.dtype, device=device)
        self.normals = empty(count, positions.dtype, device=device)
        self.reaches = empty(count, positions.dtype.scalar, device=device)

    @func
    def count(self, f: int) -> Any:
        return self.loops.polygons.count(f)

    @func
    def item(self, f: int, j: int) -> Any:
        return self.loops.polygons.item(f, self.count(f) - 1 - j if self.loops.is_reversed else j)

    @func
    def flat(self, outline: int, point: int) -> Any:
        """A point's place in an outline's plane."""
        arm = self.positions[point] - self.positions[self.item(outline, 0)]
        return flattened(arm / self.reaches[outline], self.normals[outline])

    @func
    def area(self, f: int, unit_length: float) -> Any:
        return self.normals[f].norm() * (self.reaches[f] / unit_length) ** 2

    @func
    def surrounds(self, outline: int, hole: int) -> bool:
        """Whether a loop runs the other way around a smaller one."""
        reach = self.reaches[outline]
        if not (
            self.normals[outline].dot(self.normals[hole]) < 0
            and self.area(hole, reach) < self.area(outline, reach)
        ):
            return False
        # The two may touch at a corner, but not in the middle of a side.
        s = (self.flat(outline, self.item(hole, 0)) + self.flat(outline, self.item(hole, 1))) / 2
        p, is_inside = self.flat(outline, self.item(outline, self.count(outline) - 1)), False
        for j in range(self.count(outline) if abs(s).max() <= 1 else 0):
            q = self.flat(outline, self.item(outline, j))
            is_inside ^= (p.y > s.y) != (q.y > s.y) and (turn(p, q, s) > 0) == (q.y > p.y)
            p = q
        return is_inside

    @func
    def outwardness(self, f: int) -> float:
        """Positive if what a loop encloses is in front of the faces that it runs on."""
        count, start, total = self.count(f), self.loops.polygons.spans[f][0], 0.0
        for j in range(0, count, count // 16 + 1):
            a, b = (self.positions[self.item(f, n)] for n in (j, (j + 1) % count))
            inward = self.normals[f].cross((b - a) / self.reaches[f])
            c, k = self.owners[f], self.loops.walls[start + j]
            term = inward.dot(unit(face_normal(self.nodes, self.faces, c, k)))
            total += term if term == term else 0.0
        return total


@kernel(lanes=1)
def _find_holes(nest: _Nest, sizes: tuple[Array, ...]) -> int:
    """Find each hole's outline, and give the number of holes.

    The first of the `sizes` gets each outline's number of corners once it is bridged. Where loops
    touch, the second gets that number.
    """
    found = 0
    for i in range(len(nest.loops.spans)):
        first, count = nest.loops.spans[i]
        stop = first + count if count > 1 else first
        for f in range(first, stop):
            nest.normals[f], nest.reaches[f] = ring_normal(nest.positions, nest, f)
            nest.owners[f] = i
        for hole in range(first, stop):
            best, least = i64(-1), math.inf
            for f in range(first, stop):
                if nest.area(f, nest.reaches[hole]) < least and nest.surrounds(f, hole):
                    best, least = f, nest.area(f, nest.reaches[hole])
            # Two sheets of a curved level can look nested too, but both span the cell's inside.
            # A loop on faces that lie in the level has no outwardness, and is no such sheet.
            if best >= 0 and nest.outwardness(hole) * nest.outwardness(best) < 1e-3:
                nest.outlines[hole] = best
        for hole in range(first, stop):
            # What lies in a hole is an island, and an outline again.
            depth, f = 0, nest.outlines[hole]
            while f >= 0 and depth < count:
                depth, f = depth + 1, nest.outlines[f]
            nest.owners[hole] = i if depth % 2 else ~i
        for hole in range(first, stop):
            f = nest.outlines[hole] if nest.owners[hole] >= 0 else -1
            nest.outlines[hole], nest.owners[hole] = f, i
            for touch, each in enumerate(sizes):
                if f >= 0 and nest.loops.touch[i] == touch:
                    each[f] = max(each[f], nest.count(f)) + nest.count(hole) + 2
                    found += 1
    return found


@kernel(lanes=1)
def _join_holes(nest: _Nest, bridges: Bridges, rings: CSR) -> None:
    """Holes are joined from right to left, so that none that is still loose is in the way."""
    spans = nest.loops.polygons.spans
    for outline in range(len(rings)):
        if rings.count(outline) == 0:
            continue
        (first, count), start = nest.loops.spans[nest.owners[outline]], rings.start(outline)
        bridges.lay(nest, outline, outline, start)
        stop = start + nest.count(outline)
        # A hole has no more use for its reach, which now holds its furthest x.
        for f in range(first, first + count):
            if nest.outlines[f] == outline:
                nest.reaches[f] = bridges.flat[bridges.lay(nest, outline, f, stop)].x
        while stop < rings.start(outline + 1):
            hole = i64(-1)
            for f in range(first, first + count):
                is_loose = nest.outlines[f] == outline and nest.count(f) > 0
                if is_loose and (hole < 0 or nest.reaches[f] > nest.reaches[hole]):
                    hole = f
            inner, spare = bridges.lay(nest, outline, hole, stop), stop + nest.count(hole)
            bridges.join(bridges.seen_from(bridges.flat[inner], start, stop), inner, spare)
            stop, spans[hole] = spare + 2, [0, 0]
        corner, spans[outline] = start, [0, 0]
        for place in range(start, stop):
            rings.flat[place], corner = bridges.points[corner], bridges.after[corner]


@kernel(lanes=1)
def _advance(nest: _Nest, fronts: Fronts, offsets: Array, owners: Array) -> None:
    for outline in range(len(offsets) - 1):
        start = stop = ROOM * offsets[outline]
        end = ROOM * offsets[outline + 1]
        if start == end:
            continue
        first, count = nest.loops.spans[nest.owners[outline]]
        for f in range(first, first + count):
            for j in range(nest.count(f) if outline in (f, nest.outlines[f]) else 0):
                a, b = (nest.item(f, n % nest.count(f)) for n in (j, j + 1))
                tail, head = ((i64(p), nest.flat(outline, p)) for p in (a, b))
                stop = fronts.toggle(tail, head, start, stop)
        made = fronts.fill(start, stop, end, 1e-6)
        for t in range(start, start + made):
            owners[t] = nest.owners[outline]
        for f in range(first, first + count if made >= 0 else first):
            if outline in (f, nest.outlines[f]):
                nest.loops.polygons.spans[f] = [0, 0]
