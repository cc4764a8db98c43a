"""How a field's values are spread."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack import algorithms
from tack.algorithms.selection import take
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import AnyDataSet, collective
from tack.dataset.core.operands import check_scalar
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.ops.reducing import counted, finite_range
from tack.dataset.pieces.wrapper import of_all


class Histogram(NamedTuple):
    counts: npt.NDArray[np.int64]
    edges: npt.NDArray[Any]


@collective
def histogram(
    data: AnyDataSet,
    field: str | Field,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    *,
    where: str | Set | None = None,
) -> Histogram:
    """How many of a scalar field's values are in each bin, by NumPy's rules and as NumPy arrays.

    Ghosts and values that are not finite are left out.

    Args:
        bins: How many there are, or their edges.
        range: What they span. By default, the values.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((4,))
    >>> line.fields["u"] = [0.0, 1.0, 1.5, 4.0]
    >>> td.histogram(line, "u", 2)
    Histogram(counts=array([3, 1]), edges=array([0., 2., 4.], dtype=float32))
    """
    if range is None and np.ndim(bins) == 0:
        ranges = np.array([(math.nan, math.nan), *of_all(_range, data, field, where)])
        lowest, highest = np.fmin.reduce(ranges[:, 0]), np.fmax.reduce(ranges[:, 1])
        range = (0.0, 1.0) if math.isnan(lowest) else (float(lowest), float(highest))
    pieces = of_all(_binned, data, field, where, bins, range) or [
        _on_host(np.empty(0), bins, range)
    ]
    return Histogram(
        np.sum([counts for counts, _ in pieces], axis=0, dtype=np.int64), pieces[0].edges
    )


def _values(data: DataSet, field: str | Field, where: str | Set | None) -> Any:
    source = check_scalar("histogram", data.fields.resolve(field), field)
    ids = counted(data, source.space, where)
    return source.values if ids is None else take(source.values, ids)


def _range(data: DataSet, field: str | Field, where: str | Set | None) -> Any:
    return finite_range(_values(data, field, where))[:, 0]


def _binned(data: DataSet, field: str | Field, where: Any, bins: Any, range: Any) -> Histogram:
    return _on_host(_values(data, field, where), bins, range)


def _on_host(values: Any, bins: Any, range: Any) -> Histogram:
    return Histogram(*(each.numpy() for each in algorithms.histogram(values, bins, range)))
