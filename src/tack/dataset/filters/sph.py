"""Interpolating between particles, as smoothed-particle hydrodynamics does."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from tack import Array, empty, func, kernel
from tack.arrays import Transform
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.fields import check_scalar
from tack.dataset.arguments.numbers import positive
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.locate.clouds import point_values, with_vertex_fields_on_points
from tack.dataset.locate.points import PointSearch
from tack.dataset.locate.sampling import Samples
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.members import Temporary
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.precision import for_means
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.pieces.boxes import boxes_of, widened
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.nearby_points import clouds_near
from tack.dataset.pieces.probing import (
    as_target,
    carried_fields,
    in_forms,
    sample_pieces,
    sample_whole,
)
from tack.dataset.pieces.queries import Query
from tack.dataset.pieces.wrapper import map_own_pieces
from tack.dataset.sources.grids import point_cloud
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.vectors import length
from tack.lang.types import f32, u8
from tack.notices import warn

_VOLUMES = Temporary("the volumes")


@takes_expressions
@on_visible_cells
def sph_interpolate(
    data: AnyDataSet,
    where: Any,
    radius: float,
    *,
    volumes: str | Field | None = None,
    fields: Iterable[str] | None = None,
) -> DataSet | Any:
    """Interpolate the fields of particles at other positions, with a cubic spline as the weight.

    Args:
        data: The particles are its points. Fields that are not on them are left out, with a
            warning.
        where: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to sample at its points.
        radius: The distance at which the spline reaches zero: twice the smoothing length.
        volumes: Each particle's mass over its density, for the sums of smoothed-particle
            hydrodynamics in three dimensions. Without it, the weights are scaled to sum to 1.
        fields: The names of the fields to sample. By default, all.

    Returns:
        The same kind of dataset as `probe` gives. Its field `valid` is 1 where some particle is
            within the radius. Elsewhere the fields are NaN.

    Raises:
        ValueError: `radius` is not positive, `where` has another shape, or `volumes` is not a
            scalar field on the points.

    Examples:
        >>> import tack.dataset as td
        >>> cloud = td.point_cloud([[0, 0], [2, 0]], {"u": [1.0, 5.0]})
        >>> td.sph_interpolate(cloud, [[1, 0, 0], [9, 0, 0]], 2).fields["u"].numpy().tolist()
        [3.0, nan]
    """
    radius = positive("radius", radius)
    if isinstance(data, PartitionedDataSet):
        return sample_pieces(data, where, _query(data, radius, volumes, fields))
    check_dataset(data)
    selection = with_vertex_fields_on_points(FieldSelection(data, fields))
    where = as_target(where, data)
    lost = [name for name, field in selection.fields.items() if not isinstance(field.space, H1)]
    if lost:
        warn(f"left out, since they are not on the points: {', '.join(map(repr, lost))}")
    sizes = None if volumes is None else _volumes(data, volumes).values
    sample = functools.partial(
        _smoothed, PointSearch(data), radius, sizes, selection.without(lost).fields
    )
    return sample_whole(data, where, sample)


def _smoothed(
    locator: PointSearch, radius: float, volumes: Any, fields: Mapping[str, Field], target: DataSet
) -> Samples:
    """The fields at the target's points."""
    count, device = target.num_points, target.device
    geometry = locator.neighbors(radius, where=target), locator.points, target.mesh.points, radius
    is_valid, values = empty(count, u8, device=device), {}
    _smooth(*geometry, None, None, is_valid)
    for name, field in fields.items():
        source = for_means(field).values
        values[name] = empty(count, float_type(source.dtype), device=device)
        _smooth(*geometry, volumes, source, values[name])
    return Samples(values, is_valid)


def _query(
    data: PartitionedDataSet,
    radius: float,
    volumes: str | Field | None,
    fields: Iterable[str] | None,
) -> Query:
    """A piece answers for positions within the radius of it, so it needs points twice as far."""
    forms = carried_fields(data, fields)
    pieces, names = in_forms(data, forms), [*forms]
    if volumes is not None:
        for piece, sizes in zip(pieces, map_own_pieces(_volumes, data, volumes), strict=True):
            piece.fields[_VOLUMES] = sizes
    clouds = clouds_near(data, pieces, 2.02 * radius, names + [_VOLUMES] * (volumes is not None))
    schema = data.with_pieces(clouds).schema()
    types = {name: float_type(schema.form(name).dtype) for name in names if name in schema}
    locator_of = functools.cache(lambda index: PointSearch(clouds[index]))

    def answer(index: int, positions: Array) -> tuple[Array, list[Array]]:
        held = clouds[index].fields
        sizes = None if volumes is None else held[_VOLUMES].values
        target, own = point_cloud(positions), {name: held[name] for name in types}
        values, is_valid = _smoothed(locator_of(index), radius, sizes, own, target)
        return Transform(is_valid, _score).copy(), [*values.values()]

    return Query(widened(boxes_of(data), radius), types, answer)


def _volumes(data: DataSet, given: str | Field) -> Field:
    check_scalar("sph_interpolate", data.fields.resolve(given), given)
    return Field(H1(data), point_values(data, given))


@func
def _score(is_valid: int) -> Any:
    return f32(0 if is_valid else math.inf)


@func
def _spline(q: Any) -> Any:
    """The weight at `q`, the distance over the radius. Its integral over the unit ball is 1."""
    return (max(1 - q, 0.0) ** 3 - 4 * max(0.5 - q, 0.0) ** 3) * (16 / math.pi)


@kernel(lanes=1)
def _smooth(
    near: RaggedArray,
    points: Array,
    positions: Array,
    radius: float,
    volumes: AnyArray | None,
    values: AnyArray | None,
    out: Array,
) -> None:
    """With no `values`, only mark the positions that have a point within the radius."""
    for i in range(len(out)):
        weights, total = 0.0, 0.0 if values is None else out.dtype(0)
        for k in range(near.count(i)):
            p = near.item(i, k)
            weight = _spline(length(points[p] - positions[i]) / radius)
            weights += weight
            if values is not None:
                share = 1.0 if volumes is None else volumes[p] / radius / radius / radius
                total += weight * share * out.dtype.scalar(values[p])
        if values is None:
            out[i] = weights > 0
        else:
            out[i] = total * (1 if volumes is None else weights) / weights
