"""Joining the points that lines made, round by round, into one polyline for each seed."""

from __future__ import annotations

from typing import Any

from tack import Array, arange, empty, func, kernel
from tack.dataset.locate.tracing import Lines, Paths, State
from tack.dataset.model.dataset import DataSet
from tack.dataset.shapes import POLYLINE
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import i64


def as_polylines(starts: State, lines: Lines, rounds: list[Paths]) -> tuple[DataSet, Array, Array]:
    """The lines as a dataset, and their points' times and cells. `rounds` is emptied on the way."""
    type, device = starts.positions.dtype, starts.positions.device
    counts = new_counts(lines.num_seeds, device)
    _count_points(lines, counts)
    offsets, total = to_offsets(counts)
    cell_type = rounds[0].cells.dtype if rounds else i64
    positions, times, cells = (
        empty(total, t, device=device) for t in (type, type.scalar, cell_type)
    )
    _place_seeds(lines, starts.positions, starts.cells, offsets, positions, times, cells)
    while rounds:
        _place_paths(lines, rounds.pop(), offsets, positions, times, cells)
    rows = CSR(offsets, arange(total, dtype=offsets.dtype, device=device))
    return DataSet(UnstructuredTopology.unchecked(POLYLINE, rows, total), positions), times, cells


@func
def _steps_back(lines: Lines, seed: int) -> Any:
    """How many points come before a seed, on the line that runs backward from it."""
    return lines.steps[seed + lines.num_seeds] if len(lines.signs) == 2 else 0


@kernel
def _count_points(lines: Lines, counts: Array) -> None:
    for s in range(lines.num_seeds):
        counts[s] = max(_steps_back(lines, s) + 1 + lines.steps[s], 2)


@kernel(lanes=1)
def _place_seeds(
    lines: Lines,
    seeds: Array,
    seed_cells: Array,
    offsets: Array,
    positions: Array,
    times: Array,
    cells: Array,
) -> None:
    for s in range(lines.num_seeds):
        first = offsets[s] + _steps_back(lines, s)
        for p in range(first, offsets[s + 1] - lines.steps[s]):
            positions[p], times[p], cells[p] = seeds[s], 0, seed_cells[s]


@kernel(lanes=1)
def _place_paths(
    lines: Lines, paths: Paths, offsets: Array, positions: Array, times: Array, cells: Array
) -> None:
    for i in range(len(paths.lines)):
        is_second, s = divmod(paths.lines[i], lines.num_seeds)
        for place in range(paths.starts[i], paths.starts[i + 1]):
            step = paths.before[i] + place - paths.starts[i] + 1
            p = offsets[s] + _steps_back(lines, s) + (-step if is_second else step)
            x, y, z, times[p] = paths.points[place]
            positions[p], cells[p] = [x, y, z], paths.cells[place]
