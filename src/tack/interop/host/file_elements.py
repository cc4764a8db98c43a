"""The elements that files have, each as weights of its nodes at any place in the cell."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tack.dataset.shapes import HEXAHEDRON, PYRAMID, QUAD, TETRAHEDRON, TRIANGLE, WEDGE, Shape
from tack.dataset.shapes.elements import Floats, Integers, element, entity_shape, without_rounding
from tack.interop.host.node_orders import gmsh_lattice, vtk_lattice

WITH_BUBBLES = {(TRIANGLE, 7), (TETRAHEDRON, 15), (WEDGE, 21), (PYRAMID, 19)}
"""The sizes of the quadratic cells with further nodes in their triangles and in their middle."""


@dataclass(frozen=True)
class FileElement:
    """A cell's nodes in a file's order. `order` is that of the Tack element that holds it."""

    shape: Shape
    order: int

    @property
    def places(self) -> Floats:
        """Each node's parametric coordinates."""
        raise NotImplementedError

    def weights(self, places: Floats) -> Floats:
        """A row of the nodes' weights for each of some places."""
        raise NotImplementedError


@dataclass(frozen=True)
class Own(FileElement):
    """Tack's element itself. Its `places` are where a file would have the same nodes."""

    @property
    def places(self) -> Floats:
        return element(self.shape, self.order).even_coordinates

    def weights(self, places: Floats) -> Floats:
        return element(self.shape, self.order).tabulate(places)


@dataclass(frozen=True)
class Lagrange(FileElement):
    """VTK's cell with evenly spaced nodes, or with control points, and a degree for each axis."""

    degrees: tuple[int, ...]
    is_bezier: bool = False

    @staticmethod
    def of(shape: Shape, order: int) -> Lagrange:
        return Lagrange(shape, order, (order,) * shape.dimension)

    @property
    def lattice(self) -> Integers:
        return vtk_lattice(self.shape, self.degrees)

    @property
    def places(self) -> Floats:
        if self.shape is not PYRAMID:
            return np.asarray(self.lattice / (*self.degrees, 1, 1)[:3])
        own = element(self.shape, self.order)
        return own.even_coordinates[own.nodes_at(self.lattice)]

    def weights(self, places: Floats) -> Floats:
        shape, lattice = self.shape, self.lattice
        if shape is PYRAMID:
            own = element(shape, self.order)
            return without_rounding(own.tabulate(places) @ np.linalg.inv(own.tabulate(self.places)))
        total, simplex = np.ones((len(places), len(lattice))), shape.simplex_axes
        for axes in [range(simplex), *([axis] for axis in range(simplex, shape.dimension))]:
            degree, x, steps = self.degrees[axes[0]], places[:, axes], lattice[:, axes]
            barycentric = [*x.T, 1 - x.sum(axis=1)], [*steps.T, degree - steps.sum(axis=1)]
            for coordinate, counts in zip(*barycentric, strict=True):
                roots = np.arange(degree) * (not self.is_bezier)
                terms = coordinate[:, None] * (1 if self.is_bezier else degree) - roots
                products = np.cumprod(terms / np.arange(1, degree + 1), axis=1)
                total *= np.insert(products, 0, 1, axis=1)[:, counts]
            total *= math.factorial(degree) if self.is_bezier else 1
        return without_rounding(total)


@dataclass(frozen=True)
class Incomplete(FileElement):
    """Only some nodes of Tack's element, evenly spaced, as in serendipity cells.

    The others come from the polynomial of least degree through an entity's boundary nodes, for
    edges, then faces, then the interior. On quads and hexahedra that is Gordon and Hall's blending.
    """

    nodes: tuple[int, ...]

    @staticmethod
    def quadratic(shape: Shape, size: int) -> Incomplete:
        """One of VTK's quadratic cells. The quad of six nodes has them on two opposite sides."""
        return Incomplete(
            shape, 2, (0, 1, 2, 3, 4, 6) if (shape, size) == (QUAD, 6) else (*range(size),)
        )

    @staticmethod
    def on_edges(shape: Shape, order: int) -> Incomplete:
        """Gmsh's incomplete element."""
        count = len(shape.corners) + len(shape.edges) * (order - 1)
        nodes = element(shape, order).nodes_at(gmsh_lattice(shape, order)[:count])
        return Incomplete(shape, order, tuple(nodes.tolist()))

    @property
    def places(self) -> Floats:
        return element(self.shape, self.order).even_coordinates[list(self.nodes)]

    def weights(self, places: Floats) -> Floats:
        complete, own = Lagrange.of(self.shape, self.order), element(self.shape, self.order)
        filled = self._filled[own.nodes_at(complete.lattice)]
        return without_rounding(complete.weights(places) @ filled)

    @cached_property
    def _filled(self) -> Floats:
        """The matrix from these nodes to all."""
        shape, own = self.shape, element(self.shape, self.order)
        matrix = np.eye(len(own))[:, self.nodes]
        entities = [(entity_shape(each), each) for each in (*shape.edges, *shape.polygons)]
        for kind, corners in [*entities, (shape, tuple(range(len(shape.corners))))]:
            part = element(kind, self.order)
            # Which monomials a triangle takes depends on its corners' order, so all are averaged.
            ways = itertools.permutations(corners) if kind is TRIANGLE else [corners]
            rows = [own.nodes_at(own.embedded(kind, way, part.lattice)) for way in ways]
            if not (is_known := matrix[rows[0]].any(axis=1)).all():
                graded = _graded_basis(kind, self.order)
                graded = graded[:, _first_independent(graded[is_known])]
                blend = graded[~is_known] @ np.linalg.inv(graded[is_known]) / len(rows)
                for nodes in rows:
                    matrix[nodes[~is_known]] += blend @ matrix[nodes[is_known]]
        return matrix


def _graded_basis(shape: Shape, order: int) -> Floats:
    """Products of Chebyshev polynomials at an element's nodes, in columns of rising degree."""
    own = element(shape, order)
    places, (i, j, k) = own.even_coordinates, own.rows.T
    x, y, z = np.polynomial.chebyshev.chebvander(2 * places.T - 1, order)
    columns = x[:, i] * y[:, j] * z[:, k]
    if shape is PYRAMID:
        columns *= (1 - places[:, 2:]) ** np.maximum(i, j)
    return np.asarray(columns[:, np.argsort(i + j + k, kind="stable")])


def _first_independent(matrix: Floats) -> list[int]:
    """The columns that those before them do not span."""
    chosen: list[int] = []
    rest = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    for column in range(matrix.shape[1]):
        if (size := np.linalg.norm(rest[:, column])) > 1e-8 and len(chosen) < len(matrix):
            direction = rest[:, column] / size
            rest = rest - np.outer(direction, direction @ rest)
            chosen.append(column)
    return chosen


@dataclass(frozen=True)
class WithBubbles(FileElement):
    """A complete quadratic cell with a further node in each triangle, and in a solid's middle."""

    @staticmethod
    def of(shape: Shape) -> WithBubbles:
        return WithBubbles(shape, 4 if shape is TETRAHEDRON else 3)

    @property
    def places(self) -> Floats:
        shape, nodes = self.shape, element(self.shape, 2).coordinates
        middles = [(*shape.middle(each), 0)[:3] for each in shape.triangles]
        if shape is TRIANGLE:
            return np.vstack([nodes, middles])
        if shape is WEDGE:
            return np.vstack([nodes[:15], middles, nodes[15:], shape.middle(shape.whole)])
        if shape is PYRAMID:
            return np.vstack([nodes, middles, (0.5, 0.5, 0.25)])
        return np.vstack([nodes, middles[3], middles[:3], shape.middle(shape.whole)])

    def weights(self, places: Floats) -> Floats:
        return without_rounding(self._span(places) @ np.linalg.inv(self._span(self.places)))

    def _span(self, places: Floats) -> Floats:
        shape, (x, y, z) = self.shape, places.T
        if shape is WEDGE:
            bubbles = [x * y * (1 - x - y) * z**power for power in range(3)]
        elif shape is PYRAMID:
            cubic = element(shape, 3)
            inner = [
                cubic.embedded(TRIANGLE, each, np.array([[1, 1]]))[0] for each in shape.triangles
            ]
            bubbles = [*cubic.tabulate(places).T[cubic.nodes_at(np.vstack([inner, cubic.inner]))]]
        else:
            linear = element(shape, 1).tabulate(places)
            entities = dict.fromkeys([*shape.triangles, shape.whole])
            bubbles = [linear[:, list(each)].prod(axis=1) for each in entities]
        return np.column_stack([element(shape, 2).tabulate(places), *bubbles])


@functools.cache
def conversion(
    given: FileElement, shape: Shape, order: int, is_even: bool
) -> tuple[Floats, Integers]:
    """The matrix from a file's nodes to those of an element, and the nearest given node to each.

    Args:
        shape: The given one, or a pixel's or a pyramid's that it stands for.
        is_even: Whether the element's nodes are to be evenly spaced at any order.
    """
    own = element(shape, order)
    even, places = own.even_coordinates, given.places
    distances = (places**2).sum(axis=1) - 2 * even @ places.T
    return given.weights(even if is_even else own.coordinates), distances.argmin(axis=1)


def as_hexahedron(order: int) -> Lagrange:
    """What holds a pyramid in a file: the same polynomials, on a cube whose top has collapsed."""
    return Lagrange.of(HEXAHEDRON, order)
