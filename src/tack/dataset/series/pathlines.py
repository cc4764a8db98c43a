"""The paths of particles in an unsteady flow, and where they end."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.locate.sampling import add_result
from tack.dataset.model.dataset import DataSet
from tack.dataset.ranks import together
from tack.dataset.series.series import Series
from tack.dataset.series.transport import OPTIONS, Transport, named, reported
from tack.dataset.sources.grids import point_cloud
from tack.dataset.tracing.polylines import as_polylines


def pathlines(
    series: Series,
    field: str,
    seeds: Any,
    *,
    start: float | None = None,
    end: float | None = None,
    step_size: float | None = None,
    steps: int = 100_000,
    integrator: str = "rk4",
    tolerance: float = 1e-4,
    physics: Callable[..., Any] | None = None,
    state: Mapping[str, Any] | None = None,
    random_seed: int = 0,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """Trace the path of a particle from each seed through an unsteady flow, in one pass.

    The flow is that of `series.at(time)`, so the mesh may move or change. Particles run in the
    cells of the highest dimension, and end where they reach the boundary. They cross pieces and
    ranks, and every rank gets all the lines.

    Args:
        series: The flow's steps.
        field: The velocity's name, or an expression: two or three components. A field on cells is
            first averaged to the points.
        seeds: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to start at its points.
        start: When the particles start. By default, at the first step.
        end: When they stop. By default, at the last step. Before `start`, they go back in time.
        step_size: The longest time of a step. By default a step crosses half a cell, or less to
            meet `tolerance`. No step crosses one of the series' times.
        steps: The most steps that a particle takes. A warning says if any took them all.
        integrator: "euler", "rk4", or "rk45", which adapts even with a `step_size`.
        tolerance: The estimated error of one step, relative to the cell's size and to the state.
        physics: A `@tack.func` that gives a particle's velocity, in place of the flow's. It takes a
            `Particle`, and then by their names any entries of `state` and fields of the series.
            With a state, it returns a tuple: the velocity, and the rate of change of each entry,
            in the order of the parameters.
        state: Each entry's first value: a number, a vector as a tuple, an array with one for each
            seed, or the name of a field to take it from.
        random_seed: What decides the particles' `noise`.
        fields: The names of the fields to sample. By default, all.

    Returns:
        One polyline for each seed, in order, with a point for each step. The points have the fields
            there, the `time`, and the entries of the state. The cell field `status` is a
            `StreamStatus`, which is `OUT_OF_TIME` for a particle that lasted to the end.

    Raises:
        ValueError: The field is no such vector field, `seeds` has another shape, a time is outside
            the series, or an option is out of its range.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((9, 2))
        >>> gusts = [td.DataSet(box.topology, box.geometry, {"U": [[u, 0]] * 18}) for u in (0., 4.)]
        >>> line = td.pathlines(td.Series(gusts), "U", [[1, 0.5]], step_size=0.5)
        >>> line.positions()[:, 0].tolist(), line.fields["time"].numpy().tolist()
        ([1.0, 1.5, 3.0], [0.0, 0.5, 1.0])
    """
    options = {name: value for name, value in locals().items() if name in OPTIONS}
    transport = Transport("pathlines", series, field, seeds, options)
    with together(series.comm):
        (swarm,) = transport.run([transport.end], [transport.start], records=True)
        ends = reported(swarm.ends())
        lines = as_polylines(swarm.paths(), ends, transport.num_seeds, swarm.units)
    add_result(lines, "status", Field(Constant(lines), ends.results["status"]))
    return named(lines, swarm)


def flow_map(series: Series, field: str, seeds: Any, **options: Any) -> DataSet:
    """Carry each seed through an unsteady flow, and give only where it ends.

    A seed takes the same steps as in `pathlines`, but the points between are not kept.

    Args:
        series: The flow's steps.
        field: The velocity's name, or an expression.
        seeds: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to start at its points.
        **options: Those of `pathlines`.

    Returns:
        A point cloud of the ends, in the seeds' order. It has the fields there, the `time` at which
            each particle stopped, its `status`, and the entries of the state.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((9, 2))
        >>> box.fields["U"] = [[2.0, 0.0]] * 18
        >>> ends = td.flow_map(td.Series([box, box], [0, 3]), "U", [[1, 0.5], [4, 0.5]])
        >>> ends.positions()[:, 0].round(4).tolist(), ends.fields["time"].numpy().round(4).tolist()
        ([7.0, 8.0], [3.0, 2.0])
    """
    transport = Transport("flow_map", series, field, seeds, options)
    with together(series.comm):
        (swarm,) = transport.run([transport.end], [transport.start])
        ends = reported(swarm.ends())
    return named(ends.add_to(point_cloud(ends.positions), swarm.units), swarm)
