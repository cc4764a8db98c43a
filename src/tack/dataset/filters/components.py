"""Which cells hang together."""

from __future__ import annotations

from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import on_pieces
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.ops.distinct import Distinct
from tack.dataset.ops.unions import Unions
from tack.dataset.topology.lists import Lists
from tack.lang.tensors import vec
from tack.runtime.kernel import kernel


@on_pieces(Field)
def connected_components(data: DataSet) -> Field:
    """A region number for each cell, from 0 in the order of the cells. Shared points connect them.

    >>> import tack.dataset as td
    >>> td.connected_components(td.extract_cells(td.uniform_grid((6,)), [0, 1, 3])).numpy().tolist()
    [0, 0, 1]
    """
    cells, unions = data.topology.cell_points, Unions(data.num_points, data.device)
    _join_corners(cells, unions)
    roots = empty(data.num_cells, vec(1, unions.parents.dtype), device=data.device)
    _find_roots(cells, unions, roots)
    return Field(Constant(data), Distinct(roots).numbers)


@kernel(lanes=1)
def _join_corners(cells: Lists, unions: Unions) -> None:
    for c in range(len(cells)):
        for j in range(1, cells.count(c)):
            unions.join(cells.item(c, 0), cells.item(c, j))


@kernel(lanes=1)
def _find_roots(cells: Lists, unions: Unions, roots: Array) -> None:
    for c in range(len(cells)):
        roots[c] = [unions.root(cells.item(c, 0))]
