"""The paths of particles in a steady flow."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import arange, array, empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.grids import point_cloud
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.operands import check_vector, field_with_basis
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.filters.compute import component
from tack.dataset.locate.cells import CellLocator
from tack.dataset.locate.integrators import Flow, method_named
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.sampling import add_result, add_samples, find
from tack.dataset.locate.tracing import Limits, Lines, Stretch
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.shapes import POLYLINE
from tack.dataset.topology.ids import id_type, new_counts, to_offsets
from tack.dataset.topology.lists import Packed
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.views.vectors import rounding_of
from tack.lang.decorators import func
from tack.runtime.kernel import kernel

_SIGNS = {"forward": (1,), "backward": (-1,), "both": (1, -1)}


def streamlines(
    data: AnyDataSet,
    field: str | Field,
    seeds: Any,
    step_size: float | None = None,
    steps: int = 1000,
    *,
    integrator: str = "rk4",
    direction: str = "forward",
    max_length: float | None = None,
    tolerance: float = 1e-6,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """One polyline for each seed, in order, along a vector field.

    Its points have the fields there, and the `time` since the seed. Its `status` is a
    `StreamStatus`. A line that leaves the mesh ends on its boundary, and one that cannot start is
    its seed twice. A field on cells is first averaged to the points.

    Args:
        seeds: Positions, or a dataset's points.
        step_size: A time. By default a step crosses half a cell, or less where the flow changes.
        steps: The most that a line takes in one direction.
        integrator: "euler", "rk4", or "rk45", which adapts its steps after the first.
        direction: "forward", "backward" or "both". Then a line runs from its backward end, and has
            that end's `backward_status` too.
        tolerance: For "rk45", the error of one step as a fraction of the cell's size.

    >>> import tack.dataset as td
    >>> box = td.uniform_grid((3, 3))
    >>> box.fields["wind"] = np.tile([2.0, 0.0], (9, 1))
    >>> line = td.streamlines(box, "wind", [[0.5, 1, 0]], 0.5)
    >>> line.positions()[:, 0].round(4).tolist(), td.StreamStatus(line.fields["status"].values[0])
    ([0.5, 1.5, 2.0], <StreamStatus.LEFT_MESH: 1>)
    """
    data = merge_pieces(data)
    cargo, limits = Cargo(data, fields), _limits(data, step_size, steps, max_length, tolerance)
    lines = _started("streamlines", data, field, seeds, integrator, direction)
    seeds, seed_cells = array(lines.positions[: lines.num_seeds]), array(lines.cells)
    stretches = list(lines.stretches(limits))

    counts, device = new_counts(len(seeds), data.device), data.device
    _count_points(lines, counts)
    offsets, total = to_offsets(counts)
    positions, times, cells = (
        empty(total, t, device=device)
        for t in (seeds.dtype, seeds.dtype.scalar, id_type(data.num_cells))
    )
    _place_seeds(lines, seeds, seed_cells, offsets, positions, times, cells)
    while stretches:
        _place_stretch(lines, stretches.pop(), offsets, positions, times, cells)
    rows = Packed(offsets, arange(total, dtype=offsets.dtype, device=device))
    output = DataSet(UnstructuredTopology._trusted(POLYLINE, rows, total), positions)
    _describe(output, cargo, lines.flow.locator, cells, times)
    add_result(output, "status", Field(Constant(output), lines.status[: len(seeds)]))
    if direction == "both":
        add_result(output, "backward_status", Field(Constant(output), lines.status[len(seeds) :]))
    return output


def advect(
    data: AnyDataSet,
    field: str | Field,
    seeds: Any,
    step_size: float | None = None,
    steps: int = 1000,
    *,
    integrator: str = "rk4",
    direction: str = "forward",
    max_length: float | None = None,
    tolerance: float = 1e-6,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """Only the ends of `streamlines`, as a point cloud with their fields, `time` and `status`.

    With `direction="both"`, all the backward ends follow all the forward ones.

    >>> import tack.dataset as td
    >>> box = td.uniform_grid((3, 3))
    >>> box.fields["wind"] = np.tile([2.0, 0.0], (9, 1))
    >>> td.advect(box, "wind", [[0.5, 1, 0]], 0.125, 4).positions().round(4).tolist()
    [[1.5, 1.0, 0.0]]
    """
    data = merge_pieces(data)
    cargo, limits = Cargo(data, fields), _limits(data, step_size, steps, max_length, tolerance)
    lines = _started("advect", data, field, seeds, integrator, direction)
    lines.run(limits)
    ends = point_cloud(lines.positions)
    times = component(ends, Field(H1(ends), lines.progress), 0).values
    _describe(ends, cargo, lines.flow.locator, lines.cells, times)
    add_result(ends, "status", Field(H1(ends), lines.status))
    return ends


def _limits(data: DataSet, step_size: Any, steps: int, max_length: Any, tolerance: float) -> Limits:
    if step_size is not None and not 0 < step_size < math.inf:
        raise ValueError(
            f"step_size is a time above zero, not {step_size!r}: leave it out to follow the cells, "
            "and use direction='backward' to go upstream"
        )
    if operator.index(steps) < 1:
        raise ValueError(f"steps must be at least 1, but is {steps}")
    for name, value in (("max_length", max_length), ("tolerance", tolerance)):
        if value is not None and not value > 0:
            raise ValueError(f"{name} must be above zero, but is {value!r}")
    least = rounding_of(data._mesh.nodes.dtype.scalar)
    return Limits(
        float(step_size or 0), steps, float(max_length or math.inf), max(tolerance, least)
    )


def _started(
    user: str, data: DataSet, field: str | Field, seeds: Any, integrator: str, direction: str
) -> Lines:
    velocity, method = (
        check_vector(user, field_with_basis(user, data, field), field),
        method_named(integrator),
    )
    if direction not in _SIGNS:
        raise ValueError(f"direction must be 'forward', 'backward' or 'both', not {direction!r}")
    positions = as_dataset("seeds", seeds, data)._mesh.points
    if isinstance(velocity.space, Constant):
        velocity = projected(velocity, H1(data))
    locator = CellLocator(data)
    return Lines(
        Flow(locator, velocity, method),
        positions,
        _SIGNS[direction],
        locator._margin_for(positions),
    )


def _describe(
    output: DataSet, cargo: Cargo, locator: CellLocator, cells: Array, times: Any
) -> None:
    if cargo.fields:
        add_samples(output, cargo, locator, find(locator, output._mesh.points, hints=cells))
    add_result(output, "time", Field(H1(output), times))
    output._named_as(cargo.data)


@func
def _steps_back(lines: Lines, seed: int) -> Any:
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
    for s in range(len(seeds)):
        first = offsets[s] + _steps_back(lines, s)
        for p in range(first, offsets[s + 1] - lines.steps[s]):
            positions[p], times[p], cells[p] = seeds[s], 0, seed_cells[s]


@kernel(lanes=1)
def _place_stretch(
    lines: Lines, stretch: Stretch, offsets: Array, positions: Array, times: Array, cells: Array
) -> None:
    for i in range(len(stretch.lines)):
        is_second, s = divmod(stretch.lines[i], lines.num_seeds)
        for place in range(stretch.starts[i], stretch.starts[i + 1]):
            step = stretch.before[i] + place - stretch.starts[i] + 1
            p = offsets[s] + _steps_back(lines, s) + (-step if is_second else step)
            x, y, z, times[p] = stretch.points[place]
            positions[p], cells[p] = [x, y, z], stretch.cells[place]
