"""Coordinates that each run along their own dimension: their order, and their cells' edges."""

from __future__ import annotations

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.xarray.coordinates import Coordinate
from tack.notices import warn


def in_order(axis: Coordinate) -> tuple[Coordinate, HostArray | None]:
    """The axis with values that only rise or only fall, and their old places if they moved."""
    values, order = axis.values, None
    if not np.isfinite(values).all():
        raise ValueError(f"the coordinate {axis.name!r} has missing values")
    if axis.role.endswith("longitude"):
        values = _continued(values)
    if not _is_monotonic(values):
        values = values[order := np.argsort(values)]
    if not _is_monotonic(values):
        repeated = values[1:][np.diff(values) == 0][0]
        raise ValueError(f"the coordinate {axis.name!r} has the value {repeated:g} more than once")
    bounds = axis.bounds if axis.bounds is None or order is None else axis.bounds[order]
    if bounds is not None and axis.role.endswith("longitude"):
        is_far = abs(bounds - values[:, None]) > 180
        bounds = np.where(is_far & (len(values) > 1), near(bounds, values[:, None]), bounds)
    return axis._replace(values=values, bounds=bounds), order


def near(longitudes: HostArray, others: HostArray | float) -> HostArray:
    """The same longitudes, within half a turn of the others."""
    return np.asarray(longitudes - 360 * np.round((longitudes - others) / 360))


def _is_monotonic(values: HostArray) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _continued(longitudes: HostArray) -> HostArray:
    """Longitudes with no jump where a region crosses the date line or the prime meridian."""
    if not _is_monotonic(longitudes) and _is_monotonic(turned := np.unwrap(longitudes, period=360)):
        return turned - 360 if turned.max() > 360 and turned.min() >= 180 else turned
    rising = np.sort(longitudes)
    if len(steps := np.diff(rising)) < 2:
        return longitudes
    # A region that was cut from sorted longitudes has its two halves at the two ends.
    second, widest = np.sort(steps)[-2:]
    if not (widest > 3 * second and 0 < 360 - np.ptp(rising) < widest / 2):
        return longitudes
    is_first_half = longitudes > rising[steps.argmax()]
    return np.where(is_first_half, longitudes - 360, longitudes) + 360 * int(rising[0] < 0)


def closes(longitudes: HostArray) -> bool:
    """Whether at most one more step completes the circle."""
    if len(longitudes) < 3:
        return False
    first, last = abs(np.diff(longitudes)[[0, -1]])
    return bool(-0.01 * last <= 360 - np.ptp(longitudes) < 1.5 * max(first, last))


def nodes_along(axis: Coordinate | None, is_on_cells: bool) -> HostArray:
    if axis is None:
        return np.zeros(1, np.float32)
    return edges_of(axis) if is_on_cells else np.atleast_1d(axis.values)


def edges_of(axis: Coordinate) -> HostArray:
    """The ends of the cells: the bounds, or else halfway between the values."""
    values = np.atleast_1d(axis.values).astype(float)
    given = None if axis.bounds is None else _from_bounds(axis.name, values, axis.bounds)
    edges = halfway(values, 0) if given is None else given
    if given is None and len(edges) > 1:
        if axis.role.endswith("longitude") and closes(values):
            turn = np.copysign(360, values[-1] - values[0])
            edges[-1] = (values[-1] + values[0] + turn) / 2
            edges[0] = edges[-1] - turn
        elif axis.role == "z" and axis.units:
            # Depths, heights and pressures do not pass zero, unless the levels do.
            edges = np.maximum(edges, 0) if values.min() >= 0 else edges
            edges = np.minimum(edges, 0) if values.max() <= 0 else edges
    is_latitude = axis.role.endswith("latitude") and abs(values).max() < 90.001
    return edges.clip(-90, 90) if is_latitude else edges


def spaces_between(values: HostArray, bounds: HostArray) -> tuple[HostArray, HostArray]:
    """Each cell's start and end, and the space to the next: 0 if they meet, and less if overlap."""
    direction = 1 if values[-1] >= values[0] else -1
    ends = np.sort(bounds)[:, [0, -1][::direction]]
    widths, spaces = abs(ends[:, 1] - ends[:, 0]), direction * (ends[1:, 0] - ends[:-1, 1])
    slack = 0.01 * widths[1:] + 2.0**-22 * abs(ends[1:, 0])
    return ends, np.where(abs(spaces) <= slack, 0, spaces)


def _from_bounds(name: str, values: HostArray, bounds: HostArray) -> HostArray | None:
    ends, spaces = spaces_between(values, bounds)
    if (abs(ends[:, 1] - ends[:, 0]) > 0).all() and not spaces.any():
        return np.append(ends[:, 0], ends[-1, -1])
    if len(values) > 1:
        warn(
            f"the bounds of {name!r} overlap or are empty, so its cells end halfway between values"
        )
    return None


def halfway(values: HostArray, axis: int, *, is_periodic: bool = False) -> HostArray:
    """Between each two values along an axis, and half a step beyond both ends. One value stays."""
    rows = np.moveaxis(values, axis, 0)
    if len(rows) < 2:
        return values
    ends = (rows[-1], rows[0]) if is_periodic else (2 * rows[0] - rows[1], 2 * rows[-1] - rows[-2])
    rows = np.concatenate([[ends[0]], rows, [ends[1]]])
    return np.asarray(np.moveaxis((rows[:-1] + rows[1:]) / 2, 0, axis))
