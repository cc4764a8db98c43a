"""Thinning a cloud of points to one for each cube of a lattice."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tack import Array, empty, func, kernel, vec3
from tack.algorithms import HashSet, append, scatter
from tack.algorithms.streams import Stream
from tack.dataset.arguments.numbers import positive
from tack.dataset.locate.clouds import with_vertex_fields_on_points
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, PointAverage, Relation
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.nearby_points import clouds_near
from tack.dataset.sources.grids import vertices
from tack.dataset.topology.links import grouped
from tack.dataset.topology.ragged import PermutedRows
from tack.lang.types import i64
from tack.math import floor, isfinite


@collective
@on_visible_cells
def voxel_downsample(data: D, size: float, *, fields: Iterable[str] | None = None) -> D | Any:
    """Thin out a dataset's points to one for each cube that has any.

    The cubes start at the origin. Points that are not finite are left out.

    Args:
        size: The length of a cube's side.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A point cloud, in the order of each cube's first point. Positions and float fields are the
            means over a cube's points, and integer fields have the first one's value.

    Raises:
        ValueError: `size` is not positive and finite.

    Examples:
        >>> import tack.dataset as td
        >>> td.voxel_downsample(td.point_cloud([[0, 0], [5, 0], [1, 1]]), 2).positions().tolist()
        [[0.5, 0.5, 0.0], [5.0, 0.0, 0.0]]
    """
    size = positive("size", size)
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return _downsampled(with_vertex_fields_on_points(FieldSelection(data, fields)), size)
    names = data.schema().chosen(fields)
    clouds = clouds_near(data, completed(data, names), 1.01 * size, names)
    return data.with_pieces(
        _downsampled(FieldSelection(cloud), size).named_as(piece)
        for cloud, piece in zip(clouds, data, strict=True)
    )


def _downsampled(selection: FieldSelection, size: float) -> DataSet:
    """Among pieces, a cube is made by the piece that owns its first point."""
    data, points = selection.data, selection.data.mesh.points
    keys = empty(len(points), vec3(i64), device=data.device)
    _find_voxels(points, size, keys)
    voxels = HashSet(keys)
    firsts, is_own = voxels.firsts, data.ghosts.is_original("points")
    (kept,) = scatter(_list_kept, len(firsts), [firsts.dtype], points, firsts, is_own)
    members = PermutedRows(grouped(voxels.numbers, len(firsts)), kept)
    cloud = vertices(len(members), data.device)
    return selection.map_onto(cloud, Origins(PointAverage(members), None, Relation.SAMPLED))


@kernel
def _find_voxels(points: Array, size: float, keys: Array) -> None:
    for p in range(len(keys)):
        place = min(max(floor(points[p] / size), -(2.0**61)), 2.0**61)
        keys[p] = i64(place) if all(isfinite(points[p])) else vec3(2**62)


@func
def _list_kept(v: int, points: Array, firsts: Array, is_own: Array | None, kept: Stream) -> None:
    if all(isfinite(points[firsts[v]])) and (is_own is None or is_own[firsts[v]] != 0):
        append(kept, v)
