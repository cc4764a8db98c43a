"""Gaps along an axis, such as a band of latitudes that was cut out. A hidden item fills each."""

from __future__ import annotations

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.xarray.axes import edges_of, spaces_between
from tack.interop.xarray.coordinates import Coordinate
from tack.interop.xarray.units import in_metres

_NARROW, _WIDE = 1.75, 4.0
"""A gap is so many times the steps around it. Points may still span a few missing rows."""


def with_gaps_filled(axis: Coordinate, is_on_cells: bool) -> tuple[Coordinate, HostArray]:
    """A monotonic axis with an item in each gap, and the places before which those were put."""
    ends = _ends(axis, is_on_cells)
    places = np.empty(0, int) if ends is None else np.flatnonzero(ends[1:, 0] != ends[:-1, 1]) + 1
    if ends is None or not len(places):
        return axis, places
    fillers = np.stack([ends[places - 1, 1], ends[places, 0]], axis=1)
    values = np.insert(axis.values, places, fillers.mean(axis=1))
    return axis._replace(values=values, bounds=np.insert(ends, places, fillers, axis=0)), places


def _ends(axis: Coordinate, is_on_cells: bool) -> HostArray | None:
    """Each item's start and end, which are its neighbours' own but at a gap. None has no gap."""
    values = axis.values.astype(float)
    if axis.bounds is not None:
        ends, spaces = spaces_between(values, axis.bounds)
        if not (spaces >= 0).all() or not (ends[:, 0] != ends[:, 1]).all():
            return None
        ends[:-1, 1] = np.where(spaces > 0, ends[:-1, 1], ends[1:, 0])
        return ends if is_on_cells else None
    is_on_a_map = is_on_cells and axis.role in ("x", "y") and in_metres(axis.units)
    if len(values) < 4 or not (axis.role.endswith("itude") or is_on_a_map):
        return None
    steps = np.diff(values)
    usual = _running_median(np.pad(abs(steps), 2, "minimum"))
    is_gap = abs(steps) > _WIDE * usual
    if is_on_cells:
        # A stretched grid has its longest steps at its ends, so those count as usual.
        is_gap |= abs(steps) > _NARROW * _running_median(np.pad(abs(steps), 2, "edge"))
    gaps = np.flatnonzero(is_gap)
    edges, halves = edges_of(axis), np.copysign(usual, steps) / 2
    ends = np.stack([edges[:-1], edges[1:]], axis=1)
    ends[gaps, 1], ends[gaps + 1, 0] = values[gaps] + halves[gaps], values[gaps + 1] - halves[gaps]
    if 0 in gaps:
        ends[0, 0] = values[0] - halves[0]
    if len(steps) - 1 in gaps:
        ends[-1, 1] = values[-1] + halves[-1]
    return ends


def _running_median(steps: HostArray) -> HostArray:
    """Of five. It follows a change of resolution, and passes over one or two long steps."""
    return np.asarray(np.median(np.lib.stride_tricks.sliding_window_view(steps, 5), axis=1))
