"""The mesh of a grid's coordinates, flat or on a sphere."""

from __future__ import annotations

from typing import Any

from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.xarray import sphere
from tack.interop.xarray.axes import edges_of, in_order
from tack.interop.xarray.coordinates import Coordinate
from tack.interop.xarray.flat import flat_mesh
from tack.interop.xarray.globe import globe_mesh
from tack.interop.xarray.grids import Grid, GridMesh, Options
from tack.interop.xarray.layers import quads_of


def mesh_of(grid: Grid, options: Options, placement: Placement) -> GridMesh:
    for each in filter(None, (grid.x, grid.y, grid.z)):
        if not each.values.size:
            raise ValueError(f"the coordinate {each.name!r} has no values")
    grid, orders = _in_order(grid)
    horizontal = [each for each in (grid.x, grid.y) if each and each.dims]
    has_bounds = any(each.is_of_cells for each in horizontal or filter(None, [grid.z]))
    is_on_cells = options.on == "cells" if options.on else has_bounds or bool(options.radius)
    grid = _unrotated(grid, is_on_cells)
    if options.radius:
        mesh = globe_mesh(grid, is_on_cells, options.radius, placement)
    else:
        grid = grid._replace(z=grid.z and _upward(grid.z))
        mesh = flat_mesh(grid, is_on_cells, placement)
        mesh.data.metadata.update(_description(grid, mesh.is_on_cells))
    return mesh._replace(orders=orders)


def _in_order(grid: Grid) -> tuple[Grid, tuple[tuple[int, HostArray], ...]]:
    orders = []
    for name in "xyz":
        axis: Any = getattr(grid, name)
        if axis and axis.dims and grid.is_axis(axis):
            axis, order = in_order(axis)
            grid = grid._replace(**{name: axis})
            orders += [] if order is None else [(grid.dims.index(axis.dims[0]), order)]
    return grid, tuple(orders)


def _unrotated(grid: Grid, is_on_cells: bool) -> Grid:
    """With true longitudes and latitudes, if the grid has a rotated pole."""
    x, y, dims = grid.x, grid.y, grid.layer_dims
    if not (grid.pole and x and y and len(dims) == 2 and grid.is_axis(x) and grid.is_axis(y)):
        return grid
    lon, lat = sphere.unrotated(x.values, y.values, grid.pole)
    bounds: Any = None, None
    if is_on_cells and min(lon.shape) > 1:
        nodes = sphere.unrotated(edges_of(x), edges_of(y), grid.pole)
        bounds = [quads_of(each).reshape(*lon.shape, 4) for each in nodes]
    return grid._replace(
        x=Coordinate("lon", "longitude", dims, lon, bounds[0], "degrees_east"),
        y=Coordinate("lat", "latitude", dims, lat, bounds[1], "degrees_north"),
    )


def _upward(z: Coordinate) -> Coordinate:
    if not z.is_down:
        return z
    return z._replace(values=0 - z.values, bounds=None if z.bounds is None else 0 - z.bounds)


def _description(grid: Grid, is_on_cells: bool) -> dict[str, Any]:
    """What `dataset_to_xarray` needs to give the same coordinates back."""
    found: dict[str, Any] = {}
    for axis in "xyz":
        if (each := getattr(grid, axis)) is None:
            continue
        found |= {f"{axis}_name": each.name} if each.name != axis else {}
        found |= {f"{axis}_units": each.units} if each.units else {}
        found |= {"z_positive": "down"} if each.is_down else {}
        if is_on_cells and each.dims and grid.is_axis(each):
            found[f"{axis}_centers"] = each.values.copy()
    return found
