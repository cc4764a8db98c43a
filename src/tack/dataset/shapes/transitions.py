"""How a fixed shape is split when only some of its edges are halved.

A face is split by its own edges alone, so the two cells at it agree. A solid becomes cones over its
faces' parts. The tip of a cone is on no neighbour, so no edge to it is ever halved, and a cone that
is split again keeps its tip. The cells thus grow only as the faces' parts do.
"""

from __future__ import annotations

import functools
from typing import TypeAlias

from tack.dataset.shapes.elements import entity_shape
from tack.dataset.shapes.halving import Child, children
from tack.dataset.shapes.reference import PYRAMID, TETRAHEDRON, Shape, SubEntity, sides_of

_Ring: TypeAlias = tuple[SubEntity, ...]
"""A polygon, each of whose corners is the middle of some of a cell's corners."""


def split_points(shape: Shape) -> tuple[SubEntity, ...]:
    """The sub-entities in whose middles the children of a split may have corners."""
    has_middle = shape.dimension < 3 or shape.interiors
    return shape.nodes if has_middle else (*shape.nodes, shape.whole)


@functools.cache
def split(shape: Shape, marks: int) -> tuple[Child, ...]:
    """The children of a cell whose edge `k` is halved if bit `k` is set, as its `split_points`."""
    halved = {edge for k, edge in enumerate(shape.edges) if marks >> k & 1}
    if not halved:
        return (Child(shape, tuple(range(len(shape.corners)))),)
    if len(halved) == len(shape.edges):
        return children(shape)
    numbers = {frozenset(entity): n for n, entity in enumerate(split_points(shape))}

    def numbered(ring: _Ring) -> tuple[int, ...]:
        return tuple(numbers[frozenset(entity)] for entity in ring)

    def parts(polygon: SubEntity) -> list[_Ring]:
        return _parts(tuple((corner,) for corner in polygon), halved)

    if shape.dimension == 2:
        return tuple(Child(entity_shape(ring), ring) for ring in map(numbered, parts(shape.whole)))
    tips = {TETRAHEDRON: shape.whole[::-1], PYRAMID: shape.whole[-1:]}.get(shape, ())
    tip = next(((j,) for j in tips if not any(j in edge for edge in halved)), shape.whole)
    bases = [ring for face in shape.faces if not {*tip} <= {*face} for ring in parts(face)]
    return tuple(
        Child(TETRAHEDRON if len(ring) == 3 else PYRAMID, numbered((*ring[::-1], tip)))
        for ring in bases
    )


def _parts(ring: _Ring, halved: set[SubEntity]) -> list[_Ring]:
    """A triangle's or a quad's parts, wound as it is. They do not depend on where it starts."""
    size = len(ring)
    middles = [ring[a] + ring[b] for a, b in sides_of(tuple(range(size)))]
    marks = [tuple(sorted(middle)) in halved for middle in middles]
    if not any(marks):
        return [ring]
    if all(marks):
        hub = () if size == 3 else (sum(ring, ()),)
        corners = [(ring[j], middles[j], *hub, middles[j - 1]) for j in range(size)]
        return corners if hub else [*corners, tuple(middles)]
    if size == 4 and (across := [j for j in (0, 1) if marks[j] and marks[j + 2]]):
        j = across[0]
        halves = [(middles[k], ring[k - 3], ring[k - 2], middles[k - 2]) for k in (j, j + 2)]
        return [part for half in halves for part in _parts(half, halved)]
    # One side is halved, or two that follow each other. The polygon is turned to start with them.
    first = next(j for j in range(size) if marks[j] and not marks[j - 1])
    (a, b, c, *rest), (ab, bc, *_) = (each[first:] + each[:first] for each in ([*ring], middles))
    if sum(marks) == 1:
        return [(ab, b, c), *((ab, c, d) for d in rest), (ab, (c, *rest)[-1], a)]
    if not rest:
        return [(ab, b, bc), (a, ab, bc, c)]
    return [(ab, b, bc), (rest[0], a, ab), (rest[0], ab, bc), (rest[0], bc, c)]
