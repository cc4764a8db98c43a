"""How a net's polygons hang together: for smoothing them, and for giving each label its own."""

from __future__ import annotations

from typing import Any

from tack import Array, constant, device_class, empty, func, kernel
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream, reserve
from tack.dataset.cutting.nets import BACKGROUND, Net
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import CSR
from tack.dataset.views.vectors import near_unit
from tack.lang.types import i32, i64
from tack.math import atan2

SHIFT = constant(2)
"""A link is a polygon's number, shifted by this, and one of its corners."""

_AFTER, _BEFORE = constant(0), constant(1)
_TWO_FANS = constant(6)
"""The fewest polygons that can make two fans around a node."""


@device_class
class Corners:
    """The polygons at each node. A *slot* is one side of one of them: twice its place, or one more.

    A slot's polygon is wound as the surface of that side's label has it.
    """

    def __init__(self, net: Net) -> None:
        self.polygons, self.labels, self.places = net.polygons, net.labels, net.places
        self.links = transposed(net.polygons, len(net.places), int(SHIFT))

    @func
    def slots(self, p: int) -> range:
        return range(2 * self.links.start(p), 2 * self.links.start(p + 1))

    @func
    def polygon(self, slot: int) -> Any:
        return i64(self.links.flat[slot >> 1]) >> SHIFT

    @func
    def corner(self, slot: int) -> Any:
        return i64(self.links.flat[slot >> 1]) & 3

    @func
    def label(self, slot: int) -> Any:
        pair = self.labels[self.polygon(slot)]
        return pair[1] if slot & 1 else pair[0]

    @func
    def beside(self, slot: int, way: int) -> Any:
        """The next node around the polygon, or the last one."""
        q = self.polygon(slot)
        size = self.polygons.count(q)
        return self.polygons.item(
            q, (self.corner(slot) + (size - 1 if way ^ slot & 1 else 1)) % size
        )

    @func
    def has_same_sides(self, slot: int, other: int) -> Any:
        return all(self.labels[self.polygon(slot)] == self.labels[self.polygon(other)])


@device_class
class Neighbours:
    """The nodes that each node is smoothed toward.

    Where three labels meet in a line, those are its neighbours on that line alone. So the line
    becomes smooth too, and no surface pulls a crease into the others.
    """

    def __init__(self, corners: Corners) -> None:
        ids = id_type(2 * len(corners.links.values))
        starts, self.neighbours = scatter(
            _list_neighbours, len(corners.places) + 1, [ids, ids], corners
        )
        self.links = CSR(starts, self.neighbours)

    @func
    def places(self, p: int) -> range:
        return range(self.links.start(p), self.links.start(p + 1))


@func
def _list_neighbours(p: int, corners: Corners, starts: Stream, out: Stream) -> None:
    append(starts, reserve(out, 0))
    if p == len(corners.links):
        return
    first, stop = 2 * corners.links.start(p), 2 * corners.links.start(p + 1)
    is_sheet = True
    for slot in range(first + 2, stop, 2):
        is_sheet = is_sheet and corners.has_same_sides(first, slot)
    for slot in range(first, stop, 2 if is_sheet else 1):
        node, is_first, is_line = corners.beside(slot, _AFTER), True, False
        for other in range(first, first if is_sheet else stop):
            if corners.beside(other, _AFTER) == node:
                is_first = is_first and other >= slot
                is_line = is_line or not corners.has_same_sides(slot, other)
        if is_sheet or (is_first and is_line):
            append(out, node)


def fans_of(corners: Corners) -> Array:
    """For each slot, the first slot of its fan: the polygons of one label that go round the node.

    Each fan gets a point of its own, so that a label which touches itself still has a manifold
    surface. Two parts that touch in an edge stay apart. If they are joined around both its ends, it
    would remain one edge of four polygons, so a second pass joins them across it instead.
    """
    slots, device = 2 * len(corners.links.values), corners.places.device
    apart, fans = (empty(slots, i32, device=device) for _ in range(2))
    _find_fans(corners, fans, False, apart)
    _find_fans(corners, apart, True, fans)
    return fans


@kernel(lanes=1)
def _find_fans(corners: Corners, earlier: Array, has_earlier: bool, fans: Array) -> None:
    """A fan's first slot is counted from the node's."""
    for p in range(len(corners.links)):
        first, stop = 2 * corners.links.start(p), 2 * corners.links.start(p + 1)
        for slot in range(first, stop):
            fans[slot] = -1
        for slot in range(first, stop):
            label = corners.label(slot)
            if fans[slot] >= 0 or label <= BACKGROUND:
                continue
            count = 0
            for other in range(first, stop):
                count += corners.label(other) == label
            at = slot if count >= _TWO_FANS and corners.polygons.count(0) > 2 else -1
            while at >= 0 and fans[at] < 0:
                fans[at] = slot - first
                at = _next_in_fan(corners, earlier, has_earlier, p, at)
            # Too few polygons, or tangled cells whose polygons do not go round, are all one fan.
            for other in range(first, stop if at != slot else first):
                if corners.label(other) == label:
                    fans[other] = slot - first


@func
def _is_along(corners: Corners, slot: int, label: int, node: int, way: int) -> Any:
    return corners.label(slot) == label and corners.beside(slot, way) == node


@func
def _same_polygon(corners: Corners, slot: int, p: int) -> Any:
    """The slot that a slot's side of its polygon has at the node `p`."""
    found = i64(-1)
    for other in corners.slots(p):
        if corners.polygon(other) == corners.polygon(slot) and other & 1 == slot & 1:
            found = other
    return found


@func
def _next_in_fan(corners: Corners, earlier: Array, has_earlier: bool, p: int, slot: int) -> Any:
    """The slot across the edge that leaves `p`, or -1."""
    label, node = corners.label(slot), corners.beside(slot, _AFTER)
    found, count = i64(-1), i64(0)
    for other in corners.slots(p):
        if _is_along(corners, other, label, node, _BEFORE):
            found, count = other, count + 1
    if count < 2:
        return found
    # Both ends must pair the polygons alike, so it is done at the lower one.
    low, high, way = min(p, node), max(p, node), i64(_AFTER if p < node else _BEFORE)
    rank = _rank_around(corners, _same_polygon(corners, slot, low), low, high, way)
    if has_earlier and _is_one_edge(corners, earlier, label, low, high):
        rank = (rank + (count - 1 if way == _AFTER else 1)) % count
    for other in corners.slots(low):
        is_opposite = _is_along(corners, other, label, high, 1 - way)
        if is_opposite and _rank_around(corners, other, low, high, 1 - way) == rank:
            return _same_polygon(corners, other, p)
    return i64(-1)


@func
def _rank_around(corners: Corners, slot: int, low: int, high: int, way: int) -> Any:
    """A polygon's place among those that run its way along an edge, turning about the edge.

    The turn starts at a polygon that runs up the edge, and goes into the label. So the polygons
    that run up and down take turns, and those of one rank have the label between them.
    """
    label, origin, start = corners.label(slot), corners.places[low], slot
    for other in corners.slots(low):
        start = other if _is_along(corners, other, label, high, _AFTER) else start
    axis = near_unit(corners.places[high] - origin).normalized()
    inward = near_unit(corners.places[corners.beside(start, _BEFORE)] - origin).cross(axis)
    angle, rank = corners.places.dtype.scalar(0), i64(0)
    # The first turn finds the slot's own angle, and the others count those before it.
    for turn in range(2 * corners.links.count(low) + 1):
        other = 2 * corners.links.start(low) + turn - 1 if turn else slot
        if _is_along(corners, other, label, high, way):
            spoke = corners.places[corners.beside(other, 1 - way)] - origin
            own = -4 if other == start else atan2(-inward.dot(spoke), inward.cross(axis).dot(spoke))
            angle = angle if turn else own
            rank += own < angle or (own == angle and other < slot)
    return rank


@func
def _is_one_edge(corners: Corners, fans: Array, label: int, low: int, high: int) -> Any:
    """Whether two polygons that run up an edge are in one fan at both its ends."""
    for slot in corners.slots(low):
        if not _is_along(corners, slot, label, high, _AFTER):
            continue
        for other in range(2 * corners.links.start(low), slot):
            if fans[slot] == fans[other] and _is_along(corners, other, label, high, _AFTER):
                one, two = (_same_polygon(corners, s, high) for s in (slot, other))
                if fans[one] == fans[two]:
                    return True
    return False
