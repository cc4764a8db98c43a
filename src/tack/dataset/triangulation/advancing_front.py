"""Filling the region within some edges in a plane with constrained Delaunay triangles.

Unlike clipping ears, this needs no loops, so the region may have holes, and outlines that touch.
Its time grows with the square of the edges.
"""

from __future__ import annotations

import math
from typing import Any

from tack import Device, constant, device_class, empty, func, vec2, vec3, zeros
from tack.dataset.views.polygons import turn
from tack.lang.types import ScalarType, i64, u8

ROOM = constant(4)
"""How many places a front needs for each edge that it starts with."""

_SHORT, _TOUCHED, _ANY = (constant(stage) for stage in range(3))


@device_class
class Fronts:
    """A front is the `edges` from a `start` to a `stop`, with what is still open on their left.

    A *vertex* is a point's id and its place in the plane.

    Attributes:
        tails, heads: The places of each edge's ends.
        triangles: A front's triangles lie from its `start` on, and run anticlockwise.
        is_made: 1 for each of the triangles that is in use.
    """

    def __init__(self, size: int, scalar: ScalarType, device: Device) -> None:
        self.edges = empty(size, vec2(i64), device=device)
        self.tails, self.heads = (empty(size, vec2(scalar), device=device) for _ in range(2))
        self.triangles = empty(size, vec3(i64), device=device)
        self.is_made = zeros(size, u8, device=device)

    @func
    def toggle(self, a: Any, b: Any, start: int, stop: int) -> int:
        """Add the edge between two vertices, or take its opposite away. Give the new stop."""
        for e in reversed(range(start, stop)):
            if self.edges[e][0] == b[0] and self.edges[e][1] == a[0]:
                self._put(e, self._tail(stop - 1), self._head(stop - 1))
                return stop - 1
        self._put(stop, a, b)
        return stop + 1

    @func
    def fill(self, start: int, stop: int, end: int, slack: float) -> Any:
        """Give the number of triangles, or -1 if the front crosses itself by over `slack`."""
        place = i64(start)
        # Rounding can turn a very short edge, or put a point across an edge, so those go first.
        for stage in range(_ANY + 1):
            e = stop - 1
            while e >= start:
                a, b = self._tail(e), self._head(e)
                is_short, apex = (b[1] - a[1]).norm() <= slack, i64(-1)
                if stage == _TOUCHED:
                    apex = self._touching(a, b, start, stop, slack)
                elif stage == _ANY and not is_short:
                    apex = self._apex(a, b, start, stop - 1)
                if apex < 0 and not is_short and stage != _ANY:
                    e -= 1
                    continue
                c = self._tail(apex) if apex >= 0 else self._head(self._from(b, start, stop))
                longest = max((b[1] - a[1]).norm(), (c[1] - b[1]).norm())
                if turn(a[1], b[1], c[1]) < -slack * longest or stop + place + 3 > start + end:
                    return i64(-1)
                self.triangles[place], place = [a[0], b[0], c[0]], place + 1
                for tail, head in ((b, a), (a, c), (c, b)):
                    stop = self.toggle(tail, head, start, stop)
                e = stop - 1
        for t in range(start, place):
            self.is_made[t] = 1
        return place - start

    @func
    def _touching(self, a: Any, b: Any, start: int, stop: int, slack: float) -> Any:
        """An edge whose tail is between two vertices, within `slack` of their line, or -1."""
        p, q, margin = a[1], b[1], slack * (b[1] - a[1]).norm()
        for e in range(start, stop):
            r = self.tails[e]
            if abs(turn(p, q, r)) <= margin and (p - r).dot(q - r) < 0:
                return e
        return i64(-1)

    @func
    def _apex(self, a: Any, b: Any, start: int, stop: int) -> Any:
        """The tail with the widest view of an edge, among those that its middle sees, or -1."""
        p, q, passed, last = a[1], b[1], -math.inf, i64(-1)
        while True:
            best, least = i64(-1), math.inf
            for e in range(start, stop):
                c, r = self._tail(e)
                if turn(p, q, r) > 0 and c != b[0]:
                    cotangent = (p - r).dot(q - r) / turn(p, q, r)
                    is_new = cotangent > passed or (cotangent == passed and e > last)
                    if is_new and cotangent < least:
                        best, least = e, cotangent
            if best < 0 or self._sees((p + q) / 2, self._tail(best), start, stop):
                return best
            passed, last = least, best

    @func
    def _sees(self, m: Any, vertex: Any, start: int, stop: int) -> bool:
        c, r = vertex
        for e in range(start, stop):
            p, q = self.tails[e], self.heads[e]
            if (
                (turn(m, r, p) > 0) != (turn(m, r, q) > 0)
                and (turn(p, q, m) > 0) != (turn(p, q, r) > 0)
                and all(min(p, q) <= max(m, r))
                and all(max(p, q) >= min(m, r))
                and all(self.edges[e] != c)
            ):
                return False
        return True

    @func
    def _from(self, vertex: Any, start: int, stop: int) -> Any:
        """An edge that starts at a vertex."""
        e = i64(start)
        while e < stop - 1 and self.edges[e][0] != vertex[0]:
            e += 1
        return e

    @func
    def _tail(self, e: int) -> tuple[Any, Any]:
        return self.edges[e][0], self.tails[e]

    @func
    def _head(self, e: int) -> tuple[Any, Any]:
        return self.edges[e][1], self.heads[e]

    @func
    def _put(self, e: int, a: Any, b: Any) -> None:
        self.edges[e], self.tails[e], self.heads[e] = [a[0], b[0]], a[1], b[1]
