"""How a fixed shape falls into children of half its size, whose corners are its quadratic nodes."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack.dataset.shapes.elements import corners_of, element
from tack.dataset.shapes.reference import PYRAMID, TETRAHEDRON, TRIANGLE, WEDGE, Shape, sides_of

TETRAHEDRON_DIAGONAL = (0, 2), (1, 3)
"""The two edges whose middles are joined inside a halved tetrahedron."""


class Child(NamedTuple):
    """One of the cells that halving makes. Its corners are these `nodes` of the parent."""

    shape: Shape
    nodes: tuple[int, ...]


@functools.cache
def children(shape: Shape) -> tuple[Child, ...]:
    """A half-size copy at each corner, and then what fills the space between those."""
    corners, places = range(len(shape.corners)), corners_of(shape)
    node_places = [places[list(node)].mean(axis=0).tolist() for node in shape.nodes]

    def child(kind: Shape, pairs: Any) -> Child:
        """Each of a child's corners is halfway between a pair of the parent's."""
        middles = (places[list(pair)].mean(axis=0).tolist() for pair in pairs)
        return Child(kind, tuple(map(node_places.index, middles)))

    found = [child(shape, [(corner, other) for other in corners]) for corner in corners]
    if shape in (TRIANGLE, WEDGE):
        layers = [sides_of((0, 1, 2))]
        layers += [[(a + z, b + w) for a, b in layers[0]] for z, w in ((0, 3), (3, 3))]
        fillings = layers[:1] if shape is TRIANGLE else [layers[k] + layers[k + 1] for k in (0, 1)]
        found += [child(shape, pairs) for pairs in fillings]
    elif shape is TETRAHEDRON:
        # An octahedron, cut so that repeated halving makes no slivers (Bey, 1995).
        ring: Any = ((0, 1), (1, 2), (2, 3), (0, 3))
        start, end = TETRAHEDRON_DIAGONAL
        found += [child(shape, [start, b, end, a]) for a, b in sides_of(ring)]
    elif shape is PYRAMID:
        base = sides_of((0, 1, 2, 3))
        found.append(child(shape, [*((b, 4) for b in (3, 2, 1, 0)), (0, 2)]))
        found += [child(TETRAHEDRON, [(a, b), (b, 4), (a, 4), (0, 2)]) for a, b in base]
    return tuple(_upright(each, np.array(node_places)) for each in found)


def child_node_coordinates(shape: Shape, kind: Shape, order: int) -> npt.NDArray[np.float64]:
    """The parent's parametric coordinates of the nodes of its children of one kind, in turn."""
    places, weights = corners_of(shape), element(kind, order).corner_weights
    nodes = np.array([places[list(node)].mean(axis=0) for node in shape.nodes])
    found = np.concatenate(
        [weights @ nodes[list(child.nodes)] for child in children(shape) if child.shape is kind]
    )
    if shape.apex is not None:
        is_below = found[:, 2] < 1
        found[is_below, :2] /= 1 - found[is_below, 2:]
    return found


def _upright(child: Child, places: npt.NDArray[np.float64]) -> Child:
    shape, nodes = child
    if shape.dimension < 3:
        return child
    ends = [nodes[j] for j in shape.axis_ends]
    axes = places[ends] - places[nodes[0]]
    return child if np.linalg.det(axes) > 0 else Child(shape, tuple(nodes[j] for j in shape.mirror))
