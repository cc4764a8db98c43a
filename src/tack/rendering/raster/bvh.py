"""A bounding volume hierarchy over primitives, which says whether any is in a ray's way.

The primitives are put in order along a Hilbert curve, and each node has sixteen children in a row,
so it stores no links. The locators' tree is smaller, but its rounded boxes take a ray twice as
long: here a processor tests all of a node's children in one vector.
"""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

import tack
from tack.algorithms.tiles import ceil_div
from tack.dataset.locate.bvh import no_box
from tack.dataset.locate.hilbert import HilbertCurve
from tack.lang.types import f32, i32, u32
from tack.math import isfinite

_CHILDREN = tack.constant(16)

_MAX_LEVELS = tack.constant(8)


@tack.device_class
class BVH:
    """Built on the primitives' device, level by level.

    Attributes:
        order: The primitives along the curve.
        firsts: Each level's first node. Level 0 is the one over the primitives.
        top: The root's level.
        boxes: For each node, its children's lower x, y and z, and then their upper ones.
    """

    def __init__(self, primitives: Any) -> None:
        device, counts = primitives.eye_points.device, [ceil_div(primitives.count, int(_CHILDREN))]
        while counts[-1] > 1:
            counts.append(ceil_div(counts[-1], int(_CHILDREN)))
        firsts = list(itertools.accumulate(counts, initial=0))
        centres = tack.empty(primitives.count, tack.vec3(), device=device)
        box = np.array(_find_centres(primitives, centres))
        self.primitives, self.order = primitives, HilbertCurve.through(centres, box)[1]
        self.top, self.firsts = len(counts) - 1, tack.array(firsts, i32, device=device)
        self.boxes = tack.empty((firsts[-1], 6, _CHILDREN), f32, device=device)
        for level, count in enumerate(counts):
            children = counts[level - 1] if level else primitives.count
            _build_level(self, level, count, children)

    @tack.func
    def is_occluded(self, origin: Any, direction: Any, limit: float) -> Any:
        """Whether a primitive lies between `origin` and `origin + limit * direction`."""
        inverse_direction = 1.0 / (tack.select(abs(direction) < 1e-9, 1e-9, direction) * limit)
        postponed = tack.local_array(u32, _MAX_LEVELS)
        # The walk starts over the root, as if that were a first child.
        level, node, waiting, is_blocked = self.top + 1, 0, u32(1), False
        while not is_blocked and (waiting or level <= self.top):
            if not waiting:
                level, node, waiting = level + 1, node // _CHILDREN, postponed[level]
                continue
            child, waiting = node * _CHILDREN + _lowest_bit(waiting), waiting & (waiting - 1)
            if level == 0:
                is_blocked = self.primitives.is_hit(self.order[child], origin, direction, limit)
            else:
                level, node = level - 1, child
                postponed[level] = waiting
                waiting = self._children_hit(self.firsts[level] + node, origin, inverse_direction)
        return is_blocked

    @tack.func
    def _children_hit(self, node: int, origin: Any, inverse_direction: Any) -> Any:
        """A bit for each child whose box a ray crosses between the parameters 0 and 1."""
        near, bits = [k + 3 * (inverse_direction[k] < 0) for k in range(3)], u32(0)
        for child in range(_CHILDREN):
            enter, leave = f32(0), f32(1)
            for k in (0, 1, 2):
                first = (self.boxes[node, near[k], child] - origin[k]) * inverse_direction[k]
                last = (
                    self.boxes[node, 2 * k + 3 - near[k], child] - origin[k]
                ) * inverse_direction[k]
                enter, leave = first if first > enter else enter, last if last < leave else leave
            bits |= u32(enter <= leave) << u32(child)
        return bits


@tack.func
def _lowest_bit(bits: Any) -> Any:
    """The place of the lowest bit that is set, which is its exponent as a float."""
    return (tack.bitcast(f32(i32(bits & ~(bits - 1))), i32) >> 23) - 127


@tack.kernel(lanes=1)
def _find_centres(primitives: Any, centres: Any) -> tuple[Any, Any]:
    """Find the centres of the primitives' boxes, and give the box around those."""
    lowest, highest = tack.vec3(math.inf), tack.vec3(-math.inf)
    for i in range(len(centres)):
        lower, upper = primitives.box(i)
        centres[i] = (lower + upper) / 2
        if isfinite(centres[i].sum()):
            lowest = min(lowest, centres[i])
            highest = max(highest, centres[i])
    return lowest, highest


@tack.kernel(lanes=1)
def _build_level(tree: BVH, level: int, nodes: int, children: int) -> None:
    for node, k in tack.ndindex(nodes, _CHILDREN):
        child, (lower, upper) = node * _CHILDREN + k, no_box(tack.vec3())
        if child < children and level == 0:
            own = tree.primitives.box(tree.order[child])
            lower, upper = own if isfinite((own[0] + own[1]).sum()) else (lower, upper)
        elif child < children:
            for j in range(_CHILDREN):
                sides = [tree.boxes[tree.firsts[level - 1] + child, s, j] for s in range(6)]
                lower = min(lower, [sides[0], sides[1], sides[2]])
                upper = max(upper, [sides[3], sides[4], sides[5]])
        for side, value in enumerate((*lower, *upper)):
            tree.boxes[tree.firsts[level] + node, side, k] = value
