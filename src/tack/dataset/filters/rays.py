"""Casting rays at a surface."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from tack import Array, empty, kernel, vec3
from tack.algorithms.selection import take
from tack.arrays import ConstantArray
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.anatomy import check_same_space
from tack.dataset.arguments.fields import check_vector
from tack.dataset.arguments.formulas import field_from
from tack.dataset.arguments.numbers import as_number, not_negative
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.skin import CELL
from tack.dataset.filters.surface_locator import Skin, SurfaceSampler
from tack.dataset.locate.clouds import point_values
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.sampling import Samples, add_result
from tack.dataset.locate.triangles import TriangleSearch
from tack.dataset.model.collective import collective, own_item
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import chosen_among
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.sources.grids import point_cloud
from tack.lang.types import i32, i64, u8


@collective
def cast_rays(
    surface: Any,
    origins: Any,
    directions: Any,
    *,
    min_distance: float = 0.0,
    max_distance: float = math.inf,
    fields: Iterable[str] | None = None,
    tolerance: float | None = None,
) -> DataSet | Any:
    """Find where each ray first hits a surface, from either side.

    No ray slips between cells that share an edge or a corner.

    Args:
        surface: Flat cells, solids, whose outside is taken, or a `SurfaceLocator`.
        origins: Positions of the shape `(n, 3)`, one position for all rays, or a dataset whose
            points the rays start from.
        directions: Vectors of the shape `(n, 3)`, one vector for all rays, or a vector field on the
            points of `origins`, or its name. Their lengths do not matter.
        min_distance: Nearer hits are passed over. Rays that start on the surface need some.
        max_distance: Further hits are passed over.
        fields: The names of the surface's fields to sample at the hits. By default, all.
        tolerance: How closely triangles follow curved cells and fields, as in `clip`.

    Returns:
        A point cloud of the origins, or the mesh of `origins`. Its point fields are each hit's
            `position`, `distance` and `cell`, the surface's fields there, and `valid`. For a miss,
            `valid` is false, `cell` is -1, floats are NaN, and other integers 0. The cells of
            pieces are numbered as by `generate_global_ids`.

    Raises:
        ValueError: The origins and the directions differ in number, a distance is negative, or the
            surface has only lines or points.

    Examples:
        >>> import tack.dataset as td
        >>> cube = td.uniform_grid((2, 2, 2))
        >>> hits = td.cast_rays(cube, [[0.5, 0.5, 3], [2, 0, 3]], (0, 0, -1)).fields
        >>> hits["distance"].numpy().tolist(), hits["cell"].numpy().tolist()
        ([2.0, nan], [0, -1])
    """
    limits = not_negative("min_distance", min_distance), as_number("max_distance", max_distance)
    if not limits[0] <= limits[1]:
        raise ValueError(f"max_distance must be at least {limits[0]}, but is {max_distance!r}")
    fields = fields if fields is None or isinstance(fields, str) else [*fields]
    skin = Skin.of(surface, fields, tolerance)
    check_same_space(skin.data, origins)
    is_locator = not isinstance(surface, DataSet | PartitionedDataSet)
    names = chosen_among(fields, skin.names, skin.data.fields) if is_locator else skin.names

    def cast(starts: DataSet, given: Any, *, may_repeat: bool) -> DataSet:
        starts, vectors = _rays(starts, given, skin.data, may_repeat)
        return _cast(skin, names, starts, vectors, limits)

    if isinstance(origins, PartitionedDataSet):
        return origins.with_pieces(
            cast(piece, own_item(directions, k, len(origins)), may_repeat=False)
            for k, piece in enumerate(origins)
        )
    if isinstance(origins, DataSet):
        return cast(origins, directions, may_repeat=False)
    return cast(as_dataset("origins", origins, skin.data), directions, may_repeat=True)


def _rays(
    starts: DataSet, directions: Any, like: DataSet, may_repeat: bool
) -> tuple[DataSet, AnyArray]:
    """The origins on the surface's device, and a direction for each or one for all."""
    if isinstance(directions, str | Field):
        if not starts.num_points:
            return starts.to_device(like.device), like.mesh.points[:0]
        field = check_vector("cast_rays", field_from(starts, directions), directions)
        directions = point_values(starts, field)
    vectors = as_dataset("directions", directions, like).mesh.points
    starts = starts.with_members({}).to_device(like.device)
    if may_repeat and starts.num_points == 1 and len(vectors) != 1:
        firsts = ConstantArray(len(vectors), 0, i32, device=like.device)
        starts = point_cloud(take(starts.mesh.points, firsts))
    if len(vectors) not in (1, starts.num_points):
        raise ValueError(
            f"there are {starts.num_points:,} origins and {len(vectors):,} directions: "
            "give one direction for each origin, or one for all"
        )
    return starts, vectors


def _cast(
    skin: Skin, names: list[str], starts: DataSet, directions: AnyArray, limits: tuple[float, float]
) -> DataSet:
    search, numbers = skin.search(starts.device), skin.data.fields[CELL].values
    scalar = search.corners.dtype.scalar

    def new(type: Any) -> Array:
        return empty(starts.num_points, type, device=starts.device)

    leaves, weights, is_valid = new(i64), new(vec3(scalar)), new(u8)
    hits = {"position": new(vec3(scalar)), "distance": new(scalar), "cell": new(numbers.dtype)}
    origins = starts.mesh.points
    order = search.order_of(origins) if starts.topology.grid is None else None
    _trace(search, order, origins, directions, *limits, leaves, weights, hits["distance"])
    _describe(search, numbers, leaves, weights, hits["position"], hits["cell"], is_valid)
    samples = {}
    for name in names:
        sampler = SurfaceSampler(search, skin.data.fields[name])
        samples[name] = new(sampler._dtype)
        _sample(sampler, leaves, weights, samples[name])
    output = Samples(samples, is_valid).on(starts, skin.data.fields.units_of)
    for name, values in hits.items():
        add_result(output, name, Field(H1(output), values))
    return output


@kernel(lanes=1)
def _trace(
    search: TriangleSearch,
    order: Array | None,
    origins: AnyArray,
    directions: AnyArray,
    start: float,
    stop: float,
    leaves: Array,
    weights: Array,
    distances: Array,
) -> None:
    for k in range(len(leaves)):
        i = k if order is None else order[k]
        direction = directions[min(i, len(directions) - 1)]
        distance, (leaf, weights[i]) = search.first_hit(origins[i], direction, start, stop)
        leaves[i], distances[i] = leaf, distance if leaf >= 0 else math.nan


@kernel(lanes=1)
def _describe(
    search: TriangleSearch,
    numbers: AnyArray,
    leaves: Array,
    weights: Array,
    positions: Array,
    cells: Array,
    is_valid: Array,
) -> None:
    for i in range(len(leaves)):
        place, is_valid[i] = (leaves[i], weights[i]), leaves[i] >= 0
        positions[i] = search.position(place)
        cells[i] = numbers[search.triangle(place)] if leaves[i] >= 0 else -1


@kernel(lanes=1)
def _sample(sampler: SurfaceSampler, leaves: Array, weights: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = sampler.value(leaves[i], (leaves[i], weights[i]))
