"""`Series`: datasets at rising times, each made when it is asked for."""

from __future__ import annotations

import bisect
import copy
import operator
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
import numpy.typing as npt

from tack.dataset.arguments.numbers import as_number
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.methods import SeriesMethods
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import rank_and_size, share
from tack.dataset.series.calendar import TIME_BOUNDS, dates_of
from tack.dataset.series.interpolation import between
from tack.dataset.series.progress import with_progress
from tack.dataset.series.sharing import SharedMesh, pieces_of, with_pieces
from tack.dataset.series.steps import Computed, Listed, Mapped, Steps


class Series(SeriesMethods):
    """Datasets at rising times. A step is read or computed when it is asked for, and is not kept.

    A series has `len`, indexing, slicing and iteration. Each step has its `metadata["time"]`. Steps
    whose cells are equal share one topology, so their fields combine, and their positions are
    read-only. `tack.io.open` gives the series of a file.

    Args:
        datasets: A dataset for each step, whole or in pieces. Or a function that gives one for a
            step's number. It may write each step over the last, since its arrays are copied.
        times: Each step's time. For a list, by default the datasets' own times, or 0, 1, 2 and on.
        comm: An mpi4py communicator, each of whose ranks can make every step by itself. Passes over
            the series then share the steps or the particles among the ranks, and are collective.
            Steps that are in pieces on several ranks need none.

    Raises:
        ValueError: The times do not rise, or are not one for each dataset.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((2,))
        >>> def step(k):
        ...     line.fields["u"] = [k, 10.0 * k]
        ...     return line
        >>> series = td.Series(step, [0.0, 0.5, 2.0])
        >>> series
        Series of 3 steps, from time 0 to 2
        >>> series.at(1.25).fields["u"].numpy().tolist()
        [1.5, 15.0]
    """

    def __init__(
        self,
        datasets: Iterable[AnyDataSet] | Callable[[int], AnyDataSet],
        times: npt.ArrayLike | None = None,
        *,
        comm: Any = None,
    ) -> None:
        if callable(datasets):
            if times is None:
                raise TypeError("a function of the step needs times, such as range(100)")
            self._hold(Computed(datasets), times, comm)
            return
        listed = _checked_datasets(datasets)
        self._hold(Listed(listed), _own_times(listed) if times is None else times, comm)
        if len(self) != len(listed):
            raise ValueError(f"there are {len(self):,} times for {len(listed):,} datasets")

    @classmethod
    def of_steps(cls, steps: Steps, times: npt.ArrayLike, comm: Any = None) -> Series:
        """A series whose steps come from any source."""
        series = cls.__new__(cls)
        series._hold(steps, times, comm)
        return series

    def _hold(self, steps: Steps, times: npt.ArrayLike, comm: Any) -> None:
        self._steps = _Adopted(steps, _checked_times(times), SharedMesh())
        self._numbers, self._comm = range(len(self._steps.times)), comm
        self._bracket: dict[int, Any] = {}

    @property
    def times(self) -> list[float]:
        """Each step's time."""
        return [self._steps.times[number] for number in self._numbers]

    @property
    def dates(self) -> list[Any]:
        """Each step's date: a `datetime`, or cftime's in a model's calendar. It reads one step.

        Raises:
            ValueError: The steps have no `metadata["time_units"]` such as "days since 2001-01-01".
        """
        dates = dates_of(self.times, check_step(self[0]).metadata) if len(self) else []
        if dates is None:
            raise ValueError('the steps have no time_units such as "days since 2001-01-01"')
        return dates

    @property
    def comm(self) -> Any:
        """The ranks that share the steps, or None. Steps in pieces have their own `comm`."""
        return self._comm

    @property
    def own_steps(self) -> Series:
        """This rank's run of the steps, for a loop of one's own. With no `comm`, all steps."""
        own = self._with(numbers=share(self._numbers, *rank_and_size(self._comm)))
        own._comm = None
        return own

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Series: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._with(numbers=self._numbers[index])
        if not hasattr(index, "__index__"):
            advice = ": for a time, use at(time)" if isinstance(index, float) else ""
            raise TypeError(f"a step's index is an integer, not {index!r}{advice}")
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no step {index}: the series has {len(self):,} steps")
        return self._steps.load(self._numbers[index])

    def __iter__(self) -> Iterator[Any]:
        for index in with_progress(range(len(self))):
            yield self.reading_on(index, 1)

    def reading_on(self, index: int, direction: int) -> Any:
        """A step, after starting to read the one that follows it in a direction."""
        following = index + direction
        then = self._numbers[following] if 0 <= following < len(self) else None
        return self._steps.load(self._numbers[index], then)

    def start_reading(self, index: int) -> None:
        """Start to read a step that will be asked for."""
        self._steps.start(self._numbers[index])

    def at(self, time: float) -> Any:
        """Interpolate between the two steps around a time.

        Floats and positions are linear in time. All else, such as integers and sets, is the nearer
        step's. If the two steps have different cells, the mesh is the nearer one's, and the other
        is probed on it.

        Raises:
            ValueError: The time is outside the series.
        """
        series = self.rising()
        time, times = series.within("time", time), series.times
        after = bisect.bisect_left(times, time)
        wanted = [after] if times[after] == time else [after - 1, after]
        # A film asks for many times between the same two steps.
        held = {k: self._bracket[k] for k in wanted if k in self._bracket}
        self._bracket = held
        for k in wanted:
            if k not in held:
                held[k] = check_step(series.reading_on(k, 1))
        if len(wanted) == 1:
            return _at_time(_copy_of(held[after]), time)
        weight = (time - times[after - 1]) / (times[after] - times[after - 1])
        near, far = wanted if weight <= 0.5 else wanted[::-1]
        blended = between(held[near], held[far], min(weight, 1 - weight))
        for each in (blended, *pieces_of(blended)):
            each.metadata.pop("TimeValue", None)
            each.metadata.pop(TIME_BOUNDS, None)
        return _at_time(blended, time)

    def map(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Series:
        """A series of `function(step, *args, **options)`, which is called when a step is asked for.

        The results may be anything, such as datasets, numbers or pictures.

        Examples:
            >>> import tack.dataset as td
            >>> series = td.Series([td.uniform_grid((n, 2)) for n in (2, 3, 4)])
            >>> list(series.map(td.integrate))
            [1.0, 2.0, 3.0]
        """
        if not callable(function):
            raise TypeError(f"map takes a function of a step, not {type(function).__name__}")
        mapped = Mapped(self._steps, lambda step: function(step, *args, **options))
        return self._with(_Adopted(mapped, self._steps.times, SharedMesh()))

    def narrowed(self, fields: Collection[str]) -> Series:
        """The same series, which need not read any fields but these."""
        return self._with(self._steps.narrowed(fields))

    def rising(self) -> Series:
        """The steps in the order of their times, which a slice may have reversed."""
        return self[::-1] if self._numbers.step < 0 else self

    def within(self, name: str, time: float) -> float:
        """A time, checked to be within the series. One that misses a step's by rounding is that."""
        time, times = as_number(name, time), np.array(self.times)
        if not len(times):
            raise ValueError("the series has no steps")
        nearest = times[np.argmin(abs(times - time))]
        # Many files keep their times as f32.
        slack = min(_ROUNDING * abs(nearest), 1e-3 * abs(np.diff(times)).min(initial=np.inf))
        if abs(nearest - time) <= slack:
            return float(nearest)
        if not times.min() <= time <= times.max():
            raise ValueError(
                f"{name} is {time:.15g}, but the series runs from {times.min():.15g} "
                f"to {times.max():.15g}"
            )
        return time

    def __repr__(self) -> str:
        times = self.times
        if len(times) < 2:
            return f"Series of 1 step, at time {times[0]:g}" if times else "Series of no steps"
        return f"Series of {len(times):,} steps, from time {times[0]:g} to {times[-1]:g}"

    def _with(self, steps: _Adopted | None = None, numbers: Any = None) -> Series:
        other = copy.copy(self)
        other._steps, other._bracket = steps or self._steps, {}
        other._numbers = self._numbers if numbers is None else numbers
        return other


_ROUNDING = 2.0**-23


class _Adopted(Steps):
    """Another source's steps, with their times, on shared meshes."""

    def __init__(self, source: Steps, times: list[float], mesh: SharedMesh) -> None:
        self._source, self.times, self._mesh = source, times, mesh

    def load(self, step: int, then: int | None = None) -> Any:
        given = self._source.load(step, then)
        if not isinstance(given, DataSet | PartitionedDataSet):
            return given
        return _at_time(self._mesh.adopt(given), self.times[step])

    def start(self, step: int) -> None:
        self._source.start(step)

    def narrowed(self, fields: Collection[str]) -> _Adopted:
        return _Adopted(self._source.narrowed(fields), self.times, self._mesh)


def _copy_of(data: AnyDataSet) -> Any:
    return with_pieces(data, [*map(copy.copy, pieces_of(data))])


def _at_time(data: AnyDataSet, time: float) -> AnyDataSet:
    for each in (data, *pieces_of(data)):
        each.metadata["time"] = time
    return data


def check_series(series: object) -> None:
    if isinstance(series, DataSet | PartitionedDataSet | str | os.PathLike):
        raise TypeError(
            f"series must be a Series, not {type(series).__name__}: use tack.io.open(path) for "
            "all of a file's steps, or td.Series(datasets, times)"
        )
    if not isinstance(series, Series):
        raise TypeError(f"series must be a Series, not {type(series).__name__}")
    if not len(series):
        raise ValueError("the series has no steps")


def check_step(step: Any) -> AnyDataSet:
    if not isinstance(step, DataSet | PartitionedDataSet):
        raise TypeError(f"the steps of the series must be datasets, not {type(step).__name__}")
    return step


def _checked_datasets(given: Any) -> list[AnyDataSet]:
    if isinstance(given, str | os.PathLike):
        raise TypeError("Series takes datasets: for files, use tack.io.open(path)")
    if isinstance(given, DataSet | PartitionedDataSet):
        raise TypeError("Series takes a list with a dataset for each step, not one dataset")
    return [*map(check_step, given)]


def _own_times(datasets: Sequence[AnyDataSet]) -> list[float] | range:
    times = [data.metadata.get("time") for data in datasets]
    are_given = None not in times and (len(times) == 1 or len({*times}) > 1)
    return times if are_given else range(len(times))  # type: ignore[return-value]


def _checked_times(given: npt.ArrayLike) -> list[float]:
    try:
        times = np.asarray(given, float)
    except (TypeError, ValueError):
        times = np.empty((0, 0))
    if times.ndim != 1 or not np.isfinite(times).all():
        raise ValueError(f"times must be a finite number for each step, not {given!r}")
    for step in np.flatnonzero(np.diff(times) <= 0)[:1]:
        raise ValueError(
            f"times must rise, but step {step} is at {times[step]:.15g} "
            f"and step {step + 1} at {times[step + 1]:.15g}"
        )
    return times.tolist()  # type: ignore[no-any-return]
