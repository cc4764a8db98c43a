"""A small shape at each of a field's values."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, array, empty, func, kernel, vec3
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.fields import check_vector, field_with_basis, in_space
from tack.dataset.arguments.numbers import count_in, one_of, positive
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.filters.draws import Candidates, drawn
from tack.dataset.filters.geometry import cell_geometry
from tack.dataset.filters.project import project
from tack.dataset.locate.clouds import is_cloud
from tack.dataset.model.collective import AnyDataSet, D
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.coordinates import (
    finite_box,
    needs_for_positions,
    position_type,
    whole_box,
)
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import (
    Origins,
    PointAverage,
    PointPermutation,
    PointSubset,
    Relation,
)
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.pieces.wrapper import map_all_pieces, on_pieces
from tack.dataset.shapes import TRIANGLE
from tack.dataset.topology.masks import flagged, mask_of
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.views.vectors import across, length, unit
from tack.lang.types import i32, u8
from tack.math import isfinite

_ANGLES = np.linspace(0, math.pi, 9)
_PROFILES: dict[str, tuple[int, Any]] = {
    "arrow": (8, [(0, 0), (0, 0.03), (0.65, 0.03), (0.65, 0.1), (1, 0)]),
    "cone": (12, [(-0.5, 0), (-0.5, 0.25), (0.5, 0)]),
    "sphere": (16, np.stack([-np.cos(_ANGLES), np.sin(_ANGLES)], axis=1) / 2),
    "cube": (4, [(-0.5, 0), (-0.5, 0.5**0.5), (0.5, 0.5**0.5), (0.5, 0)]),
}
"""Each shape is 1 long, and turned about x in so many steps from these pairs of x and radius."""

_LEAST_LENGTH = 1 / 20
"""The share of a mesh's longest side under which a glyph hardly shows in a picture of it."""


@takes_expressions
@on_visible_cells
def glyphs(
    data: D,
    field: str | Field,
    *,
    shape: str = "arrow",
    scale: float | None = None,
    count: int | None = None,
    fields: Iterable[str] | None = None,
) -> D | Any:
    """Draw a field as a small shape at each point, or for a cell field at each centroid.

    A glyph points along its vector, or along x for a number. Zeros and NaNs get none.

    Args:
        field: A field of numbers or of two or three components, or its name.
        shape: "arrow", which starts at its place, or "cone", "sphere" or "cube", which are centred
            there.
        scale: A glyph's length over its value's magnitude. By default the longest glyph is about as
            long as the glyphs are apart, and at least a twentieth of the mesh's longest side.
        count: The most glyphs to draw. They are spread evenly in space, however the cells' sizes
            vary. By default every value gets one.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        Closed surfaces of triangles, each with the fields' values at its place.

    Raises:
        ValueError: The field has another width, `shape` is unknown, or `scale` or `count` is not
            positive.

    Examples:
        >>> import tack.dataset as td
        >>> cloud = td.point_cloud([[0, 0, 0]], {"wind": [[0.0, 2.0]]})
        >>> td.glyphs(cloud, "wind", scale=1.5).bounds[:, 1].tolist()
        [0.0, 3.0]
    """
    one_of("shape", shape, _PROFILES)
    scale = None if scale is None else positive("scale", scale)
    chosen = None if count is None else _spread_sites(data, field, count_in("count", count, 1))
    if scale is None:
        surveys = map_all_pieces(_count_and_longest, data, field, chosen, needs=_site_needs)
        total, longest = sum(n for n, _ in surveys), max((size for _, size in surveys), default=0)
        scale = _default_length(data.bounds, total) / longest if longest else 1.0
    return _glyphs(data, field, shape, scale, chosen, fields=fields)


def are_glyphs(data: DataSet) -> bool:
    """Whether a dataset has the cells that `glyphs` makes, so that it stands for their places."""
    if data.topology.shape is not TRIANGLE:
        return False
    for corners, triangles in map(_model, _PROFILES):
        if data.num_cells * len(corners) == data.num_points * len(triangles):
            first = np.asarray(data.topology.connectivity[: triangles.size])
            return bool(np.array_equal(first, triangles.ravel()))
    return False


def _spread_sites(data: AnyDataSet, field: str | Field, count: int) -> Any:
    """The ids of the sites that are drawn. Each is as likely as the cells there are large."""
    pieces: Any = generate_global_ids(data)
    on_cells = on_points = cell_geometry(pieces).measure
    if any(map_all_pieces(_is_on_points, pieces, field)):
        on_points = project(pieces, on_cells, H1(pieces))
    chosen = drawn(pieces, count, _candidates, field, on_cells, on_points)
    return chosen if isinstance(data, PartitionedDataSet) else chosen[0]


def _is_on_points(data: DataSet, field: str | Field) -> bool:
    return isinstance(data.fields.resolve(field).space, H1)


def _candidates(data: DataSet, field: str | Field, on_cells: Field, on_points: Field) -> Candidates:
    source = _glyphed_field(data, field)
    sizes = on_points if isinstance(source.space, H1) else on_cells
    is_site = empty(source.space.size, u8, device=data.device)
    _find_sites(source.values, None, is_site)
    return Candidates(source.space.entities, sizes.values, is_site)


def _site_needs(data: DataSet, field: str | Field) -> Needs:
    return Needs(owners=_is_on_points(data, field))


@on_pieces(DataSet, needs=lambda data, field: _site_needs(data, field) | needs_for_positions(data))
def _glyphs(
    data: DataSet,
    field: str | Field,
    shape: str,
    scale: float,
    chosen: Array | None,
    fields: Iterable[str] | None,
) -> DataSet:
    source, selection = _glyphed_field(data, field), FieldSelection(data, fields)
    vector = position_type(data, whole_box(finite_box(data)))
    sites, (corners, triangles) = _sites(data, source, chosen)[0], _model(shape)
    type = id_type(max(len(sites) * triangles.size, source.space.size))
    positions = empty((len(sites), len(corners)), vector, device=data.device)
    point_sites = empty(positions.shape, type, device=data.device)
    ids = empty((len(sites), triangles.size), type, device=data.device)
    cell_sites = empty((len(sites), len(triangles)), type, device=data.device)
    places, model = source.space.device_positions(), array(corners, vector, device=data.device)
    _place_glyphs(places, source.values, sites, scale, model, positions, point_sites)
    model = array(triangles.ravel(), i32, device=data.device)
    _connect_glyphs(sites, model, len(corners), ids, cell_sites)
    topology = UnstructuredTopology.of_shape(TRIANGLE, ids.reshape(-1), positions.size)
    if isinstance(source.space, Constant):
        points = PointSubset(PointAverage(data.topology.cell_points), point_sites.reshape(-1))
        origins = Origins(points, cell_sites.reshape(-1), Relation.SAMPLED)
    else:
        origins = Origins(PointPermutation(point_sites.reshape(-1)), None, Relation.SAMPLED)
    return selection.map_onto(topology, origins._replace(are_apart=True), positions.reshape(-1))


def _glyphed_field(data: DataSet, field: str | Field) -> Field:
    """The field on the points or on the cells. A cloud's field goes to its vertices.

    From there the glyphs can carry both point and cell fields.
    """
    source = field_with_basis("glyphs", data, field)
    if source.values.dtype.shape:
        check_vector("glyphs", source, field)
    is_on_points = isinstance(source.space, H1) and not is_cloud(data)
    return projected(source, H1(data) if is_on_points else Constant(data))


def _sites(data: DataSet, source: Field, chosen: Array | None) -> tuple[Array, float]:
    """The points or cells that get a glyph, and the greatest magnitude among them."""
    on, size = source.space.entities, source.space.size
    is_wanted = data.ghosts.is_owned(on) if chosen is None else mask_of(chosen, size)
    longest = _find_sites(source.values, is_wanted, is_site := empty(size, u8, device=data.device))
    return flagged(is_site), longest


def _count_and_longest(
    data: DataSet, field: str | Field, chosen: Array | None
) -> tuple[int, float]:
    source = _glyphed_field(data, field)
    count = data.ghosts.num_owned(source.space.entities) if chosen is None else len(chosen)
    return count, _sites(data, source, chosen)[1]


def _default_length(bounds: npt.NDArray[Any], count: int) -> float:
    """The distance between so many points that fill a box, which may be flat, if that shows."""
    sides = np.sort(bounds[1] - bounds[0])[::-1]
    if not 0 < sides[0] < math.inf:
        return 1.0
    spacing = np.max((np.cumprod(sides / sides[0]) / count) ** (1 / np.arange(1, 4)))
    return float(sides[0] * max(spacing, _LEAST_LENGTH))


@functools.cache
def _model(shape: str) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    """The points and the triangles of a closed surface of revolution."""
    steps, profile = _PROFILES[shape]
    angles = 2 * math.pi * (np.arange(steps) + 0.5) / steps
    rings = [(x, r * math.cos(a), r * math.sin(a)) for x, r in profile[1:-1] for a in angles]
    points = np.array([(profile[0][0], 0, 0), *rings, (profile[-1][0], 0, 0)])
    ids = np.clip(
        np.arange(len(profile) * steps).reshape(-1, steps) - steps + 1, 0, len(points) - 1
    )
    turned = np.roll(ids, -1, axis=1)
    a, b, c, d = ids[:-1], turned[:-1], turned[1:], ids[1:]
    halves = np.stack([a, b, c], axis=-1)[1:], np.stack([a, c, d], axis=-1)[:-1]
    return points, np.concatenate(halves).reshape(-1, 3)


@func
def _as_vector(value: Any, values: Array) -> Any:
    return in_space(value) if len(values.dtype.shape) else vec3(abs(float(value)), 0.0, 0.0)


@kernel
def _find_sites(values: Array, is_owned: AnyArray | None, is_site: Array) -> float:
    longest = 0.0
    for i in range(len(values)):
        vector = _as_vector(values[i], values)
        has_length = all(isfinite(vector)) and length(vector) > 0
        is_site[i] = counts = has_length and (is_owned is None or is_owned[i] != 0)
        longest = max(longest, length(vector) if counts else 0.0)
    return longest


@kernel(lanes=1)
def _place_glyphs(
    places: Array,
    values: Array,
    sites: Array,
    scale: float,
    model: Array,
    out: Array,
    owners: Array,
) -> None:
    for g in range(len(sites)):
        vector = _as_vector(values[sites[g]], values)
        # The scale may be beyond the range of f32 values, on a mesh in f64.
        along, size = unit(vector), scale * (out.dtype.scalar(1) * length(vector))
        side = across(along)
        for j in range(len(model)):
            x, y, z = size * model[j]
            out[g, j] = places[sites[g]] + (x * along + y * side + z * along.cross(side))
            owners[g, j] = sites[g]


@kernel(lanes=1)
def _connect_glyphs(
    sites: Array, model: Array, num_corners: int, ids: Array, owners: Array
) -> None:
    for g in range(len(sites)):
        for j in range(len(model)):
            ids[g, j], owners[g, j // 3] = g * num_corners + model[j], sites[g]
