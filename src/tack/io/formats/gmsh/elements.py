"""Gmsh's types of element, and the nodes and elements that each version of the format lists."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tack.dataset.shapes import (
    HEXAHEDRON,
    LINE,
    PYRAMID,
    QUAD,
    TETRAHEDRON,
    TRIANGLE,
    VERTEX,
    WEDGE,
    Shape,
)
from tack.dataset.shapes.elements import element
from tack.interop.host.cell_types import LAGRANGE, OF_ANY_ORDER, ON_EDGES, codes_in
from tack.interop.host.node_orders import from_gmsh
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError


class Nodes(NamedTuple):
    """`entities` has the dimension and the tag of each node's entity, in version 4."""

    tags: HostArray
    positions: HostArray
    entities: HostArray | None = None


class Elements(NamedTuple):
    """Elements with Gmsh's types, and with the tags of their nodes in Gmsh's order.

    Attributes:
        labels: Arrays with a value for each element, such as its entity's tag.
        groups: The rows of each physical group's elements, by its dimension and its tag.
        originals: For each element, the row of the first that it repeats, if any repeats another.
    """

    tags: HostArray
    types: HostArray
    offsets: HostArray
    nodes: HostArray
    labels: dict[str, HostArray]
    groups: dict[tuple[int, int], HostArray]
    originals: HostArray | None = None


class ElementType(NamedTuple):
    """`code` is VTK's."""

    shape: Shape
    size: int
    code: int


@functools.cache
def element_type(number: int) -> ElementType:
    if number not in _TYPES:
        raise BadFileError(f"it has elements of Gmsh's type {number}, which Tack does not read")
    shape, order, size, code = _TYPES[number]
    return ElementType(shape, size or len(element(shape, order).rows), code)


def put_in_vtk_order(values: HostArray, codes: HostArray, offsets: HostArray) -> None:
    """Reorder, in place, an array with a row for each node of each cell."""
    present, sizes = codes_in(codes), np.diff(offsets)
    for number, (shape, order, _, code) in _TYPES.items():
        if order > 1 and code in present and code < ON_EDGES:
            size = element_type(number).size
            if len(starts := offsets[:-1][(codes == code) & (sizes == size), None]):
                values[starts + np.arange(size)] = values[starts + from_gmsh(shape, order)[:size]]


_QUADRATIC = {
    LINE: [(8, 3, 21)],
    TRIANGLE: [(9, 6, 22)],
    QUAD: [(10, 9, 28), (16, 8, 23)],
    TETRAHEDRON: [(11, 10, 24)],
    HEXAHEDRON: [(12, 27, 29), (17, 20, 25)],
    WEDGE: [(13, 18, 32), (18, 15, 26)],
    PYRAMID: [(14, 14, 27), (19, 13, 27)],
}
"""Gmsh's type, the number of nodes and VTK's code."""

_HIGHER = {
    LINE: ([26, 27, 28, *range(62, 67)], []),
    TRIANGLE: ([21, 23, 25, *range(42, 47)], [20, 22, 24, *range(52, 57)]),
    QUAD: ([36, 37, 38, *range(47, 52)], [39, 40, 41, *range(57, 62)]),
    TETRAHEDRON: ([29, 30, 31, *range(71, 76)], [137, 32, 33, *range(79, 84)]),
    HEXAHEDRON: ([*range(92, 99)], [*range(99, 106)]),
    WEDGE: ([90, 91, *range(106, 111)], [*range(111, 118)]),
    PYRAMID: ([*range(118, 125)], [*range(125, 132)]),
}
"""The types from order 3 upwards: the complete ones, and those with nodes only on their edges."""


def _numbers() -> Iterator[tuple[int, tuple[Shape, int, int | None, int]]]:
    """Each of Gmsh's types with its shape, its order, its size unless complete, and its code."""
    yield 15, (VERTEX, 1, None, VERTEX.code)
    for index, shape in enumerate(OF_ANY_ORDER):
        yield index + 1, (shape, 1, None, shape.code)
        for number, size, code in _QUADRATIC[shape]:
            yield number, (shape, 2, size, code)
        complete, incomplete = _HIGHER[shape]
        for order, number in enumerate(complete, 3):
            yield number, (shape, order, None, LAGRANGE + index)
        for order, number in enumerate(incomplete, 3):
            size = len(shape.corners) + len(shape.edges) * (order - 1)
            yield number, (shape, order, size, ON_EDGES + index)


_TYPES = dict(_numbers())
