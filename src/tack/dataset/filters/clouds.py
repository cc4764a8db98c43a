"""Thinning a cloud of points, and spreading its values over space."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from tack.arrays import ConstantArray, CountingArray, Transform
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.operands import called, check_scalar
from tack.dataset.core.origins import Means, Origins, Relation
from tack.dataset.fields.averaging import float_type
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.sets import flagged
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.locate.cells import CellLocator
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.points import PointLocator
from tack.dataset.locate.sampling import Found, add_result, find
from tack.dataset.ops.distinct import Distinct
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.shapes import VERTEX
from tack.dataset.topology.links import transposed
from tack.dataset.topology.lists import Chosen, Lists, even_lists
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.views.vectors import length
from tack.lang.decorators import func
from tack.lang.math import floor, isfinite
from tack.lang.tensors import vec3
from tack.lang.types import i64, u8
from tack.notices import warn
from tack.runtime.kernel import kernel


def voxel_downsample(
    data: AnyDataSet, size: float, *, fields: Iterable[str] | None = None
) -> DataSet:
    """One point for each cube of this size that has any, with their mean position and fields.

    The cubes start at the origin. Integer fields take the first point's value.

    >>> import tack.dataset as td
    >>> td.voxel_downsample(td.point_cloud([[0, 0], [5, 0], [1, 1]]), 2).positions().tolist()
    [[0.5, 0.5, 0.0], [5.0, 0.0, 0.0]]
    """
    _check_length("size", size)
    data = merge_pieces(data)
    cargo, points = _on_points(Cargo(data, fields)), data._mesh.points
    keys = empty(len(points), vec3(i64), device=data.device)
    _find_voxels(points, size, keys)
    voxels = Distinct(keys)
    members: Lists = transposed(even_lists(voxels.numbers, 1), len(voxels.firsts))
    is_real = empty(len(members), u8, device=data.device)
    _mark_real(points, voxels.firsts, is_real)
    members = Chosen(members, flagged(is_real))
    vertices = CountingArray(len(members), dtype=voxels.firsts.dtype, device=data.device)
    cloud = UnstructuredTopology._of_shape(VERTEX, vertices, len(members))
    return cargo.onto(cloud, Origins(Means(members), None, Relation.SAMPLED))


def deposit(
    data: AnyDataSet, field: str | Field | None, grid: DataSet, *, at: str = "points"
) -> Field:
    """A field on a grid that has the same total as one on the points, or with None their count.

    Each value is shared among the "points" of its cell by their linear weights, or given whole to
    one of the "cells". Points that are outside the grid are left out, with a warning.

    >>> import tack.dataset as td
    >>> cloud = td.point_cloud([[0.25, 0]], {"mass": [8.0]})
    >>> td.deposit(cloud, "mass", td.uniform_grid((3,))).numpy().tolist()
    [6.0, 2.0, 0.0]
    """
    data = merge_pieces(data)
    if not isinstance(getattr(grid, "topology", None), StructuredTopology):
        raise TypeError(f"grid must be a grid, such as uniform_grid() gives, not {grid!r}")
    if at not in ("points", "cells"):
        raise ValueError(f"at must be 'points' or 'cells', not {at!r}")
    points, device = data._mesh.points.to_device(grid.device), grid.device
    if field is None:
        values: Any = ConstantArray(len(points), 1, points.dtype.scalar, device=device)
    else:
        values = _point_values(data, field).to_device(device)
    locator = CellLocator(grid)
    found = find(locator, points, locator._margin_for(points))
    # Those that are outside are row 0, and each cell's follow.
    rows = transposed(even_lists(Transform(found.cells, _plus_one), 1), grid.num_cells + 1)
    if outside := rows.offsets[1]:
        warn(f"{outside:,} points are outside the grid, and are left out")
    space = H1(grid) if at == "points" else Constant(grid)
    out = empty(space.size, float_type(values.dtype), device=device)
    links = grid.topology.point_cells if at == "points" else None
    _gather(locator.views[0], links, rows, found, values, out)
    return Field(space, out)


def sph_interpolate(
    data: AnyDataSet,
    where: Any,
    radius: float,
    *,
    volumes: str | Field | None = None,
    fields: Iterable[str] | None = None,
) -> DataSet:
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
    data = merge_pieces(data)
    cargo, target = _on_points(Cargo(data, fields)), as_dataset("where", where, data)
    sizes = None
    if volumes is not None:
        check_scalar("sph_interpolate", data.fields.resolve(volumes), volumes)
        sizes = _point_values(data, volumes)
    output, near = Cargo(target, ()).gathered(), PointLocator(data).neighbors(radius, target)
    is_valid, lost = empty(output.num_points, u8, device=data.device), []
    geometry = near, data._mesh.points, target._mesh.points, radius
    _smooth(*geometry, None, None, is_valid)
    for name, field in cargo.fields.items():
        if not isinstance(field.space, H1):
            lost.append(name)
            continue
        out = empty(output.num_points, float_type(field.values.dtype), device=data.device)
        _smooth(*geometry, sizes, field.values, out)
        output.fields[name] = Field(H1(output), out)
    if lost:
        warn(f"left out, since they are not on the points: {', '.join(map(repr, lost))}")
    add_result(output, "valid", Field(H1(output), is_valid))
    return output._named_as(data)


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


def _point_values(data: DataSet, given: str | Field) -> Any:
    field = data.fields.resolve(given)
    if not (isinstance(field.space, H1) or data.topology.shape is VERTEX):
        raise ValueError(f"{called(given)} must be on the points, but is on {field.space.entities}")
    return projected(field, H1(data)).values


@func
def _plus_one(cell: Any) -> Any:
    return cell + 1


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
def _mark_real(points: Array, firsts: Array, is_real: Array) -> None:
    for v in range(len(firsts)):
        is_real[v] = all(isfinite(points[firsts[v]]))


@kernel(lanes=1)
def _gather(
    cells: Any, links: Lists | None, rows: Lists, found: Found, values: Array, out: Array
) -> None:
    for n in range(len(out)):
        total = out.dtype(0)
        for k in range(1 if links is None else links.count(n)):
            c = n if links is None else links.item(n, k)
            corner = 0 if links is None or not rows.count(c + 1) else cells.points.find(c, n)
            for m in range(rows.count(c + 1)):
                i = rows.item(c + 1, m)
                weight = (
                    1.0
                    if links is None
                    else cells.geometry.basis.weights(found.coordinates[i])[corner]
                )
                total += weight * out.dtype.scalar(
                    values[i if found.order is None else found.order[i]]
                )
        out[n] = total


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
