"""A grid on a sphere, as unstructured cells with no seam."""

from __future__ import annotations

import numpy as np

from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.xarray import sphere
from tack.interop.xarray.axes import closes, nodes_along
from tack.interop.xarray.grids import Grid, GridMesh, cloud_at
from tack.interop.xarray.layers import Layer, in_turn, mesh_of_layer, quads_of, welded


def globe_mesh(grid: Grid, is_on_cells: bool, radius: float, placement: Placement) -> GridMesh:
    x, y, rank = grid.x, grid.y, len(grid.layer_dims)
    if not (x and y and (x.role, y.role) == ("longitude", "latitude") and x.dims and y.dims):
        raise ValueError(
            "a sphere needs longitudes and latitudes, or a rotated pole's grid_mapping, but the "
            f"variables on {grid.dims} have none: name them as x= and y=, or choose other fields="
        )
    if rank > 2 or not grid.is_axis(grid.z):
        raise ValueError("on a sphere, the levels must be one coordinate of their own dimension")
    radii = radius + nodes_along(grid.z and sphere.as_heights(grid.z), is_on_cells).astype(float)
    if radii.min() <= 0:
        raise ValueError(f"the levels go {radius - radii.min():g} m down, so radius must be larger")
    if grid.is_axis(x):
        if (worst := abs(y.values).max()) > 90 + sphere.ROUNDING:
            raise ValueError(f"{y.name!r} is {worst:g} degrees from the equator, past a pole")
        layer = _regular(nodes_along(x, is_on_cells), nodes_along(y, is_on_cells), is_on_cells)
    elif is_on_cells and (corners := grid.corners()) is not None:
        corners = _directions(corners)
        layer = welded(corners if rank == 1 else corners[:, :, in_turn(corners)].reshape(-1, 4, 3))
    elif rank == 1:
        return cloud_at(_directions(grid.centers()) * radii[0], placement)
    elif is_on_cells:
        layer = welded(quads_of(sphere.nodes_around(_directions(grid.centers()))))
    else:
        ids = quads_of(sphere.closed_ids(points := _directions(grid.centers())))
        layer = welded(points.reshape(-1, 3)[ids], ids)
    return mesh_of_layer(layer, radii, True, placement)


def _directions(positions: HostArray) -> HostArray:
    return sphere.directions(positions[..., 0], positions[..., 1])


def _regular(longitudes: HostArray, latitudes: HostArray, is_on_cells: bool) -> Layer:
    """The cells between these meridians and parallels. A full circle and each pole are welded."""
    if min(len(longitudes), len(latitudes)) < 2:
        raise ValueError("a sphere needs at least two longitudes and two latitudes, or bounds")
    nodes = sphere.directions(longitudes, latitudes[:, None])
    ids = np.arange(nodes[..., 0].size).reshape(nodes.shape[:2])
    slack = max(sphere.ROUNDING, 0.01 * abs(np.diff(longitudes)).min())
    if abs(np.ptp(longitudes) - 360) < slack:
        ids[:, -1] = ids[:, 0]
    elif not is_on_cells and closes(longitudes):
        ids = np.concatenate([ids, ids[:, :1]], axis=1)
    for row in np.flatnonzero(abs(latitudes) > 90 - sphere.ROUNDING):
        ids[row] = ids[row, 0]
    corners, nodes = quads_of(ids), nodes.reshape(-1, 3)
    return Layer(nodes, corners, np.arange(len(corners if is_on_cells else nodes)), is_on_cells)
