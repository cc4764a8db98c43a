"""Lagrange elements of any order: the nodes on each entity, their orientation, and the basis.

A node is named by its place in the *lattice*: the integer points of the reference cell, scaled by
the order. A pyramid's layers shrink by one toward its apex.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from tack.dataset.shapes.reference import LINE, QUAD, TRIANGLE, VERTEX, Shape, SubEntity

Floats: TypeAlias = npt.NDArray[np.float64]
Integers: TypeAlias = npt.NDArray[np.int64]

MAX_ORDER = 16

MAX_EVEN_ORDER = 4
"""Up to this order the nodes are evenly spaced, as files have them. Above it, evenly spaced nodes
would amplify rounding, by 27,000 in a hexahedron of order 10, so the nodes are Gauss–Lobatto's."""

SHARED_ENTITIES = {"edges": LINE, "triangles": TRIANGLE, "quads": QUAD}
"""The kinds of entity whose nodes cells share, in the order of the nodes, each with its shape."""


def checked_order(order: Any) -> int:
    if order not in range(1, MAX_ORDER + 1):
        advice = ": Constant has one value for each cell" if order == 0 else ""
        raise ValueError(f"order must be an integer from 1 to {MAX_ORDER}, not {order!r}{advice}")
    return int(order)


def order_name(order: int) -> str:
    """An adjective, such as "cubic"."""
    return {1: "linear", 2: "quadratic", 3: "cubic"}.get(order, f"order-{order}")


@dataclass(frozen=True)
class Element:
    """The polynomials of some order on a shape. Get one from `element`, which keeps its tables.

    The nodes are the corners, then those within edges, triangles and quads, then a solid's own.
    """

    shape: Shape
    order: int

    def __len__(self) -> int:
        return len(self.lattice)

    @cached_property
    def rows(self) -> Integers:
        """The whole lattice, with x changing fastest, and z slowest."""
        shape, order = self.shape, self.order
        sizes = [order + 1 if axis < shape.dimension else 1 for axis in range(3)]
        cube = np.indices(sizes[::-1]).reshape(3, -1).T[:, ::-1]
        if shape.apex is not None:
            return np.array(cube[cube[:, :2].max(axis=1) + cube[:, 2] <= order])
        return np.array(cube[cube[:, : shape.simplex_axes].sum(axis=1) <= order])

    @cached_property
    def inner(self) -> Integers:
        """The `rows` that lie on no face of the shape."""
        on_faces = (self.on_entity(face) for face in self.shape.faces)
        is_outer = np.zeros(len(self.rows), bool)
        is_outer[[self._row_numbers[tuple(each)] for face in on_faces for each in face]] = True
        return self.rows[~is_outer]

    @cached_property
    def lattice(self) -> Integers:
        """Each node's place in the lattice."""
        shape, order = self.shape, self.order
        groups = [order * corners_of(shape)]
        for kind, own in SHARED_ENTITIES.items():
            inner = element(own, order).inner
            groups += [self.embedded(own, entity, inner) for entity in getattr(shape, kind)]
        return np.concatenate([*groups, self.inner] if shape.dimension == 3 else groups)

    @cached_property
    def numbers(self) -> Integers:
        """The node at each `[i, j, k]` of the lattice, or -1."""
        numbers = np.full((self.order + 1,) * 3, -1)
        numbers[tuple(self.lattice.T)] = np.arange(len(self))
        return numbers

    def nodes_at(self, lattice: Integers) -> Integers:
        """The numbers of the nodes at some places of the lattice."""
        return np.asarray(self.numbers[tuple(np.transpose(lattice))])

    def embedded(self, shape: Shape, corners: Sequence[int], lattice: Integers) -> Integers:
        """Places in the lattice of a shape that has these of this one's corners, in this one's."""
        own = corners_of(self.shape)[list(corners)]
        axes = own[list(shape.axis_ends)] - own[0]
        return np.asarray(self.order * own[0] + lattice[:, : shape.dimension] @ axes)

    def on_entity(self, entity: SubEntity) -> Integers:
        """The places of the lattice on a corner, an edge or a face, and on its boundary."""
        shape = entity_shape(entity)
        return self.embedded(shape, entity, element(shape, self.order).rows)

    @cached_property
    def orientations(self) -> tuple[Integers, Integers]:
        """The ways to turn a line, a triangle or a quad onto itself, and what each does to nodes.

        Returns:
            For each way, the corners in their new order, and each inner node's new number.
        """
        ring = self.shape.whole
        turns = [ring[k:] + ring[:k] for k in range(len(ring))]
        ways = list(dict.fromkeys([*turns, *(each[::-1] for each in turns)]))
        moved = [self.nodes_at(self.embedded(self.shape, way, self.inner)) for way in ways]
        return np.array(ways), np.argsort(moved, axis=1)

    @cached_property
    def coordinates(self) -> Floats:
        """Each node's parametric coordinates, padded to three."""
        return self._placed(is_even=self.order <= MAX_EVEN_ORDER)

    @cached_property
    def even_coordinates(self) -> Floats:
        """Where the nodes would be if they were evenly spaced, as in VTK's and Gmsh's files."""
        return self._placed(is_even=True)

    def tabulate(self, places: Any) -> Floats:
        """The basis at some parametric coordinates: a row of the nodes' weights for each."""
        return without_rounding(self.modes(places) @ self.to_modes)

    @cached_property
    def corner_weights(self) -> Floats:
        """For each node, the corners' weights in a linear field's value there."""
        return element(self.shape, 1).tabulate(self.coordinates)

    @cached_property
    def lebesgue_constant(self) -> float:
        """A bound on how many times a field's largest value exceeds its largest at a node."""
        if self.shape.dimension > 1 and len(self.shape.corners) == 2**self.shape.dimension:
            return float(element(LINE, self.order).lebesgue_constant ** self.shape.dimension)
        # Samples between the nodes come within a tenth or so of the maximum.
        finer = element(self.shape, 2 * self.order + 1)
        places = finer._placed(is_even=False, lattice=finer.rows)
        chunks = np.array_split(places, len(places) // 1000 + 1)
        return 1.25 * max(float(abs(self.tabulate(each)).sum(axis=1).max()) for each in chunks)

    @cached_property
    def factors(self) -> Floats:
        """The root and the slope of the linear factors that the `modes` are products of.

        Row `n` serves an axis with `n` intervals, and row 0 the axes of a triangle or tetrahedron.
        """
        order, table = self.order, np.zeros((self.order + 1, self.order + 1, 2))
        for row in range(order + 1):
            count = row or order
            roots = _nodes_on_line(count, is_even=not row or order <= MAX_EVEN_ORDER)
            table[row, : count + 1] = np.transpose([roots, count / np.arange(1, count + 2)])
        return table

    def modes(self, places: Any) -> Floats:
        """A basis that is quick to sum, at some places: a column for each of the `rows`.

        Each mode is a product of linear factors in the barycentric coordinates (Silvester, 1969),
        so no power series is summed. On lines, quads and hexahedra, and wherever the nodes are
        evenly spaced but in a pyramid, the modes are the Lagrange functions themselves.
        """
        places, shape, rows = np.asarray(places, float), self.shape, self.rows

        def product(x: Floats, counts: Integers, row: Any) -> Floats:
            terms = (x[:, None, None] - self.factors[..., 0]) * self.factors[..., 1]
            products = np.cumprod(np.insert(terms, 0, 1, axis=2), axis=2)
            return np.asarray(products[:, row, counts])

        axes = shape.simplex_axes if shape.simplex_axes > 1 else 0
        found = [product(places[:, axis], rows[:, axis], 0) for axis in range(axes)]
        if axes:
            rest = self.order - rows[:, :axes].sum(axis=1)
            found.append(product(1 - places[:, :axes].sum(axis=1), rest, 0))
        for axis in range(axes, shape.dimension):
            x, steps, is_pyramid = places[:, axis], rows[:, axis], shape.apex is not None
            if is_pyramid and axis == 2:
                found += [product(x, steps, 0), (1 - x[:, None]) ** (self.order - steps)]
            else:
                count = self.order - rows[:, 2] * is_pyramid
                found += [product(x, steps, count), product(1 - x, count - steps, count)]
        return functools.reduce(operator.mul, found, np.ones((len(places), len(rows))))

    @cached_property
    def to_modes(self) -> Floats:
        """The matrix from the nodes' values to the modes' coefficients."""
        at_nodes = self.modes(self.coordinates)
        scales = abs(at_nodes).max(axis=0)
        at_nodes = without_rounding(at_nodes / scales)
        is_nodal = np.count_nonzero(at_nodes) == len(self)
        inverse = at_nodes.T if is_nodal else without_rounding(np.linalg.inv(at_nodes))
        return np.asarray(inverse / scales[:, None])

    @cached_property
    def _row_numbers(self) -> dict[tuple[int, ...], int]:
        return {tuple(row): number for number, row in enumerate(self.rows.tolist())}

    def _placed(self, is_even: bool, lattice: Integers | None = None) -> Floats:
        shape, order = self.shape, self.order
        line, simplex = _nodes_on_line(order, is_even), shape.simplex_axes

        def in_simplex(*steps: int) -> Floats:
            return _barycentric((order - sum(steps), *steps), is_even)[1:]

        def place(i: int, j: int, k: int) -> list[float]:
            if shape.apex is None:
                steps = i, j, k
                return [*in_simplex(*steps[:simplex]), *line[list(steps[simplex:])]]
            if k == order:
                return [0.0, 0.0, 1.0]
            # Each triangle of a pyramid has a triangle's nodes.
            (x, along_x), (y, along_y) = in_simplex(i, k), in_simplex(j, k)
            return [x / (1 - along_x), y / (1 - along_y), along_x + along_y - line[k]]

        rows = (self.lattice if lattice is None else lattice).tolist()
        return np.array([*itertools.starmap(place, rows)])


@functools.cache
def element(shape: Shape, order: int) -> Element:
    return Element(shape, order)


def entity_shape(entity: SubEntity) -> Shape:
    """The shape of a corner, an edge or a face."""
    return (VERTEX, LINE, TRIANGLE, QUAD)[len(entity) - 1]


def corners_of(shape: Shape) -> Integers:
    """A shape's corners, padded to three coordinates."""
    return np.array([(*corner, 0, 0, 0)[:3] for corner in shape.corners])


def without_rounding(matrix: npt.NDArray[Any]) -> Floats:
    """The matrix with what is all but 0 or 1 made exactly that, so a node's value stays its own."""
    return np.where(abs(matrix) < 1e-13, 0.0, np.where(abs(matrix - 1) < 1e-13, 1.0, matrix))


@functools.cache
def _nodes_on_line(order: int, is_even: bool) -> Floats:
    if is_even or order < 3:
        return np.arange(order + 1) / max(order, 1)
    roots = np.polynomial.Legendre.basis(order).deriv().roots().real
    # Made symmetric, and rounded so that no bit depends on the machine's linear algebra.
    return np.array([0, *np.round((roots - roots[::-1]) / 4 + 0.5, 15), 1])


@functools.cache
def _barycentric(steps: tuple[int, ...], is_even: bool) -> Floats:
    """A simplex's node: a weighted mean of those of its faces (Isaac, 2020)."""
    order = sum(steps)
    if len(steps) == 1:
        return np.ones(1)
    line = _nodes_on_line(order, is_even)
    if is_even or len(steps) == 2:
        return line[list(steps)]
    total, weights = np.zeros(len(steps)), line[order - np.array(steps)]
    for k in np.flatnonzero(weights):
        total += weights[k] * np.insert(_barycentric(steps[:k] + steps[k + 1 :], False), k, 0)
    return np.asarray(total / weights.sum())
