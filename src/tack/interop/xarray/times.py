"""A dataset's time coordinate, as numbers."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from tack.dataset.series.calendar import TIME_BOUNDS
from tack.extras import require
from tack.interop.host.ragged import HostArray
from tack.interop.xarray.coordinates import attribute, horizontal_dims

EPOCH = "seconds since 1970-01-01"
"""The units of dates that did not come from a file."""


class Clock(NamedTuple):
    """The times of a dataset's steps.

    Attributes:
        dim: The dimension that the steps are along, or None if there is one step with a time.
        bounds: The start and the end of each step, if the steps stand for intervals.
    """

    name: str
    dim: str | None
    times: list[float]
    units: str = ""
    calendar: str = ""
    bounds: HostArray | None = None

    def metadata_of(self, step: int, *, keeps_time: bool) -> dict[str, Any]:
        """A step that is given another time loses the units, but weighs as much as before."""
        interval = {} if self.bounds is None else {TIME_BOUNDS: self.bounds[step].copy()}
        given = {"time_units": self.units, "calendar": self.calendar}
        return interval | {key: text for key, text in given.items() if text and keeps_time}

    def in_units(self, units: str) -> Clock:
        """The same dates, counted in other units or from another date."""
        if not units or units == self.units:
            return self
        cftime, calendar = require("cftime", "xarray"), self.calendar or "standard"

        def converted(times: Any) -> Any:
            dates = cftime.num2date(times, self.units, calendar)
            return np.ma.asarray(cftime.date2num(dates, units, calendar), float).filled(np.nan)

        bounds = None if self.bounds is None else converted(self.bounds)
        return self._replace(times=converted(self.times).tolist(), units=units, bounds=bounds)


def clock_of(source: Any) -> Clock | None:
    """The time along which most variables run, if any, or else a single time."""
    uses = Counter(dim for each in source.data_vars.values() for dim in each.variable.dims)
    spatial = horizontal_dims(source)
    ranked = [
        ((uses[each.dims[0]] if each.ndim else -1, likeness), name)
        for name, each in source.variables.items()
        # The time at which each station or each line of a scan was measured makes no steps.
        if each.ndim < 2 and (each.dims == (name,) or spatial.isdisjoint(each.dims))
        if (likeness := _likeness(name, each, name in source.coords)) is not None
    ]
    best, name = max(ranked, key=lambda pair: pair[0], default=((-1, ()), None))
    bare = [dim for dim in uses if str(dim).lower() == "time" and uses[dim] > best[0]]
    if bare:
        return Clock(bare[0], bare[0], [*map(float, range(source.sizes[bare[0]]))])
    if name is None:
        return None
    clock = _clock(name, source.variables[name])
    return clock._replace(bounds=_intervals(source, clock))


def _intervals(source: Any, clock: Clock) -> HostArray | None:
    """The time's bounds. Steps that are known to be intervals but have none are equally long."""
    time = source.variables[clock.name]
    methods = " ".join(str(each.attrs.get("cell_methods")) for each in source.variables.values())
    kinds = {*re.findall(rf"\b(?:time|{re.escape(clock.name)}): +(?:\w+: +)*(\w+)", methods)}
    if kinds == {"point"} or not clock.times:
        return None
    given = source.variables.get(named := attribute(time, "bounds"))
    if given is not None and {*time.dims} < {*given.dims} and given.size == 2 * time.size:
        given = given.transpose(*time.dims, ...).to_base_variable()
        if _holds_dates(given) == _holds_dates(time) and given.dtype.kind != "U":
            given.encoding = {"units": clock.units, "calendar": clock.calendar or "standard"}
            ends = np.sort(np.reshape(_clock(named, given).times, (-1, 2)))
            if np.isfinite(ends).all():
                return ends if (ends[:, 1] > ends[:, 0]).all() else None
    steps = np.diff(np.unique(clock.times))
    if not (len(steps) and (named or kinds or attribute(time, "climatology"))):
        return None
    return np.asarray(np.add.outer(clock.times, np.array([-0.5, 0.5]) * steps.min()))


def _likeness(name: Any, variable: Any, is_coordinate: bool) -> tuple[bool, ...] | None:
    """How much a variable looks like the time of the data, or None if it does not."""
    attrs, is_dates = variable.attrs, _holds_dates(variable)
    if not (is_dates or variable.dtype.kind in "iufm"):
        return None
    is_named = attrs.get("standard_name") == "time" or str(name).lower() == "time"
    is_marked = is_named or attrs.get("axis") == "T"
    has_epoch = is_dates or " since " in str(attrs.get("units", ""))
    if not is_coordinate:
        is_marked &= all(re.search("time|record|step|^t$", dim, re.I) for dim in variable.dims)
    if not (is_marked or (is_coordinate and has_epoch)):
        return None
    return has_epoch, attrs.get("standard_name") == "time", is_marked, variable.dims == (name,)


def _holds_dates(variable: Any) -> bool:
    if variable.dtype == object and variable.size:
        return hasattr(variable.values.flat[0], "calendar")
    return bool(variable.dtype.kind == "M")


def _clock(name: str, variable: Any) -> Clock:
    variable = variable.to_base_variable()
    if _holds_dates(variable):
        kept = {key: x for key, x in variable.encoding.items() if key in ("units", "calendar")}
        variable.attrs, variable.encoding = {}, {"units": EPOCH, "dtype": np.dtype(float)} | kept
        variable = require("xarray", "xarray").coders.CFDatetimeCoder().encode(variable)
    values, units = np.atleast_1d(variable.values), str(variable.attrs.get("units", ""))
    if values.dtype.kind == "m":
        values, units = values / np.timedelta64(1, "s"), "seconds"
    dim = variable.dims[0] if variable.ndim else None
    calendar = str(variable.attrs.get("calendar", "")).lower()
    return Clock(name, dim, values.astype(float).tolist(), units, calendar)
