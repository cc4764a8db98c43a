"""The paths of particles in a steady flow."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from tack.dataset.arguments.numbers import as_number, count_in, one_of, positive
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.locate.sampling import add_result
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.sources.grids import point_cloud
from tack.dataset.tracing.controls import Steady
from tack.dataset.tracing.inputs import Inputs, checked_step_size
from tack.dataset.tracing.methods import method_named
from tack.dataset.tracing.observations import Observer
from tack.dataset.tracing.physics import Physics
from tack.dataset.tracing.polylines import as_polylines
from tack.dataset.tracing.swarm import Swarm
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
    swarm, count = _traced("streamlines", data, field, seeds, integrator, direction, limits, fields)
    ends = swarm.ends()
    lines, status = as_polylines(swarm.paths(), ends, count, swarm.units), ends.results["status"]
    add_result(lines, "status", Field(Constant(lines), status[:count]))
    if direction == "both":
        add_result(lines, "backward_status", Field(Constant(lines), status[count:]))
    return lines.named_as(swarm.like)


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
    swarm, _ = _traced("advect", data, field, seeds, integrator, direction, limits, fields)
    ends = swarm.ends()
    return ends.add_to(point_cloud(ends.positions), swarm.units).named_as(swarm.like)


def _traced(
    user: str,
    data: AnyDataSet,
    field: str | Field,
    seeds: Any,
    integrator: str,
    direction: str,
    limits: tuple[float | None, int, float | None, float],
    fields: Iterable[str] | None,
) -> tuple[Swarm, int]:
    """The particles at their ends, and the number of seeds."""
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
    method, signs = method_named(integrator), _SIGNS[one_of("direction", direction, _SIGNS)]
    inputs = Inputs(user, data, [field], fields)
    prepared, positions = inputs.prepared(data), inputs.positions_of(seeds)
    step_size, steps, max_length, tolerance = limits
    is_endless = max_length is None or as_number("max_length", max_length) == math.inf
    tolerance = max(positive("tolerance", tolerance), rounding_of(inputs.scalar))
    control = Steady(
        signs,
        len(positions),
        checked_step_size(step_size, "use direction='backward'"),
        count_in("steps", steps, 1),
        math.inf if is_endless else positive("max_length", max_length),
        tolerance if integrator == "rk45" else math.inf,
    )
    swarm = Swarm(
        inputs,
        method,
        Physics(),
        Observer(inputs.types, {}),
        inputs.reach_of(positions, data),
        records=user == "streamlines",
        comm=getattr(data, "comm", None),
    )
    for turn in range(len(signs)):
        swarm.release(positions, turn * len(positions))
    swarm.run([prepared], control)
    return swarm, len(positions)
