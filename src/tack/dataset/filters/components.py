"""Which cells hang together."""

from __future__ import annotations

from typing import Any

from tack import Array, empty, kernel, vec
from tack.algorithms import HashSet, UnionFind
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.pieces.labels import Groups, least_labels
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.numbering import dense_numbers
from tack.dataset.topology.ragged import RaggedArray


@collective
@on_visible_cells
def connected_components(data: AnyDataSet) -> Field | Any:
    """Number the regions of a mesh. Cells that share a point are in the same region.

    Regions are counted from 0, in the order of their first cells. They run across pieces and ranks.

    Returns:
        An integer field with each cell's region.

    Examples:
        >>> import tack.dataset as td
        >>> broken = td.extract_cells(td.uniform_grid((6,)), [0, 1, 3])
        >>> td.connected_components(broken).numpy().tolist()
        [0, 0, 1]
    """
    if isinstance(data, PartitionedDataSet):
        return _across_pieces(data)
    check_dataset(data)
    return Field(Constant(data), _regions(data).numbers)


def _regions(data: DataSet) -> HashSet:
    """Join each cell's corners into one set. Cells whose corners have one root are a region."""
    cells, unions = data.topology.cell_points, UnionFind(data.num_points, data.device)
    _join_corners(cells, unions)
    roots = empty(data.num_cells, vec(1, id_type(data.num_points)), device=data.device)
    _find_roots(cells, unions, roots)
    return HashSet(roots)


def _across_pieces(data: PartitionedDataSet) -> PerPiece:
    """Find each piece's regions, and pass each region's least cell id over the seams."""
    layout = layout_of(data)
    halo, own_keys = layout.halo(1), layout.adjacency.order("cells")
    grown = halo.around([p.with_members({}) for p in data], ())
    moved = halo.inward.moved("cells", own_keys)
    keys = [own if each is None else each for own, each in zip(own_keys, moved, strict=True)]
    groups = [
        Groups(regions.numbers, len(regions.firsts), piece.ghosts.duplicates("cells"))
        for piece, regions in zip(grown, map(_regions, grown), strict=True)
    ]
    numbers = dense_numbers(data, least_labels(halo.among, "cells", groups, keys))
    type = id_type(data.num_cells)
    for piece, its_numbers, group in zip(grown, numbers, groups, strict=True):
        piece.fields[""] = Field(Constant(piece), take(its_numbers.astype(type), group.numbers))
    return PerPiece(piece.fields[""] for piece in halo.returned(grown, data.pieces))


@kernel(lanes=1)
def _join_corners(cells: RaggedArray, unions: UnionFind) -> None:
    for c in range(len(cells)):
        for j in range(1, cells.count(c)):
            unions.join(cells.item(c, 0), cells.item(c, j))


@kernel(lanes=1)
def _find_roots(cells: RaggedArray, unions: UnionFind, roots: Array) -> None:
    for c in range(len(cells)):
        roots[c] = [unions.root(cells.item(c, 0))]
