"""Tack's datasets as xarray's."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tack.dataset import DataSet, PartitionedDataSet, Series, merge_pieces
from tack.dataset.model.dataset import check_dataset
from tack.dataset.model.ghosts import blanked
from tack.dataset.series.calendar import TIME_BOUNDS, interval_of
from tack.dataset.series.series import check_series
from tack.extras import require
from tack.interop.host import truth_arrays
from tack.interop.host.attributes import GHOSTS
from tack.interop.host.exporting import grid_arrays, node_space, to_host_mesh
from tack.interop.host.placement import on_host
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.exporting import axes_of, is_plain_grid
from tack.interop.xarray.layers import quads_of
from tack.interop.xarray.restoring import restored
from tack.interop.xarray.variables import CELL_LISTS, CELL_SUFFIX, FACE_LISTS

Variables = dict[str, tuple[Any, ...]]
"""Dimensions, values and perhaps attributes, by name."""

_OF_AN_AXIS = "name", "units", "centers", "positive", "given", "placed", "period", "seam"
_OF_AXES = [f"{axis}_{key}" for axis in "xyz" for key in _OF_AN_AXIS]
_OF_TIME = "time", "time_units", "calendar", "TimeValue", TIME_BOUNDS


def dataset_to_xarray(data: DataSet | PartitionedDataSet | Series) -> Any:
    """Convert a dataset or a series to an `xarray.Dataset`, which `xarray_to_dataset` takes back.

    On the CPU, a dataset's fields are shared. Pieces are merged, and a series is copied into
    arrays whose first dimension is `time`. Fields keep their units, and metadata becomes `attrs`.

    Args:
        data: A dataset, its pieces, or a series whose steps have the same cells and fields.

    Returns:
        For a grid, the dimensions z, y and x, under the names that they came with. If all fields
            are on cells, the coordinates are the cells' centres, with bounds. Otherwise cells have
            dimensions such as `x_cell`. Any other mesh has the dimensions `point` and `cell`.

    Raises:
        ValueError: The steps of a series have different cells or fields.

    Examples:
        >>> import tack.dataset as td
        >>> wavelet = tack.interop.xarray.dataset_to_xarray(td.wavelet())
        >>> wavelet["RTData"].dims, float(wavelet["RTData"].sel(x=0, y=0, z=0))
        (('z', 'y', 'x'), 260.0)
    """
    xarray = require("xarray", "xarray")
    return _with_dates(_of_series(data) if isinstance(data, Series) else _of_step(data), xarray)


def _with_dates(result: Any, xarray: Any) -> Any:
    """Units such as "months since" give no dates in most calendars, so those times stay numbers."""
    if "time" in result.coords:
        with suppress(ValueError):
            coder = xarray.coders.CFDatetimeCoder()
            time = result["time"].variable
            dates = {"time": coder.decode(time, "time").load()}
            if "bounds" in time.attrs and "units" in time.attrs:
                ends = result[TIME_BOUNDS].variable.copy()
                ends.attrs = {key: text for key, text in time.attrs.items() if key != "bounds"}
                dates[TIME_BOUNDS] = coder.decode(ends, TIME_BOUNDS).load()
            return result.assign_coords(dates)
    return result


def _of_series(series: Series) -> Any:
    check_series(series)
    steps = [*map(_of_step, series)]
    first, lists = steps[0], [name for name in CELL_LISTS + FACE_LISTS if name in steps[0]]
    for number, step in enumerate(steps):
        is_alike = step.sizes == first.sizes and step.variables.keys() == first.variables.keys()
        fixed = [*lists, *first.indexes] if is_alike else []
        if not (is_alike and all(step.variables[n].equals(first.variables[n]) for n in fixed)):
            raise ValueError(
                f"step {number} has other cells or fields than the first, and xarray's arrays have "
                "the same at all times: probe the steps on one grid, or convert each by itself"
            )
    bounds = [each.attrs.get("bounds") for each in first.coords.values()]
    fields = [name for name in first.data_vars if name not in lists + bounds]
    if not all(TIME_BOUNDS in step.coords for step in steps):
        for step in (step for step in steps if "bounds" in step["time"].attrs):
            del step[TIME_BOUNDS], step["time"].attrs["bounds"]
    return require("xarray", "xarray").concat(
        steps, "time", data_vars=fields, coords="different", compat="equals", join="exact"
    )


def _of_step(data: DataSet | PartitionedDataSet) -> Any:
    data = merge_pieces(data) if isinstance(data, PartitionedDataSet) else data
    check_dataset(data)
    names = _Names(data)
    coordinates, variables = (
        _of_grid(data, names) if is_plain_grid(data) else _of_cells(data, names)
    )
    if isinstance(time := data.metadata.get("time"), int | float):
        given = {
            "units": data.metadata.get("time_units"),
            "calendar": data.metadata.get("calendar"),
        }
        ends = interval_of(data.metadata)
        if ends and ends[0] <= time <= ends[1] and TIME_BOUNDS not in variables:
            given["bounds"], coordinates[TIME_BOUNDS] = TIME_BOUNDS, (("ends",), [*ends])
        coordinates["time"] = (), time, {key: text for key, text in given.items() if text}
        if "time" in variables:
            variables["time_"] = variables.pop("time")
    attrs = {
        name: np.ravel(value) if np.ndim(value) > 1 else value
        for name, value in data.metadata.items()
        if name not in _OF_AXES and not (name in _OF_TIME and "time" in coordinates)
    }
    result = require("xarray", "xarray").Dataset(variables, coordinates, attrs)
    for axis, name in zip("xyz", names.axes, strict=True):
        result = restored(result, name, axis, data.metadata)
    return result


class _Names:
    """What the axes are called, and their attributes."""

    def __init__(self, data: DataSet) -> None:
        self._data, self._metadata, self._taken = data, data.metadata, {*data.fields}
        self.axes = [self._free(str(data.metadata.get(f"{x}_name", x))) for x in "xyz"]

    def coordinate(self, axis: int, dims: Any, values: Any, bounds: Any = None) -> Variables:
        """Positions along an axis, and their cells' bounds, as the source's coordinate had them."""
        letter, name = "xyz"[axis], self.axes[axis]
        attrs = {"axis": letter.upper()}
        for key in ("units", "positive"):
            if text := self._metadata.get(f"{letter}_{key}"):
                attrs[key] = text
        if attrs.get("positive") == "down":
            values, bounds = 0 - values, None if bounds is None else 0 - bounds
        if bounds is None:
            return {name: (dims, values, attrs)}
        attrs["bounds"] = self._free(f"{name}_bounds")
        ends = (*dims, "ends" if bounds.shape[-1] == 2 else "corners"), bounds
        return {name: (dims, values, attrs), attrs["bounds"]: ends}

    def centers(self, axis: int, edges: HostArray) -> HostArray:
        """The source's values if each cell has one of them, or else the cells' middles."""
        known = np.sort(np.ravel(self._metadata.get(f"{'xyz'[axis]}_centers", [])))
        inside = known[(known >= edges.min()) & (known <= edges.max())]
        inside = inside[:: 1 if edges[-1] > edges[0] else -1]
        if (
            len(inside) == len(edges) - 1
            and ((inside - edges[:-1]) * (inside - edges[1:]) <= 0).all()
        ):
            return np.asarray(inside)
        return np.asarray((edges[:-1] + edges[1:]) / 2)

    def fields(self, *places: tuple[Mapping[str, HostArray], Mapping[str, int]]) -> Variables:
        """The arrays of the points and of the cells, each with the sizes of their dimensions."""
        found: Variables = {}
        for arrays, sizes in places:
            for name, values in truth_arrays.from_bytes(arrays).items():
                while name in found:
                    name += "_cells"
                shape = values.shape[1:]
                kinds = ("row", "column") if len(shape) == 2 else ("component",) * len(shape)
                dims = (*sizes, *(f"{kind}_{n}" for kind, n in zip(kinds, shape, strict=True)))
                units = self._data.fields.units_of(name) if name in self._data.fields else ""
                attrs = {"units": units} if units else {}
                found[name] = dims, values.reshape((*sizes.values(), *shape)), attrs
        return found

    def _free(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _of_grid(data: DataSet, names: _Names) -> tuple[Variables, Variables]:
    grid: Any = data.topology.grid
    on_points, on_cells = grid_arrays(data)
    if [*on_cells] == [GHOSTS] and (
        implied := blanked(None, data.ghosts.points, data.mesh)
    ) is not None:
        # The flags of the cells around hidden points need no dimensions of their own.
        on_cells = {} if np.array_equal(on_host(implied), on_cells[GHOSTS]) else on_cells
    used = [axis for axis in (2, 1, 0) if grid.point_dims[axis] != 1]
    axes = axes_of(data)
    points = {(names.axes if axes else "ijk")[axis]: grid.point_dims[axis] for axis in used}
    has_bounds = bool(on_cells and not on_points and used)
    coordinates: Variables = {}
    if axes:
        for axis, edges in enumerate(axes):
            dims = (names.axes[axis],)
            if axis in used and has_bounds:
                bounds = np.stack([edges[:-1], edges[1:]], axis=1)
                coordinates |= names.coordinate(axis, dims, names.centers(axis, edges), bounds)
            elif axis in used:
                coordinates |= names.coordinate(axis, dims, edges)
            elif edges[0] or f"{'xyz'[axis]}_name" in data.metadata:
                coordinates |= names.coordinate(axis, (), edges[0])
    else:
        nodes = on_host(data.mesh.points).reshape(*points.values(), 3)
        is_flat = len(used) == 2 and not nodes[..., 2].any()
        has_bounds &= is_flat
        for axis in range(3 - is_flat):
            values, bounds = nodes[..., axis], None
            if has_bounds:
                bounds = quads_of(values).reshape(len(values) - 1, -1, 4)
                values = bounds.mean(axis=-1)
            coordinates |= names.coordinate(axis, (*points,), values, bounds)
    cells = {dim + CELL_SUFFIX * (not has_bounds): max(n - 1, 0) for dim, n in points.items()}
    return coordinates, names.fields((on_points, points), (on_cells, cells))


def _of_cells(data: DataSet, names: _Names) -> tuple[Variables, Variables]:
    mesh = to_host_mesh(data, node_space(data))
    coordinates: Variables = {}
    for axis in range(3):
        coordinates |= names.coordinate(axis, ("point",), mesh.points[:, axis])
    lists = [mesh.types, mesh.offsets, mesh.connectivity, *(mesh.polyhedra or ())]
    for name, values in zip(CELL_LISTS + FACE_LISTS, lists, strict=False):
        coordinates[name] = ("cell" if name == CELL_LISTS[0] else f"{name}_item",), values
    sizes = {"point": len(mesh.points)}, {"cell": len(mesh.types)}
    return coordinates, names.fields((mesh.point_arrays, sizes[0]), (mesh.cell_arrays, sizes[1]))
