"""Smoothing a surface with Taubin, Zhang and Golub's windowed sinc filter."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from tack import Array, constant, full, func, kernel, zeros
from tack.dataset.arguments.numbers import as_number, count_in
from tack.dataset.arguments.surfaces import check_surface
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.deform import warp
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
from tack.math import isfinite

MAX_ITERATIONS = 10_000

_BETA = 8.0
"""The shape of Kaiser's window, whose ripple is then about 1e-4."""

_HALVINGS = 3
"""How often the moves that turn a cell over are halved, before they are given up."""

_MAX_LOOKS = constant(32)
"""How many of the cells at a point say which way the surface faces there."""

Refresh = Callable[[Sequence[Array]], None]
"""Overwrites the values on each piece's ghost points with their owners'."""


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
    data, series = _linear(data, fields=fields), _series(iterations, pass_band)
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


def _series(degree: int, pass_band: float) -> list[float]:
    """The Chebyshev series of g, where the filter is x + g(W)(Wx - x) and W averages neighbours.

    In that form only differences of positions are filtered, so a distant origin costs no digits.
    """
    if not degree:
        return [0.0]
    n = np.arange(degree + 1)
    window = np.kaiser(2 * degree + 1, _BETA)[degree:]
    # The window blurs the cutoff by half its main lobe, which must not reach the pass band.
    cutoff = min(math.acos(1 - pass_band) + math.hypot(_BETA, math.pi) / degree, math.pi)
    response = window * np.sinc(n * cutoff / math.pi) * np.where(n, 2, 1)
    response /= response.sum()
    response[0] -= 1
    return [float(each) for each in chebyshev.chebdiv(response, [-1, 1])[0]]


def _moves(
    pieces: Sequence[DataSet], series: list[float], refresh: Refresh, comm: Any
) -> list[Array]:
    """Each point's displacement, by Clenshaw's recurrence."""
    rings = [Rings(piece.topology) for piece in pieces]
    pulls, last, older = ([_zeros_on(piece) for piece in pieces] for _ in range(3))
    for piece, ring, pull, first in zip(pieces, rings, pulls, last, strict=True):
        _find_pulls(ring, piece.mesh.points, pull, series[-1], first)
    refresh(last)
    for k in reversed(range(len(series) - 1)):
        for operands in zip(rings, pulls, last, older, strict=True):
            _recur(*operands, series[k], 2.0 if k else 1.0)
        refresh(older)
        last, older = older, last
    _keep_upright(pieces, rings, last, refresh, comm)
    return last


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


def _zeros_on(piece: DataSet) -> Array:
    return zeros(piece.num_points, piece.mesh.nodes.dtype, device=piece.device)


@kernel(lanes=1)
def _find_pulls(rings: Rings, positions: Array, pulls: Array, term: float, first: Array) -> None:
    """From each point to the mean of its neighbours. A missing position pulls no other."""
    for p in range(len(pulls)):
        total = pulls.dtype(0)
        for k in rings.places(p):
            total += positions[rings.neighbours[k]] - positions[p]
        if all(isfinite(total)):
            total /= max(rings.links.count(p), 1)
            pulls[p], first[p] = total, term * total


@kernel(lanes=1)
def _recur(rings: Rings, pulls: Array, last: Array, older: Array, term: float, gain: float) -> None:
    for p in range(len(pulls)):
        total = pulls.dtype(0)
        for k in rings.places(p):
            total += last[rings.neighbours[k]]
        older[p] = term * pulls[p] + total * (gain / max(rings.links.count(p), 1)) - older[p]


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
