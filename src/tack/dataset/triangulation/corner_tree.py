"""A k-d tree over each polygon's corners, which finds the corners that lie near a triangle."""

from __future__ import annotations

from typing import Any

from tack import Array, device_class, empty, func
from tack.algorithms.ids import id_type
from tack.dataset.views.polygons import turn


@device_class
class CornerTree:
    """Trees over runs of some points in a plane. A run's nodes have its places, in preorder.

    So a search needs no stack: it goes on to the next node, or skips to the end of a subtree.

    Attributes:
        corners: The point that each node holds.
        ends: The node that follows each node's subtree.
        lower, upper: The box around each subtree.
    """

    def __init__(self, points: Array) -> None:
        size, device = len(points), points.device
        self.points = points
        self.corners, self.ends = (empty(size, id_type(size), device=device) for _ in range(2))
        self.lower, self.upper = (empty(size, points.dtype, device=device) for _ in range(2))

    @func
    def build(self, start: int, stop: int) -> None:
        corners = self.corners
        for node in range(start, stop):
            corners[node] = node
        self.ends[start] = stop
        for node in range(start, stop):
            end, lower, upper = self.ends[node], self._at(node), self._at(node)
            for other in range(node + 1, end):
                lower, upper = min(lower, self._at(other)), max(upper, self._at(other))
            self.lower[node], self.upper[node] = lower, upper
            axis, split = int(upper.y - lower.y > upper.x - lower.x), node + 1
            for other in range(node + 1, end):
                if self._at(other)[axis] < (lower[axis] + upper[axis]) / 2:
                    corners[split], corners[other] = corners[other], corners[split]
                    split += 1
            if split in (node + 1, end):
                split = (node + 1 + end) // 2
            if node + 1 < end:
                self.ends[node + 1], self.ends[split] = split, end

    @func
    def is_near(self, node: int, p: Any, q: Any, r: Any, margin: float) -> bool:
        """Whether a subtree's box comes within a distance of an anticlockwise triangle."""
        lower, upper = self.lower[node] - margin, self.upper[node] + margin
        if any(upper < min(p, q, r)) or any(lower > max(p, q, r)):
            return False
        return all(
            turn(a, b, [lower.x if b.y > a.y else upper.x, upper.y if b.x > a.x else lower.y]) >= 0
            for a, b in ((p, q), (q, r), (r, p))
        )

    @func
    def _at(self, node: int) -> Any:
        return self.points[self.corners[node]]
