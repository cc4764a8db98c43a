"""Merging the new points that several cells put on the same edge."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tack import Array, empty, kernel
from tack.algorithms import HashSet
from tack.arrays.computed import ComputedArray
from tack.dataset.output.checks import check_type
from tack.dataset.output.origins import EdgeInterpolation
from tack.lang.types import DTypeLike, f32, f64


def merge_edges(
    edges: Array,
    weigh: Callable[..., Any],
    *args: Any,
    levels: Sequence[float] = (0.0,),
    dtype: DTypeLike | None = None,
) -> tuple[EdgeInterpolation, Array]:
    """Make one point on each distinct edge.

    Args:
        edges: Vectors of two point ids. Cells must list the ends of an edge in the same order, such
            as the lower value first. A point of the input is an edge with that point at both ends.
        weigh: A `@tack.func`, called as `weigh(edge, *args)` for each distinct edge. It gives how
            far the point is from the first end to the second, from 0 to 1.
        levels: What the edges are cut at, which keeps different cuts' global ids apart. With
            several levels, each edge has its level's index as a third component.
        dtype: The weights' float type. By default f32, unless an array among `args` is f64.

    Returns:
        The points, for `assemble`, and for each of the given edges the number of its point.

    Examples:
        >>> from tack.dataset import toolkit as tk
        >>> @tack.func
        ... def middle(edge):
        ...     return 0.5
        >>> edges = tack.array([[0, 1], [1, 2], [0, 1]], tack.vec2(tack.i32))
        >>> points, numbers = tk.merge_edges(edges, middle)
        >>> len(points), numbers.numpy().tolist()
        (2, [0, 1, 0])
    """
    width = 2 + (len(levels) > 1)
    check_type("edges", edges, Array, "a tack.Array")
    if edges.dtype.shape != (width,) or not edges.dtype.scalar.is_integer:
        raise ValueError(
            f"edges must have the dtype vec{width}(i32) or vec{width}(i64), but are {edges.shape} "
            f"of {edges.dtype}"
        )
    is_wide = any(
        isinstance(arg, Array | ComputedArray) and arg.dtype.scalar is f64 for arg in args
    )
    distinct = HashSet(edges)
    ends = empty(len(distinct), edges.dtype, device=edges.device)
    weights = empty(len(distinct), dtype or (f64 if is_wide else f32), device=edges.device)
    _weigh(edges, distinct.firsts, weigh, args, ends, weights)
    return EdgeInterpolation(ends, weights, levels), distinct.numbers


@kernel(lanes=1)
def _weigh(
    edges: Array, firsts: Array, weigh: Callable[..., Any], args: Any, ends: Array, weights: Array
) -> None:
    for i in range(len(ends)):
        ends[i] = edge = edges[firsts[i]]
        weights[i] = 1.0 if edge[0] == edge[1] else weigh(edge, *args)
