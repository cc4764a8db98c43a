"""Closing the segments on a cut solid's faces into loops."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.dataset.ops.cutting.by_face import Fragments
from tack.lang.decorators import func
from tack.runtime.kernel import kernel


@kernel(lanes=1)
def close_loops(fragments: Fragments, is_reversed: bool, walls: Array | None) -> None:
    """Fill the room after each cell's polygons. The loops face the side below, unless reversed.

    `walls` gets the face that each side of a loop lies in.
    """
    segments, polygons = fragments.segments, fragments.polygons
    for i in range(len(fragments.cells)):
        start, room = fragments.starts[2][i], fragments.starts[2][i + 1] - fragments.starts[2][i]
        slot, place = fragments.starts[0][i + 1] - room // 3, fragments.starts[1][i + 1] - room
        head, stop = start, _cancel(segments, start, start + room)
        for s in range(start, stop):
            if s > head:
                _bring_next(segments, s, stop)
            if segments[s][1] == segments[head][0]:
                size = s + 1 - head
                for j in range(size):
                    polygons.flat[place + j] = segments[s - j if is_reversed else head + j][0]
                    if walls is not None:
                        walls[place + j] = segments[head + j][2]
                polygons.spans[slot], fragments.parents[slot] = [place, size], fragments.cells[i]
                head, slot, place = s + 1, slot + 1, place + size


@func
def _cancel(segments: Array, start: Any, stop: Any) -> Any:
    """Drop those with no length and those that undo each other, and give the new stop."""
    s = start
    while s < stop:
        a, b, _ = segments[s]
        other = s
        while other < stop and (segments[other][0] != b or segments[other][1] != a):
            other += 1
        if other == stop:
            s += 1
            continue
        if other != s:
            stop -= 1
            segments[other] = segments[stop]
        stop -= 1
        segments[s] = segments[stop]
    return stop


@func
def _bring_next(segments: Array, s: Any, stop: Any) -> None:
    """Put at `s` a segment that starts where the one before ends."""
    for other in range(s, stop):
        if segments[other][0] == segments[s - 1][1]:
            segments[s], segments[other] = segments[other], segments[s]
            break
