"""Lines with a thickness."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tack import Array, empty, func, kernel, zeros
from tack.algorithms.ids import id_type
from tack.dataset.arguments.numbers import count_in, positive
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.model.needs import Needs
from tack.dataset.numerics.coordinates import (
    finite_box,
    needs_for_positions,
    position_type,
    whole_box,
)
from tack.dataset.output.blanking import on_visible_cells, without_hidden
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, PointPermutation, Relation
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.shapes import TRIANGLE
from tack.dataset.subdivision.linearize import has_higher_order, linearized, needs_for_linearizing
from tack.dataset.topology.ids import to_offsets
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.views.cells import CellView
from tack.dataset.views.vectors import across, unit
from tack.math import cos, sin

MAX_SIDES = 1024


def _needs(data: DataSet, fields: Iterable[str] | None) -> Needs:
    visible = without_hidden(FieldSelection(data, fields)).as_dataset()
    return needs_for_positions(data) | needs_for_linearizing(visible, None)


@on_pieces(DataSet, needs=_needs)
@on_visible_cells
def tubes(
    data: DataSet, radius: float, *, sides: int = 12, fields: Iterable[str] | None = None
) -> DataSet:
    """Wrap each line and polyline in a tube. Other cells are left out.

    There is a ring at each point that does not repeat the one before. Rings do not twist, and the
    ends are open.

    Args:
        radius: The radius of the rings.
        sides: How many points a ring has, from 3 to 1,024.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A surface of triangles, with the fields of the lines.

    Raises:
        ValueError: `radius` is not positive, or `sides` is out of range.

    Examples:
        >>> import tack.dataset as td
        >>> td.tubes(td.uniform_grid((2,)), 0.1, sides=4)
        DataSet of 8 points and 8 triangle cells on cpu
    """
    radius, sides = positive("radius", radius), count_in("sides", sides, 3, MAX_SIDES)
    data, device = FieldSelection(data, fields).as_dataset(), data.device
    vector = position_type(data, whole_box(finite_box(data)), detail=radius)
    data = linearized(data, None) if has_higher_order(data) else data
    counts = tuple(
        zeros(data.num_cells + 1, id_type(data.num_cells), device=device) for _ in range(2)
    )
    for_each(_count_rings, data, "cells", counts, dimension=1)
    starts, (rings, bands) = zip(*map(to_offsets, counts), strict=True)
    type = id_type(max(6 * bands * sides, data.num_points, data.num_cells))
    positions, sources = (empty((rings, sides), t, device=device) for t in (vector, type))
    ids, parents = (empty((bands, sides, n), type, device=device) for n in (6, 2))
    for_each(_place_rings, data, "cells", starts[0], radius, positions, sources, dimension=1)
    _join_rings(*starts, ids, parents)
    topology = UnstructuredTopology.of_shape(TRIANGLE, ids.reshape(-1), rings * sides)
    points = PointPermutation(sources.reshape(-1))
    origins = Origins(points, parents.reshape(-1), Relation.CUT, are_apart=True)
    return FieldSelection(data).map_onto(topology, origins, positions.reshape(-1))


@kernel(lanes=1)
def _count_rings(cells: CellView, counts: tuple[Array, ...]) -> None:
    for c in cells:
        bands, j = 0, _next_apart(cells, c, 0)
        while j < cells.num_points(c):
            bands, j = bands + 1, _next_apart(cells, c, j)
        counts[0][c], counts[1][c] = bands + (bands > 0), bands


@kernel(lanes=1)
def _place_rings(
    cells: CellView, starts: Array, radius: float, positions: Array, sources: Array
) -> None:
    sides = positions.shape[1]
    for c in cells:
        j, incoming, side = 0, positions.dtype(0), positions.dtype(0)
        for ring in range(starts[c], starts[c + 1]):
            here, after = cells.corner_position(c, j), _next_apart(cells, c, j)
            is_last = after == cells.num_points(c)
            outgoing = incoming if is_last else unit(cells.corner_position(c, after) - here)
            # Where the line doubles back there is no direction between the two.
            along = unit(incoming + outgoing) if incoming.dot(outgoing) > -0.999 else outgoing
            side -= side.dot(along) * along
            side = side.normalized() if side.norm_sqr() > 1e-4 else across(along)
            for k in range(sides):
                angle = math.tau * positions.dtype.scalar(k) / sides
                outward = cos(angle) * side + sin(angle) * along.cross(side)
                positions[ring, k] = here + radius * outward
                sources[ring, k] = cells.point_id(c, j)
            j, incoming = after, outgoing


@func
def _next_apart(cells: CellView, c: int, j: int) -> int:
    """The first corner after `j` that is elsewhere, or the number of corners."""
    after = j + 1
    while after < cells.num_points(c) and all(
        cells.corner_position(c, after) == cells.corner_position(c, j)
    ):
        after += 1
    return after


@kernel(lanes=1)
def _join_rings(rings: Array, bands: Array, ids: Array, parents: Array) -> None:
    sides = ids.shape[1]
    for c in range(len(bands) - 1):
        for band in range(bands[c], bands[c + 1]):
            first = (rings[c] + band - bands[c]) * sides
            for k in range(sides):
                a, b = first + k, first + (k + 1) % sides
                for j, point in enumerate((a, b, b + sides, a, b + sides, a + sides)):
                    ids[band, k, j] = point
                parents[band, k, 0] = parents[band, k, 1] = c
