"""xarray's datasets as Tack's."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from tack import Device
from tack.dataset import H1, Constant, DataSet, PartitionedDataSet, Polyhedra, Series
from tack.dataset.arguments.numbers import one_of, positive
from tack.dataset.model.members import unknown
from tack.dataset.series.steps import Steps
from tack.extras import require
from tack.interop.host import boundary_arrays, set_arrays
from tack.interop.host.attributes import (
    GHOSTS,
    GLOBAL_IDS,
    Arrays,
    attach,
    cell_array_names,
    field_list,
)
from tack.interop.host.importing import HostMesh, to_dataset
from tack.interop.host.memory import Memory, recall
from tack.interop.host.placement import Placement
from tack.interop.xarray.coordinates import Axes
from tack.interop.xarray.grids import EARTH_RADIUS, Options
from tack.interop.xarray.groups import Groups
from tack.interop.xarray.meshes import mesh_of
from tack.interop.xarray.variables import Block
from tack.lang.types import DTypeLike
from tack.notices import collected_warnings, warn


def xarray_to_dataset(
    source: Any,
    *,
    fields: str | Iterable[str] | None = None,
    sphere: bool = False,
    radius: float = EARTH_RADIUS,
    on: str | None = None,
    x: str | None = None,
    y: str | None = None,
    z: str | None = None,
    dtype: DTypeLike | None = None,
    device: str | Device | None = None,
) -> Any:
    """Convert an xarray dataset by the CF conventions, as `tack.io.read` converts a netCDF file.

    On the CPU, an array is shared if it is contiguous in the order z, y, x. Lazy arrays are loaded
    one step at a time. Fields keep their units, and fill values become NaN.

    Args:
        source: An `xarray.Dataset`, `DataArray` or `DataTree`.
        fields: The names of the fields to keep. By default, all.
        sphere: Whether longitude and latitude go on a sphere, or stay flat as x and y.
        radius: The sphere's radius in metres, by default the Earth's. Levels are at their heights
            above it, so a smaller radius makes them look farther apart.
        on: "points" or "cells", where the values sit. By default on cells if the coordinates have
            bounds or go on a sphere, and otherwise on points.
        x: The coordinate or dimension along x. By default, what its attributes or its name tell.
        y: The same along y.
        z: The same along z. Levels that are `positive: down`, as pressures are, are negated.
        dtype: `tack.f32` or `tack.f64`, for the geometry and every float field. By default each
            keeps its own.
        device: Where the dataset is to live. By default, on the default device.

    Returns:
        A `DataSet`, or a `PartitionedDataSet` with a block for each grid if there are several. If
            time is a dimension, a `Series` of those.

    Raises:
        KeyError: A name in `fields`, `x`, `y` or `z` is unknown.
        ValueError: The coordinates make no mesh, or none on a sphere.

    Examples:
        >>> import xarray as xr
        >>> places = {"lat": [30.0, 0.0], "lon": [350.0, 0.0, 10.0]}
        >>> heat = xr.DataArray(np.ones((2, 3)), places, name="T", attrs={"units": "K"})
        >>> data = tack.interop.xarray.xarray_to_dataset(heat)
        >>> data
        DataSet of 6 points and 2 pixel cells on cpu
          T: f64 on points, in K
        >>> data.bounds[:, 0].tolist()
        [-10.0, 10.0]
    """
    if on is not None:
        one_of("on", on, ("points", "cells"))
    if not isinstance(sphere, bool | np.bool_):
        raise TypeError(f"sphere is True or False, not {sphere!r}: for its size, pass radius=")
    options = Options(Axes(x, y, z), on, positive("radius", radius) if sphere else None)
    placement, groups = Placement(dtype, device), Groups(_datasets_in(source))
    groups.check(options.axes)
    steps = _Steps(groups, options, placement, names := field_list(fields), names or ())
    if groups.clock is None or groups.clock.dim is None:
        return steps.load(0)
    return Series.of_steps(steps, steps.times)


def _datasets_in(source: Any) -> Mapping[str, Any]:
    xarray = require("xarray", "xarray")
    if isinstance(source, xarray.DataTree):
        return {node.path: node.to_dataset() for node in source.subtree}
    if isinstance(source, xarray.DataArray):
        name = "values" if source.name is None else str(source.name)
        source = source.to_dataset(name=f"{name}_values" if name in source.coords else name)
    if not isinstance(source, xarray.Dataset):
        raise TypeError(
            f"xarray_to_dataset takes a Dataset, a DataArray or a DataTree, not "
            f"{type(source).__name__}: for a file, use tack.io.read or xarray.open_dataset"
        )
    return {"/": source}


class _Steps(Steps):
    """The steps in the order of their times. One that lacks a required field is a `KeyError`."""

    def __init__(
        self,
        groups: Groups,
        options: Options,
        placement: Placement,
        fields: Collection[str] | None,
        required: Collection[str],
    ) -> None:
        self._groups, self._options, self._placement = groups, options, placement
        self._fields, self._required, self._memory = fields, required, Memory()
        times = np.array(groups.clock.times if groups.clock else [0.0])
        self._order = np.argsort(times)
        self.times = times[self._order]
        self._has_own_times = np.isfinite(times).all() and (np.diff(self.times) > 0).all()
        if not self._has_own_times:
            self._order = self.times = np.arange(len(times))
            warn("the times repeat or are missing, so the steps are at 0, 1, 2 and on")

    def load(self, step: int, then: int | None = None) -> Any:
        pieces = self._pieces(step, self._fields)
        if missing := [n for n in self._required if not any(n in p.fields for p in pieces)]:
            with collected_warnings():
                known = [name for piece in self._pieces(step, None) for name in piece.fields]
            raise unknown("field", missing[0], known)
        for piece in pieces if self._fields is not None else ():
            wanted = piece.fields.selected(self._fields or ())
            piece.fields.clear()
            piece.fields.update(wanted)
        if len(pieces) == 1:
            pieces[0].name = ""
            return pieces[0]
        whole = PartitionedDataSet(pieces)
        whole.metadata = {
            name: value
            for name, value in pieces[0].metadata.items()
            if all(np.array_equal(piece.metadata.get(name, ()), value) for piece in pieces[1:])
        }
        return whole

    def narrowed(self, fields: Collection[str]) -> _Steps:
        if self._fields is not None:
            return self
        with collected_warnings():
            return _Steps(self._groups, self._options, self._placement, fields, ())

    def _pieces(self, step: int, fields: Collection[str] | None) -> list[DataSet]:
        number, clock = int(self._order[step]), self._groups.clock
        blocks = self._groups.blocks(number, self._options, _wanting(fields))
        with self._memory.step():
            pieces = [convert_block(block, self._placement, self._options) for block in blocks]
        if clock:
            for piece in pieces:
                piece.metadata |= {"time": clock.times[number]} if self._has_own_times else {}
                piece.metadata |= clock.metadata_of(number, keeps_time=bool(self._has_own_times))
        return pieces


def _wanting(fields: Collection[str] | None) -> Callable[[str], bool] | None:
    """A name may be that of a field's component. Sets, ghosts and the like are always wanted."""
    if fields is None:
        return None
    owners = {*fields, *(re.sub(r"_[xyzXYZ]{1,2}$", "", name) for name in fields)}
    marks = {GHOSTS, f"{GHOSTS}_cells", *GLOBAL_IDS.values()}
    return lambda name: (
        name.removeprefix(boundary_arrays.PREFIX) in owners
        or name in marks
        or name.startswith(set_arrays.PREFIXES)
    )


def convert_block(block: Block, placement: Placement, options: Options) -> DataSet:
    grid, members, rank = block.grid, block.members, len(block.grid.dims)
    own = {name: each.values for name, each in members.items() if not each.is_between}
    between = {
        name: x.values.reshape(math.prod(x.values.shape[:rank]), *x.values.shape[rank:])
        for name, x in members.items()
        if x.is_between
    }
    between = dict(zip(cell_array_names(own, between), between.values(), strict=True))
    if (between or grid.lists) and (options.radius or options.on == "cells"):
        raise ValueError("this mesh has its own points and cells: leave out sphere= and on=")
    if grid.lists:
        polyhedra = Polyhedra(*grid.lists[3:]) if grid.lists[3:] else None
        types, offsets, ids = grid.lists[:3]
        mesh = HostMesh(grid.positions(), types, offsets, ids, polyhedra, own, between)
        data = to_dataset(mesh, placement)
    else:
        options = options._replace(on="points") if between else options
        options = options._replace(finds_gaps=not (between or GHOSTS in own))
        built = recall(
            "grid", (grid, options, placement), lambda: mesh_of(grid, options, placement)
        )
        if between and (built.orders or built.sources is not None):
            raise ValueError("the points are out of order, so they have no cells between them")
        data = built.data.with_members({})
        own = {name: built.arranged(values, rank) for name, values in own.items()}
        if built.is_filler is not None:
            own = built.with_fillers_hidden(own)
        on_points, on_cells = ({}, own) if built.is_on_cells else (own, between)
        points = Arrays(on_points, H1(data), data.num_points)
        attach(data, points, Arrays(on_cells, Constant(data), data.num_cells), placement, None)
    for name in [name for name in data.fields if name in members and members[name].units]:
        data.fields[name] = data.fields[name].with_units(members[name].units)
    data.name, data.metadata = block.name, block.metadata | data.metadata
    return data
