"""Making what comes from inside-out cells face the right way."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import zeros
from tack.dataset.ops.assemble import Block
from tack.dataset.topology.lists import Lists
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import launch
from tack.dataset.views.mesh import Mesh
from tack.lang.decorators import func
from tack.lang.types import u8
from tack.runtime.kernel import kernel


def inverted_among(mesh: Mesh, cells: Any) -> Array | None:
    """1 for each of the mesh's cells that is one of these and inside out, or None if none is."""
    marks = zeros(mesh.topology.num_cells, u8, device=mesh.topology.device)
    return marks if any(launch(_mark, mesh, "cells", marks, ids=cells, dimension=3)) else None


def upright(block: Block, inverted: Array | None) -> Block:
    """Polygons or tetrahedra, with those of inverted parents turned around."""
    return block if inverted is None else block._replace(rows=_Turned(block, inverted))


class _Turned(Lists):
    def __init__(self, block: Block, inverted: Array) -> None:
        self.rows, self.parents, self.inverted = block.rows, block.parents, inverted
        self.dtype, self.device = block.rows.dtype, block.rows.device

    @func
    def __len__(self) -> int:
        return len(self.rows)

    @func
    def count(self, i: int) -> int:
        return self.rows.count(i)

    @func
    def item(self, i: int, j: int) -> Any:
        return self.rows.item(i, self.count(i) - j if j and self.inverted[self.parents[i]] else j)


@kernel(lanes=1)
def _mark(cells: CellView, marks: Array) -> int:
    found = 0
    for c in cells:
        if cells.is_inverted(c):
            marks[c] = 1
            found = max(found, 1)
    return found
