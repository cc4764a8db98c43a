"""The nodes of a bounding volume hierarchy, and their traversal.

Each node has eight children in a row, so it stores no links, and a traversal's whole stack is two
words. A node holds its children's boxes either exactly or quantized.
"""

from __future__ import annotations

import itertools
import math
from typing import Any

from tack.algorithms.tiles import ceil_div
from tack.arrays.array import Array
from tack.arrays.creation import array, empty
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import Storage, local_array, type_of
from tack.lang.tensors import mat, vec
from tack.lang.types import ScalarType, f32, f64, i32, i64, u32, u64
from tack.math import trailing_zeros
from tack.runtime.devices import Device
from tack.runtime.kernel import kernel

_ONES, _TOPS = constant(0x0101_0101_0101_0101, u64), constant(0x8080_8080_8080_8080, u64)


@device_class
class BoxTree:
    """A tree over `leaves`, which have a length, and a `box(i)` with a lower and an upper corner.

    Attributes:
        nodes: The boxes of each node's children.
        firsts: Each level's first node. Level 0 is the one over the leaves.
    """

    def __init__(self, leaves: Any, scalar: ScalarType, device: Device, *, exact: bool) -> None:
        counts = [max(ceil_div(len(leaves), 8), 1)]
        while counts[-1] > 1:
            counts.append(ceil_div(counts[-1], 8))
        starts = [0, *itertools.accumulate(counts)]
        self.firsts = array(starts[:-1], i64, device=device)
        self.nodes: Any = (_ExactNodes if exact else _QuantizedNodes)(starts[-1], scalar, device)
        for start, count in zip(starts, counts, strict=False):
            boxes = empty(count, mat(2, 3, scalar), device=device)
            _build_level(leaves, self.nodes, start, boxes)
            leaves = _Level(boxes)

    @func
    def start(self) -> Any:
        """A traversal that stands over the root, as if the root were a first child."""
        return len(self.firsts), i64(0), u64(1), u64(0)

    @func
    def next(self, walk: Any, children: Any, query: Any) -> tuple[Any, Any]:
        """The next leaf or -1, and the traversal after that leaf.

        `children` is `in_box`, `in_ball` or `on_ray`, and `query` has its last arguments.
        """
        # `near` and `far` are a stack with a byte for each level, and a bit for each waiting child.
        level, node, near, far = walk
        leaf = i64(-1)
        while leaf < 0 and (near or far):
            if not near & 255:
                level, node, near, far = level + 1, node >> 3, near >> 8 | far << 56, far >> 8
                continue
            child, near = 8 * node + i64(trailing_zeros(near)), near & (near - 1)
            if level == 0:
                leaf = child
            else:
                level, node, far = level - 1, child, far << 8 | near >> 56
                near = near << 8 | children(self, self.firsts[level] + node, *query)
        return leaf, (level, node, near, far)


@func
def in_box(tree: BoxTree, node: int, lower: Any, upper: Any) -> Any:
    """A bit for each child of a node that overlaps a box."""
    return tree.nodes.in_box(node, lower, upper)


@func
def in_ball(tree: BoxTree, node: int, lower: Any, upper: Any, centre: Any, radius: Any) -> Any:
    """As `in_box`, for the box around a ball, in quantized nodes.

    From far away, the box around a ball that only touches the leaves may hold them all.
    """
    found = tree.nodes.in_box(node, lower, upper)
    if found and len(tree.firsts) > 1 and node >= tree.firsts[1]:
        corner, scale = tree.nodes.frames[node]
        gap = max(corner - centre, centre - corner - 128 / scale, 0.0) / radius
        found = u64(0) if gap.norm_sqr() > 1 + 2.0**-19 else found
    return found


@func
def on_ray(tree: BoxTree, node: int, origin: Any, inverse: Any, limit: Any) -> Any:
    """A bit for each child of a node that a ray hits. `inverse` is one over the ray's direction."""
    near, found = [k + 3 * (inverse[k] < 0) for k in range(3)], u32(0)
    for child in range(8):
        enter, leave = type_of(limit)(0), limit
        for k in (0, 1, 2):
            first = (tree.nodes.side(node, near[k], child) - origin[k]) * inverse[k]
            last = (tree.nodes.side(node, 2 * k + 3 - near[k], child) - origin[k]) * inverse[k]
            # A ray that lies in a side gives NaN, which these comparisons pass over.
            enter, leave = first if first > enter else enter, last if last < leave else leave
        found |= u32(enter <= leave) << u32(child)
    return u64(found)


@device_class
class _ExactNodes:
    """The children's lower x, y and z, then their upper ones. A CPU tests eight in one vector."""

    def __init__(self, count: int, scalar: ScalarType, device: Device) -> None:
        self.sides = empty((count, 6, 8), scalar, device=device)

    @func
    def store(self, node: int, children: Storage, lower: Any, upper: Any) -> None:
        for k in range(8):
            for side, value in enumerate((*children[k][0], *children[k][1])):
                self.sides[node, side, k] = value

    @func
    def side(self, node: int, side: int, child: int) -> Any:
        return self.sides[node, side, child]

    @func
    def in_box(self, node: int, lower: Any, upper: Any) -> Any:
        found = u32(0)
        for child in range(8):
            low: Any = [self.sides[node, k, child] for k in range(3)]
            high: Any = [self.sides[node, 3 + k, child] for k in range(3)]
            found |= u32(all((low <= upper) & (lower <= high) & (low <= high))) << u32(child)
        return u64(found)


@device_class
class _QuantizedNodes:
    """The children's boxes, rounded to seven bits within their node's own box.

    One side of all eight children fills one word, so a single subtraction tests that side.

    Attributes:
        frames: Each node's lower corner, and the scale that takes its box to 0..127.
        sides: Each node's lower x, y and z words, and then its upper ones. A lower side of 128 is
            beyond any box's upper one, and marks a child that is empty.
    """

    def __init__(self, count: int, scalar: ScalarType, device: Device) -> None:
        self.frames = empty(count, mat(2, 3, scalar), device=device)
        self.sides = empty(count, vec(6, u64), device=device)

    @func
    def store(self, node: int, children: Storage, lower: Any, upper: Any) -> None:
        # A thinner box would have a scale that is not finite.
        thinnest = 1e-36 if self.frames.dtype.scalar is f32 else f64(1e-305)
        frame = [lower, [127 / max(side, thinnest) for side in upper - lower]]
        lows, highs = vec(3, u64)(_TOPS), vec(3, u64)(_TOPS)
        for k in range(8):
            if all(children[k][0] <= children[k][1]):
                lows ^= (_quantized(frame, children[k][0]) | 128) << 8 * k
                highs |= _quantized(frame, children[k][1]) << 8 * k
        self.frames[node], self.sides[node] = frame, [*lows, *highs]

    @func
    def side(self, node: int, side: int, child: int) -> Any:
        """A side of a box around the child, with an allowance for rounding."""
        corner, scale = self.frames[node]
        steps = i32(self.sides[node][side] >> 8 * child & 255)
        if side < 3 and steps == 128:
            return self.frames.dtype.scalar(math.inf)
        return corner[side % 3] + ((steps & 127) + (-0.01 if side < 3 else 1.01)) / scale[side % 3]

    @func
    def in_box(self, node: int, lower: Any, upper: Any) -> Any:
        frame, sides = self.frames[node], self.sides[node]
        low, high = _quantized(frame, lower), _quantized(frame, upper)
        # Quantizing would bring a box that is outside the node onto its side. That matters under a
        # node with an outlier, where all other children come to one place.
        is_outside = any(upper < frame[0]) or any((lower - frame[0]) * frame[1] > 128)
        found = u64(0) if is_outside else _TOPS
        for axis in (0, 1, 2):
            found &= (high[axis] * _ONES | _TOPS) - sides[axis]
            found &= sides[3 + axis] - low[axis] * _ONES
        return found * 0x0002_0408_1020_4081 >> 56  # This gathers the bytes' top bits.


@func
def _quantized(frame: Any, position: Any) -> Any:
    """A position in a node's seven bits. Quantizing is monotonic, so it keeps overlaps."""
    return u64(i32(min(max((position - frame[0]) * frame[1], 0.0), 127.0)))


@func
def empty_box(dtype: Any) -> tuple[Any, Any]:
    return dtype(math.inf), dtype(-math.inf)


@device_class
class _Level:
    def __init__(self, boxes: Array) -> None:
        self.boxes = boxes

    @func
    def __len__(self) -> int:
        return len(self.boxes)

    @func
    def box(self, i: int) -> Any:
        return self.boxes[i]


@kernel(lanes=1)
def _build_level(children: Any, nodes: Any, first: int, boxes: Array) -> None:
    own, vector = local_array(boxes.dtype, 8), vec(3, boxes.dtype.scalar)
    for node in range(len(boxes)):
        lower, upper = empty_box(vector)
        for k in range(8):
            low, high = empty_box(vector)
            if 8 * node + k < len(children):
                low, high = children.box(8 * node + k)
            own[k], lower, upper = [low, high], min(lower, low), max(upper, high)
        nodes.store(first + node, own, lower, upper)
        boxes[node] = [lower, upper]
