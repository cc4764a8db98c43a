"""How a net's polygons hang together, and which nodes each is smoothed toward."""

from __future__ import annotations

from typing import Any

from tack import constant, device_class, func
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream, reserve
from tack.dataset.cutting.nets import Net
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import CSR
from tack.lang.types import i64

SHIFT = constant(2)
"""A link is a polygon's number, shifted by this, and one of its corners."""

AFTER, BEFORE = constant(0), constant(1)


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
    def edge(self, slot: int, way: int) -> Any:
        """The edge to the node `beside`, by the corner that it leaves on the polygon's side 0."""
        size = self.polygons.count(self.polygon(slot))
        return (self.corner(slot) + (size - 1 if way ^ slot & 1 else 0)) % size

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
        node, is_first, is_line = corners.beside(slot, AFTER), True, False
        for other in range(first, first if is_sheet else stop):
            if corners.beside(other, AFTER) == node:
                is_first = is_first and other >= slot
                is_line = is_line or not corners.has_same_sides(slot, other)
        if is_sheet or (is_first and is_line):
            append(out, node)
