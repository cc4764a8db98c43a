"""Making cells of the polygons that are left of cut ones.

A solid may fall apart into several. Each becomes a fixed shape if it has the faces of one, and else
a polyhedron.
"""

from __future__ import annotations

from typing import Any

from tack.algorithms.selection import take
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.creation import empty, zeros
from tack.dataset.fields.sets import flagged
from tack.dataset.ops.assemble import Block
from tack.dataset.ops.cutting.by_face import Fragments, Keep
from tack.dataset.ops.cutting.crossings import Signs
from tack.dataset.ops.cutting.loops import close_loops
from tack.dataset.shapes import HEXAHEDRON, POLYHEDRON, PYRAMID, TETRAHEDRON, WEDGE
from tack.dataset.topology.lists import Chosen, Spans
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import local_array
from tack.lang.types import i64, u8, u16
from tack.runtime.kernel import kernel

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


class FaceClip:
    """Clips cells of one dimension face by face, which serves every shape."""

    def __init__(self, signs: Signs, dimension: int, cells: Array, keep: Keep) -> None:
        self._fragments = Fragments(signs, cells, dimension, keep)
        self._first = signs.mesh.num_points
        self._dimension, self._keep, self.keys = dimension, keep, self._fragments.keys

    def kept_cells(self, numbers: Array) -> Block:
        """What is left of the cells, given the keys' numbers. Crossings follow the old points."""
        fragments, dimension = self._fragments, self._dimension
        fragments.resolve(numbers, self._first, min(dimension + 1, 3))
        if dimension == 3:
            close_loops(fragments, self._keep is Keep.BELOW, None)
            return _solids_of(fragments)
        kept = fragments.polygons.filled()
        return Block.of_flat(
            Chosen(fragments.polygons, kept), take(fragments.parents, kept), dimension
        )


def _solids_of(fragments: Fragments) -> Block:
    solids = _Solids(fragments.polygons)
    _find_solids(fragments, solids)
    firsts, polygons = flagged(solids.types), fragments.polygons
    slots = CountingArray(len(polygons), dtype=polygons.dtype, device=polygons.device)
    faces = Chosen(Spans(solids.faces, slots), firsts).packed()
    corners = Chosen(Spans(polygons.spans, polygons.flat, u16), faces.values).packed()
    types, parents = take(solids.types, firsts), take(fragments.parents, firsts)
    return Block(types, Chosen(solids.points, firsts), parents, (faces.offsets, corners))


@device_class
class _Solids:
    """The solids that some polygons enclose.

    Each is described at the index of its first polygon. At any other index the type is 0.

    Attributes:
        faces: A polyhedron's first polygon, and their number.
    """

    def __init__(self, polygons: Spans) -> None:
        count, device = len(polygons), polygons.device
        self.polygons, self.types = polygons, zeros(count, u8, device=device)
        self.faces, spans = (empty(count, polygons.spans.dtype, device=device) for _ in range(2))
        self.points = Spans(spans, empty(len(polygons.flat), polygons.dtype, device=device))

    @func
    def gather(self, first: int, stop: int) -> Any:
        """Bring after a polygon all those that edges connect it to, and give where they end."""
        spans, head, reached = self.polygons.spans, first, first + 1
        while head < reached:
            for other in range(reached, stop):
                if self._shares_edge(head, other):
                    spans[reached], spans[other] = spans[other], spans[reached]
                    reached += 1
            head += 1
        return reached

    @func
    def describe(self, first: int, stop: int, place: int) -> Any:
        """List a solid's points at `place`, turn its polygons' ids into corners, and count them."""
        polygons, points, count, sides, widest = self.polygons, self.points.flat, 0, 0, 0
        # Bit `k` of these is set once corner `k` has been in one face, in two, and in three.
        once = twice = thrice = 0
        for f in range(first, stop):
            start, size = polygons.spans[f]
            sides, widest = sides + size, max(widest, size)
            for j in range(start, start + size):
                corner = 0
                while corner < count and points[place + corner] != polygons.flat[j]:
                    corner += 1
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
    def _reorder(self, first: int, stop: int, place: int, base: int, count: int) -> Any:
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
    def _before(self, first: int, stop: int, a: Any, b: Any) -> Any:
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

    @func
    def _shares_edge(self, one: int, other: int) -> Any:
        polygons, size = self.polygons, self.polygons.count(one)
        for j in range(size):
            a, b = polygons.item(one, j), polygons.item(one, j + 1 if j + 1 < size else 0)
            if self._before(other, other + 1, b, a) != b:
                return True
        return False


@kernel(lanes=1)
def _find_solids(fragments: Fragments, solids: _Solids) -> None:
    spans, (slots, places, segments, _) = fragments.polygons.spans, fragments.starts
    for i in range(len(fragments.cells)):
        first, stop, place, loops = i64(slots[i]), i64(slots[i]), i64(places[i]), 0
        for f in range(slots[i], slots[i + 1]):
            if spans[f][1]:
                spans[stop], fragments.parents[stop] = spans[f], fragments.cells[i]
                stop += 1
                loops += f >= slots[i + 1] - (segments[i + 1] - segments[i]) // 3
        while first < stop:
            end = solids.gather(first, stop) if loops > 1 else stop
            place += solids.describe(first, end, place)
            first = end
