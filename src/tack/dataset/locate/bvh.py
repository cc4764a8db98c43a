"""A hierarchy of boxes over items that are in order along a curve.

Each node has eight children in a row, so it stores no links. Their boxes are rounded to seven bits
within the node's own, and one side of all eight fills one word. So a single subtraction tests that
side for them all, and a whole walk's state is a few words.
"""

from __future__ import annotations

import math
from typing import Any

from tack import (
    Array,
    Device,
    array,
    constant,
    device_class,
    empty,
    func,
    kernel,
    local_array,
    mat,
    vec,
)
from tack.algorithms.tiles import ceil_div
from tack.dataset.topology.concatenate import run_starts
from tack.dataset.views.vectors import rounding_of
from tack.lang.intrinsics import type_of
from tack.lang.types import ScalarType, f32, i32, i64, u64

_ONES, _TOPS = constant(0x0101_0101_0101_0101, u64), constant(0x8080_8080_8080_8080, u64)


@device_class
class BoxTree:
    """A bounding volume hierarchy, which kernels walk with `start` and `next`.

    Args:
        leaves: Has a length, and a `box(i)` with a lower and an upper corner.

    Attributes:
        firsts: Each level's first node. Level 0 is the one over the leaves.
        frames: Each node's lower corner, and the scale that takes its box to 0..127.
        sides: Its children's lower x, y and z, and then their upper ones, a byte for each child.
    """

    def __init__(self, leaves: Any, scalar: ScalarType, device: Device) -> None:
        counts = [max(ceil_div(len(leaves), 8), 1)]
        while counts[-1] > 1:
            counts.append(ceil_div(counts[-1], 8))
        starts, type = run_starts(counts), mat(2, 3, scalar)
        self.top, self.firsts = len(counts) - 1, array(starts, i64, device=device)
        self.frames = empty(starts[-1], type, device=device)
        self.sides = empty(starts[-1], vec(6, u64), device=device)
        for start, count in zip(starts, counts, strict=False):
            boxes = empty(count, type, device=device)
            _build_level(leaves, self.frames[start:], self.sides[start:], boxes)
            leaves = Boxes(boxes, None)

    @func
    def start(self, lower: Any, upper: Any) -> Any:
        """A walk over the leaves that may overlap a box. The box may shrink on the way."""
        return self.top, i64(0), self._overlapping(self.top, 0, lower, upper), u64(0), u64(0)

    @func
    def next(self, walk: Any, lower: Any, upper: Any, ball: Any = None) -> tuple[Any, Any]:
        """The next leaf, or -1, and the walk after it.

        Args:
            ball: A centre and a radius, outside which nothing is wanted. From far away, the box
                around a ball that touches the leaves may hold them all.
        """
        # Byte `k` of `near` and `far` has a bit for each ancestor: whether its child `k` waits.
        level, node, waiting, near, far = walk
        leaf = i64(-1)
        while leaf < 0 and (waiting or near or far):
            if not waiting:
                level, node, waiting = level + 1, node >> 3, near << 7 & _TOPS
                near, far = near >> 1 & ~_TOPS | far << 7 & _TOPS, far >> 1 & ~_TOPS
                continue
            rest = waiting & (waiting - 1)
            child = 8 * node + i64(((waiting ^ rest) >> 7) * 0x0001_0203_0405_0607 >> 56)
            if level == 0:
                leaf, waiting = child, rest
            else:
                near, far = near << 1 & ~_ONES | rest >> 7, far << 1 & ~_ONES | near >> 7 & _ONES
                level, node = level - 1, child
                waiting = self._overlapping(level, node, lower, upper)
                if ball is not None and level > 0 and waiting and self._misses(level, node, *ball):
                    waiting = u64(0)
        return leaf, (level, node, waiting, near, far)

    @func
    def _misses(self, level: int, node: int, centre: Any, radius: Any) -> Any:
        lower, scale = self.frames[self.firsts[level] + node]
        gap = max(lower - centre, centre - lower - 128 / scale, 0.0) / radius
        return gap.norm_sqr() > 1 + 16 * rounding_of(type_of(radius))

    @func
    def _overlapping(self, level: int, node: int, lower: Any, upper: Any) -> Any:
        """The top bit of each child's byte."""
        frame, sides = self.frames[self.firsts[level] + node], self.sides[self.firsts[level] + node]
        low, high = _rounded(frame, lower), _rounded(frame, upper)
        # Rounding would bring a box that is outside the node onto its side. That matters under a
        # node with an outlier, which rounds all its other children to one place.
        is_outside = any(upper < frame[0]) or any((lower - frame[0]) * frame[1] > 128)
        found = u64(0) if is_outside else _TOPS
        for axis in (0, 1, 2):
            found &= ((high[axis] * _ONES | _TOPS) - sides[axis]) & (
                sides[3 + axis] - low[axis] * _ONES
            )
        return found


@device_class
class Boxes:
    """Stored boxes as a tree's leaves, in an order or else as they are."""

    def __init__(self, boxes: Array, order: Array | None) -> None:
        self.boxes, self.order = boxes, order

    @func
    def __len__(self) -> int:
        return len(self.boxes)

    @func
    def box(self, i: int) -> Any:
        lower, upper = self.boxes[i if self.order is None else self.order[i]]
        return lower, upper


@func
def _rounded(frame: Any, position: Any) -> Any:
    """A position in a node's seven bits. It never falls as that rises, so overlaps are kept."""
    return u64(i32(min(max((position - frame[0]) * frame[1], 0.0), 127.0)))


@func
def _thinnest(scalar: Any) -> Any:
    """The least side of a box whose scale is finite."""
    return 1e-36 if scalar is f32 else 1e-305


@func
def no_box(dtype: Any) -> tuple[Any, Any]:
    return dtype(math.inf), dtype(-math.inf)


@kernel(lanes=1)
def _build_level(children: Any, frames: Array, sides: Array, boxes: Array) -> None:
    own = local_array(boxes.dtype, 8)
    for node in range(len(boxes)):
        lower, upper = no_box(vec(3, boxes.dtype.scalar))
        count = min(len(children) - 8 * node, 8)
        for k in range(count):
            low, high = children.box(8 * node + k)
            own[k], lower, upper = [low, high], min(lower, low), max(upper, high)
        frame = [lower, [127 / max(side, _thinnest(boxes.dtype.scalar)) for side in upper - lower]]
        lows, highs = vec(3, u64)(_TOPS), vec(3, u64)(_TOPS)
        # A lower side of 128 is beyond any box's upper one, which marks a child that is empty.
        for k in range(count):
            if all(own[k][0] <= own[k][1]):
                lows ^= (_rounded(frame, own[k][0]) | 128) << 8 * k
                highs |= _rounded(frame, own[k][1]) << 8 * k
        frames[node], sides[node], boxes[node] = frame, [*lows, *highs], [lower, upper]
