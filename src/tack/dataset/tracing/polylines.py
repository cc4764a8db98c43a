"""Joining the points that particles made, round by round, into one polyline for each seed."""

from __future__ import annotations

import functools
from typing import Any

from tack import Array, arange, empty, func, kernel, vec
from tack.dataset.model.dataset import DataSet
from tack.dataset.shapes import POLYLINE
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.tracing.observations import Observations
from tack.dataset.tracing.particles import by_column


def as_polylines(
    rounds: list[Observations], ends: Observations, num_seeds: int, units: dict[str, str]
) -> DataSet:
    """The lines, with their points' fields. `rounds` is emptied on the way.

    Args:
        ends: A particle for each seed, and then perhaps one for each that ran the other way.
    """
    device = ends.positions.device
    counts = new_counts(num_seeds, device)
    _count_points(ends.steps, num_seeds, counts)
    offsets, total = to_offsets(counts)
    columns = ends._replace(numbers=None, steps=None, results=dict(ends.results))  # type: ignore[arg-type]
    del columns.results["status"]
    points = by_column(lambda column: empty(total, column.dtype, device=device), columns)
    while rounds:
        seen = rounds.pop()
        places = empty(len(seen.numbers), vec(2, offsets.dtype), device=device)
        _find_places(seen.numbers, seen.steps, ends.steps, offsets, places)
        by_column(functools.partial(_put, places), points, seen)
    return points.add_to(polylines(offsets, points.positions), units)  # type: ignore[no-any-return]


def polylines(offsets: Array, positions: Array) -> DataSet:
    """Lines through runs of the points."""
    rows = CSR(offsets, arange(len(positions), dtype=offsets.dtype, device=offsets.device))
    return DataSet(UnstructuredTopology.unchecked(POLYLINE, rows, len(positions)), positions)


@func
def _steps_back(steps: Array, num_seeds: int, seed: int) -> Any:
    """How many points come before a seed, on the line that runs backward from it."""
    return steps[seed + num_seeds] if len(steps) > num_seeds else 0


@kernel(lanes=1)
def _count_points(steps: Array, num_seeds: int, counts: Array) -> None:
    for s in range(num_seeds):
        counts[s] = max(_steps_back(steps, num_seeds, s) + 1 + steps[s], 2)


@kernel(lanes=1)
def _find_places(
    numbers: Array, steps: Array, totals: Array, offsets: Array, places: Array
) -> None:
    """Each point's range. A lone seed fills two places, and a seed's second particle none."""
    for i in range(len(places)):
        is_second, s = divmod(numbers[i], len(offsets) - 1)
        back = _steps_back(totals, len(offsets) - 1, s)
        first = offsets[s] + back + (-steps[i] if is_second else steps[i])
        count = 0 if is_second and steps[i] == 0 else 1 if back + totals[s] else 2
        places[i] = [first, first + count]


@kernel(lanes=1)
def _put(places: Array, out: Array, values: Array) -> None:
    for i in range(len(places)):
        for place in range(places[i][0], places[i][1]):
            out[place] = values[i]
