"""Thinning a cloud of points, and spreading its values over space."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

from tack.arrays import Transform
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet, check_dataset
from tack.dataset.core.grids import point_cloud, vertices
from tack.dataset.core.lifting import AnyDataSet, collective
from tack.dataset.core.operands import called, check_scalar
from tack.dataset.core.origins import Means, Origins, Relation
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.fields.averaging import float_type
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.sets import flagged
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.points import PointLocator
from tack.dataset.locate.sampling import add_result
from tack.dataset.ops.distinct import Distinct
from tack.dataset.pieces.asking import carried_fields, sampled_in_pieces
from tack.dataset.pieces.nearby import Nearby
from tack.dataset.pieces.routing import boxes_of, widened
from tack.dataset.pieces.wrapper import of_own
from tack.dataset.shapes import VERTEX
from tack.dataset.topology.links import transposed
from tack.dataset.topology.lists import Chosen, Lists, even_lists
from tack.dataset.views.vectors import length
from tack.lang.decorators import func
from tack.lang.math import floor, isfinite
from tack.lang.tensors import vec3
from tack.lang.types import f32, i64, u8
from tack.notices import warn
from tack.runtime.kernel import kernel

_VOLUMES = "\0the volumes"


@collective
def voxel_downsample(data: AnyDataSet, size: float, *, fields: Iterable[str] | None = None) -> Any:
    """One point for each cube of this size that has any, with their mean position and fields.

    The cubes start at the origin. Integer fields take the first point's value.

    >>> import tack.dataset as td
    >>> td.voxel_downsample(td.point_cloud([[0, 0], [5, 0], [1, 1]]), 2).positions().tolist()
    [[0.5, 0.5, 0.0], [5.0, 0.0, 0.0]]
    """
    _check_length("size", size)
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return _downsampled(_on_points(Cargo(data, fields)), size)
    clouds = _clouds_near(data, data._completed(), 1.01 * size, data._schema().chosen(fields))
    return data._holding(
        _downsampled(Cargo(cloud, None), size)._named_as(piece)
        for cloud, piece in zip(clouds, data, strict=True)
    )


def _downsampled(cargo: Cargo, size: float) -> DataSet:
    """A cube is the piece's that owns its first point."""
    data, points = cargo.data, cargo.data._mesh.points
    keys = empty(len(points), vec3(i64), device=data.device)
    _find_voxels(points, size, keys)
    voxels = Distinct(keys)
    members: Lists = transposed(even_lists(voxels.numbers, 1), len(voxels.firsts))
    is_real = empty(len(members), u8, device=data.device)
    _mark_real(points, voxels.firsts, data.ghosts._is_original("points"), is_real)
    members = Chosen(members, flagged(is_real))
    cloud = vertices(len(members), data.device)
    return cargo.onto(cloud, Origins(Means(members), None, Relation.SAMPLED))


@collective
def sph_interpolate(
    data: AnyDataSet,
    where: Any,
    radius: float,
    *,
    volumes: str | Field | None = None,
    fields: Iterable[str] | None = None,
) -> Any:
    """The points' fields at other positions, weighted by a cubic spline that ends at `radius`.

    The result is as that of `probe`, and is `valid` where some point is within the radius.

    Args:
        volumes: Each particle's mass over its density, for the sums of smoothed-particle
            hydrodynamics in three dimensions. Without it, the weights are scaled to sum to 1.

    >>> import tack.dataset as td
    >>> cloud = td.point_cloud([[0, 0], [2, 0]], {"u": [1.0, 5.0]})
    >>> td.sph_interpolate(cloud, [[1, 0, 0], [9, 0, 0]], 2).fields["u"].numpy().tolist()
    [3.0, nan]
    """
    _check_length("radius", radius)
    if isinstance(data, PartitionedDataSet):
        return _smoothed_in_pieces(data, where, radius, volumes, fields)
    check_dataset(data)
    if isinstance(where, PartitionedDataSet):
        options = {"volumes": volumes, "fields": [*Cargo(data, fields).fields]}
        return where._holding(sph_interpolate(data, piece, radius, **options) for piece in where)  # type: ignore[arg-type]
    cargo, target = _on_points(Cargo(data, fields)), as_dataset("where", where, data)
    lost = [name for name, field in cargo.fields.items() if not isinstance(field.space, H1)]
    if lost:
        warn(f"left out, since they are not on the points: {', '.join(map(repr, lost))}")
    fields, output = cargo.without(lost).fields, Cargo(target, ()).gathered()
    sizes = None if volumes is None else _volumes(data, volumes).values
    is_valid, values = _smoothed(PointLocator(data), target, radius, sizes, fields.values())
    output.fields.update({n: Field(H1(output), x) for n, x in zip(fields, values, strict=True)})
    add_result(output, "valid", Field(H1(output), is_valid))
    return output._named_as(data)


def _smoothed(
    locator: PointLocator, target: DataSet, radius: float, volumes: Any, fields: Iterable[Field]
) -> tuple[Array, list[Array]]:
    """Whether each of the target's points has any in reach, and the fields there."""
    count, device = target.num_points, target.device
    geometry = locator.neighbors(radius, target), locator.points, target._mesh.points, radius
    is_valid, values = empty(count, u8, device=device), []
    _smooth(*geometry, None, None, is_valid)
    for field in fields:
        values.append(empty(count, float_type(field.values.dtype), device=device))
        _smooth(*geometry, volumes, field.values, values[-1])
    return is_valid, values


def _smoothed_in_pieces(
    data: PartitionedDataSet, where: Any, radius: float, volumes: Any, fields: Any
) -> Any:
    """A piece answers for positions within the radius of it, so it needs points twice as far."""
    pieces, names = data._completed(), [*carried_fields(data, fields)]
    if volumes is not None:
        for piece, sizes in zip(pieces, of_own(_volumes, data, volumes), strict=True):
            piece.fields[_VOLUMES] = sizes
    clouds = _clouds_near(data, pieces, 2.02 * radius, names + [_VOLUMES] * (volumes is not None))
    schema = data._holding(clouds)._schema()
    types = {name: float_type(schema.form(name).dtype) for name in names if name in schema.fields}
    locator_of = functools.cache(lambda index: PointLocator(clouds[index]))

    def answer(index: int, positions: Array) -> tuple[Array, list[Array]]:
        held = clouds[index].fields
        sizes = None if volumes is None else held[_VOLUMES].values
        target, own = point_cloud(positions), [held[name] for name in types]
        is_valid, values = _smoothed(locator_of(index), target, radius, sizes, own)
        return Transform(is_valid, _score).copy(), values

    return sampled_in_pieces(data, where, widened(boxes_of(data), radius), types, answer)


def _clouds_near(
    data: PartitionedDataSet, pieces: list[DataSet], reach: float, names: list[str]
) -> list[DataSet]:
    return Nearby(data, reach).clouds([_on_points(Cargo(piece, names)) for piece in pieces])


def _volumes(data: DataSet, given: str | Field) -> Field:
    check_scalar("sph_interpolate", data.fields.resolve(given), given)
    return Field(H1(data), point_values(data, given))


def _check_length(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, but is {value!r}")


def _on_points(cargo: Cargo) -> Cargo:
    """A cloud's vertices are its points, so their fields serve too."""
    data = cargo.data
    for name, field in cargo.fields.items():
        if isinstance(field.space, Constant) and data.topology.shape is VERTEX:
            cargo.fields[name] = projected(field, H1(data))
    return cargo


def point_values(data: DataSet, given: str | Field) -> Any:
    field = data.fields.resolve(given)
    if not (isinstance(field.space, H1) or data.topology.shape is VERTEX):
        raise ValueError(f"{called(given)} must be on the points, but is on {field.space.entities}")
    return projected(field, H1(data)).values


@func
def _score(is_valid: Any) -> Any:
    return f32(0 if is_valid else math.inf)


@func
def _spline(q: Any) -> Any:
    """Of the distance over the radius. Its integral over the unit ball is 1."""
    return (max(1 - q, 0.0) ** 3 - 4 * max(0.5 - q, 0.0) ** 3) * (16 / math.pi)


@kernel
def _find_voxels(points: Array, size: float, keys: Array) -> None:
    for p in range(len(keys)):
        place = min(max(floor(points[p] / size), -(2.0**61)), 2.0**61)
        keys[p] = i64(place) if all(isfinite(points[p])) else vec3(2**62)


@kernel
def _mark_real(points: Array, firsts: Array, is_own: Any, is_real: Array) -> None:
    for v in range(len(firsts)):
        is_real[v] = all(isfinite(points[firsts[v]])) and (is_own is None or is_own[firsts[v]] != 0)


@kernel(lanes=1)
def _smooth(
    near: Lists,
    points: Array,
    positions: Array,
    radius: float,
    volumes: Any,
    values: Any,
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
