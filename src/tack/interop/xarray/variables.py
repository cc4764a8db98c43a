"""One step of an xarray dataset, sorted onto its grids and loaded into the host's memory."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tack.extras import require
from tack.interop.host.ragged import HostArray
from tack.interop.xarray.coordinates import COMPONENTS, Axes, Coordinates
from tack.interop.xarray.grids import Grid, Options
from tack.interop.xarray.units import in_metres, in_pascals
from tack.notices import warn

CELL_SUFFIX = "_cell"
"""The dimension `x_cell` runs over the cells between the points of `x`."""

CELL_LISTS = "cell_types", "cell_offsets", "cell_points"
FACE_LISTS = "polyhedron_offsets", "face_offsets", "face_points"
"""The variables that hold an unstructured mesh, whose dimensions are `point` and `cell`."""

MOST_MEMBERS, MOST_IN_METADATA = 1000, 100_000

_UNWRITTEN = 9.969209968386869e36
"""What netCDF gives for floats that were never written."""


class Member(NamedTuple):
    """A field's values, with the grid's dimensions first, or those of the cells between."""

    values: HostArray
    units: str
    is_between: bool


@dataclass
class Block:
    name: str
    grid: Grid
    members: dict[str, Member] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)


def blocks_of(source: Any, options: Options, wants: Callable[[str], bool] | None) -> list[Block]:
    """A block for each grid that has a wanted field. If none has, one for each grid."""
    return _Sorter(source, options, wants).blocks()


class _Sorter:
    def __init__(self, source: Any, options: Options, wants: Callable[[str], bool] | None) -> None:
        self._source, self._options, self._wants = source, options, wants
        self._variables, self._sizes = dict(source.variables), dict(source.sizes)
        self._coordinates = Coordinates(source, options.axes, options.radius is None)
        self._between = _dims_between(self._sizes, CELL_LISTS[0] in self._variables)
        self._lists = [name for name in CELL_LISTS + FACE_LISTS if name in self._variables]

    def blocks(self) -> list[Block]:
        places, blocks = self._places(), dict[Axes, Block]()
        chosen = {name: axes for name, axes in places.items() if self._is_wanted(name, axes)}
        for name, axes in (chosen or places).items():
            if axes not in blocks:
                grid = self._grid(axes, self._variables[name])
                blocks[axes] = Block("_".join(grid.dims) or "point", grid)
            self._add(blocks[axes], name)
        if not blocks:
            blocks[axes] = self._bare_block(axes := self._bare_axes())
        metadata = {str(key): _plain(value) for key, value in self._source.attrs.items()}
        for name in self._others({*places, *itertools.chain(*places.values(), *blocks)}):
            dims = {*self._variables[name].dims}
            homes = [each for each in blocks.values() if dims and {*each.grid.dims} == dims]
            if homes and self._variables[name].dtype.kind in "biuf":
                self._add(homes[0], name)
            elif self._variables[name].size <= MOST_IN_METADATA:
                metadata[name] = _plain(self._variables[name].values)
            elif self._wants is None:
                warn(f"{name!r} is on none of the grids, so it is left out: name it in fields=")
        names = [block.name for block in blocks.values()]
        for axes, block in blocks.items():
            block.metadata = dict(metadata)
            if names.count(block.name) > 1:
                block.name = "_".join(filter(None, reversed(axes)))
        return [*blocks.values()]

    def _places(self) -> dict[str, Axes]:
        """The axes of each variable that makes fields."""
        coordinates = self._coordinates
        apart = {*coordinates.bounds, *self._lists, *self._options.axes}
        names = [name for name in self._source.data_vars if name not in apart]
        found = {name: self._axes_of(name) for name in names}
        if any(name not in axes for name, axes in found.items() if self._covers_area(axes)):
            # Longitudes and latitudes that place other variables are no fields.
            used = {n for name, axes in found.items() if name not in axes for n in axes}
            found = {name: axes for name, axes in found.items() if name not in used}
        else:
            found = {name: self._completed(name, axes) for name, axes in found.items()}
        least = min(max(map(self._rank, found.values()), default=0), 2)
        places = {name: axes for name, axes in found.items() if self._rank(axes) >= least}
        for name in found if self._wants else ():
            if name not in places and self._wants and self._wants(name):
                places[name] = self._completed(name, found[name])
        # A variable with no dimensions that only holds attributes, as a grid mapping does.
        return {n: axes for n, axes in places.items() if not _is_container(self._variables[n])}

    def _axes_of(self, name: str) -> Axes:
        axes = self._coordinates.axes_of(self._variables[name], self._dims(name))
        levels, horizontal = (self._coordinates.dims_of(*names) for names in (axes[2:], axes[:2]))
        if len(levels) != 1 or levels[0] in horizontal:
            return axes
        units = str(self._variables[axes.z].attrs.get("units")) if axes.z in self._variables else ""
        has_height = self._options.radius is None or in_metres(units) or in_pascals(units)
        return axes if has_height and not self._is_scattered(axes) else axes._replace(z=None)

    def _completed(self, name: str, axes: Axes) -> Axes:
        if self._is_scattered(axes):
            return axes
        return self._coordinates.completed(axes, self._dims(name))

    def _dims(self, name: str) -> list[str]:
        return [self._between.get(dim, dim) for dim in self._variables[name].dims]

    def _is_scattered(self, axes: Axes) -> bool:
        across, along = map(self._coordinates.dims_of, axes[:2])
        return len(across) == 1 and across == along

    def _covers_area(self, axes: Axes) -> bool:
        return all(map(self._coordinates.dims_of, axes[:2]))

    def _rank(self, axes: Axes) -> int:
        return 2 if self._covers_area(axes) else len(self._coordinates.dims_of(*axes))

    def _grid_dims(self, axes: Axes) -> tuple[str, ...]:
        dims_of = self._coordinates.dims_of
        horizontal = dims_of(axes.y, axes.x)
        return (*(dim for dim in dims_of(axes.z) if dim not in horizontal), *horizontal)

    def _grid(self, axes: Axes, variable: Any) -> Grid:
        x, y, z = (
            self._coordinates.load(name, axis) if name else None
            for name, axis in zip(axes, "xyz", strict=True)
        )
        is_rotated = x and x.role == "grid_longitude" and not self._options.axes.x
        pole = self._coordinates.pole_of(variable) if is_rotated else None
        dims = self._grid_dims(axes)
        lists = tuple(self._variables[name].values for name in self._lists if dims == ("point",))
        return Grid(dims, x, y, z, pole, lists)

    def _bare_axes(self) -> Axes:
        dims = [dim for dim in self._sizes if dim not in self._between]
        return self._coordinates.axes_of(_nothing(), dims)

    def _bare_block(self, axes: Axes) -> Block:
        """The mesh of a dataset that has coordinates alone."""
        grid = self._grid(axes, _nothing())
        return Block("_".join(grid.dims) or "point", grid)

    def _others(self, taken: set[str | None]) -> list[str]:
        apart = {*taken, *self._coordinates.bounds, *self._lists, *self._between}
        others = (name for name in self._variables if name not in apart)
        return [name for name in others if not _is_container(self._variables[name])]

    def _is_wanted(self, name: str, axes: Axes) -> bool:
        if self._wants is None:
            return True
        return any(self._wants(each) for each, _ in self._members(name, self._grid_dims(axes)))

    def _other_dims(self, name: str, dims: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """The dimensions along which a variable is several fields, and those of components."""
        others = [d for d in self._variables[name].dims if self._between.get(d, d) not in dims]
        components = [dim for dim in others if COMPONENTS.fullmatch(dim)][-2:]
        return [dim for dim in others if dim not in components], components

    def _members(self, name: str, dims: tuple[str, ...]) -> Iterator[tuple[str, dict[str, int]]]:
        """The name of each field that a variable makes, and its indices."""
        others = self._other_dims(name, dims)[0]
        if (count := math.prod(self._sizes[dim] for dim in others)) > MOST_MEMBERS:
            if self._wants is None or self._wants(name):
                warn(
                    f"{name!r} would be {count:,} fields along {', '.join(others)}, so it is left "
                    "out: choose some with xarray's isel, or take one dimension as z="
                )
            return
        for picks in itertools.product(*(enumerate(self._suffixes(dim)) for dim in others)):
            indices, suffixes = zip(*picks, strict=True) if picks else ((), ())
            yield name + "".join(suffixes), dict(zip(others, indices, strict=True))

    def _suffixes(self, dim: str) -> list[str]:
        """By a dimension's labels if they are distinct words or whole numbers, or else by index."""
        if (size := self._sizes[dim]) == 1:
            return [""]
        given = self._variables[dim].values if dim in self._variables else np.arange(size)
        labels = [str(label).removesuffix(".0") for label in np.ravel(_plain(given))]
        are_fit = len({*labels}) == size and all(f"_{label}".isidentifier() for label in labels)
        return [f"_{dim}_{label}" for label in (labels if are_fit else range(size))]

    def _add(self, block: Block, name: str) -> None:
        variable, dims = self._variables[name], block.grid.dims
        members = [x for x in self._members(name, dims) if not self._wants or self._wants(x[0])]
        if members and variable.dtype.kind not in "biuf":
            warn(f"{name!r} holds {variable.dtype} and no real numbers, so it is left out")
            return
        own = {self._between.get(dim, dim): dim for dim in variable.dims}
        order = [*(own[dim] for dim in dims), *self._other_dims(name, dims)[1]]
        units = str(variable.attrs.get("units", "")).strip()
        is_between = any(dim in self._between for dim in variable.dims)
        if len(members) > 1 and self._wants is None:
            variable = variable.compute()
        for its_name, indices in members:
            values = variable.isel(indices).values
            axes = [dim for dim in variable.dims if dim not in indices]
            values = np.asarray(values).transpose([*map(axes.index, order)])
            if "source" in variable.encoding and values.dtype.kind == "f":
                is_unwritten = values == _UNWRITTEN
                values = np.where(is_unwritten, np.nan, values) if is_unwritten.any() else values
            while its_name in block.members or (its_name != name and its_name in self._variables):
                its_name += "_"
            block.members[its_name] = Member(values, units, is_between)


def _dims_between(sizes: dict[str, int], has_lists: bool) -> dict[str, str]:
    """For each dimension that is of the cells between points, the dimension of those points."""
    pairs = ((dim, dim.removesuffix(CELL_SUFFIX)) for dim in sizes)
    found = {dim: points for dim, points in pairs if sizes.get(points) == sizes[dim] + 1}
    return found | ({"cell": "point"} if has_lists else {})


def _nothing() -> Any:
    return require("xarray", "xarray").Variable((), 0)


def _is_container(variable: Any) -> bool:
    return not variable.ndim and not {"grid_mapping_name", "cf_role"}.isdisjoint(variable.attrs)


def _plain(value: Any) -> Any:
    """A lone number or text as Python's, more numbers as a NumPy array, and more text as a list."""
    values = np.asarray(
        value, object if isinstance(value, list) and not _are_numbers(value) else None
    )
    if values.dtype.kind in "biuf":
        return values.item() if values.size == 1 else values.astype(values.dtype.newbyteorder("="))
    texts = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in values.flat]
    return texts[0] if len(texts) == 1 else texts


def _are_numbers(values: list[Any]) -> bool:
    return all(isinstance(each, int | float) for each in values)
