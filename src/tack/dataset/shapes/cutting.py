"""How a level cuts a solid cell, derived from its faces.

One rule says how the level crosses a face, from signs alone: each run of corners that are above
it is cut off by a segment of its own. So an ambiguous face separates its above corners, the two
cells that share a face agree on it, and surfaces are watertight by construction.
"""

from __future__ import annotations

import functools
import math
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from tack.dataset.shapes.reference import Shape, sides_of

Triangle: TypeAlias = tuple[int, int, int]


@functools.cache
def crossed_edges(shape: Shape, case: int) -> list[tuple[int, ...]]:
    """The corners under and over the level on each edge that it crosses.

    Bit `c` of a case is set if corner `c` is at or over the level.
    """
    crossed = (edge for edge in shape.edges if (case >> edge[0] ^ case >> edge[1]) & 1)
    return [edge[::-1] if case >> edge[0] & 1 else edge for edge in crossed]


def contour_triangles(shape: Shape, case: int) -> list[list[int]]:
    """The level surface, by places among the `crossed_edges`. Its normals point to lower values."""
    places, (count, *edges) = crossing_places(shape, case), contour_table(shape)[case].tolist()
    return [[places[edge] for edge in edges[3 * t : 3 * t + 3]] for t in range(count)]


@functools.cache
def contour_table(shape: Shape) -> npt.NDArray[np.uint8]:
    """A row for each case: its number of triangles, then the edges that their corners lie on."""
    cases = [
        [edge for loop in loops(shape, case) for t in _triangulate(shape, loop)[1] for edge in t]
        for case in range(1 << len(shape.corners))
    ]
    width = max(map(len, cases))
    return np.array([[len(c) // 3, *c, *[0] * (width - len(c))] for c in cases], np.uint8)


def crossing_places(shape: Shape, case: int) -> dict[int, int]:
    """For the number of each crossed edge, its place among the `crossed_edges`."""
    crossed = (e for e, (a, b) in enumerate(shape.edges) if (case >> a ^ case >> b) & 1)
    return {edge: place for place, edge in enumerate(crossed)}


@functools.cache
def loops(shape: Shape, case: int) -> list[tuple[int, ...]]:
    """The closed loops of edge numbers that the faces' segments form."""
    following: dict[int, int] = {}
    for face in shape.faces:
        following.update(_segments(shape, face, case & sum(1 << corner for corner in face)))
    found = []
    while following:
        # A voxel and a hexahedron number their edges differently, and must be cut alike.
        loop = [min(following, key=lambda edge: _middle(shape, edge))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        found.append(tuple(loop))
    return found


@functools.cache
def _segments(shape: Shape, face: tuple[int, ...], case: int) -> dict[int, int]:
    """For each run of above corners, the edge on which it starts and the one on which it ends."""
    crossings = [
        (shape.edges.index((min(a, b), max(a, b))), case >> b & 1)
        for a, b in sides_of(face)
        if (case >> a ^ case >> b) & 1
    ]
    pairs = zip(crossings, crossings[1:] + crossings[:1], strict=True)
    return {start: end for (start, rises), (end, _) in pairs if rises}


@functools.cache
def _triangulate(shape: Shape, loop: tuple[int, ...]) -> tuple[float, tuple[Triangle, ...]]:
    """The triangulation with the shortest diagonals, and their total length."""
    if len(loop) < 3:
        return 0.0, ()
    options = []
    for apex in range(1, len(loop) - 1):
        length, triangles = 0.0, [(loop[0], loop[apex], loop[-1])]
        for arc in (loop[: apex + 1], loop[apex:]):
            if len(arc) > 2:
                inner_length, inner = _triangulate(shape, arc)
                length += inner_length + _diagonal_length(shape, arc[0], arc[-1])
                triangles += inner
        # Rounded, so that equal lengths tie in the same way on every machine.
        options.append((round(length, 6), tuple(triangles)))
    return min(options, key=lambda option: option[0])


@functools.cache
def _diagonal_length(shape: Shape, first: int, second: int) -> float:
    """From one edge's middle to another's. Infinite in a face, where a neighbour could use it."""
    ends = shape.edges[first], shape.edges[second]
    if any({*ends[0], *ends[1]} <= set(face) for face in shape.faces):
        return math.inf
    return math.dist(_middle(shape, first), _middle(shape, second))


def _middle(shape: Shape, edge: int) -> list[float]:
    return [sum(x) / 2 for x in zip(*(shape.corners[c] for c in shape.edges[edge]), strict=True)]
