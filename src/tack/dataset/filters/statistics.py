"""A field's range, mean and spread."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tack.arrays.array import Array
from tack.arrays.reductions import numbers_in
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.windows import Places
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.ops.reducing import added, counted_places, plain
from tack.dataset.pieces.wrapper import of_all
from tack.lang.decorators import func
from tack.lang.intrinsics import ndindex, select
from tack.lang.math import isnan
from tack.lang.types import ScalarType, f32, f64, i64
from tack.runtime.devices import backend_of
from tack.runtime.kernel import kernel


class Statistics(NamedTuple):
    """Each is a number, or for vectors and matrices tuples with one for each component.

    Attributes:
        n: How many values are not NaN. All but `nans` are of those alone.
    """

    n: Any
    min: Any
    max: Any
    mean: Any
    std: Any
    sum: Any
    nans: Any


class _Moments(NamedTuple):
    """One piece's, by component."""

    n: Any
    nans: Any
    lowest: Any
    highest: Any
    weight: Any
    sum: Any
    mean: Any
    std: Any


def statistics(
    data: AnyDataSet,
    field: str | Field,
    *,
    where: str | Set | None = None,
    weights: str | Field | None = None,
) -> Statistics:
    """The count, range, mean, standard deviation and sum of a field's values, without ghosts.

    Args:
        where: A set. One of cells or faces also chooses the values at their points.
        weights: A scalar field in the same space, such as the cells' measures, for the mean, the
            deviation and the sum. A value whose weight is NaN counts as NaN.

    >>> import tack.dataset as td
    >>> cloud = td.point_cloud([[0, 0], [1, 0], [2, 0]], {"u": [1.0, float("nan"), 3.0]})
    >>> td.statistics(cloud, "u")
    Statistics(n=2, min=1.0, max=3.0, mean=2.0, std=1.0, sum=4.0, nans=1)
    """
    pieces = of_all(_moments, data, field, where, weights)
    if not pieces:
        return Statistics(0, math.nan, math.nan, math.nan, math.nan, 0.0, 0)
    n, nans, lowest, highest, weight, sums, means, stds = map(np.array, zip(*pieces, strict=True))
    count, total_weight, has_any = n.sum(axis=0), added(weight), n > 0
    with np.errstate(all="ignore"):
        shares = weight / total_weight
        mean = added(np.where(weight != 0, shares * means, 0)) + 0 * shares[0]
        # Each piece adds its own deviation, and that of its mean.
        parts = np.where(weight != 0, np.sqrt(shares) * np.hypot(stds, means - mean), 0)
        std = np.hypot.reduce(np.sort(parts, axis=0), axis=0) + 0 * shares[0]
    least = np.min(lowest, axis=0, where=has_any, initial=math.inf)
    most = np.max(highest, axis=0, where=has_any, initial=-math.inf)
    least, most = (np.where(count > 0, np.asarray(x, object), math.nan) for x in (least, most))
    total = sums.sum(axis=0) if sums.dtype == object else added(sums)
    return Statistics(*map(plain, (count, least, most, mean, std, total, nans.sum(axis=0))))


def _moments(
    data: DataSet, field: str | Field, where: str | Set | None, weights: str | Field | None
) -> _Moments:
    source = data.fields.resolve(field)
    values, places, shape = (
        source.values,
        counted_places(data, source.space, where),
        source.values.dtype.shape,
    )
    factors = None if weights is None else _checked_weights(data.fields.resolve(weights), source)
    wide = f64 if backend_of(data.device).supports_f64 else f32
    size, n, lowest, highest, weight, total, high, low = (
        np.array(each, object) for each in _first_pass(values, factors, places, wide)
    )
    weight, total, nans = weight.astype(float), total.astype(float), size - n
    is_exact = factors is None and not values.dtype.scalar.is_float
    with np.errstate(all="ignore"):
        centre = np.nan_to_num(total / weight)
        # A power of two keeps the squares in range.
        size = np.maximum(abs(lowest.astype(float)), abs(highest.astype(float)))
        most = math.frexp(wide.max)[1] - 2
        scale = 2.0 ** -np.clip(np.frexp(size)[1], -most, most)
        as_wide = [tuple(map(wide, each)) for each in (centre, scale)]
        first, second = np.array(_second_pass(values, factors, places, wide, *as_wide), float)
        # What is left of the first moment corrects for the rounding of the centre.
        mean = np.array(as_wide[0], float) + first / weight / scale
        std = np.sqrt(np.maximum(second - first * first / weight, 0) / weight) / scale
    mean = np.where(np.isfinite(total), mean, total)
    columns = n.astype(int), nans.astype(int), lowest, highest, weight
    columns += ((high << 32) + low if is_exact else total, mean, std)  # type: ignore[assignment]
    return _Moments(*(np.reshape(column, shape) for column in columns))


def _checked_weights(weights: Field, field: Field) -> Any:
    if (
        weights.values.dtype.shape
        or weights.space.size != field.space.size
        or weights.space.entities != field.space.entities
    ):
        raise ValueError(f"weights must be numbers on {field.space.entities}, not {weights!r}")
    return weights.values


@func
def _sample(
    values: Array, weights: Any, places: Places, index: Any, wide: ScalarType
) -> tuple[Any, Any, Any]:
    """A value as a vector, which of its components count, and their weights."""
    place, is_counted = places.at(*index), places.has(*index)
    numbers, weight = numbers_in(values[place]), wide(1 if weights is None else weights[place])
    value = [numbers[k] for k in range(len(numbers))]
    counts: Any = [is_counted and not (isnan(x) or isnan(weight)) for x in value]
    return value, counts, select(counts != 0, weight, 0)


@kernel
def _first_pass(values: Array, weights: Any, places: Places, wide: ScalarType) -> Any:
    scalar, zeros = values.dtype.scalar, [0 for _ in range(values.dtype.size)]
    top, bottom = (math.inf, -math.inf) if scalar.is_float else (scalar.max, scalar.min)
    lowest, highest = scalar(zeros) + scalar(top), scalar(zeros) + scalar(bottom)
    size = i64(0)
    n = high = low = i64(zeros)
    weight = total = wide(zeros)
    for k, j, i in ndindex(*places.shape):
        value, counts, factors = _sample(values, weights, places, (k, j, i), wide)
        size += places.has(k, j, i)
        n += counts
        lowest = min(lowest, select(counts != 0, value, scalar(top)))
        highest = max(highest, select(counts != 0, value, scalar(bottom)))
        weight += factors
        total += select(counts != 0, factors * wide(value), 0)
        if not scalar.is_float:
            value = select(counts != 0, value, scalar(0))
            high += i64(value >> 32) if scalar.bits == 64 else i64(zeros)
            low += i64(value & 0xFFFF_FFFF) if scalar.bits == 64 else i64(value)
    return size, n, lowest, highest, weight, total, high, low


@kernel
def _second_pass(
    values: Array, weights: Any, places: Places, wide: ScalarType, centre: Any, scale: Any
) -> tuple[Any, Any]:
    first = second = wide([0 for _ in range(values.dtype.size)])
    for k, j, i in ndindex(*places.shape):
        value, counts, factors = _sample(values, weights, places, (k, j, i), wide)
        deviation = select(counts != 0, (wide(value) - centre) * scale, 0)
        first += factors * deviation
        second += factors * deviation * deviation
    return first, second
