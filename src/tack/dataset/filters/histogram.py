"""How a field's values are spread."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack import algorithms
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.amr.reductions import counted_once
from tack.dataset.arguments.fields import check_scalar
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.reductions.display import as_html
from tack.dataset.reductions.ownership import counted_field, counted_ids, needs_for_counting


class Histogram(NamedTuple):
    counts: npt.NDArray[np.int64]
    edges: npt.NDArray[Any]

    def _repr_html_(self) -> str:
        bins = zip(self.edges, self.edges[1:], self.counts.tolist(), strict=False)
        return as_html("Histogram", [(f"{low:.7g} to {high:.7g}", n) for low, high, n in bins])


@takes_expressions
def histogram(
    data: AnyDataSet,
    field: str | Field,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    *,
    where: str | Set | None = None,
) -> Histogram:
    """Count a scalar field's values in bins, by NumPy's rules.

    Ghosts and values that are not finite are left out. Pieces give one histogram, on every rank.

    Args:
        field: A scalar field in any space, or its name.
        bins: How many equal bins there are, or else their rising edges.
        range: The outer edges of equal bins. By default, the lowest and the highest value.
        where: A set or its name, which chooses the values as in `statistics`.

    Returns:
        A named tuple of two NumPy arrays, `counts` and `edges`.

    Raises:
        ValueError: The field is not scalar, or `bins` or `range` is not valid.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((4,))
        >>> line.fields["u"] = [0.0, 1.0, 1.5, 4.0]
        >>> td.histogram(line, "u", 2)
        Histogram(counts=array([3, 1]), edges=array([0., 2., 4.]))
    """
    data, where, field = counted_once(data, where, field)
    if range is None and np.ndim(bins) == 0:
        found = map_all_pieces(_range, data, field, where, needs=needs_for_counting)
        ranges = np.array([(math.nan, math.nan), *found])
        lowest, highest = np.fmin.reduce(ranges[:, 0]), np.fmax.reduce(ranges[:, 1])
        range = (0.0, 1.0) if math.isnan(lowest) else (float(lowest), float(highest))
    pieces = map_all_pieces(_binned, data, field, where, bins, range, needs=needs_for_counting)
    counts, edges = zip(*pieces or [_host_histogram(np.empty(0), bins, range)], strict=True)
    return Histogram(np.sum(counts, axis=0, dtype=np.int64), edges[0])


def _values(data: DataSet, field: str | Field, where: str | Set | None) -> AnyArray:
    source = check_scalar("histogram", counted_field(data, field, where), field)
    ids = counted_ids(data, source.space, where)
    return source.values if ids is None else take(source.values, ids)


def _range(data: DataSet, field: str | Field, where: str | Set | None) -> Any:
    return finite_range(_values(data, field, where))[:, 0]


def _binned(
    data: DataSet,
    field: str | Field,
    where: str | Set | None,
    bins: Any,
    range: tuple[float, float] | None,
) -> Histogram:
    return _host_histogram(_values(data, field, where), bins, range)


def _host_histogram(values: Any, bins: Any, range: tuple[float, float] | None) -> Histogram:
    counts, edges = (each.numpy() for each in algorithms.histogram(values, bins, range))
    if not isinstance(values, np.ndarray) and not values.dtype.is_float:
        # A device with no f64 counts integers exactly, but gives the edges as f32.
        edges = np.histogram_bin_edges([], bins, range).astype(float)
    return Histogram(counts, edges)
