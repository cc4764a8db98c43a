"""Spreading the values of points over a grid."""

from __future__ import annotations

from typing import Any

from tack import Array, concat, empty, func, kernel, zeros
from tack.algorithms.selection import take
from tack.arrays import ConstantArray, Transform
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.locate.cells import CellSearch, Located
from tack.dataset.locate.clouds import point_values
from tack.dataset.locate.sampling import locate_all
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.needs import Needs
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.model.schema import missing
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.pieces.boxes import boxes_of, by_box
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.messages import Endpoints, gather_from_ranks, moved_to
from tack.dataset.pieces.wrapper import map_own_pieces
from tack.dataset.ranks import rank_and_size
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.links import grouped
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.cells import CellView
from tack.lang.types import f32, i64, u8
from tack.notices import warn

_OWNERS = Needs(owners=True)


@takes_expressions
@on_visible_cells
def deposit(
    data: AnyDataSet, field: str | Field | None, grid: AnyDataSet, *, at: str = "points"
) -> Field | Any:
    """Spread the values of a dataset's points over a grid, keeping their total.

    Points that are outside the grid are left out, with a warning.

    Args:
        field: A field on the points or its name, or None to count the points.
        grid: A uniform, rectilinear or curvilinear grid, which may be in pieces. If it is not,
            every rank passes the same one and gets the whole field.
        at: With "points", a value is shared among the corners of its cell by their linear weights
            (cloud in cell). With "cells", it goes whole to its cell.

    Returns:
        A float field on `grid`.

    Raises:
        TypeError: `grid` is no grid.
        ValueError: The field is not on the points, or `at` is neither choice.

    Examples:
        >>> import tack.dataset as td
        >>> cloud = td.point_cloud([[0.25, 0]], {"mass": [8.0]})
        >>> td.deposit(cloud, "mass", td.uniform_grid((3,))).numpy().tolist()
        [6.0, 2.0, 0.0]
    """
    for each in grid if isinstance(grid, PartitionedDataSet) else [grid]:
        if not (isinstance(each, DataSet) and each.topology.grid):
            raise TypeError(f"grid must be a grid, such as uniform_grid() gives, not {each!r}")
    one_of("at", at, ("points", "cells"))
    if isinstance(grid, PartitionedDataSet):
        result, outside = _onto_pieces(data, field, grid, at)
    elif isinstance(data, PartitionedDataSet):
        result, outside = _from_pieces(data, field, grid, at)
    else:
        check_dataset(data)
        result, outside = _onto_whole(data, field, grid, at)
    if outside:
        warn(f"{outside:,} points are outside the grid, and are left out")
    return result


def _from_pieces(
    data: PartitionedDataSet, field: str | Field | None, grid: DataSet, at: str
) -> tuple[Field, int]:
    """Deposit pieces on a whole grid. Each piece sends only the values that it has touched."""

    def touched(piece: DataSet, field: str | Field | None) -> Any:
        own, outside = _onto_whole(piece, field, grid, at)
        ids = flagged(Transform(own.values, _is_not_zero))
        return ids, take(own.values, ids), outside

    sent = gather_from_ranks(data, map_own_pieces(touched, data, field, needs=_OWNERS))
    sent = moved_to(sent, grid.device)
    space = H1(grid) if at == "points" else Constant(grid)
    total = zeros(space.size, sent[0][1].dtype if sent else f32, device=grid.device)
    for ids, values, _ in sent:
        _add_at(ids, values, total)
    return Field(space, total), sum(outside for _, _, outside in sent)


def _onto_pieces(
    data: AnyDataSet, field: str | Field | None, grid: PartitionedDataSet, at: str
) -> tuple[Any, int]:
    """Each piece of the grid gets the points in its cells, and in those around them."""
    halo = layout_of(grid).halo(at == "points")
    grown = grid.with_pieces(halo.around([piece.with_members({}) for piece in grid], ()))
    boxes, sources = boxes_of(grown), map_own_pieces(_own_points, data, field, needs=_OWNERS)
    if isinstance(data, DataSet) and rank_and_size(grid.comm)[0]:
        sources = []
    first = data.piece_numbers.start if isinstance(data, PartitionedDataSet) else 0
    messages = {
        (number, other): (take(points, which), take(values, which))
        for number, (points, values) in enumerate(sources, first)
        for other, which in by_box(points, boxes).items()
    }
    everyone = grid.allgather([(len(p), v.dtype) for p, v in sources])
    counts, types = zip(*everyone or [(0, f32)], strict=True)
    inside = 0
    for piece, came in zip(grown, Endpoints.of_pieces(grid).deliver(messages), strict=True):
        none = piece.mesh.nodes[:0].copy(), missing(0, types[0], piece.device)
        points, values = map(concat, zip(*came.values() or [none], strict=True))
        piece.fields[""], count = _deposited(points, values, piece, at)
        inside += count
    back = halo.returned(grown.pieces, grid.pieces)
    return PerPiece(p.fields[""] for p in back), sum(counts) - sum(grid.allgather([inside]))


def _onto_whole(
    data: DataSet, field: str | Field | None, grid: DataSet, at: str
) -> tuple[Field, int]:
    """The field, and how many points are outside the grid."""
    points, values = moved_to(_own_points(data, field), grid.device)
    result, inside = _deposited(points, values, grid, at)
    return result, len(points) - inside


def _own_points(data: DataSet, field: str | Field | None) -> tuple[Any, Any]:
    """The positions and the values of the points that are no ghosts."""
    points = data.mesh.points
    if field is None:
        values: Any = ConstantArray(len(points), 1, points.dtype.scalar, device=data.device)
    else:
        values = point_values(data, field)
    ids = data.ghosts.owned("points")
    return (points, values) if ids is None else (take(points, ids), take(values, ids))


def _deposited(points: AnyArray, values: AnyArray, grid: DataSet, at: str) -> tuple[Field, int]:
    """The field, and how many of the points are in the grid's own cells."""
    locator = CellSearch(grid)
    found = locate_all(locator, points, locator.margin_for(points))
    # Those that are outside are row 0, and each cell's follow.
    rows = grouped(Transform(found.cells, _plus_one), grid.num_cells + 1)
    space = H1(grid) if at == "points" else Constant(grid)
    out = empty(space.size, float_type(values.dtype), device=grid.device)
    links = grid.topology.point_cells if at == "points" else None
    _sum_shares(locator.views[0], links, rows, found, values, out)
    return Field(space, out), _count_inside(found.cells, grid.ghosts.is_original("cells"))


@func
def _plus_one(cell: int) -> int:
    return cell + 1


@func
def _is_not_zero(value: Any) -> Any:
    return u8(any(number != 0 for number in numbers_in(value)))


@kernel(lanes=1)
def _count_inside(cells: Array, is_own: AnyArray | None) -> Any:
    count = i64(0)
    for i in range(len(cells)):
        count += cells[i] >= 0 and (is_own is None or is_own[cells[i]] != 0)
    return count


@kernel(lanes=1)
def _add_at(ids: Array, values: Array, total: Array) -> None:
    for i in range(len(ids)):
        total[ids[i]] += values[i]


@kernel(lanes=1)
def _sum_shares(
    cells: CellView,
    links: RaggedArray | None,
    rows: RaggedArray,
    found: Located,
    values: Array,
    out: Array,
) -> None:
    """Each of the grid's values gathers from its cells' points, so no float needs an atomic."""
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
