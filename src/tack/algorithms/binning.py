"""Histograms. The edges become thresholds of the data's own type, so no value is ever converted."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.algorithms import inputs
from tack.algorithms.search import count_up_to
from tack.algorithms.tiles import THREADS, ceil_div, takes_tiles
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import array, zeros
from tack.arrays.reductions import extent, numbers_in
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import atomic_add, barrier, group_id, shared, thread_id
from tack.lang.types import ScalarType, f32, i32
from tack.runtime.devices import backend_of
from tack.runtime.kernel import kernel

MAX_BINS = 1 << 27

_MAX_SHARED_BINS = constant(2048)
_GROUP_SHARE = constant(64 * THREADS)
_MAX_AT_A_TIME = 2**31 - 1
"""Counts are made in i32, for which every device has atomics."""


def histogram(
    values: Any, bins: Any = 10, range: tuple[float, float] | None = None
) -> tuple[Array, Array]:
    """Count the numbers in bins, by NumPy's rules.

    A bin holds its lower edge, and the last also its upper one. Other values and NaN are left out.

    Args:
        values: An array of any shape. Every component counts.
        bins: How many equal bins there are, up to 2²⁷, or else their rising edges.
        range: The outer edges of equal bins. By default, the lowest and the highest value.

    Returns:
        The arrays `(counts, edges)`. On a device with no f64 the edges are f32.

    Raises:
        ValueError: `bins` or `range` is not valid, or there is no `range` and a value is not
            finite.

    Examples:
        >>> [x.numpy().tolist() for x in tack.algorithms.histogram([1.0, 2.0, 2.5, 5.0], 2)]
        [[3, 1], [1.0, 3.0, 5.0]]
    """
    values = inputs.on_one_device(values=values)[0].flattened()
    device, width = values.device, values.dtype.size
    edges = _given_edges(bins) if np.ndim(bins) else _equal_edges(values, bins, range)
    counts = zeros(len(edges) - 1, inputs.index_type(len(values) * width), device=device)
    thresholds, highest = _thresholds(edges, values.dtype.scalar.stored)
    if len(thresholds) and len(values):
        _count(values, _Bins(array(thresholds, device=device), highest, edges), counts)
    return counts, array(edges, None if backend_of(device).supports_f64 else f32, device=device)


def _equal_edges(values: AnyArray, bins: Any, range: Any) -> npt.NDArray[Any]:
    type = values.dtype.scalar.stored
    try:
        count = operator.index(bins)
    except TypeError:
        raise TypeError(f"bins must be a count or a sequence of edges, not {bins!r}") from None
    if not 1 <= count <= MAX_BINS:
        raise ValueError(f"bins is {count:,}, but must be from 1 to {MAX_BINS:,}")
    if range is None:
        first, last = map(type, extent(values)) if len(values) else (0, 1)
        if not np.isfinite([first, last]).all():
            raise ValueError(
                f"values runs from {first} to {last}, which is not finite: give a range"
            )
    elif np.shape(range) == (2,) and -math.inf < range[0] <= range[1] < math.inf:
        first, last = range
    else:
        raise ValueError(f"range must be two finite numbers, the lower first, not {range!r}")
    if first == last:
        first, last = first - 0.5, last + 0.5
    wide = np.result_type(first, last, type.dtype) if type.is_float else np.float64
    with np.errstate(all="ignore"):
        edges = np.linspace(first, last, count + 1, dtype=wide)
    if not (edges[:-1] < edges[1:]).all():
        raise ValueError(f"bins is {count:,}, and {edges.dtype} cannot so divide {first} to {last}")
    return edges


def _given_edges(bins: Any) -> npt.NDArray[Any]:
    edges = np.asarray(bins)
    if edges.ndim != 1 or len(edges) < 2 or edges.dtype.kind not in "iuf":
        raise ValueError(
            f"bins must be a count, or two or more edges, not {edges.shape} of {edges.dtype}"
        )
    if not (edges[:-1] <= edges[1:]).all():
        raise ValueError("bins must be edges that do not decrease")
    return edges if edges.dtype in (np.float32, np.float64) else edges.astype(np.float64)


def _thresholds(edges: npt.NDArray[Any], type: ScalarType) -> tuple[npt.NDArray[Any], Any]:
    """The lowest number of the type in each bin that has one, and the highest in the last."""
    if type.is_float:
        with np.errstate(over="ignore"):
            near = edges.astype(type.dtype)
            lowest = np.where(near < edges, np.nextafter(near, np.inf), near)
            highest = np.where(near > edges, np.nextafter(near, -np.inf), near)
            return lowest[:-1], highest[-1]
    edges = np.clip(edges.astype(np.float64), -(2.0**65), 2.0**65)
    top = min(_first_integer_at(math.nextafter(edges[-1], math.inf)) - 1, type.max)
    if type.bits < 64 or abs(edges).max() < 2**53:
        lowest = np.ceil(edges[:-1])
    else:
        lowest = np.array([_first_integer_at(edge) for edge in edges[:-1].tolist()], object)
    reachable = lowest[lowest <= top] if top >= type.min else lowest[:0]
    return np.maximum(reachable, type.min).astype(type.dtype), type(max(top, type.min))


def _first_integer_at(edge: float) -> int:
    """NumPy compares integers with edges as f64, and a large one may round up to an edge."""
    middle = (math.floor(math.nextafter(edge, -math.inf)) + math.ceil(edge)) // 2
    return middle if float(middle) >= edge else middle + 1


@device_class
class _Bins:
    def __init__(self, thresholds: Array, highest: Any, edges: npt.NDArray[Any]) -> None:
        self.thresholds, self.highest = thresholds, highest
        self.real = real = thresholds.dtype.scalar if thresholds.dtype.scalar.is_float else f32
        with np.errstate(all="ignore"):
            self.origin = real(edges[0])
            self.bins_per_unit = real((len(edges) - 1) / (np.float64(edges[-1]) - edges[0]))

    @func
    def count(self, element: Any, counts: Any) -> None:
        """The bin is guessed as if all were equal, and searched for only if that is wrong."""
        last = i32(len(self.thresholds)) - 1
        for x in numbers_in(element):
            if self.thresholds[0] <= x and x <= self.highest:
                guess = (self.real(x) - self.origin) * self.bins_per_unit
                bin = min(int(min(max(guess, 0), self.real(last))), last)
                is_under = x < self.thresholds[bin]
                if is_under | (bin < last) & (x >= self.thresholds[min(bin + 1, last)]):
                    bin = i32(count_up_to(self.thresholds, x) - 1)
                atomic_add(counts, bin, 1)


def _count(values: AnyArray, bins: _Bins, counts: Array) -> None:
    most = _MAX_AT_A_TIME // values.dtype.size
    count = (
        _count_by_workgroup
        if takes_tiles(values) and len(counts) <= _MAX_SHARED_BINS
        else _count_each
    )
    if counts.dtype is i32:
        return count(values, 0, len(values), bins, counts)
    for start in range(0, len(values), most):
        some = zeros(len(counts), i32, device=counts.device)
        count(values, start, min(start + most, len(values)), bins, some)
        _add_into(counts, some)


@kernel
def _count_each(values: AnyArray, start: int, stop: int, bins: _Bins, counts: Array) -> None:
    for i in range(start, stop):
        bins.count(values[i], counts)


@kernel
def _count_by_workgroup(
    values: AnyArray, start: int, stop: int, bins: _Bins, counts: Array
) -> None:
    for _ in range(ceil_div(stop - start, _GROUP_SHARE) * THREADS):
        own, first = shared(i32, _MAX_SHARED_BINS), start + group_id() * _GROUP_SHARE
        for i in range(first + thread_id(), min(first + _GROUP_SHARE, stop), THREADS):
            bins.count(values[i], own)
        barrier()
        for bin in range(thread_id(), len(counts), THREADS):
            if own[bin]:
                atomic_add(counts, bin, own[bin])


@kernel
def _add_into(totals: Array, more: Array) -> None:
    for k in range(len(totals)):
        totals[k] += more[k]
