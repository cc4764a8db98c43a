"""Making cells of the polygons that are left of cut ones.

A solid may fall apart into several. Each fragment becomes a fixed shape if it has the faces of one,
and else a polyhedron.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tack import Array, constant, device_class, empty, func, kernel, local_array
from tack.algorithms.ids import id_type
from tack.arrays import CountingArray
from tack.dataset.cutting.by_face import Fragments, Keep
from tack.dataset.cutting.cut_cells import CutCells
from tack.dataset.cutting.holes import take_holed_loops
from tack.dataset.cutting.loops import Loops
from tack.dataset.output.cells import EMPTY, CellArray, type_by_size
from tack.dataset.shapes import HEXAHEDRON, POLYHEDRON, PYRAMID, TETRAHEDRON, WEDGE
from tack.dataset.topology.cell_tables import CellTables, pair_key
from tack.dataset.topology.groups import DIMENSIONS
from tack.dataset.topology.links import grouped
from tack.dataset.topology.ragged import CSR, RaggedArray, Spans
from tack.lang.types import DTypeLike, i64, u8

_POLYHEDRON = constant(POLYHEDRON.code)
_FIXED = constant(
    tuple(
        (
            s.code,
            len(s.corners),
            len(s.faces),
            sum(map(len, s.faces)),
            sum(z == 0 for *_, z in s.corners),
        )
        for s in (TETRAHEDRON, PYRAMID, WEDGE, HEXAHEDRON)
    )
)
"""Each shape's code, and its numbers of corners, of faces, of their sides, and of base corners."""


def clipped_cells(
    fragments: Fragments, keep: Keep, numbers: Array, positions: Callable[[], Array]
) -> Iterator[CellArray]:
    """What is left of the cells, given their edges' numbers. Crossings follow the old points."""
    cut, polygons = fragments.cut, fragments.polygons
    fragments.resolve(numbers, cut.mesh.num_points, keep)
    dimensions = {shape.dimension for shape in cut.mesh.topology.shapes}
    if dimensions & {1, 2}:
        types = empty(len(polygons), u8, device=polygons.device)
        _type_flat_cells(polygons, fragments.parents, cut.types, types)
        yield CellArray(types, polygons, fragments.parents)
    if 3 in dimensions:
        loops = Loops(fragments, keep is Keep.BELOW)
        remains = _Remains(polygons, *fragments.starts[:2])
        if holed := take_holed_loops(fragments, loops, positions):
            remains = remains.with_triangles(holed, loops.is_reversed)
        solids = _Solids(remains.polygons, loops.most > 1, cut.cells.dtype)
        _find_solids(cut, remains, loops.spans, solids)
        slots = CountingArray(len(solids.types), dtype=polygons.dtype, device=polygons.device)
        faces = Spans(solids.faces, slots), solids.polygons
        yield CellArray(solids.types, solids.points, solids.parents, faces)


@device_class
class _Remains:
    """The polygons that are left of some cells, and where each cell's, and their points, start.

    Attributes:
        old_slots: The `slots` that the loops' indices go with.
    """

    def __init__(self, polygons: Spans, slots: Array, places: Array) -> None:
        self.polygons, self.slots, self.places, self.old_slots = polygons, slots, places, slots

    def with_triangles(self, triangles: CellArray, is_reversed: bool) -> _Remains:
        old, count, device = self.polygons, len(triangles.rows), self.slots.device
        of_cells = grouped(triangles.parents, len(self.slots) - 1)
        slots, places = (empty(len(self.slots), old.dtype, device=device) for _ in range(2))
        _make_room(self, of_cells, slots, places)
        spans = empty(len(old) + count, old.spans.dtype, device=device)
        flat = empty(len(old.flat) + 3 * count, old.dtype, device=device)
        new = _Remains(Spans(spans, flat), slots, places)
        new.old_slots = self.slots
        _add_triangles(self, triangles.rows, of_cells, is_reversed, new)
        return new


@device_class
class _Solids:
    """The solids that some polygons enclose.

    A solid is described at the index of its first polygon. At any other index the type is 0.

    Attributes:
        polygons: The given polygons, with each solid's together.
        faces: A polyhedron's first polygon, and their number.
        parents: The cell that a solid is part of.
        edges, owners: The places where the given polygons' sides start, and each place's polygon.
    """

    def __init__(self, polygons: Spans, may_split: bool, cell_ids: DTypeLike) -> None:
        count, device = len(polygons), polygons.device
        size = len(polygons.flat)
        self.polygons = Spans(empty(count, polygons.spans.dtype, device=device), polygons.flat)
        self.types, self.is_taken = (empty(count, u8, device=device) for _ in range(2))
        self.parents = empty(count, cell_ids, device=device)
        self.corners, self.edges = CellTables(size, device), CellTables(size * may_split, device)
        self.owners = empty(size * may_split, id_type(count), device=device)
        self.faces, spans = (empty(count, polygons.spans.dtype, device=device) for _ in range(2))
        self.points = Spans(spans, empty(size, polygons.dtype, device=device))

    @func
    def take(self, source: Spans, f: int, end: int) -> int:
        self.polygons.spans[end], self.is_taken[f] = source.spans[f], 1
        return end + 1

    @func
    def index_edges(self, source: Spans, first: int, stop: int, run: tuple[int, int]) -> None:
        self.edges.clear(run)
        for f in range(first, stop):
            start, size = source.spans[f]
            for j in range(size):
                self.owners[start + j] = f
                key = pair_key(source.item(f, j), source.item(f, j + 1 if j + 1 < size else 0))
                self.edges.add(run, key, start + j)

    @func
    def gather(self, source: Spans, head: int, run: tuple[int, int]) -> int:
        """Bring after the last polygon all polygons that edges connect it to. Give their end."""
        polygons, edges, end = self.polygons, self.edges, head + 1
        while head < end:
            size = polygons.count(head)
            for j in range(size):
                a, b = polygons.item(head, j), polygons.item(head, j + 1 if j + 1 < size else 0)
                slot = edges.first(run, pair_key(b, a))
                while edges.slots[slot] >= 0:
                    place = edges.slots[slot]
                    f = self.owners[place]
                    after = (place + 1 - source.spans[f][0]) % source.count(f)
                    is_opposite = source.flat[place] == b and source.item(f, after) == a
                    if is_opposite and not self.is_taken[f]:
                        end = self.take(source, f, end)
                    slot = edges.next(run, slot)
            head += 1
        return end

    @func
    def has_void(
        self, source: Spans, first: int, caps: int, stop: int, run: tuple[int, int]
    ) -> bool:
        """Whether no edges lead from a cap to some polygon. Alone, a void would be inside out."""
        end, found = first, False
        for f in range(caps, stop):
            if source.count(f) and not self.is_taken[f]:
                end = self.gather(source, self.take(source, f, end) - 1, run)
        for f in range(first, stop):
            found |= source.count(f) > 0 and not self.is_taken[f]
            self.is_taken[f] = 0
        return found

    @func
    def describe(self, first: int, stop: int, place: int, room: int) -> int:
        """List a solid's points at `place`, turn its polygons' ids into corners, and count them.

        `room` is where the cell's own table starts.
        """
        polygons, points, count, sides, widest = self.polygons, self.points.flat, 0, 0, 0
        for f in range(first, stop):
            sides, widest = sides + polygons.count(f), max(widest, polygons.count(f))
        table, run = self.corners, (room, sides)
        table.clear(run)
        # Bit `k` of these is set once corner `k` has been in one face, in two, and in three.
        once = twice = thrice = 0
        for f in range(first, stop):
            start, size = polygons.spans[f]
            for j in range(start, start + size):
                slot = table.first(run, polygons.flat[j])
                while (
                    table.slots[slot] >= 0 and points[place + table.slots[slot]] != polygons.flat[j]
                ):
                    slot = table.next(run, slot)
                table.slots[slot] = corner = count if table.slots[slot] < 0 else table.slots[slot]
                points[place + corner], polygons.flat[j] = polygons.flat[j], corner
                count, bit = max(count, corner + 1), 1 << corner
                once, twice, thrice = once | bit, twice | once & bit, thrice | twice & bit
        code, base = _POLYHEDRON, 0
        for shape in _FIXED:
            if count == shape[1] and stop - first == shape[2] and sides == shape[3] and widest <= 4:
                code, base = shape[0], shape[4]
        if base and not (thrice == once and self._reorder(first, stop, place, base, count)):
            code = _POLYHEDRON
        # Two faces, or three points, enclose nothing.
        self.types[first] = code if stop - first > 2 and count > 3 else 0
        self.points.spans[first] = [place, count]
        self.faces[first] = [first, stop - first if code == _POLYHEDRON else 0]
        return count

    @func
    def _reorder(self, first: int, stop: int, place: int, base: int, count: int) -> bool:
        """List the points as a base and then the one over each corner, if they are all those."""
        polygons, order, floor = self.polygons, local_array(i64, 8), first
        while floor < stop - 1 and polygons.count(floor) != base:
            floor += 1
        seen = 0
        for j in range(base):
            a = polygons.item(floor, base - 1 - j)
            b = polygons.item(floor, (2 * base - 2 - j) % base)
            order[j], order[base + j] = a, self._before(first, stop, a, b)
            seen |= 1 << a | 1 << order[base + j]
        if seen != (1 << count) - 1:
            return False
        for j in range(count):
            order[j] = self.points.flat[place + order[j]]
        for j in range(count):
            self.points.flat[place + j] = order[j]
        return True

    @func
    def _before(self, first: int, stop: int, a: int, b: int) -> Any:
        """The corner that comes before `a` in the polygon that runs from `a` to `b`."""
        polygons = self.polygons
        for f in range(first, stop):
            size = polygons.count(f)
            x, y = polygons.item(f, size - 2), polygons.item(f, size - 1)
            for j in range(size):
                if y == a and polygons.item(f, j) == b:
                    return x
                x, y = y, polygons.item(f, j)
        return a


@kernel(lanes=1)
def _type_flat_cells(polygons: Spans, parents: Array, old_types: Array, types: Array) -> None:
    for f in range(len(types)):
        dimension = DIMENSIONS[old_types[parents[f]]] if polygons.count(f) else 3
        types[f] = EMPTY if dimension == 3 else type_by_size(dimension, polygons.count(f))


@kernel(lanes=1)
def _find_solids(cut: CutCells, remains: _Remains, loops: Array, solids: _Solids) -> None:
    spans = remains.polygons.spans
    for i in range(len(loops)):
        first, stop = i64(remains.slots[i]), i64(remains.slots[i + 1])
        for f in range(first, stop):
            solids.types[f] = solids.is_taken[f] = 0
        if cut.dimension(i) < 3:
            continue
        start = place = i64(remains.places[i])
        run, may_split = (start, remains.places[i + 1] - start), loops[i][1] > 1
        if may_split:
            solids.index_edges(remains.polygons, first, stop, run)
            caps = first + loops[i][0] - remains.old_slots[i]
            may_split = not solids.has_void(remains.polygons, first, caps, stop, run)
        end = first
        for f in range(remains.slots[i], stop):
            if spans[f][1] and not solids.is_taken[f]:
                end = solids.take(remains.polygons, f, end)
                if may_split:
                    end = solids.gather(remains.polygons, end - 1, run)
            if end > first and (may_split or f == stop - 1):
                solids.parents[first] = cut.cells[i]
                place, first = place + solids.describe(first, end, place, start), end


@kernel(lanes=1)
def _add_triangles(
    old: _Remains, triangles: RaggedArray, of_cells: RaggedArray, is_reversed: bool, new: _Remains
) -> None:
    for i in range(len(of_cells)):
        slot, place, flat = i64(new.slots[i]), i64(new.places[i]), new.polygons.flat
        for f in range(old.slots[i], old.slots[i + 1]):
            size = old.polygons.count(f)
            for j in range(size):
                flat[place + j] = old.polygons.item(f, j)
            new.polygons.spans[slot], slot, place = [place, size], slot + 1, place + size
        for t in range(of_cells.count(i)):
            for j in range(3):
                flat[place + j] = triangles.item(of_cells.item(i, t), 2 - j if is_reversed else j)
            new.polygons.spans[slot], slot, place = [place, 3], slot + 1, place + 3


@kernel
def _make_room(old: _Remains, of_cells: CSR, slots: Array, places: Array) -> None:
    for i in range(len(slots)):
        slots[i] = old.slots[i] + of_cells.start(i)
        places[i] = old.places[i] + 3 * of_cells.start(i)
