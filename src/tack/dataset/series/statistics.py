"""A field's mean, spread and extremes in time, at each place."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tack import Array, concat, empty, full, func, kernel, select
from tack.algorithms import sort, unique
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields.boundary_values import BoundaryValues, on_faces, with_nan
from tack.dataset.fields.field import Field, widest_float
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.messages import moved_to
from tack.dataset.ranks import allgather, rank_and_size, share, together
from tack.dataset.series.calendar import TIME_BOUNDS, interval_of
from tack.dataset.series.equality import are_equal
from tack.dataset.series.passes import check_text, fields_in, visit
from tack.dataset.series.resampling import carried
from tack.dataset.series.series import Series, check_series, check_step
from tack.dataset.series.sharing import pieces_of, with_pieces
from tack.lang.types import shaped
from tack.math import isinf, isnan, sqrt


def time_statistics(
    series: Series, field: str, *, skip_nan: bool = False, weights: str = "time"
) -> Any:
    """Summarize a field over time, at each of its points or cells, in one pass.

    A step that stands for an interval, as a monthly mean or a scan's frame does, is weighted by the
    length of its `metadata["time_bounds"]`. Instants are weighted by the trapezoid rule. Vectors
    and matrices are summarized by component. On a moving mesh the values follow the nodes. A step
    with other cells than the first is probed on the first one's mesh, and is NaN where it has none.

    Args:
        series: The steps. Slice it to leave out a start-up.
        field: A field's name, or an expression such as `"mag(U)"`.
        skip_nan: Whether to leave out the steps in which a value is NaN. By default, that makes
            all its results NaN.
        weights: "time" for those weights, or "equal" to count each step once.

    Returns:
        The first step's mesh and sets, with the fields `mean`, `std`, `min`, `max`, `time_of_min`
            and `time_of_max`. `std` is the root of the mean squared deviation. An extreme that
            comes several times has the first of its times.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((2,))
        >>> steps = [td.DataSet(line.topology, line.geometry, {"u": [u, 1.0]}) for u in (0, 4, 2)]
        >>> summary = td.time_statistics(td.Series(steps, [0, 1, 4]), "u").fields
        >>> summary["mean"].numpy().tolist(), summary["time_of_max"].numpy().tolist()
        ([2.75, 1.0], [1.0, 0.0])
    """
    check_series(series)
    series, text = series.rising(), check_text(field)
    one_of("weights", weights, ("time", "equal"))
    times, comm = series.times, series.comm
    gaps = np.diff(times, prepend=times[0], append=times[-1])

    def weight_of(index: int, step: AnyDataSet) -> float:
        if weights == "equal" or len(times) == 1:
            return 1 / len(times)
        start, end = interval_of(step.metadata) or (-gaps[index] / 2, gaps[index + 1] / 2)
        return float(end - start) / (times[-1] - times[0])

    own: Any = share(range(len(series)), *rank_and_size(comm))
    with together(comm):
        summary = None if 0 in own else _Summary(check_step(series[0]), text)
        for index, step in zip(own, visit(series, own, [text]), strict=True):
            summary = summary or _Summary(step, text)
            summary.add(step, text, times[index], weight_of(index, step), skip_nan)
        assert summary
        if comm is not None:
            summary.combine(comm)
        return summary.as_dataset()


class _Moments(NamedTuple):
    """What some steps come to. The mean and the squares are updated by West's method (1979).

    Attributes:
        weight: The sum of the steps' weights, or NaN once one was.
        squares: The weighted sum of the squared deviations from the mean.
    """

    weight: Any
    mean: Any
    squares: Any
    min: Any
    max: Any
    time_of_min: Any
    time_of_max: Any

    @staticmethod
    def of_none(like: AnyArray) -> _Moments:
        own, device = with_nan(like.dtype, like.device), like.device
        wide = shaped(own.shape, widest_float(device))
        starts = [(0, wide)] * 3 + [(math.nan, own)] * 2 + [(math.nan, wide)] * 2
        return _Moments(*(full(len(like), value, type, device=device) for value, type in starts))


class _FieldMoments:
    """The moments of a field in one piece, and those on the faces that have had boundary values.

    In a step in which such a face has none, it has its cell's value.
    """

    def __init__(self, like: Field) -> None:
        self.space, self.inner = like.space, _Moments.of_none(like.values)
        self.units = like.units
        self.faces: Array | None = None
        self.outer: _Moments | None = None

    def add_step(self, field: Field, time: float, weight: float, skip_nan: bool) -> None:
        boundary = field.sparse_boundary
        self.units = self.units if field.units == self.units else ""
        self._include(None if boundary is None else boundary.faces)
        _add_step(self.inner, field.values, time, weight, skip_nan)
        if self.faces is not None:
            values = on_faces(field.values, boundary, self.space.topology.faces, self.faces)
            _add_step(self.outer, values, time, weight, skip_nan)

    def add_moments(self, inner: _Moments, faces: Array | None, outer: _Moments | None) -> None:
        self._include(faces)
        _add_moments(self.inner, inner)
        if self.faces is not None:
            _add_moments(self.outer, self._on(self.faces, inner, faces, outer))

    def fields(self) -> dict[str, Field]:
        outer = {} if self.outer is None else _results(self.outer)
        return {
            name: Field(
                self.space,
                values,
                boundary=self._boundary(self.faces, outer.get(name)),
                units="" if name.startswith("time") else self.units,
            )
            for name, values in _results(self.inner).items()
        }

    def _include(self, faces: Array | None) -> None:
        if faces is None or are_equal(faces, self.faces):
            return
        every = faces if self.faces is None else unique(sort(concat([self.faces, faces])))[0]
        self.faces, self.outer = every, self._on(every, self.inner, self.faces, self.outer)

    def _on(self, ids: Array, inner: _Moments, faces: Array | None, outer: Any) -> _Moments:
        """Moments on these faces: a face's own if it has any, and otherwise its cell's."""
        pairs = zip(inner, outer or [None] * len(inner), strict=True)
        numbered = self.space.topology.faces
        return _Moments(
            *(on_faces(a, self._boundary(faces, b), numbered, ids).copy() for a, b in pairs)
        )

    def _boundary(self, faces: Any, values: Array | None) -> BoundaryValues | None:
        if values is None:
            return None
        return BoundaryValues(faces, values, self.space.topology.num_faces)


class _Summary:
    """The moments in each of this rank's pieces of the first step."""

    def __init__(self, first: AnyDataSet, text: str) -> None:
        self._mesh = with_pieces(first, [p.with_members({}, p.sets) for p in pieces_of(first)])
        self._like = fields_in(first, text)
        self._moments = [*map(_FieldMoments, self._like)]

    def add(self, step: AnyDataSet, text: str, time: float, weight: float, skip_nan: bool) -> None:
        fields = carried(step, fields_in(step, text), self._mesh, self._like)
        for field, moments in zip(fields, self._moments, strict=True):
            moments.add_step(field, time, weight, skip_nan)

    def combine(self, comm: Any) -> None:
        """Add up the ranks' steps, one rank at a time, so that all get the same bits."""
        own = [(each.inner, each.faces, each.outer) for each in self._moments]
        (rank, size), self._moments = rank_and_size(comm), [*map(_FieldMoments, self._like)]
        for sender in range(size):
            (theirs,) = allgather(comm, [moved_to(own, "cpu")] if rank == sender else [])
            for moments, other in zip(self._moments, theirs, strict=True):
                moments.add_moments(*moved_to(other, moments.space.topology.device))

    def as_dataset(self) -> AnyDataSet:
        for piece, moments in zip(pieces_of(self._mesh), self._moments, strict=True):
            piece.fields.update(moments.fields())
        for each in (self._mesh, *pieces_of(self._mesh)):
            each.metadata.pop("time", None)
            each.metadata.pop(TIME_BOUNDS, None)
        return self._mesh  # type: ignore[no-any-return]


def _results(moments: _Moments) -> dict[str, Array]:
    low = moments.min
    mean, std = (empty(len(low), low.dtype, device=low.device) for _ in range(2))
    _finish(moments, mean, std)
    return {"mean": mean, "std": std} | dict(zip(moments._fields[3:], moments[3:], strict=True))


@func
def _add(total: _Moments, i: int, later: _Moments) -> None:
    weight, change = total.weight[i] + later.weight, later.mean - total.mean[i]
    share, counts = later.weight / weight, later.weight > 0
    total.squares[i] += select(counts, later.squares + change * change * total.weight[i] * share, 0)
    step = select(isinf(total.mean[i]), later.mean, share * change)
    total.mean[i] += select(counts, step, 0)
    is_first = total.weight[i] == 0
    is_lower = counts & (is_first | (later.min < total.min[i]))
    is_higher = counts & (is_first | (later.max > total.max[i]))
    total.min[i] = select(is_lower, later.min, total.min[i])
    total.max[i] = select(is_higher, later.max, total.max[i])
    total.time_of_min[i] = select(is_lower, later.time_of_min, total.time_of_min[i])
    total.time_of_max[i] = select(is_higher, later.time_of_max, total.time_of_max[i])
    total.weight[i] = weight


@kernel
def _add_step(total: _Moments, values: AnyArray, time: float, weight: float, skips: bool) -> None:
    wide = total.mean.dtype
    for i in range(len(values)):
        value, when = total.min.dtype.scalar(values[i]), wide(time)
        its_weight = select(isnan(value), wide(0.0 if skips else math.nan), wide(weight))
        _add(total, i, _Moments(its_weight, wide.scalar(value), wide(0), value, value, when, when))


@kernel
def _add_moments(total: _Moments, later: _Moments) -> None:
    for i in range(len(total.mean)):
        _add(total, i, _Moments(*(column[i] for column in later)))


@kernel
def _finish(total: _Moments, mean: Array, std: Array) -> None:
    for i in range(len(mean)):
        is_known = total.weight[i] > 0
        mean[i] = select(is_known, total.mean[i], math.nan)
        std[i] = select(is_known, sqrt(total.squares[i] / total.weight[i]), math.nan)
        for column in total[3:]:
            column[i] = select(is_known, column[i], math.nan)
