"""What is reported of particles: their positions, times and states, and the fields there."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from tack import Array, empty, kernel, vec3
from tack.dataset.fields.field import Field, as_elements, widest_float
from tack.dataset.fields.spaces import H1
from tack.dataset.locate.sampling import add_result, sample_fields
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.schema import missing, type_on
from tack.dataset.tracing.controls import Control
from tack.dataset.tracing.flow import Flow
from tack.dataset.tracing.particles import Sites
from tack.lang.types import ElementType


class Observations(NamedTuple):
    """Particles at some moments.

    Attributes:
        steps: How many steps the particle had taken.
        samples: The dataset's fields.
        results: The fields that are the filter's own: the time, and the entries of the state.
    """

    numbers: Array
    steps: Array
    positions: Array
    samples: dict[str, Array]
    results: dict[str, Array]

    def add_to(self, output: DataSet, units: dict[str, str]) -> DataSet:
        """Give a mesh whose points these are their fields."""
        for name, values in self.samples.items():
            output.fields[name] = Field(H1(output), values, units=units.get(name, ""))
        for name, values in self.results.items():
            add_result(output, name, Field(H1(output), values))
        return output


class Observer(NamedTuple):
    """What to report.

    Attributes:
        types: The type of each field's samples.
        state: The number of components of each entry of the state.
    """

    types: Mapping[str, ElementType]
    state: Mapping[str, int]

    def observe(self, sites: Sites, control: Control, flow: Flow | None) -> Observations:
        """With no flow, as for no sites at all, the samples are NaN."""
        count, scalar, device = len(sites.numbers), sites.values.dtype.scalar, sites.values.device
        positions, weights = (empty(count, t, device=device) for t in (vec3(scalar), scalar))
        times = empty(count, scalar if control.IS_STEADY else widest_float(device), device=device)
        _read_sites(sites, control, positions, times, weights)
        results, start = {"time": times}, 3
        for name, size in self.state.items():
            columns = sites.values.view(scalar)[:, start : start + size]
            results[name], start = as_elements(columns.copy(), count, (), device), start + size
        samples = self._samples(sites, weights, flow) if flow and self.types else {}
        samples = {
            name: samples[name] if name in samples else missing(count, type, device)
            for name, type in self.types.items()
        }
        return Observations(sites.numbers, sites.steps, positions, samples, results)

    def _samples(self, sites: Sites, weights: Array, flow: Flow) -> dict[str, Array]:
        """Of the fields that all the flow's steps have."""
        names = [name for name in self.types if all(name in step.fields for step in flow.steps)]
        known = [name for name in names if flow.is_velocity(name)]
        names = [name for name in names if name not in known]
        earlier, *later = (
            sample_fields(flow.locator, {name: step.fields[name] for name in names}, sites.located)
            for step in flow.steps
        )
        for name in names:
            if (type := type_on(self.types[name], weights.device)) != earlier[name].dtype:
                earlier[name] = earlier[name].astype(type.scalar)
            if later:
                _blend(earlier[name], later[0][name], weights)
        for name in known:
            earlier[name] = empty(len(weights), self.types[name], device=weights.device)
            _copy_velocities(sites, earlier[name])
        return earlier


@kernel
def _read_sites(
    sites: Sites, control: Control, positions: Array, times: Array, weights: Array
) -> None:
    for i in range(len(times)):
        positions[i], elapsed = sites.values[i][:3], sites.elapsed[i]
        times[i] = control.time(sites.numbers[i], elapsed, times.dtype)
        weights[i] = control.weight(elapsed)


@kernel
def _copy_velocities(sites: Sites, out: Array) -> None:
    for i in range(len(out)):
        out[i] = sites.velocities[i][: len(out[i])] if sites.cells[i] >= 0 else out.dtype(math.nan)


@kernel
def _blend(earlier: Array, later: Array, weights: Array) -> None:
    """As `Series.at` does: integers are the nearer step's."""
    for i in range(len(earlier)):
        a, b, weight = earlier[i], later[i], weights[i]
        if earlier.dtype.scalar.is_float:
            earlier[i] = a if weight == 0 else b if weight == 1 else a + weight * (b - a)
        elif weight > 0.5:
            earlier[i] = b
