"""A grid's coordinates, and the mesh that is made of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tack.dataset import DataSet, point_cloud
from tack.dataset.model.ghosts import HIDDEN_CELL, HIDDEN_POINT
from tack.interop.host.attributes import GHOSTS
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.xarray.coordinates import Axes, Coordinate
from tack.notices import warn

EARTH_RADIUS = 6_371_000.0


class Options(NamedTuple):
    """What the caller chose. `radius` is None unless the data is to go on a sphere."""

    axes: Axes = Axes()
    on: str | None = None
    radius: float | None = None
    finds_gaps: bool = True


class Grid(NamedTuple):
    """All that a mesh follows from.

    Attributes:
        dims: The dimensions of its arrays, slowest first.
        lists: An unstructured mesh's `CELL_LISTS`, and its `FACE_LISTS` if it has polyhedra.
    """

    dims: tuple[str, ...]
    x: Coordinate | None
    y: Coordinate | None
    z: Coordinate | None
    pole: tuple[float, float, float] | None = None
    lists: tuple[HostArray, ...] = ()

    @property
    def layer_dims(self) -> tuple[str, ...]:
        """The dimensions but for that of the levels."""
        levels = self.z.dims if self.z and self.is_axis(self.z) else ()
        return tuple(dim for dim in self.dims if dim not in levels)

    def is_axis(self, one: Coordinate | None) -> bool:
        """Whether a coordinate is missing, is constant, or has a dimension to itself."""
        others = [dim for x in (self.x, self.y, self.z) if x and x is not one for dim in x.dims]
        return one is None or not one.dims or (len(one.dims) == 1 and one.dims[0] not in others)

    def positions(self) -> HostArray:
        """The x, y and z of each value, along a last axis."""
        return _stacked((self.x, self.y, self.z), self.dims, "values")

    def centers(self) -> HostArray:
        """The same for one level, at z = 0."""
        return _stacked((self.x, self.y, None), self.layer_dims, "values")

    def corners(self) -> HostArray | None:
        """The same for each cell's corners, if the bounds give a polygon for each."""
        x, y, rank = self.x, self.y, len(self.layer_dims)
        if not (x and y and x.bounds is not None and y.bounds is not None):
            return None
        count = x.bounds.shape[-1]
        if count != y.bounds.shape[-1] or not (count == 4 if rank == 2 else count > 2):
            return None
        corners = _stacked((x, y, None), self.layer_dims, "bounds")
        # A polygon with fewer corners than others has missing ones at its end.
        for k in range(3, count if rank == 1 else 0):
            corners[:, k] = np.where(np.isnan(corners[:, k]), corners[:, k - 1], corners[:, k])
        return corners


def _stacked(
    coordinates: Iterable[Coordinate | None], dims: tuple[str, ...], what: str
) -> HostArray:
    def spread(one: Coordinate | None) -> Any:
        if one is None:
            return np.zeros((1,) * len(dims), np.float32)
        values, order = getattr(one, what), [one.dims.index(dim) for dim in dims if dim in one.dims]
        values = values.transpose([*order, *range(len(order), values.ndim)])
        return np.expand_dims(values, [k for k, dim in enumerate(dims) if dim not in one.dims])

    return np.stack(np.broadcast_arrays(*map(spread, coordinates)), axis=-1)


class GridMesh(NamedTuple):
    """A dataset with no fields.

    Attributes:
        is_on_cells: Whether the grid's values go on the cells, and not on the points.
        sources: For each of those in one level, its value's place there. None means the same.
        orders: For the dimensions that were sorted, by their numbers, the old place of each item.
        is_filler: For each point or cell, whether it only fills a gap. None means that none does.
    """

    data: DataSet
    is_on_cells: bool
    sources: HostArray | None = None
    has_levels: bool = False
    orders: tuple[tuple[int, HostArray], ...] = ()
    is_filler: HostArray | None = None

    def with_fillers_hidden(self, arrays: dict[str, HostArray]) -> dict[str, HostArray]:
        """Arranged arrays, which are copies, with NaN in the gaps and with their ghost flags."""
        assert self.is_filler is not None
        for values in arrays.values():
            values[self.is_filler] = np.nan if values.dtype.kind == "f" else 0
        flag = HIDDEN_CELL if self.is_on_cells else HIDDEN_POINT
        return arrays | {GHOSTS: self.is_filler * np.uint8(flag)}

    def arranged(self, values: HostArray, rank: int) -> HostArray:
        """Values whose first `rank` axes are the grid's, with a row for each point or cell."""
        for axis, order in self.orders:
            values = values.take(order, axis)
        shape, components = values.shape[:rank], values.shape[rank:]
        count = math.prod(shape[self.has_levels :])
        if self.sources is not None and not np.array_equal(self.sources, np.arange(count)):
            return values.reshape(-1, count, *components)[:, self.sources].reshape(-1, *components)
        return values.reshape(math.prod(shape), *components)


def cloud_at(positions: HostArray, placement: Placement) -> GridMesh:
    kept = np.flatnonzero(np.isfinite(positions).all(axis=1))
    if lost := len(positions) - len(kept):
        warn(f"{lost:,} of the points have no position, so they are left out")
    return GridMesh(point_cloud(placement.adopt("the geometry", positions[kept])), False, kept)
