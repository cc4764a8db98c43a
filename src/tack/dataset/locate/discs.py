"""Thick discs around the triangles under each node of a box tree.

A slanted patch leaves most of its box empty, so from afar hundreds of boxes are nearer than the
nearest triangle. A disc lies along its patch, and few discs are nearer.
"""

from __future__ import annotations

import math
from typing import Any

from tack import Array, constant, device_class, empty, func, kernel
from tack.algorithms.box_tree import BoxTree, empty_box
from tack.algorithms.nearest_first import to_point
from tack.dataset.views.vectors import rounding_of, unit
from tack.lang.intrinsics import type_of
from tack.lang.types import i64
from tack.math import isfinite, sqrt

_LEVELS = constant(5)
"""One thread fits a disc to all its triangles, so the nodes over these levels have none."""


@device_class
class Discs:
    """For each child of each node: a centre, a unit normal, a radius and half a thickness."""

    def __init__(self, tree: BoxTree, corners: Array) -> None:
        nodes = len(tree.nodes.sides)
        self.tree = tree
        self.values = empty((nodes, 8, 8), corners.dtype.scalar, device=corners.device)
        firsts = [*tree.firsts.numpy().tolist(), nodes]
        for level in range(len(firsts) - 1):
            _fit_level(tree, corners, level, firsts[level], firsts[level + 1], self.values)


@func
def to_disc(discs: Discs, node: int, child: int, point: Any) -> Any:
    """A lower bound on the squared distance from a point to a child's triangles."""
    x, y, z, nx, ny, nz, radius, half = (discs.values[node, k, child] for k in range(8))
    x, y, z = point.x - x, point.y - y, point.z - z
    height = abs(x * nx + y * ny + z * nz)
    over, beside = height - half, sqrt(abs(x * x + y * y + z * z - height * height)) - radius
    over, beside = over if over > 0 else 0.0, beside if beside > 0 else 0.0
    square, to_box = over * over + beside * beside, to_point(discs.tree, node, child, point)
    return square if square > to_box else to_box


@kernel(lanes=1)
def _fit_level(
    tree: BoxTree, corners: Array, level: int, first: int, stop: int, out: Array
) -> None:
    for i in range(8 * i64(stop - first)):
        node, child, start = first + (i >> 3), i & 7, i << 3 * level
        end = min((i + 1) << 3 * level, len(corners)) if level < _LEVELS else start
        sides: Any = [tree.nodes.side(node, k, child) for k in range(6)]
        middle: Any = [(sides[k] + sides[3 + k]) / 2 for k in range(3)]
        for k, value in enumerate(_fit(corners, start, end, middle)):
            out[node, k, child] = value


@func
def _fit(corners: Array, start: int, stop: int, middle: Any) -> Any:
    """A disc with no triangles, or no normal, is endless."""
    total, scalar = middle * 0, type_of(middle.x)
    # Some triangles tell the patch's slant as well as all do.
    for k in range(min(stop - start, 8)):
        a, b, c = corners[start + k * max((stop - start) >> 3, 1)]
        own = (b - a).cross(c - a)
        total += -own if own.dot(total) < 0 else own
    normal, square = unit(total), scalar(0)
    low, high = empty_box(scalar)
    for t in range(start, stop):
        for corner in corners[t]:
            height = (corner - middle).dot(normal)
            beside = (corner - middle - height * normal).norm_sqr()
            low, high = height if height < low else low, height if height > high else high
            square = beside if beside > square else square
    if not isfinite(high - low):
        return scalar([0, 0, 0, 0, 0, 0, math.inf, math.inf])
    room = 4 * rounding_of(scalar) * (abs(middle).max() + sqrt(square))
    centre = middle + (low + high) / 2 * normal
    return scalar([*centre, *normal, sqrt(square) + room, (high - low) / 2 + room])
