"""Cutting a dataset into pieces, by halving it again and again across its longest side."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from tack import Array, empty, kernel
from tack.algorithms import argsort
from tack.algorithms.tiles import ceil_div
from tack.arrays import CountingArray, Strided
from tack.arrays.computed import AnyArray
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.numbers import count_in
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.ghosts import OutsideOf
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.subgrid import take_extent
from tack.dataset.output.take import take_cells
from tack.dataset.pieces.ghosts import ghost_cells
from tack.dataset.pieces.halo import flags_with
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.messages import home_device
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.ranks import exchange, rank_and_size, share
from tack.dataset.topology.extents import Extent, ExtentIds
from tack.dataset.topology.masks import Equals, flagged, mask_of, mask_of_rows
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import i64

MAX_PIECES = 1_000_000


@collective
@on_leaves
def split(
    data: AnyDataSet, pieces: int, ghost_layers: int = 0, *, comm: Any = None
) -> PartitionedDataSet:
    """Cut a dataset into compact pieces with nearly equal numbers of cells.

    Args:
        data: Any mesh. Pieces are split further and dealt out evenly over their ranks, which
            spreads a file of one mesh that `read` gave to rank 0.
        pieces: How many to make over all ranks, up to a million. Some are empty if there are too
            few cells.
        ghost_layers: How many layers of `ghost_cells` to add.
        comm: An mpi4py communicator whose ranks all pass the same `DataSet`. Each keeps its share.

    Returns:
        The pieces, with global ids. Those of a grid are grids. Points that no cell uses are
            dropped.

    Raises:
        ValueError: A count is out of range, or `data` has more pieces already.

    Examples:
        >>> import tack.dataset as td
        >>> [piece.topology.cell_dims for piece in td.split(td.uniform_grid((7, 5)), 3)]
        [(2, 4, 1), (4, 2, 1), (4, 2, 1)]
    """
    if isinstance(data, PartitionedDataSet):
        if comm not in (None, data.comm):
            raise ValueError("these pieces have a communicator of their own: leave out `comm`")
        comm = data.comm
    pieces = count_in("pieces", pieces, 1, MAX_PIECES)
    ghost_layers = count_in("ghost_layers", ghost_layers, 0)
    if isinstance(data, PartitionedDataSet):
        result = _split_and_spread(data, pieces)
    else:
        check_dataset(data)
        own = _cut(_with_global_ids(data), pieces, share(range(pieces), *rank_and_size(comm)))
        result = PartitionedDataSet(own, comm)
        result.name, result.metadata = data.name, dict(data.metadata)
    return ghost_cells(result, ghost_layers) if ghost_layers else result


def _with_global_ids(data: DataSet) -> DataSet:
    """Points and cells keep the ids that they have, and else get their own numbers."""
    data = without_duplicates(data)
    for on in ("points", "cells"):
        if data.global_ids.has(on):
            continue
        ids: AnyArray = CountingArray(data.mesh.count(on), dtype=i64, device=data.device)
        if grid := data.topology.grid:
            dims = grid.point_dims if on == "points" else grid.cell_dims
            ids = ExtentIds(Extent.of(dims), dims, data.device)
        setattr(data.global_ids, on, ids)
    data.ghosts.points = data.ghosts.blanking("points")
    return data


def _split_and_spread(data: PartitionedDataSet, count: int) -> PartitionedDataSet:
    """Split each piece into its share of `count`, and send the new pieces to their ranks."""
    sizes = np.array(data.gather(lambda piece: piece.ghosts.num_owned("cells")), float)
    counts = (sizes > 0).astype(int)
    if counts.sum() > count or not data.num_pieces:
        raise ValueError(
            f"{data.num_pieces:,} pieces cannot be split into {count:,}: merge_pieces() them first"
        )
    # Each piece is rounded down to its share, and those that this wrongs most get the rest.
    counts += (sizes / max(sizes.sum(), 1) * (count - counts.sum())).astype(int)
    while counts.sum() < count:
        counts[np.argmax(sizes / np.maximum(counts, 1))] += 1
    firsts, (_, size) = np.cumsum([0, *counts]).tolist(), rank_and_size(data.comm)
    outgoing: dict[int, list[DataSet]] = {}
    numbered = generate_global_ids(data)
    for number, piece in zip(data.piece_numbers, numbered, strict=True):
        if not (count_here := counts[number]):
            continue
        made = _cut(_with_global_ids(piece), count_here, range(count_here))
        for k, new in enumerate(made, firsts[number]):
            new.ghosts.points = new.ghosts.blanking("points")
            rank = k * size // count
            outgoing.setdefault(rank, []).append(new if size == 1 else new.to_device("cpu"))
    came = [new for sent in exchange(data.comm, outgoing).values() for new in sent]
    dealt = data.with_pieces(new if size == 1 else new.to_device(home_device(data)) for new in came)
    return data.with_pieces(layout_of(dealt).with_owners([*dealt]))


def _cut(data: DataSet, count: int, wanted: Any) -> Iterator[DataSet]:
    """Cut a dataset into `count` pieces, and give the pieces whose numbers are wanted."""
    if (grid := data.topology.grid) is None:
        yield from _bisect_mesh(data, range(count), wanted)
        return
    extents = [*_bisect_extent(Extent.of(grid.cell_dims), count)]
    for cells in (extents[k] for k in wanted):
        stop = [stop + (n > 1) for stop, n in zip(cells.stop, grid.point_dims, strict=True)]
        points = Extent.between(cells.first, stop) if cells.size else Extent.of((0, 0, 0))
        piece = take_extent(FieldSelection(data), points)
        # The points on its lower sides are also in earlier pieces.
        own = Extent.between([first > 0 for first in points.first], points.dims)
        duplicates = OutsideOf(own, points.dims, data.device) if own.size < points.size else None
        piece.ghosts.points = flags_with(piece.ghosts.points, duplicates)
        yield piece


def _bisect_extent(cells: Extent, count: int) -> Iterator[Extent]:
    axis = 2 - int(np.argmax(cells.dims[::-1]))
    first, stop, length = cells.first[axis], cells.stop[axis], cells.dims[axis]
    if count == 1 or cells.size <= 1:
        yield from [cells, *[Extent.of((0, 0, 0))] * (count - 1)]
        return
    # A short side cannot be cut at any fraction, so the pieces are shared out to suit the cut.
    lower = min(max(round(length * (count // 2) / count), 1), length - 1)
    below = min(max(round(count * lower / length), 1), count - 1)
    yield from _bisect_extent(cells.with_range(axis, first, first + lower), below)
    yield from _bisect_extent(cells.with_range(axis, first + lower, stop), count - below)


def _bisect_mesh(data: DataSet, numbers: range, wanted: range) -> Iterator[DataSet]:
    if len(numbers) == 1:
        yield from [data] if numbers[0] in wanted else []
        return
    halves = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
    lower = _lowest_cells(data, ceil_div(data.num_cells * len(halves[0]), len(numbers)))
    for k, half in enumerate(halves):
        if max(half.start, wanted.start) < min(half.stop, wanted.stop):
            yield from _bisect_mesh(_half(data, lower, is_upper=k == 1), half, wanted)


def _lowest_cells(data: DataSet, count: int) -> Array:
    """A mask of the `count` cells whose middles are lowest, along the axis of their most spread."""
    middles = empty(data.num_cells, data.mesh.nodes.dtype, device=data.device)
    _find_middles(data.topology.cell_points, data.mesh.nodes, middles)
    axis = int(np.argmax(np.nan_to_num(np.ptp(finite_range(middles), axis=0))))
    along = Strided(
        middles.view(middles.dtype.scalar).reshape(-1), 3, start=axis, size=len(middles)
    )
    return mask_of(argsort(along)[:count], data.num_cells)


def _half(data: DataSet, is_lower: Array, *, is_upper: bool) -> DataSet:
    """The upper half's copies of the lower one's points are flagged."""
    ids, dimension = flagged(Equals(is_lower, not is_upper)), data.topology.dimension
    if is_upper:
        data = copy.copy(data)
        taken = mask_of_rows(data.topology.cell_points, flagged(is_lower), data.num_points)
        data.ghosts.points = flags_with(data.ghosts.points, taken)
    return take_cells(FieldSelection(data), ids, dimension=dimension)


@kernel(lanes=1)
def _find_middles(cells: RaggedArray, nodes: Array, middles: Array) -> None:
    for c in range(len(middles)):
        middle = middles.dtype(0)
        for j in range(cells.count(c)):
            middle += nodes[cells.item(c, j)] / cells.count(c)
        middles[c] = middle
