"""Longitudes and latitudes as points of the unit sphere, whose z axis runs to the north pole."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.xarray.axes import halfway
from tack.interop.xarray.coordinates import Coordinate
from tack.interop.xarray.units import in_metres, in_pascals

SCALE_HEIGHT, SEA_LEVEL_PRESSURE = 7000.0, 101_325.0
"""In metres and pascals, for the log-pressure height."""

ROUNDING = 1e-4
"""In degrees: what f32 may have done to a full turn or to a pole."""


def directions(longitudes: HostArray, latitudes: HostArray) -> HostArray:
    """Unit vectors along a new last axis. An angle that is out of range counts as missing."""
    is_given = (abs(latitudes) <= 90 + ROUNDING) & (abs(longitudes) <= 900)
    lon, lat = (
        np.radians(np.where(is_given, x, np.nan), dtype=float) for x in (longitudes, latitudes)
    )
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def angles(vectors: HostArray) -> tuple[HostArray, HostArray]:
    """The inverse of `directions`, for vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def unrotated(
    longitudes: HostArray, latitudes: HostArray, pole: tuple[float, float, float]
) -> tuple[HostArray, HostArray]:
    """The true longitudes and latitudes at each pair of a rotated grid's, as `(ny, nx)`."""
    x, y, z = np.moveaxis(directions(longitudes - pole[2], latitudes[:, None]), -1, 0)
    sine, cosine = np.sin(np.radians(pole[1])), np.cos(np.radians(pole[1]))
    lon, lat = angles(np.stack([sine * x - cosine * z, y, cosine * x + sine * z], axis=-1))
    return (lon + pole[0]) % 360 - 180, lat


def is_periodic(centers: HostArray, axis: int) -> bool:
    """Whether the first of a curvilinear grid's rows or columns is one step on from its last."""
    rows = np.moveaxis(centers, axis, 0)
    if len(rows) < 4:
        return False
    step = rows[-1] - rows[-2]
    misses, lengths = (np.linalg.norm(x, axis=-1) for x in (rows[0] - rows[-1] - step, step))
    return bool((misses < 0.8 * lengths).mean() > 0.5)


def closed_ids(points: HostArray) -> HostArray:
    """The ids of `(ny, nx, 3)` directions, with the first column or row again if it is periodic."""
    ids = np.arange(points[..., 0].size).reshape(points.shape[:2])
    for axis in (0, 1):
        if is_periodic(points, axis):
            ids = np.concatenate([ids, ids.take([0], axis)], axis)
    return ids


def nodes_around(centers: HostArray) -> HostArray:
    """The corners of the cells around `(ny, nx, 3)` directions."""
    nodes = centers
    for axis in (0, 1):
        nodes = halfway(nodes, axis, is_periodic=is_periodic(centers, axis))
    return np.asarray(nodes / np.linalg.norm(nodes, axis=-1, keepdims=True))


def as_heights(levels: Coordinate) -> Coordinate:
    """Lengths or pressures, as metres above the sphere."""

    def height(values: HostArray) -> Any:
        if pascals := in_pascals(levels.units):
            with np.errstate(divide="ignore", invalid="ignore"):
                return -SCALE_HEIGHT * np.log(values.astype(float) * pascals / SEA_LEVEL_PRESSURE)
        return values.astype(float) * (in_metres(levels.units) or 1) * (1 - 2 * levels.is_down)

    if not np.isfinite(values := height(levels.values)).all():
        raise ValueError(f"{levels.name!r} has a pressure that is not above zero, and so no height")
    bounds = None if levels.bounds is None else height(levels.bounds)
    bounds = bounds if bounds is not None and np.isfinite(bounds).all() else None
    return levels._replace(values=values, bounds=bounds, units="m", is_down=False)
