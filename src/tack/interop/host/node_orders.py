"""The orders in which VTK and Gmsh list the nodes of an element, as places in its lattice."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from tack.dataset.shapes import HEXAHEDRON, LINE, PYRAMID, QUAD, TETRAHEDRON, TRIANGLE, WEDGE, Shape
from tack.dataset.shapes.elements import Integers, corners_of, element, entity_shape

_GMSH_ENTITIES = {
    LINE: "",
    TRIANGLE: "01 12 20",
    QUAD: "01 12 23 30",
    TETRAHEDRON: "01 12 20 30 32 31 021 013 032 312",
    HEXAHEDRON: "01 03 04 12 15 23 26 37 45 47 56 67 0321 0154 0473 1265 2376 4567",
    WEDGE: "01 02 03 12 14 25 34 35 45 021 345 0143 0352 1254",
    PYRAMID: "01 03 04 12 14 23 24 34 014 304 124 234 0321",
}
"""The edges and faces, each by its corners."""

_VTK_ENTITIES = {
    LINE: "",
    TRIANGLE: "01 12 20",
    QUAD: "01 12 32 03",
    TETRAHEDRON: "01 12 20 03 13 23 013 231 032 021",
    HEXAHEDRON: "01 12 32 03 45 56 76 47 04 15 26 37 0374 1265 0154 3267 0123 4567",
    WEDGE: "01 12 20 34 45 53 03 14 25 012 345 0143 1254 2035",
}


@functools.cache
def gmsh_lattice(shape: Shape, order: int) -> Integers:
    """The corners, the edges, and then the faces and the interior, each as a smaller element."""
    return _nested(shape, order, "gmsh")


@functools.cache
def vtk_lattice(shape: Shape, degrees: tuple[int, ...]) -> Integers:
    """The nodes of a Lagrange or Bézier cell with a degree for each axis.

    VTK gives its pyramids of higher order no nodes, so those are taken to have Gmsh's.
    """
    order = max(degrees)
    if shape in (TRIANGLE, TETRAHEDRON, PYRAMID):
        return _nested(shape, order, "gmsh" if shape is PYRAMID else "vtk")
    sizes = np.pad(degrees, (0, 3 - len(degrees)))
    corners = sizes * corners_of(shape)
    groups = [corners]
    for entity in [*_listed(_VTK_ENTITIES[shape]), shape.whole]:
        own = shape if len(entity) > 4 else entity_shape(entity)
        axes = corners[[entity[j] for j in own.axis_ends]] - corners[entity[0]]
        counts, inner = abs(axes).max(axis=1), element(own, order).inner[:, : own.dimension]
        # An axis of a lower degree lacks the last of the inner steps.
        inner = inner[(inner < counts).all(axis=1)]
        inner = inner[inner[:, : own.simplex_axes].sum(axis=1) < counts[0]]
        groups.append(corners[entity[0]] + inner @ (axes // counts[:, None]))
    return np.concatenate(groups)


def from_gmsh(shape: Shape, order: int) -> Integers:
    """Where Gmsh has each node of VTK's quadratic cell, or for a higher order its Lagrange cell."""
    own = element(shape, order)
    lattice = own.lattice if order == 2 else vtk_lattice(shape, (order,) * shape.dimension)
    return np.argsort(own.nodes_at(gmsh_lattice(shape, order)))[own.nodes_at(lattice)]


def _nested(shape: Shape, order: int, program: str) -> Integers:
    if not order:
        return np.zeros((1, 3), np.int64)
    own, entities = element(shape, order), (_GMSH_ENTITIES if program == "gmsh" else _VTK_ENTITIES)
    on_entities = (
        own.embedded(entity_shape(entity), entity, _inner(entity_shape(entity), order, program))
        for entity in _listed(entities[shape])
    )
    return np.concatenate([order * corners_of(shape), *on_entities, _inner(shape, order, program)])


def _inner(shape: Shape, order: int, program: str) -> Integers:
    """The nodes on no face are those of an element of a lower order, but for a line's."""
    inner = element(shape, order).inner
    if shape is LINE or not len(inner):
        return inner
    if shape is WEDGE:
        layers = _nested(LINE, order - 2, program)[:, 0] + 1
        pairs = itertools.product(_inner(TRIANGLE, order, program), layers)
        return np.array([(i, j, k) for (i, j, _), k in pairs])
    return np.asarray(inner[0] + _nested(shape, int(np.ptp(inner[:, 0])), program))


def _listed(entities: str) -> Sequence[tuple[int, ...]]:
    return [tuple(map(int, word)) for word in entities.split()]
