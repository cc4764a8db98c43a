"""The triangles that stand for a dataset in a picture, and the values of its fields on them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import tack
import tack.dataset as td
from tack.dataset import L2, Constant, DataSet, Field, StructuredTopology
from tack.dataset.core.carry import Cargo
from tack.dataset.ops.linearize import TOLERANCE, is_quadratic, linearized
from tack.dataset.ops.take import take_cells, unshared
from tack.dataset.shapes import TRIANGLE
from tack.dataset.topology.ids import id_type
from tack.lang.types import i32, i64


@dataclass
class Surface:
    """
    Attributes:
        connectivity: Three of the `positions` for each triangle.
        points: The dataset's point behind each position, or None if they are the same.
        cells: The dataset's cell behind each triangle, or None if they are the same.
    """

    positions: Any
    connectivity: Any
    points: tack.Array | None = None
    cells: tack.Array | None = None

    def values(self, field: Field) -> Any:
        """A field's value at each position, or for a cell field on each triangle."""
        ids = self.cells if isinstance(field.space, Constant) else self.points
        return field.values if ids is None else _taken(field.values, ids)


def drawable(data: DataSet) -> Any:
    """Triangles or a grid, with linear fields on points or cells, that look like a dataset.

    A volume's faces share no points, so that its edges stay sharp.
    """
    if any(isinstance(field.space, L2) for field in data.fields.values()):
        data = unshared(Cargo(td.extract_surface(data), None))
    is_grid = isinstance(data.topology, StructuredTopology) and data.topology.dimension > 1
    if not data.num_cells or (is_grid and not is_quadratic(data)):
        return data
    is_volume = data.topology.dimension == 3
    data = td.extract_surface(data) if is_volume else data
    data = linearized(data, TOLERANCE) if is_quadratic(data) else data
    size = float(np.nan_to_num(np.ptp(data.bounds, axis=0)).max()) or 1.0
    if data.topology.dimension == 0:
        return td.glyphs(
            data,
            td.Field(td.H1(data), tack.ones(data.num_points, device=data.device)),
            shape="cube",
            scale=size / 150,
        )
    if data.topology.dimension == 1:
        return td.tubes(data, size / 800, sides=4)
    data = td.triangulate(unshared(Cargo(data, None)) if is_volume else data)
    if data.topology.shape is not TRIANGLE:
        data = take_cells(Cargo(data, None), data.topology._groups[TRIANGLE])
    return data


def surface_of(data: DataSet) -> Surface:
    """Of what `drawable` gave."""
    topology, positions = data.topology, data.geometry.values
    if not data.num_cells:
        return Surface(positions, tack.empty(0, i32, device=data.device))
    if isinstance(topology, StructuredTopology):
        return _outside_of(topology, positions)
    return Surface(positions, topology.connectivity)


@tack.func
def corner_ids(connectivity: Any, triangle: int) -> Any:
    return [connectivity[3 * i64(triangle) + k] for k in range(3)]


def _outside_of(grid: StructuredTopology, positions: Any) -> Surface:
    """A sheet of triangles for each side. Sheets share no points, so the edges stay sharp."""
    dims, cell_dims = grid.point_dims, grid.cell_dims
    cell_strides = (1, cell_dims[0], cell_dims[0] * cell_dims[1])
    sheets, num_points, num_triangles = [], 0, 0
    for across, u, v in ((0, 1, 2), (1, 0, 2), (2, 0, 1)):
        if dims[u] == 1 or dims[v] == 1:
            continue
        for layer in sorted({0, dims[across] - 1}):
            point_ids = (grid.strides[u], grid.strides[v], layer * grid.strides[across])
            cell_ids = (cell_strides[u], cell_strides[v], max(layer - 1, 0) * cell_strides[across])
            sheets.append((dims[u], dims[v], point_ids, cell_ids, num_points, num_triangles))
            num_points += dims[u] * dims[v]
            num_triangles += 2 * cell_dims[u] * cell_dims[v]
    points, cells, connectivity = (
        tack.empty(size, id_type(max(grid.num_points, num_points)), device=grid.device)
        for size in (num_points, num_triangles, 3 * num_triangles)
    )
    for sheet in sheets:
        _write_sheet(*sheet, points, cells, connectivity)
    return Surface(_taken(positions, points), connectivity, points, cells)


@tack.kernel(lanes=1)
def _write_sheet(
    columns: int,
    rows: int,
    point_ids: Any,
    cell_ids: Any,
    first_point: int,
    first_triangle: int,
    points: Any,
    cells: Any,
    connectivity: Any,
) -> None:
    """The ids in the grid are linear: `point_ids` and `cell_ids` multiply `(column, row, 1)`."""
    for row, column in tack.ndindex(rows, columns):
        point = first_point + row * columns + column
        points[point] = tack.vec3(column, row, 1).dot(point_ids)
        if row < rows - 1 and column < columns - 1:
            triangle = first_triangle + 2 * (row * (columns - 1) + column)
            cells[triangle] = cells[triangle + 1] = tack.vec3(column, row, 1).dot(cell_ids)
            for k, step in enumerate((0, 1, columns + 1, 0, columns + 1, columns)):
                connectivity[3 * triangle + k] = point + step


def _taken(values: Any, ids: tack.Array) -> tack.Array:
    out = tack.empty(len(ids), values.dtype, device=ids.device)
    _take(values, ids, out)
    return out


@tack.kernel(lanes=1)
def _take(values: Any, ids: Any, out: Any) -> None:
    for i in range(len(out)):
        out[i] = values[ids[i]]
