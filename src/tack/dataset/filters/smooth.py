"""Smoothing a surface with Taubin, Zhang and Golub's windowed sinc filter."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from tack import Array, constant, full, func, kernel, zeros
from tack.dataset.arguments.numbers import as_number, count_in
from tack.dataset.arguments.surfaces import check_surface
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.deform import warp
from tack.dataset.filters.low_pass import Refresh, low_pass_moves, low_pass_series
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.transfer import ON, Payload
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.ranks import all_reduce_max
from tack.dataset.subdivision.leaves import nodes_as_points
from tack.dataset.topology.rings import Rings
from tack.dataset.views.vectors import near_unit
from tack.lang.types import i64, u8

MAX_ITERATIONS = 10_000

_HALVINGS = 3
"""How often the moves that turn a cell over are halved, before they are given up."""

_MAX_LOOKS = constant(32)
"""How many of the cells at a point say which way the surface faces there."""


@collective
def smooth(
    data: D,
    iterations: int = 12,
    pass_band: float = 0.1,
    *,
    fields: Iterable[str] | None = None,
) -> D | Any:
    """Take the roughness out of a surface, without shrinking it.

    A low-pass filter moves the points, and turns no cell over. These points stay where they are:
    those on a boundary or on an edge of three cells, and those of lines and vertices. Pieces give
    what the whole dataset gives.

    Args:
        iterations: The filter's degree. A higher one cuts off nearer to the pass band, and so
            smooths more. One under 4 is too low to cut anything off.
        pass_band: The highest frequency that is kept whole, between 0 and 2. A lower one smooths
            more. With 0.1, waves that are longer than about 14 edges are kept.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The same cells with the same values, but curved cells are first halved.

    Raises:
        ValueError: A number is out of range, or the dataset has solids or no flat cell.

    Examples:
        >>> import tack.dataset as td
        >>> sheet = td.uniform_grid((21, 21))
        >>> sheet.fields["spike"] = np.float32(np.arange(441) == 220)
        >>> td.smooth(td.warp(sheet, "spike")).bounds[1].round(2).tolist()
        [20.0, 20.0, 0.25]
    """
    iterations = count_in("iterations", iterations, 0, MAX_ITERATIONS)
    if not 0 < (pass_band := as_number("pass_band", pass_band)) < 2:
        raise ValueError(f"pass_band must be between 0 and 2, but is {pass_band!r}")
    check_surface("smooth", data)
    data, series = _linear(data, fields=fields), low_pass_series(iterations, pass_band)
    if not isinstance(data, PartitionedDataSet):
        alone = DataSet.of_mesh(data.mesh)
        (moves,) = _moves([alone], series, lambda _: None, None)
        return warp(data, Field(H1(data), moves))
    # Whether a cell is turned over depends on the cells around it, which takes a second layer.
    halo = layout_of(data).halo(2)
    grown = halo.around([piece.with_members({}) for piece in data], ())

    def refresh(values: Sequence[Array]) -> None:
        halo.among.move([Payload(ON["points"], values, values)])

    for piece, moves in zip(grown, _moves(grown, series, refresh, data.comm), strict=True):
        piece.fields[""] = Field(H1(piece), moves)
    returned: Any = PerPiece(piece.fields[""] for piece in halo.returned(grown, data.pieces))
    return warp(data, returned)


@on_pieces(DataSet)
@on_visible_cells
def _linear(data: DataSet, *, fields: Iterable[str] | None) -> DataSet:
    selection = FieldSelection(data, fields)
    return nodes_as_points(selection) if data.mesh.order > 1 else selection.as_dataset()


def _moves(
    pieces: Sequence[DataSet], series: list[float], refresh: Refresh, comm: Any
) -> list[Array]:
    rings = [Rings(piece.topology) for piece in pieces]
    moves = low_pass_moves(rings, [piece.mesh.points for piece in pieces], series, refresh)
    _keep_upright(pieces, rings, moves, refresh, comm)
    return moves


def _keep_upright(
    pieces: Sequence[DataSet],
    rings: Sequence[Rings],
    moves: Sequence[Array],
    refresh: Refresh,
    comm: Any,
) -> None:
    """Take back the moves that turn cells over, until none does."""
    changed = [full(piece.num_points, 1, u8, device=piece.device) for piece in pieces]
    for attempt in itertools.count():
        factor, count = 0.5 if attempt < _HALVINGS else 0.0, 0
        for k, (piece, ring, own) in enumerate(zip(pieces, rings, moves, strict=True)):
            marks = zeros(piece.num_points, u8, device=piece.device)
            _mark_turned(ring, piece.mesh.points, own, changed[k], marks)
            count += _hold_back(marks, piece.ghosts.is_original("points"), factor, own)
            changed[k] = marks
        if not all_reduce_max(comm, count):
            return
        refresh(moves)
        refresh(changed)


@func
def _area_vector(rings: Rings, c: int, positions: Array, moves: Array | None) -> Any:
    first, total, last = rings.corner(c, 0), positions.dtype(0), positions.dtype(0)
    origin = positions[first] if moves is None else positions[first] + moves[first]
    for j in range(1, rings.cells.count(c)):
        p = rings.corner(c, j)
        spoke = (positions[p] if moves is None else positions[p] + moves[p]) - origin
        total += last.cross(spoke)
        last = spoke
    return total


@kernel(lanes=1)
def _mark_turned(
    rings: Rings, positions: Array, moves: Array, changed: Array, marks: Array
) -> None:
    """Mark the points of cells that face away from how both they and their neighbours faced.

    A cell that noise had turned over may so turn back.
    """
    for c in range(len(rings.cells)):
        corners, has_changed = rings.cells.count(c), u8(0)
        for j in range(corners):
            has_changed |= changed[rings.cells.item(c, j)]
        if has_changed:
            normal = near_unit(_area_vector(rings, c, positions, moves))
            has_turned = normal.dot(_area_vector(rings, c, positions, None)) < 0
            if has_turned and normal.dot(_facing_around(rings, c, positions)) < 0:
                for j in range(corners):
                    marks[rings.cells.item(c, j)] = 1


@func
def _facing_around(rings: Rings, c: int, positions: Array) -> Any:
    total = positions.dtype(0)
    for j in range(min(rings.cells.count(c), _MAX_LOOKS)):
        p = rings.cells.item(c, j)
        for k in range(min(rings.links.count(p), _MAX_LOOKS)):
            total += _area_vector(rings, rings.cell_at(rings.starts[p] + k), positions, None)
    return total


@kernel(lanes=1)
def _hold_back(marks: Array, is_own: Array | None, factor: float, moves: Array) -> int:
    """Scale the moves of the marked points, and give how many of the piece's own have changed."""
    count = i64(0)
    for p in range(len(marks)):
        if marks[p] and any(moves[p] != 0):
            moves[p] *= factor
            count += 1 if is_own is None else is_own[p]
    return count  # type: ignore[no-any-return]
