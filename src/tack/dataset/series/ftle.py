"""The finite-time Lyapunov exponent, whose ridges separate the regions of an unsteady flow."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tack import Array, empty, func, kernel
from tack.arrays.computed import AnyArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.ranks import together
from tack.dataset.series.series import Series
from tack.dataset.series.transport import Transport, reported
from tack.dataset.tracing.status import StreamStatus
from tack.dataset.views.vectors import duals, frame
from tack.math import log


def ftle(series: Series, field: str, seeds: DataSet, **options: Any) -> DataSet:
    """Measure how fast neighbouring particles part: the finite-time Lyapunov exponent.

    It is the logarithm of the greatest stretching from `start` to `end`, over the time between
    them. The stretching is found from central differences of the particles' ends. Forward in time,
    its ridges repel particles. With an `end` before the `start`, they attract them.

    Args:
        series: The flow's steps.
        field: The velocity's name, or an expression.
        seeds: A grid of any kind, such as a `uniform_grid`, with a particle at each point. It may
            be a plane within a volume.
        **options: Those of `pathlines`. No fields are sampled unless `fields` names some.

    Returns:
        The grid with the point fields `ftle`, `end_position` and `status`. `ftle` is NaN where a
            particle did not last to the end, or its neighbours on both sides did not.

    Raises:
        ValueError: `seeds` is no grid, or `start` and `end` are equal.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((2, 2), origin=(-9, -9), spacing=18)
        >>> box.fields["U"] = box.positions() * [0.5, -0.5, 0]
        >>> saddle = td.ftle(td.Series([box, box], [0, 2]), "U", td.uniform_grid((2, 2)))
        >>> round(float(saddle.fields["ftle"].numpy().mean()), 2)
        0.5
    """
    grid = seeds.topology.grid if isinstance(seeds, DataSet) else None
    if grid is None or not grid.dimension:
        raise ValueError("seeds must be a grid, such as td.uniform_grid((200, 100), spacing=0.01)")
    transport = Transport("ftle", series, field, seeds, {"fields": ()} | options)
    if transport.start == transport.end:
        raise ValueError(f"ftle needs some time, but start and end are both {transport.end:g}")
    with together(series.comm):
        (swarm,) = transport.run([transport.end], [transport.start])
        ends = reported(swarm.ends())
    output = seeds.to_device(ends.positions.device)
    output = output.with_members({}, output.sets)
    exponents = empty(output.num_points, ends.positions.dtype.scalar, device=output.device)
    axes = tuple(_Axis(s, n) for s, n in zip(grid.strides, grid.point_dims, strict=True) if n > 1)
    duration, status = abs(transport.end - transport.start), ends.results["status"]
    _find_exponents(axes, output.mesh.points, ends.positions, status, duration, exponents)
    results = ends.results | {"ftle": exponents, "end_position": ends.positions}
    del results["time"]
    return ends._replace(results=results).add_to(output, swarm.units)


class _Axis(NamedTuple):
    stride: int
    size: int


@func
def _neighbours(axis: _Axis, p: int, status: Array) -> tuple[int, int]:
    """The points on both sides along an axis. The point stands in for one that is missing."""
    index, before, after = p // axis.stride % axis.size, p - axis.stride, p + axis.stride
    has_before = index > 0 and status[before] == StreamStatus.OUT_OF_TIME
    has_after = index + 1 < axis.size and status[after] == StreamStatus.OUT_OF_TIME
    return before if has_before else p, after if has_after else p


@kernel(lanes=1)
def _find_exponents(
    axes: tuple[_Axis, ...],
    starts: AnyArray,
    ends: Array,
    status: Array,
    duration: float,
    out: Array,
) -> None:
    for p in range(len(out)):
        pairs = tuple(_neighbours(axis, p, status) for axis in axes)
        gradients = duals(frame(tuple(out.dtype(starts[b] - starts[a]) for a, b in pairs)))
        stretch: Any = sum(
            (ends[b] - ends[a]).outer_product(gradients[k]) for k, (a, b) in enumerate(pairs)
        )
        size = abs(stretch).max()
        squares, _ = ((stretch / size).transpose() @ (stretch / size)).sym_eig()
        is_known = status[p] == StreamStatus.OUT_OF_TIME and all(a != b for a, b in pairs)
        out[p] = (log(size) + log(squares.max()) / 2) / duration if is_known else math.nan
