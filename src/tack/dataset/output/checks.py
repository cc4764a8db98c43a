"""Checking what a user's filter hands to the toolkit, whose kernels check no index themselves."""

from __future__ import annotations

from typing import Any

from tack import Device, kernel
from tack.arrays import Strided
from tack.arrays.computed import AnyArray
from tack.dataset.output.origins import AppendedPoints, EdgeInterpolation, PointAverage
from tack.dataset.topology.ids import as_ids
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import i64


def check_type(name: str, given: object, kind: Any, wanted: str) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"{name} must be {wanted}, not {type(given).__name__}")


def check_length(name: str, values: Any, count: int, what: str) -> None:
    if len(values) != count:
        raise ValueError(f"{name} has {len(values):,} values, but there are {count:,} {what}")


def checked_ids(name: str, given: Any, count: int, what: str, device: Device) -> AnyArray:
    """A user's ids, each of which must name one of `count` entities."""
    ids = as_ids(name, given, device)
    for extreme in (ids.min(), ids.max()) if len(ids) else ():
        _check_id(name, extreme, count, what)
    return ids


def check_rows(name: str, rows: RaggedArray, count: int, what: str) -> None:
    lowest, highest = _extremes(rows)
    for extreme in (lowest, highest) if lowest <= highest else ():
        _check_id(name, extreme, count, what)


def check_origins(points: object, count: int) -> None:
    """New points must be made of an input that has `count` points."""
    kinds = AppendedPoints | EdgeInterpolation | PointAverage
    check_type("points", points, kinds, "the points that merge_edges gives, or the like")
    if isinstance(points, AppendedPoints):
        check_length("AppendedPoints", range(points.count), count, "points")
        check_origins(points.extra, count)
    elif isinstance(points, PointAverage):
        for rows in points.arrays:
            check_rows("PointAverage", rows, count, "points")
    elif isinstance(points, EdgeInterpolation):
        check_length("weights", points.weights, len(points.ends), "edges")
        ends = points.ends.view(points.ends.dtype.scalar).reshape(-1)
        for end in (0, 1) if len(ends) else ():
            ids = Strided(ends, points.ends.dtype.size, start=end)
            checked_ids("edges", ids, count, "points", ends.device)


def _check_id(name: str, id: int, count: int, what: str) -> None:
    if not 0 <= id < count:
        raise IndexError(f"{name} holds the id {id:,}, but there are {count:,} {what}")


@kernel(lanes=1)
def _extremes(rows: RaggedArray) -> tuple[int, int]:
    lowest, highest = i64(2**62), i64(-(2**62))
    for i in range(len(rows)):
        for j in range(rows.count(i)):
            lowest = min(lowest, rows.item(i, j))
            highest = max(highest, rows.item(i, j))
    return lowest, highest
