"""The paths of particles in a steady flow."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

from tack.arrays import ConstantArray
from tack.arrays.array import Array
from tack.arrays.creation import arange, empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet, check_dataset
from tack.dataset.core.grids import point_cloud
from tack.dataset.core.lifting import AnyDataSet, collective
from tack.dataset.core.needs import needs_neighbours
from tack.dataset.core.operands import check_vector, field_with_basis
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.filters.compute import component
from tack.dataset.filters.probe import probed_in_pieces
from tack.dataset.locate.cells import CellLocator, margin_in, more_margin
from tack.dataset.locate.integrators import Flow, method_named
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.sampling import add_result, add_samples, find
from tack.dataset.locate.tracing import Limits, Lines, State, Stretch, flow_at
from tack.dataset.pieces.asking import carried_fields, stand_in
from tack.dataset.pieces.handover import Journeys
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.pieces.post import from_all_ranks
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.shapes import POLYLINE
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.lists import Packed
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.views.vectors import rounding_of
from tack.lang.decorators import func
from tack.lang.types import i64
from tack.runtime.kernel import kernel

_SIGNS = {"forward": (1,), "backward": (-1,), "both": (1, -1)}


@collective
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
    its seed twice. A field on cells is first averaged to the points. Lines cross pieces
    and ranks, and every rank gets them all.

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
    limits = step_size, steps, max_length, tolerance
    tracer = _tracer("streamlines", data, field, integrator, fields)
    starts, lines, stretches = tracer.follow(seeds, direction, limits, records=True)
    output, times, cells = _polylines(starts, lines, stretches)
    output = tracer.described(output, cells, times)
    add_result(output, "status", Field(Constant(output), lines.status[: lines.num_seeds]))
    if direction == "both":
        backward = Field(Constant(output), lines.status[lines.num_seeds :])
        add_result(output, "backward_status", backward)
    return output


@collective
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
    limits = step_size, steps, max_length, tolerance
    tracer = _tracer("advect", data, field, integrator, fields)
    _, lines, _ = tracer.follow(seeds, direction, limits, records=False)
    ends = point_cloud(lines.positions)
    times = component(ends, Field(H1(ends), lines.progress), 0).values
    ends = tracer.described(ends, lines.cells, times)
    add_result(ends, "status", Field(H1(ends), lines.status))
    return ends


class _Tracer:
    """Lines through one dataset."""

    def __init__(
        self, user: str, data: DataSet, field: str | Field, integrator: str, fields: Any
    ) -> None:
        check_dataset(data)
        self.like, self._cargo = data, Cargo(data, fields)
        velocity, method = _velocity(data, field, user), method_named(integrator)
        self._flow = Flow(CellLocator(data), velocity, method)

    def follow(
        self, seeds: Any, direction: str, limits: Any, *, records: bool
    ) -> tuple[State, Lines, list[Stretch]]:
        """The lines at their seeds and at their ends, and if it `records`, their ways."""
        if direction not in _SIGNS:
            raise ValueError(
                f"direction must be 'forward', 'backward' or 'both', not {direction!r}"
            )
        if isinstance(seeds, PartitionedDataSet):
            bare = seeds._holding(piece._with({}) for piece in seeds)
            seeds = from_all_ranks(seeds, [merge_pieces(bare)._mesh.points])[0]
        positions, signs = as_dataset("seeds", seeds, self.like)._mesh.points, _SIGNS[direction]
        starts, ends, stretches = self._run(positions, signs, _limits(self.like, *limits), records)
        return starts, Lines(None, ends, signs, len(positions)), stretches

    def described(self, output: DataSet, cells: Array, times: Any) -> DataSet:
        self._add_samples(output, cells)
        add_result(output, "time", Field(H1(output), times))
        return output._named_as(self.like)

    def _run(
        self, seeds: Any, signs: tuple[int, ...], limits: Limits, records: bool
    ) -> tuple[State, State, list[Stretch]]:
        locator = self._flow.locator
        reach = ConstantArray(
            len(seeds), locator._margin_for(seeds), locator.dtype.scalar, device=seeds.device
        )
        cells, positions, velocities = flow_at(self._flow, seeds, reach)
        starts, state = (State.started(cells, positions, velocities, n) for n in (1, len(signs)))
        lines = Lines(self._flow, state, signs, len(seeds))
        return starts, state, lines.advanced(limits, records=records)

    def _add_samples(self, output: DataSet, cells: Array) -> None:
        if self._cargo.fields:
            found = find(self._flow.locator, output._mesh.points, hints=cells)
            add_samples(output, self._cargo, self._flow.locator, found)


class _TracerInPieces(_Tracer):
    def __init__(
        self, user: str, data: PartitionedDataSet, field: Any, integrator: str, fields: Any
    ) -> None:
        self.like, self._data, self._fields = stand_in(data), data, carried_fields(data, fields)
        velocities = on_pieces(Field)(_velocity)(data, field, user)
        pieces = [p._with({"": each}) for p, each in zip(data, velocities, strict=True)]
        self._journeys = Journeys(data, pieces, "", method_named(integrator))

    def _run(
        self, seeds: Any, signs: tuple[int, ...], limits: Limits, records: bool
    ) -> tuple[State, State, list[Stretch]]:
        scalar = self.like._mesh.nodes.dtype.scalar
        reach = more_margin(margin_in(self._data.bounds, scalar), scalar, seeds)
        return self._journeys.follow(seeds, signs, reach, limits, records=records)

    def _add_samples(self, output: DataSet, cells: Array) -> None:
        if self._fields:
            samples = probed_in_pieces(self._data, output, self._fields, 0.0, marks_valid=False)
            output.fields.update(samples.fields)


def _tracer(user: str, data: AnyDataSet, *args: Any) -> _Tracer:
    kind: Any = _TracerInPieces if isinstance(data, PartitionedDataSet) else _Tracer
    return kind(user, data, *args)  # type: ignore[no-any-return]


def _velocity(data: DataSet, field: str | Field, user: str) -> Field:
    velocity = check_vector(user, field_with_basis(user, data, field), field)
    if not isinstance(velocity.space, Constant):
        return velocity
    needs_neighbours()
    return projected(velocity, H1(data))


def _polylines(
    starts: State, lines: Lines, stretches: list[Stretch]
) -> tuple[DataSet, Array, Array]:
    """The lines, and their points' times and cells."""
    type, device = starts.positions.dtype, starts.positions.device
    counts = new_counts(lines.num_seeds, device)
    _count_points(lines, counts)
    offsets, total = to_offsets(counts)
    cell_type = stretches[0].cells.dtype if stretches else i64
    positions, times, cells = (
        empty(total, t, device=device) for t in (type, type.scalar, cell_type)
    )
    _place_seeds(lines, starts.positions, starts.cells, offsets, positions, times, cells)
    while stretches:
        _place_stretch(lines, stretches.pop(), offsets, positions, times, cells)
    rows = Packed(offsets, arange(total, dtype=offsets.dtype, device=device))
    return DataSet(UnstructuredTopology._trusted(POLYLINE, rows, total), positions), times, cells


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
    for s in range(lines.num_seeds):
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
