"""Primitives that cast shadows, under a bounding volume hierarchy that serves every camera.

The hierarchy stays in the eye coordinates of the picture that first needed it. A later picture
moves its rays there to find candidates, and tests those in its own coordinates.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

import tack
from tack.algorithms import BVH
from tack.arrays.array import Array
from tack.rendering.primitives.simplices import Simplices
from tack.rendering.view import View

_ROUNDING = 1e-6
"""Boxes are this much wider, for the rounding in moving a ray."""

_HEADROOM = 1.5
"""Lines whose width is in pixels get boxes so many times as thick, since zooming thickens them."""


class _Tree(NamedTuple):
    """A hierarchy, the view that it was built in, and the radius in the world that it allows."""

    bvh: BVH
    view: View
    radius: float


@tack.device_class
class Occluders:
    """Primitives in view, and the hierarchy over their simplices."""

    def __init__(self, primitives: Any, simplices: Simplices) -> None:
        view, tree = primitives.view, simplices.tree
        radius = primitives.thickness * view.reach
        if tree is None or not radius <= tree.radius <= 8 * radius:
            tree = simplices.tree = _tree_over(primitives)
        self.primitives, self.bvh = primitives, tree.bvh
        into_tree = np.divide(tree.view.axes, tree.view.reach)
        turn = into_tree @ np.linalg.inv(view.axes) * view.reach
        self.turn = tuple(map(tuple, turn.tolist()))
        self.shift = tuple((into_tree @ np.subtract(view.position, tree.view.position)).tolist())

    @tack.func
    def is_occluded(self, origin: Any, direction: Any, limit: float) -> bool:
        """Whether a primitive lies between `origin` and `origin + limit * direction`."""
        turn, cursor = tack.mat3(*self.turn), self.bvh.start()
        start, ahead = turn @ origin + self.shift, turn @ direction
        while True:
            i, cursor = self.bvh.next_hit(cursor, start, ahead, limit)
            if i < 0 or self.primitives.is_hit(i, origin, direction, limit):
                return bool(i >= 0)


def _tree_over(primitives: Any) -> _Tree:
    points, view = primitives.eye_points, primitives.view
    thickness = primitives.thickness * (
        _HEADROOM if getattr(primitives, "half_width", 0) else 1.001
    )
    boxes = tack.empty(len(primitives.corners), tack.mat(2, 3), device=points.device)
    _find_boxes(points, primitives.corners, thickness + _ROUNDING, boxes)
    return _Tree(BVH(boxes), view, thickness * view.reach)


@tack.kernel(lanes=1)
def _find_boxes(points: Array, corners: Array, margin: float, boxes: Array) -> None:
    for i in range(len(boxes)):
        a, b, c = (points[point] for point in corners[i])
        boxes[i] = [min(a, b, c) - margin, max(a, b, c) + margin]
