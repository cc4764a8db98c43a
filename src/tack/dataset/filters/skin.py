"""Any mesh's surface as triangles that every rank has, and those of them that enclose a volume."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from tack import Array, arange, array, atomic_xor, empty, full, kernel, vec2, vec3, zeros
from tack.algorithms import HashSet, compress
from tack.algorithms.bulk import typical_size
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.amr.leaf_mesh import as_leaf_mesh
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.filters.merge_points import merge_points
from tack.dataset.filters.subdivide import triangulate
from tack.dataset.filters.surface import extract_surface
from tack.dataset.locate.cells import bulk_margin
from tack.dataset.locate.sampling import fields_to_sample
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import Temporary
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.precision import for_means
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.output.blanking import has_hidden_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells
from tack.dataset.output.weld import first_at_each_position
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.pieces.messages import gather_from_ranks
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.shapes import TRIANGLE
from tack.dataset.subdivision.linearize import check_tolerance, has_higher_order, linearized
from tack.dataset.topology.groups import cell_dimensions
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import i32, i64, u8
from tack.math import isfinite

CELL, _DIMENSION = Temporary("the surface's cell"), Temporary("that cell's dimension")


def skin_of(surface: AnyDataSet, fields: Iterable[str] | None, tolerance: float | None) -> DataSet:
    """Triangles with linear fields. Their field `CELL` says which given cell each is from."""
    check_tolerance(tolerance)
    if not isinstance(surface, DataSet | PartitionedDataSet):
        raise TypeError(f"surface must be a dataset, not {type(surface).__name__}")
    is_whole = isinstance(surface, DataSet)
    dimension = surface.topology.dimension if is_whole else surface.schema().dimension  # type: ignore[union-attr]
    if surface.num_cells and dimension < 2:
        raise ValueError("the surface must have flat cells or solids, but has only lines or points")
    if isinstance(surface, PartitionedDataSet):
        outside = merge_pieces(extract_surface(_as_one_body(as_leaf_mesh(surface, fields), fields)))
        return _on_all_ranks(surface, _as_triangles(outside, tolerance))
    ids = arange(surface.num_cells, dtype=id_type(surface.num_cells), device=surface.device)
    labelled = _labelled(FieldSelection(surface, fields), ids)
    is_outside = dimension == 2 and not has_hidden_cells(surface)
    return _as_triangles(labelled if is_outside else extract_surface(labelled), tolerance)


def enclosing(skin: DataSet) -> tuple[AnyArray, AnyArray]:
    """The points and the triangles of a surface on which every edge has an even number of sides.

    Beside solids, flat cells enclose nothing. Points that only rounding parts are merged.
    """
    dimensions = skin.fields[_DIMENSION].values
    skin = skin.with_members({})
    if skin.num_cells and dimensions.min() < dimensions.max():
        skin = take_cells(FieldSelection(skin), flagged(Equals(dimensions, 3)))
    triangles, open_edges = _without_repeats(skin)
    if len(open_edges):
        points = skin.mesh.points
        margin = bulk_margin(finite_range(points), points.dtype.scalar, typical_size(points))
        skin = merge_points(skin, margin)
        triangles, open_edges = _without_repeats(skin)
    if len(open_edges):
        ends = take(skin.mesh.points, open_edges[:1].view(open_edges.dtype.scalar).reshape(-1))
        near = ", ".join(f"{x:.6g}" for x in np.mean(ends.numpy(), axis=0))
        raise ValueError(
            f"the surface is not closed, so it has no inside: it ends or branches at "
            f"{len(open_edges):,} edges, such as the one at ({near}). Close narrow gaps with "
            "merge_points(surface, tolerance), or take signed_distance(..., signed=False)"
        )
    return skin.mesh.points, triangles


def _labelled(selection: FieldSelection, ids: AnyArray) -> DataSet:
    data = selection.data
    labelled = data.with_members(selection.fields)
    if (dimensions := cell_dimensions(data.topology)) is None:
        dimensions = full(data.num_cells, data.topology.dimension, u8, device=data.device)
    for name, values in (CELL, ids), (_DIMENSION, dimensions.astype(u8)):
        labelled.fields[name] = Field(Constant(labelled), values)
    return labelled


def _as_one_body(data: PartitionedDataSet, fields: Iterable[str] | None) -> PartitionedDataSet:
    """The labelled pieces. Blocks lose their names, so that the faces between them are inside."""
    schema, pieces = data.schema(), []
    names = schema.chosen(fields)
    for piece, numbered in zip(data, generate_global_ids(data), strict=True):
        own = [name for name in names if name in piece.fields]
        ids = numbered.global_ids.cells if piece.num_cells else empty(0, i64, device=piece.device)
        pieces.append(labelled := _labelled(FieldSelection(piece, own), ids))
        if len(schema.blocks) > 1 and schema.dimension == 3:
            labelled.name, labelled.global_ids.points, labelled.global_ids.cells = "", None, None
    return data.with_pieces(pieces)


def _as_triangles(surface: DataSet, tolerance: float | None) -> DataSet:
    fields = fields_to_sample(surface.fields)
    surface = surface.with_members(
        {name: f if isinstance(f.space, Constant) else for_means(f) for name, f in fields.items()}
    )
    if (dimensions := cell_dimensions(surface.topology)) is not None:
        surface = take_cells(FieldSelection(surface), flagged(Equals(dimensions, 2)))
    if has_higher_order(surface):
        surface = linearized(surface, tolerance)
    return surface if surface.topology.shape is TRIANGLE else triangulate(surface)


def _on_all_ranks(data: PartitionedDataSet, skin: DataSet) -> DataSet:
    """The triangles that the first rank has."""
    if data.comm is None:
        return skin
    spaces: list[Any] = [H1, L2, Constant]
    fields = {n: (spaces.index(type(f.space)), array(f.values)) for n, f in skin.fields.items()}
    own = [array(skin.mesh.points), array(skin.topology.connectivity), [*fields.items()]]
    points, ids, members = gather_from_ranks(data, [] if data.comm.Get_rank() else [own])[0]
    types = full(len(ids) // 3, TRIANGLE.code, u8, device=ids.device)
    offsets = arange(0, len(ids) + 1, 3, dtype=id_type(len(ids)), device=ids.device)
    shared = DataSet(UnstructuredTopology.unchecked(types, CSR(offsets, ids), len(points)), points)
    for name, (kind, values) in members:
        shared.fields[name] = Field(spaces[kind](shared), values)
    return shared


def _without_repeats(skin: DataSet) -> tuple[AnyArray, Array]:
    """The triangles, and their open edges.

    A triangle that is repeated counts once. If that leaves the surface open, the repeats are walls
    between two bodies, and cancel in pairs.
    """
    given, device = skin.topology.connectivity, skin.device
    keys = empty(skin.num_cells, vec3(given.dtype), device=device)
    _sort_corners(given, first_at_each_position(skin.mesh.points), skin.mesh.points, keys)
    distinct = HashSet(keys)
    if len(distinct.firsts) == len(keys):
        return given, _open_edges(keys)
    kept = take(keys, distinct.firsts)
    if len(open_edges := _open_edges(kept)):
        walls_gone = _odd_among(distinct)
        if not len(others := _open_edges(walls_gone)):
            kept, open_edges = walls_gone, others
    return kept.view(kept.dtype.scalar).reshape(-1), open_edges


def _open_edges(triangles: Array) -> Array:
    edges = empty(3 * len(triangles), vec2(triangles.dtype.scalar), device=triangles.device)
    _list_edges(triangles, edges)
    return _odd_among(HashSet(edges))


def _odd_among(keys: HashSet) -> Array:
    """The keys that come an odd number of times, but for those of a single point."""
    is_odd = zeros(len(keys.firsts), i32, device=keys.firsts.device)
    _toggle(keys.keys, keys.numbers, is_odd)
    return take(keys.keys, compress(is_odd, keys.firsts))


@kernel(lanes=1)
def _sort_corners(triangles: AnyArray, firsts: Array, points: AnyArray, keys: Array) -> None:
    """A triangle with a corner that is not finite is a hole."""
    for t in range(len(keys)):
        a, b, c = (firsts[triangles[3 * t + j]] for j in range(3))
        keys[t] = [min(a, b, c), max(min(a, b), min(max(a, b), c)), max(a, b, c)]
        if not all(isfinite(points[a]) & isfinite(points[b]) & isfinite(points[c])):
            keys[t] = [a, a, a]


@kernel(lanes=1)
def _list_edges(triangles: Array, edges: Array) -> None:
    for t in range(len(triangles)):
        a, b, c = triangles[t]
        edges[3 * t], edges[3 * t + 1], edges[3 * t + 2] = [a, b], [b, c], [a, c]


@kernel(lanes=1)
def _toggle(keys: Array, numbers: Array, is_odd: Array) -> None:
    for i in range(len(keys)):
        if keys[i].min() < keys[i].max():
            atomic_xor(is_odd, numbers[i], 1)
