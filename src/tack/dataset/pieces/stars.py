"""Asking the owners of points for the cells around them: their stars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tack import Array, array, concat, empty, kernel, vec, zeros
from tack.algorithms import HashSet
from tack.algorithms.selection import take
from tack.dataset.model.needs import addresses
from tack.dataset.output.assemble import concat_cells
from tack.dataset.output.cells import CellArray
from tack.dataset.output.classify import classify_cells
from tack.dataset.pieces.addresses import by_piece, piece_of
from tack.dataset.pieces.messages import Endpoints, Messages
from tack.dataset.topology.base import Topology
from tack.dataset.topology.concatenate import concat_shifted
from tack.dataset.topology.links import transposed
from tack.dataset.topology.masks import flagged, mask_of
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.lang.types import i64, u8


class PieceCells(NamedTuple):
    """What ghost layers are made from, for one piece.

    Attributes:
        cells: The ids of its own cells, or None if they are all.
        owners: For each of its points, the address in the piece that owns it.
    """

    number: int
    topology: Topology
    cells: Array | None
    owners: Array

    @property
    def cell_addresses(self) -> Any:
        return addresses(self.number, self.topology.num_cells, self.owners.device)

    def at(self, is_chosen: Array) -> CellArray:
        """Its own cells at some of its points, with addresses for those and for their points."""
        is_near = classify_cells(self.topology.cell_points, is_chosen)
        ids = (
            flagged(is_near)
            if self.cells is None
            else take(self.cells, flagged(take(is_near, self.cells)))
        )
        return self.addressed(ids)

    def addressed(self, ids: Array) -> CellArray:
        """These cells, with addresses for their points, and their own addresses as parents."""
        block = CellArray.of(self.topology).chosen(ids)
        rows = block.rows.packed()
        rows = CSR(rows.offsets, take(self.owners, rows.values))
        return concat_cell_arrays(
            [block._replace(rows=rows, parents=take(self.cell_addresses, ids))]
        )


def concat_cell_arrays(blocks: Sequence[CellArray]) -> CellArray:
    """As one block, in the one form in which cells are sent: all its parts stored."""
    types, rows, _, faces = CellArray.of(concat_cells(blocks, [None] * len(blocks), 0, i64))
    codes = CellArray(types, rows, None).type_codes().copy()
    stored = CSR(array(rows.offsets), rows.values)
    return CellArray(codes, stored, concat([block.parents for block in blocks]), faces)


def as_keys(numbers: Array) -> Array:
    """Integers as the vectors that `HashSet` takes."""
    return numbers.reshape(len(numbers), 1).view(vec(1, numbers.dtype))


def new_among(numbers: Array, known: Array) -> Array:
    """The first place of each number that is not among those known, which are distinct."""
    firsts = HashSet(as_keys(concat([known, numbers]))).firsts[len(known) :]
    return concat_shifted([firsts], i64, [-len(known)])


class Stars:
    """Finds all pieces' cells at a point, by asking the point's owner alone.

    For that, each piece first lends its cells at a shared point to the piece that owns the point.
    """

    def __init__(
        self, endpoints: Endpoints, parts: Sequence[PieceCells], shared: Sequence[Array]
    ) -> None:
        self._endpoints, self._parts = endpoints, parts
        messages: Messages = {}
        for part, ids in zip(parts, shared, strict=True):
            owners = take(part.owners, ids)
            groups = {k: which for k, (which, _) in by_piece(owners).items() if k != part.number}
            if groups:
                links = _Links(part.at(mask_of(ids, len(part.owners))))
                for owner, which in groups.items():
                    messages[part.number, owner] = links.around(take(owners, which), -1)
        self._lent = [list(came.values()) for came in endpoints.deliver(messages)]

    def of(self, points: Sequence[Array]) -> list[CellArray]:
        """For each piece, the other pieces' cells at these addresses. Some may come twice."""
        requests: Messages = {
            (part.number, owner): (take(wanted, which), places)
            for part, wanted in zip(self._parts, points, strict=True)
            for owner, (which, places) in by_piece(wanted).items()
        }
        replies: Messages = {}
        for part, lent, came in zip(
            self._parts, self._lent, self._endpoints.deliver(requests), strict=True
        ):
            if came:
                places = concat([places for _, places in came.values()])
                links = _Links(
                    concat_cell_arrays([part.at(mask_of(places, len(part.owners))), *lent])
                )
                for asker, (wanted, _) in came.items():
                    replies[part.number, asker] = links.around(wanted, asker)
        return [
            concat_cell_arrays(
                [*came.values()] or [part.addressed(empty(0, i64, device=part.owners.device))]
            )
            for part, came in zip(self._parts, self._endpoints.deliver(replies), strict=True)
        ]


class _Links:
    """The cells of a block at each address."""

    def __init__(self, block: CellArray) -> None:
        self.block, self.points = block, HashSet(as_keys(block.rows.values))
        rows = CSR(block.rows.offsets, self.points.numbers)
        self.cells = transposed(rows, len(self.points.firsts))

    def around(self, points: Array, but_of: int) -> CellArray:
        is_near = zeros(len(self.block.rows), u8, device=points.device)
        _mark_stars(self.points, self.cells, points, self.block.parents, but_of, is_near)
        return concat_cell_arrays([self.block.chosen(flagged(is_near))])


@kernel(lanes=1)
def _mark_stars(
    known: HashSet, links: RaggedArray, points: Array, cells: Array, but_of: int, is_near: Array
) -> None:
    for i in range(len(points)):
        row = known.find([points[i]])
        for k in range(links.count(row) if row >= 0 else 0):
            if piece_of(cells[links.item(row, k)]) != but_of:
                is_near[links.item(row, k)] = 1
