"""Particles that the seeds release again and again: as lines of dye, or as clouds in time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tack import Array, array, empty, func, kernel
from tack.algorithms import argsort
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, append, reserve, scatter
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.locate.sampling import add_result
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import together
from tack.dataset.series.series import Series
from tack.dataset.series.steps import Steps
from tack.dataset.series.transport import Transport, named, reported
from tack.dataset.sources.grids import point_cloud
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.tracing.observations import Observations
from tack.dataset.tracing.particles import chosen
from tack.dataset.tracing.polylines import polylines
from tack.dataset.tracing.status import StreamStatus
from tack.dataset.tracing.swarm import Swarm
from tack.lang.types import i64


def streaklines(
    series: Series, field: str, seeds: Any, *, releases: Any = 200, **options: Any
) -> DataSet:
    """Join the particles that each seed has released over time, as dye in a flow would show them.

    Args:
        series: The flow's steps.
        field: The velocity's name, or an expression.
        seeds: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to start at its points.
        releases: How many particles each seed releases, evenly from `start` to `end`. Or the times
            at which it does.
        **options: Those of `pathlines`. The lines are those at the time `end`.

    Returns:
        Polylines that run from the seeds outward. Particles that have left the mesh are left out,
            and a line is broken there. The points have the fields, their `age`, and the entries of
            the state. The cell field `seed` is the index of a line's seed.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((9, 2))
        >>> box.fields["U"] = [[2.0, 0.0]] * 18
        >>> dye = td.streaklines(td.Series([box, box], [0, 3]), "U", [[1, 0.5]], releases=4)
        >>> dye.positions()[:, 0].round(4).tolist(), dye.fields["age"].numpy().tolist()
        ([1.0, 3.0, 5.0, 7.0], [0.0, 1.0, 2.0, 3.0])
    """
    transport = Transport("streaklines", series, field, seeds, options)
    times = transport.checked_times("releases", releases)
    with together(series.comm):
        (swarm,) = transport.run([transport.end], times)
        ends = reported(swarm.ends())
    present = chosen(ends, flagged(Equals(ends.results["status"], int(StreamStatus.OUT_OF_TIME))))
    keys = empty(len(present.numbers), i64, device=present.numbers.device)
    _find_keys(present.numbers, transport.num_seeds, len(times), keys)
    order = argsort(keys)
    offsets, ids = scatter(_join, len(keys) + 1, (i64, i64), take(keys, order), order)
    points = _aged(chosen(present, ids), transport.num_seeds, times)
    owners = take(points.results.pop("seed"), offsets[:-1])
    lines = points.add_to(polylines(offsets, points.positions), swarm.units)
    add_result(lines, "seed", Field(Constant(lines), owners))
    named(lines, swarm).metadata["time"] = transport.end
    return lines


def particles(
    series: Series, field: str, seeds: Any, *, times: Any = None, releases: Any = 1, **options: Any
) -> Series:
    """Follow particles as a series of point clouds, such as for a film.

    The series is lazy. Going through it in order is one pass, and going back starts anew. With
    several ranks, each cloud is in pieces, one on each rank.

    Args:
        series: The flow's steps.
        field: The velocity's name, or an expression.
        seeds: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to start at its points.
        times: How many clouds there are, evenly from `start` to `end`, or their times. By default,
            one for each step of the flow.
        releases: How many particles each seed releases, in the same way, or when it does.
        **options: Those of `pathlines`.

    Returns:
        A series of the particles that are in the mesh at each time. They have the fields, their
            `age`, the index of their `seed`, and the entries of the state.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((9, 2))
        >>> box.fields["U"] = [[2.0, 0.0]] * 18
        >>> clouds = td.particles(td.Series([box, box], [0, 3]), "U", [[1, 0], [5, 0]], times=3)
        >>> [cloud.positions()[:, 0].round(4).tolist() for cloud in clouds]
        [[1.0, 5.0], [4.0, 8.0], [7.0]]
    """
    transport = Transport("particles", series, field, seeds, options)
    stops = transport.checked_times("times", times)
    clouds = _Clouds(transport, stops, transport.checked_times("releases", releases))
    is_forward = transport.start <= transport.end
    return Series.of_steps(clouds, sorted(stops))[:: 1 if is_forward else -1]


class _Clouds(Steps):
    def __init__(self, transport: Transport, stops: list[float], releases: list[float]) -> None:
        self._transport, self._stops, self._releases = transport, stops, releases
        self._run: Iterator[Swarm] | None = None
        self._passed = 0

    def load(self, step: int, then: int | None = None) -> Any:
        transport, stops = self._transport, self._stops
        wanted = step if transport.start <= transport.end else len(stops) - 1 - step
        # A run that fails is over, so it is kept only once it has come to the step.
        run, self._run = self._run, None
        is_new = run is None or wanted < self._passed - 1
        if run is None or is_new:
            run, self._passed = transport.run(stops, self._releases), 0
        with together(transport.series.comm):
            while self._passed <= wanted:
                self._swarm, self._passed = next(run), self._passed + 1
            if is_new or wanted == len(stops) - 1:
                reported(self._swarm.ends())
            present = _aged(self._swarm.own_present(), transport.num_seeds, self._releases)
        self._run, cloud = (
            run,
            named(present.add_to(point_cloud(present.positions), self._swarm.units), self._swarm),
        )
        cloud.global_ids.points = cloud.global_ids.cells = present.numbers
        return cloud if self._swarm.comm is None else PartitionedDataSet([cloud], self._swarm.comm)


def _aged(present: Observations, num_seeds: int, releases: Sequence[float]) -> Observations:
    """The particles with their `age` and `seed`, in place of the time and status that all share."""
    results = dict(present.results)
    del results["status"]
    now = results.pop("time")
    ages, seeds = (empty(len(now), type, device=now.device) for type in (now.dtype, i64))
    _find_ages(
        present.numbers, num_seeds, array(releases, now.dtype, device=now.device), now, ages, seeds
    )
    return present._replace(results=results | {"age": ages, "seed": seeds})


@kernel(lanes=1)
def _find_ages(
    numbers: Array, num_seeds: int, releases: Array, now: Array, ages: Array, seeds: Array
) -> None:
    for i in range(len(numbers)):
        turn, seeds[i] = divmod(numbers[i], num_seeds)
        ages[i] = abs(now[i] - releases[turn])


@kernel(lanes=1)
def _find_keys(numbers: Array, num_seeds: int, count: int, keys: Array) -> None:
    """Keys rise by seed and then by age. Only neighbours on a line differ by 1."""
    for i in range(len(keys)):
        turn, seed = divmod(numbers[i], num_seeds)
        keys[i] = seed * (count + 1) + count - turn


@func
def _join(i: int, keys: Array, order: Array, offsets: Stream, ids: Stream) -> None:
    """Start a line at each gap. A lone particle comes twice, and the last item ends the rows."""
    is_first = i in (0, len(keys)) or keys[i] != keys[i - 1] + 1
    if is_first:
        append(offsets, reserve(ids, 0))
    if i < len(keys):
        append(ids, order[i])
        if is_first and (i + 1 == len(keys) or keys[i + 1] != keys[i] + 1):
            append(ids, order[i])
