"""The cells whose field a resampled grid misses, such as those of a thin channel or a fine wake."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import tack
from tack.algorithms import append, scatter
from tack.algorithms.streams import Stream
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.dataset import DataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells
from tack.dataset.ranks import allgather, together
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import f32, u32
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.volumes.bricks import TABLE_STEPS, Brick, Encoding, encoded, table_step

_TOLERANCE = tack.constant(1 / 16)
"""A grid resolves a cell if it is within this fraction of the colour scale at each of its nodes."""

_MAX_CELLS = 1 << 18
"""The most cells whose faces are drawn."""

_MAX_AREA = 4.0
"""The most that those cells' squared diagonals add up to, over the mesh's.

This sum limits how many faces a ray crosses. A cell that the grid misses wholly counts a sixteenth.
"""


def unresolved_cells(
    pieces: Sequence[DataSet],
    grids: Sequence[Brick],
    encoding: Encoding,
    is_curved: bool,
    comm: Any,
) -> list[DataSet]:
    """The unresolved cells of each piece. All ranks make this call.

    If they are too many, they are sampled, each with a chance in proportion to its error.

    Args:
        pieces: This rank's pieces of a mesh whose diagonal is 1.
        grids: The grid around the pieces, on each of their devices.
        is_curved: Whether the cells will be halved.
    """
    on_device = {grid.codes.device: grid for grid in grids}
    with together(comm):
        ratings = [_rated(piece, on_device[piece.device], encoding) for piece in pieces]
    limits, cutoff = (_MAX_CELLS / 8, _MAX_AREA / 2) if is_curved else (_MAX_CELLS, _MAX_AREA), 0.0
    while True:
        totals = [_totals_over(each, cutoff) for each in ratings]
        if (np.sum([(0, 0), *allgather(comm, totals)], axis=0) <= limits).all():
            break
        cutoff = max(2 * cutoff, 2 * _TOLERANCE)
    with together(comm):
        return [_cells_over(*pair, cutoff) for pair in zip(pieces, ratings, strict=True)]


def _cells_over(piece: DataSet, ratings: Array, cutoff: float) -> DataSet:
    (cells,) = scatter(_append_if_over, len(ratings), [piece.topology.id_dtype], ratings, cutoff)
    return take_cells(FieldSelection(piece), cells)


def _rated(piece: DataSet, grid: Brick, encoding: Encoding) -> Array:
    """Each cell's priority, which is 0 if the grid resolves it, and its share of `_MAX_AREA`."""
    field, spacing = piece.fields[COLOR_FIELD], np.diag(grid.sides) / grid.cells
    positions, errors = field.space.device_positions(), tack.empty_like(field.values, f32)
    placement = tuple(grid.origin), tuple(spacing.tolist())
    _find_errors(grid, *placement, positions, field.values, encoding, errors)
    ratings = tack.empty(piece.num_cells, tack.vec2(), device=piece.device)
    _rate(field.space.cell_dofs(), positions, errors, ratings)
    return ratings


@tack.func
def _hash(position: Any) -> Any:
    """A hash of a position, over 0 and up to 1. It is the same in any piece."""
    bits = u32(0)
    for coordinate in position:
        bits = (bits ^ tack.bitcast(coordinate, u32)) * u32(0x9E3779B1)
        bits ^= bits >> 15
    return (f32(bits * u32(0x9E3779B1) >> 8) + 1) / (1 << 24)


@tack.kernel(lanes=1)
def _find_errors(
    grid: Brick,
    origin: Any,
    spacing: Any,
    positions: AnyArray,
    levels: AnyArray,
    encoding: Encoding,
    errors: Array,
) -> None:
    """The grid's error at each node, as a fraction of the colour scale, or 1 for no data."""
    for i in range(len(errors)):
        code, known = grid.partial_code(f32((positions[i] - origin) / spacing))
        own = encoded(levels[i], encoding)
        error = abs(table_step(code) - table_step(own)) / TABLE_STEPS
        error = min(abs(code - own), 1.0) if encoding.is_exact else error
        errors[i] = error if known > 1e-3 else 1.0


@tack.kernel(lanes=1)
def _rate(dofs: RaggedArray, positions: AnyArray, errors: Array, ratings: Array) -> None:
    for c in range(len(ratings)):
        error, lower, upper = f32(0), tack.vec3(f32(math.inf)), tack.vec3(f32(-math.inf))
        for n in range(dofs.count(c)):
            if dofs.item(c, n) >= 0:
                position = f32(positions[dofs.item(c, n)])
                error = max(error, errors[dofs.item(c, n)])
                lower, upper = min(lower, position), max(upper, position)
        area = (upper - lower).norm_sqr() / (1 + 15 * error**2)
        ratings[c] = [error / _hash(lower) if error > _TOLERANCE else 0.0, area]


@tack.kernel(lanes=1)
def _totals_over(ratings: Array, cutoff: float) -> tuple[int, float]:
    """The number and the area of the cells whose priority is over the cutoff."""
    count, total = 0, 0.0
    for c in range(len(ratings)):
        priority, area = ratings[c]
        count += priority > cutoff
        total += area if priority > cutoff else 0.0
    return count, total


@tack.func
def _append_if_over(c: int, ratings: Array, cutoff: float, cells: Stream) -> None:
    if ratings[c].x > cutoff:
        append(cells, c)
