"""A grid with its coordinates as x, y and z."""

from __future__ import annotations

import numpy as np

from tack.dataset import DataSet, StructuredTopology, rectilinear_grid, uniform_grid
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.xarray import sphere
from tack.interop.xarray.axes import halfway, near, nodes_along
from tack.interop.xarray.grids import Grid, GridMesh, cloud_at
from tack.interop.xarray.layers import (
    Layer,
    are_shared,
    in_turn,
    lattice_of,
    mesh_of_layer,
    quads_of,
    welded,
)


def flat_mesh(grid: Grid, is_on_cells: bool, placement: Placement) -> GridMesh:
    """A grid if the cells make one, or else unstructured cells, or else points."""
    if all(map(grid.is_axis, (grid.x, grid.y, grid.z))):
        return GridMesh(_rectilinear(grid, is_on_cells, placement), is_on_cells)
    rank, is_geographic = len(grid.layer_dims), bool(grid.x and grid.x.role == "longitude")
    is_layered = grid.is_axis(grid.z) and rank < 3
    corners = grid.corners() if is_on_cells and is_layered else None
    if rank == 1 and corners is None:
        return cloud_at(grid.positions().reshape(-1, 3), placement)
    if not is_layered:
        nodes = _solid_nodes(grid.positions(), is_on_cells, is_geographic)
        return GridMesh(_curvilinear(nodes, placement), is_on_cells)
    levels = nodes_along(grid.z, is_on_cells)
    if corners is None:
        found = _of_centers(grid.centers(), is_on_cells, is_geographic)
    else:
        found = _of_corners(grid.centers(), corners, is_geographic)
    if isinstance(found, Layer):
        return mesh_of_layer(found, levels, False, placement)
    nodes = found + levels[:, None, None, None] * np.array([0, 0, 1], levels.dtype)
    return GridMesh(_curvilinear(nodes, placement), is_on_cells)


def _rectilinear(grid: Grid, is_on_cells: bool, placement: Placement) -> DataSet:
    axes = [nodes_along(each, is_on_cells) for each in (grid.x, grid.y, grid.z)]
    data = rectilinear_grid(
        *(x.copy() for x in axes), dtype=placement.dtype, device=placement.device
    )
    starts = [float(each[0]) for each in axes]
    steps = [float(each[1]) - float(each[0]) if len(each) > 1 else 1.0 for each in axes]
    rows = zip(axes, starts, steps, strict=True)
    if not all(np.array_equal(each, x + step * np.arange(len(each))) for each, x, step in rows):
        return data
    type = data.mesh.nodes.dtype.scalar
    return uniform_grid([*map(len, axes)], starts, steps, dtype=type, device=placement.device)


def _curvilinear(nodes: HostArray, placement: Placement) -> DataSet:
    if not np.isfinite(nodes).all():
        raise ValueError("the coordinates have missing values: choose one level with xarray's isel")
    grid = StructuredTopology(nodes.shape[-2::-1], device=placement.device)
    if grid.dimension == 3:
        first = nodes[:-1, :-1, :-1]
        i, j, k = nodes[:-1, :-1, 1:], nodes[:-1, 1:, :-1], nodes[1:, :-1, :-1]
        volume = (np.cross(i - first, j - first) * (k - first)).sum(dtype=float)
        grid = grid.variant(placement.device, is_mirrored=bool(volume < 0))
    return DataSet(grid, placement.adopt("the geometry", nodes.reshape(-1, 3)))


def _solid_nodes(positions: HostArray, is_on_cells: bool, is_geographic: bool) -> HostArray:
    """The nodes of a grid that is not one layer at several levels."""
    axes = range(positions.ndim - 1)
    for axis in axes if is_geographic else ():
        positions[..., 0] = np.unwrap(positions[..., 0], period=360, axis=axis)
    for axis in axes if is_on_cells else ():
        positions = halfway(positions, axis)
    return positions


def _of_corners(centers: HostArray, corners: HostArray, is_geographic: bool) -> HostArray | Layer:
    """The nodes of a curvilinear grid if the cells make one, or else a layer."""
    if is_geographic:
        corners[..., 0] = near(corners[..., 0], centers[..., None, 0])
    if centers.ndim == 2:
        return welded(corners)
    places = sphere.directions(corners[..., 0], corners[..., 1]) if is_geographic else corners
    corners = corners[:, :, order := in_turn(places)]
    nodes = lattice_of(corners) if are_shared(places[:, :, order]) else None
    nodes = None if nodes is None else _continuous(nodes, is_geographic)
    return welded(corners.reshape(-1, 4, 3)) if nodes is None else nodes


def _of_centers(centers: HostArray, is_on_cells: bool, is_geographic: bool) -> HostArray | Layer:
    """The same for a grid with no bounds."""
    if is_geographic:
        directions = sphere.directions(centers[..., 0], centers[..., 1])
        centers[np.isnan(directions[..., 0])] = np.nan
    if is_on_cells and is_geographic:
        lon, lat = sphere.angles(sphere.nodes_around(directions))
        corners = quads_of(np.stack([lon, lat, np.zeros_like(lon)], axis=-1))
        return _of_corners(centers, corners.reshape(*centers.shape[:2], 4, 3), is_geographic)
    lattice = halfway(halfway(centers, 0), 1) if is_on_cells else centers
    if (nodes := _continuous(lattice, is_geographic)) is not None:
        return nodes
    ids = np.arange(lattice[..., 0].size).reshape(lattice.shape[:2])
    ids = quads_of(sphere.closed_ids(directions) if is_geographic else ids)
    corners = lattice.reshape(-1, 3)[ids].astype(float)
    if is_geographic:
        corners[..., 0] = near(corners[..., 0], corners[:, :1, 0])
    return welded(corners, None if is_on_cells else ids)


def _continuous(lattice: HostArray, is_geographic: bool) -> HostArray | None:
    """The nodes with no jump in longitude, or None if some are missing or a pole is among them."""
    if not np.isfinite(lattice).all():
        return None
    if not is_geographic:
        return lattice
    rows = np.unwrap(lattice[..., 0], period=360, axis=1)
    rows += (np.unwrap(rows[:, 0], period=360) - rows[:, 0])[:, None]
    if abs(np.diff(rows, axis=0)).max(initial=0) > 180:
        return None
    rows = rows - 360 if rows.max() > 360 and rows.min() >= 180 else rows
    return np.concatenate([rows[..., None], lattice[..., 1:]], axis=-1)
