"""Turning counts into offsets, and a user's integers into ids."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import Array, Device, array, empty, func, kernel
from tack.algorithms import exclusive_scan
from tack.algorithms.ids import id_type
from tack.arrays import Components, Transform
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.frozen import snapshot
from tack.lang.types import DTypeLike, i32, i64


def new_counts(rows: int, device: Device) -> Array:
    """Room for a count for each row, and then a zero, for `to_offsets`."""
    counts = empty(rows + 1, id_type(rows), device=device)
    counts[rows:].fill(0)
    return counts


def to_offsets(counts: Array) -> tuple[Array, int]:
    """Where each row starts and the last ends, in the counts' place if they fit, and the total."""
    offsets, total = exclusive_scan(counts, out=counts)
    if not offsets.dtype.scalar.holds(total):
        offsets = _unwrapped(offsets)
    return offsets, total


def _unwrapped(offsets: Array) -> Array:
    """The differences of a scan that has wrapped are still the counts."""
    counts = Transform(Components(offsets[:-1], offsets[1:]), _difference)
    wide = empty(len(offsets), i64, device=offsets.device)
    wide[-1] = exclusive_scan(counts, out=wide[:-1])[1]
    return wide


@func
def _difference(ends: Any) -> Any:
    return ends[1] - ends[0]


def as_ids(name: str, values: Any, device: Device, asked: DTypeLike | None = None) -> AnyArray:
    """A user's integers on a device. They are copied, unless they are frozen there as ids."""
    is_placed = isinstance(values, Array | ComputedArray)
    if not is_placed:
        values = np.asarray(values, None if np.size(values) else np.int32)
    kind = np.dtype(values.dtype.scalar.dtype if is_placed else values.dtype).kind
    if values.ndim != 1 or values.dtype.shape or kind not in "iu":
        raise ValueError(
            f"{name} must be integers in one dimension, not {values.shape} of {values.dtype}"
        )
    usable = (i32, i64) if asked is None else (id_type(0, asked),)
    if is_placed and values.device == device and values.dtype in usable:
        return snapshot(values)
    if is_placed and values.device == device and len(values):
        # One pass serves if they fit, as they nearly always do.
        ids = empty(len(values), id_type(0, asked), device=device)
        if not _convert(values, ids):
            return ids
    largest = max(int(values.max()), -int(values.min())) if len(values) else 0
    return array(values, id_type(largest, asked), device=device)


@kernel
def _convert(values: Array, ids: Array) -> int:
    """Give whether any value has changed."""
    has_changed = 0
    for i in range(len(ids)):
        ids[i] = id = ids.dtype(values[i])
        has_changed = max(has_changed, values.dtype(id) != values[i] or (id < 0) != (values[i] < 0))
    return has_changed
