"""What a step's metadata says of its time: the interval that it stands for, and its date."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tack.dataset.fields.field import with_units_shown
from tack.extras import require

TIME_BOUNDS = "time_bounds"
"""The metadata that holds the start and the end of a step's interval."""


def interval_of(metadata: Mapping[str, Any]) -> tuple[float, float] | None:
    """The start and the end of the interval that a step stands for, or None for an instant."""
    ends = np.ravel(metadata.get(TIME_BOUNDS, ()))
    if len(ends) == 2 and ends.dtype.kind in "iuf" and 0 < ends[1] - ends[0] < np.inf:
        return float(ends[0]), float(ends[1])
    return None


def time_heading(step: Any) -> str:
    """The name of a table's times, with their units if the step has any."""
    return with_units_shown("time", str(getattr(step, "metadata", {}).get("time_units", "")))


def dates_of(times: Sequence[float], metadata: Mapping[str, Any]) -> list[Any] | None:
    """Python's dates where the calendar allows, or else cftime's. None if the units give none."""
    units, calendar = str(metadata.get("time_units", "")), str(metadata.get("calendar", "standard"))
    if " since " not in units:
        return None
    cftime = require("cftime", "xarray")
    try:
        return [*cftime.num2date(times, units, calendar, only_use_cftime_datetimes=False)]
    except (OverflowError, ValueError):  # Most calendars have no "months since".
        return None
