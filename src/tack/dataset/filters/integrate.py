"""Lengths, areas, volumes, and integrals of fields."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tack import Array, kernel, ndindex
from tack.dataset.amr.leaves import leaves_of
from tack.dataset.amr.reductions import box_integral, on_leaf_mesh
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs
from tack.dataset.numerics.precision import for_means, integrals_in_range
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.take import take_faces
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.reductions.degenerate import past_degenerate_cells
from tack.dataset.reductions.missing import cells_without_nan
from tack.dataset.reductions.ownership import counted_ids, needs_for_faces
from tack.dataset.reductions.quadrature import Integrand, taken_apart
from tack.dataset.reductions.totals import carrying, sum_highest_dimension
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import launch
from tack.dataset.views.mesh import Mesh


@takes_expressions
def integrate(
    data: AnyDataSet,
    field: str | Field | None = None,
    *,
    where: str | Set | None = None,
    skip_nan: bool = False,
) -> Any:
    """Integrate a field over the cells of the highest dimension, or measure those cells.

    The quadrature is exact for the field's order. An expression of fields above order 1 is sampled
    by a rule that is exact for their products. Ghost cells and cells with no measure add nothing,
    and a NaN in any other makes the result NaN, unless it is skipped.

    Args:
        field: A field on points or cells, or its name. It may be on faces if `where` is. With None,
            the result is the length, area or volume.
        where: A set of cells or of faces to integrate over, or its name.
        skip_nan: Whether to leave out each cell or face in which the field has a NaN.

    Returns:
        A Python float, or for vectors and matrices tuples of them that take part in arithmetic.

    Raises:
        ValueError: The set is of points, or the field has no values within what is integrated over.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((3, 3, 3))
        >>> td.integrate(box), td.integrate(box, where=td.boundary(box))
        (8.0, 24.0)
    """
    if leaves := leaves_of(data):
        if where is None and (total := box_integral(data, leaves, field, skip_nan)) is not None:
            return total
        data, where, field = on_leaf_mesh(data, leaves, where, field)
    given = field, where, skip_nan, *taken_apart(data, field)
    return sum_highest_dimension(map_all_pieces(_terms, data, *given, needs=_needs))


def _needs(data: DataSet, where: str | Set | None) -> Needs:
    chosen = None if where is None else data.sets.resolve(where)
    return needs_for_faces(chosen) if chosen is not None and chosen.on == "faces" else Needs()


@past_degenerate_cells
def _terms(
    data: DataSet,
    field: str | Field | None,
    where: str | Set | None,
    skip_nan: bool,
    integrand: Integrand | None = None,
    *operands: Any,
) -> list[tuple[int, Any]]:
    """Terms of the integral, each with the dimension of the cells that it is over."""
    operands = tuple(map(data.fields.resolve, operands))
    source = None if field is None else data.fields.resolve(field)
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is not None and chosen.on == "points":
        raise ValueError("a set of points has nothing to integrate over: use statistics()")
    if chosen is not None and chosen.on == "faces":
        return _over_faces(carrying(data).data, source, chosen, skip_nan, integrand, operands)
    if source is not None:
        source = for_means(_with_basis(source))

    topology = data.topology
    ids = counted_ids(data, Constant(data), chosen)
    if skip_nan and source is not None:
        ids = cells_without_nan(source, ids)
    # This gives the result its shape even if there is no cell.
    nothing = (0, np.zeros(() if source is None else source.values.dtype.shape))
    is_plain = source is None or (source.space.kind in ((H1, 1), (Constant,)) and not integrand)
    if data.mesh.is_uniform and is_plain and ids is None and data.num_cells:
        return [nothing, (topology.dimension, _over_uniform_grid(data, source))]
    lowest = topology.dimension if chosen is None else 0
    return [nothing] + [
        (dimension, total)
        for dimension in range(lowest, topology.dimension + 1)
        for total in (
            integrand.integrals(operands, ids, dimension)
            if integrand
            else _over_cells(data.mesh, source, ids, dimension)
        )
    ]


@on_visible_cells
def _over_faces(
    data: DataSet,
    field: Field | None,
    chosen: Set,
    skip_nan: bool,
    integrand: Integrand | None,
    operands: tuple[Field, ...],
) -> list[tuple[int, Any]]:
    fields = {} if field is None else {"u": field}
    fields |= {str(k): each for k, each in enumerate(operands)}
    faces = take_faces(carrying(data, **fields), chosen.ids, chosen.sides)
    on_faces = None if field is None else _with_basis(faces.fields.get("u"))
    return _terms(faces, on_faces, None, skip_nan, integrand, *map(str, range(len(operands))))


def _over_cells(mesh: Mesh, field: Field | None, ids: Array | None, dimension: int) -> list[Any]:
    def over(mesh: Mesh) -> list[Any]:
        return launch(_integral, mesh, "cells", field, ids=ids, dimension=dimension)

    return integrals_in_range(mesh, dimension, over)


def _with_basis(field: Field | None) -> Field:
    if field is None or not isinstance(field.space, H1 | L2 | Constant):
        raise ValueError(
            "integrate needs a field on points or cells, or one on faces with a set of faces as "
            "`where`: project() it first"
        )
    return field


def _over_uniform_grid(data: DataSet, field: Field | None) -> Any:
    grid: Any = data.topology
    axes = np.array(data.mesh.nodes.steps, float)[:, np.array(grid.point_dims) > 1]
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
