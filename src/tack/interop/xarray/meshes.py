"""The mesh of a grid's coordinates, flat or on a sphere."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tack.dataset.locate.geographic import PERIOD, RADIUS, SEAM
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.xarray import sphere
from tack.interop.xarray.axes import closes, edges_of, in_order
from tack.interop.xarray.coordinates import Coordinate
from tack.interop.xarray.flat import flat_mesh
from tack.interop.xarray.gaps import with_gaps_filled
from tack.interop.xarray.globe import globe_mesh
from tack.interop.xarray.grids import Grid, GridMesh, Options
from tack.interop.xarray.layers import quads_of


def mesh_of(grid: Grid, options: Options, placement: Placement) -> GridMesh:
    for each in filter(None, (grid.x, grid.y, grid.z)):
        if not each.values.size:
            raise ValueError(f"the coordinate {each.name!r} has no values")
    horizontal = [each for each in (grid.x, grid.y) if each and each.dims]
    has_bounds = any(each.is_of_cells for each in horizontal or filter(None, [grid.z]))
    is_on_cells = options.on == "cells" if options.on else has_bounds or bool(options.radius)
    grid, layouts = _laid_out(grid, is_on_cells, options.finds_gaps)
    grid = _unrotated(grid, is_on_cells)
    if options.radius:
        mesh = globe_mesh(grid, is_on_cells, options.radius, placement)
        if not mesh.has_levels:
            mesh.data.metadata[RADIUS] = options.radius
    else:
        grid = grid._replace(z=grid.z and _upward(grid.z))
        mesh = flat_mesh(grid, is_on_cells, placement)
        mesh.data.metadata.update(_description(grid, mesh.is_on_cells, layouts))
    if any(each.is_filler.any() for each in layouts.values()):
        sizes = {d: n for x in grid[1:4] if x for d, n in zip(x.dims, x.values.shape, strict=True)}
        is_filler = np.zeros([sizes[dim] for dim in grid.dims], bool)
        for layout in layouts.values():
            np.moveaxis(is_filler, layout.dim, 0)[layout.is_filler] = True
        mesh = mesh._replace(is_filler=mesh.arranged(is_filler, is_filler.ndim))
    orders = [(each.dim, each.order) for each in layouts.values()]
    return mesh._replace(orders=tuple(x for x in orders if (np.diff(x[1]) != 1).any()))


class _Layout(NamedTuple):
    """How an axis of the mesh differs from the source's.

    Attributes:
        dim: The number of its dimension.
        given: The source's values.
        order: For each item, its place in the source, or a neighbour's if it fills a gap.
    """

    dim: int
    given: HostArray
    placed: HostArray
    order: HostArray
    is_filler: HostArray


def _laid_out(grid: Grid, is_on_cells: bool, finds_gaps: bool) -> tuple[Grid, dict[str, _Layout]]:
    """With monotonic axes that have no gaps, and the layouts of those that had to change."""
    layouts = {}
    for name in "xyz":
        given: Any = getattr(grid, name)
        if not (given and given.dims and grid.is_axis(given)):
            continue
        axis: Any
        axis, order = in_order(given)
        order = np.arange(len(axis.values)) if order is None else order
        placed, gaps = axis.values[np.argsort(order)], np.empty(0, int)
        if finds_gaps:
            axis, gaps = with_gaps_filled(axis, is_on_cells)
        grid = grid._replace(**{name: axis})
        if not np.array_equal(axis.values, given.values):
            is_filler = np.insert(np.zeros(len(order), bool), gaps, True)
            order, dim = np.insert(order, gaps, order[gaps]), grid.dims.index(axis.dims[0])
            layouts[name] = _Layout(dim, given.values.copy(), placed, order, is_filler)
    return grid, layouts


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


def _description(grid: Grid, is_on_cells: bool, layouts: dict[str, _Layout]) -> dict[str, Any]:
    """What `dataset_to_xarray` needs to give the same coordinates back, and `probe` to wrap."""
    found: dict[str, Any] = {}
    for axis in "xyz":
        if (each := getattr(grid, axis)) is None:
            continue
        found |= {f"{axis}_name": each.name} if each.name != axis else {}
        found |= {f"{axis}_units": each.units} if each.units else {}
        found |= {"z_positive": "down"} if each.is_down else {}
        if is_on_cells and each.dims and grid.is_axis(each):
            found[f"{axis}_centers"] = each.values.copy()
        if axis in layouts and grid.is_axis(each):
            found |= {f"{axis}_given": layouts[axis].given, f"{axis}_placed": layouts[axis].placed}
    if (x := grid.x) and x.role == "longitude":
        found[PERIOD] = 360.0
        if not is_on_cells and x.dims and grid.is_axis(x) and closes(x.values):
            found[SEAM] = np.array([x.values.min(), x.values.max()], float)
    return found
