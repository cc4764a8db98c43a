"""Carrying particles through a series, interval by interval."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tack import array
from tack.dataset.arguments.numbers import count_in, positive
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import nearest
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.series.intervals import intervals, steps_around
from tack.dataset.series.passes import PairedPass, at_step, check_text
from tack.dataset.series.series import Series, check_series
from tack.dataset.series.sharing import SharedMesh
from tack.dataset.series.state import State
from tack.dataset.topology.masks import Equals
from tack.dataset.tracing.controls import Unsteady
from tack.dataset.tracing.inputs import Inputs, checked_step_size
from tack.dataset.tracing.methods import method_named
from tack.dataset.tracing.observations import Observations, Observer
from tack.dataset.tracing.status import StreamStatus
from tack.dataset.tracing.swarm import Swarm
from tack.dataset.views.vectors import rounding_of
from tack.notices import warn

_STABLE = 1e-3
"""Even a step of a given size must not have this much error in the state, or drag would blow up."""


@dataclass
class Options:
    """The options of `pathlines`."""

    start: float | None = None
    end: float | None = None
    step_size: float | None = None
    steps: int = 100_000
    integrator: str = "rk4"
    tolerance: float = 1e-4
    physics: Callable[..., Any] | None = None
    state: Mapping[str, Any] | None = None
    random_seed: int = 0
    fields: Iterable[str] | None = None


OPTIONS = [*Options.__annotations__]


class Transport:
    """One call's particles in a series. The options are checked at once, and the data in `run`.

    Attributes:
        start, end: The times at which the particles start and end.
        num_seeds: Known once `run` has started. A particle's number is its seed's, plus so many
            for each earlier release.
    """

    def __init__(self, user: str, series: Series, field: str, seeds: Any, options: Any) -> None:
        check_series(series)
        for name in options.keys() - OPTIONS:
            advice = ": to go back in time, give an end before the start" * (name == "direction")
            raise TypeError(f"{user} has no option {name!r}{advice or nearest(name, OPTIONS)}")
        self._user, self._seeds, self.series = user, seeds, series.rising()
        self._options = given = Options(**options)
        first, last = series.times[0], series.times[-1]
        self.start = first if given.start is None else series.within("start", given.start)
        self.end = last if given.end is None else series.within("end", given.end)
        if given.start is None and self.end == first != last:
            raise ValueError(f"end is the first time: to go back to it, pass start={last:g} too")
        self._step_size = checked_step_size(given.step_size, "give an end before the start")
        self._steps, self._method = (
            count_in("steps", given.steps, 1),
            method_named(given.integrator),
        )
        self._tolerance = positive("tolerance", given.tolerance)
        self._state = State(given.physics, given.state)
        self._drivers = [check_text(field), *self._state.texts]
        names = given.fields
        self._fields = None if names is None else [names] if isinstance(names, str) else [*names]

    def step_times(self) -> list[float]:
        """The start, the times of the steps that come between, and the end."""
        low, high = sorted((self.start, self.end))
        inner = sorted(
            (t for t in self.series.times if low < t < high), reverse=self.end < self.start
        )
        return [*dict.fromkeys([self.start, *inner, self.end])]

    def checked_times(self, name: str, given: Any) -> list[float]:
        """A count of even times from the start to the end, or the times, or None for the steps'."""
        if given is None:
            return self.step_times()
        if np.ndim(given) == 0:
            given = np.linspace(self.start, self.end, count_in(name, given, 1))
        times = sorted({self.series.within(name, t) for t in given}, reverse=self.end < self.start)
        low, high = sorted((self.start, self.end))
        if not times or min(times) < low or max(times) > high:
            raise ValueError(f"{name} must be a count, or times from {low:g} to {high:g}")
        return times

    def run(
        self, stops: Sequence[float], releases: Sequence[float], *, records: bool = False
    ) -> Iterator[Swarm]:
        """The particles at each of the stops. Each seed releases one at each of the releases."""
        texts = None if self._fields is None else [*self._drivers, *self._fields]
        order = steps_around(self.series.times, self.start, stops[-1])
        reading = PairedPass(self.series, order, texts)
        first = next(steps := iter(reading))
        self._state.check_fields(as_pieces(first).schema())
        inputs, mesh = Inputs(self._user, first, self._drivers, self._fields), SharedMesh()

        def prepared(step: AnyDataSet) -> AnyDataSet:
            with at_step(step):
                return mesh.adopt(inputs.prepared(step))

        held = [prepared(first)]
        swarm, values = self._swarm(inputs, held[0], records)
        del first
        flows = itertools.chain((held.pop() for _ in range(1)), map(prepared, steps))
        waiting, wanted = list(enumerate(releases))[::-1], {*stops}
        for flow in intervals(flows, [*dict.fromkeys([self.start, *stops])]):
            begin, end = flow.times
            if flow.has_new_cells:
                swarm.leave_mesh()
            while waiting and min(flow.times) <= waiting[-1][1] <= max(flow.times):
                turn, time = waiting.pop()
                swarm.release(values, turn * self.num_seeds, abs(time - begin))
            control = Unsteady(flow.times, flow.weights, *self._limits(inputs))
            swarm.run(flow.steps, control, others=flow.others, reports=end in wanted)
            is_at_step = flow.weights[1] == 1
            del flow
            if is_at_step:
                reading.read_on()
            if end in wanted:
                yield swarm

    def _swarm(self, inputs: Inputs, first: AnyDataSet, records: bool) -> tuple[Swarm, Any]:
        """A swarm with no particles yet, and the values with which each seed's will start."""
        positions, schema = inputs.positions_of(self._seeds), as_pieces(first).schema()
        shapes = [schema.form(name).dtype.shape for name in inputs.names[1:]]
        seeds = array(positions, inputs.like.mesh.nodes.dtype)
        values, physics, sizes = self._state.at_seeds(seeds, shapes, self._options.random_seed)
        self.num_seeds, comm = len(seeds), getattr(first, "comm", None) or self.series.comm
        observer, reach = Observer(inputs.types, sizes), inputs.reach_of(positions, first)
        return Swarm(
            inputs, self._method, physics, observer, reach, records=records, comm=comm
        ), values

    def _limits(self, inputs: Inputs) -> tuple[float, int, float, float]:
        """The step size, the most steps, and the tolerances of positions and of the state."""
        tolerance = max(self._tolerance, 8 * rounding_of(inputs.scalar))
        if self._step_size and self._options.integrator != "rk45":
            return self._step_size, self._steps, math.inf, _STABLE
        return self._step_size, self._steps, tolerance, tolerance


def reported(ends: Observations) -> Observations:
    """The particles' ends, after warning of those that a user would not expect."""
    status = ends.results["status"]
    if count := Equals(status, int(StreamStatus.OUT_OF_STEPS)).sum():
        warn(f"{count:,} of {len(status):,} particles stopped early, having taken all their steps")
    if 0 < len(status) == Equals(status, int(StreamStatus.STARTED_OUTSIDE)).sum():
        warn("every seed is outside the mesh")
    return ends


def named(output: DataSet, swarm: Swarm) -> DataSet:
    """The output, with the name and the metadata of the series, but for the time of one step."""
    output.named_as(swarm.like).metadata.pop("time", None)
    return output
