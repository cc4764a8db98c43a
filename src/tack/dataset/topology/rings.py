"""The neighbours of each point of a surface."""

from __future__ import annotations

from typing import Any

from tack import constant, device_class, empty, func, kernel
from tack.dataset.shapes import PIXEL
from tack.dataset.topology.base import Topology
from tack.dataset.topology.groups import DIMENSIONS
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sub_entities import hash64
from tack.lang.types import i64, u64

_PIXEL = constant(PIXEL.code)
_MAX_UNORIENTED = constant(256)
"""Pairing the edges of cells that are not wound alike takes the square of their number."""


@device_class
class Rings:
    """For each point, a neighbour for each of its cells.

    A point that the surface does not surround has itself in their place. That is a point of a line
    or a vertex, or of an edge with an odd number of cells.

    Attributes:
        starts: Where each point's neighbours start, and then where the last point's end.
    """

    def __init__(self, topology: Topology) -> None:
        self.types, self.cells = topology.types, topology.cell_points
        self.shift = _longest_row(self.cells).bit_length()
        self.links = transposed(self.cells, topology.num_points, self.shift, topology.shares)
        self.starts = self.links.offsets
        self.neighbours = empty(len(self.links.values), topology.id_dtype, device=topology.device)
        self._find()

    @func
    def places(self, p: int) -> range:
        """The places of a point's neighbours."""
        return range(self.starts[p], self.starts[p + 1])

    @func
    def cell_at(self, place: int) -> Any:
        return self.links.flat[place] >> self.shift

    @func
    def corner(self, c: int, j: int) -> Any:
        """A cell's corners in their order around it, which is not a pixel's own order."""
        return self.cells.item(c, j ^ j >> 1 if self.types[c] == _PIXEL else j)

    @func
    def _beside(self, place: int) -> tuple[Any, Any]:
        """The next corner and the last one."""
        c, j = self.cell_at(place), i64(self.links.flat[place]) & (1 << self.shift) - 1
        j, last = j ^ j >> 1 if self.types[c] == _PIXEL else j, self.cells.count(c) - 1
        return self.corner(c, 0 if j == last else j + 1), self.corner(c, j - 1 if j else last)

    @kernel(lanes=1)
    def _find(self) -> None:
        """Hashes cancel in `odd` if the edges pair up, and in `balance` if pairs run both ways."""
        for p in range(len(self.links)):
            odd, balance, is_flat = u64(0), u64(0), True
            for k in self.places(p):
                after, before = self._beside(k)
                odd ^= hash64(after) ^ hash64(before)
                balance += hash64(after) - hash64(before)
                is_flat = is_flat and DIMENSIONS[self.types[self.cell_at(k)]] == 2
                self.neighbours[k] = after
            if odd or not is_flat or (balance and self.links.count(p) > _MAX_UNORIENTED):
                for k in self.places(p):
                    self.neighbours[k] = p
            elif balance:
                self._take_every_other(p)

    @func
    def _take_every_other(self, p: int) -> None:
        """Each neighbour is beside the point in two cells, of which the first counts."""
        first, count = i64(self.starts[p]), self.links.count(p)
        place = first
        for end in range(2 * count):
            pair = self._beside(first + end // 2)
            neighbour, is_new = pair[1] if end & 1 else pair[0], True
            for earlier in range(end):
                other = self._beside(first + earlier // 2)
                is_new = is_new != ((other[1] if earlier & 1 else other[0]) == neighbour)
            if is_new and place < first + count:
                self.neighbours[place] = neighbour
                place += 1


@kernel
def _longest_row(rows: RaggedArray) -> int:
    longest = i64(0)
    for i in range(len(rows)):
        longest = max(longest, rows.count(i))
    return longest  # type: ignore[no-any-return]
