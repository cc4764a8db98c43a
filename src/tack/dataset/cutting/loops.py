"""Closing the segments on a cut solid's faces into loops."""

from __future__ import annotations

from typing import Any

from tack import Array, constant, device_class, empty, func, kernel
from tack.dataset.cutting.by_face import Fragments
from tack.dataset.topology.cell_tables import CellTables
from tack.lang.types import i32, i64, u8

_UNSEEN = constant(-2)


@device_class
class Loops:
    """Fills the room after each cell's polygons. The loops face the side below, unless reversed.

    No loop has a point twice, but loops may touch where the level passes through corners.

    Attributes:
        spans: Each cell's first loop among the polygons, and its number of loops.
        walls: The face that each side of a loop lies in.
        touch: 1 for each cell in which two loops share a point.
        most: The highest number of loops in a cell.
        before: For the segments of the path that is being followed, the one before.
    """

    def __init__(self, fragments: Fragments, is_reversed: bool) -> None:
        polygons, device = fragments.polygons, fragments.cut.cells.device
        self.polygons, self.cells, self.is_reversed = polygons, fragments.cut.cells, is_reversed
        self.spans = empty(len(self.cells), polygons.spans.dtype, device=device)
        self.walls = empty(len(polygons.flat), i32, device=device)
        tables = CellTables(len(fragments.segments), device)
        self.before = empty(len(fragments.segments), polygons.dtype, device=device)
        self.touch = empty(len(self.cells), u8, device=device)
        self.most = _close(fragments, tables, self)

    @func
    def put(self, segments: Array, first: int, last: int, place: int) -> Any:
        """Write the path between two segments at `place`, use them up, and give their number."""
        size, s, flat = i64(1), last, self.polygons.flat
        while s != first:
            size, s = size + 1, i64(self.before[s])
        s = last
        for j in reversed(range(size)):
            flat[place + (size - 1 - j if self.is_reversed else j)] = segments[s][0]
            self.walls[place + j], segments[s][0] = segments[s][2], -1
            s = i64(self.before[s])
        return size


@kernel(lanes=1)
def _close(fragments: Fragments, tables: CellTables, loops: Loops) -> int:
    """The tables find segments by their starts. A segment that is used up starts at -1."""
    segments, before, most = fragments.segments, loops.before, 0
    for i in range(len(fragments.cut.cells)):
        start = i64(fragments.starts[2][i])
        stop = i64(fragments.starts[2][i + 1]) if fragments.cut.dimension(i) == 3 else start
        run = start, stop - start
        first, place = fragments.starts[0][i + 1] - run[1] // 3, fragments.starts[1][i + 1] - run[1]
        tables.clear(run)
        for s in range(start, stop):
            tables.add(run, segments[s][0], s)
            before[s] = _UNSEEN
        # Segments that undo each other go, and so does one with no length, which undoes itself.
        for s in range(start, stop):
            a, b, _ = segments[s]
            other = _find(segments, tables, run, b, a, before)[0] if a >= 0 else -1
            if other >= 0:
                segments[s][0] = segments[other][0] = -1
        count = most_ways = 0
        for head in range(start, stop):
            s, before[head] = head if segments[head][0] >= 0 else -1, -1
            while s >= 0:
                other, ways = _find(segments, tables, run, segments[s][1], -1, before)
                most_ways = max(most_ways, ways)
                if other >= 0 and before[other] == _UNSEEN:
                    before[other], s = s, other
                    continue
                other = s if other < 0 else other
                size, s = loops.put(segments, other, s, place), i64(before[other])
                if size > 2:
                    fragments.polygons.spans[first + count] = [place, size]
                    fragments.parents[first + count] = fragments.cut.cells[i]
                    count, place = count + 1, place + size
        loops.spans[i], loops.touch[i] = [first, count], most_ways > 1
        most = max(most, count)
    return most


@func
def _find(
    segments: Array, tables: CellTables, run: tuple[int, int], start: int, end: int, before: Array
) -> tuple[int, int]:
    """A segment from `start` to `end`, or if that is -1 to anywhere, and how many there are.

    A segment on the path is preferred, since it closes a loop. With none, the segment is -1.
    """
    slot, found, count = tables.first(run, start), i64(-1), 0
    while tables.slots[slot] >= 0:
        s = tables.slots[slot]
        a, b, _ = segments[s]
        if a == start and end in (b, -1):
            found, count = i64(s) if found < 0 or before[s] != _UNSEEN else found, count + 1
        slot = tables.next(run, slot)
    return found, count
