"""The paths of particles in a steady flow."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from tack import Array
from tack.arrays import ConstantArray
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.fields import check_vector, field_with_basis
from tack.dataset.arguments.numbers import as_number, count_in, one_of, positive
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.filters.compute import component
from tack.dataset.locate.cells import CellSearch, bulk_margin, extra_margin
from tack.dataset.locate.integrators import Flow, method_named
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.polylines import as_polylines
from tack.dataset.locate.sampling import add_result, fields_to_sample, locate_all, sample_fields
from tack.dataset.locate.tracing import Limits, Lines, Paths, State, flow_at
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.needs import Needs
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.blanking import projected_from_visible
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.pieces.messages import gather_from_ranks
from tack.dataset.pieces.probing import carried_fields, cell_query
from tack.dataset.pieces.queries import ask_for_all_ranks, empty_prototype
from tack.dataset.pieces.tracing import PieceTracer
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.sources.grids import point_cloud
from tack.dataset.views.vectors import rounding_of

_SIGNS = {"forward": (1,), "backward": (-1,), "both": (1, -1)}


@takes_expressions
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
    """Trace a line from each seed along a vector field.

    A line that leaves the mesh ends on its boundary, and one that cannot start is its seed twice.
    Lines run in the cells of the highest dimension. On a surface, they follow the part of the
    velocity that lies in it. They cross pieces and ranks, and every rank gets them all.

    Args:
        field: The velocity, or its name: two or three components. A field on cells is first
            averaged to the points.
        seeds: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to start at its points.
        step_size: The time of a step. By default a step crosses half a cell, or less where the flow
            changes.
        steps: The most steps that a line takes in one direction.
        integrator: "euler", "rk4", or "rk45", which adapts its steps after the first.
        direction: "forward", "backward" or "both". With both, a line runs from its backward end
            through its seed.
        max_length: The most length that a line has in one direction.
        tolerance: For "rk45", the error of one step as a fraction of the cell's size.
        fields: The names of the fields to sample. By default, all.

    Returns:
        One polyline for each seed, in order. Its points have the fields there, and the `time` since
            the seed. Its cell field `status` is a `StreamStatus` that says why it ended. With both
            directions, `backward_status` is the status of the backward end.

    Raises:
        ValueError: The field is no such vector field, `seeds` has another shape, a choice is
            unknown, or a limit is not positive.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((3, 3))
        >>> box.fields["wind"] = np.tile([2.0, 0.0], (9, 1))
        >>> line = td.streamlines(box, "wind", [[0.5, 1, 0]], 0.5)
        >>> line.positions()[:, 0].round(4).tolist()
        [0.5, 1.5, 2.0]
        >>> td.StreamStatus(line.fields["status"].values[0]).name
        'LEFT_MESH'
    """
    limits = step_size, steps, max_length, tolerance
    tracer = _tracer("streamlines", data, field, integrator, fields)
    starts, lines, rounds = tracer.follow(seeds, direction, limits, records=True)
    output, times, cells = as_polylines(starts, lines, rounds)
    output = tracer.with_fields(output, cells, times)
    add_result(output, "status", Field(Constant(output), lines.status[: lines.num_seeds]))
    if direction == "both":
        backward = Field(Constant(output), lines.status[lines.num_seeds :])
        add_result(output, "backward_status", backward)
    return output


@takes_expressions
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
    """Carry each seed along a vector field, and give only where it ends.

    A seed takes the same steps as in `streamlines`, but the points between are not kept.

    Args:
        field: The velocity, or its name.
        seeds: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to start at its points.
        step_size: The time of a step. By default it follows the cells and the flow.
        steps: The most steps that a seed takes in one direction.
        integrator: "euler", "rk4" or "rk45".
        direction: "forward", "backward" or "both". With both, all the backward ends follow all the
            forward ones.
        max_length: The greatest distance that a seed travels in one direction.
        tolerance: For "rk45", the error of one step as a fraction of the cell's size.
        fields: The names of the fields to sample. By default, all.

    Returns:
        A point cloud of the ends, with the fields there, the `time` that has passed, and a `status`
            that is a `StreamStatus`.

    Raises:
        ValueError: For the same causes as `streamlines`.

    Examples:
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
    ends = tracer.with_fields(ends, lines.cells, times)
    add_result(ends, "status", Field(H1(ends), lines.status))
    return ends


class _Tracer:
    """Lines through one dataset. They take the precision, device and name of `like`."""

    def __init__(
        self,
        user: str,
        data: DataSet,
        field: str | Field,
        integrator: str,
        fields: Iterable[str] | None,
    ) -> None:
        check_dataset(data)
        self.like, self._selection = data, FieldSelection(data, fields)
        velocity, method = _velocity(data, field, user), method_named(integrator)
        self._flow = Flow(CellSearch(data).among_highest(), velocity, method)

    def follow(
        self,
        seeds: Any,
        direction: str,
        limits: tuple[float | None, int, float | None, float],
        *,
        records: bool,
    ) -> tuple[State, Lines, list[Paths]]:
        """The lines at their seeds and at their ends, and if it `records`, the points between."""
        signs = _SIGNS[one_of("direction", direction, _SIGNS)]
        if isinstance(seeds, PartitionedDataSet):
            bare = seeds.with_pieces(piece.with_members({}) for piece in seeds)
            seeds = gather_from_ranks(seeds, [merge_pieces(bare).mesh.points])[0]
        positions = as_dataset("seeds", seeds, self.like).mesh.points
        starts, ends, rounds = self._run(positions, signs, _limits(self.like, *limits), records)
        return starts, Lines(None, ends, signs, len(positions)), rounds

    def with_fields(self, output: DataSet, cells: Array, times: AnyArray) -> DataSet:
        """The output with the fields and the time at its points, which lie in these cells."""
        for name, values in self._samples(output.mesh.points, cells).items():
            output.fields[name] = Field(H1(output), values)
        add_result(output, "time", Field(H1(output), times))
        return output.named_as(self.like)

    def _run(
        self, seeds: Any, signs: tuple[int, ...], limits: Limits, records: bool
    ) -> tuple[State, State, list[Paths]]:
        locator = self._flow.locator
        reach = ConstantArray(
            len(seeds), locator.margin_for(seeds), locator.dtype.scalar, device=seeds.device
        )
        cells, positions, velocities = flow_at(self._flow, seeds, reach)
        starts, state = (State.started(cells, positions, velocities, n) for n in (1, len(signs)))
        lines = Lines(self._flow, state, signs, len(seeds))
        return starts, state, lines.advanced(limits, records=records)

    def _samples(self, positions: Array, cells: Array) -> dict[str, Array]:
        if not (fields := fields_to_sample(self._selection.fields)):
            return {}
        found = locate_all(self._flow.locator, positions, hints=cells)
        return sample_fields(self._flow.locator, fields, found)


class _TracerInPieces(_Tracer):
    """Lines through pieces, which hand them on to each other."""

    def __init__(
        self,
        user: str,
        data: PartitionedDataSet,
        field: str | Field,
        integrator: str,
        fields: Iterable[str] | None,
    ) -> None:
        self.like = empty_prototype(data)
        self._data = data
        self._fields = carried_fields(data, fields)
        velocities: Any = on_pieces(Field, needs=_velocity_needs)(_velocity)(data, field, user)
        pieces = [p.with_members({"": each}) for p, each in zip(data, velocities, strict=True)]
        self._tracer = PieceTracer(data, pieces, "", method_named(integrator))

    def _run(
        self, seeds: Any, signs: tuple[int, ...], limits: Limits, records: bool
    ) -> tuple[State, State, list[Paths]]:
        scalar = self.like.mesh.nodes.dtype.scalar
        reach = extra_margin(bulk_margin(self._data.bounds, scalar, seeds), scalar, seeds)
        return self._tracer.follow(seeds, signs, reach, limits, records=records)

    def _samples(self, positions: Array, cells: Array) -> dict[str, Array]:
        if not self._fields:
            return {}
        query = cell_query(self._data, self._fields, 0.0, among_highest=True)
        return ask_for_all_ranks(self._data, query, positions).values


def _tracer(user: str, data: AnyDataSet, *args: Any) -> _Tracer:
    kind: Any = _TracerInPieces if isinstance(data, PartitionedDataSet) else _Tracer
    return kind(user, data, *args)  # type: ignore[no-any-return]


def _velocity_needs(data: DataSet, field: str | Field) -> Needs:
    return Needs(isinstance(data.fields.resolve(field).space, Constant))


def _velocity(data: DataSet, field: str | Field, user: str) -> Field:
    velocity = check_vector(user, field_with_basis(user, data, field), field)
    if not isinstance(velocity.space, Constant):
        return velocity
    return projected_from_visible(data, velocity, H1(data))


def _limits(
    data: DataSet, step_size: float | None, steps: int, max_length: float | None, tolerance: float
) -> Limits:
    if step_size is not None and not 0 < as_number("step_size", step_size) < math.inf:
        raise ValueError(
            f"step_size is a time above zero, not {step_size!r}: leave it out to follow the cells, "
            "and use direction='backward' to go upstream"
        )
    is_endless = max_length is None or as_number("max_length", max_length) == math.inf
    return Limits(
        float(step_size or 0),
        count_in("steps", steps, 1),
        math.inf if is_endless else positive("max_length", max_length),
        max(positive("tolerance", tolerance), rounding_of(data.mesh.nodes.dtype.scalar)),
    )
