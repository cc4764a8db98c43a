"""Surfaces on which a field has a given value."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tack.arrays import UniformCoordinates
from tack.arrays.creation import concat, full
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import on_pieces
from tack.dataset.core.origins import Between, Origins, Relation
from tack.dataset.fields.averaging import float_type
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1
from tack.dataset.ops.cut import join
from tack.dataset.ops.flying_edges import cut_grid
from tack.dataset.ops.level import Level
from tack.dataset.shapes import TRIANGLE
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import DTypeLike


@on_pieces(DataSet)
def contour(
    data: DataSet,
    field: str | Field,
    values: float | Iterable[float],
    *,
    fields: Iterable[str] | None = None,
    id_dtype: DTypeLike | None = None,
) -> DataSet:
    """The triangle surface on which a scalar field of a uniform 3-D grid has these values.

    Points are shared, normals point to lower values, and no triangle repeats a point even where a
    level equals the data. A cell field is first averaged to the points. Cells with a value that
    is not finite are left out. A level that the field does not cross gives no triangles.

    Args:
        fields: The names of the fields to carry to the surface. By default, all.
        id_dtype: The type of the point ids. By default i32, unless there are too many.

    >>> import tack.dataset as td
    >>> grid = td.uniform_grid((2, 2, 2))
    >>> grid.fields["z"] = grid.positions()[:, 2]
    >>> td.contour(grid, "z", [0.25, 0.75])
    DataSet of 8 points and 4 triangle cells on cpu
      z: f32 on points
    """
    source, cargo, levels = data.fields.resolve(field), Cargo(data, fields), _levels(values)
    grid, points = _volume(data)
    scalars = _point_scalars(source, field)

    # With no level at all, one that nothing crosses gives the empty arrays their types.
    cuts = [
        cut_grid(grid, points, scalars, Level(level, scalars.dtype.scalar), id_dtype)
        for level in levels or [-math.inf]
    ]
    positions, triangles, ends, weights, cells = join(cuts, id_dtype)
    connectivity = triangles.view(triangles.dtype.scalar).reshape(-1)
    at_levels = [
        full(len(cut.positions), level, float_type(scalars.dtype), device=data.device)
        for cut, level in zip(cuts, levels or [0], strict=True)
    ]
    return cargo.onto(
        UnstructuredTopology._of_shape(TRIANGLE, connectivity, len(positions)),
        Origins(Between(ends, weights), cells, Relation.CUT),
        positions,
        {source: at_levels[0] if len(cuts) == 1 else concat(at_levels)},
    )


def _levels(values: Any) -> list[float]:
    given = np.asarray(list(values) if np.iterable(values) else [values])
    if given.ndim != 1 or given.dtype.kind not in "iuf" or isinstance(values, str):
        raise TypeError(f"values must be a number or a list of numbers, not {values!r}")
    if not np.isfinite(given).all():
        raise ValueError(f"values must be finite, but are {given.tolist()}")
    return list(dict.fromkeys(given.tolist()))


def _volume(data: DataSet) -> tuple[StructuredTopology, UniformCoordinates]:
    grid, points = data.topology, data.geometry.values
    if not isinstance(grid, StructuredTopology) or not isinstance(points, UniformCoordinates):
        raise ValueError("contour needs a uniform grid, such as uniform_grid() or image data gives")
    if grid.dimension < 3:
        raise ValueError(f"contour needs at least 2 points along x, y and z, not {grid.point_dims}")
    return grid, points


def _point_scalars(source: Field, given: str | Field) -> Any:
    if source.values.dtype.shape:
        name = f"the field {given!r}" if isinstance(given, str) else "this field"
        raise ValueError(f"contour needs a scalar field, but {name} holds {source.values.dtype}")
    return projected(source, H1(source.space._mesh)).values
