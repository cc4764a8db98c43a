"""How a dataset's pieces fit together, found once and kept for as long as they stay the same."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from tack.arrays.computed import AnyArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.halo import Halo, flags_with
from tack.dataset.pieces.placement import Placement, placement_of
from tack.dataset.pieces.seams import Seams
from tack.dataset.pieces.tiling import Tiling


def layout_of(data: PartitionedDataSet) -> Layout:
    if data.hierarchy:
        raise ValueError(
            "the boxes of an AMR dataset overlap, so they have no seams to work across: "
            "use the mesh of its finest cells, which ghost_cells(data, 0) gives"
        )
    causes = [cause for piece in data for cause in _causes(piece)]
    return data.cached("layout", causes, lambda: Layout(data))


class Layout:
    """What is known of how some pieces fit together.

    Each property is found on first use. That is collective, so all ranks must use it.
    """

    def __init__(self, data: PartitionedDataSet) -> None:
        self._data = data.with_pieces(piece.with_members({}) for piece in data)
        self._halos: dict[int, Halo] = {}

    @cached_property
    def seams(self) -> Seams:
        return Seams(self._data)

    @cached_property
    def placement(self) -> Placement | None:
        return placement_of(self._data, lambda: self.seams)

    @cached_property
    def tiling(self) -> Tiling | None:
        return self.placement and Tiling.of(self._data, self.placement)

    @property
    def adjacency(self) -> Tiling | Seams:
        return self.tiling or self.seams

    def halo(self, layers: int) -> Halo:
        """Grown meshes in which points and cells have the whole's order, so that sums do too."""
        if layers not in self._halos:
            self._halos[layers] = self.adjacency.halo(layers, in_order=True)
        return self._halos[layers]

    def with_owners(self, pieces: list[DataSet]) -> list[DataSet]:
        """Copies in which each point is flagged in all pieces but one."""
        pieces = [*map(copy.copy, pieces)]
        for piece, flags in zip(pieces, self._point_flags, strict=True):
            piece.ghosts.points = flags
        return pieces

    @cached_property
    def _point_flags(self) -> list[AnyArray | None]:
        hiding = [piece.ghosts.blanking("points") for piece in self._data]
        return [*map(flags_with, hiding, self.adjacency.duplicates)]

    def with_ids(self, pieces: list[DataSet]) -> list[DataSet]:
        """Copies in which points have global ids, and grids agree on their positions to the bit."""
        pieces, tiling = [*map(copy.copy, pieces)], self.tiling
        for k, (number, piece) in enumerate(zip(self._data.piece_numbers, pieces, strict=True)):
            if not tiling:
                piece.global_ids.points = self.seams.matches[k].owners
            elif piece.num_points:
                frame, device = tiling.frames[number], piece.device
                piece.global_ids.points = tiling.ids("points", frame, device)
                piece.global_ids.cells = tiling.ids("cells", frame, device)
                if piece.mesh.is_uniform and (nodes := tiling.nodes(frame, device)) is not None:
                    piece.mesh.nodes = nodes
        return pieces


def _causes(piece: DataSet) -> Iterator[Any]:
    """All of a piece that a layout follows from.

    Points that have ids can move without changing the seams, unless they are a grid's.
    """
    ids, nodes = piece.global_ids, piece.mesh.nodes
    yield from (piece.name, piece.topology, piece.ghosts.points, piece.ghosts.cells)
    yield from (ids.points, ids.cells)
    yield None if ids.points is not None and not hasattr(nodes, "dims") else nodes
