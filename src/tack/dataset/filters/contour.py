"""Surfaces on which a field has a given value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.fields.field import Field
from tack.dataset.ops.cutting.level_sets import level_sets
from tack.dataset.ops.cutting.prepare import prepare
from tack.dataset.ops.linearize import TOLERANCE
from tack.dataset.pieces.wrapper import on_pieces
from tack.lang.types import DTypeLike


@on_pieces(DataSet)
def contour(
    data: DataSet,
    field: str | Field,
    values: float | Iterable[float],
    *,
    fields: Iterable[str] | None = None,
    tolerance: float = TOLERANCE,
    id_dtype: DTypeLike | None = None,
) -> DataSet:
    """Extract the surfaces on which a scalar field has some values.

    Solids give triangles, flat cells give lines, and lines give vertices. Points are shared,
    normals point to lower values, and no triangle repeats a point even where a level equals the
    data. A cell field is first averaged to the points, and a discontinuous one is cut cell by cell.
    Cells with a value that is not finite are left out.

    Args:
        field: A scalar field, or its name.
        values: One level, or several.
        fields: The names of the fields and sets to carry to the output. By default, all.
        tolerance: Quadratic cells are halved until linear ones stray from them by at most this
            fraction of the range of the geometry and of each carried field.
        id_dtype: The type of the output's point ids. By default i32, unless there are too many or
            the input has i64.

    Returns:
        The surfaces as one dataset, in the order of `values`. Float fields are interpolated along
            the cut edges, and integer fields take the nearer end's value.

    Raises:
        ValueError: The field is not scalar or is on faces or edges, or a level is not finite.
        TypeError: `values` are not numbers.

    Examples:
        >>> import tack.dataset as td
        >>> grid = td.uniform_grid((2, 2, 2))
        >>> grid.fields["z"] = grid.positions()[:, 2]
        >>> td.contour(grid, "z", [0.25, 0.75])
        DataSet of 8 points and 4 triangle cells on cpu
          z: f32 on points
    """
    levels = _levels(values)
    prepared = prepare("contour", Cargo(data, fields), field, levels, tolerance, keeps_cells=False)
    return level_sets(prepared, levels, id_dtype)


def _levels(values: Any) -> list[float]:
    given = np.asarray(list(values) if np.iterable(values) else [values])
    if given.ndim != 1 or given.dtype.kind not in "iuf" or isinstance(values, str):
        raise TypeError(f"values must be a number or a list of numbers, not {values!r}")
    if not np.isfinite(given).all():
        raise ValueError(f"values must be finite, but are {given.tolist()}")
    return list(dict.fromkeys(given.tolist()))
