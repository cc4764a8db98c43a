"""Cutting cells one polygon at a time: a solid's faces, a flat cell itself, or a line's chain.

The rule is that of `shapes.cutting`: each run of corners that are not below the level is cut off
by a segment of its own. It needs signs alone, so the two cells at a face cut it alike. The pass
that counts also looks for concave polygons that this rule does not serve, which are then split.
"""

from __future__ import annotations

import enum
from typing import Any

from tack import Array, device_class, empty, func, kernel, vec2, vec3
from tack.algorithms.ids import id_type
from tack.algorithms.streams import ScatterPlan, Stream, reserve
from tack.dataset.cutting.concave_faces import Ambiguity, SplitFaces
from tack.dataset.cutting.cut_cells import CutCells
from tack.dataset.cutting.steps import Steps
from tack.dataset.output.classify import ABOVE, BELOW, TIE
from tack.dataset.topology.ragged import Spans
from tack.dataset.views.polygons import may_be_concave
from tack.lang.types import i64


class Keep(enum.Enum):
    """What a cut leaves: the level set, or the region above or below it."""

    LEVEL = "only the segments"
    ABOVE = "also the polygons that are cut off"
    BELOW = "also what is left of each"


@device_class
class Fragments:
    """What cutting leaves of some cells.

    Until `resolve`, a crossing stands as the complement of its edge's place. A solid has room after
    its own polygons for those that its segments will close into.

    Attributes:
        entities: The polygons that were cut, by the index of their cell in `cut`.
        polygons: The polygons and chains that are kept. One with no points is unused room.
        parents: Each polygon's cell.
        segments: Where the level runs: from, to, and in which face. The side above is on the right.
        edges: The edge of each crossing, for `merge_edges`.
        starts: Where each cell's polygons, their points, its segments and its edges start.
    """

    def __init__(self, cut: CutCells, keep: Keep) -> None:
        mesh, device = cut.mesh, cut.cells.device
        cutter, ambiguity = _Cutter(cut, keep), Ambiguity(cut, keep is Keep.LEVEL)
        plan = ScatterPlan([len(cut)], 7, device, weight=8)
        plan.count(0, _cut_cell, cutter, None, ambiguity if may_be_concave(mesh) else None)
        *sizes, ambiguous, steps, _ = plan.totals()
        has_steps = steps and mesh.topology.polyhedron_faces is not None
        if cutter.entities is not None and (ambiguous or has_steps):
            floors = Steps(cut) if has_steps else None
            cutter.entities = SplitFaces(ambiguity, floors, cutter.entities)
            plan.count(0, _cut_cell, cutter, None, None)
            *sizes, _, _, _ = plan.totals()
        polygons, points, segments, edges = sizes
        is_wide = mesh.topology.id_dtype is i64
        ids = i64 if is_wide else id_type(mesh.num_points + max(points, edges) + 12 * len(cut))
        self.cut, self.entities = cut, cutter.entities
        self.starts = tuple(empty(len(cut) + 1, ids, device=device) for _ in range(4))
        spans = empty(polygons, vec2(ids), device=device)
        self.polygons = Spans(spans, empty(points, ids, device=device))
        self.parents = empty(polygons, cut.cells.dtype, device=device)
        self.segments = empty(segments, vec3(ids), device=device)
        self.edges = empty(edges, cut.edge_type, device=device)
        plan.write(0, _cut_cell, [None] * 7, cutter, self, None)

    def resolve(self, numbers: Array, first: int, keep: Keep) -> None:
        """Give the crossings their ids, from `first` on, and drop polygons that have collapsed."""
        _resolve(self, numbers, first, keep)


@device_class
class _Cutter:
    """Walks around polygons, and writes what it cuts off to some `Fragments`.

    Its methods take and give `at`: the places of the next polygon, point, segment and edge. With no
    `out` they only count. A cell `c` is an index in `cut`. A `ring` is a cell, one of its faces,
    the corner to count from, and the face's size.
    """

    def __init__(self, cut: CutCells, keep: Keep) -> None:
        dimensions = {shape.dimension for shape in cut.mesh.topology.shapes}
        self.cut, self.keep = cut, keep
        self.entities: Any = cut.entities("polygons") if max(dimensions) > 1 else None
        self.chains: Any = cut.mesh.topology.cell_points if 1 in dimensions else None

    @func
    def cut_polygon(self, c: int, k: int, at: Any, out: Fragments | None) -> Any:
        size, start = self.entities.size(c, k), 0
        while start < size and self.cut.side(c, self.entities.point(c, k, start)) != BELOW:
            start += 1
        if start == size:
            return self._all_above((c, k, 0, size), at, out)
        # Corners are counted from one that is below, so no run wraps around.
        ring, first, j = (c, k, start, size), at[1], 0
        while j < size:
            stop, classes = j, 0
            while True:
                side = self.cut.side(c, self._point(ring, stop))
                if side == BELOW:
                    break
                stop, classes = stop + 1, classes | side
            # Ties alone have no area to cut off, but a surface passes through them.
            if classes & ABOVE or (classes and self.keep is Keep.LEVEL):
                at = self._cut_off(ring, j, stop, at, out)
            elif self.keep is Keep.BELOW:
                at = self._put_run(ring, j, max(stop, j + 1), at, out)
            j = max(stop, j + 1)
        return _finish(first, c, at, out) if self.keep is Keep.BELOW else at

    @func
    def cut_chain(self, c: int, at: Any, out: Fragments | None) -> Any:
        first, cell = at[1], self.cut.cells[c]
        for j in range(1, self.chains.count(cell)):
            a, b = self.chains.item(cell, j - 1), self.chains.item(cell, j)
            a_is_below, b_is_below = self.cut.side(c, a) == BELOW, self.cut.side(c, b) == BELOW
            under, over, middle = (a if a_is_below else b), (b if a_is_below else a), i64(a)
            if a_is_below != b_is_below:
                middle, at = self._crossing(c, under, over, at, out)
            if self.keep is Keep.LEVEL:
                if a_is_below != b_is_below:
                    at = _finish(at[1], c, _put(middle, at, out), out)
                continue
            keeps_a, keeps_b = (x == (self.keep is Keep.BELOW) for x in (a_is_below, b_is_below))
            if (keeps_a or keeps_b) and at[1] == first:
                at = _put(a if keeps_a else middle, at, out)
            if keeps_a or keeps_b:
                at = _put(b if keeps_b else middle, at, out)
            if at[1] > first and (not keeps_b or j == self.chains.count(cell) - 1):
                at = _finish(first, c, at, out)
                first = at[1]
        return at

    @func
    def _all_above(self, ring: tuple[int, int, int, int], at: Any, out: Fragments | None) -> Any:
        if self.keep is Keep.ABOVE:
            at = _finish(at[1], ring[0], self._put_run(ring, 0, ring[3], at, out), out)
        return self._along_ties(ring, 0, ring[3] + 1, at, out)

    @func
    def _cut_off(
        self, ring: tuple[int, int, int, int], start: int, stop: int, at: Any, out: Fragments | None
    ) -> Any:
        entry, at = self._crossing(
            ring[0], self._point(ring, start - 1), self._point(ring, start), at, out
        )
        exit, at = self._crossing(
            ring[0], self._point(ring, stop), self._point(ring, stop - 1), at, out
        )
        at = self._along_ties(ring, start, stop, _join(entry, exit, ring[1], at, out), out)
        if self.keep is Keep.ABOVE:
            run = self._put_run(ring, start, stop, _put(entry, at, out), out)
            return _finish(at[1], ring[0], _put(exit, run, out), out)
        return _put(exit, _put(entry, at, out), out) if self.keep is Keep.BELOW else at

    @func
    def _along_ties(
        self, ring: tuple[int, int, int, int], start: int, stop: int, at: Any, out: Fragments | None
    ) -> Any:
        """An edge in the level bounds the region above, unless both its faces are in that."""
        if self.keep is not Keep.LEVEL:
            for j in range(start + 1, stop):
                a, b = self._point(ring, j - 1), self._point(ring, j)
                if self.cut.side(ring[0], a) == TIE and self.cut.side(ring[0], b) == TIE:
                    at = _join(b, a, ring[1], at, out)
        return at

    @func
    def _crossing(
        self, c: int, under: int, over: int, at: Any, out: Fragments | None
    ) -> tuple[Any, Any]:
        is_tie = self.cut.side(c, over) == TIE
        if is_tie and self.keep is not Keep.LEVEL:
            return i64(over), at
        if out is not None:
            out.edges[at[3]] = self.cut.edge(c, over if is_tie else under, over)
        return ~at[3], at + [0, 0, 0, 1]  # noqa: RUF005

    @func
    def _put_run(
        self, ring: tuple[int, int, int, int], start: int, stop: int, at: Any, out: Fragments | None
    ) -> Any:
        for j in range(start, stop):
            at = _put(self._point(ring, j), at, out)
        return at

    @func
    def _point(self, ring: tuple[int, int, int, int], j: int) -> Any:
        c, k, start, size = ring
        return self.entities.point(c, k, start + j - size if start + j >= size else start + j)


@func
def _put(point: int, at: Any, out: Fragments | None) -> Any:
    if out is not None:
        out.polygons.flat[at[1]] = point
    at[1] += 1
    return at


@func
def _finish(first: int, c: int, at: Any, out: Fragments | None) -> Any:
    if out is not None:
        out.polygons.spans[at[0]], out.parents[at[0]] = [first, at[1] - first], out.cut.cells[c]
    at[0] += 1
    return at


@func
def _join(start: int, end: int, face: int, at: Any, out: Fragments | None) -> Any:
    if out is not None:
        out.segments[at[2]] = [start, end, face]
    at[2] += 1
    return at


@func
def _cut_cell(
    c: int, cutter: _Cutter, out: Fragments | None, ambiguity: Ambiguity | None, *streams: Stream
) -> None:
    """The last streams count the ambiguous polygons, the faces in the level, and the cells."""
    cut, dimension = cutter.cut, cutter.cut.dimension(c)
    at = start = [reserve(streams[k], 0) for k in range(4)]
    if cutter.chains is not None and dimension == 1:
        at = cutter.cut_chain(c, at, out)
    if cutter.entities is not None:
        for k in range(cutter.entities.count(c)):
            before, at = at, cutter.cut_polygon(c, k, at, out)
            if ambiguity is not None and at[2] > before[2]:
                reserve(streams[4], ambiguity(cutter.entities, c, k))
                if cutter.keep is Keep.ABOVE and dimension == 3:
                    reserve(streams[5], cut.lies_in_level(cutter.entities, c, k))
    segments = at[2] - start[2] if dimension == 3 else 0
    end: Any = at + [segments // 3, segments, 0, 0]  # noqa: RUF005
    for k, count in enumerate(end - start):
        reserve(streams[k], count)
    reserve(streams[6], 1)
    if out is not None:
        for f in range(at[0], end[0]):
            out.polygons.spans[f] = [0, 0]
        for k, starts in enumerate(out.starts):
            starts[c + 1] = end[k]
            if c == 0:
                starts[0] = 0


@func
def _resolved(point: int, numbers: Array, first: int) -> int:
    return first + numbers[~point] if point < 0 else point


@kernel(lanes=1)
def _resolve(fragments: Fragments, numbers: Array, first: int, keep: Keep) -> None:
    segments, polygons, flat = fragments.segments, fragments.polygons, fragments.polygons.flat
    for c in range(len(fragments.cut)):
        for s in range(fragments.starts[2][c], fragments.starts[2][c + 1]):
            a, b, face = segments[s]
            segments[s] = [_resolved(a, numbers, first), _resolved(b, numbers, first), face]
        fewest = 1 if keep is Keep.LEVEL else min(fragments.cut.dimension(c) + 1, 3)
        for f in range(fragments.starts[0][c], fragments.starts[0][c + 1]):
            (start, size), kept = polygons.spans[f], 0
            # Ties and collapsed edges repeat points.
            for j in range(size):
                point = _resolved(flat[start + j], numbers, first)
                if kept == 0 or point != flat[start + kept - 1]:
                    flat[start + kept] = point
                    kept += 1
            kept -= fewest > 2 and kept > 1 and flat[start] == flat[start + kept - 1]
            polygons.spans[f] = [start, kept if kept >= fewest else 0]
