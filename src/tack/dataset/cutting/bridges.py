"""Joining a hole to the outline around it by a bridge, there and back."""

from __future__ import annotations

import math
from typing import Any

from tack import Array, device_class, empty, func, vec2
from tack.algorithms.ids import id_type
from tack.dataset.views.polygons import turn
from tack.lang.types import ScalarType, i64


@device_class
class Bridges:
    """Outlines and their holes, as linked lists of corners in the outline's plane."""

    def __init__(self, size: int, positions: Array, ids: ScalarType) -> None:
        device = positions.device
        self.points = empty(size, ids, device=device)
        self.flat = empty(size, vec2(positions.dtype.scalar), device=device)
        self.before, self.after = (empty(size, id_type(size), device=device) for _ in range(2))

    @func
    def lay(self, nest: Any, outline: int, f: int, start: int) -> int:
        """Put a loop at `start`, and give its corner that is furthest right."""
        count, furthest = nest.count(f), start
        for j in range(count):
            self.points[start + j] = nest.item(f, j)
            self.flat[start + j] = nest.flat(outline, nest.item(f, j))
            self._link(start + j, start + (j + 1) % count)
            if self.flat[start + j].x > self.flat[furthest].x:
                furthest = start + j
        return furthest

    @func
    def seen_from(self, m: Any, start: int, stop: int) -> int:
        """A corner among these that a point sees, at or near where a ray to the right ends."""
        best, hit = start, math.inf
        for e in range(start, stop):
            p, q = self.flat[e], self.flat[self.after[e]]
            if p.y <= m.y <= q.y and p.y < q.y and turn(p, q, m) >= 0:
                x = p.x + (m.y - p.y) / (q.y - p.y) * (q.x - p.x)
                if x < hit:
                    is_first = p.y == m.y or (q.y != m.y and p.x > q.x)
                    best, hit = e if is_first else i64(self.after[e]), x
        far, end, slope, reach = self.flat[best], [hit, m.y], math.inf, math.inf
        side = 1 if far.y >= m.y else -1
        for e in range(start, stop):
            s = self.flat[e]
            is_within = (
                m.x <= s.x <= max(hit, far.x)
                and side * (s.y - m.y) >= 0
                and side * turn(end, far, s) >= 0
                and side * turn(far, m, s) >= 0
            )
            if (is_within or all(s == far)) and self._opens_to(e, m):
                own = 0.0 if s.y == m.y else abs(s.y - m.y) / (s.x - m.x)
                if own < slope or (own == slope and s.x < reach):
                    best, slope, reach = e, own, s.x
        return best

    @func
    def join(self, outer: int, inner: int, spare: int) -> None:
        """Go from one corner to the other, around its hole, and back through copies of the two."""
        for copy, corner in ((spare, inner), (spare + 1, outer)):
            self.points[copy], self.flat[copy] = self.points[corner], self.flat[corner]
        self._link(self.before[inner], spare)
        self._link(spare, spare + 1)
        self._link(spare + 1, self.after[outer])
        self._link(outer, inner)

    @func
    def _link(self, a: int, b: int) -> None:
        self.after[a], self.before[b] = b, a

    @func
    def _opens_to(self, e: int, m: Any) -> Any:
        """Whether a point is within a corner's angle, which tells a corner from its copies."""
        p, q, r = self.flat[self.before[e]], self.flat[e], self.flat[self.after[e]]
        lefts = (turn(p, q, m) >= 0) + (turn(q, r, m) >= 0)
        return lefts > (turn(p, q, r) > 0)
