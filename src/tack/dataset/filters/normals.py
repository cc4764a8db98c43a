"""The directions that a surface faces at its points."""

from __future__ import annotations

import math

from tack import Array, full, kernel, zeros
from tack.arrays import CountingArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.surface import outer_surface
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.model.needs import NEIGHBOURS
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.cells import CellView
from tack.dataset.views.vectors import unit
from tack.math import isfinite


@on_pieces(Field, needs=NEIGHBOURS, batches=True)
@on_visible_cells
def surface_normals(data: DataSet) -> Field:
    """The unit normal of a surface at each point: the mean direction of its flat cells' normals.

    Normals follow the cells' winding. A volume has the normals of its outside.

    Returns:
        A vector field on the points. A point that is on no surface has NaN.

    Examples:
        >>> import tack.dataset as td
        >>> td.surface_normals(td.uniform_grid((2, 2))).numpy()[0].tolist()
        [0.0, 0.0, 1.0]
    """
    surface, ids = data, None
    if data.topology.dimension == 3:
        numbered = DataSet(data.topology, data.geometry)
        numbers = CountingArray(data.num_points, device=data.device)
        numbered.fields["id"] = Field(H1(numbered), numbers)
        surface = outer_surface(FieldSelection(numbered))
        ids = surface.fields["id"].values
    type = data.geometry.values.dtype
    of_cells = zeros(surface.num_cells, type, device=data.device)
    normals = full(data.num_points, math.nan, type, device=data.device)
    for_each(_find_cell_normals, surface, "cells", of_cells, dimension=2)
    _average_at_points(surface.topology.point_cells, of_cells, ids, normals)
    return Field(H1(data), normals)


@kernel
def _find_cell_normals(cells: CellView, normals: Array) -> None:
    for c in cells:
        normal = cells.normal(c)
        if all(isfinite(normal)):
            normals[c] = normal


@kernel(lanes=1)
def _average_at_points(
    links: RaggedArray, of_cells: Array, ids: Array | None, normals: Array
) -> None:
    for p in range(len(links)):
        total = normals.dtype(0)
        for k in range(links.count(p)):
            total += of_cells[links.item(p, k)]
        normals[p if ids is None else ids[p]] = unit(total)
