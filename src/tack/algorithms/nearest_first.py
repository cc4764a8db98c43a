"""Searching a box tree for the nearest item. Near children come first, so far ones are pruned."""

from __future__ import annotations

import math
from typing import Any

from tack.algorithms.box_tree import BoxTree
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import bitcast, local_array, type_of
from tack.lang.types import f32, i32, i64

_STACK = constant(7 * 12 + 1)
"""Seven children wait at each level, and twelve levels hold 68 billion leaves."""


@func
def nearest_first(
    tree: BoxTree, bound: Any, volumes: Any, visit: Any, items: Any, query: Any, best: Any
) -> Any:
    """The best result of any leaf. A result is a tuple that starts with its distance.

    Args:
        bound: `bound(volumes, node, child, query)` is at most the distance of any leaf under a
            child. `to_point` and `along_ray` are such bounds, with the tree as their `volumes`.
        visit: `visit(items, leaf, query, best)` gives the better of `best` and a leaf's result.
        best: The result if no leaf is nearer than its distance.
    """
    scalar = type_of(best[0])
    bits = i32 if scalar is f32 else i64
    # A key is a bound's bits, of which the last three say which child it is for. An entry has the
    # number of that child's parent, over four bits for the child's height. A leaf's height is 0.
    keys, entries = local_array(bits, _STACK), local_array(i64, _STACK)
    own, places = local_array(bits, 8), local_array(bits, 8)
    keys[0], entries[0], top = 0, len(tree.firsts), i64(1)
    while top > 0:
        top -= 1
        if not bitcast(keys[top] & -8, scalar) < best[0]:
            continue
        node, height = 8 * (entries[top] >> 4) + (keys[top] & 7), entries[top] & 15
        if height == 0:
            best = visit(items, node, query, best)
            continue
        row, count = tree.firsts[height - 1] + node, bits(0)
        for child in range(8):
            distance = bound(volumes, row, child, query)
            key = bitcast(distance, bits) if distance < best[0] else bits(bits.max)
            own[child], count = key & -8 | bits(child), count + bits(distance < best[0])
        # Sorting by counting takes no branch. The pruned children land over the top of the stack.
        for child in range(8):
            places[child] = count - 1 - sum(bits(own[k] < own[child]) for k in range(8)) & 7
        for child in range(8):
            keys[top + places[child]], entries[top + child] = own[child], node << 4 | height - 1
        top += count
    return best


@func
def to_point(tree: BoxTree, node: int, child: int, point: Any) -> Any:
    """The squared distance from a point to a child's box."""
    square = type_of(point.x)(0)
    for k in (0, 1, 2):
        under = tree.nodes.side(node, k, child) - point[k]
        over = point[k] - tree.nodes.side(node, 3 + k, child)
        gap = under if under > over else over
        gap = gap if gap > 0 else 0.0
        square += gap * gap
    return square


@func
def along_ray(tree: BoxTree, node: int, child: int, ray: Any) -> Any:
    """Where a ray enters a child's box, or infinity. Rounding never makes a ray miss a box.

    `ray` starts with its origin, one over its direction, and the distance at which it begins.
    """
    origin, inverse, enter = ray[0], ray[1], ray[2]
    scalar = type_of(enter)
    leave = scalar(math.inf)
    for k in (0, 1, 2):
        near = k + 3 * (inverse[k] < 0)
        first = (tree.nodes.side(node, near, child) - origin[k]) * inverse[k]
        last = (tree.nodes.side(node, 2 * k + 3 - near, child) - origin[k]) * inverse[k]
        # A ray that lies in a side gives NaN, which these comparisons pass over.
        enter, leave = first if first > enter else enter, last if last < leave else leave
    enter *= 1 - scalar(2.0**-20 if scalar is f32 else 2.0**-49)
    return enter if enter <= leave else scalar(math.inf)
