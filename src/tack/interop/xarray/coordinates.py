"""Which of a dataset's coordinates place a variable along x, y and z."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.xarray.units import EAST, NORTH, in_metres, in_pascals

COMPONENTS = re.compile(r"(component|row|column)(_\d+)?")
"""The dimensions that make vectors and matrices."""

_STANDARD_NAMES = {
    **{name: name for name in ("longitude", "latitude", "grid_longitude", "grid_latitude")},
    **{f"projection_{axis}_coordinate": axis for axis in "xy"},
    **dict.fromkeys(("depth", "height", "altitude", "model_level_number"), "z"),
}
_ANGLES = {
    "longitude": r"(nav_|grid_center_)?(lon|long|longitude)(2d|_\w+)?",
    "latitude": r"(nav_|grid_center_)?(lat|latitude)(2d|_\w+)?",
    "grid_longitude": "rlon",
    "grid_latitude": "rlat",
}
_NAMES = {
    "x": r"x(_\w*)?",
    "y": r"y(_\w*)?",
    "z": r"z(_\w*)?|[ip]?lev(el)?s?|depth\w?|height|alt(itude)?|bottom_top(_stag)?|s_(rho|w)",
}
_MEMBERS = re.compile(r"ens(emble)?|(ensemble_)?member(_id)?|realization|number|sample")
_BOUNDS = "bounds", "climatology"
_PAIRS = ("longitude", "latitude"), ("grid_longitude", "grid_latitude"), ("x", "y")


class Coordinate(NamedTuple):
    """A coordinate's values on the host.

    Attributes:
        role: "longitude" or "latitude", which may have "grid_" before them, or "x", "y" or "z".
        bounds: Each cell's ends or corners, along a last axis, if they are given.
        is_down: Whether it is a level whose values rise downward.
        is_of_cells: Whether it names bounds, which a `DataArray` cannot hold.
    """

    name: str
    role: str
    dims: tuple[str, ...]
    values: HostArray
    bounds: HostArray | None = None
    units: str = ""
    is_down: bool = False
    is_of_cells: bool = False


class Axes(NamedTuple):
    """The names of the coordinates along x, y and z. A dimension stands for its own indices."""

    x: str | None = None
    y: str | None = None
    z: str | None = None


class Coordinates:
    """A dataset's coordinates, and its dimensions that have none.

    Args:
        chosen: The coordinates that the caller named.
        prefers_maps: Whether a map projection's x and y go before longitude and latitude.

    Attributes:
        roles: The role of each that has one.
        bounds: The names of the variables that hold the bounds of others.
    """

    def __init__(self, source: Any, chosen: Axes, prefers_maps: bool) -> None:
        self._variables, self._sizes = dict(source.variables), dict(source.sizes)
        self._chosen, self._prefers_maps = chosen, prefers_maps
        self.bounds = {attribute(each, key) for each in self._variables.values() for key in _BOUNDS}
        roles = {
            name: _role_of(name, each.attrs, name in source.coords)
            for name, each in self._variables.items()
            if name not in self.bounds and each.dtype.kind in "iuf"
        }
        roles |= {dim: _by_name(dim, _NAMES) for dim in self._sizes if dim not in roles}
        self.roles = {name: role for name, role in roles.items() if role}
        if "grid_longitude" in self.roles.values():
            for name in [name for name in self.roles if self.roles[name] in _PAIRS[0]]:
                # A rotated grid's true angles may never have been written.
                if not (abs(self._variables[name].values) < 1000).any():
                    del self.roles[name]
        if not prefers_maps:
            self.roles |= {n: role for n, role in zip(chosen, _PAIRS[0], strict=False) if n}

    def dims_of(self, *names: str | None) -> tuple[str, ...]:
        """The dimensions of some coordinates, each once."""
        each = (self._variables[n].dims if n in self._variables else (n,) for n in names if n)
        return tuple(dict.fromkeys(dim for dims in each for dim in dims))

    def axes_of(self, variable: Any, dims: Collection[str]) -> Axes:
        """Those for a variable with these dimensions, as far as CF or their names tell."""
        listed = attribute(variable, "coordinates").split()
        fitting = [name for name in self.roles if {*self.dims_of(name)} <= {*dims}]
        fitting.sort(key=lambda n: (not self.dims_of(n), n not in listed and n not in dims))
        x, y, z = (n if n and {*self.dims_of(n)} <= {*dims} else None for n in self._chosen)
        fitting = [name for name in fitting if name not in (x, y, z)]
        found = self._horizontal(fitting)
        x, y = x or found[0], y or found[1]
        return Axes(x, y, z or self._vertical(fitting, self.dims_of(x, y)))

    def completed(self, axes: Axes, dims: Collection[str]) -> Axes:
        """With other dimensions for the axes that are missing. The last is x."""
        spare = [
            dim
            for dim in dims
            if dim not in self.dims_of(*axes)
            and self._sizes[dim] > 1
            and not (_MEMBERS.fullmatch(dim) or COMPONENTS.fullmatch(dim))
        ]
        return Axes(*(spare.pop() if spare and not self.dims_of(n) else n for n in axes))

    def load(self, name: str, axis: str) -> Coordinate:
        variable, role = self._variables.get(name), self.roles.get(name, axis)
        if variable is None or variable.dtype.kind not in "iuf":
            (dim,) = self.dims_of(name)
            return Coordinate(name, axis, (dim,), np.arange(self._sizes[dim], dtype=float))
        values, units = variable.values, str(variable.attrs.get("units", "")).strip()
        bounds = self._variables.get(attribute(variable, "bounds"))
        if bounds is not None:
            fits = variable.ndim and len({*bounds.dims} - {*variable.dims}) == 1
            fits = fits and bounds.ndim == variable.ndim + 1 and bounds.dtype.kind in "iuf"
            bounds = bounds.transpose(*variable.dims, ...).values.astype(float) if fits else None
        if role.endswith("itude") and units.lower().startswith("rad"):
            values, units = np.degrees(values, dtype=float), "degrees"
            bounds = None if bounds is None else np.degrees(bounds)
        values = values.astype(np.float32 if values.dtype.str[1:] == "f4" else float, copy=False)
        is_down = axis == "z" and _is_down(name, variable.attrs, units)
        is_of_cells = bool(variable.ndim and attribute(variable, "bounds"))
        return Coordinate(name, role, variable.dims, values, bounds, units, is_down, is_of_cells)

    def pole_of(self, variable: Any) -> tuple[float, float, float] | None:
        """A rotated pole's longitude and latitude, and the true pole's rotated longitude."""
        named = self._variables.get(attribute(variable, "grid_mapping"))
        for each in self._variables.values() if named is None else [named]:
            if {"grid_north_pole_longitude", "grid_north_pole_latitude"} <= each.attrs.keys():
                return (
                    float(each.attrs["grid_north_pole_longitude"]),
                    float(each.attrs["grid_north_pole_latitude"]),
                    float(each.attrs.get("north_pole_grid_longitude", 0)),
                )
        return None

    def _horizontal(self, fitting: list[str]) -> tuple[str | None, str | None]:
        def having(role: str) -> list[str]:
            return [name for name in fitting if self.roles[name] == role]

        pairs = [
            (x, y)
            for first, second in _PAIRS
            for x in having(first)
            for y in having(second)
            if self._go_together(x, y)
        ]
        maps = [pair for pair in pairs if self._prefers_maps and all(map(self._is_of_map, pair))]
        if pairs:
            # A station's own longitude and latitude must not hide the grid around it.
            return max(maps + pairs, key=lambda pair: len(self.dims_of(*pair)))
        x, y = (next((n for pair in _PAIRS for n in having(pair[k])), None) for k in (0, 1))
        return x, (y if not (x and y) or self._go_together(x, y) else None)

    def _go_together(self, x: str, y: str) -> bool:
        across, along = {*self.dims_of(x)}, {*self.dims_of(y)}
        return across == along or max(len(across), len(along)) < 2

    def _is_of_map(self, name: str) -> bool:
        attrs = self._attrs(name)
        is_marked = str(attrs.get("standard_name")).startswith("projection_")
        return is_marked or bool(in_metres(str(attrs.get("units", ""))))

    def _vertical(self, fitting: list[str], horizontal: tuple[str, ...]) -> str | None:
        """Levels with lengths or pressures go before a model's numbers for them."""

        def is_usable(name: str) -> bool:
            dims = self.dims_of(name)
            is_levels = len(dims) == 1 and dims[0] not in horizontal and self._sizes[dims[0]] > 1
            return is_levels or (name.strip("_") == "z" and name not in horizontal)

        def lacks_size(name: str) -> bool:
            units = str(self._attrs(name).get("units", ""))
            return not (in_metres(units) or in_pascals(units))

        levels = [name for name in fitting if self.roles[name] == "z" and is_usable(name)]
        return min(
            levels, key=lambda name: (not self.dims_of(name), lacks_size(name)), default=None
        )

    def _attrs(self, name: str) -> Mapping[str, Any]:
        return self._variables[name].attrs if name in self._variables else {}


def horizontal_dims(source: Any) -> set[str]:
    """The dimensions of the coordinates along x and y, but for those that change with time too."""
    return {
        dim
        for name, each in source.variables.items()
        if each.ndim < 3 and _role_of(name, each.attrs, name in source.coords) not in ("", "z")
        for dim in each.dims
    }


def attribute(variable: Any, key: str) -> str:
    """xarray moves the attributes that name other variables to the encoding."""
    return str(variable.attrs.get(key) or variable.encoding.get(key) or "")


def _role_of(name: str, attrs: Mapping[str, Any], is_coordinate: bool) -> str:
    """Of the variables that no other names as a coordinate, only angles count as such."""
    units = str(attrs.get("units", "")).strip()
    role = _STANDARD_NAMES.get(str(attrs.get("standard_name")), "")
    if not role and (not units or units.lower().startswith(("deg", "rad"))):
        role = _by_name(name, _ANGLES)
    role = role or ("longitude" if EAST.fullmatch(units) else "")
    role = role or ("latitude" if NORTH.fullmatch(units) else "")
    if not is_coordinate:
        return role if role in ("longitude", "latitude") else ""
    if not role and (axis := str(attrs.get("axis")).lower()) in _NAMES:
        role = axis
    return role or ("z" if "positive" in attrs or in_pascals(units) else _by_name(name, _NAMES))


def _by_name(name: str, patterns: Mapping[str, str]) -> str:
    return next((role for role, x in patterns.items() if re.fullmatch(x, name, re.I)), "")


def _is_down(name: str, attrs: Mapping[str, Any], units: str) -> bool:
    if "positive" in attrs:
        return str(attrs["positive"]).lower() == "down"
    is_depth = "depth" in (name.lower()[:5], attrs.get("standard_name"))
    return is_depth or bool(in_pascals(units)) or "bar" in units.lower()
