"""A surface with fewer triangles."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tack import Array, arange, constant, empty, func, kernel, vec3, zeros
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.dataset.arguments.numbers import as_number
from tack.dataset.arguments.surfaces import check_surface
from tack.dataset.decimation.outliers import pull_back
from tack.dataset.decimation.rounds import collapsed
from tack.dataset.decimation.sources import move_to_middles, point_sources
from tack.dataset.decimation.surface import LOCKED, Points, Stars, first_points, links_of, valence
from tack.dataset.filters.subdivide import triangulate
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import NEIGHBOURS
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.coordinates import finite_box
from tack.dataset.numerics.precision import multiply
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Relation
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.shapes import TRIANGLE
from tack.dataset.subdivision.leaves import nodes_as_points
from tack.dataset.subdivision.linearize import has_higher_order
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.lang.types import i64, u8

_TRIANGLE = constant(TRIANGLE.code)


@collective
def decimate(data: D, keep: float = 0.1, *, fields: Iterable[str] | None = None) -> D | Any:
    """Simplify a surface, by collapsing the edges whose quadric error is least.

    The topology stays as it is, so a closed surface stays closed, with nearly its volume. No
    triangle is turned over. A boundary is simplified along itself. These points stay where they
    are: those where the surface branches, those of lines and vertices, those on the seams between
    pieces, and in a dataset of several blocks those on any boundary.

    Args:
        keep: The share of the triangles to keep, counted after `triangulate`. More are left if no
            further edge may collapse. Each piece keeps this share of its own triangles, and about
            one more for each point that stays.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        Triangles, and then the input's lines and vertices. A point has the values of the nearest
            place on the input, and a triangle has those of the cell nearest to its middle.

    Raises:
        ValueError: `keep` is not over 0 and at most 1, or the dataset has solids or no flat cell.

    Examples:
        >>> import tack.dataset as td
        >>> sheet = td.decimate(td.uniform_grid((11, 11)), keep=0.1)
        >>> sheet.num_cells, round(td.integrate(sheet), 3)
        (20, 100.0)
    """
    if not 0 < (keep := as_number("keep", keep)) <= 1:
        raise ValueError(f"keep is a share, which must be over 0 and at most 1, but is {keep!r}")
    check_surface("decimate", data)
    # Blocks share no points, so nothing tells which of their boundaries touch.
    has_blocks = isinstance(data, PartitionedDataSet) and len(data.schema().blocks) > 1
    return _decimate_piece(triangulate(data, fields=fields), keep, has_blocks)


@on_pieces(DataSet, needs=NEIGHBOURS)
def _decimate_piece(data: DataSet, keep: float, locks_boundary: bool) -> DataSet:
    data = nodes_as_points(FieldSelection(data)) if has_higher_order(data) else data
    selection = FieldSelection(data)
    if not data.num_cells:
        return selection.as_dataset()
    triangles, cells, others, is_locked = _sort_cells(data)
    # Errors go with the fourth power of lengths, and scaling by a power of two rounds nothing.
    scale = 2.0 ** math.frexp(np.nan_to_num(np.ptp(finite_box(data), axis=0).max()))[1]
    positions, links = _scaled(data.mesh.points, 1 / scale), links_of(triangles, data.num_points)
    ids = arange(data.num_points, dtype=triangles.dtype.scalar, device=data.device)
    stars = Stars.of(triangles, links, positions)
    points = first_points(positions.copy(), ids, stars, is_locked, locks_boundary)
    spared = _count_locked(points, stars) if locks_boundary or data.ghosts.cells is not None else 0
    target = round(keep * len(triangles) + (1 - keep) * spared)

    left, parents, points, stars = collapsed(triangles, points, stars, target)
    sources = point_sources(points, positions, triangles, links)
    pull_back(points.positions, stars, sources, positions)

    if selection.needs_parents:
        move_to_middles(parents, left, points, positions, triangles, links)
    made = [CellArray.of_shape(TRIANGLE, left, take(cells, parents))]
    return assemble(
        selection,
        made + ([_renumbered(data, others, points)] if len(others) else []),
        Relation.SAMPLED,
        sources,
        positions=_scaled(points.positions, scale),
    )


def _sort_cells(data: DataSet) -> tuple[Array, Array, Array, Array]:
    """The triangles, their cell ids, the lower cells, and a mask of the points that must stay."""
    topology, type = data.topology, id_type(max(data.num_points, 3 * data.num_cells))
    is_locked = zeros(data.num_points, u8, device=data.device)
    given = topology.types, topology.cell_points, data.ghosts.is_original("cells"), is_locked
    triangles, cells, others = scatter(_sort_cell, data.num_cells, [vec3(type), type, type], *given)
    return triangles, cells, others, is_locked


def _renumbered(data: DataSet, cells: Array, points: Points) -> CellArray:
    """Some of the input's cells, all of whose points are left."""
    chosen = CellArray.of(data.topology).chosen(cells)
    rows, places = chosen.rows.packed(), empty(data.num_points, i64, device=data.device)
    _find_places(points.ids, places)
    return chosen._replace(rows=CSR(rows.offsets, take(places, rows.values)))


def _scaled(positions: Any, factor: float) -> Array:
    out = empty(len(positions), positions.dtype, device=positions.device)
    multiply(positions, factor, out)
    return out


@func
def _sort_cell(
    c: int, types: Array, rows: RaggedArray, is_own: Any, is_locked: Array, *streams: Stream
) -> None:
    """A triangle that repeats a point is dropped, and so is a ghost."""
    triangles, cells, others = streams
    is_ghost = False if is_own is None else not is_own[c]
    if is_ghost or types[c] != _TRIANGLE:
        for j in range(rows.count(c)):
            is_locked[rows.item(c, j)] = 1
        if not is_ghost:
            append(others, c)
    else:
        p, q, r = (rows.item(c, j) for j in range(3))
        if p != q and q != r and r != p:
            append(triangles, [p, q, r])
            append(cells, c)


@kernel(lanes=1)
def _find_places(ids: Array, places: Array) -> None:
    for p in range(len(ids)):
        places[ids[p]] = p


@kernel(lanes=1)
def _count_locked(points: Points, stars: Stars) -> int:
    count = i64(0)
    for p in range(len(points.flags)):
        count += points.flags[p] & LOCKED != 0 and valence(stars, p) > 0
    return count  # type: ignore[no-any-return]
