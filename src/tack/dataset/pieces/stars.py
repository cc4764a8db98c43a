"""Asking the owners of points for the cells around them: their stars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tack import Array, array, concat, empty, kernel, vec, zeros
from tack.algorithms import HashSet, compress
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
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
    def cell_addresses(self) -> AnyArray:
        return addresses(self.number, self.topology.num_cells, self.owners.device)

    def at(self, is_chosen: Array) -> CellArray:
        """The piece's own cells at some of its points, as `addressed` gives them."""
        is_near = classify_cells(self.topology.cell_points, is_chosen)
        if self.cells is None:
            return self.addressed(flagged(is_near))
        return self.addressed(compress(take(is_near, self.cells), self.cells))

    def addressed(self, ids: Array) -> CellArray:
        """These cells, with addresses for their points, and their own addresses as parents."""
        source = CellArray.of(self.topology).chosen(ids)
        rows = source.rows.packed()
        rows = CSR(rows.offsets, take(self.owners, rows.values))
        return concat_cell_arrays(
            [source._replace(rows=rows, parents=take(self.cell_addresses, ids))]
        )


def concat_cell_arrays(sources: Sequence[CellArray]) -> CellArray:
    """One cell array of several, in the form in which cells are sent: with all arrays stored."""
    types, rows, _, faces = CellArray.of(concat_cells(sources, [None] * len(sources), 0, i64))
    codes = CellArray(types, rows, None).type_codes().copy()
    stored = CSR(array(rows.offsets), rows.values)
    return CellArray(codes, stored, concat([source.parents for source in sources]), faces)


def as_keys(numbers: Array) -> Array:
    """Integers as the vectors that `HashSet` takes."""
    return numbers.reshape(len(numbers), 1).view(vec(1, numbers.dtype))


def new_among(numbers: Array, known: Array) -> Array:
    """The first place of each number that is not among those known, which are distinct."""
    firsts = HashSet(as_keys(concat([known, numbers]))).firsts[len(known) :]
    return concat_shifted([firsts], i64, [-len(known)])


class Stars:
    """Finds all pieces' cells at a point, by asking the point's owner alone.

    For that, each piece first sends its cells at a shared point to the piece that owns the point.
    """

    def __init__(
        self, endpoints: Endpoints, pieces: Sequence[PieceCells], shared: Sequence[Array]
    ) -> None:
        self._endpoints, self._pieces = endpoints, pieces
        messages: Messages = {}
        for piece, ids in zip(pieces, shared, strict=True):
            owners = take(piece.owners, ids)
            groups = {k: which for k, (which, _) in by_piece(owners).items() if k != piece.number}
            if groups:
                links = _Links(piece.at(mask_of(ids, len(piece.owners))))
                for owner, which in groups.items():
                    messages[piece.number, owner] = links.around(take(owners, which), -1)
        self._received = [list(came.values()) for came in endpoints.deliver(messages)]

    def of(self, points: Sequence[Array]) -> list[CellArray]:
        """For each piece, the other pieces' cells at these addresses. Some may come twice."""
        requests: Messages = {
            (piece.number, owner): (take(wanted, which), places)
            for piece, wanted in zip(self._pieces, points, strict=True)
            for owner, (which, places) in by_piece(wanted).items()
        }
        replies: Messages = {}
        for piece, received, came in zip(
            self._pieces, self._received, self._endpoints.deliver(requests), strict=True
        ):
            if came:
                places = concat([places for _, places in came.values()])
                links = _Links(
                    concat_cell_arrays([piece.at(mask_of(places, len(piece.owners))), *received])
                )
                for asker, (wanted, _) in came.items():
                    replies[piece.number, asker] = links.around(wanted, asker)
        return [
            concat_cell_arrays(
                [*came.values()] or [piece.addressed(empty(0, i64, device=piece.owners.device))]
            )
            for piece, came in zip(self._pieces, self._endpoints.deliver(replies), strict=True)
        ]


class _Links:
    """The cells of a cell array at each point address."""

    def __init__(self, source: CellArray) -> None:
        self.source, self.points = source, HashSet(as_keys(source.rows.values))
        rows = CSR(source.rows.offsets, self.points.numbers)
        self.cells = transposed(rows, len(self.points.firsts))

    def around(self, points: Array, but_of: int) -> CellArray:
        is_near = zeros(len(self.source.rows), u8, device=points.device)
        _mark_stars(self.points, self.cells, points, self.source.parents, but_of, is_near)
        return concat_cell_arrays([self.source.chosen(flagged(is_near))])


@kernel(lanes=1)
def _mark_stars(
    known: HashSet, links: RaggedArray, points: Array, cells: Array, but_of: int, is_near: Array
) -> None:
    for i in range(len(points)):
        row = known.find([points[i]])
        for k in range(links.count(row) if row >= 0 else 0):
            if piece_of(cells[links.item(row, k)]) != but_of:
                is_near[links.item(row, k)] = 1
