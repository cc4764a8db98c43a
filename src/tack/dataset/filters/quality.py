"""How well shaped cells are."""

from __future__ import annotations

import functools
import math
from typing import Any, ClassVar

import numpy as np

from tack import Array, device_class, empty, func, kernel
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.shapes import PYRAMID, TETRAHEDRON, TRIANGLE, WEDGE, Shape
from tack.dataset.shapes.tables import with_tables
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape
from tack.dataset.views.vectors import unit
from tack.math import isnan

_REGULAR = {TRIANGLE: 0.75**0.5, WEDGE: 0.75**0.5, TETRAHEDRON: 0.5**0.5, PYRAMID: 0.5**0.5}
"""What the unit edges at a corner span where all of a cell's edges are equal, if not 1."""


@on_pieces(Field)
def cell_quality(data: DataSet) -> Field:
    """Rate each cell's shape by its scaled Jacobian.

    The scaled Jacobian is the least area or volume that the unit edges at any corner span, over
    what they span in a regular cell.

    Returns:
        A field on the cells. It is 1 for a regular cell, 0 for a collapsed one, and negative for
            one that is concave or inside out. Vertices, lines and polyhedra have NaN.

    Examples:
        >>> import tack.dataset as td
        >>> sheared = td.transform(td.uniform_grid((2, 2)), [[1, 0.75, 0], [0, 1, 0], [0, 0, 1]])
        >>> round(td.cell_quality(sheared).numpy().item(), 4)
        0.8
    """
    out = empty(data.num_cells, data.geometry.values.dtype.scalar, device=data.device)
    for_each(_scaled_jacobian, data, "cells", PerShape(_corners_of), out)
    return Field(Constant(data), out)


@device_class
class _Corners:
    """A shape's tables for the scaled Jacobian.

    Attributes:
        EDGES: Each corner but an apex, and then its neighbours in right-handed order.
        REGULAR: What the unit edges at a corner of the regular cell span.
    """

    EDGES: ClassVar[Any]
    REGULAR: ClassVar[float]


@functools.cache
def _corners_of(shape: Shape) -> type[_Corners]:
    rows, places = [], np.array(shape.corners)
    for j in range(len(places) if shape.dimension > 1 else 0):
        others = [a + b - j for a, b in shape.edges if j in (a, b)]
        if j != shape.apex:
            rows.append([j, *others[:: 1 if np.linalg.det(places[others] - places[j]) > 0 else -1]])
    return with_tables(_Corners, shape.name, EDGES=rows, REGULAR=_REGULAR.get(shape, 1.0))


@func
def _span(cells: CellView, c: int, corners: Any) -> Any:
    here = cells.corner_position(c, corners[0])
    a, b = (unit(cells.corner_position(c, corners[k]) - here) for k in (1, 2))
    if cells.dimension == 2:
        third = cells.normal(c)
    else:
        third = unit(cells.corner_position(c, corners[3]) - here)
    span = a.cross(b).dot(third)
    return 0.0 if isnan(span) else span


@kernel(lanes=1)
def _scaled_jacobian(cells: CellView, corners: Any, out: Array) -> None:
    for c in cells:
        least = math.nan
        if cells.is_fixed and cells.dimension > 1:
            for row in range(len(corners.EDGES)):
                least = min(least, _span(cells, c, corners.EDGES[row]) / corners.REGULAR)
        elif cells.dimension == 2:
            count = cells.num_points(c)
            for j in range(count):
                least = min(least, _span(cells, c, (j, (j + 1) % count, (j + count - 1) % count)))
        out[c] = least
