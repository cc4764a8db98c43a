"""Constructors of grids and point clouds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, Device, array
from tack.algorithms.ids import id_type
from tack.arrays import CartesianProduct, CountingArray, UniformCoordinates
from tack.arrays.computed import ComputedArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.model.dataset import DataSet
from tack.dataset.shapes import VERTEX
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import DTypeLike, ScalarType, f32, f64, scalar_type
from tack.notices import warn
from tack.runtime.devices import backend_of


def uniform_grid(
    dims: Sequence[int],
    origin: npt.ArrayLike = 0.0,
    spacing: npt.ArrayLike = 1.0,
    direction: npt.ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    id_dtype: DTypeLike | None = None,
    device: str | Device | None = None,
) -> DataSet:
    """A grid of evenly spaced points, which stores neither them nor its cells.

    Args:
        dims: The number of points along one to three axes. x is fastest.
        origin: The first point.
        spacing: The distance between points, for all axes or for each.
        direction: A 3×3 matrix whose columns are the axes.
        dtype: The positions' type. By default f32, or f64 where f32 would blur the cells.

    >>> import tack.dataset as td
    >>> td.uniform_grid((3, 2), origin=(1, 0), spacing=0.5).bounds.tolist()
    [[1.0, 0.0, 0.0], [2.0, 0.5, 0.0]]
    """
    topology = StructuredTopology(dims, id_dtype=id_dtype, device=device)
    start = _triple("origin", origin, 0.0, len(dims))
    steps = _triple("spacing", spacing, 1.0, len(dims))
    axes = np.eye(3) if direction is None else np.asarray(direction, float)
    if axes.shape != (3, 3) or not np.isfinite(axes).all() or np.linalg.matrix_rank(axes) < 3:
        raise ValueError(f"direction must be a 3×3 matrix of independent axes, not {axes.tolist()}")
    counts = np.array(topology.point_dims)
    if not steps[counts > 1].all():
        raise ValueError(f"spacing must not be zero, but is {steps.tolist()}")
    cell = np.abs(steps[counts > 1]).min(initial=np.inf)
    reach = np.abs(start).max() + np.abs(steps * counts).max()
    type = _coordinate_type(_precision(reach, cell, topology.device) if dtype is None else dtype)
    points = UniformCoordinates(
        topology.point_dims, start, steps, type, direction=axes, device=device
    )
    handedness = np.linalg.slogdet(axes * np.where(steps < 0, -1, 1)).sign
    is_mirrored = topology.dimension == 3 and handedness < 0
    return DataSet(
        topology.variant(topology.device, is_aligned=True, is_mirrored=is_mirrored), points
    )


def rectilinear_grid(
    x: Any,
    y: Any = (0.0,),
    z: Any = (0.0,),
    *,
    dtype: DTypeLike | None = None,
    id_dtype: DTypeLike | None = None,
    device: str | Device | None = None,
) -> DataSet:
    """A grid with these coordinates along each axis, which is all that it stores.

    Args:
        dtype: The positions' type. By default f32, or f64 if an array of coordinates has it or if
            f32 would blur the cells.

    >>> import tack.dataset as td
    >>> td.rectilinear_grid([0, 1, 4], [0, 2]).positions()[-1].tolist()
    [4.0, 2.0, 0.0]
    """
    given = {"x": x, "y": y, "z": z}
    place = backend_of(device or _device_of(x, y, z))
    type = _coordinate_type(_precision_of_axes([x, y, z], place.device) if dtype is None else dtype)
    axes, falling = [], 0
    for name, axis in given.items():
        host = np.atleast_1d(np.asarray(axis, type.dtype))
        steps = np.diff(host)
        is_monotonic = (steps >= 0).all() or (steps <= 0).all()
        if host.ndim != 1 or not np.isfinite(host).all() or not is_monotonic:
            raise ValueError(
                f"{name} must be finite numbers that only rise or only fall, not {host}"
            )
        falling += bool((steps < 0).any())
        is_usable = _device_of(axis) == place.device and axis.dtype is type
        axes.append(axis if is_usable else array(host, device=place.device))
    grid = StructuredTopology([len(axis) for axis in axes], id_dtype=id_dtype, device=place.device)
    is_mirrored = grid.dimension == 3 and falling % 2 == 1
    aligned = grid.variant(place.device, is_aligned=True, is_mirrored=is_mirrored)
    return DataSet(aligned, CartesianProduct(*axes))


def point_cloud(
    positions: Any,
    fields: Mapping[str, Any] | None = None,
    *,
    id_dtype: DTypeLike | None = None,
    device: str | Device | None = None,
) -> DataSet:
    """One vertex for each point. Bare values in `fields` are on the points.

    >>> import tack.dataset as td
    >>> td.point_cloud([[0, 0, 0], [1, 2, 3]], {"mass": [2.0, 5.0]})
    DataSet of 2 points and 2 vertex cells on cpu
      mass: f64 on points
    """
    positions = positions.values if isinstance(positions, Field) else positions
    cloud = DataSet(vertices(len(positions), device or _device_of(positions), id_dtype), positions)
    for name, values in (fields or {}).items():
        cloud.fields[name] = Field(H1(cloud), values)
    return cloud


def vertices(
    count: int, device: str | Device | None, id_dtype: DTypeLike | None = None
) -> UnstructuredTopology:
    ids = CountingArray(count, dtype=id_type(count, id_dtype), device=device)
    return UnstructuredTopology.of_shape(VERTEX, ids, count)


def _device_of(*given: Any) -> Device | None:
    return next((each.device for each in given if isinstance(each, Array | ComputedArray)), None)


def _coordinate_type(given: DTypeLike) -> ScalarType:
    type = scalar_type(given)
    if not type.is_float:
        raise ValueError(f"dtype must be f32 or f64, not {type}")
    return type


def _triple(name: str, given: npt.ArrayLike, padding: float, axes: int) -> npt.NDArray[np.float64]:
    values = np.asarray(given, float)
    values = np.full(axes, values) if values.ndim == 0 else values
    if values.shape not in ((axes,), (3,)) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be one finite number, or one for each axis, not {given!r}")
    return np.pad(values, (0, 3 - len(values)), constant_values=padding)


def _precision_of_axes(axes: Sequence[Any], device: Device) -> ScalarType:
    """Arrays of floats have their own. Lists and integers get as much as they need."""
    types = [getattr(axis, "dtype", None) for axis in axes]
    if any(type in (f64, np.float64) for type in types) and backend_of(device).supports_f64:
        return f64
    hosts = [
        np.asarray(axis, float).ravel()
        for axis, type in zip(axes, types, strict=True)
        if type not in (f32, np.float32)
    ]
    steps = np.abs(np.concatenate([[], *map(np.diff, hosts)]))
    reach = np.abs(np.concatenate([[0], *hosts])).max()
    return _precision(reach, steps[steps > 0].min(initial=np.inf), device)


def _precision(reach: float, cell: float, device: Device) -> ScalarType:
    """f32 if it resolves a thousandth of a cell, and leaves room to square and cube lengths."""
    if reach <= 2**13 * cell and cell > 1e-9 and reach < 1e9:
        return f32
    if backend_of(device).supports_f64:
        return f64
    if reach > 2**21 * cell:
        warn(
            f"the device {device} has no f64, and f32 blurs cells {cell:g} wide at {reach:g}: "
            "move the origin nearer"
        )
    return f32
