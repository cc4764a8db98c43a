"""What a clip leaves of a solid cell, by the rule for faces in `cutting`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tack.dataset.shapes.cutting import crossed_edges, crossing_places, loops
from tack.dataset.shapes.reference import (
    HEXAHEDRON,
    POLYHEDRON,
    PYRAMID,
    TETRAHEDRON,
    WEDGE,
    Shape,
    SubEntity,
    sides_of,
)

FIRST_CROSSING = 8
"""A child's point is a corner's number, or this plus a place among the `crossed_edges`."""


class Child(NamedTuple):
    """One solid that is left. A polyhedron's `faces` hold places among its `points`."""

    shape: Shape
    points: SubEntity
    faces: list[SubEntity]


def clip_children(shape: Shape, case: int, keeps_above: bool) -> list[Child]:
    """The solids that are left above or below the level, in a case that the level crosses."""
    if not (edges := crossed_edges(shape, case)):
        return []
    crossings = {frozenset(edge): FIRST_CROSSING + k for k, edge in enumerate(edges)}
    places = crossing_places(shape, case)
    caps = [tuple(FIRST_CROSSING + places[edge] for edge in loop) for loop in loops(shape, case)]
    polygons = [cap if keeps_above else cap[::-1] for cap in caps]
    for face in shape.faces:
        polygons += _remains(face, case, crossings, keeps_above)
    return [*map(_child, _connected(polygons))]


def _remains(
    face: SubEntity, case: int, crossings: dict[frozenset[int], int], keeps_above: bool
) -> list[SubEntity]:
    """Each run of corners above the level is a polygon. All the rest of the face is one."""
    ring: list[int] = []
    starts = []
    for a, b in sides_of(face):
        ring += [a] * (case >> a & 1 == keeps_above)
        if crossing := crossings.get(frozenset((a, b))):
            starts += [len(ring)] * (case >> b & 1)
            ring.append(crossing)
    if not (keeps_above and starts):
        return [tuple(ring)] if ring else []
    runs = itertools.pairwise([*starts, starts[0] + len(ring)])
    return [tuple((2 * ring)[start:stop]) for start, stop in runs]


def _connected(polygons: list[SubEntity]) -> Iterator[list[SubEntity]]:
    """The polygons of each separate solid."""
    while polygons:
        points, solid = set(polygons[0]), list[SubEntity]()
        while near := [polygon for polygon in polygons if not points.isdisjoint(polygon)]:
            polygons = [polygon for polygon in polygons if polygon not in near]
            solid += near
            points.update(*near)
        yield solid


def _child(polygons: list[SubEntity]) -> Child:
    """A solid has a fixed shape if its base and the corners over that give just its faces."""
    before = {side: p[j - 1] for p in polygons for j, side in enumerate(sides_of(p))}
    for shape in (TETRAHEDRON, PYRAMID, WEDGE, HEXAHEDRON):
        if sorted(map(len, shape.faces)) == sorted(map(len, polygons)):
            size = sum(z == 0 for *_, z in shape.corners)
            base = next(polygon for polygon in polygons if len(polygon) == size)[::-1]
            points = (*base, *(before[side] for side in sides_of(base)))[: len(shape.corners)]
            faces = {frozenset(points[corner] for corner in face) for face in shape.faces}
            if faces == set(map(frozenset, polygons)):
                return Child(shape, points, [])
    points = tuple(dict.fromkeys(itertools.chain(*polygons)))
    return Child(POLYHEDRON, points, [tuple(map(points.index, polygon)) for polygon in polygons])
