"""A field's range, mean and spread."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, func, kernel, ndindex, select
from tack.algorithms.statistics import scale_for
from tack.arrays.reductions import numbers_in
from tack.dataset.amr.reductions import counted_once
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.reductions.display import Rows, as_html, as_text
from tack.dataset.reductions.locations import NOWHERE, Location, locations
from tack.dataset.reductions.ownership import counted_field, counted_places, needs_for_counting
from tack.dataset.reductions.totals import as_python, exact_sum
from tack.dataset.topology.places import Places
from tack.dataset.views.vectors import difference
from tack.lang.host_vectors import on_host
from tack.lang.types import ScalarType, f32, f64, i64
from tack.math import isnan
from tack.runtime.devices import backend_of


class _Summary(NamedTuple):
    n: Any
    min: Any
    max: Any
    mean: Any
    std: Any
    sum: Any
    nans: Any


class Statistics(_Summary):
    """A field's statistics: numbers, or for vectors and matrices tuples by component.

    It unpacks to the seven from `n` to `nans`.

    Attributes:
        n: How many values are not NaN. All statistics but `nans` are of those values alone.
        min: The lowest value, or NaN if there is none.
        max: The highest value, or NaN if there is none.
        mean: The mean, by the weights if there are any.
        std: The root of the mean squared deviation from the mean.
        sum: The sum, by the weights too. Without weights, the sum of integers is exact.
        nans: How many values are NaN.
        min_at: The position of the lowest value, or NaN if there is none.
        max_at: The position of the highest value, or NaN if there is none.
    """

    min_at: Any = on_host(NOWHERE.position)
    max_at: Any = on_host(NOWHERE.position)

    def _rows(self) -> Rows:
        names = "n", "min", "min_at", "max", "max_at", "mean", "std", "sum", "nans"
        return [(name, getattr(self, name)) for name in names]

    def __repr__(self) -> str:
        return as_text("Statistics", self._rows())

    def _repr_html_(self) -> str:
        return as_html("Statistics", self._rows())


@takes_expressions
def statistics(
    data: AnyDataSet,
    field: str | Field,
    *,
    where: str | Set | None = None,
    weights: str | Field | None = None,
) -> Statistics:
    """The count, range, mean, deviation and sum of a field's values, and where its extremes lie.

    Ghosts are left out, and a point that pieces share counts once. For one cutting, the result has
    the same bits on any number of ranks.

    Args:
        field: A field in any space, or its name.
        where: A set, or its name. A set of cells or faces also chooses the values at their points.
            A cell field has a value on each face: its boundary value, or that on the set's side.
        weights: A scalar field in the same space, such as the cells' measures, for the mean, the
            deviation and the sum. A value whose weight is NaN counts as NaN.

    Returns:
        A named tuple of Python numbers, or for vectors and matrices of tuples by component. `nans`
            counts the values that are NaN. `n`, `min`, `max`, `mean`, `std` and `sum` are of the
            others. The attributes `min_at` and `max_at` are the positions of the extremes: of
            several equal values, that of the first. A cell's value lies at its centroid.

    Raises:
        ValueError: The set holds none of the field's places, or the weights are in another space or
            negative.

    Examples:
        >>> import tack.dataset as td
        >>> cloud = td.point_cloud([[0, 0], [1, 0], [2, 0]], {"u": [1.0, float("nan"), 3.0]})
        >>> td.statistics(cloud, "u")
        Statistics
          n       2
          min     1
          min_at  (0, 0, 0)
          max     3
          max_at  (2, 0, 0)
          mean    2
          std     1
          sum     4
          nans    1
    """
    data, where, field, weights = counted_once(data, where, field, weights)
    pieces = map_all_pieces(_moments, data, field, where, weights, needs=needs_for_counting)
    if not pieces:
        return Statistics(0, math.nan, math.nan, math.nan, math.nan, 0.0, 0)
    shapes, moments = zip(*pieces, strict=True)
    components = [*zip(*moments, strict=True)]
    columns = np.array([*map(_combined, components)], object).T.reshape(-1, *shapes[0])
    result = Statistics(*map(as_python, columns))
    positions = np.array([*map(_extremes_at, components)]).swapaxes(0, 1)
    result.min_at, result.max_at = map(as_python, positions.reshape(2, *shapes[0], 3))
    return result


class _Moments(NamedTuple):
    """The moments of one component, in one piece."""

    n: int
    nans: int
    lowest: float
    highest: float
    weight: float
    sum: float
    mean: float
    std: float
    lowest_at: Location = NOWHERE
    highest_at: Location = NOWHERE


def _moments(
    data: DataSet, field: str | Field, where: str | Set | None, weights: str | Field | None
) -> tuple[tuple[int, ...], list[_Moments]]:
    """The shape of the values, and each component's moments.

    A first pass finds the mean roughly. A second sums the deviations from there, which keeps a
    small spread about a large mean, and scales them by a power of two to keep squares in range.
    Extreme weights are scaled so too, and integers deviate from an integer. The second pass also
    finds the first places that have the extremes.
    """
    source, factors = counted_field(data, field, where), None
    if weights is not None:
        factors = _checked_weights(counted_field(data, weights, where), source)
    wide = f64 if backend_of(data.device).supports_f64 else f32
    places, scalar = counted_places(data, source.space, where), source.values.dtype.scalar

    def operands(unit: float) -> tuple[Any, ...]:
        return source.values, None if factors is None else (factors, wide(unit)), places, wide

    size, lightest, *columns = _first_pass(*operands(unit := 1.0))
    if factors is not None and not all(2**-40 < weight < 2**40 for weight in columns[3]):
        unit = scale_for(np.nan_to_num(finite_range(factors)).max(), wide)
        size, lightest, *columns = _first_pass(*operands(unit))
    if lightest < 0:
        raise ValueError(f"weights must not be negative, but one is {lightest / unit}")
    rough, centres, scales = [], [], []
    for n, lowest, highest, weight, total, high, low in zip(*columns, strict=True):
        mean = total / weight if weight else math.nan
        is_exact = factors is None and not scalar.is_float
        total = (high << 32) + low if is_exact else total
        rough.append(_Moments(n, size - n, lowest, highest, weight, total, mean, math.nan))
        centre = mean if math.isfinite(mean) else 0
        if not scalar.is_float:
            centre = min(max(total // n if is_exact and n else round(centre), lowest), highest)
        centres.append(wide(centre) if scalar.is_float else scalar(centre))
        scales.append(wide(scale_for(max(abs(lowest), abs(highest)), wide)))
    lows, highs = (tuple(map(scalar, column)) for column in columns[1:3])
    *sums, first_lows, first_highs = _second_pass(
        *operands(unit), tuple(centres), tuple(scales), lows, highs
    )
    found = locations(data, source.space, [*map(int, first_lows), *map(int, first_highs)])
    moments = [
        each._replace(lowest_at=found[k], highest_at=found[len(rough) + k])
        for k, each in enumerate(map(_corrected, rough, centres, scales, *sums))
    ]
    if factors is not None:
        moments = [m._replace(weight=m.weight / unit, sum=m.sum / unit) for m in moments]
    return source.values.dtype.shape, moments


def _corrected(rough: _Moments, centre: Any, scale: Any, first: float, second: float) -> _Moments:
    """The moments, from the sums of the scaled deviations from a centre and of their squares."""
    if not (rough.weight and math.isfinite(rough.lowest) and math.isfinite(rough.highest)):
        return rough
    shift = first / rough.weight
    std = math.sqrt(max(second - first * shift, 0) / rough.weight)
    return rough._replace(mean=float(centre) + shift / float(scale), std=std / float(scale))


def _combined(pieces: Sequence[_Moments]) -> _Summary:
    """One component's statistics over all pieces, whose order does not change a bit."""
    lowest = min((piece.lowest for piece in pieces if piece.n), default=math.nan)
    highest = max((piece.highest for piece in pieces if piece.n), default=math.nan)
    sums = [piece.sum for piece in pieces]
    total = sum(sums) if isinstance(sums[0], int) else exact_sum(sums)
    weight = exact_sum(piece.weight for piece in pieces)
    shares = [(piece.weight / weight, piece) for piece in pieces if piece.weight]
    mean = exact_sum(share * piece.mean for share, piece in shares) if shares else math.nan
    # Each piece adds its own deviation, and the deviation of its mean.
    terms = (math.sqrt(share) * math.hypot(piece.std, piece.mean - mean) for share, piece in shares)
    std = math.hypot(*sorted(terms)) if math.isfinite(mean) else math.nan
    n, nans = sum(piece.n for piece in pieces), sum(piece.nans for piece in pieces)
    return _Summary(n, lowest, highest, mean, std, total, nans)


def _extremes_at(pieces: Sequence[_Moments]) -> tuple[Any, Any]:
    """The positions of one component's lowest and highest value over all pieces."""
    held = [piece for piece in pieces if piece.n] or pieces
    lowest = min(held, key=lambda piece: (piece.lowest, piece.lowest_at.global_id))
    highest = min(held, key=lambda piece: (-piece.highest, piece.highest_at.global_id))
    return lowest.lowest_at.position, highest.highest_at.position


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
    values: Array,
    weights: tuple[Array, float] | None,
    places: Places,
    index: tuple[int, int, int],
    wide: ScalarType,
) -> tuple[Any, Any, Any]:
    """A value as a vector, which of its components count, and their weights."""
    place, is_counted = places.at(*index), places.has(*index)
    numbers = numbers_in(values[place])
    weight = wide(1) if weights is None else wide(weights[0][place]) * weights[1]
    value = [numbers[k] for k in range(len(numbers))]
    counts: Any = [is_counted and not (isnan(x) or isnan(weight)) for x in value]
    return value, counts, select(counts != 0, weight, 0)


@kernel
def _first_pass(
    values: Array, weights: tuple[Array, float] | None, places: Places, wide: ScalarType
) -> Any:
    """Integers are also summed exactly, as their `high` and `low` 32 bits."""
    scalar, zeros = values.dtype.scalar, [0 for _ in range(values.dtype.size)]
    top, bottom = (math.inf, -math.inf) if scalar.is_float else (scalar.max, scalar.min)
    lowest, highest = scalar(zeros) + scalar(top), scalar(zeros) + scalar(bottom)
    size, lightest = i64(0), wide(0)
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
        if weights is not None:
            lightest = min(lightest, factors.min())
        if not scalar.is_float:
            value = select(counts != 0, value, scalar(0))
            high += i64(value >> 32) if scalar.bits == 64 else i64(zeros)
            low += i64(value & 0xFFFF_FFFF) if scalar.bits == 64 else i64(value)
    return size, lightest, n, lowest, highest, weight, total, high, low


@kernel
def _second_pass(
    values: Array,
    weights: tuple[Array, float] | None,
    places: Places,
    wide: ScalarType,
    centre: Any,
    scale: Any,
    lowest: Any,
    highest: Any,
) -> tuple[Any, Any, Any, Any]:
    first = second = wide([0 for _ in range(values.dtype.size)])
    end = i64(len(values))
    lowest_at = highest_at = i64([end for _ in range(values.dtype.size)])
    for k, j, i in ndindex(*places.shape):
        value, counts, factors = _sample(values, weights, places, (k, j, i), wide)
        if values.dtype.scalar.is_float:
            deviation = wide(value) - centre
        else:
            deviation = difference(value, [each for each in centre], wide)  # noqa: C416
        deviation = select(counts != 0, deviation * scale, 0)
        first += factors * deviation
        second += factors * deviation * deviation
        place = select(counts != 0, i64(places.at(k, j, i)), end)
        lowest_at = min(lowest_at, select(value == lowest, place, end))
        highest_at = min(highest_at, select(value == highest, place, end))
    return first, second, lowest_at, highest_at
