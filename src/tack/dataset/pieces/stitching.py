"""Topologies that are put together from the cells of several pieces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tack import Array, Device, array, concat, empty, kernel
from tack.algorithms import HashSet, compress, exclusive_scan
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.arrays import CountingArray
from tack.dataset.output.assemble import concat_cells
from tack.dataset.output.cells import CellArray
from tack.dataset.pieces.addresses import piece_of, place_of
from tack.dataset.pieces.stars import PieceCells, as_keys
from tack.dataset.topology.base import Topology
from tack.dataset.topology.concatenate import run_starts
from tack.dataset.topology.places import Listed, Within, copy_places
from tack.dataset.topology.ragged import CSR
from tack.dataset.views.mesh import Mesh
from tack.lang.types import ScalarType, i64, u8


class Stitched(NamedTuple):
    """Cells of several pieces, with the addresses of those and of their points."""

    topology: Topology
    points: Array
    cells: Array

    @property
    def mesh(self) -> Mesh:
        return Mesh(self.topology, None, len(self.points))

    def rearranged(self, points: Array, cells: Array, dimension: int) -> Stitched:
        """The mesh with its points and its cells in these orders, and this least dimension."""
        count, type, device = len(points), self.topology.id_dtype, points.device
        numbers, rising = empty(count, type, device=device), CountingArray(count, device=device)
        copy_places(rising, Within.all_of((1, 1, count)), numbers, Listed(points))
        topology = concat_cells(
            [CellArray.of(self.topology).chosen(cells)], [numbers], count, type, dimension
        )
        return Stitched(topology, take(self.points, points), take(self.cells, cells))


def _own_cells(piece: PieceCells) -> CellArray:
    """A piece's own cells, with their addresses as their parents."""
    cells = CellArray.of(piece.topology)._replace(parents=piece.cell_addresses)
    return cells if piece.cells is None else cells.chosen(piece.cells)


def _id_type(count: int, pieces: Sequence[PieceCells]) -> ScalarType:
    return i64 if any(piece.topology.id_dtype is i64 for piece in pieces) else id_type(count)


def stitch_ghosts(piece: PieceCells, is_kept: Array, shared: Array, ghosts: CellArray) -> Stitched:
    """A piece's own cells, and then these ghosts.

    A ghost's points are among those that the piece has `shared`, or else are new.
    """
    corners, own, device = ghosts.rows.values, _own_cells(piece), shared.device
    both = concat([take(piece.owners, shared), corners])
    distinct = HashSet(as_keys(both))
    points = concat([compress(is_kept, piece.owners), take(both, distinct.firsts[len(shared) :])])
    type = _id_type(len(points), [piece])
    numbers, kept = exclusive_scan(is_kept, out=empty(len(piece.owners), type, device=device))
    rising = CountingArray(len(points) - kept, kept, dtype=type, device=device)
    rows = CSR(ghosts.rows.offsets, distinct.numbers[len(shared) :])
    topology = concat_cells(
        [own, ghosts._replace(rows=rows)],
        [numbers, concat([take(numbers, shared), rising])],
        len(points),
        type,
    )
    return Stitched(topology, points, concat([own.parents, ghosts.parents]))


def stitch_all(pieces: Sequence[PieceCells], device: Device) -> Stitched:
    """All pieces' own cells, on the points that those pieces own."""
    starts = run_starts([len(piece.owners) for piece in pieces])
    owners = concat([p.owners for p in pieces])
    places, is_owner = empty(len(owners), i64, device=device), empty(len(owners), u8, device=device)
    _flatten(owners, array(starts, i64, device=device), places, is_owner)
    type = _id_type(len(owners), pieces)
    numbers, count = exclusive_scan(is_owner, out=empty(len(owners), type, device=device))
    numbers, arrays = take(numbers, places), [*map(_own_cells, pieces)]
    topology = concat_cells(arrays, [numbers[start:] for start in starts[:-1]], count, type)
    return Stitched(
        topology, compress(is_owner, owners), concat([cells.parents for cells in arrays])
    )


@kernel(lanes=1)
def _flatten(owners: Array, starts: Array, places: Array, is_owner: Array) -> None:
    for i in range(len(owners)):
        places[i] = starts[piece_of(owners[i])] + place_of(owners[i]) if owners[i] >= 0 else 0
        is_owner[i] = owners[i] >= 0 and places[i] == i
