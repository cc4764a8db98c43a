"""Lengths, areas, volumes, and integrals of fields."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tack.arrays import UniformCoordinates
from tack.arrays.array import Array
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.needs import needs_neighbours
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.ops.reducing import counted, total_of_highest
from tack.dataset.ops.take import take_faces
from tack.dataset.pieces.wrapper import of_all
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import launch
from tack.lang.intrinsics import ndindex
from tack.runtime.kernel import kernel


def integrate(
    data: AnyDataSet, field: str | Field | None = None, *, where: str | Set | None = None
) -> Any:
    """The integral of a field over the cells of the highest dimension, or with none their measure.

    The quadrature is exact for the field's order. A vector field gives a tuple. Ghost cells are
    left out, and a NaN in any other makes the result NaN.

    Args:
        where: A set of cells or of faces to integrate over.

    >>> import tack.dataset as td
    >>> box = td.uniform_grid((3, 3, 3))
    >>> td.integrate(box), td.integrate(box, where=td.boundary(box))
    (8.0, 24.0)
    """
    return total_of_highest(of_all(_terms, data, field, where))


def _terms(
    data: DataSet, field: str | Field | None, where: str | Set | None
) -> list[tuple[int, Any]]:
    """Parts of the integral, each with the dimension of the cells that it is over."""
    source = None if field is None else data.fields.resolve(field)
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is not None and chosen.on == "points":
        raise ValueError("a set of points has nothing to integrate over: use statistics()")
    if chosen is not None and chosen.on == "faces":
        needs_neighbours()
        named = DataSet(data.topology, data.geometry, {} if source is None else {"field": source})
        named.ghosts.cells = data.ghosts.cells
        faces = take_faces(Cargo(named, None), chosen.ids)
        return _terms(
            faces, None if source is None else _with_basis(faces.fields.get("field")), None
        )
    if source is not None:
        source = _with_basis(source)

    topology, points, ids = data.topology, data._mesh.nodes, counted(data, Constant(data), chosen)
    nothing = (0, np.zeros(source.values.dtype.shape if source else ()))
    is_uniform = isinstance(topology, StructuredTopology) and isinstance(points, UniformCoordinates)
    if is_uniform and ids is None and (source is None or source.space._kind in _ON_GRID):
        return (
            [nothing, (topology.dimension, _over_uniform_grid(data, source))]
            if data.num_cells
            else [nothing]
        )
    lowest = topology.dimension if chosen is None else 0
    return [nothing] + [
        (dimension, total)
        for dimension in range(lowest, topology.dimension + 1)
        for total in launch(_integral, data._mesh, "cells", source, ids=ids, dimension=dimension)
    ]


_ON_GRID = ((H1, 1), (Constant,))


def _with_basis(field: Field | None) -> Field:
    if field is None or not isinstance(field.space, H1 | L2 | Constant):
        raise ValueError(
            "integrate needs a field on points or cells, or one on faces with a set of faces as "
            "`where`: project() it first"
        )
    return field


def _over_uniform_grid(data: DataSet, field: Field | None) -> Any:
    grid: Any = data.topology
    axes = np.array(data._mesh.nodes.steps, float)[:, np.array(grid.point_dims) > 1]
    cell_measure = abs(math.prod(np.linalg.qr(axes).R.diagonal().tolist())) if axes.size else 0.0
    if field is None:
        return cell_measure * data.num_cells
    on_points = isinstance(field.space, H1)
    total = _trapezoids(field.values, grid.point_dims if on_points else grid.cell_dims, on_points)
    return np.multiply(total, cell_measure)


@kernel
def _integral(cells: CellView, u: Any) -> Any:
    total = 0.0
    for c in cells:
        total += cells.measure(c) if u is None else u.integral(c)
    return total


@kernel
def _trapezoids(values: Array, dims: tuple[int, int, int], on_points: bool) -> Any:
    """The sum of cell values, or of point values by the trapezoid rule."""
    nx, ny, nz = dims
    total = 0.0
    for k, j, i in ndindex(nz, ny, nx):
        weight = 1.0
        for index, count in ((i, nx), (j, ny), (k, nz)):
            if on_points and count > 1 and index in (0, count - 1):
                weight *= 0.5
        total += weight * values[i + nx * (j + ny * k)]
    return total
